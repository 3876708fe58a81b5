//! Holding part of a result against what a step expects.

use hawser_core::suggest;
use rust_decimal::Decimal;
use serde_json::Value;

use super::variables::{as_text, follow};

const TESTS: [&str; 4] = ["min", "max", "contains", "length"];

/// Why `wanted` can never be met, or never fail.
pub(super) fn misuse(wanted: &Value) -> Option<String> {
    let tests = wanted.as_object()?;
    match tests.keys().find(|test| !TESTS.contains(&test.as_str())) {
        Some(unknown) => Some(suggest::unknown("test", unknown, TESTS)),
        None => tests.is_empty().then(|| "an empty mapping tests nothing".to_owned()),
    }
}

/// `null` expects that the last step of the path is absent.
pub(super) fn check(result: &Value, path: &str, wanted: &Value) -> Result<(), String> {
    let found = match follow(result, path) {
        Err(cause) if wanted.is_null() => {
            return if is_absent(result, path) { Ok(()) } else { Err(format!("{path}: {cause}")) };
        }
        found => found.map_err(|cause| format!("{path}: {cause}"))?,
    };
    let holds = match wanted {
        Value::Object(tests) if misuse(wanted).is_none() => {
            tests.iter().all(|(test, bound)| passes(found, test, bound))
        }
        _ => is_same(found, wanted),
    };
    let shown = |value: &Value| suggest::excerpt(&value.to_string());
    if holds {
        Ok(())
    } else {
        Err(format!("{path} is {}, and {} was expected.", shown(found), shown(wanted)))
    }
}

/// Whether what holds the path's last step is there, without that step or a near miss of it. A
/// slip of the pen would otherwise pass.
fn is_absent(result: &Value, path: &str) -> bool {
    let (parent, last) = path.rsplit_once(['.', '[']).unwrap_or(("", path));
    follow(result, parent).is_ok_and(|parent| {
        let mut fields = parent.as_object().into_iter().flat_map(|fields| fields.keys());
        !fields.any(|field| field.len() > 4 && strsim::osa_distance(field, last) <= 1)
    })
}

/// Results give some amounts as text, and a scenario should not have to care which.
fn number(value: &Value) -> Option<Decimal> {
    let text = as_text(value);
    Decimal::from_str_exact(&text).or_else(|_| Decimal::from_scientific(&text)).ok()
}

fn is_same(found: &Value, wanted: &Value) -> bool {
    let is_numeric = found.is_number() || wanted.is_number();
    found == wanted
        || is_numeric && number(found).is_some_and(|found| Some(found) == number(wanted))
}

fn passes(found: &Value, test: &str, bound: &Value) -> bool {
    match (test, found) {
        ("min", _) => number(found).zip(number(bound)).is_some_and(|(found, least)| found >= least),
        ("max", _) => number(found).zip(number(bound)).is_some_and(|(found, most)| found <= most),
        ("contains", Value::String(text)) => text.contains(&as_text(bound)),
        ("contains", Value::Array(items)) => items.iter().any(|item| is_same(item, bound)),
        ("length", Value::Array(items)) => is_same(&items.len().into(), bound),
        _ => false,
    }
}
