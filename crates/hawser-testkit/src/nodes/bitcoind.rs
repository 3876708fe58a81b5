//! JSON-RPC servers for bitcoinds on one chain. Their answers have the fields that the driver reads,
//! and their refusals the codes and words, as Bitcoin Core 29.99 gave them. A node learns of the
//! others' blocks and transactions late, and only once it has a peer.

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
    /// Whether they refuse to make a wallet without a name, as the source of Core 31 does.
    pub needs_wallet_names: bool,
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
    /// The wallets that it loads as it starts.
    pub on_startup: BTreeSet<String>,
    /// The wallets that it has in the Berkeley DB format, which it opens only to convert them.
    pub legacy: BTreeSet<String>,
    /// For how many more looks it is still at work on a conversion that was asked for earlier.
    pub calls_converting: u32,
    /// For how many more looks at its mempool it is still reading its blocks from disk.
    pub calls_loading: u32,
}

/// A refusal's code and words.
type Refusal = (i32, &'static str);

const NOT_LOADED: Refusal = (-18, "Requested wallet does not exist or is not loaded");
const UNKNOWN_METHOD: Refusal = (-32601, "Method not found");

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

    /// Starts the node called `name` on `port`, with only the wallets that it loads by itself.
    pub fn serve(&self, name: &'static str, port: u16) -> Server {
        let mut state = self.state();
        let node = state.nodes.entry(name.into()).or_default();
        node.loaded.clone_from(&node.on_startup);
        let state = self.0.clone();
        Server::plain(port, move |request| {
            if request.headers["authorization"] != AUTHORIZATION {
                return Answer::Status(401, Value::Null);
            }
            let call = request.body();
            let wallet = request.line().strip_prefix("POST /wallet/");
            let method = call["method"].as_str().unwrap();
            match state.lock().answer(name, wallet, method, &call["params"]) {
                Ok(result) => json!({"result": result, "error": null, "id": call["id"]}).into(),
                Err((code, message)) => {
                    let status = if code == UNKNOWN_METHOD.0 { 404 } else { 500 };
                    let error = json!({"code": code, "message": message});
                    Answer::Status(
                        status,
                        json!({"result": null, "error": error, "id": call["id"]}),
                    )
                }
            }
        })
    }
}

impl BitcoindState {
    /// `wallet` is the one that the request's path names, if any.
    fn answer(
        &mut self,
        name: &str,
        wallet: Option<&str>,
        method: &str,
        params: &Value,
    ) -> Result<Value, Refusal> {
        self.catch_up(name);
        let node = self.nodes.get_mut(name).unwrap();
        let text = params[0].as_str().unwrap_or_default();
        Ok(match method {
            "getblockchaininfo" => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
                let height = node.height;
                json!({
                    "chain": "regtest", "blocks": height, "headers": height,
                    "bestblockhash": format!("{height:064x}"), "difficulty": 4.656542373906925e-10,
                    "time": now, "mediantime": now, "verificationprogress": 1, "pruned": false,
                })
            }
            "addnode" if params[1] == "add" && !node.peers.insert(text.into()) => {
                return Err((-23, "Error: Node already added"));
            }
            "addnode" => Value::Null,
            "getrawtransaction" if text.parse::<usize>().unwrap() <= node.payments_seen => {
                json!("00")
            }
            "getrawtransaction" => return Err((-5, "No such mempool or blockchain transaction")),
            "generatetoaddress" => {
                self.forks += u32::from(node.height < self.miners.len() || node.calls_loading > 0);
                self.miners.extend((0..params[0].as_u64().unwrap()).map(|_| name.to_owned()));
                node.height = self.miners.len();
                json!([])
            }
            "getmempoolinfo" => {
                node.calls_loading = node.calls_loading.saturating_sub(1);
                json!({"loaded": node.calls_loading == 0})
            }
            "getrpcinfo" => {
                node.calls_converting = node.calls_converting.saturating_sub(1);
                let slow = (node.calls_converting > 0).then_some("migratewallet");
                let active = slow.into_iter().chain([method]).map(|it| json!({"method": it}));
                json!({"active_commands": Value::from_iter(active)})
            }
            "listwallets" if node.calls_converting > 0 => panic!("a conversion was not waited for"),
            "listwallets" => json!(node.loaded),
            "createwallet" if self.needs_wallet_names && params["wallet_name"] == "" => {
                return Err((-8, "Wallet name cannot be empty"));
            }
            "unloadwallet" if wallet.is_some_and(|wallet| wallet != text) => {
                let words = "The RPC endpoint wallet and the wallet name parameter specify \
                    different wallets";
                return Err((-8, words));
            }
            "createwallet" | "loadwallet" | "migratewallet" | "unloadwallet" => {
                node.manage_wallet(method, params)?
            }
            _ => {
                node.check_wallet(wallet)?;
                self.answer_from_wallet(name, wallet.unwrap_or_default(), method, params)?
            }
        })
    }

    /// Has a node that is behind hear of the others' blocks and payments, after some calls.
    fn catch_up(&mut self, name: &str) {
        let is_dialled = self.nodes.values().any(|it| it.peers.contains(&format!("{name}:18444")));
        let node = self.nodes.get_mut(name).unwrap();
        let latest = (self.miners.len(), self.payments.len());
        node.calls_behind += u32::from((node.height, node.payments_seen) != latest);
        if node.calls_behind > LAG && (is_dialled || !node.peers.is_empty()) {
            (node.height, node.payments_seen) = latest;
            node.calls_behind = 0;
        }
    }

    /// Every wallet of a node has that node's rewards, less what it has sent.
    fn answer_from_wallet(
        &mut self,
        name: &str,
        wallet: &str,
        method: &str,
        params: &Value,
    ) -> Result<Value, Refusal> {
        let Self { miners, payments, nodes, .. } = self;
        let node = nodes.get_mut(name).unwrap();
        let height = node.height;
        let own = (1..=height).filter(|at| miners[at - 1] == name);
        let rewards = own.map(|at| (height + 1 - at, 50.0 / f64::from(1 << (at / 150))));
        let (mature, immature): (Vec<_>, Vec<_>) = rewards.partition(|(depth, _)| *depth > 100);
        let total = |rewards: &[(usize, f64)]| rewards.iter().map(|it| it.1).sum::<f64>();
        let sent = payments.iter().filter(|it| it.0 == name).map(|it| it.1.parse::<f64>().unwrap());
        let trusted = total(&mature) - sent.sum::<f64>();
        Ok(match method {
            "getnewaddress" => json!(FakeBitcoinds::ADDRESS),
            "getwalletinfo" => json!({"walletname": wallet, "txcount": mature.len() + immature.len()}),
            "getbalances" => {
                let immature = total(&immature);
                json!({"mine": {"trusted": trusted, "untrusted_pending": 0.0, "immature": immature}})
            }
            "listtransactions" => Value::from_iter(immature.iter().map(|(depth, amount)| {
                json!({"category": "immature", "amount": amount, "confirmations": depth})
            })),
            "sendtoaddress" => {
                let amount = params[1].as_str().unwrap();
                if amount.parse::<f64>().unwrap() >= trusted {
                    return Err((-6, "Insufficient funds"));
                }
                payments.push((name.into(), amount.into()));
                node.payments_seen = payments.len();
                json!(format!("{:064}", payments.len()))
            }
            _ => return Err(UNKNOWN_METHOD),
        })
    }
}

impl BitcoindNode {
    /// Refuses a wallet call unless it names a loaded wallet, or only one is loaded.
    fn check_wallet(&self, wallet: Option<&str>) -> Result<(), Refusal> {
        match (wallet, self.loaded.len()) {
            (Some(name), _) if self.loaded.contains(name) => Ok(()),
            (None, 1) => Ok(()),
            (None, 2..) => Err((-19, "Multiple wallets are loaded")),
            _ => Err(NOT_LOADED),
        }
    }

    fn manage_wallet(&mut self, method: &str, params: &Value) -> Result<Value, Refusal> {
        let first = [&params[0], &params["filename"], &params["wallet_name"]];
        let name = first.into_iter().find_map(Value::as_str).unwrap();
        let exists = self.wallets.contains(name) || self.legacy.contains(name);
        match method {
            "unloadwallet" if !self.loaded.remove(name) => return Err(NOT_LOADED),
            "unloadwallet" => {
                self.on_startup.retain(|wallet| wallet != name || params[1] != false);
                return Ok(json!({}));
            }
            "loadwallet" if self.loaded.contains(name) => {
                return Err((-35, "Wallet is already loaded"));
            }
            "loadwallet" if self.legacy.contains(name) => {
                let words = "The wallet appears to be a Legacy wallet, please use the wallet \
                    migration tool (migratewallet RPC or the GUI option)";
                return Err((-18, words));
            }
            "loadwallet" if !exists => return Err((-18, "Path does not exist")),
            "createwallet" if exists => return Err((-4, "Database already exists")),
            "migratewallet" => assert!(self.legacy.remove(name), "{name} is no legacy wallet"),
            _ => {}
        }
        self.wallets.insert(name.into());
        self.loaded.insert(name.into());
        if params["load_on_startup"] == true {
            self.on_startup.insert(name.into());
        }
        Ok(json!({"name": name}))
    }
}
