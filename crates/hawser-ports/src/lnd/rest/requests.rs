//! Making a request message of a JSON body, a query and a path.
//!
//! Parameters are first put into the JSON form, so one set of rules reads every value.

use std::collections::HashSet;

use hawser_core::JsonObject;
use hawser_core::suggest::excerpt;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};
use serde_json::Value;

use crate::lnd::schema::undeclared_value;
use crate::lnd::status::Status;

type Parameters = Vec<(String, String)>;

/// The request in a JSON `body`, which may be empty, with the fields that the `path` gives.
pub(super) fn from_body(
    descriptor: &MessageDescriptor,
    body: &[u8],
    path: Parameters,
) -> Result<DynamicMessage, Status> {
    let fields = match body.trim_ascii() {
        b"" => JsonObject::new(),
        json => serde_json::from_slice(json).map_err(invalid)?,
    };
    read(descriptor, fields, path)
}

/// The request that a `query` and a `path` give.
pub(super) fn from_query(
    descriptor: &MessageDescriptor,
    mut query: Parameters,
    path: Parameters,
) -> Result<DynamicMessage, Status> {
    let mut names = HashSet::new();
    let is_list = |name: &str| field_named(descriptor, name).is_none_or(|field| field.is_list());
    if let Some((name, _)) = query.iter().find(|(name, _)| !names.insert(name) && !is_list(name)) {
        return Err(Status::invalid_argument(format!("too many values for field {name:?}")));
    }
    query.extend(path);
    read(descriptor, JsonObject::new(), query)
}

fn read(
    descriptor: &MessageDescriptor,
    mut fields: JsonObject,
    parameters: Parameters,
) -> Result<DynamicMessage, Status> {
    for (name, text) in parameters {
        set_parameter(descriptor, &mut fields, &name, text)?;
    }
    check_declared(descriptor, &mut fields)?;
    DynamicMessage::deserialize(descriptor.clone(), Value::Object(fields)).map_err(invalid)
}

fn invalid(cause: serde_json::Error) -> Status {
    // The cause may quote a whole value.
    Status::invalid_argument(cause.to_string().chars().take(300).collect::<String>())
}

/// The field with this name, in snake case or in camel case.
fn field_named(descriptor: &MessageDescriptor, name: &str) -> Option<FieldDescriptor> {
    descriptor.get_field_by_name(name).or_else(|| descriptor.get_field_by_json_name(name))
}

/// Sets the field that a parameter names: `limit`, `chan_point.output_index` or `records[65536]`.
fn set_parameter(
    descriptor: &MessageDescriptor,
    fields: &mut JsonObject,
    parameter: &str,
    text: String,
) -> Result<(), Status> {
    let (name, rest) = parameter.split_at(parameter.find(['.', '[']).unwrap_or(parameter.len()));
    let Some(field) = field_named(descriptor, name) else {
        return refuse_if_set(descriptor, name, &Value::String(text));
    };
    // A body may have spelt the field in the other case.
    let given = fields.swap_remove(field.json_name());
    let slot = fields.entry(field.name()).or_insert(given.unwrap_or_default());
    let kind = field.kind();
    let key = rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    match (kind.as_message(), key, rest.strip_prefix('.')) {
        (None, ..) if rest.is_empty() && field.is_list() => match slot {
            Value::Array(items) => items.push(scalar(&kind, text)),
            _ => *slot = Value::Array(vec![scalar(&kind, text)]),
        },
        (None, ..) if rest.is_empty() => *slot = scalar(&kind, text),
        (Some(entry), Some(key), _) if field.is_map() => {
            let value = scalar(&entry.map_entry_value_field().kind(), text);
            with_object(slot, |entries| entries.insert(key.to_owned(), value));
        }
        (Some(inner), _, Some(rest)) if !field.is_map() && !field.is_list() => {
            with_object(slot, |fields| set_parameter(inner, fields, rest, text))?;
        }
        _ => {
            let message = format!("{} cannot be given as a parameter.", excerpt(parameter));
            return Err(Status::invalid_argument(message));
        }
    }
    Ok(())
}

/// Runs `edit` on the object in `slot`, or on a new one that is then put there.
fn with_object<T>(slot: &mut Value, edit: impl FnOnce(&mut JsonObject) -> T) -> T {
    let mut object = slot.as_object_mut().map(std::mem::take).unwrap_or_default();
    let outcome = edit(&mut object);
    *slot = Value::Object(object);
    outcome
}

/// A parameter's text as JSON. Numbers and base64 stay text, which the JSON form takes too.
fn scalar(kind: &Kind, text: String) -> Value {
    match (kind, text.as_str()) {
        // The spellings of Go's `ParseBool`. Python clients send `True`.
        (Kind::Bool, "1" | "t" | "T" | "true" | "True" | "TRUE") => true.into(),
        (Kind::Bool, "0" | "f" | "F" | "false" | "False" | "FALSE") => false.into(),
        (Kind::Enum(_), _) => text.parse::<i32>().map_or(Value::String(text), Value::from),
        _ => Value::String(text),
    }
}

/// Refuses the fields and enum values that are set and not declared, and drops those that are
/// given but not set.
fn check_declared(descriptor: &MessageDescriptor, fields: &mut JsonObject) -> Result<(), Status> {
    let is_given_twice = |field: &FieldDescriptor| {
        let names = [field.name(), field.json_name()];
        names[0] != names[1] && names.iter().all(|name| fields.contains_key(*name))
    };
    if let Some(field) = descriptor.fields().find(is_given_twice) {
        return Err(Status::invalid_argument(format!("duplicate field {:?}", field.name())));
    }
    for (name, value) in fields.iter_mut() {
        match (field_named(descriptor, name), value) {
            (None, value) => refuse_if_set(descriptor, name, value)?,
            (Some(field), _) if field.is_map() => {}
            (Some(field), Value::Array(items)) => {
                items.iter_mut().try_for_each(|item| check_value(&field.kind(), item))?;
            }
            (Some(field), value) => check_value(&field.kind(), value)?,
        }
    }
    fields.retain(|name, _| field_named(descriptor, name).is_some());
    Ok(())
}

fn check_value(kind: &Kind, value: &mut Value) -> Result<(), Status> {
    match (kind, value) {
        (Kind::Message(descriptor), Value::Object(fields)) => check_declared(descriptor, fields),
        (Kind::Enum(values), Value::String(name)) if values.get_value_by_name(name).is_none() => {
            Err(undeclared_value(excerpt(name), values.name()))
        }
        _ => Ok(()),
    }
}

/// Refuses an undeclared field, unless its value is a zero, which in protobuf means unset.
fn refuse_if_set(descriptor: &MessageDescriptor, name: &str, value: &Value) -> Result<(), Status> {
    let is_zero = match value {
        Value::Null => true,
        Value::Bool(is_set) => !is_set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => matches!(text.as_str(), "" | "0" | "false" | "False"),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    };
    if is_zero {
        return Ok(());
    }
    Err(Status::unsupported(format_args!("the field {} of {}", excerpt(name), descriptor.name())))
}
