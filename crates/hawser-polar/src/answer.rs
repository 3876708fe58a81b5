//! What the app's answer means. Its failures have no codes, so their words must decide.

use hawser_core::http::{Failure, Response, StatusCode};
use hawser_core::{ErrorCode, Output, ToolError, suggest};
use serde_json::Value;

use super::PORT_VARIABLE;

/// The app has stopped waiting for the tool, which keeps running.
const TIMED_OUT: &str = "Tool execution timed out";

/// Why a call has no result.
pub(super) enum Setback {
    /// The app is not there, or lacks the tool. What is known of its tools is then stale.
    Absent(ToolError),
    /// The app says that the tool failed.
    Failed(ToolError),
    /// The tool may have run, or may still be running.
    Unknown(String),
}

impl Setback {
    pub(super) fn of_read(self) -> ToolError {
        match self {
            Self::Absent(error) | Self::Failed(error) => error,
            Self::Unknown(cause) => ToolError::new(ErrorCode::Unavailable, cause),
        }
    }

    pub(super) fn of_write(self, tool: &str) -> ToolError {
        match self {
            Self::Absent(error) => error,
            Self::Failed(error) => error.hint(format!(
                "Polar does not undo the steps before the one that failed. See what changed with \
                 {}, resolve what the message names, then call again.",
                witness(tool)
            )),
            Self::Unknown(cause) => ToolError::new(ErrorCode::OutcomeUnknown, cause).hint(format!(
                "Do not repeat the call. Give Polar time, then see what happened with {}.",
                witness(tool)
            )),
        }
    }
}

/// The JSON of a successful exchange about `subject`.
pub(super) fn read(subject: &str, exchange: Result<Response, Failure>) -> Result<Value, Setback> {
    let Response { status, body, .. } = exchange.map_err(|failure| match failure {
        Failure::NotSent(cause) => absent(format!("The Polar app does not answer. {cause}")),
        Failure::MayHaveArrived(cause) => Setback::Unknown(cause),
    })?;
    let body = serde_json::from_slice::<Value>(&body).ok();
    let said = body.as_ref().and_then(|body| body["error"].as_str()).map(str::to_owned);
    match (status, body, said) {
        (StatusCode::OK, Some(result), _) => Ok(result),
        (StatusCode::INTERNAL_SERVER_ERROR, _, Some(said)) => Err(failure(subject, &said)),
        (status, _, said) if status.is_client_error() || status.is_redirection() => {
            let said = said.map(|said| format!(" ({})", suggest::excerpt(&said)));
            let said = said.unwrap_or_default();
            Err(absent(format!("The program on Polar's port refused with {status}{said}.")))
        }
        (status, ..) => Err(Setback::Unknown(format!(
            "The answer to {subject} has status {status}, and a body that is not Polar's."
        ))),
    }
}

pub(super) fn absent(message: String) -> Setback {
    Setback::Absent(ToolError::new(ErrorCode::Unavailable, message).hint(format!(
        "Ask the user to open Polar 4 or later, and to check that {PORT_VARIABLE} is the same for \
         the app and for Hawser. The lab service needs no app."
    )))
}

fn failure(tool: &str, said: &str) -> Setback {
    let words = said.to_lowercase();
    let message = format!("Polar could not do {tool}: {said}");
    if said == TIMED_OUT {
        Setback::Unknown(format!("Polar stopped waiting for {tool}, which is still running."))
    } else if said.starts_with("Unknown tool: ") {
        let message = format!("The running Polar app has no tool {tool}.");
        let hint = "list_app_tools shows how the app differs from this listing.";
        Setback::Absent(ToolError::new(ErrorCode::NotFound, message).hint(hint))
    } else if words.contains("not found") {
        Setback::Failed(ToolError::new(ErrorCode::NotFound, message))
    } else if ["timed out", "deadline exceeded"].iter().any(|sign| words.contains(sign)) {
        // Polar gave up on a node, which may yet do as it was told.
        Setback::Unknown(message)
    } else {
        Setback::Failed(ToolError::invalid_state(message))
    }
}

/// Polar 4.0 always answers an object. A later tool need not.
pub(super) fn output(result: Value) -> Output {
    match result {
        Value::Object(fields) => Output::Json(fields),
        Value::Array(items) => Output::List { key: "result".to_owned(), items },
        other => Output::Json([("result".to_owned(), other)].into_iter().collect()),
    }
}

/// The read that shows whether `tool` took effect.
fn witness(tool: &str) -> &'static str {
    match tool {
        "mine_blocks" => "get_blockchain_info",
        "send_bitcoin" => "get_bitcoin_wallet_info",
        "deposit_funds" => "get_wallet_balance",
        "open_channel" | "close_channel" | "pay_invoice" => "list_channels",
        "fund_tap_channel" | "close_tap_channel" | "pay_asset_invoice" => "get_assets_in_channels",
        "mint_tap_asset" | "send_tap_asset" => "list_tap_assets",
        "add_litd_session" | "revoke_litd_session" => "list_litd_sessions",
        _ => "list_networks",
    }
}
