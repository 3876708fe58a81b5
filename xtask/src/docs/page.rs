//! One service's tools as Markdown.

use serde_json::Value;

use super::markdown::{cell, literal, prose, text};
use super::results::Results;

pub(super) const MARK: &str = "<!-- Written by `cargo xtask docs` from the catalogue. -->";

const BOUNDS: [(&str, &str); 8] = [
    ("minimum", "at least"),
    ("exclusiveMinimum", "above"),
    ("maximum", "at most"),
    ("exclusiveMaximum", "below"),
    ("minLength", "length at least"),
    ("maxLength", "length at most"),
    ("minItems", "length at least"),
    ("maxItems", "length at most"),
];

pub(super) fn render(service: &str, arguments: &str, tools: &[Value]) -> String {
    let mut toolsets = Vec::new();
    for tool in tools {
        if !toolsets.contains(&text(&tool["toolset"])) {
            toolsets.push(text(&tool["toolset"]));
        }
    }
    let results = Results::of(tools);
    let mut index = String::from("| Toolset | Tools |\n|---|---|\n");
    let mut sections = String::new();
    for toolset in toolsets {
        let members = || tools.iter().filter(|tool| tool["toolset"] == toolset);
        let link = |tool: &Value| format!("[`{0}`](#{0})", text(&tool["name"]));
        let links: Vec<_> = members().map(link).collect();
        index += &format!("| `{toolset}` | {} |\n", links.join(", "));
        sections += &format!("\n## Toolset `{toolset}`\n");
        sections.extend(members().map(|tool| section(tool) + &results.describe(tool)));
    }
    let schemas = match tools.iter().any(|tool| tool.get("outputSchema").is_some()) {
        true => format!(
            "A result's table gives its `structuredContent`, and says whether each field is always \
             there.\n`hawser tools {arguments} --json` gives the exact JSON Schemas.\n\n"
        ),
        false => String::new(),
    };
    format!(
        "{MARK}\n\n# `{arguments}` tools\n\n\
         `hawser serve {arguments}` offers these {} tools. Beside other services, each name starts \
         with `{service}_`.\n`--toolsets` picks toolsets, and `--read-only` keeps only the tools \
         whose effect is read.\n\n{schemas}{index}{sections}{}",
        tools.len(),
        results.shared_section(),
    )
}

fn section(tool: &Value) -> String {
    let arguments = match rows(&tool["inputSchema"], "") {
        rows if rows.is_empty() => "It takes no arguments.\n".to_owned(),
        rows => format!("| Argument | Type | Required | Description |\n|---|---|---|---|\n{rows}"),
    };
    format!(
        "\n### `{}`\n\nEffect: {}.\n\n{}\n\n{arguments}",
        text(&tool["name"]),
        text(&tool["effect"]).replace('_', " "),
        prose(text(&tool["description"])),
    )
}

/// A row for each field within `schema`, which is found at `path`.
fn rows(schema: &Value, path: &str) -> String {
    if let Some(items) = schema.get("items") {
        return rows(items, &format!("{path}[]"));
    }
    let mut table = String::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        let is_required =
            schema["required"].as_array().into_iter().flatten().any(|required| required == name);
        let mut description = prose(text(&field["description"]));
        if let Some(default) = field.get("default") {
            description += &format!(" Default: {}.", literal(default));
        }
        table += &format!(
            "| `{path}` | {} | {} | {} |\n",
            cell(&kind(field)),
            if is_required { "yes" } else { "no" },
            cell(&description),
        );
        table += &rows(field, &path);
    }
    table
}

fn kind(field: &Value) -> String {
    if let Some(choices) = field["enum"].as_array() {
        return format!("one of {}", choices.iter().map(literal).collect::<Vec<_>>().join(", "));
    }
    let mut kind = match field.get("items") {
        Some(items) => format!("list of {}", kind(items)),
        None => text(&field["type"]).to_owned(),
    };
    for (keyword, words) in BOUNDS {
        kind.extend(field.get(keyword).map(|bound| format!(", {words} {bound}")));
    }
    kind
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nested_fields_get_rows_and_text_cannot_break_the_table() {
        let count = json!({"type": "integer", "minimum": 1, "default": 6});
        let item = json!({"type": "object", "properties": {"count": count}, "required": ["count"]});
        let nodes = json!({"type": "array", "items": item, "description": "a|b\n<c> `<d>`"});
        assert_eq!(
            rows(&json!({"properties": {"nodes": nodes}}), ""),
            "| `nodes` | list of object | no | a\\|b \\<c> `<d>` |\n\
             | `nodes[].count` | integer, at least 1 | yes | Default: `6`. |\n"
        );
    }
}
