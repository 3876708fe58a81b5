//! The form of results: the app's own JSON, unchanged.

use hawser_core::{Format, Json, Output, ToolError};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

/// The key that wraps a result which is not an object. Polar 4.0 has none, but a later app may.
const RESULT_KEY: &str = "result";

/// A result as the app gave it.
pub(crate) struct AppResult(pub(crate) Output);

impl From<Value> for AppResult {
    fn from(result: Value) -> Self {
        Self(match result {
            Value::Object(fields) => Output::Json(fields),
            Value::Array(items) => Output::List { key: RESULT_KEY.to_owned(), items },
            other => Output::Json([(RESULT_KEY.to_owned(), other)].into_iter().collect()),
        })
    }
}

/// The service's format: an [`AppResult`] as it is, and a result of Hawser's own as [`Json`].
pub(crate) struct AppJson;

impl Format<AppResult> for AppJson {
    fn output(result: AppResult) -> Result<Output, ToolError> {
        Ok(result.0)
    }

    /// Any object, because the app publishes no schemas of results and Hawser checks none.
    fn schema() -> Option<Value> {
        Some(json!({
            "type": "object",
            "description": "The Polar app's own result. Its fields depend on the app's version.",
            "additionalProperties": true,
        }))
    }
}

impl<T: Serialize + JsonSchema> Format<T> for AppJson {
    fn output(result: T) -> Result<Output, ToolError> {
        Json::output(result)
    }

    fn schema() -> Option<Value> {
        <Json as Format<T>>::schema()
    }
}
