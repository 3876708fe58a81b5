//! The one argument check. It forgives what clients are known to send, converts only where
//! nothing can be lost, and reports all of a call's faults together.

mod bookkeeping;
mod scalar;

use std::fmt;

use serde_json::{Value, json};

use crate::argument::{AMOUNT_FORMAT, ID_FORMAT, PATH_FORMAT, reach_of};
use crate::{Grant, JsonObject, Schema, ToolError, grant, suggest};

/// The most faults in one message, so that a million bad items do not give a million lines.
const MAX_FAULTS: usize = 50;

/// One thing wrong with a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Where: `nodes[0].count`. Empty for the arguments as a whole.
    pub path: String,
    /// What, as the rest of a sentence that starts with the path.
    pub problem: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => write!(formatter, "the input {}", self.problem),
            path => write!(formatter, "'{path}' {}", self.problem),
        }
    }
}

/// Why the check turned arguments down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// They set something that the caller's [`Grant`] does not allow. This outranks any other
    /// fault, because correcting those would not help.
    Denied(Vec<Fault>),
    /// They do not fit the schema.
    Invalid(Vec<Fault>),
}

impl Rejection {
    /// The faults, of whichever kind.
    pub fn into_faults(self) -> Vec<Fault> {
        match self {
            Self::Denied(faults) | Self::Invalid(faults) => faults,
        }
    }

    /// The error for a call of `tool`, whose arguments `schema` describes.
    pub fn into_error(self, tool: &str, schema: &Schema) -> ToolError {
        match self {
            Self::Denied(faults) => grant::argument_denied(join(&faults)),
            Self::Invalid(faults) => invalid_arguments(tool, &faults)
                .detail("signature", format!("{tool}{}", schema.signature())),
        }
    }
}

fn join(faults: &[Fault]) -> String {
    faults.iter().map(Fault::to_string).collect::<Vec<_>>().join("; ")
}

fn invalid_arguments(tool: &str, faults: &[Fault]) -> ToolError {
    let details: Value = faults
        .iter()
        .map(|fault| json!({"argument": fault.path, "problem": fault.problem}))
        .collect();
    ToolError::validation(format!("Invalid arguments for {tool}: {}.", join(faults)))
        .detail("faults", details)
}

/// Who wrote what is checked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// A person, in a file of settings. Nothing in it is filler.
    Settings,
    /// A caller of a tool, whose client may fill unset arguments and add some of its own.
    Call,
}

pub(crate) fn check(
    schema: &JsonObject,
    value: Value,
    grant: &Grant,
    source: Source,
) -> Result<JsonObject, Rejection> {
    let mut checker = Checker { grant, source, faults: Vec::new(), denials: Vec::new() };
    let value = if is_absent(schema, &value, source) { JsonObject::new().into() } else { value };
    match checker.value(schema, "", value) {
        _ if !checker.denials.is_empty() => Err(Rejection::Denied(checker.denials)),
        Value::Object(checked) if checker.faults.is_empty() => Ok(checked),
        _ => Err(Rejection::Invalid(checker.faults)),
    }
}

struct Checker<'a> {
    grant: &'a Grant,
    source: Source,
    faults: Vec<Fault>,
    denials: Vec<Fault>,
}

impl Checker<'_> {
    fn fault(&mut self, path: &str, problem: String) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(Fault { path: path.to_owned(), problem });
        }
    }

    /// The converted value, or null after recording a fault.
    fn value(&mut self, schema: &JsonObject, path: &str, value: Value) -> Value {
        let converted = match keyword(schema, "type") {
            Some("object") => match unquote(value) {
                Value::Object(fields) => Ok(self.object(schema, path, fields).into()),
                other => Err(scalar::expected("an object", &other)),
            },
            Some("array") => match unquote(value) {
                Value::Array(items) => {
                    check_length(schema, &items).map(|()| self.array(schema, path, items).into())
                }
                other => Err(scalar::expected("a list", &other)),
            },
            _ => scalar::convert(schema, value, self.grant),
        };
        let value = converted.unwrap_or_else(|problem| {
            self.fault(path, problem);
            Value::Null
        });
        if let Some(problem) = self.grant.argument_problem(reach_of(schema))
            && is_set(&value)
            && self.denials.len() < MAX_FAULTS
        {
            self.denials.push(Fault { path: path.to_owned(), problem });
        }
        value
    }

    fn array(&mut self, schema: &JsonObject, path: &str, items: Vec<Value>) -> Vec<Value> {
        let Some(Value::Object(item_schema)) = schema.get("items") else { return items };
        let check_item = |(index, item)| self.value(item_schema, &format!("{path}[{index}]"), item);
        items.into_iter().enumerate().map(check_item).collect()
    }

    fn object(&mut self, schema: &JsonObject, path: &str, mut fields: JsonObject) -> JsonObject {
        let Some(Value::Object(properties)) = schema.get("properties") else { return fields };
        if self.source == Source::Call && path.is_empty() {
            bookkeeping::remove(&mut fields, properties);
        }
        let path_of = |name: &str| match path {
            "" => suggest::excerpt(name),
            _ => format!("{path}.{}", suggest::excerpt(name)),
        };
        let mut checked = JsonObject::new();
        for (name, value) in fields {
            match properties.get(&name).and_then(Value::as_object) {
                None => self.fault(&path_of(&name), unknown_name(&name, properties)),
                Some(property) if is_absent(property, &value, self.source) => {}
                Some(property) => {
                    let value = self.value(property, &path_of(&name), value);
                    checked.insert(name, value);
                }
            }
        }
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        for name in required.filter_map(Value::as_str) {
            if !checked.contains_key(name) {
                self.fault(&path_of(name), "is required and must not be empty".to_owned());
            }
        }
        checked
    }
}

fn keyword<'a>(schema: &'a JsonObject, name: &str) -> Option<&'a str> {
    schema.get(name).and_then(Value::as_str)
}

fn check_length(schema: &JsonObject, items: &[Value]) -> Result<(), String> {
    let bound = |name| schema.get(name).and_then(Value::as_u64);
    let length = items.len() as u64;
    match (bound("minItems"), bound("maxItems")) {
        (Some(least), _) if length < least => {
            Err(format!("must have {least} or more items, not {length}"))
        }
        (_, Some(most)) if length > most => {
            Err(format!("must have at most {most} items, not {length}"))
        }
        _ => Ok(()),
    }
}

/// Whether `value` stands for an unset argument. Clients send `null`, and some send `""` or
/// `"null"`. Those are absent only where they cannot be a value.
fn is_absent(schema: &JsonObject, value: &Value, source: Source) -> bool {
    let is_text = keyword(schema, "type").is_none_or(|kind| kind == "string");
    let takes_filler = source == Source::Call && !is_text;
    let cannot_be_empty = schema.contains_key("enum")
        || takes_filler
        || matches!(keyword(schema, "format"), Some(AMOUNT_FORMAT | ID_FORMAT | PATH_FORMAT));
    match value.as_str().map(str::trim) {
        Some("") => cannot_be_empty,
        Some("null") => takes_filler,
        _ => value.is_null(),
    }
}

/// Whether a checked value asks for anything, and so has its argument's reach.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_on) => *is_on,
        Value::Number(_) => true,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

/// Parses a list or an object that was sent as its JSON text, as some clients do.
fn unquote(value: Value) -> Value {
    match value.as_str().map(serde_json::from_str) {
        Some(Ok(inner @ (Value::Array(_) | Value::Object(_)))) => inner,
        _ => value,
    }
}

fn unknown_name(name: &str, properties: &JsonObject) -> String {
    let known: Vec<&str> = properties.keys().map(String::as_str).collect();
    match suggest::nearest(name, known.iter().copied()) {
        Some(nearest) => format!("is not known (did you mean '{nearest}'?)"),
        None => format!("is not known (known: {})", suggest::list(&known)),
    }
}
