//! The tables that describe one page's results. An object that occurs more than once is written
//! once, at the end of the page, and linked to.

use serde_json::Value;

use super::markdown::{cell, prose, text};
use super::shape::{Field, Shape};

/// An object with fewer fields is shorter to repeat than to link to.
const MIN_SHARED_FIELDS: usize = 3;
const HEADER: &str = "| Field | Type | Always | Description |\n|---|---|---|---|\n";

/// The objects in the results of one page's tools, in the order of their first use.
pub(super) struct Results {
    objects: Vec<Object>,
}

struct Object {
    fields: Vec<Field>,
    /// What its first use calls it, such as `network` or `channels item`.
    name: String,
    /// The tool that uses it first.
    tool: String,
    uses: usize,
}

impl Results {
    pub(super) fn of(tools: &[Value]) -> Self {
        let mut results = Self { objects: Vec::new() };
        for tool in tools {
            if let Some(schema) = tool.get("outputSchema") {
                let name = text(&tool["name"]);
                results.count(&Shape::of(schema), &format!("{name} result"), name);
            }
        }
        results.objects.retain(|it| it.uses > 1 && it.fields.len() >= MIN_SHARED_FIELDS);
        results.make_names_unique();
        results
    }

    /// The paragraph and table for a tool's result, or nothing if it has no output schema.
    pub(super) fn describe(&self, tool: &Value) -> String {
        let Some(schema) = tool.get("outputSchema") else { return String::new() };
        let shape = Shape::of(schema);
        match self.nested_rows(&shape, "") {
            rows if rows.is_empty() => format!("\nResult: {}.\n", self.type_name(&shape)),
            rows => format!("\nResult:\n\n{HEADER}{rows}"),
        }
    }

    /// The page's last section, with each shared object.
    pub(super) fn shared_section(&self) -> String {
        let section = |object: &Object| {
            format!("\n### Shape: {}\n\n{HEADER}{}", object.name, self.rows(&object.fields, ""))
        };
        match self.objects.iter().map(section).collect::<String>() {
            sections if sections.is_empty() => sections,
            sections => format!("\n## Shapes that several results share\n{sections}"),
        }
    }

    fn count(&mut self, shape: &Shape, name: &str, tool: &str) {
        match shape {
            Shape::Scalar(_) | Shape::Constant { .. } => {}
            Shape::List(item) | Shape::Map(item) => self.count(item, &format!("{name} item"), tool),
            Shape::Union(shapes) => shapes.iter().for_each(|it| self.count(it, name, tool)),
            Shape::Object(fields) => {
                match self.objects.iter_mut().find(|known| known.fields == *fields) {
                    Some(known) => {
                        known.uses += 1;
                        // A shared object is written once, so what it holds is not used again.
                        if fields.len() >= MIN_SHARED_FIELDS {
                            return;
                        }
                    }
                    None => self.objects.push(Object {
                        fields: fields.clone(),
                        name: name.to_owned(),
                        tool: tool.to_owned(),
                        uses: 1,
                    }),
                }
                fields.iter().for_each(|field| self.count(&field.shape, &field.name, tool));
            }
        }
    }

    fn make_names_unique(&mut self) {
        let mut taken = Vec::new();
        for Object { name, tool, .. } in &mut self.objects {
            let qualified = format!("{name} of {tool}");
            let numbered = (2..).map(|number| format!("{qualified} {number}"));
            let mut candidates = [name.clone(), qualified.clone()].into_iter().chain(numbered);
            *name = candidates.find(|it| !taken.contains(&anchor(it))).unwrap_or_default();
            taken.push(anchor(name));
        }
    }

    fn shared(&self, fields: &[Field]) -> Option<&Object> {
        self.objects.iter().find(|object| object.fields == fields)
    }

    /// A row for each of `fields`, which are found at `path`, and for what lies within them.
    fn rows(&self, fields: &[Field], path: &str) -> String {
        let row = |field: &Field| {
            let path =
                if path.is_empty() { field.name.clone() } else { format!("{path}.{}", field.name) };
            format!(
                "| `{path}` | {} | {} | {} |\n{}",
                cell(&self.type_name(&field.shape)),
                if field.is_always_present { "yes" } else { "no" },
                cell(&prose(&description(field))),
                self.nested_rows(&field.shape, &path),
            )
        };
        fields.iter().map(row).collect()
    }

    fn nested_rows(&self, shape: &Shape, path: &str) -> String {
        match shape {
            Shape::Object(fields) if self.shared(fields).is_none() => self.rows(fields, path),
            Shape::List(item) => self.nested_rows(item, &format!("{path}[]")),
            Shape::Map(value) => self.nested_rows(value, &format!("{path}.*")),
            Shape::Union(shapes) => shapes.iter().map(|it| self.nested_rows(it, path)).collect(),
            Shape::Object(_) | Shape::Scalar(_) | Shape::Constant { .. } => String::new(),
        }
    }

    fn type_name(&self, shape: &Shape) -> String {
        let of_item = |item: &Shape| match item {
            Shape::Union(_) => format!("({})", self.type_name(item)),
            _ => self.type_name(item),
        };
        match shape {
            Shape::Scalar(name) => name.clone(),
            Shape::Constant { value, .. } => value.clone(),
            Shape::List(item) => format!("list of {}", of_item(item)),
            Shape::Map(value) => format!("map of {}", of_item(value)),
            Shape::Object(fields) => match self.shared(fields) {
                Some(Object { name, .. }) => format!("[{name}](#{})", anchor(name)),
                None => "object".to_owned(),
            },
            Shape::Union(shapes) => {
                shapes.iter().map(|it| self.type_name(it)).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}

/// A field's description, followed by the meaning of each of its values that has its own.
fn description(field: &Field) -> String {
    let mut text = field.description.clone();
    for alternative in field.shape.alternatives() {
        if let Shape::Constant { value, meaning } = alternative
            && !meaning.is_empty()
            && *meaning != field.description
        {
            text += &format!(" {value}: {meaning}");
        }
    }
    text
}

/// The anchor that GitHub gives to a shared object's heading.
fn anchor(name: &str) -> String {
    format!("shape-{}", name.to_lowercase().replace(' ', "-"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool(name: &str, properties: Value) -> Value {
        json!({"name": name, "outputSchema": {"type": "object", "properties": properties}})
    }

    fn node(kind: Value, description: &str) -> Value {
        let port = json!({"type": "integer"});
        let ports = json!({"type": "object", "properties": {"a": port, "b": port, "c": port}});
        let properties = json!({"id": {"type": "integer"}, "alias": true, "ports": ports});
        json!({"type": kind, "description": description, "properties": properties, "required": ["id"]})
    }

    #[test]
    fn an_object_that_occurs_twice_is_written_once_whatever_its_field_says_of_it() {
        let nodes = json!({"type": "array", "items": node(json!("object"), "A node.")});
        let tools = [
            tool("add", json!({"node": node(json!(["object", "null"]), "The new one.")})),
            tool("list", json!({ "nodes": nodes })),
        ];
        let results = Results::of(&tools);
        assert_eq!(
            results.describe(&tools[0]),
            format!(
                "\nResult:\n\n{HEADER}| `node` | [node](#shape-node) or null | no | The new one. |\n"
            )
        );
        assert!(results.describe(&tools[1]).ends_with("| list of [node](#shape-node) | no |  |\n"));
        assert_eq!(
            results.shared_section(),
            format!(
                "\n## Shapes that several results share\n\n### Shape: node\n\n{HEADER}\
                 | `id` | integer | yes |  |\n\
                 | `alias` | any | no |  |\n\
                 | `ports` | object | no |  |\n\
                 | `ports.a` | integer | no |  |\n\
                 | `ports.b` | integer | no |  |\n\
                 | `ports.c` | integer | no |  |\n"
            )
        );
    }

    #[test]
    fn two_shared_objects_of_one_name_get_different_headings() {
        let other = json!({"type": "object", "properties": {"x": true, "y": true, "z": true}});
        let node = node(json!("object"), "");
        let tools = [
            tool("one", json!({"node": node, "again": node})),
            tool("two", json!({"node": other, "again": other})),
        ];
        let results = Results::of(&tools);
        assert!(results.describe(&tools[1]).contains("[node of two](#shape-node-of-two)"));
        assert!(results.shared_section().contains("### Shape: node of two\n"));
    }

    #[test]
    fn variants_make_one_table_in_which_only_their_common_fields_are_always_there() {
        let variant = |status: &str, field: &str| {
            let properties = json!({"status": {"const": status}, field: {"type": "string"}});
            json!({"type": "object", "properties": properties, "required": ["status", field]})
        };
        let states = json!([{"const": "open", "description": "In use."}, {"const": "closed"}]);
        let schema = json!({
            "type": "object",
            "properties": {
                "state": {"oneOf": states, "description": "A|<b>."},
                "fees": {"type": "object", "additionalProperties": {"type": "integer"}},
                "parts": {"type": "array", "items": {"$ref": "#"}},
            },
            "oneOf": [variant("paid", "preimage"), variant("failed", "reason")],
        });
        let tools = [json!({"name": "pay", "outputSchema": schema}), json!({"name": "prose"})];
        let results = Results::of(&tools);
        assert_eq!(
            results.describe(&tools[0]),
            format!(
                "\nResult:\n\n{HEADER}\
                 | `state` | `open` or `closed` | no | A\\|\\<b>. `open`: In use. |\n\
                 | `fees` | map of integer | no |  |\n\
                 | `parts` | list of the same shape, nested | no |  |\n\
                 | `status` | `paid` or `failed` | yes |  |\n\
                 | `preimage` | string | no |  |\n\
                 | `reason` | string | no |  |\n"
            )
        );
        assert_eq!(results.describe(&tools[1]) + &results.shared_section(), "");
    }
}
