//! Reading a call's parameters, with Bitcoin Core's error for each kind of mistake.

use std::fmt;
use std::str::FromStr;

use bitcoin::{Amount, Denomination, ScriptBuf, SignedAmount};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER, MISCELLANEOUS, WRONG_TYPE};
use crate::json_rpc::RpcError;
use crate::script::script_of;

/// A method's name and the names of its parameters.
pub(super) struct Signature {
    pub(super) method: &'static str,
    parameters: &'static [&'static str],
    /// A parameter that is an object, and those of its fields that a call may also name directly.
    options: Option<(&'static str, &'static [&'static str])>,
}

impl Signature {
    pub(super) fn new(method: &'static str, parameters: &'static [&'static str]) -> Self {
        Self { method, parameters, options: None }
    }

    /// Lets a call by name give these `fields` of the object `parameter` as if they were parameters.
    pub(super) fn with_options(
        &mut self,
        parameter: &'static str,
        fields: &'static [&'static str],
    ) {
        self.options = Some((parameter, fields));
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|names| names.split('|').any(|it| it == name))
    }

    /// A request's `params` as a list. What the method has no place for is refused, since a call
    /// that ignored it would do something other than was meant.
    pub(super) fn by_position(&self, params: &Value) -> Result<Vec<Value>, RpcError> {
        let values = match params {
            Value::Array(values) => values.clone(),
            Value::Object(named) => self.place_named(named)?,
            _ => Vec::new(),
        };
        if values.len() > self.parameters.len() {
            return Err(self.usage_error("Too many arguments"));
        }
        Ok(values)
    }

    /// Puts each named value in its position. The list `args` holds the leading positions.
    fn place_named(&self, named: &Map<String, Value>) -> Result<Vec<Value>, RpcError> {
        let invalid = |message: String| RpcError::new(INVALID_PARAMETER, message);
        let leading = named.get("args").and_then(Value::as_array);
        let mut values: Vec<_> = leading.into_iter().flatten().cloned().map(Some).collect();
        let mut place = |name: &str, value: Value| {
            let unknown = || invalid(format!("Unknown named parameter {name:.64}"));
            let position = self.position(name).ok_or_else(unknown)?;
            if position < leading.map_or(0, Vec::len) {
                let cause = "specified twice both as positional and named argument";
                return Err(invalid(format!("Parameter {name} {cause}")));
            }
            values.resize(values.len().max(position + 1), None);
            match values[position].replace(value) {
                Some(_) => Err(invalid(format!("Parameter {name} specified multiple times"))),
                None => Ok(()),
            }
        };
        let (options_name, fields) = self.options.unwrap_or_default();
        let mut options = Map::new();
        for (name, value) in named {
            if name == "args" && leading.is_some() {
                continue;
            } else if fields.contains(&name.as_str()) && self.position(name).is_none() {
                options.insert(name.clone(), value.clone());
            } else {
                place(name, value.clone())?;
            }
        }
        if !options.is_empty() {
            place(options_name, options.into())?;
        }
        Ok(values.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// The error for a wrong number of arguments. Core answers with the method's help.
    fn usage_error(&self, cause: &str) -> RpcError {
        RpcError::new(MISCELLANEOUS, format!("{self}\n\n{cause}"))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.method)?;
        self.parameters.iter().try_for_each(|name| write!(formatter, " {name}"))
    }
}

/// The parameters of one call, read by name however they were given.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    signature: &'a Signature,
    values: &'a [Value],
}

impl<'a> Arguments<'a> {
    pub(super) fn new(signature: &'a Signature, values: &'a [Value]) -> Self {
        Self { signature, values }
    }

    /// The parameter as it was given, which may be null.
    fn given(self, name: &str) -> Option<&'a Value> {
        let position = self.signature.position(name);
        debug_assert!(position.is_some(), "{} has no parameter {name}", self.signature.method);
        self.values.get(position?)
    }

    /// The parameter, unless it is absent or null.
    pub(super) fn get(self, name: &str) -> Option<&'a Value> {
        self.given(name).filter(|value| !value.is_null())
    }

    pub(super) fn optional<T: Deserialize<'a>>(self, name: &str) -> Result<Option<T>, RpcError> {
        self.get(name).map(|value| read(value, name)).transpose()
    }

    pub(super) fn required<T: Deserialize<'a>>(self, name: &str) -> Result<T, RpcError> {
        let missing = || self.signature.usage_error(&format!("{name} is required"));
        read(self.given(name).ok_or_else(missing)?, name)
    }

    pub(super) fn hash<T: FromStr>(self, name: &str) -> Result<T, RpcError> {
        parse_hash(self.required(name)?, name)
    }

    /// A parameter that may be a number or a boolean.
    pub(super) fn verbosity(self, name: &str, default: i64) -> Result<i64, RpcError> {
        match self.get(name) {
            None => Ok(default),
            Some(Value::Bool(is_verbose)) => Ok(i64::from(*is_verbose)),
            Some(value) => read(value, name),
        }
    }

    /// A required amount in BTC.
    pub(super) fn amount(self, name: &str) -> Result<Amount, RpcError> {
        parse_amount(&self.required(name)?)
    }

    pub(super) fn optional_amount(self, name: &str) -> Result<Option<Amount>, RpcError> {
        self.get(name).map(parse_amount).transpose()
    }

    /// The script of a required address.
    pub(super) fn address(self, name: &str) -> Result<ScriptBuf, RpcError> {
        script_of(self.required(name)?)
            .ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Invalid Bitcoin address"))
    }
}

/// A parameter or one of its fields as a `T`.
pub(super) fn read<'a, T: Deserialize<'a>>(value: &'a Value, name: &str) -> Result<T, RpcError> {
    T::deserialize(value).map_err(|cause| {
        let cause = cause.to_string();
        RpcError::new(WRONG_TYPE, format!("Wrong type passed for {name}: {cause:.200}"))
    })
}

pub(super) fn parse_hash<T: FromStr>(text: &str, name: &str) -> Result<T, RpcError> {
    text.parse().map_err(|_| {
        let message = match text.len() {
            64 => format!("{name} must be hexadecimal string (not '{text}')"),
            length => format!("{name} must be of length 64 (not {length}, for '{text:.128}')"),
        };
        RpcError::new(INVALID_PARAMETER, message)
    })
}

/// An amount in BTC. A number is read through its shortest decimal text, so nothing is rounded.
pub(super) fn parse_amount(value: &Value) -> Result<Amount, RpcError> {
    let wrong = |message| RpcError::new(WRONG_TYPE, message);
    let text = match value {
        Value::String(text) => Some(text.clone()),
        other => other.as_f64().map(|number| number.to_string()),
    };
    let text = text.ok_or_else(|| wrong("Amount is not a number or string"))?;
    let amount = SignedAmount::from_str_in(&text, Denomination::Bitcoin);
    let amount = amount.map_err(|_| wrong("Invalid amount"))?.to_unsigned().ok();
    amount.filter(|it| *it <= Amount::MAX_MONEY).ok_or_else(|| wrong("Amount out of range"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn named_and_leading_arguments_take_their_positions() {
        let mut signature = Signature::new("send", &["to", "verbosity|verbose", "options"]);
        signature.with_options("options", &["locktime"]);
        let place = |params| signature.by_position(&params).map(Value::from).map_err(|it| it.code);

        assert_eq!(place(json!({"verbose": 1})), Ok(json!([null, 1])));
        assert_eq!(place(json!({"args": ["a"], "verbosity": 2})), Ok(json!(["a", 2])));
        assert_eq!(place(json!({"locktime": 7})), Ok(json!([null, null, {"locktime": 7}])));
        assert_eq!(place(json!({"args": ["a"], "to": "b"})), Err(INVALID_PARAMETER));
        assert_eq!(place(json!({"locktime": 7, "options": {}})), Err(INVALID_PARAMETER));
        assert_eq!(place(json!({"too": "a"})), Err(INVALID_PARAMETER));
        assert_eq!(place(json!(["a", 1, {}, 4])), Err(MISCELLANEOUS));
        assert_eq!(place(json!({"args": ["a", 1, {}, 4]})), Err(MISCELLANEOUS));
    }
}
