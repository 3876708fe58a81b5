//! Huly's objects: how they are read, and what they are called.

pub(crate) mod class;
mod describe;
pub(crate) mod rank;

pub(crate) use describe::in_words;
use hawser_core::JsonObject;
use serde_json::{Value, json};

pub(crate) const NO_PARENT_ISSUE: &str = "tracker:ids:NoParent";
pub(crate) const NO_PARENT_DOCUMENT: &str = "document:ids:NoParent";
pub(crate) const CONTACTS_SPACE: &str = "contact:space:Contacts";
pub(crate) const MODEL_SPACE: &str = "core:space:Model";
/// The space that all spaces are in.
pub(crate) const ROOT_SPACE: &str = "core:space:Space";

/// A stored object. Huly validates no attribute, so each reader has an answer for a missing,
/// null or mistyped one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Doc(pub(crate) JsonObject);

impl From<Value> for Doc {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(object) => Self(object),
            _ => Self::default(),
        }
    }
}

impl Doc {
    /// The objects of an array.
    pub(crate) fn all(list: Value) -> Vec<Self> {
        match list {
            Value::Array(items) => items.into_iter().map(Self::from).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn get(&self, field: &str) -> &Value {
        self.0.get(field).unwrap_or(&Value::Null)
    }

    /// A field of the object itself, or of one of its mixins.
    pub(crate) fn get_in(&self, mixin: Option<&str>, field: &str) -> &Value {
        mixin.map_or(self.get(field), |mixin| &self.get(mixin)[field])
    }

    /// The social id of whoever created it.
    pub(crate) fn creator(&self) -> &str {
        self.get("createdBy").as_str().unwrap_or(self.text("modifiedBy"))
    }

    pub(crate) fn id(&self) -> &str {
        self.text("_id")
    }

    pub(crate) fn class(&self) -> &str {
        self.text("_class")
    }

    pub(crate) fn space(&self) -> &str {
        self.text("space")
    }

    pub(crate) fn text(&self, field: &str) -> &str {
        self.get(field).as_str().unwrap_or_default()
    }

    pub(crate) fn number(&self, field: &str) -> f64 {
        self.get(field).as_f64().unwrap_or_default()
    }

    pub(crate) fn integer(&self, field: &str) -> i64 {
        self.number(field) as i64
    }

    pub(crate) fn flag(&self, field: &str) -> bool {
        self.get(field) == true
    }

    pub(crate) fn list(&self, field: &str) -> &[Value] {
        self.get(field).as_array().map_or(&[], Vec::as_slice)
    }

    /// The ids in a list of ids or of references.
    pub(crate) fn ids(&self, field: &str) -> Vec<&str> {
        self.list(field).iter().filter_map(|item| item.as_str().or(item["_id"].as_str())).collect()
    }

    /// How another object points to this one.
    pub(crate) fn reference(&self) -> Value {
        json!({"_id": self.id(), "_class": self.class()})
    }
}

/// The query for any of `values`.
pub(crate) fn any_of<'a>(values: impl IntoIterator<Item = &'a str>) -> Value {
    json!({"$in": Vec::from_iter(values)})
}
