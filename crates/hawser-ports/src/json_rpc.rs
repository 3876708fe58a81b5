//! The parts of JSON-RPC that bitcoind's port and the Electrum port share.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;

/// The most requests in one batch, and the time after which it starts no more of them. They bound
/// how long a client keeps the network locked.
pub(crate) const MAX_BATCH: usize = 1_000;
const MAX_BATCH_TIME: Duration = Duration::from_secs(60);

/// The most values in a request, and the most bytes in the answers to a batch. They bound the
/// memory that one takes.
pub(crate) const MAX_VALUES: usize = 250_000;
const MAX_BATCH_ANSWER_BYTES: usize = 16 << 20;

/// Counts one batch's answers and time against their limits.
pub(crate) struct BatchBudget {
    answered_bytes: usize,
    deadline: Instant,
}

impl Default for BatchBudget {
    fn default() -> Self {
        Self { answered_bytes: 0, deadline: Instant::now() + MAX_BATCH_TIME }
    }
}

impl BatchBudget {
    /// Runs `call`, unless the calls so far have reached a limit.
    pub(crate) fn spend(
        &mut self,
        call: impl FnOnce() -> Result<Value, RpcError>,
    ) -> Result<Value, RpcError> {
        if self.answered_bytes >= MAX_BATCH_ANSWER_BYTES {
            let message = "not run: the batch's answers have reached 16 MiB, so send it again";
            return Err(RpcError::new(RpcError::INVALID_REQUEST, message));
        }
        if Instant::now() >= self.deadline {
            let message = "not run: the batch has taken a minute, so send it again";
            return Err(RpcError::new(RpcError::INVALID_REQUEST, message));
        }
        call().inspect(|answer| self.answered_bytes += size(answer))
    }
}

/// About how much memory a value takes.
fn size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(fields) => fields.iter().map(|(key, it)| key.len() + size(it)).sum(),
            _ => 0,
        }
}

/// The `error` of a response.
#[derive(Debug, Serialize)]
pub(crate) struct RpcError {
    pub(crate) code: i32,
    pub(crate) message: String,
}

impl RpcError {
    pub(crate) const PARSE: i32 = -32700;
    pub(crate) const INVALID_REQUEST: i32 = -32600;
    pub(crate) const UNKNOWN_METHOD: i32 = -32601;
    pub(crate) const INVALID_PARAMS: i32 = -32602;

    pub(crate) fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }
}

/// The method and parameters of a request.
pub(crate) struct Call<'a> {
    pub(crate) method: &'a str,
    pub(crate) params: Params<'a>,
}

impl<'a> Call<'a> {
    pub(crate) fn parse(request: &'a Value) -> Result<Self, RpcError> {
        let invalid = |message| RpcError::new(RpcError::INVALID_REQUEST, message);
        let method =
            request["method"].as_str().ok_or_else(|| invalid("Method must be a string"))?;
        match &request["params"] {
            params @ (Value::Array(_) | Value::Object(_) | Value::Null) => {
                Ok(Self { method, params: Params(params) })
            }
            _ => Err(invalid("Params must be an array or object")),
        }
    }
}

/// A request's parameters, given by position or by name.
#[derive(Clone, Copy)]
pub(crate) struct Params<'a>(pub(crate) &'a Value);

impl<'a> Params<'a> {
    /// The parameter at `index` or called `name`, unless it is absent or null.
    pub(crate) fn get(self, index: usize, name: &str) -> Option<&'a Value> {
        self.0.get(index).or_else(|| self.0.get(name)).filter(|value| !value.is_null())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_runs_no_call_after_its_deadline() {
        let mut budget = BatchBudget::default();
        assert!(budget.spend(|| Ok(Value::Null)).is_ok());
        budget.deadline = Instant::now();
        let refused = budget.spend(|| panic!("it ran")).unwrap_err();
        assert!(refused.message.contains("has taken a minute"));
    }
}
