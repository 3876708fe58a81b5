//! NIP-47's responses and errors. The `nostr` crate has the parameters of most requests, but its
//! responses lack fields that clients read.

use hawser_core::ToolError;
use serde::Serialize;

use super::transactions::Transaction;
use crate::Unavailable;

/// The content of a response event.
#[derive(Serialize)]
pub(super) struct Response<'a> {
    result_type: &'a str,
    error: Option<Fault>,
    result: Option<Answer>,
}

impl<'a> Response<'a> {
    pub(super) fn new(method: &'a str, outcome: Result<Answer, Fault>) -> Self {
        match outcome {
            Ok(answer) => Self { result_type: method, error: None, result: Some(answer) },
            Err(fault) => Self { result_type: method, error: Some(fault), result: None },
        }
    }
}

/// The result of a request that succeeded. Amounts are in millisatoshis.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Info {
        alias: String,
        color: &'static str,
        pubkey: String,
        network: &'static str,
        block_height: u32,
        block_hash: String,
        methods: &'static [&'static str],
        notifications: &'static [&'static str],
        lud16: String,
    },
    Balance {
        balance: u64,
    },
    Paid {
        preimage: String,
        fees_paid: u64,
    },
    Transaction(Box<Transaction>),
    Transactions {
        transactions: Vec<Transaction>,
        total_count: usize,
    },
    Signed {
        message: String,
        signature: String,
    },
    Empty {},
}

/// Why a request failed.
#[derive(Serialize)]
pub(super) struct Fault {
    code: Code,
    message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Code {
    NotImplemented,
    InsufficientBalance,
    PaymentFailed,
    NotFound,
    Unauthorized,
    UnsupportedEncryption,
    Internal,
    /// NIP-47 has no code for a malformed request, so that is this one too.
    Other,
}

impl Fault {
    pub(super) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl From<Unavailable> for Fault {
    fn from(cause: Unavailable) -> Self {
        Self::new(Code::Internal, cause.0)
    }
}

impl From<ToolError> for Fault {
    fn from(error: ToolError) -> Self {
        use hawser_core::ErrorCode;
        let code = match error.code {
            ErrorCode::NotFound => Code::NotFound,
            ErrorCode::ValidationError | ErrorCode::InvalidState => Code::Other,
            _ => Code::Internal,
        };
        Self::new(code, error.message)
    }
}

impl From<hawser_regtest::Error> for Fault {
    fn from(error: hawser_regtest::Error) -> Self {
        Self::new(Code::Other, error.to_string())
    }
}
