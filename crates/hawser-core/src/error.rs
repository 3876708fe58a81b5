//! The one shape in which every failure reaches a caller.

use std::any::Any;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::JsonObject;
use crate::text::bytes_within;

/// The longest message or hint of an error that leaves the catalogue.
const MAX_TEXT_BYTES: usize = 8_000;
const MAX_DETAILS_BYTES: usize = 24_000;

/// The kind of a failure, for programs to branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    /// The arguments are wrong. Nothing was changed.
    ValidationError,
    /// Something the arguments name does not exist.
    NotFound,
    /// The call cannot be done as things stand.
    InvalidState,
    /// The backend does not accept the credential, or none is set.
    Unauthorized,
    /// The backend asks for a pause, and changed nothing.
    RateLimited,
    /// A person must approve the deal first. Nothing was sent.
    ApprovalRequired,
    /// The deal was turned down. Nothing was sent.
    ApprovalDenied,
    /// Hashlock's name for [`Self::Unavailable`].
    UpstreamRpcError,
    /// Hashlock: the request or the quote has run out.
    RfqExpired,
    /// Hashlock: nobody quotes this pair.
    NoLiquidity,
    /// Hashlock's name for [`Self::NotFound`].
    TradeNotFound,
    /// Hashlock: a refusal of no known kind.
    Unknown,
    /// A backend could not be reached, and nothing was changed.
    Unavailable,
    /// A write may or may not have happened.
    OutcomeUnknown,
    /// The call asks for more than a stated limit.
    LimitExceeded,
    /// The caller cancelled the call before it changed anything.
    Cancelled,
    /// A fault in Hawser itself, or in the files it keeps.
    Internal,
}

impl ErrorCode {
    fn default_hint(self) -> &'static str {
        match self {
            Self::ValidationError => "Correct the arguments and call again.",
            Self::NotFound | Self::TradeNotFound => "Check the name or id against what exists.",
            Self::InvalidState => "Resolve what the message names, then call again.",
            Self::Unavailable | Self::UpstreamRpcError => "Try again shortly.",
            Self::Unauthorized => "Ask the person who runs the server to check its credentials.",
            Self::RateLimited => "Wait, then call again.",
            Self::ApprovalRequired => "Ask the user to approve, then make the same call again.",
            Self::ApprovalDenied => "Do not repeat the call unless the user asks for it.",
            Self::RfqExpired => "Open a new request.",
            Self::NoLiquidity => "Try another size or pair, or try later.",
            Self::Unknown => "Show the message to the user.",
            Self::OutcomeUnknown => "Read the current state before repeating the call.",
            Self::LimitExceeded => "Ask for less.",
            Self::Cancelled => "Call again if the work is still wanted.",
            Self::Internal => "Run with HAWSER_LOG=debug for detail, and report it as a bug.",
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A failed call: what went wrong, and what the caller can do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The cause, in words.
    pub message: String,
    /// Whether the same call is safe to repeat and may then succeed.
    pub is_retryable: bool,
    /// The next step.
    pub recovery_hint: String,
    /// The facts of the message, for programs.
    pub details: Box<JsonObject>,
}

impl ToolError {
    /// An error with its code's usual hint and no details.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            is_retryable: matches!(
                code,
                ErrorCode::Unavailable
                    | ErrorCode::UpstreamRpcError
                    | ErrorCode::RateLimited
                    | ErrorCode::Cancelled
            ),
            recovery_hint: code.default_hint().to_owned(),
            details: Box::default(),
        }
    }

    /// An [`ErrorCode::ValidationError`].
    pub fn validation(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }

    /// An [`ErrorCode::InvalidState`].
    pub fn invalid_state(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidState, message)
    }

    /// An [`ErrorCode::Internal`].
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Internal, message)
    }

    /// One of Hawser's own files could not be read or written.
    pub fn file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::internal(format!("Could not use {}: {cause}.", path.display()))
            .hint("Check the disk's free space and the folder's permissions.")
    }

    /// The answer to a call whose handler panicked.
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let cause = payload
            .downcast_ref::<&str>()
            .copied()
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("no cause given");
        Self::internal(format!("The call stopped on an internal fault: {cause}"))
    }

    /// Replaces the recovery hint.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.recovery_hint = hint.into();
        self
    }

    /// Adds one entry to the details.
    #[must_use]
    pub fn detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }

    /// Cuts what is too long for a model to read, as when a cause repeats a huge argument. A text
    /// keeps both its ends, since the cause may come before or after what it quotes.
    #[must_use]
    pub fn shortened(mut self) -> Self {
        for text in [&mut self.message, &mut self.recovery_hint] {
            let start = bytes_within(text.chars(), MAX_TEXT_BYTES / 2);
            let end = text.len() - bytes_within(text.chars().rev(), MAX_TEXT_BYTES / 2);
            if start < end {
                text.replace_range(start..end, &format!(" [{} bytes left out] ", end - start));
            }
        }
        let mut room = MAX_DETAILS_BYTES;
        for detail in self.details.values_mut() {
            let bytes = detail.to_string().len();
            match room.checked_sub(bytes) {
                Some(rest) => room = rest,
                None => *detail = format!("[{bytes} bytes left out]").into(),
            }
        }
        self
    }

    /// The error as callers see it: `{"error": {…}}`.
    pub fn envelope(&self) -> Value {
        json!({ "error": self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_error_keeps_its_ends_and_its_small_details() {
        let huge = "é".repeat(1_000_000);
        let error = ToolError::validation(format!("The name {huge} is unknown."));
        let error = error.detail("given", huge).detail("kind", "name").shortened();
        assert!(error.envelope().to_string().len() < 10_000);
        assert!(
            error.message.starts_with("The name é") && error.message.ends_with("é is unknown.")
        );
        assert_eq!(
            json!(error.details),
            json!({"given": "[2000002 bytes left out]", "kind": "name"})
        );
    }

    #[test]
    fn an_error_is_measured_with_its_escapes() {
        let escaped = "\u{1}".repeat(MAX_TEXT_BYTES);
        let error = ToolError::validation(escaped.clone()).hint(escaped).shortened();
        assert!(error.envelope().to_string().len() < 2 * MAX_TEXT_BYTES + 200);
    }

    #[test]
    fn the_envelope_always_has_all_five_fields() {
        let error = ToolError::new(ErrorCode::OutcomeUnknown, "cut off").hint("look first");
        assert_eq!(
            error.envelope(),
            json!({"error": {
                "code": "OUTCOME_UNKNOWN",
                "message": "cut off",
                "is_retryable": false,
                "recovery_hint": "look first",
                "details": {},
            }})
        );
        assert_eq!(error.code.to_string(), "OUTCOME_UNKNOWN");
    }
}
