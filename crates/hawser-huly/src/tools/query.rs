//! Reading any class, which opens the applications that have no tools of their own.

use std::collections::BTreeSet;

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::show::{self, Paged};
use super::{Registry, toolset};
use crate::Result;
use crate::input::name::{self, fold};
use crate::model::Doc;
use crate::query::{self, Class, Classes, Field, Fields, Selection, Values};
use crate::workspace::Workspace;

const MAX_FIELDS_IN_ROW: usize = 40;
/// The fields that a row shows only on request.
const ROUTINE_FIELDS: [&str; 6] =
    ["space", "attachedToClass", "createdBy", "createdOn", "modifiedBy", "modifiedOn"];

pub(crate) fn register(registry: &mut Registry) {
    registry.add(QUERY_OBJECTS, query_objects);
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// Such as Card or calendar:class:Event. Omit it to list the classes
    class: Option<Id>,
    /// List the class's fields and subclasses instead
    #[serde(default)]
    describe: bool,
    /// Show this one object in full, with its texts
    id: Option<Id>,
    /// Such as "title~plan" (contains), "date>=2027-03-04", "createdBy=me", "parent=null"
    #[serde(rename = "where")]
    conditions: Option<Vec<Id>>,
    /// Show only these
    fields: Option<Vec<Id>>,
    /// A field, after - for descending. Default: -modifiedOn
    sort: Option<Id>,
    #[serde(default = "show::limit::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    #[serde(flatten)]
    paged: Paged,
}

const QUERY_OBJECTS: About = About {
    name: "query_objects",
    toolset: toolset::QUERY,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Reads any class of Huly's objects, for what has no tool of its own: cards, the \
        calendar, contacts, tests, recruiting and more. Credentials are hidden.",
};

async fn query_objects(workspace: Workspace, input: Query) -> Result<String> {
    let classes = workspace.classes().await?;
    let has_query = input.conditions.is_some() || input.sort.is_some();
    let Some(given) = &input.class else {
        if has_query || input.id.is_some() || input.fields.is_some() {
            return Err(ToolError::validation("'class' is needed to read objects."));
        }
        return input.paged.list("Classes, by application", class_rows(&classes));
    };
    if input.describe && (has_query || input.id.is_some()) || has_query && input.id.is_some() {
        return Err(ToolError::validation(
            "Give one of 'describe', 'id', and 'where' with 'sort'.",
        ));
    }
    let class = classes.pick(given)?;
    let fields = Fields::load(&workspace, &classes, class).await?;
    if input.describe {
        return input.paged.list(
            &format!("Fields and subclasses of {}", class.id),
            field_rows(&classes, class, &fields),
        );
    }
    let values = Values::load(&workspace, &classes, &fields).await?;
    let reader = Reader {
        workspace: &workspace,
        classes: &classes,
        class,
        fields: &fields,
        values,
        input: &input,
    };
    match &input.id {
        Some(id) => reader.one(id).await,
        None => reader.list().await,
    }
}

/// A row for each application, with its classes that hold people's work.
fn class_rows(classes: &Classes) -> Vec<String> {
    let listed: Vec<_> = (classes.all.iter())
        .filter(|class| query::is_readable(classes, class) && !classes.is_of_model(class))
        // These mixins only hold the roles and custom fields of a type of space or task.
        .filter(|class| !class.id.ends_with("TypeData"))
        .map(|class| (classes.application(class), class))
        .collect();
    let applications = BTreeSet::from_iter(listed.iter().map(|(it, _)| *it));
    let row = |application: &str| {
        let own = listed.iter().filter(|(it, _)| *it == application).map(|(_, class)| {
            let is_meant = classes.pick(&class.name).is_ok_and(|meant| meant.id == class.id);
            if is_meant { class.name.clone() } else { titled(class) }
        });
        show::row([&format!("{application}: {}", show::joined(own))])
    };
    applications.into_iter().map(row).collect()
}

/// The id of `class`, after its name if the id does not hold that.
fn titled(class: &Class) -> String {
    if class.id.ends_with(&class.name) {
        class.id.clone()
    } else {
        format!("{} ({})", class.name, class.id)
    }
}

fn field_rows(classes: &Classes, class: &Class, fields: &Fields) -> Vec<String> {
    let row = |field: &Field| {
        show::row([&field.name, &field.kind.described(), show::when(field.is_secret(), "hidden")])
    };
    let subclass = |it: &Class| {
        let own =
            fields.optional.iter().filter(|field| field.owner == it.id).map(|field| &field.name);
        let kind = if it.is_mixin { "Mixin" } else { "Subclass" };
        show::row([&format!("{kind} {}", titled(it)), &show::tagged("adds", &show::joined(own))])
    };
    fields.common.iter().map(row).chain(classes.below(class).map(subclass)).collect()
}

/// One call's reading of one class.
struct Reader<'a> {
    workspace: &'a Workspace,
    classes: &'a Classes,
    class: &'a Class,
    fields: &'a Fields,
    values: Values<'a>,
    input: &'a Query,
}

impl Reader<'_> {
    async fn one(&self, id: &str) -> Result<String> {
        let selection = Selection::all(self.workspace, self.classes, self.class).with_id(id);
        let (mut found, _) = selection.fetch(1).await?;
        let doc = found.pop().ok_or_else(|| {
            let message = format!(
                "No {} that this account may see has the id '{}'.",
                self.class.name,
                suggest::excerpt(id)
            );
            ToolError::new(ErrorCode::NotFound, message)
        })?;
        let wanted = self.wanted()?;
        let is_wanted =
            |(name, _): &(String, String)| wanted.as_ref().is_none_or(|it| it.contains(name));
        let mut values: Vec<_> = self.values.of(&doc).into_iter().filter(is_wanted).collect();
        values.push(("URL".to_owned(), self.workspace.web_address(&doc)));
        let values: Vec<_> =
            values.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let mut text = show::record(&format!("{} {id}", self.class_name(&doc)), &values);
        for (name, markdown) in self.values.texts(&doc).await?.into_iter().filter(is_wanted) {
            text += &show::section(&name, &markdown);
        }
        let (part, notice) = self.input.paged.part(&text)?;
        Ok(format!("{notice}\n{part}").trim_start().to_owned())
    }

    async fn list(&self) -> Result<String> {
        let Query { conditions, sort, limit, paged, .. } = self.input;
        let wanted = self.wanted()?;
        let mut selection = Selection::all(self.workspace, self.classes, self.class);
        for condition in conditions.iter().flatten() {
            selection.narrow(condition, self.fields).await?;
        }
        if let Some(sort) = sort {
            let field = self.fields.pick(sort.trim_start_matches('-'))?;
            selection = selection.sorted(field, sort.starts_with('-'));
        }
        let (docs, total) = selection.fetch(paged.offset.saturating_add(*limit)).await?;
        let page = docs.iter().skip(paged.offset).take(*limit);
        let mut rows: Vec<_> = page.map(|doc| self.row(doc, wanted.as_deref())).collect();
        if rows.is_empty() {
            return Ok(match total {
                0 => format!("No {} that this account may see matches.", self.class.name),
                _ => format!("No page starts at offset {}; the length is {total}.", paged.offset),
            });
        }
        rows.truncate(show::fitting(&rows));
        let end = paged.offset + rows.len();
        let rest = format!("\n\n{} more: call again with offset {end}.", total - end);
        let heading = format!("## {} ({total})", titled(self.class));
        Ok(format!("{heading}\n{}{}", rows.join("\n"), show::when(end < total, &rest)))
    }

    /// The names of the fields that were asked for, if any were.
    fn wanted(&self) -> Result<Option<Vec<String>>> {
        let all = [&self.fields.common[..], &self.fields.optional].concat();
        let names = |given: &Vec<Id>| {
            let each = given.iter().map(|given| name::all("field", given, &all));
            let found = each.collect::<Result<Vec<_>>>()?;
            Ok(found.into_iter().flatten().map(|field| field.name.clone()).collect())
        };
        self.input.fields.as_ref().map(names).transpose()
    }

    fn row(&self, doc: &Doc, wanted: Option<&[String]>) -> String {
        let mut values = self.values.of(doc);
        values.retain(|(name, _)| match wanted {
            Some(wanted) => wanted.contains(name),
            None => !ROUTINE_FIELDS.contains(&name.as_str()),
        });
        values.sort_by_key(|(name, _)| !["title", "name", "label"].contains(&fold(name).as_str()));
        let more = show::count(values.len().saturating_sub(MAX_FIELDS_IN_ROW) as i64, "more field");
        let shown = values
            .iter()
            .take(MAX_FIELDS_IN_ROW)
            .map(|(name, value)| format!("{name}: {}", show::summary(value)));
        let class = show::when(doc.class() != self.class.id, self.class_name(doc));
        show::row([&show::tagged("id", doc.id()), class, &Vec::from_iter(shown).join(" · "), &more])
    }

    fn class_name<'a>(&'a self, doc: &'a Doc) -> &'a str {
        self.classes.lineage(doc.class()).next().map_or(doc.class(), |class| &class.name)
    }
}
