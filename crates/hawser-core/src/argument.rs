//! Argument types that the check treats specially. Each marks its schema with a `format` or a
//! reach, which the check reads and the listing leaves out.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use rust_decimal::Decimal;
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use crate::Reach;

pub(crate) const AMOUNT_FORMAT: &str = "amount";
pub(crate) const ID_FORMAT: &str = "id";
pub(crate) const PATH_FORMAT: &str = "path";
/// The schema keyword that holds an argument's [`Reach`].
pub(crate) const REACH_KEYWORD: &str = "x-reach";
/// The argument by which the guard recognises a repeated write.
pub(crate) const REQUEST_ID: &str = "client_request_id";

/// A name or identifier: never empty, and without the spaces around it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id(String);

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl JsonSchema for Id {
    fn schema_name() -> Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "format": ID_FORMAT })
    }
}

/// A file on the server's machine. The check makes it absolute, so it means the same in the
/// process that handles the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePath(PathBuf);

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl JsonSchema for FilePath {
    fn schema_name() -> Cow<'static, str> {
        "FilePath".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "format": PATH_FORMAT })
    }
}

/// Defines a wrapper that gives an argument a [`Reach`], and otherwise reads and lists as `T`.
macro_rules! argument_with_reach {
    ($(#[$doc:meta])* $name:ident, $reach:expr) => {
        $(#[$doc])*
        ///
        /// The reach counts only when the argument is set: not `false`, blank or empty. For an
        /// optional argument, put the `Option` outside.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name<T>(pub T);

        impl<T> Deref for $name<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0
            }
        }

        impl<T: JsonSchema> JsonSchema for $name<T> {
            fn schema_name() -> Cow<'static, str> {
                format!("{}_{}", stringify!($name), T::schema_name()).into()
            }

            fn schema_id() -> Cow<'static, str> {
                format!("{}<{}>", stringify!($name), T::schema_id()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
                add_reach(T::json_schema(generator), $reach)
            }
        }
    };
}

argument_with_reach! {
    /// An argument that decides what runs on the server's machine: [`Reach::RUNS`].
    Runs, Reach::RUNS
}

argument_with_reach! {
    /// An argument that opens ports to other machines: [`Reach::LISTENS`].
    Listens, Reach::LISTENS
}

fn add_reach(mut schema: schemars::Schema, reach: Reach) -> schemars::Schema {
    let node = schema.ensure_object();
    node.insert(REACH_KEYWORD.into(), json!(reach_of(node).union(reach)));
    schema
}

/// The reach that a schema declares for its value. A mark that cannot be read counts as all of
/// it, so that a slip in a schema refuses calls and does not admit them.
pub(crate) fn reach_of(schema: &crate::JsonObject) -> Reach {
    schema
        .get(REACH_KEYWORD)
        .map_or(Reach::NONE, |mark| Reach::deserialize(mark).unwrap_or(Reach::ALL))
}

/// A JSON number read through its shortest decimal text, so `0.1` is exactly a tenth.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Number", into = "Number")]
pub struct ExactNumber {
    written: Number,
    value: Decimal,
}

impl ExactNumber {
    /// The value, for arithmetic.
    pub fn value(&self) -> Decimal {
        self.value
    }
}

impl TryFrom<Number> for ExactNumber {
    type Error = String;

    fn try_from(written: Number) -> Result<Self, String> {
        match parse_decimal(&written.to_string()) {
            Some(value) => Ok(Self { written, value }),
            None => Err(format!("{written} is too large or too small to be read exactly")),
        }
    }
}

impl From<ExactNumber> for Number {
    fn from(number: ExactNumber) -> Self {
        number.written
    }
}

impl JsonSchema for ExactNumber {
    fn schema_name() -> Cow<'static, str> {
        "ExactNumber".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "number" })
    }
}

/// A decimal above zero, such as `"3450.00"`. It keeps the digits as they were written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Amount {
    written: String,
    value: Decimal,
}

impl Amount {
    /// The value, for arithmetic.
    pub fn value(&self) -> Decimal {
        self.value
    }
}

impl TryFrom<String> for Amount {
    /// The problem, worded to follow the argument's name.
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let written = text.trim();
        let refuse =
            |problem| Err(format!("{problem}, not \"{}\"", crate::suggest::excerpt(written)));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if written.contains(',') {
            return refuse(
                "must use a point for decimals and no separators (a comma is ambiguous)",
            );
        }
        if !written.splitn(2, '.').all(is_digits) {
            return refuse(
                "must be a plain decimal above zero such as \"0.5\", with no sign or unit",
            );
        }
        match Decimal::from_str_exact(written) {
            Ok(value) if value.is_zero() => refuse("must be above zero"),
            Ok(value) => Ok(Self { written: written.to_owned(), value: value.normalize() }),
            Err(_) => refuse("must have at most 28 digits"),
        }
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.written
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(formatter)
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "format": AMOUNT_FORMAT })
    }
}

/// Reads `-12.5` or `1e-8` without rounding, or not at all.
pub(crate) fn parse_decimal(text: &str) -> Option<Decimal> {
    // The library would skip underscores, which no JSON number has.
    if text.contains('_') {
        return None;
    }
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let mut value = Decimal::from_str_exact(digits).ok()?.normalize();
    let scale = i64::from(value.scale()) - i64::from(exponent.parse::<i16>().ok()?);
    value.set_scale(u32::try_from(scale.max(0)).ok()?).ok()?;
    (scale..0).try_fold(value, |value, _| value.checked_mul(Decimal::TEN))
}
