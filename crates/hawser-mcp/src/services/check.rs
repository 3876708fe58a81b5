//! What a service's checks for `hawser doctor` are made of.

use hawser_core::{Call, CallError, Catalogue, JsonObject, Naming, Selection, Service, ToolError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The outcome of one check. Its JSON is public, and passes between versions of Hawser.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub(crate) check: String,
    pub(crate) status: Status,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fix: Option<String>,
    /// The client's entry under whose settings it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) entry: Option<String>,
}

/// Whether a check passed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It passed.
    Ok,
    /// It failed, which makes `hawser doctor` exit with 1.
    Failed,
    /// It was not run.
    Skipped,
}

impl Finding {
    /// A check that passed.
    pub fn ok(check: &str, message: impl Into<String>) -> Self {
        Self {
            check: check.to_owned(),
            status: Status::Ok,
            message: message.into(),
            fix: None,
            entry: None,
        }
    }

    /// A check that failed, with what a person can do about it.
    pub fn failed(check: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, fix: Some(fix.into()), ..Self::ok(check, message) }
    }

    /// A check that was not run, with the reason.
    pub fn skipped(check: &str, message: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::ok(check, message) }
    }

    /// The finding for `outcome`. An error's default hint is written for a model, so `advice` takes
    /// its place. A hint that was written for this very fault is kept.
    pub fn of(check: &str, outcome: Result<String, ToolError>, advice: &str) -> Self {
        match outcome {
            Ok(message) => Self::ok(check, message),
            Err(error) if error.recovery_hint == ToolError::new(error.code, "").recovery_hint => {
                Self::failed(check, error.message, advice)
            }
            Err(error) => Self::failed(check, error.message, error.recovery_hint),
        }
    }
}

/// Calls a read-only tool of `service` without arguments, as a client would.
pub async fn call_read_tool(service: Service, tool: &str) -> Result<JsonObject, ToolError> {
    let only_reads = Selection { read_only: true, ..Selection::default() };
    let catalogue = Catalogue::new(vec![service], Naming::Bare, &only_reads)?;
    let outcome = catalogue.call(tool, JsonObject::new().into(), Call::default()).await;
    Ok(outcome.map_err(CallError::into_tool_error)?.structured().unwrap_or_default())
}

/// How many networks a service with Polar's `list_networks` has, as in "2 networks".
pub async fn count_networks(service: Service) -> Result<String, ToolError> {
    let listing = call_read_tool(service, "list_networks").await?;
    match listing.get("networks").and_then(Value::as_array).map(Vec::len) {
        Some(1) => Ok("1 network".to_owned()),
        Some(count) => Ok(format!("{count} networks")),
        None => Err(ToolError::invalid_state("The answer holds no list of networks.")),
    }
}
