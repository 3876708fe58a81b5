//! The fields whose changes are reported, and their values in words.

use serde_json::Value;

use crate::input::{date, number};
use crate::model::{NO_PARENT_DOCUMENT, NO_PARENT_ISSUE, class};
use crate::tools::activity::names::Names;
use crate::tools::issues::fields::Priority;
use crate::tools::show;
use crate::tools::tracker::planning::MilestoneStatus;
use crate::workspace::{CustomField, ObjectIds, ValueKind};

/// How a field's value is read.
#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Plain,
    /// A rich text, of which only the fact of a change is reported.
    Text,
    Status,
    MilestoneStatus,
    Priority,
    Person,
    Date,
    Hours,
    /// The id of an object of this class.
    Object(String),
    /// A list of references, each with its own class.
    Links,
}

/// A field of an issue, document, milestone or component.
#[derive(Clone, PartialEq)]
pub(crate) struct Field {
    pub(crate) label: String,
    pub(crate) kind: Kind,
}

impl Field {
    /// The built-in field `name` of `class`. Counters, ranks and the like have none.
    pub(crate) fn built_in(class: &str, name: &str) -> Option<Self> {
        let (label, kind) = match name {
            "status" if class == class::MILESTONE => ("status", Kind::MilestoneStatus),
            "status" => ("status", Kind::Status),
            "title" | "label" => ("title", Kind::Plain),
            "identifier" => ("identifier", Kind::Plain),
            "description" => ("description", Kind::Text),
            "content" => ("text", Kind::Text),
            "priority" => ("priority", Kind::Priority),
            "assignee" => ("assignee", Kind::Person),
            "lead" => ("lead", Kind::Person),
            "lockedBy" => ("locked by", Kind::Person),
            "dueDate" => ("due date", Kind::Date),
            "targetDate" => ("target date", Kind::Date),
            "estimation" => ("estimate", Kind::Hours),
            "kind" => ("type", Kind::Object(class::TASK_TYPE.to_owned())),
            "milestone" => ("milestone", Kind::Object(class::MILESTONE.to_owned())),
            "component" => ("component", Kind::Object(class::COMPONENT.to_owned())),
            "attachedTo" => ("parent", Kind::Object(class::ISSUE.to_owned())),
            "parent" => ("parent", Kind::Object(class::DOCUMENT.to_owned())),
            "relations" => ("related", Kind::Links),
            "blockedBy" => ("blocked by", Kind::Links),
            _ => return None,
        };
        Some(Self { label: label.to_owned(), kind })
    }

    pub(crate) fn custom(field: &CustomField) -> Self {
        let kind = match &field.kind {
            ValueKind::Date => Kind::Date,
            ValueKind::RichText => Kind::Text,
            ValueKind::Person => Kind::Person,
            ValueKind::Reference(class) => Kind::Object(class.clone()),
            _ => Kind::Plain,
        };
        Self { label: field.label.clone(), kind }
    }

    /// Adds the objects that `value` refers to.
    pub(crate) fn want(&self, value: &Value, wanted: &mut ObjectIds) {
        match (&self.kind, value) {
            (_, Value::Array(items)) => items.iter().for_each(|item| self.want(item, wanted)),
            (Kind::Object(class), Value::String(id)) if !is_empty(value) => wanted.add(class, id),
            (Kind::Links, link) => {
                let [class, id] = ["_class", "_id"].map(|it| link[it].as_str().unwrap_or_default());
                wanted.add(class, id);
            }
            _ => {}
        }
    }

    pub(crate) fn shown(&self, value: &Value, names: &Names) -> String {
        let text = value.as_str().unwrap_or_default();
        match (&self.kind, value) {
            _ if is_empty(value) => "none".to_owned(),
            (_, Value::Array(items)) => {
                show::summary(&show::joined(items.iter().map(|item| self.shown(item, names))))
            }
            (Kind::Status, _) => names.status(text).to_owned(),
            (Kind::Person, _) => names.people.name(text).to_owned(),
            (Kind::Object(_), _) => names.short(text),
            (Kind::Links, link) => names.short(link["_id"].as_str().unwrap_or_default()),
            _ => self.shown_without_names(value),
        }
    }

    /// As [`Self::shown`], with ids in the place of names.
    pub(crate) fn shown_without_names(&self, value: &Value) -> String {
        let number = value.as_f64().unwrap_or_default();
        match (&self.kind, value) {
            (Kind::MilestoneStatus, _) => MilestoneStatus::name(value),
            (Kind::Priority, _) => Priority::name(number as i64),
            (Kind::Date, _) => date::day_or_minute(value),
            (Kind::Hours, _) => hours(number),
            (_, Value::String(text)) => format!("'{}'", show::summary(text)),
            _ => show::summary(&value.to_string()),
        }
    }
}

pub(super) fn hours(hours: f64) -> String {
    format!("{} h", number::rounded(hours))
}

pub(crate) fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => matches!(text.as_str(), "" | NO_PARENT_ISSUE | NO_PARENT_DOCUMENT),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}
