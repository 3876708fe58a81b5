//! A JSON result as an indented outline.

use hawser_core::JsonObject;
use serde_json::Value;

use super::{FAINT, NAME, escape_controls};

pub(crate) fn outline(result: &JsonObject) -> String {
    if result.is_empty() {
        return "Done.\n".to_owned();
    }
    object(result).iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => object(fields),
        Value::Array(items) if !items.is_empty() => {
            items.iter().flat_map(|item| hang("- ", 2, lines(item))).collect()
        }
        Value::Object(_) | Value::Array(_) | Value::Null => vec![format!("{FAINT}none{FAINT:#}")],
        Value::String(text) if text.is_empty() => vec![format!("{FAINT}\"\"{FAINT:#}")],
        Value::String(text) => escape_controls(text).split('\n').map(str::to_owned).collect(),
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
    }
}

fn object(fields: &JsonObject) -> Vec<String> {
    let label = |key: &str| format!("{}:", escape_controls(key).replace('\n', " "));
    let beside = fields.iter().filter(|(_, value)| !is_nested(value));
    let width = beside.map(|(key, _)| label(key).chars().count()).max().unwrap_or(0);
    let mut shown = Vec::new();
    for (key, value) in fields {
        let label = label(key);
        if is_nested(value) {
            shown.push(format!("{NAME}{label}{NAME:#}"));
            shown.extend(hang("  ", 2, lines(value)));
        } else {
            let gap = " ".repeat(width + 1 - label.chars().count());
            shown.extend(hang(&format!("{NAME}{label}{NAME:#}{gap}"), width + 1, lines(value)));
        }
    }
    shown
}

fn is_nested(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}

/// Puts `lead` before the first line, and `indent` spaces before the others.
fn hang(lead: &str, indent: usize, lines: Vec<String>) -> Vec<String> {
    let margin = " ".repeat(indent);
    let leads = std::iter::once(lead).chain(std::iter::repeat(margin.as_str()));
    leads.zip(lines).map(|(lead, line)| format!("{lead}{line}")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_line_up_and_control_characters_are_spelt_out() {
        let result = json!({
            "ok": true,
            "memo\u{7}": "one\n\u{1b}[2Jtwo",
            "nodes": [{"name": "alice", "peers": []}, {"name": "bob", "peers": ["alice"]}],
        });
        let shown = outline(result.as_object().unwrap());
        let expected = r"ok:         true
memo\u0007: one
            \u001b[2Jtwo
nodes:
  - name:  alice
    peers: none
  - name: bob
    peers:
      - alice
";
        assert_eq!(anstream::adapter::strip_str(&shown).to_string(), expected);
    }
}
