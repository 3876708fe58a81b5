//! Reading a backend's JSON. A field that is missing or malformed is an error, never a default.

use hawser_core::{Amount, ErrorCode, ToolError};
use jiff::Timestamp;
use serde_json::Value;

use crate::Result;

/// Unix times above this are in milliseconds: as seconds, they would be after the year 5000.
pub(crate) const MILLISECONDS_FROM: i64 = 100_000_000_000;

pub(crate) trait Fields {
    fn maybe(&self, key: &str) -> Option<&str>;
    fn text(&self, key: &str) -> Result<&str>;
    fn list(&self, key: &str) -> Result<&[Value]>;
    fn amount(&self, key: &str) -> Option<Amount>;
    /// A date, or Unix seconds or milliseconds.
    fn time(&self, key: &str) -> Option<Timestamp>;
    /// The object with the fields of `more` added.
    fn with(self, more: Value) -> Value;
    /// The object without its null fields.
    fn present(self) -> Value;
}

impl Fields for Value {
    fn maybe(&self, key: &str) -> Option<&str> {
        self[key].as_str().filter(|text| !text.is_empty())
    }

    fn text(&self, key: &str) -> Result<&str> {
        self.maybe(key).ok_or_else(|| unreadable(key))
    }

    fn list(&self, key: &str) -> Result<&[Value]> {
        self[key].as_array().map(Vec::as_slice).ok_or_else(|| unreadable(key))
    }

    fn amount(&self, key: &str) -> Option<Amount> {
        Amount::try_from(self.maybe(key)?.to_owned()).ok()
    }

    fn time(&self, key: &str) -> Option<Timestamp> {
        match self[key].as_i64().or_else(|| self.maybe(key)?.parse().ok()) {
            Some(count @ MILLISECONDS_FROM..) => Timestamp::from_millisecond(count).ok(),
            Some(count) => Timestamp::from_second(count).ok(),
            None => self.maybe(key)?.parse().ok(),
        }
    }

    fn with(mut self, more: Value) -> Value {
        if let (Value::Object(object), Value::Object(more)) = (&mut self, more) {
            object.extend(more);
        }
        self
    }

    fn present(mut self) -> Value {
        if let Value::Object(object) = &mut self {
            object.retain(|_, value| !value.is_null());
        }
        self
    }
}

pub(crate) fn unreadable(field: &str) -> ToolError {
    ToolError::new(
        ErrorCode::UpstreamRpcError,
        format!("Hashlock's answer has no readable '{field}'."),
    )
}

/// A name that someone else chose, made unable to pass for a sentence of ours.
pub(crate) fn plain(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '?' };
    name.chars().take(120).map(keep).collect()
}

/// "2027-01-05 14:30 UTC".
pub(crate) fn when(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
