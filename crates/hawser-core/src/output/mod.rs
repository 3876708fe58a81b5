//! A successful result, in the form its service is known for.

mod format;
mod schema;

pub use format::{Format, Json, List, ListItem, Markdown, SparseJson};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::JsonObject;

/// A successful result. The journal stores it, so the serialised form must stay readable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// An object, given as text and as structured content.
    Json(JsonObject),
    /// An array. The text keeps it, and structured content, which must be an object, wraps it.
    List {
        /// The one key of the wrapping object.
        key: String,
        /// The array.
        items: Vec<Value>,
    },
    /// Prose, given as text alone.
    Markdown(String),
    /// A picture, given as an image beside the text that describes it.
    Image(Image),
}

/// The content of [`Output::Image`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// What a reader that takes text alone gets.
    pub text: String,
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes.
    pub base64: String,
}

impl Output {
    /// The result for a reader that takes text alone.
    pub fn text(&self) -> String {
        // JSON values always serialise.
        match self {
            Self::Json(object) => serde_json::to_string(object).unwrap_or_default(),
            Self::List { items, .. } => serde_json::to_string(items).unwrap_or_default(),
            Self::Markdown(text) | Self::Image(Image { text, .. }) => text.clone(),
        }
    }

    /// MCP's `structuredContent`, where the result has one.
    pub fn structured(self) -> Option<JsonObject> {
        match self {
            Self::Json(object) => Some(object),
            Self::List { key, items } => Some([(key, items.into())].into_iter().collect()),
            Self::Markdown(_) | Self::Image(_) => None,
        }
    }
}

impl From<JsonObject> for Output {
    fn from(object: JsonObject) -> Self {
        Self::Json(object)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_is_bare_as_text_and_wrapped_as_structure() {
        let list = Output::List { key: "legs".into(), items: vec![json!(1)] };
        assert_eq!(list.text(), "[1]");
        assert_eq!(json!(list.structured()), json!({"legs": [1]}));
        assert_eq!(Output::Markdown("# Hi".into()).structured(), None);
    }
}
