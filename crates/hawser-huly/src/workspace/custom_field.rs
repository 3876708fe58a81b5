//! The fields that a workspace has added to its issues.

use serde_json::{Value, json};

use super::{Find, Workspace};
use crate::Result;
use crate::input::name::Named;
use crate::model::{Doc, any_of, class};

/// The classes whose fields every issue has, stored beside the built-in ones.
const BASE_CLASSES: [&str; 2] = [class::ISSUE, "task:class:Task"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CustomField {
    id: String,
    /// The name that people see.
    pub(crate) label: String,
    /// The key under which the value is stored.
    pub(crate) attribute: String,
    /// The mixin of the task type that has this field, or `None` if every issue has it.
    pub(crate) mixin: Option<String>,
    pub(crate) kind: ValueKind,
    pub(crate) is_list: bool,
    pub(crate) is_read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ValueKind {
    Text,
    RichText,
    Number,
    YesOrNo,
    Date,
    Choice(Vec<String>),
    Person,
    /// The id of an object of this class.
    Reference(String),
    /// A type that Hawser shows as it is stored, and does not set.
    Other,
}

impl Named for CustomField {
    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.label
    }
}

impl CustomField {
    /// The custom fields of issues, given the `attributes` of all classes.
    pub(super) async fn load(
        workspace: &Workspace,
        mut attributes: Vec<Doc>,
        task_types: &[Doc],
    ) -> Result<Vec<Self>> {
        let owners: Vec<&str> =
            task_types.iter().map(|kind| kind.text("targetClass")).chain(BASE_CLASSES).collect();
        attributes.retain(|it| !it.flag("hidden") && owners.contains(&it.text("attributeOf")));
        let enum_ids = attributes.iter().filter_map(|it| item_type(it)["of"].as_str());
        let enums =
            workspace.find(Find::new(class::ENUM, json!({"_id": any_of(enum_ids)}))).await?;
        Ok(attributes.iter().map(|attribute| Self::new(attribute, &enums)).collect())
    }

    fn new(attribute: &Doc, enums: &[Doc]) -> Self {
        let owner = attribute.text("attributeOf");
        let item = item_type(attribute);
        let type_name = item["_class"].as_str().unwrap_or_default();
        let kind = match type_name.trim_start_matches("core:class:") {
            "TypeString" | "TypeHyperlink" => ValueKind::Text,
            "TypeMarkup" => ValueKind::RichText,
            "TypeNumber" => ValueKind::Number,
            "TypeBoolean" => ValueKind::YesOrNo,
            "TypeDate" | "TypeTimestamp" => ValueKind::Date,
            "EnumOf" => {
                let own = enums.iter().filter(|it| item["of"] == it.id());
                ValueKind::Choice(
                    own.flat_map(|it| it.ids("enumValues")).map(str::to_owned).collect(),
                )
            }
            "RefTo" => match item["to"].as_str().unwrap_or_default() {
                class::EMPLOYEE => ValueKind::Person,
                other => ValueKind::Reference(other.to_owned()),
            },
            _ => ValueKind::Other,
        };
        Self {
            id: attribute.id().to_owned(),
            label: attribute.text("label").trim_start_matches("embedded:embedded:").to_owned(),
            attribute: attribute.text("name").to_owned(),
            mixin: (!BASE_CLASSES.contains(&owner)).then(|| owner.to_owned()),
            is_list: is_list(attribute),
            is_read_only: attribute.flag("readonly") || kind == ValueKind::Other,
            kind,
        }
    }

    /// The top-level key of an issue that holds the value.
    pub(crate) fn stored_under(&self) -> &str {
        self.mixin.as_deref().unwrap_or(&self.attribute)
    }

    pub(crate) fn value_in<'a>(&self, issue: &'a Doc) -> &'a Value {
        issue.get_in(self.mixin.as_deref(), &self.attribute)
    }

    /// The value's items: none, one, or those of a list.
    pub(crate) fn items_in<'a>(&self, issue: &'a Doc) -> &'a [Value] {
        match self.value_in(issue) {
            Value::Null => &[],
            Value::Array(items) => items,
            one => std::slice::from_ref(one),
        }
    }

    /// `Severity (S1 | S2)`: the name, and what it takes.
    pub(crate) fn described(&self) -> String {
        let takes = match &self.kind {
            ValueKind::Text => "text".to_owned(),
            ValueKind::RichText => "Markdown".to_owned(),
            ValueKind::Number => "number".to_owned(),
            ValueKind::YesOrNo => "yes or no".to_owned(),
            ValueKind::Date => "date".to_owned(),
            ValueKind::Choice(choices) => choices.join(" | "),
            ValueKind::Person => "person".to_owned(),
            ValueKind::Reference(class) => class.rsplit(':').next().unwrap_or(class).to_lowercase(),
            ValueKind::Other => "text".to_owned(),
        };
        let list = if self.is_list { "list of: " } else { "" };
        let access = if self.is_read_only { ", read-only" } else { "" };
        format!("{} ({list}{takes}{access})", self.label)
    }
}

fn is_list(attribute: &Doc) -> bool {
    attribute.get("type")["_class"] == "core:class:ArrOf"
}

/// The attribute's type or, for a list, that of its items.
fn item_type(attribute: &Doc) -> &Value {
    if is_list(attribute) { &attribute.get("type")["of"] } else { attribute.get("type") }
}
