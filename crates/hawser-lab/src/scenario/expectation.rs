//! Holding part of a result against what a step expects.

use hawser_core::suggest;
use hawser_core::text::has_points_between_thousands;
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
    if let Some(bound) = ambiguous_number(found, wanted) {
        return Err(format!(
            "{path} is a whole number, so {bound} is ambiguous: use no separators."
        ));
    }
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

/// A number such as `500.000` that a whole number is held against.
fn ambiguous_number<'a>(found: &Value, wanted: &'a Value) -> Option<&'a str> {
    let is_whole = as_text(found).parse::<i128>().is_ok();
    let numbers = [wanted, &wanted["min"], &wanted["max"]].into_iter().filter_map(Value::as_str);
    numbers.filter(|_| is_whole).find(|text| has_points_between_thousands(text))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_point_between_thousands_is_ambiguous_only_beside_a_whole_number() {
        let result = json!({"msat": 10_000, "sats": "10", "btc": 1.75});
        for (path, wanted) in [("msat", json!({"min": "500.000"})), ("sats", json!("10.000"))] {
            assert!(check(&result, path, &wanted).unwrap_err().contains("ambiguous"), "{path}");
        }
        assert_eq!(check(&result, "btc", &json!({"min": "1.500"})), Ok(()));
    }
}
