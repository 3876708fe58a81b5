//! The classes of a workspace and their fields, as its model declares them.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};
use serde_json::{Value, json};

use super::secrets;
use crate::Result;
use crate::input::name::{self, Named};
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, Workspace};

/// The `kind` of a class that adds fields to objects of another, as a tag does to a card.
const MIXIN: i64 = 2;
/// How many classes one can extend in a row. It ends the walk up a model that has a cycle.
const MAX_DEPTH: usize = 32;

pub(crate) struct Class {
    pub(crate) id: String,
    /// The name that its creator gave it, or else the last part of its id.
    pub(crate) name: String,
    pub(crate) extends: String,
    pub(crate) is_mixin: bool,
    /// The table that holds its objects, if it names one itself.
    domain: Option<String>,
}

impl Named for Class {
    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

pub(crate) struct Classes {
    pub(crate) all: Vec<Class>,
    places: HashMap<String, usize>,
}

impl Classes {
    pub(crate) async fn load(workspace: Workspace) -> Result<Self> {
        let docs = workspace.find(Find::new(class::CLASS, json!({}))).await?;
        let class = |doc: &Doc| Class {
            id: doc.id().to_owned(),
            name: given_label(doc).unwrap_or(last_part(doc.id())).to_owned(),
            extends: doc.text("extends").to_owned(),
            is_mixin: doc.integer("kind") == MIXIN,
            domain: doc.get("domain").as_str().map(str::to_owned),
        };
        let mut all: Vec<_> = docs.iter().filter(|doc| !doc.flag("removed")).map(class).collect();
        all.sort_by(|left, right| left.id.cmp(&right.id));
        let places = all.iter().enumerate().map(|(place, it)| (it.id.clone(), place)).collect();
        Ok(Self { all, places })
    }

    /// The class that `given` names, if it may be read.
    pub(crate) fn pick(&self, given: &str) -> Result<&Class> {
        let mut named = name::all("class", given, &self.all)
            .map_err(|error| error.hint("Leave out `class` to list the classes."))?;
        // "Card" means the card application's own class, and not that of boards or a mixin.
        let is_own = |it: &Class| it.id.eq_ignore_ascii_case(&format!("{0}:class:{0}", it.name));
        let precedence = |it: &Class| (is_own(it), !it.is_mixin);
        let highest = named.iter().map(|it| precedence(it)).max();
        named.retain(|it| Some(precedence(it)) == highest);
        let [class] = named[..] else { return Err(name::ambiguous("class", given, &named)) };
        let id = &class.id;
        if self.domain(class).is_none() {
            return Err(ToolError::validation(format!("{id} is abstract: it has no objects."))
                .hint("Leave out `class` to list the classes that have."));
        } else if !secrets::is_readable(self, class) {
            return Err(ToolError::invalid_state(format!(
                "{id} can hold credentials, so Hawser does not read it."
            ))
            .hint("The user can look in Huly's settings."));
        }
        Ok(class)
    }

    /// The class `id`, and then each one that it extends.
    pub(crate) fn lineage(&self, id: &str) -> impl Iterator<Item = &Class> {
        let get = |id: &str| self.all.get(*self.places.get(id)?);
        std::iter::successors(get(id), move |class| get(&class.extends)).take(MAX_DEPTH)
    }

    pub(crate) fn is_a(&self, id: &str, ancestor: &str) -> bool {
        self.lineage(id).any(|class| class.id == ancestor)
    }

    pub(super) fn domain(&self, class: &Class) -> Option<&str> {
        self.lineage(&class.id).find_map(|class| class.domain.as_deref())
    }

    /// Whether the objects of `class` describe Huly itself, as its views and actions do.
    pub(crate) fn is_of_model(&self, class: &Class) -> bool {
        self.domain(class) == Some("model")
    }

    /// The first part of the id of `class`, or of the built-in class that a user derived it from.
    pub(crate) fn application(&self, class: &Class) -> &str {
        let built_in = self.lineage(&class.id).find_map(|class| class.id.split_once(':'));
        built_in.map_or("other", |(application, _)| application)
    }

    /// The classes and mixins that extend `class`, directly or not.
    pub(crate) fn below<'a>(&'a self, class: &'a Class) -> impl Iterator<Item = &'a Class> {
        self.all.iter().filter(|it| it.id != class.id && self.is_a(&it.id, &class.id))
    }
}

/// What a field holds, as far as that decides how it is read and shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FieldType {
    Text,
    Number,
    Boolean,
    Time,
    Person,
    Reference {
        class: String,
    },
    /// Markup in the field itself.
    Markup,
    /// The id of a text that the collaborator holds.
    RichText,
    /// The number of attached objects of a class.
    Collection {
        class: String,
    },
    List(Box<FieldType>),
    /// Anything else, by the name of Huly's type.
    Other(String),
}

impl FieldType {
    fn of(declared: &Value) -> Self {
        let text = |field: &str| declared[field].as_str().unwrap_or_default().to_owned();
        match last_part(&text("_class")) {
            "TypeString" | "TypeHyperlink" | "TypeIdentifier" | "EnumOf" => Self::Text,
            "TypeNumber" | "TypeFileSize" | "TypeEstimation" | "TypeReportedTime"
            | "TypeRemainingTime" => Self::Number,
            "TypeBoolean" => Self::Boolean,
            "TypeDate" | "TypeTimestamp" => Self::Time,
            "TypePersonId" | "TypeAccountUuid" => Self::Person,
            "TypeMarkup" => Self::Markup,
            "TypeCollaborativeDoc" => Self::RichText,
            "RefTo" => Self::Reference { class: text("to") },
            "Collection" => Self::Collection { class: text("of") },
            "ArrOf" => Self::List(Box::new(Self::of(&declared["of"]))),
            other => Self::Other(other.trim_start_matches("Type").to_owned()),
        }
    }

    pub(super) fn is_ordered(&self) -> bool {
        matches!(self, Self::Number | Self::Time | Self::Collection { .. })
    }

    pub(crate) fn described(&self) -> String {
        match self {
            Self::Text => "text".to_owned(),
            Self::Number => "number".to_owned(),
            Self::Boolean => "true or false".to_owned(),
            Self::Time => "time".to_owned(),
            Self::Person => "person".to_owned(),
            Self::Reference { class } => format!("id of a {class}"),
            Self::Markup => "formatted text".to_owned(),
            Self::RichText => "long text, shown when one object is read by `id`".to_owned(),
            Self::Collection { class } => format!("count of the attached {class}"),
            Self::List(item) => format!("list, each item: {}", item.described()),
            Self::Other(name) => name.clone(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Field {
    /// The name under which it is stored.
    pub(crate) key: String,
    /// The name that its creator gave it, or else its key.
    pub(crate) name: String,
    pub(crate) kind: FieldType,
    /// The class or mixin that declares it.
    pub(crate) owner: String,
    /// The mixin under whose id it is stored, if any.
    pub(crate) mixin: Option<String>,
}

impl Named for Field {
    fn id(&self) -> &str {
        &self.key
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl Field {
    pub(crate) fn is_secret(&self) -> bool {
        secrets::is_secret_name(&self.key) || secrets::is_secret_name(&self.name)
    }
}

/// The fields that the objects of one class can have.
pub(crate) struct Fields {
    /// Those that all of them have, the class's own first.
    pub(crate) common: Vec<Field>,
    /// Those of subclasses and mixins.
    pub(crate) optional: Vec<Field>,
}

impl Fields {
    pub(crate) async fn load(
        workspace: &Workspace,
        classes: &Classes,
        class: &Class,
    ) -> Result<Self> {
        let above: Vec<_> = classes.lineage(&class.id).collect();
        // A mixin of a class above fits these objects too.
        let fits = |mixin: &&Class| {
            let base = classes.lineage(&mixin.id).find(|it| !it.is_mixin);
            mixin.is_mixin && base.is_some_and(|base| classes.is_a(&class.id, &base.id))
        };
        let owners: HashMap<&str, &Class> = (above.iter().copied())
            .chain(classes.below(class))
            .chain(classes.all.iter().filter(fits))
            .map(|owner| (owner.id.as_str(), owner))
            .collect();
        let query = json!({"attributeOf": any_of(owners.keys().copied())});
        let attributes = workspace.find(Find::new(class::ATTRIBUTE, query)).await?;
        let field = |doc: &Doc| {
            let owner = owners.get(doc.text("attributeOf"))?;
            Some(Field {
                key: doc.text("name").to_owned(),
                name: given_label(doc).unwrap_or(doc.text("name")).to_owned(),
                kind: FieldType::of(doc.get("type")),
                owner: owner.id.clone(),
                mixin: owner.is_mixin.then(|| owner.id.clone()),
            })
        };
        let depth = |field: &Field| above.iter().position(|class| class.id == field.owner);
        let (mut declared, optional): (Vec<_>, Vec<_>) =
            attributes.iter().filter_map(field).partition(|field| depth(field).is_some());
        declared.sort_by_key(depth);
        // A class can declare a field again, with a narrower type.
        let mut common: Vec<Field> = Vec::new();
        for field in declared {
            if common.iter().all(|known| known.key != field.key) {
                common.push(field);
            }
        }
        // Huly stores an event's owner, and its model does not declare that.
        if classes.is_a(&class.id, class::EVENT) && common.iter().all(|field| field.key != "user") {
            common.push(Field {
                key: "user".to_owned(),
                name: "user".to_owned(),
                kind: FieldType::Person,
                owner: class::EVENT.to_owned(),
                mixin: None,
            });
        }
        Ok(Self { common, optional })
    }

    /// The field that `given` names, to filter or sort by.
    pub(crate) fn pick(&self, given: &str) -> Result<&Field> {
        let field = name::pick("field", given, &self.common).map_err(|error| {
            match name::pick("field", given, &self.optional) {
                Ok(other) => error.hint(format!("To use it, query the class {}.", other.owner)),
                Err(_) => error.hint("Set `describe` to list the fields."),
            }
        })?;
        // The answers to enough conditions would spell the value out.
        if field.is_secret() {
            let name = suggest::excerpt(&field.name);
            return Err(ToolError::invalid_state(format!(
                "'{name}' can hold a credential, so Hawser does not read it."
            )));
        }
        Ok(field)
    }

    /// The declaration of what is stored under `key`, in the object itself or in a mixin.
    pub(super) fn declared(&self, mixin: Option<&str>, key: &str) -> Option<&Field> {
        let mut all = self.common.iter().chain(&self.optional).filter(|field| field.key == key);
        all.clone().find(|field| field.mixin.as_deref() == mixin).or(all.next())
    }
}

/// The label that a user typed. Huly's own labels are keys for translation.
fn given_label(doc: &Doc) -> Option<&str> {
    doc.text("label").strip_prefix("embedded:embedded:").filter(|label| !label.trim().is_empty())
}

fn last_part(id: &str) -> &str {
    id.rsplit(':').next().unwrap_or(id)
}
