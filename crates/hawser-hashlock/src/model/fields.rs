//! Reading a backend's JSON. A field that is missing or malformed is an error, never a default.

use hawser_core::{Amount, ErrorCode, ToolError};
use jiff::Timestamp;
use serde_json::Value;

use crate::Result;

/// Unix times above this are in milliseconds: as seconds, they would be after the year 5000.
pub(crate) const MILLISECONDS_FROM: i64 = 100_000_000_000;

/// Typed access to the fields of a JSON object. An empty string counts as missing.
pub(crate) trait Fields {
    fn optional_text(&self, key: &str) -> Option<&str>;
    fn text(&self, key: &str) -> Result<&str>;
    fn list(&self, key: &str) -> Result<&[Value]>;
    fn amount(&self, key: &str) -> Option<Amount>;
    /// A date, or Unix seconds or milliseconds.
    fn time(&self, key: &str) -> Option<Timestamp>;
}

impl Fields for Value {
    fn optional_text(&self, key: &str) -> Option<&str> {
        self[key].as_str().filter(|text| !text.is_empty())
    }

    fn text(&self, key: &str) -> Result<&str> {
        self.optional_text(key).ok_or_else(|| unreadable(key))
    }

    fn list(&self, key: &str) -> Result<&[Value]> {
        self[key].as_array().map(Vec::as_slice).ok_or_else(|| unreadable(key))
    }

    fn amount(&self, key: &str) -> Option<Amount> {
        Amount::try_from(self.optional_text(key)?.to_owned()).ok()
    }

    fn time(&self, key: &str) -> Option<Timestamp> {
        match self[key].as_i64().or_else(|| self.optional_text(key)?.parse().ok()) {
            Some(count @ MILLISECONDS_FROM..) => Timestamp::from_millisecond(count).ok(),
            Some(count) => Timestamp::from_second(count).ok(),
            None => self.optional_text(key)?.parse().ok(),
        }
    }
}

/// The error for a field that is missing or malformed.
pub(crate) fn unreadable(field: &str) -> ToolError {
    ToolError::new(
        ErrorCode::UpstreamRpcError,
        format!("Hashlock's answer has no readable '{field}'."),
    )
}

/// The object without its null fields.
pub(crate) fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
