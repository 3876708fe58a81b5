//! Reading a call's parameters, with Bitcoin Core's error for each kind of mistake.

use std::str::FromStr;

use bitcoin::{Amount, Denomination};
use serde::Deserialize;
use serde_json::Value;

use super::super::{Fault, parameter};
use super::{INVALID_PARAMETER, MISCELLANEOUS, WRONG_TYPE};

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub(super) &'a Value);

impl<'a> Arguments<'a> {
    pub(super) fn optional<T: Deserialize<'a>>(
        self,
        index: usize,
        name: &str,
    ) -> Result<Option<T>, Fault> {
        let value = parameter(self.0, index, name).map(T::deserialize).transpose();
        value.map_err(|_| Fault::new(WRONG_TYPE, format!("Wrong type passed for {name}")))
    }

    pub(super) fn required<T: Deserialize<'a>>(self, index: usize, name: &str) -> Result<T, Fault> {
        self.optional(index, name)?
            .ok_or_else(|| Fault::new(MISCELLANEOUS, format!("{name} is required")))
    }

    pub(super) fn hash<T: FromStr>(self, index: usize, name: &str) -> Result<T, Fault> {
        let text: &str = self.required(index, name)?;
        text.parse().map_err(|_| {
            Fault::new(INVALID_PARAMETER, format!("{name} must be 64 hexadecimal digits"))
        })
    }

    /// A number or a boolean, under either of its names.
    pub(super) fn verbosity(self, index: usize, default: i64) -> Result<i64, Fault> {
        match parameter(self.0, index, "verbosity").or_else(|| parameter(self.0, index, "verbose"))
        {
            None => Ok(default),
            Some(value) => (value.as_i64().or(value.as_bool().map(i64::from)))
                .ok_or_else(|| Fault::new(WRONG_TYPE, "Wrong type passed for verbosity")),
        }
    }

    /// In BTC, read through its shortest decimal text.
    pub(super) fn amount(self, index: usize, name: &str) -> Result<Amount, Fault> {
        let text = match self.required(index, name)? {
            Value::String(text) => Some(text),
            other => other.as_f64().map(|number| number.to_string()),
        };
        (text.and_then(|text| Amount::from_str_in(&text, Denomination::Bitcoin).ok()))
            .filter(|amount| *amount <= Amount::MAX_MONEY)
            .ok_or_else(|| Fault::new(WRONG_TYPE, "Invalid amount"))
    }
}
