//! Why the market did not do what was asked.

use std::fmt::Display;

pub(super) type Result<T, E = MarketError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum MarketError {
    /// The rules refuse it. The client gets this HTTP status and reason.
    #[error("{reason}")]
    Refused { status: u16, reason: String },
    /// The market's files cannot be read or written.
    #[error("{0}")]
    Storage(String),
}

impl From<rusqlite::Error> for MarketError {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Storage(cause.to_string())
    }
}

impl From<std::io::Error> for MarketError {
    fn from(cause: std::io::Error) -> Self {
        Self::Storage(cause.to_string())
    }
}

impl From<serde_json::Error> for MarketError {
    /// The parser's message is left out, since it could quote a secret.
    fn from(_: serde_json::Error) -> Self {
        damaged()
    }
}

pub(super) fn damaged() -> MarketError {
    MarketError::Storage("it is damaged".to_owned())
}

pub(super) fn refusal(status: u16, reason: impl Display) -> MarketError {
    MarketError::Refused { status, reason: reason.to_string() }
}

pub(super) fn require(holds: bool, status: u16, reason: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(refusal(status, reason)) }
}

pub(super) fn not_found(kind: &str) -> MarketError {
    refusal(404, format_args!("no such {kind}"))
}

/// Turns a refusal into `None`. A simulated trader tries a move, and skips it if it is refused.
pub(super) fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(MarketError::Refused { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}
