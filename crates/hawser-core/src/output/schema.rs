//! JSON Schemas of results, derived from the way their types serialise.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::JsonObject;

/// The schema of a result that serialises as an object.
pub(super) fn of_object<T: JsonSchema>() -> Schema {
    let mut schema = tidy(generator().into_root_schema_for::<T>());
    // An enum's schema has only its alternatives, and MCP wants the type at the top.
    schema.ensure_object().entry("type").or_insert_with(|| "object".into());
    schema
}

/// The schema of an object that holds an array of `T` under `key`.
pub(super) fn of_list<T: JsonSchema>(key: &str) -> Schema {
    let mut generator = generator();
    let items = generator.subschema_for::<Vec<T>>();
    let mut schema =
        json_schema!({"type": "object", "properties": {key: items}, "required": [key]});
    let definitions = generator.take_definitions(true);
    if !definitions.is_empty() {
        schema.insert("$defs".into(), definitions.into());
    }
    tidy(schema)
}

/// Makes every field that may be null optional and never null.
pub(super) fn without_null_fields(mut schema: Schema) -> Schema {
    RecursiveTransform(|node: &mut Schema| {
        if let Some(node) = node.as_object_mut() {
            make_null_fields_optional(node);
        }
    })
    .transform(&mut schema);
    schema
}

fn generator() -> SchemaGenerator {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator()
}

/// Removes the names of Rust types, and the line breaks of doc comments.
fn tidy(mut schema: Schema) -> Schema {
    RecursiveTransform(|node: &mut Schema| {
        if let Some(node) = node.as_object_mut() {
            crate::schema::tidy_annotations(node);
        }
    })
    .transform(&mut schema);
    schema
}

fn make_null_fields_optional(node: &mut JsonObject) {
    if let Some(values) = node.get_mut("additionalProperties") {
        forbid_null(values);
    }
    let mut optional = Vec::new();
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        for (name, property) in properties {
            if forbid_null(property) {
                optional.push(name.clone());
            }
        }
    }
    if let Some(Value::Array(required)) = node.get_mut("required") {
        required.retain(|name| !optional.iter().any(|optional| name == optional));
        if required.is_empty() {
            node.shift_remove("required");
        }
    }
}

/// Takes `null` out of the values that `schema` names, and says whether it admitted `null`.
fn forbid_null(schema: &mut Value) -> bool {
    let Value::Object(node) = schema else { return *schema == true };
    let constraints = ["type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"];
    let admits_anything = !constraints.iter().any(|keyword| node.contains_key(*keyword));
    let mut admitted_null = admits_anything || is_only_null(node);
    if let Some(Value::Array(types)) = node.get_mut("type") {
        admitted_null |= remove_where(types, |name| name == "null");
        if let [only] = types.as_slice() {
            let only = only.clone();
            node.insert("type".into(), only);
        }
    }
    if let Some(Value::Array(choices)) = node.get_mut("enum") {
        admitted_null |= remove_where(choices, Value::is_null);
    }
    for keyword in ["anyOf", "oneOf"] {
        if let Some(Value::Array(alternatives)) = node.get_mut(keyword) {
            admitted_null |=
                remove_where(alternatives, |it| it.as_object().is_some_and(is_only_null));
            for alternative in alternatives {
                admitted_null |= forbid_null(alternative);
            }
        }
    }
    if node.get("default").is_some_and(Value::is_null) {
        node.shift_remove("default");
    }
    admitted_null
}

fn is_only_null(node: &JsonObject) -> bool {
    node.get("type").is_some_and(|name| name == "null")
        || node.get("const").is_some_and(Value::is_null)
}

/// Removes the matching items, and says whether there were any.
fn remove_where(items: &mut Vec<Value>, matches: impl Fn(&Value) -> bool) -> bool {
    let before = items.len();
    items.retain(|item| !matches(item));
    items.len() < before
}
