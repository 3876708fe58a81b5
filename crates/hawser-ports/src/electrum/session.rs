//! One client's requests and subscriptions.

use std::collections::BTreeMap;

use bitcoin::BlockHash;
use bitcoin::consensus::encode::serialize_hex;
use bitcoin::hashes::{Hash, sha256};
use hawser_regtest::Network;
use hawser_regtest::view::ChainView;
use serde_json::{Value, json};

use super::arguments::{Arguments, bad_request};
use super::{methods, scripts};
use crate::json_rpc::{BatchBudget, Call, MAX_BATCH, RpcError};

const MAX_SUBSCRIPTIONS: usize = 50_000;
const HEADERS_SUBSCRIBE: &str = "blockchain.headers.subscribe";
const SCRIPT_SUBSCRIBE: &str = "blockchain.scripthash.subscribe";

/// What one client has subscribed to, and the last value that it was sent for each.
#[derive(Default)]
pub(super) struct Session {
    /// `None` until the client subscribes to headers.
    sent_tip: Option<BlockHash>,
    /// By script hash. A script with no history has no status.
    sent_statuses: BTreeMap<sha256::Hash, Option<sha256::Hash>>,
}

impl Session {
    /// The response to one line, which may hold a batch. A notification gets none.
    pub(super) fn respond(&mut self, network: &mut Network, line: &[u8]) -> Option<Value> {
        let mut budget = BatchBudget::default();
        match serde_json::from_slice(line) {
            Err(_) => Some(refusal(RpcError::PARSE, "invalid JSON")),
            Ok(Value::Array(batch)) if !(1..=MAX_BATCH).contains(&batch.len()) => {
                Some(refusal(RpcError::INVALID_REQUEST, "a batch holds 1 to 1000 requests"))
            }
            Ok(Value::Array(batch)) => {
                let responses: Vec<_> = batch
                    .iter()
                    .filter_map(|it| self.respond_to_one(network, it, &mut budget))
                    .collect();
                (!responses.is_empty()).then(|| responses.into())
            }
            Ok(request) => self.respond_to_one(network, &request, &mut budget),
        }
    }

    /// A notification for each subscription whose value has changed since it was last sent.
    pub(super) fn notifications(&mut self, network: &Network) -> Vec<Value> {
        let chain = ChainView::of(network);
        let notification =
            |method, params| json!({"jsonrpc": "2.0", "method": method, "params": params});
        let mut notifications = Vec::new();
        if self.sent_tip.is_some_and(|sent| sent != chain.tip().hash) {
            notifications.push(notification(HEADERS_SUBSCRIBE, json!([self.send_tip(chain)])));
        }
        for (script, sent) in &mut self.sent_statuses {
            let status = scripts::status(chain, *script);
            if status != *sent {
                let params = json!([reversed(*script), status]);
                notifications.push(notification(SCRIPT_SUBSCRIBE, params));
                *sent = status;
            }
        }
        notifications
    }

    /// The tip's height and header, which from now on count as sent.
    fn send_tip(&mut self, chain: ChainView<'_>) -> Value {
        self.sent_tip = Some(chain.tip().hash);
        json!({"height": chain.height(), "hex": serialize_hex(chain.tip().header)})
    }

    fn respond_to_one(
        &mut self,
        network: &mut Network,
        request: &Value,
        budget: &mut BatchBudget,
    ) -> Option<Value> {
        let outcome = match Call::parse(request) {
            Ok(call) => budget.spend(|| self.call(network, call.method, Arguments(call.params))),
            Err(error) => return Some(response(&request["id"], Err(error))),
        };
        request.get("id").map(|id| response(id, outcome))
    }

    fn call(
        &mut self,
        network: &mut Network,
        method: &str,
        arguments: Arguments<'_>,
    ) -> Result<Value, RpcError> {
        let chain = ChainView::of(network);
        if method == HEADERS_SUBSCRIBE {
            return Ok(self.send_tip(chain));
        }
        let Some(script_method) = method.strip_prefix("blockchain.scripthash.") else {
            return methods::call(network, method, arguments);
        };
        let script = reversed(arguments.hash("scripthash", "script")?);
        match script_method {
            "subscribe" if self.sent_statuses.len() >= MAX_SUBSCRIPTIONS => {
                Err(bad_request("too many subscriptions"))
            }
            "subscribe" => {
                let status = scripts::status(chain, script);
                self.sent_statuses.insert(script, status);
                Ok(json!(status))
            }
            "unsubscribe" => Ok(json!(self.sent_statuses.remove(&script).is_some())),
            _ => scripts::call(chain, script_method, script),
        }
    }
}

fn response(id: &Value, outcome: Result<Value, RpcError>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

/// The response to a line that has no readable request, and so no id.
pub(super) fn refusal(code: i32, message: &str) -> Value {
    response(&Value::Null, Err(RpcError::new(code, message)))
}

/// Converts a script hash to or from Electrum's byte order, which is the reverse of the chain's.
fn reversed(hash: sha256::Hash) -> sha256::Hash {
    let mut bytes = hash.to_byte_array();
    bytes.reverse();
    sha256::Hash::from_byte_array(bytes)
}
