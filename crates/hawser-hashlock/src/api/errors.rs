//! The errors that both APIs share.

use std::fmt::Display;

use hawser_core::http::{Response, StatusCode};
use hawser_core::{ErrorCode, ToolError};

use crate::model::text::redact;

/// The error of a write that may or may not have happened.
pub(crate) fn outcome_unknown(cause: impl Display) -> ToolError {
    let hint = "Make the same call again, with the same client_request_id if it had one: for a \
                deal, Hawser then finds out what happened and places no second order. A \
                cancellation or the record of a transaction may also be repeated under a new id.";
    ToolError::new(ErrorCode::OutcomeUnknown, format!("{cause} The call may have taken effect."))
        .hint(hint)
}

/// The error that an HTTP status means. `message` is the API's own, if the body has one.
pub(super) fn status_error(response: &Response, message: Option<&str>) -> ToolError {
    let status = response.status;
    let code = match status.as_u16() {
        401 | 403 => ErrorCode::Unauthorized,
        429 => ErrorCode::RateLimited,
        400 | 422 if message.is_some() => ErrorCode::ValidationError,
        404 if message.is_some() => ErrorCode::TradeNotFound,
        409 if message.is_some() => ErrorCode::InvalidState,
        _ => ErrorCode::UpstreamRpcError,
    };
    let cause = message.map_or_else(|| likely_cause(status).to_owned(), redact);
    let message = format!("Hashlock answered {status}: {}.", cause.trim_end_matches('.'));
    let mut error = ToolError::new(code, message).detail("status", status.as_u16());
    error.is_retryable &= !status.is_redirection();
    match response.retry_after() {
        Some(pause) => error.detail("retry_after_seconds", pause.as_secs()),
        None => error,
    }
}

/// What to say of an answer that has no message of the API's.
fn likely_cause(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => {
            "a redirect, which Hawser never follows with a credential. Check the configured address"
        }
        401 | 403 => "the credential was refused",
        429 => "too many requests",
        _ => "not an answer of its API. A proxy, an outage or a wrong address may be the cause",
    }
}

/// Whether the status proves that a write was not carried out.
pub(super) fn is_refusal(status: StatusCode) -> bool {
    matches!(status.as_u16(), 301 | 307 | 308 | 400..=407 | 409..=431)
}
