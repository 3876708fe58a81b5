//! Turns the app's answers into results and errors. Its failures have no codes, so they are told
//! apart by their text.

use hawser_core::http::{Response, SendError, StatusCode};
use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::Value;

use crate::PORT_VARIABLE;

/// The app's error when it has stopped waiting for a tool, which keeps running.
const TIMED_OUT: &str = "Tool execution timed out";

/// Why a call has no result.
pub(crate) enum AppError {
    /// The app is not there, or lacks the tool. What is known of its tools is then stale.
    Absent(ToolError),
    /// The app says that the tool failed.
    Failed(ToolError),
    /// The tool may have run, or may still be running.
    Unknown(String),
}

impl AppError {
    pub(crate) fn of_read(self) -> ToolError {
        match self {
            Self::Absent(error) | Self::Failed(error) => error,
            Self::Unknown(cause) => ToolError::new(ErrorCode::Unavailable, cause),
        }
    }

    pub(crate) fn of_write(self, tool: &str) -> ToolError {
        match self {
            Self::Absent(error) => error,
            Self::Failed(error) => error.hint(format!(
                "Polar does not undo the steps before the one that failed. See what changed with \
                 {}, resolve what the message names, then call again.",
                read_to_verify(tool)
            )),
            Self::Unknown(cause) => ToolError::new(ErrorCode::OutcomeUnknown, cause).hint(format!(
                "Do not repeat the call. Give Polar time, then see what happened with {}.",
                read_to_verify(tool)
            )),
        }
    }
}

/// The JSON of a successful exchange about `subject`.
pub(crate) fn read(
    subject: &str,
    exchange: Result<Response, SendError>,
) -> Result<Value, AppError> {
    let Response { status, body, .. } = exchange.map_err(|error| match error {
        SendError::NotSent(cause) => absent(format!("The Polar app does not answer. {cause}")),
        SendError::MayHaveArrived(cause) => AppError::Unknown(cause),
    })?;
    let body = serde_json::from_slice::<Value>(&body).ok();
    let error_text = body.as_ref().and_then(|body| body["error"].as_str()).map(str::to_owned);
    match (status, body, error_text) {
        (StatusCode::OK, Some(result), _) => Ok(result),
        (StatusCode::INTERNAL_SERVER_ERROR, _, Some(error_text)) => {
            Err(tool_failure(subject, &error_text))
        }
        (status, _, error_text) if status.is_client_error() || status.is_redirection() => {
            let error_text =
                error_text.map(|error_text| format!(" ({})", suggest::excerpt(&error_text)));
            let error_text = error_text.unwrap_or_default();
            Err(absent(format!("The program on Polar's port refused with {status}{error_text}.")))
        }
        (status, ..) => Err(AppError::Unknown(format!(
            "The answer to {subject} has status {status}, and a body that is not Polar's."
        ))),
    }
}

pub(crate) fn absent(message: String) -> AppError {
    AppError::Absent(ToolError::new(ErrorCode::Unavailable, message).hint(format!(
        "Ask the user to open Polar 4 or later, and to check that {PORT_VARIABLE} is the same for \
         the app and for Hawser. The lab service needs no app."
    )))
}

fn tool_failure(tool: &str, error_text: &str) -> AppError {
    let lower_case = error_text.to_lowercase();
    let message = format!("Polar could not do {tool}: {error_text}");
    if error_text == TIMED_OUT {
        AppError::Unknown(format!("Polar stopped waiting for {tool}, which is still running."))
    } else if error_text.starts_with("Unknown tool: ") {
        let message = format!("The running Polar app has no tool {tool}.");
        let hint = "list_app_tools shows how the app differs from this listing.";
        AppError::Absent(ToolError::new(ErrorCode::NotFound, message).hint(hint))
    } else if lower_case.contains("not found") {
        AppError::Failed(ToolError::new(ErrorCode::NotFound, message))
    } else if ["timed out", "deadline exceeded"].iter().any(|sign| lower_case.contains(sign)) {
        // Polar gave up on a node, which may yet do as it was told.
        AppError::Unknown(message)
    } else {
        AppError::Failed(ToolError::invalid_state(message))
    }
}

/// The read that shows whether `tool` took effect.
fn read_to_verify(tool: &str) -> &'static str {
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
