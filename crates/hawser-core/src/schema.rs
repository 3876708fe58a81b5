//! Schemas derived from input types, reduced to the plain subset that every client reads.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::argument::{ID_FORMAT, REACH_KEYWORD, REQUEST_ID};
use crate::check::Source;
use crate::{Fault, Grant, JsonObject, Rejection, check};

/// The shape of a tool's arguments, or of a configuration file.
///
/// Each of its two forms is built when it is first needed. A server's start is mostly the listing
/// of every tool, and few of those are ever called.
#[derive(Debug)]
pub struct Schema {
    origin: Origin,
    /// The property `client_request_id`, if the tool takes it.
    request_id: Option<JsonObject>,
    /// The schema with the marks, `format` and `x-reach`, that guide the check.
    marked: OnceLock<JsonObject>,
    listed: OnceLock<Arc<JsonObject>>,
}

#[derive(Debug)]
enum Origin {
    Type(fn() -> JsonObject),
    Data(JsonObject),
}

impl Schema {
    /// The schema of the struct `T`.
    pub fn of<T: JsonSchema>() -> Self {
        Self::new(Origin::Type(|| {
            let settings = SchemaSettings::draft2020_12().with(|settings| {
                settings.inline_subschemas = true;
                settings.meta_schema = None;
            });
            std::mem::take(settings.into_generator().into_root_schema_for::<T>().ensure_object())
        }))
    }

    /// From a JSON Schema without references.
    pub fn from_derived(schema: JsonObject) -> Self {
        Self::new(Origin::Data(schema))
    }

    fn new(origin: Origin) -> Self {
        Self { origin, request_id: None, marked: OnceLock::new(), listed: OnceLock::new() }
    }

    /// Adds `client_request_id` as the last argument.
    pub(crate) fn with_request_id(self, description: Option<&str>) -> Self {
        let mut property = JsonObject::new();
        property.insert("type".into(), "string".into());
        property.insert("format".into(), ID_FORMAT.into());
        property.extend(description.map(|text| ("description".into(), text.into())));
        Self { request_id: Some(property), ..Self::new(self.origin) }
    }

    /// The JSON Schema that clients see.
    pub fn listed(&self) -> &Arc<JsonObject> {
        self.listed.get_or_init(|| {
            let mut listed = self.build_marked();
            visit(&mut listed, remove_marks);
            Arc::new(listed)
        })
    }

    fn marked(&self) -> &JsonObject {
        self.marked.get_or_init(|| self.build_marked())
    }

    fn build_marked(&self) -> JsonObject {
        let mut root = match &self.origin {
            Origin::Type(derive) => derive(),
            Origin::Data(schema) => schema.clone(),
        };
        root.shift_remove("description");
        visit(&mut root, simplify);
        if let Some(property) = &self.request_id
            && let Some(Value::Object(properties)) = root.get_mut("properties")
        {
            properties.insert(REQUEST_ID.into(), property.clone().into());
        }
        root
    }

    /// The arguments in one line, such as `(nodeName: string, blocks?: integer)`.
    pub fn signature(&self) -> String {
        format!("({})", fields_in_line(self.listed()))
    }

    /// Converts settings to this shape where that is exact, or gives every fault in them.
    pub fn check(&self, value: Value) -> Result<JsonObject, Vec<Fault>> {
        check::check(self.marked(), value, &Grant::default(), Source::Settings)
            .map_err(Rejection::into_faults)
    }

    /// As [`Self::check`], for the arguments of a caller who has `grant`. It also drops what
    /// clients are known to send as filler or for their own use.
    pub fn check_for(&self, value: Value, grant: &Grant) -> Result<JsonObject, Rejection> {
        check::check(self.marked(), value, grant, Source::Call)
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

/// Leaves only what every client reads.
fn remove_marks(node: &mut JsonObject) {
    node.retain(|keyword, _| keyword != "format" && keyword != REACH_KEYWORD);
    if node.keys().any(|keyword| keyword == "enum" || keyword == "exclusiveMinimum") {
        move_to_description(node);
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

/// Changes a schema and those inside it. This and the changes go through a node's few keywords,
/// which is several times quicker than hashing to look each one up.
fn visit(node: &mut JsonObject, change: fn(&mut JsonObject)) {
    change(node);
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("items", Value::Object(items)) => visit(items, change),
            ("properties", Value::Object(properties)) => {
                for property in properties.values_mut().filter_map(Value::as_object_mut) {
                    visit(property, change);
                }
            }
            _ => {}
        }
    }
}

/// Makes optional mean "not required": one type, and no `null` in a union, enum or default.
fn simplify(node: &mut JsonObject) {
    let mut is_object = false;
    node.retain(|keyword, value| {
        match (keyword.as_str(), value) {
            ("type", kind) => {
                let mut union = kind.as_array().into_iter().flatten();
                if let Some(only) = union.find(|name| *name != "null").cloned() {
                    *kind = only;
                }
                is_object = kind == "object";
            }
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("default", Value::Null) => return false,
            _ => {}
        }
        true
    });
    if is_object {
        node.entry("properties").or_insert_with(|| JsonObject::new().into());
    }
    tidy_annotations(node);
}

/// Removes the name of the Rust type, and the line breaks of its doc comment.
pub(crate) fn tidy_annotations(node: &mut JsonObject) {
    node.retain(|keyword, value| {
        if let ("description", Value::String(text)) = (keyword.as_str(), value)
            && text.contains('\n')
        {
            *text = text.replace('\n', " ");
        }
        keyword != "title"
    });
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
