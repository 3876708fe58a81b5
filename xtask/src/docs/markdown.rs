//! Puts a schema's text into Markdown, where it must stay text.

use serde_json::Value;

/// A JSON value as a code span, without quotes if it is a word.
pub(super) fn literal(value: &Value) -> String {
    match value.as_str() {
        Some(word) if !word.is_empty() => format!("`{word}`"),
        _ => format!("`{value}`"),
    }
}

/// Escapes `<` outside code spans, since Markdown would take `<name>` for a tag and hide it.
pub(super) fn prose(text: &str) -> String {
    let escape = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('<', "\\<"),
        _ => part.to_owned(),
    };
    text.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

/// Makes `text` fit one cell of a table.
pub(super) fn cell(text: &str) -> String {
    text.trim().replace('|', "\\|").replace('\n', " ")
}

/// A JSON string, or nothing for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
