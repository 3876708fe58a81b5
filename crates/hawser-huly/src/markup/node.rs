//! The markup tree.

use hawser_core::JsonObject;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A node of any type, known to Hawser or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// `paragraph`, `text`, `table` and so on.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its attributes.
    #[serde(
        default,
        deserialize_with = "or_default",
        skip_serializing_if = "JsonObject::is_empty"
    )]
    pub attrs: JsonObject,
    /// Its children.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub content: Vec<Node>,
    /// The characters of a `text` node.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The styles of an inline node.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
}

/// A style or annotation on inline content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// `bold`, `link` and so on.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its attributes.
    #[serde(
        default,
        deserialize_with = "or_default",
        skip_serializing_if = "JsonObject::is_empty"
    )]
    pub attrs: JsonObject,
}

impl Node {
    /// Reads a stored text. One that is not markup counts as a plain paragraph, as in Huly.
    pub fn from_stored(stored: &str) -> Self {
        let plain = || Self::of("doc", vec![Self::of("paragraph", vec![Self::text(stored)])]);
        let root = match serde_json::from_str::<Self>(stored) {
            Ok(root) if root.kind == "doc" => root,
            // The notification of a mention quotes the block that has it, with no document around it.
            Ok(block) if matches!(block.kind.as_str(), "paragraph" | "heading") => {
                Self::of("doc", vec![block])
            }
            _ => plain(),
        };
        root.normalized()
    }

    /// Reads an attribute that should hold markup as a string. Bots also store the tree itself, or
    /// `{"kind": "markdown", "content": …}`. Anything else is shown as its JSON.
    pub fn from_value(stored: &Value) -> Self {
        let parse =
            |markdown| super::from_markdown(markdown, &super::WorkspaceUrls::default()).ok();
        match (stored, stored["content"].as_str()) {
            (Value::Null, _) => Self::from_stored(""),
            (Value::String(text), _) => Self::from_stored(text),
            (_, Some(content)) if stored["kind"] == "markdown" => {
                parse(content).unwrap_or_else(|| Self::from_stored(content))
            }
            (_, Some(content)) => Self::from_stored(content),
            (other, None) => Self::from_stored(&other.to_string()),
        }
    }

    /// The JSON text that Huly stores.
    pub fn to_stored(&self) -> String {
        // Strings and JSON values always serialise.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The characters of this node and all below it, without structure.
    pub fn plain_text(&self) -> String {
        self.content.iter().fold(self.text.clone(), |text, child| text + &child.plain_text())
    }

    /// Whether this document holds nothing at all.
    pub fn is_blank(&self) -> bool {
        matches!(self.content.as_slice(), [only] if only.is_empty_paragraph())
    }

    pub(crate) fn new(kind: &str) -> Self {
        Self::of(kind, Vec::new())
    }

    pub(crate) fn of(kind: &str, content: Vec<Self>) -> Self {
        Self { kind: kind.to_owned(), content, ..Self::default() }
    }

    pub(crate) fn text(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::new("text") }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.attrs.insert(name.to_owned(), value.into());
        self
    }

    pub(crate) fn attr(&self, name: &str) -> Option<&str> {
        self.attrs.get(name)?.as_str()
    }

    pub(super) fn is_empty_paragraph(&self) -> bool {
        self.kind == "paragraph" && self.content.is_empty() && self.attrs.is_empty()
    }
}

impl Mark {
    pub(crate) fn new(kind: &str) -> Self {
        Self { kind: kind.to_owned(), attrs: JsonObject::new() }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.attrs.insert(name.to_owned(), value.into());
        self
    }

    pub(crate) fn attr(&self, name: &str) -> Option<&str> {
        self.attrs.get(name)?.as_str()
    }
}

/// Reads null as the default. Huly validates nothing that it stores, so any field may be null.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
