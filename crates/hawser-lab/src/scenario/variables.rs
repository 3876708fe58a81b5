//! `${name.path}`: parts of earlier results.

use hawser_core::{JsonObject, suggest};
use serde_json::Value;

/// The most that references may add to one step's arguments, or to one expectation.
const MOST_FILLED_BYTES: usize = 1 << 20;

/// The text before the first reference, its path, and the text after it.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("${")?;
    let (path, after) = rest.split_once('}')?;
    Some((before, path.trim(), after))
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.', '[', ']']).filter(|step| !step.is_empty())
}

/// The names of the variables that `value` refers to.
pub(super) fn used_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => std::iter::successors(split(text), |(.., after)| split(after))
            .map(|(_, path, _)| steps(path).next().unwrap_or_default().to_owned())
            .collect(),
        Value::Array(items) => items.iter().flat_map(used_in).collect(),
        Value::Object(fields) => fields.values().flat_map(used_in).collect(),
        _ => Vec::new(),
    }
}

/// What `path`, such as `channels.0.status` or `channels[0].status`, leads to.
pub(super) fn follow<'a>(root: &'a Value, path: &str) -> Result<&'a Value, String> {
    steps(path).try_fold(root, |value, step| match value {
        Value::Object(fields) => fields
            .get(step)
            .ok_or_else(|| suggest::unknown("field", step, fields.keys().map(String::as_str))),
        Value::Array(items) => (step.parse().ok().and_then(|index: usize| items.get(index)))
            .ok_or_else(|| format!("A list of {} has no item '{step}'.", items.len())),
        other => Err(format!("{other} has no part '{step}'.")),
    })
}

/// Text that is one reference alone becomes that value, whatever its type.
pub(super) fn fill(value: &Value, variables: &Value) -> Result<Value, String> {
    fill_within(value, variables, &mut { MOST_FILLED_BYTES })
}

fn fill_within(value: &Value, variables: &Value, room: &mut usize) -> Result<Value, String> {
    let mut look_up = |path| {
        let found = follow(variables, path).map_err(|cause| format!("${{{path}}}: {cause}"))?;
        let too_much = "The variables would add more than 1 MiB to this step.";
        *room = room.checked_sub(as_text(found).len()).ok_or(too_much)?;
        Ok::<_, String>(found)
    };
    match value {
        Value::String(text) => {
            if let Some(("", path, "")) = split(text) {
                return look_up(path).cloned();
            }
            let (mut filled, mut rest) = (String::new(), text.as_str());
            while let Some((before, path, after)) = split(rest) {
                filled = filled + before + &as_text(look_up(path)?);
                rest = after;
            }
            Ok((filled + rest).into())
        }
        Value::Array(items) => {
            items.iter().map(|item| fill_within(item, variables, room)).collect()
        }
        Value::Object(fields) => {
            let filled = fields
                .iter()
                .map(|(key, field)| Ok((key.clone(), fill_within(field, variables, room)?)));
            filled.collect::<Result<JsonObject, _>>().map(Value::Object)
        }
        other => Ok(other.clone()),
    }
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
