//! Reading a call's parameters, with ElectrumX's error for each kind of mistake.

use std::str::FromStr;

use serde::Deserialize;

use crate::json_rpc::{Params, RpcError};

// The codes that ElectrumX uses beside JSON-RPC's own.
const BAD_REQUEST: i32 = 1;
pub(super) const DAEMON_ERROR: i32 = 2;

pub(super) fn bad_request(message: impl ToString) -> RpcError {
    RpcError::new(BAD_REQUEST, message)
}

pub(super) fn unknown_method() -> RpcError {
    RpcError::new(RpcError::UNKNOWN_METHOD, "unknown method")
}

/// The parameters of one call.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub(super) Params<'a>);

impl<'a> Arguments<'a> {
    pub(super) fn optional<T: Deserialize<'a>>(
        self,
        index: usize,
        name: &str,
    ) -> Result<Option<T>, RpcError> {
        let value = self.0.get(index, name).map(T::deserialize).transpose();
        value.map_err(|_| bad_request(format!("{name} is not valid")))
    }

    pub(super) fn required<T: Deserialize<'a>>(
        self,
        index: usize,
        name: &str,
    ) -> Result<T, RpcError> {
        self.optional(index, name)?
            .ok_or_else(|| RpcError::new(RpcError::INVALID_PARAMS, format!("{name} is missing")))
    }

    /// The first parameter, which is the hash of a `subject` such as a script.
    pub(super) fn hash<T: FromStr>(self, name: &str, subject: &str) -> Result<T, RpcError> {
        let text: &str = self.required(0, name)?;
        text.parse().map_err(|_| bad_request(format!("not a valid {subject} hash")))
    }
}
