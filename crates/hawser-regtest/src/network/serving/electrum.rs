//! The Electrum protocol, version 1.4.

use std::collections::BTreeMap;

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::hashes::{Hash, sha256};
use bitcoin::{Amount, BlockHash, Txid};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Fault, LARGEST_BATCH, open_request, parameter, rpc};
use crate::Network;
use crate::chain::{Chain, KnownTx, StoredBlock};

const SERVER: &str = concat!("Hawser ", env!("CARGO_PKG_VERSION"));
const PROTOCOL: &str = "1.4";
const MOST_HEADERS: u32 = 2_016;
const MOST_SUBSCRIPTIONS: usize = 50_000;
/// The codes that ElectrumX uses beside JSON-RPC's own.
const BAD_REQUEST: i32 = 1;
const DAEMON_ERROR: i32 = 2;
const INVALID_PARAMS: i32 = -32602;

/// What one Electrum client has subscribed to, and what it was last told of each.
#[derive(Default)]
pub struct ElectrumSession {
    tip: Option<BlockHash>,
    statuses: BTreeMap<sha256::Hash, Option<String>>,
}

impl ElectrumSession {
    /// The answer to one line, which may hold a batch. A notification gets none.
    pub fn answer(&mut self, network: &mut Network, line: &[u8]) -> Option<Value> {
        let chain = &mut network.chain;
        let refuse = |code, message| Some(reply(&Value::Null, Err(Fault::new(code, message))));
        match serde_json::from_slice(line) {
            Err(_) => refuse(Fault::PARSE, "invalid JSON"),
            Ok(Value::Array(batch)) if !(1..=LARGEST_BATCH).contains(&batch.len()) => {
                refuse(Fault::INVALID_REQUEST, "a batch holds 1 to 1000 requests")
            }
            Ok(Value::Array(batch)) => {
                let answers: Vec<_> =
                    batch.iter().filter_map(|it| self.answer_one(chain, it)).collect();
                (!answers.is_empty()).then(|| answers.into())
            }
            Ok(request) => self.answer_one(chain, &request),
        }
    }

    /// Notifications for whatever has changed since the client was last told.
    pub fn news(&mut self, network: &Network) -> Vec<Value> {
        let chain = &network.chain;
        let notice = |method, params| json!({"jsonrpc": "2.0", "method": method, "params": params});
        let mut news = Vec::new();
        if self.tip.is_some_and(|told| told != chain.tip().hash) {
            news.push(notice("blockchain.headers.subscribe", json!([self.tell_tip(chain)])));
        }
        for (script, told) in &mut self.statuses {
            let current = status(chain, *script);
            if current != *told {
                let params = json!([reversed(*script).to_string(), current]);
                news.push(notice("blockchain.scripthash.subscribe", params));
                *told = current;
            }
        }
        news
    }

    fn tell_tip(&mut self, chain: &Chain) -> Value {
        self.tip = Some(chain.tip().hash);
        json!({"height": chain.height(), "hex": serialize_hex(&chain.tip().header)})
    }

    fn answer_one(&mut self, chain: &mut Chain, request: &Value) -> Option<Value> {
        let (method, params) = match open_request(request) {
            Ok(call) => call,
            Err(fault) => return Some(reply(&request["id"], Err(fault))),
        };
        let outcome = self.call(chain, method, params);
        request.get("id").map(|id| reply(id, outcome))
    }

    fn call(&mut self, chain: &mut Chain, method: &str, params: &Value) -> Result<Value, Fault> {
        if let Some(question) = method.strip_prefix("blockchain.scripthash.") {
            let script = required::<String>(params, 0, "scripthash")?.parse();
            let script = script.map_err(|_| Fault::new(BAD_REQUEST, "not a valid script hash"))?;
            return self.about_script(chain, question, reversed(script));
        }
        Ok(match method {
            "server.version" => json!([SERVER, PROTOCOL]),
            "server.banner" => json!("A Hawser regtest chain. Its coins are worthless."),
            "server.donation_address" => json!(""),
            "server.peers.subscribe" => json!([]),
            "server.ping" => Value::Null,
            "server.features" => json!({
                "genesis_hash": block_at(chain, 0)?.hash.to_string(),
                "hosts": {},
                "protocol_min": PROTOCOL,
                "protocol_max": PROTOCOL,
                "pruning": null,
                "server_version": SERVER,
                "hash_function": "sha256",
            }),
            "blockchain.headers.subscribe" => self.tell_tip(chain),
            "blockchain.block.header" => {
                refuse_checkpoint(params, 1)?;
                serialize_hex(&block_at(chain, required(params, 0, "height")?)?.header).into()
            }
            "blockchain.block.headers" => {
                refuse_checkpoint(params, 2)?;
                let start: u32 = required(params, 0, "start_height")?;
                let end = start.saturating_add(MOST_HEADERS.min(required(params, 1, "count")?));
                let blocks = (start..end).map_while(|height| chain.block(height));
                let headers: Vec<_> = blocks.map(|block| serialize_hex(&block.header)).collect();
                json!({"count": headers.len(), "hex": headers.concat(), "max": MOST_HEADERS})
            }
            "blockchain.estimatefee" => Amount::from_sat(chain.feerate() * 1000).to_btc().into(),
            "blockchain.relayfee" => rpc::RELAY_FEE.to_btc().into(),
            "mempool.get_fee_histogram" => json!(chain.fee_histogram()),
            "blockchain.transaction.broadcast" => {
                let sent = chain.broadcast(&required::<String>(params, 0, "raw_tx")?);
                let refused = |fault: Fault| Fault::new(BAD_REQUEST, fault.message);
                sent.map_err(refused)?.to_string().into()
            }
            "blockchain.transaction.get" => {
                let known = chain.transaction(&txid(params)?);
                let known = known.ok_or_else(|| Fault::new(DAEMON_ERROR, rpc::NO_TRANSACTION))?;
                match optional(params, 1, "verbose")? {
                    Some(true) => rpc::placed_transaction(chain, known),
                    _ => serialize_hex(&*known.tx).into(),
                }
            }
            "blockchain.transaction.get_merkle" => {
                let block = block_at(chain, required(params, 1, "height")?)?;
                let place = chain.place(&txid(params)?).filter(|(at, _)| *at == block.height);
                let (height, index) = place.ok_or_else(not_in_block)?;
                json!({"block_height": height, "merkle": block.merkle_branch(index), "pos": index})
            }
            "blockchain.transaction.id_from_pos" => {
                let block = block_at(chain, required(params, 0, "height")?)?;
                let index: usize = required(params, 1, "tx_pos")?;
                let txid = block.txs.get(index).ok_or_else(not_in_block)?.txid.to_string();
                match optional(params, 2, "merkle")? {
                    Some(true) => json!({"tx_hash": txid, "merkle": block.merkle_branch(index)}),
                    _ => txid.into(),
                }
            }
            _ => return Err(unknown_method()),
        })
    }

    fn about_script(
        &mut self,
        chain: &Chain,
        question: &str,
        script: sha256::Hash,
    ) -> Result<Value, Fault> {
        let coins = || {
            chain
                .outputs_to(script)
                .filter_map(|point| Some((point, chain.output(&point)?.value.to_sat())))
        };
        Ok(match question {
            "subscribe" if self.statuses.len() >= MOST_SUBSCRIPTIONS => {
                return Err(Fault::new(BAD_REQUEST, "too many subscriptions"));
            }
            "subscribe" => {
                let current = status(chain, script);
                self.statuses.insert(script, current.clone());
                current.into()
            }
            "unsubscribe" => self.statuses.remove(&script).is_some().into(),
            "get_history" | "get_mempool" => (chain.history(script).into_iter())
                .filter(|known| question == "get_history" || chain.place(&known.txid).is_none())
                .map(|known| history_entry(chain, known))
                .collect(),
            "get_balance" => {
                let (mut confirmed, mut unconfirmed) = (0, 0);
                for (point, sats) in coins() {
                    let moves = [
                        (Some(point.txid), sats.cast_signed()),
                        (chain.spender(&point), -sats.cast_signed()),
                    ];
                    for (txid, change) in moves {
                        match txid.map(|txid| chain.place(&txid)) {
                            Some(Some(_)) => confirmed += change,
                            Some(None) => unconfirmed += change,
                            None => {}
                        }
                    }
                }
                json!({"confirmed": confirmed, "unconfirmed": unconfirmed})
            }
            "listunspent" => {
                let mut unspent: Vec<_> =
                    coins().filter(|(point, _)| chain.spender(point).is_none()).collect();
                unspent.sort_by_key(|(point, _)| chain.place(&point.txid).unwrap_or((u32::MAX, 0)));
                (unspent.into_iter())
                    .map(|(point, sats)| {
                        let height = chain.place(&point.txid).map_or(0, |(height, _)| height);
                        json!({"tx_hash": point.txid.to_string(), "tx_pos": point.vout, "height": height, "value": sats})
                    })
                    .collect()
            }
            _ => return Err(unknown_method()),
        })
    }
}

fn reply(id: &Value, outcome: Result<Value, Fault>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(fault) => json!({"jsonrpc": "2.0", "id": id, "error": fault.to_json()}),
    }
}

/// Electrum writes a script's hash backwards.
fn reversed(hash: sha256::Hash) -> sha256::Hash {
    let mut bytes = hash.to_byte_array();
    bytes.reverse();
    sha256::Hash::from_byte_array(bytes)
}

/// In the mempool that is 0, or -1 with a parent that is there too.
fn listed_height(chain: &Chain, known: &KnownTx) -> i64 {
    match chain.place(&known.txid) {
        Some((height, _)) => height.into(),
        None => -i64::from(!chain.unconfirmed_parents(known).is_empty()),
    }
}

fn history_entry(chain: &Chain, known: &KnownTx) -> Value {
    let height = listed_height(chain, known);
    let mut entry = json!({"tx_hash": known.txid.to_string(), "height": height});
    if height <= 0 {
        entry["fee"] = chain.fee(&known.tx).to_sat().into();
    }
    entry
}

fn status(chain: &Chain, script: sha256::Hash) -> Option<String> {
    let entry = |known: &KnownTx| format!("{}:{}:", known.txid, listed_height(chain, known));
    let history: String = chain.history(script).into_iter().map(entry).collect();
    (!history.is_empty()).then(|| sha256::Hash::hash(history.as_bytes()).to_string())
}

fn optional<T: DeserializeOwned>(
    params: &Value,
    index: usize,
    name: &str,
) -> Result<Option<T>, Fault> {
    let value = parameter(params, index, name).map(T::deserialize).transpose();
    value.map_err(|_| Fault::new(BAD_REQUEST, format!("{name} is not valid")))
}

fn required<T: DeserializeOwned>(params: &Value, index: usize, name: &str) -> Result<T, Fault> {
    optional(params, index, name)?
        .ok_or_else(|| Fault::new(INVALID_PARAMS, format!("{name} is missing")))
}

fn txid(params: &Value) -> Result<Txid, Fault> {
    let text: String = required(params, 0, "tx_hash")?;
    text.parse().map_err(|_| Fault::new(BAD_REQUEST, "not a valid transaction hash"))
}

fn block_at(chain: &Chain, height: u32) -> Result<&StoredBlock, Fault> {
    chain
        .block(height)
        .ok_or_else(|| Fault::new(BAD_REQUEST, format!("height {height} out of range")))
}

fn refuse_checkpoint(params: &Value, index: usize) -> Result<(), Fault> {
    match optional::<u32>(params, index, "cp_height")? {
        Some(1..) => Err(Fault::new(BAD_REQUEST, "cp_height is not supported")),
        _ => Ok(()),
    }
}

fn not_in_block() -> Fault {
    Fault::new(BAD_REQUEST, "that transaction is not in that block")
}

fn unknown_method() -> Fault {
    Fault::new(Fault::UNKNOWN_METHOD, "unknown method")
}
