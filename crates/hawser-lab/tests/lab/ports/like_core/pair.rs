//! The built-in chain and, if there is one, a real bitcoind that is given the same blocks.

use std::collections::HashSet;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ::bitcoin::consensus::encode::deserialize_hex;
use ::bitcoin::{Address, Network};

use super::*;

const BITCOIND_VARIABLE: &str = "HAWSER_TEST_BITCOIND";
const PASSWORD: &str = "differential";
/// How many times [`Pair::fund`] can be called.
const REWARDS: usize = 10;
/// The fields in which Core may go on to tell more than the built-in chain knows.
const TEXT_FIELDS: [&str; 5] =
    ["error", "package-error", "package_msg", "reject-details", "reject-reason"];

/// A field that Core 30 has, and a build from just before it lacks.
const NEWEST_FIELD: &str = "blockmintxfee";

/// A JSON-RPC port.
pub(super) struct Server {
    port: Value,
    password: String,
}

impl Server {
    async fn try_call(&self, path: &str, method: &str, params: &Value) -> Option<Value> {
        let body = json!({"id": 1, "method": method, "params": params}).to_string();
        let (login, size) = (authorization(&self.password), body.len());
        let request = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{login}Content-Length: {size}\r\n\r\n{body}"
        );
        let (mut stream, mut response) = (connect(&self.port).await.ok()?, String::new());
        stream.write_all(request.as_bytes()).await.ok()?;
        stream.read_to_string(&mut response).await.ok()?;
        response.split_once("\r\n\r\n")?.1.parse().ok()
    }

    /// The whole response to a call at `path`, such as `/` or `/wallet/NAME`.
    pub(super) async fn call(&self, path: &str, method: &str, params: &Value) -> Value {
        self.try_call(path, method, params).await.unwrap()
    }

    /// The result of a call that must succeed.
    pub(super) async fn result(&self, path: &str, method: &str, params: &Value) -> Value {
        let mut answer = self.call(path, method, params).await;
        assert_eq!(
            answer["error"],
            Value::Null,
            "{method} {:.300} on {}",
            params.to_string(),
            self.port
        );
        answer["result"].take()
    }
}

struct Bitcoind {
    server: Server,
    process: Child,
    _folder: TempDir,
}

impl Bitcoind {
    async fn start(program: std::ffi::OsString) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(program);
        command.args([
            "-regtest",
            "-listen=0",
            "-dnsseed=0",
            "-natpmp=0",
            "-txindex",
            "-fallbackfee=0.00001",
        ]);
        command.args(["-rpcbind=127.0.0.1", "-rpcallowip=127.0.0.1", "-rpcuser=hawser"]);
        command.args([format!("-rpcport={port}"), format!("-rpcpassword={PASSWORD}")]);
        command.arg(format!("-datadir={}", folder.path().display())).stdout(Stdio::null());
        let server = Server { port: json!(port), password: PASSWORD.into() };
        let mut bitcoind = Self { server, process: command.spawn().unwrap(), _folder: folder };
        loop {
            let answer = bitcoind.server.try_call("/", "getblockcount", &json!([])).await;
            if answer.is_some_and(|it| it["error"].is_null()) {
                return bitcoind;
            }
            assert_eq!(bitcoind.process.try_wait().unwrap(), None, "bitcoind has exited");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

impl Drop for Bitcoind {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// The differences that have been found. They fail the test when it ends, so that one run shows all.
#[derive(Default)]
struct Differences(Vec<String>);

impl Drop for Differences {
    fn drop(&mut self) {
        self.0.iter().for_each(|difference| eprintln!("{difference:.600}"));
        assert!(self.0.is_empty() || std::thread::panicking(), "Bitcoin Core answers otherwise");
    }
}

impl Differences {
    /// Notes where `ours` is not `theirs`. The fields in `varying` need only be of the same type.
    fn compare(&mut self, place: &str, ours: &Value, theirs: &Value, varying: &[&str]) {
        let field = place.rsplit('.').next().unwrap();
        let is_same = match (ours, theirs) {
            _ if field == NEWEST_FIELD => ours.is_number(),
            _ if varying.contains(&field) => {
                std::mem::discriminant(ours) == std::mem::discriminant(theirs)
            }
            (Value::Object(own), Value::Object(other)) => {
                for key in own.keys().chain(other.keys().filter(|key| !own.contains_key(*key))) {
                    self.compare(&format!("{place}.{key}"), &ours[key], &theirs[key], varying);
                }
                true
            }
            (Value::Array(own), Value::Array(other)) if own.len() == other.len() => {
                for (index, (own, other)) in own.iter().zip(other).enumerate() {
                    self.compare(&format!("{place}.{index}"), own, other, varying);
                }
                true
            }
            (Value::Number(own), Value::Number(other)) => {
                // Core prints 16 digits of a number such as the difficulty.
                let [own, other] = [own, other].map(|it| it.as_f64().unwrap());
                (own - other).abs() <= own.abs() * 1e-14
            }
            (Value::String(own), Value::String(other)) if TEXT_FIELDS.contains(&field) => {
                other.starts_with(own)
            }
            _ => ours == theirs,
        };
        if !is_same {
            self.0.push(format!("{place}: {ours} here, {theirs} in Core"));
        }
    }
}

pub(super) struct Pair {
    pub(super) bench: Bench,
    pub(super) ours: Server,
    core: Option<Bitcoind>,
    /// Where calls go: `/`, or `/wallet/NAME`.
    pub(super) path: String,
    submitted_blocks: HashSet<String>,
    /// The blocks whose rewards anyone can spend.
    rewards: Vec<Value>,
    differences: Differences,
}

impl Pair {
    pub(super) async fn new() -> Self {
        let (bench, node) = backend().await;
        let password = node["credentials"]["pass"].as_str().unwrap().into();
        let mut pair = Self {
            bench,
            ours: Server { port: node["ports"]["rpc"].clone(), password },
            core: None,
            path: "/".into(),
            submitted_blocks: HashSet::new(),
            rewards: Vec::new(),
            differences: Differences::default(),
        };
        if let Some(program) = std::env::var_os(BITCOIND_VARIABLE) {
            pair.core = Some(Bitcoind::start(program).await);
        }
        pair.rewards = pair.mine(REWARDS + 100).await;
        pair.rewards.truncate(REWARDS);
        pair
    }

    /// The real bitcoind, for calls that must differ, such as those with a wallet's own addresses.
    pub(super) fn core(&self) -> Option<&Server> {
        self.core.as_ref().map(|core| &core.server)
    }

    /// The same pair after the lab has been closed and opened.
    pub(super) async fn reopened(self) -> Self {
        Self { bench: self.bench.reopened(drop).await, ..self }
    }

    /// The result of a call to the built-in chain alone.
    pub(super) async fn own(&self, method: &str, params: Value) -> Value {
        self.ours.result(&self.path, method, &params).await
    }

    pub(super) async fn height(&self) -> u64 {
        self.bench.height().await.as_u64().unwrap()
    }

    /// Mines on the built-in chain, and gives the blocks to bitcoind. Returns their hashes.
    pub(super) async fn mine(&mut self, blocks: usize) -> Vec<Value> {
        let address = Address::from_script(&anyone(), Network::Regtest).unwrap().to_string();
        let hashes = self.own("generatetoaddress", json!([blocks, address])).await;
        self.submit_blocks().await;
        hashes.as_array().unwrap().clone()
    }

    /// Gives bitcoind the blocks of the built-in chain that it has not had.
    pub(super) async fn submit_blocks(&mut self) {
        let Some(core) = &self.core else { return };
        let mut missing = Vec::new();
        for height in (1..=self.height().await).rev() {
            let hash = self.own("getblockhash", json!([height])).await;
            if !self.submitted_blocks.insert(hash.to_string()) {
                break;
            }
            missing.push(self.own("getblock", json!([hash, 0])).await);
        }
        for block in missing.into_iter().rev() {
            let verdict = core.server.result("/", "submitblock", &json!([block])).await;
            // That is its word for a block that is not yet on the longest branch.
            assert!(verdict.is_null() || verdict == "inconclusive", "{verdict}");
        }
        core.server.result("/", "syncwithvalidationinterfacequeue", &json!([])).await;
    }

    /// A confirmed coin of [`COIN`] satoshis for each script.
    pub(super) async fn fund<const N: usize>(&mut self, scripts: [ScriptBuf; N]) -> [OutPoint; N] {
        let hash = self.rewards.pop().unwrap();
        let block: ::bitcoin::Block =
            deserialize_hex(self.own("getblock", json!([hash, 0])).await.as_str().unwrap())
                .unwrap();
        let mut tx = spend(&[output(&block.txdata[0], 0)], &[]);
        tx.output = scripts.map(|script| pay(COIN, script)).into();
        self.own("generateblock", json!([ADDRESS, hexes(&[&tx])])).await;
        self.submit_blocks().await;
        std::array::from_fn(|index| output(&tx, index as u32))
    }

    /// Confirmed coins that [`spend`] can spend.
    pub(super) async fn coins<const N: usize>(&mut self) -> [OutPoint; N] {
        self.fund(std::array::from_fn(|_| anyone())).await
    }

    /// The result of a call, which is the same on both.
    pub(super) async fn same(&mut self, method: &str, params: Value) -> Value {
        self.same_but(&[], method, params).await
    }

    /// As [`same`](Self::same), but the fields named in `varying` need only be of the same type.
    pub(super) async fn same_but(
        &mut self,
        varying: &[&str],
        method: &str,
        params: Value,
    ) -> Value {
        let ours = self.ours.result(&self.path, method, &params).await;
        if let Some(core) = &self.core {
            let theirs = core.server.call(&self.path, method, &params).await;
            let theirs = if theirs["error"].is_null() { &theirs["result"] } else { &theirs };
            let place = format!("{method} {:.80}", params.to_string());
            self.differences.compare(&place, &ours, theirs, varying);
        }
        ours
    }

    /// Both refuse a call with `code`, and with a message that holds `text`.
    pub(super) async fn refused(&mut self, method: &str, params: Value, code: i32, text: &str) {
        let is_expected = |error: &Value| {
            error["code"] == code && error["message"].as_str().is_some_and(|it| it.contains(text))
        };
        let call = format!("{method} {:.200}", params.to_string());
        let ours = self.ours.call(&self.path, method, &params).await;
        assert!(is_expected(&ours["error"]), "{call}: {ours}, not {code} {text}");
        if let Some(core) = &self.core {
            let theirs = core.server.call(&self.path, method, &params).await;
            if !is_expected(&theirs["error"]) {
                self.differences.0.push(format!("{call}: {code} {text} here, {theirs} in Core"));
            }
        }
    }

    /// Both take `tx` into their mempools.
    pub(super) async fn accepts(&mut self, tx: &Transaction) {
        let verdict = self.same("testmempoolaccept", json!([hexes(&[tx])])).await;
        assert_eq!(verdict[0]["allowed"], true, "{verdict}");
        let txid = self.same("sendrawtransaction", json!(hexes(&[tx]))).await;
        assert_eq!(txid, tx.compute_txid().to_string());
    }

    /// Both reject `tx`, for a reason that holds `reason`.
    pub(super) async fn rejects(&mut self, tx: &Transaction, reason: &str) {
        self.refused("sendrawtransaction", json!(hexes(&[tx])), -26, reason).await;
        let verdict = self.same("testmempoolaccept", json!([hexes(&[tx])])).await;
        assert!(verdict[0]["reject-details"].as_str().unwrap().contains(reason), "{verdict}");
    }
}
