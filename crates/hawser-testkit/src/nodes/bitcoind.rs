//! JSON-RPC servers for bitcoinds on one chain, written from Bitcoin Core's documentation. A node
//! learns of the others' blocks and transactions late, and only once it has a peer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::server::{Answer, Server};

/// Polar's user and password.
const AUTHORIZATION: &str = "Basic cG9sYXJ1c2VyOnBvbGFycGFzcw==";
/// How many calls a node answers before it has caught up.
const LAG: u32 = 3;

/// The chain, and what each node knows of it.
#[derive(Default)]
pub struct BitcoindState {
    /// Who mined each block, from height 1.
    miners: Vec<String>,
    /// Each payment's sender, and its amount as it was given.
    pub payments: Vec<(String, String)>,
    /// The nodes that have been served, by name.
    pub nodes: BTreeMap<String, BitcoindNode>,
    /// How many times a node that was behind has mined.
    pub forks: u32,
}

/// One fake bitcoind.
#[derive(Default)]
pub struct BitcoindNode {
    /// The last block that it knows.
    pub height: usize,
    /// How many of the payments it knows.
    pub payments_seen: usize,
    /// The addresses that were added as its peers.
    pub peers: BTreeSet<String>,
    calls_behind: u32,
    /// The wallets that it has on disk.
    pub wallets: BTreeSet<String>,
    /// The wallets that it has loaded since it started.
    pub loaded: BTreeSet<String>,
}

/// Fake bitcoinds on one chain.
#[derive(Clone, Default)]
pub struct FakeBitcoinds(Arc<Mutex<BitcoindState>>);

impl FakeBitcoinds {
    /// The address that every wallet gives.
    pub const ADDRESS: &str = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";

    /// The chain and the nodes, to look at or to change.
    pub fn state(&self) -> MutexGuard<'_, BitcoindState> {
        self.0.lock()
    }

    /// Starts the node called `name` on `port`, with no wallet loaded.
    pub fn serve(&self, name: &'static str, port: u16) -> Server {
        self.state().nodes.entry(name.into()).or_default().loaded.clear();
        let state = self.0.clone();
        Server::plain(port, move |request| {
            if request.headers["authorization"] != AUTHORIZATION
                || request.line() != "POST /wallet/"
            {
                return Answer::Status(401, Value::Null);
            }
            let call = request.body();
            let method = call["method"].as_str().unwrap();
            match state.lock().answer(name, method, &call["params"]) {
                Ok(result) => json!({"result": result, "error": null, "id": call["id"]}).into(),
                Err(code) => {
                    let error = json!({"code": code, "message": format!("{method} refused")});
                    Answer::Status(500, json!({"result": null, "error": error, "id": call["id"]}))
                }
            }
        })
    }
}

impl BitcoindState {
    fn answer(&mut self, name: &str, method: &str, params: &Value) -> Result<Value, i32> {
        let Self { miners, payments, nodes, forks } = self;
        let is_dialled = nodes.values().any(|it| it.peers.contains(&format!("{name}:18444")));
        let node = nodes.get_mut(name).unwrap();
        let latest = (miners.len(), payments.len());
        node.calls_behind += u32::from((node.height, node.payments_seen) != latest);
        if node.calls_behind > LAG && (is_dialled || !node.peers.is_empty()) {
            (node.height, node.payments_seen) = latest;
            node.calls_behind = 0;
        }
        let height = node.height;
        let own = (1..=height).filter(|at| miners[at - 1] == name);
        let rewards = own.map(|at| (height + 1 - at, 50.0 / f64::from(1 << (at / 150))));
        let (mature, immature): (Vec<_>, Vec<_>) = rewards.partition(|(depth, _)| *depth > 100);
        let total = |rewards: &[(usize, f64)]| rewards.iter().map(|it| it.1).sum::<f64>();
        let sent = payments.iter().filter(|it| it.0 == name).map(|it| it.1.parse::<f64>().unwrap());
        let trusted = total(&mature) - sent.sum::<f64>();
        let first = [&params[0], &params["filename"], &params["wallet_name"]];
        let text = first.into_iter().find_map(Value::as_str).unwrap_or_default();
        Ok(match method {
            "getblockchaininfo" => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
                json!({
                    "chain": "regtest", "blocks": height, "headers": height,
                    "bestblockhash": format!("{height:064x}"), "difficulty": 4.6e-10, "time": now,
                    "mediantime": now, "verificationprogress": 1, "pruned": false,
                })
            }
            "addnode" if params[1] == "add" && !node.peers.insert(text.into()) => return Err(-23),
            "addnode" => Value::Null,
            "getrawtransaction" if text.parse::<usize>().unwrap() <= node.payments_seen => json!("00"),
            "getrawtransaction" => return Err(-5),
            "listwallets" => json!(node.loaded),
            "loadwallet" if !node.wallets.contains(text) => return Err(-18),
            "createwallet" if node.wallets.contains(text) => return Err(-4),
            "loadwallet" | "createwallet" => {
                node.wallets.insert(text.into());
                node.loaded.insert(text.into());
                json!({"name": text})
            }
            _ if !node.loaded.contains("") => return Err(-18),
            "getnewaddress" => json!(FakeBitcoinds::ADDRESS),
            "getwalletinfo" => json!({"walletname": "", "txcount": mature.len() + immature.len()}),
            "getbalances" => {
                let immature = total(&immature);
                json!({"mine": {"trusted": trusted, "untrusted_pending": 0.0, "immature": immature}})
            }
            "listtransactions" => Value::from_iter(immature.iter().map(|(depth, amount)| {
                json!({"category": "immature", "amount": amount, "confirmations": depth})
            })),
            "generatetoaddress" => {
                *forks += u32::from(height < miners.len());
                miners.extend((0..params[0].as_u64().unwrap()).map(|_| name.to_owned()));
                node.height = miners.len();
                json!([])
            }
            "sendtoaddress" => {
                let amount = params[1].as_str().unwrap();
                if amount.parse::<f64>().unwrap() >= trusted {
                    return Err(-6);
                }
                payments.push((name.into(), amount.into()));
                node.payments_seen = payments.len();
                json!(format!("{:064}", payments.len()))
            }
            _ => return Err(-32601),
        })
    }
}
