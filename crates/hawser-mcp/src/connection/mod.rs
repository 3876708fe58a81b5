//! What an app needs to connect to a lab's nodes, read through the lab's tools. The commands and
//! the console both hand it out.

pub(crate) mod record;
pub(crate) mod variables;

use hawser_core::{Call, CallError, Catalogue, ToolError};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Calls a tool, and reads its result as a `T`.
pub(crate) async fn call_for<T: DeserializeOwned>(
    lab: &Catalogue,
    tool: &str,
    arguments: Value,
) -> Result<T, ToolError> {
    let result = call(lab, tool, arguments, Call::default()).await?;
    serde_json::from_value(result).map_err(|cause| ToolError::internal(cause.to_string()))
}

/// Calls a tool, and gives its structured result.
pub(crate) async fn call(
    lab: &Catalogue,
    tool: &str,
    arguments: Value,
    call: Call,
) -> Result<Value, ToolError> {
    let outcome = lab.call(tool, arguments, call).await;
    Ok(outcome.map_err(CallError::into_tool_error)?.structured().into())
}
