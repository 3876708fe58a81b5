//! bitcoind's JSON-RPC, as of Bitcoin Core 30.

mod arguments;
mod blocks;
mod transactions;
mod wallet;

use std::sync::LazyLock;
use std::time::Instant;

use bitcoin::Amount;
use serde_json::{Value, json};

use self::arguments::Arguments;
pub(super) use self::transactions::{NO_TRANSACTION, placed_transaction};
use super::{Fault, LARGEST_BATCH, open_request};
use crate::Network;

/// For 1,000 virtual bytes.
pub(super) const RELAY_FEE: Amount = Amount::from_sat(100);

static FIRST_CALL: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Bitcoin Core's error codes.
const MISCELLANEOUS: i32 = -1;
const WRONG_TYPE: i32 = -3;
const WALLET_ERROR: i32 = -4;
const INVALID_ADDRESS_OR_KEY: i32 = -5;
const INSUFFICIENT_FUNDS: i32 = -6;
const INVALID_PARAMETER: i32 = -8;

/// `None` where a group of methods does not have the one asked for.
type Answer = Result<Option<Value>, Fault>;

impl Network {
    /// The HTTP status and JSON with which the bitcoind that has the wallet `miner` answers `body`.
    #[doc(hidden)]
    pub fn answer_rpc(&mut self, miner: &str, body: &[u8]) -> (u16, Value) {
        let refuse = |code, message| reply(&Value::Null, Err(Fault::new(code, message)));
        match serde_json::from_slice(body) {
            Ok(Value::Array(batch)) if batch.len() > LARGEST_BATCH => {
                refuse(Fault::INVALID_REQUEST, "A batch holds at most 1000 requests")
            }
            Ok(Value::Array(batch)) => {
                (200, batch.iter().map(|it| reply(it, self.call_rpc(miner, it)).1).collect())
            }
            Ok(request @ Value::Object(_)) => reply(&request, self.call_rpc(miner, &request)),
            _ => refuse(Fault::PARSE, "Parse error"),
        }
    }

    fn call_rpc(&mut self, miner: &str, request: &Value) -> Result<Value, Fault> {
        let (method, params) = open_request(request)?;
        let arguments = Arguments(params);
        arguments.check_names(method)?;
        LazyLock::force(&FIRST_CALL);
        let answer = (blocks::answer(&self.chain, method, arguments).transpose())
            .or_else(|| transactions::answer(&mut self.chain, method, arguments).transpose())
            .or_else(|| wallet::answer(self, miner, method, arguments).transpose())
            .or_else(|| about_the_daemon(method).map(Ok));
        answer.unwrap_or_else(|| Err(Fault::new(Fault::UNKNOWN_METHOD, "Method not found")))
    }
}

/// Under JSON-RPC 2.0 an error is an ordinary answer. Before it, the HTTP status shows it too.
fn reply(request: &Value, outcome: Result<Value, Fault>) -> (u16, Value) {
    let id = &request["id"];
    match (request["jsonrpc"] == "2.0", outcome) {
        (true, Ok(result)) => (200, json!({"jsonrpc": "2.0", "result": result, "id": id})),
        (true, Err(fault)) => (200, json!({"jsonrpc": "2.0", "error": fault.to_json(), "id": id})),
        (false, Ok(result)) => (200, json!({"result": result, "error": null, "id": id})),
        (false, Err(fault)) => {
            let status = match fault.code {
                Fault::INVALID_REQUEST => 400,
                Fault::UNKNOWN_METHOD => 404,
                _ => 500,
            };
            (status, json!({"result": null, "error": fault.to_json(), "id": id}))
        }
    }
}

fn about_the_daemon(method: &str) -> Option<Value> {
    Some(match method {
        "getnetworkinfo" => json!({
            "version": 300_000,
            // Clients choose their dialect by the first part.
            "subversion": concat!("/Satoshi:30.0.0/Hawser:", env!("CARGO_PKG_VERSION"), "/"),
            "protocolversion": 70_016,
            "localservices": "0000000000000009",
            "localservicesnames": ["NETWORK", "WITNESS"],
            "localrelay": true,
            "timeoffset": 0,
            "networkactive": false,
            "connections": 0,
            "connections_in": 0,
            "connections_out": 0,
            "networks": [],
            "relayfee": RELAY_FEE.to_btc(),
            "incrementalfee": RELAY_FEE.to_btc(),
            "localaddresses": [],
            "warnings": [],
        }),
        // LND's health check.
        "uptime" => json!(FIRST_CALL.elapsed().as_secs()),
        "getconnectioncount" => json!(0),
        "getpeerinfo" | "getzmqnotifications" | "getnodeaddresses" => json!([]),
        "ping" => Value::Null,
        _ => return None,
    })
}
