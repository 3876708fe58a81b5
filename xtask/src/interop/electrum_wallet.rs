//! The Electrum wallet, which has a Lightning implementation of its own, as an outside node.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Programs, Run, Session};

const TIMEOUT: Duration = Duration::from_secs(180);

pub(super) fn check(programs: &Programs) -> Result<()> {
    let home = programs.hawser()?.home()?;
    let mut session = Session::open(home.hawser().args(["serve", "lab"]))?;
    let nodes =
        json!([{"implementation": "bitcoind", "count": 1}, {"implementation": "ldk", "count": 2}]);
    session.call("create_network", json!({"name": "electrum", "nodes": nodes}))?;
    let mut lab = Lab(session);
    lab.call("start_network", json!({}))?;
    let both_ways =
        json!({"fromNode": "alice", "toNode": "bob", "sats": 1_000_000, "pushSats": 400_000});
    lab.call("open_channel", both_ways)?;
    let backend = lab.call("open_ports", json!({"nodeName": "backend1"}))?;
    let alice = lab.call("open_ports", json!({"nodeName": "alice"}))?;
    let electrum = Electrum::start(&backend["node"]["ports"]["electrum"])?;

    let address = electrum.ask(&["getunusedaddress"])?;
    lab.call("send_bitcoin", json!({"fromNode": "backend1", "toAddress": address, "amount": 1}))?;
    lab.mine(1)?;
    until("the deposit", || Ok(electrum.ask(&["getbalance"])?["confirmed"] == "1"))?;
    println!("Electrum synced.");

    let point = electrum.ask(&["open_channel", text(&alice["uri"])?, "0.01"])?;
    until("the funding", || {
        Ok(lab.call("get_transaction", json!({"txid": text(&point)?.get(..64)})).is_ok())
    })?;
    lab.mine(6)?;
    until("the channel", || {
        Ok(electrum.is_open(&point)? && lab.channel(&point)?["isActive"] == true)
    })?;
    println!("Electrum opened a channel.");

    electrum.pay(&mut lab, "alice", 300_000)?;
    electrum.be_paid(&mut lab, "alice", "0.0005")?;
    electrum.be_paid(&mut lab, "bob", "0.0002")?;
    ensure!(lab.channel(&point)?["localBalance"] == "230000", "{}", lab.channel(&point)?);
    println!("Electrum paid, and was paid over one hop and over two.");

    ensure!(
        lab.call("save_snapshot", json!({"snapshot": "early"})).is_err(),
        "a snapshot was taken"
    );
    home.hawser().args(["lab", "stop"]).read()?;
    until("the reconnection", || {
        Ok(lab.channel(&point)?["isActive"] == true && electrum.is_open(&point)?)
    })?;
    electrum.pay(&mut lab, "alice", 1_000)?;
    println!("The channel outlasted the lab's restart.");

    let txid = electrum.ask(&["close_channel", text(&point)?])?;
    until("the close", || Ok(lab.call("get_transaction", json!({"txid": txid})).is_ok()))?;
    lab.mine(6)?;
    ensure!(lab.channel(&point)?.is_null(), "the channel is still listed");
    println!("Electrum closed its channel.");

    let uri = electrum.ask(&["nodeid"])?;
    let peer = lab.call("connect_peer", json!({"nodeName": "alice", "uri": uri}))?;
    let request =
        json!({"fromNode": "alice", "toNode": peer["pubkey"], "sats": 500_000, "isPrivate": true});
    let opened = lab.call("open_channel", request)?;
    let point = &opened["channelPoint"];
    until("the second channel", || {
        Ok(electrum.is_open(point)? && lab.channel(point)?["isActive"] == true)
    })?;
    electrum.be_paid(&mut lab, "alice", "0.001")?;
    let closed = lab.call("close_channel", json!({"nodeName": "alice", "channelPoint": point}))?;
    ensure!(lab.channel(point)?.is_null(), "the channel is still listed after {closed}");
    lab.call("save_snapshot", json!({"snapshot": "late"}))?;
    println!("alice opened a channel to Electrum, paid through it and closed it.");
    Ok(())
}

struct Lab(Session);

impl Lab {
    fn call(&mut self, tool: &str, mut arguments: Value) -> Result<Value> {
        arguments["networkId"] = 1.into();
        self.0.call(tool, arguments)
    }

    fn mine(&mut self, blocks: u32) -> Result<()> {
        self.call("mine_blocks", json!({"blocks": blocks})).map(drop)
    }

    /// The channel as alice lists it, or null.
    fn channel(&mut self, point: &Value) -> Result<Value> {
        Ok(find(
            &self.call("list_channels", json!({"nodeName": "alice"}))?["channels"],
            "channelPoint",
            point,
        ))
    }
}

/// A daemon that knows only the lab's server, in a temporary folder.
struct Electrum {
    daemon: Child,
    folder: TempDir,
}

impl Electrum {
    fn start(server_port: &Value) -> Result<Self> {
        let folder = TempDir::with_prefix("electrum-")?;
        let peer_port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let listen = format!("127.0.0.1:{peer_port}");
        // Gossip is switched on, because without it Electrum routes only through trampoline nodes.
        for [key, value] in [["use_gossip", "true"], ["lightning_listen", &listen]] {
            command(&folder, &["setconfig", key, value, "--offline"]).read()?;
        }
        command(&folder, &["create", "--offline"]).read()?;
        let server = format!("127.0.0.1:{server_port}:t");
        let daemon = command(&folder, &["daemon", "--oneserver", "--server", &server])
            .stdin(Stdio::null())
            .spawn()?;
        let electrum = Self { daemon, folder };
        until("Electrum's start", || {
            Ok(command(&electrum.folder, &["getinfo"]).output()?.status.success())
        })?;
        electrum.ask(&["load_wallet"])?;
        Ok(electrum)
    }

    /// Runs an Electrum command and gives its answer, which is JSON or else bare text.
    fn ask(&self, words: &[&str]) -> Result<Value> {
        let answer = command(&self.folder, words).read()?;
        Ok(serde_json::from_str(&answer).unwrap_or_else(|_| answer.trim().into()))
    }

    fn is_open(&self, point: &Value) -> Result<bool> {
        let channel = find(&self.ask(&["list_channels"])?, "channel_point", point);
        Ok(channel["state"] == "OPEN" && channel["peer_state"] == "GOOD")
    }

    fn pay(&self, lab: &mut Lab, payee: &str, sats: u64) -> Result<()> {
        let invoice = lab.call("create_invoice", json!({"nodeName": payee, "amount": sats}))?;
        let outcome = self.ask(&["lnpay", text(&invoice["invoice"])?])?;
        ensure!(outcome["success"] == true, "Electrum did not pay {payee}: {outcome}");
        Ok(())
    }

    fn be_paid(&self, lab: &mut Lab, payer: &str, btc: &str) -> Result<()> {
        let invoice = self.ask(&["add_request", btc])?["lightning_invoice"].take();
        let receipt = lab.call("pay_invoice", json!({"fromNode": payer, "invoice": invoice}))?;
        ensure!(receipt["preimage"].is_string(), "{payer} did not pay Electrum: {receipt}");
        Ok(())
    }
}

impl Drop for Electrum {
    fn drop(&mut self) {
        drop(self.daemon.kill().and_then(|()| self.daemon.wait()));
    }
}

fn command(folder: &TempDir, words: &[&str]) -> Command {
    let mut electrum = Command::new("electrum");
    electrum.args(words).args(["--regtest", "--dir"]).arg(folder.path());
    electrum
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is not text"))
}

fn find(list: &Value, field: &str, wanted: &Value) -> Value {
    let mut items = list.as_array().into_iter().flatten();
    items.find(|item| item[field] == *wanted).cloned().unwrap_or_default()
}

fn until(what: &str, mut has_happened: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        if has_happened()? {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(300));
    }
    bail!("gave up waiting for {what}")
}
