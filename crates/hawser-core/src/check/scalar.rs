//! Exact conversions of single values. An `Err` is the problem, worded to follow the name.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde_json::{Number, Value};

use super::keyword;
use crate::argument::{AMOUNT_FORMAT, ID_FORMAT, PATH_FORMAT, parse_decimal};
use crate::text::has_points_between_thousands;
use crate::{Amount, Grant, JsonObject, environment, suggest};

/// Marks text that may be a JSON object, which some clients send as the object itself.
const JSON_FORMAT: &str = "json";
/// The size from which a float no longer tells neighbouring whole numbers apart.
const FLOAT_PRECISION_LIMIT: f64 = (1_u64 << 53) as f64;

pub(super) fn convert(schema: &JsonObject, value: Value, grant: &Grant) -> Result<Value, String> {
    let value = match keyword(schema, "type") {
        Some("boolean") => boolean(&value)?.into(),
        Some("integer") => integer(schema, &value)?.into(),
        Some("number") => number(schema, &value)?.into(),
        Some("string") => string(schema, value, grant)?.into(),
        _ => value,
    };
    match schema.get("enum") {
        Some(Value::Array(choices)) => choice(choices, &value),
        _ => Ok(value),
    }
}

pub(super) fn expected(what: &str, given: &Value) -> String {
    format!("must be {what}, not {}", suggest::excerpt(&given.to_string()))
}

fn boolean(value: &Value) -> Result<bool, String> {
    value
        .as_bool()
        .or_else(|| value.as_str()?.trim().to_ascii_lowercase().parse().ok())
        .ok_or_else(|| expected("true or false", value))
}

fn integer(schema: &JsonObject, value: &Value) -> Result<Number, String> {
    if value.as_str().is_some_and(|text| has_points_between_thousands(text.trim())) {
        let problem = expected("a whole number", value);
        return Err(format!(
            "{problem} (a point between thousands is ambiguous: use no separators)"
        ));
    }
    let amount = bounded(schema, decimal("a whole number", value)?)?;
    if !amount.is_integer() {
        return Err(expected("a whole number", value));
    }
    let whole = match keyword(schema, "format") {
        Some("uint32") => amount.to_u32().map(Number::from),
        Some("int32") => amount.to_i32().map(Number::from),
        Some("uint64" | "uint") => amount.to_u64().map(Number::from),
        _ => amount.to_i64().map(Number::from),
    };
    whole.ok_or_else(|| format!("is too large: {amount}"))
}

fn number(schema: &JsonObject, value: &Value) -> Result<Number, String> {
    let amount = bounded(schema, decimal("a number", value)?)?;
    let written = amount.normalize().to_string().parse::<Number>().ok();
    written
        .filter(|written| parse_decimal(&written.to_string()) == Some(amount))
        .ok_or_else(|| format!("has more digits than a JSON number keeps: {amount}"))
}

fn decimal(what: &str, value: &Value) -> Result<Decimal, String> {
    match value {
        Value::Number(number) => Some(number)
            .filter(|number| !may_have_lost_digits(number))
            .and_then(|number| parse_decimal(&number.to_string()))
            .ok_or_else(|| format!("is too large or too small to be read exactly: {number}")),
        Value::String(text) => parse_decimal(text.trim()).ok_or_else(|| {
            let problem = expected(what, value);
            if text.contains(',') && parse_decimal(&text.trim().replace(',', "")).is_some() {
                format!(
                    "{problem} (a comma is ambiguous: use a point for decimals, and no separators)"
                )
            } else {
                problem
            }
        }),
        _ => Err(expected(what, value)),
    }
}

fn may_have_lost_digits(number: &Number) -> bool {
    number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= FLOAT_PRECISION_LIMIT)
}

fn bounded(schema: &JsonObject, amount: Decimal) -> Result<Decimal, String> {
    let bound = |name| parse_decimal(&schema.get(name)?.to_string());
    let broken = |rule, bound| Err(format!("must be {rule} {bound}, not {amount}"));
    match (bound("minimum"), bound("exclusiveMinimum"), bound("maximum")) {
        (Some(least), _, _) if amount < least => broken("at least", least),
        (_, Some(floor), _) if amount <= floor => broken("above", floor),
        (_, _, Some(most)) if amount > most => broken("at most", most),
        _ => Ok(amount),
    }
}

fn string(schema: &JsonObject, value: Value, grant: &Grant) -> Result<String, String> {
    let text = match value {
        Value::String(text) => text,
        Value::Number(_) => decimal("text", &value)?.to_string(),
        Value::Object(_) if keyword(schema, "format") == Some(JSON_FORMAT) => value.to_string(),
        _ => return Err(expected("text", &value)),
    };
    match keyword(schema, "format") {
        Some(ID_FORMAT | PATH_FORMAT) if text.trim().is_empty() => Err("must not be empty".into()),
        Some(AMOUNT_FORMAT) => Amount::try_from(text).map(String::from),
        Some(ID_FORMAT) => Ok(text.trim().to_owned()),
        Some(PATH_FORMAT) => environment::absolute_path(grant.resolve_path(text)?.trim())
            .map_err(|cause| format!("is not a usable path ({cause})"))?
            .into_os_string()
            .into_string()
            .map_err(|_| "is in a folder whose name is not valid Unicode".to_owned()),
        _ => Ok(text),
    }
}

fn choice(choices: &[Value], value: &Value) -> Result<Value, String> {
    let same_letters = |choice: &&Value| {
        choice.as_str().zip(value.as_str()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b.trim()))
    };
    let exact = choices.iter().find(|choice| *choice == value);
    exact.or_else(|| choices.iter().find(same_letters)).cloned().ok_or_else(|| {
        let listed: Vec<String> = choices.iter().map(Value::to_string).collect();
        expected(&format!("one of {}", suggest::list(&listed)), value)
    })
}
