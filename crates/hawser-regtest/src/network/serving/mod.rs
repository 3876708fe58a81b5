//! The chain as bitcoind, Esplora and an Electrum server would show it. A request goes in and its
//! answer comes out; sockets are the caller's business.

mod electrum;
mod esplora;
mod esplora_views;
mod lookup;
mod rpc;

use serde_json::{Value, json};

pub use self::electrum::ElectrumSession;
pub use self::esplora::EsploraReply;

/// A JSON-RPC error.
#[derive(Debug)]
struct Fault {
    code: i32,
    message: String,
}

impl Fault {
    const PARSE: i32 = -32700;
    const INVALID_REQUEST: i32 = -32600;
    const UNKNOWN_METHOD: i32 = -32601;

    fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    fn to_json(&self) -> Value {
        json!({"code": self.code, "message": self.message})
    }
}

/// The most calls in one batch, which bounds how long a request holds the network.
const LARGEST_BATCH: usize = 1_000;

/// The method of a JSON-RPC request, and its parameters by position or by name.
fn open_request(request: &Value) -> Result<(&str, &Value), Fault> {
    let invalid = |message| Fault::new(Fault::INVALID_REQUEST, message);
    let method = request["method"].as_str().ok_or_else(|| invalid("Method must be a string"))?;
    match &request["params"] {
        params @ (Value::Array(_) | Value::Object(_) | Value::Null) => Ok((method, params)),
        _ => Err(invalid("Params must be an array or object")),
    }
}

/// The parameter at `index` or called `name`, unless it is absent or null.
fn parameter<'a>(params: &'a Value, index: usize, name: &str) -> Option<&'a Value> {
    params.get(index).or_else(|| params.get(name)).filter(|value| !value.is_null())
}

/// Adds the fields of `more` to the object `base`.
fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}
