//! The error of a call: a gRPC code and a message.

use hawser_core::{ErrorCode, ToolError};
use tonic::Code;

use crate::Unavailable;

/// Why a call failed. Unlike tonic's own, `?` converts the lab's and the engine's errors to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    pub(crate) code: Code,
    pub(crate) message: String,
}

impl Status {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The code that LND gives nearly all of its errors, bad arguments included.
    pub(crate) fn unknown(message: impl Into<String>) -> Self {
        Self::new(Code::Unknown, message)
    }

    pub(crate) fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(Code::Internal, message)
    }

    /// Refuses something that LND can do and a built-in node cannot, such as `AMP payments`.
    pub(crate) fn unsupported(what: impl std::fmt::Display) -> Self {
        let message =
            format!("Hawser's built-in node does not support {what}. Use a real LND for that.");
        Self::new(Code::Unimplemented, message)
    }
}

/// Refuses a request that asks for `what`, an option that a built-in node cannot honour.
///
/// A field that can never be honoured needs no check: leave it out of its message.
pub(crate) fn refuse_if(is_asked: bool, what: &str) -> Result<(), Status> {
    if is_asked { Err(Status::unsupported(what)) } else { Ok(()) }
}

/// Go's words for text that is not hex.
pub(crate) fn hex_error(text: &[u8]) -> Status {
    Status::unknown(match text.iter().find(|byte| !byte.is_ascii_hexdigit()) {
        Some(&byte) => format!("encoding/hex: invalid byte: U+{byte:04X} '{}'", char::from(byte)),
        None => "encoding/hex: odd length hex string".to_owned(),
    })
}

impl From<Unavailable> for Status {
    fn from(Unavailable(cause): Unavailable) -> Self {
        Self::new(Code::Unavailable, cause)
    }
}

impl From<ToolError> for Status {
    fn from(error: ToolError) -> Self {
        let code = match error.code {
            ErrorCode::Unavailable => Code::Unavailable,
            ErrorCode::Cancelled => Code::Cancelled,
            ErrorCode::Internal => Code::Internal,
            _ => Code::Unknown,
        };
        Self::new(code, error.message)
    }
}

impl From<hawser_regtest::Error> for Status {
    fn from(error: hawser_regtest::Error) -> Self {
        Self::unknown(error.to_string())
    }
}

impl From<Status> for tonic::Status {
    fn from(status: Status) -> Self {
        Self::new(status.code, status.message)
    }
}
