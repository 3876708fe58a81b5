//! A JSON-RPC server for each bitcoind container of the stand-in, written from Bitcoin Core's
//! documentation. Its nodes hear each other's news late, and only once they are peers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode};
use tokio::task::JoinSet;

use super::*;

pub(super) const ADDRESS: &str = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
/// polaruser:polarpass
const AUTHORIZATION: &str = "Basic cG9sYXJ1c2VyOnBvbGFycGFzcw==";
/// How many calls a node answers before it has caught up.
const LAG: u32 = 3;

#[derive(Default)]
pub(super) struct World {
    /// Who mined each block, from height 1.
    miners: Vec<String>,
    /// Each one's sender, and its amount as it was given.
    pub(super) payments: Vec<(String, String)>,
    pub(super) nodes: BTreeMap<String, Fake>,
    /// Blocks that were mined by a node that was behind.
    pub(super) forks: u32,
}

#[derive(Default)]
pub(super) struct Fake {
    pub(super) height: usize,
    pub(super) payments_seen: usize,
    pub(super) peers: BTreeSet<String>,
    calls_behind: u32,
    wallets: BTreeSet<String>,
    pub(super) loaded: BTreeSet<String>,
}

pub(super) struct Bitcoinds {
    world: Arc<Mutex<World>>,
    _tasks: JoinSet<()>,
}

impl Bitcoinds {
    pub(super) fn follow(containers: PathBuf, compose: PathBuf) -> Self {
        let (world, mut tasks) = (Arc::<Mutex<World>>::default(), JoinSet::new());
        for name in ["backend1", "backend2", "backend3"] {
            tasks.spawn(serve(name, containers.clone(), compose.clone(), world.clone()));
        }
        Self { world, _tasks: tasks }
    }

    pub(super) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }
}

/// Listens whenever the container runs.
async fn serve(
    name: &'static str,
    containers: PathBuf,
    compose: PathBuf,
    world: Arc<Mutex<World>>,
) {
    let runs = || {
        let own = names_in(&containers).into_iter().filter(|it| it.ends_with(name));
        own.flat_map(|it| fs::read(containers.join(it))).any(|it| it.starts_with(b"running"))
    };
    let until = |wanted: bool| async move {
        while runs() != wanted {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    loop {
        until(true).await;
        let published = read_services(&compose)[name]["ports"][0].take();
        let address = published.as_str().unwrap().strip_suffix(":18443").unwrap();
        let listener = tokio::net::TcpListener::bind(address).await.unwrap();
        world.lock().unwrap().nodes.entry(name.into()).or_default().loaded.clear();
        let world = world.clone();
        let answer = move |headers: HeaderMap, body: String| async move {
            assert_eq!(headers["authorization"], AUTHORIZATION);
            let call: Value = body.parse().unwrap();
            let method = call["method"].as_str().unwrap();
            let (status, result, error) =
                match world.lock().unwrap().answer(name, method, &call["params"]) {
                    Ok(result) => (StatusCode::OK, result, Value::Null),
                    Err(code) => {
                        let error = json!({"code": code, "message": format!("{method} refused")});
                        (StatusCode::INTERNAL_SERVER_ERROR, Value::Null, error)
                    }
                };
            (status, json!({"result": result, "error": error, "id": call["id"]}).to_string())
        };
        let routes = axum::Router::new().route("/wallet/", axum::routing::post(answer));
        tokio::select! {
            _ = axum::serve(listener, routes).into_future() => {}
            () = until(false) => {}
        }
    }
}

impl World {
    fn answer(&mut self, name: &str, method: &str, params: &Value) -> Result<Value, i32> {
        let Self { miners, payments, nodes, forks } = self;
        let is_dialled = nodes.values().any(|it| it.peers.contains(&format!("{name}:18444")));
        let node = nodes.get_mut(name).unwrap();
        let news = (miners.len(), payments.len());
        node.calls_behind += u32::from((node.height, node.payments_seen) != news);
        if node.calls_behind > LAG && (is_dialled || !node.peers.is_empty()) {
            ((node.height, node.payments_seen), node.calls_behind) = (news, 0);
        }
        let height = node.height;
        let own = (1..=height).filter(|at| miners[at - 1] == name);
        let rewards = own.map(|at| (height + 1 - at, 50.0 / f64::from(1 << (at / 150))));
        let (ripe, immature): (Vec<_>, Vec<_>) = rewards.partition(|(depth, _)| *depth > 100);
        let total = |rewards: &[(usize, f64)]| rewards.iter().map(|it| it.1).sum::<f64>();
        let sent = payments.iter().filter(|it| it.0 == name).map(|it| it.1.parse::<f64>().unwrap());
        let trusted = total(&ripe) - sent.sum::<f64>();
        let text = params[0].as_str().unwrap_or_default();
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
            "getnewaddress" => json!(ADDRESS),
            "getwalletinfo" => json!({"walletname": "", "txcount": ripe.len() + immature.len()}),
            "getbalances" => {
                let immature = total(&immature);
                json!({"mine": {"trusted": trusted, "untrusted_pending": 0, "immature": immature}})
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
