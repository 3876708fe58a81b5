//! Schemas derived from input types, reduced to the plain subset that every client reads.

use std::sync::Arc;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::argument::{ID_FORMAT, REACH_KEYWORD, REQUEST_ID};
use crate::check::Source;
use crate::{Fault, Grant, JsonObject, Rejection, check};

/// The shape of a tool's arguments, or of a configuration file.
#[derive(Debug)]
pub struct Schema {
    /// The schema with the marks, `format` and `x-reach`, that guide the check.
    marked: JsonObject,
    listed: Arc<JsonObject>,
}

impl Schema {
    /// The schema of the struct `T`.
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut root = settings.into_generator().into_root_schema_for::<T>();
        Self::from_derived(std::mem::take(root.ensure_object()))
    }

    /// From a JSON Schema without references.
    pub fn from_derived(mut marked: JsonObject) -> Self {
        marked.shift_remove("description");
        visit(&mut marked, simplify);
        let mut listed = marked.clone();
        visit(&mut listed, |node| {
            node.shift_remove("format");
            node.shift_remove(REACH_KEYWORD);
            move_to_description(node);
        });
        Self { marked, listed: Arc::new(listed) }
    }

    /// Adds `client_request_id` as the last argument.
    pub(crate) fn with_request_id(mut self, description: Option<&str>) -> Self {
        let mut property = JsonObject::new();
        property.insert("type".into(), "string".into());
        property.insert("format".into(), ID_FORMAT.into());
        property.extend(description.map(|text| ("description".into(), text.into())));
        if let Some(Value::Object(properties)) = self.marked.get_mut("properties") {
            properties.insert(REQUEST_ID.into(), property.into());
        }
        Self::from_derived(self.marked)
    }

    /// The JSON Schema that clients see.
    pub fn listed(&self) -> &Arc<JsonObject> {
        &self.listed
    }

    /// The arguments in one line, such as `(nodeName: string, blocks?: integer)`.
    pub fn signature(&self) -> String {
        format!("({})", fields_in_line(&self.listed))
    }

    /// Converts settings to this shape where that is exact, or gives every fault in them.
    pub fn check(&self, value: Value) -> Result<JsonObject, Vec<Fault>> {
        check::check(&self.marked, value, &Grant::default(), Source::Settings)
            .map_err(Rejection::into_faults)
    }

    /// As [`Self::check`], for the arguments of a caller who has `grant`. It also drops what
    /// clients are known to send as filler or for their own use.
    pub fn check_for(&self, value: Value, grant: &Grant) -> Result<JsonObject, Rejection> {
        check::check(&self.marked, value, grant, Source::Call)
    }
}

fn fields_in_line(object: &JsonObject) -> String {
    let required = object.get("required").and_then(Value::as_array);
    let properties = object.get("properties").and_then(Value::as_object).into_iter().flatten();
    let fields = properties.map(|(name, property)| {
        let is_required = required.is_some_and(|names| names.iter().any(|it| it == name));
        format!("{name}{}: {}", if is_required { "" } else { "?" }, type_in_line(property))
    });
    fields.collect::<Vec<_>>().join(", ")
}

fn type_in_line(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str(), schema.as_object()) {
        (Some(choices), ..) => choices.iter().map(Value::to_string).collect::<Vec<_>>().join("|"),
        (_, Some("array"), _) => format!("[{}]", type_in_line(&schema["items"])),
        (_, Some("object"), Some(object)) => format!("{{{}}}", fields_in_line(object)),
        (_, kind, _) => kind.unwrap_or("any").to_owned(),
    }
}

/// Puts into words the two rules for which Gemini refuses a whole listing: an enum of numbers, and
/// `exclusiveMinimum`. The check still holds them.
fn move_to_description(node: &mut JsonObject) {
    let mut sentences = Vec::new();
    if node.get("type").is_some_and(|kind| kind != "string")
        && let Some(Value::Array(choices)) = node.shift_remove("enum")
    {
        let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
        sentences.push(format!("One of {}.", choices.join(", ")));
    }
    sentences.extend(node.shift_remove("exclusiveMinimum").map(|floor| format!("Above {floor}.")));
    if !sentences.is_empty() {
        let own = node.get("description").and_then(Value::as_str).map(str::to_owned);
        let all: Vec<_> = own.into_iter().chain(sentences).collect();
        node.insert("description".into(), all.join(" ").into());
    }
}

fn visit(node: &mut JsonObject, change: fn(&mut JsonObject)) {
    change(node);
    if let Some(Value::Object(items)) = node.get_mut("items") {
        visit(items, change);
    }
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            visit(property, change);
        }
    }
}

/// Makes optional mean "not required": one type, and no `null` in a union, enum or default.
fn simplify(node: &mut JsonObject) {
    if let Some(Value::Array(types)) = node.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        node.insert("type".into(), only);
    }
    if let Some(Value::Array(choices)) = node.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if node.get("default").is_some_and(Value::is_null) {
        node.shift_remove("default");
    }
    if node.get("type").is_some_and(|name| name == "object") {
        node.entry("properties").or_insert_with(|| JsonObject::new().into());
    }
    tidy_annotations(node);
}

/// Removes the name of the Rust type, and the line breaks of its doc comment.
pub(crate) fn tidy_annotations(node: &mut JsonObject) {
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    node.shift_remove("title");
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Id;

    #[test]
    fn a_derived_schema_is_plain() {
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        enum Colour {
            Red,
            Green,
        }
        /// Not for clients.
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        struct Input {
            /// Wrapped
            /// text.
            title: Option<Id>,
            format: u32,
            colours: Option<Vec<Colour>>,
            colour: Option<Colour>,
        }
        let colour = json!({"type": "string", "enum": ["Red", "Green"]});
        assert_eq!(
            json!(**Schema::of::<Input>().listed()),
            json!({
                "type": "object",
                "properties": {
                    "title": {"type": "string", "description": "Wrapped text."},
                    "format": {"type": "integer", "minimum": 0},
                    "colours": {"type": "array", "items": colour},
                    "colour": colour,
                },
                "required": ["format"],
            })
        );
    }

    #[test]
    fn a_tool_without_arguments_still_lists_properties() {
        #[derive(JsonSchema)]
        struct Nothing {}
        assert_eq!(
            json!(**Schema::of::<Nothing>().listed()),
            json!({"type": "object", "properties": {}})
        );
    }
}
