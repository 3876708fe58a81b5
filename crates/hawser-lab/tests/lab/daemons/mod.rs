//! The tools on LND, tapd and litd nodes, each a sleeping script with a fake at its ports.

mod assets;
mod lnd;
mod sessions;

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_lab::{Lab, ProgramPaths, Programs};
use hawser_testkit::nodes::ScriptedApi;
use serde_json::{Value, json};

use crate::Bench;

/// Valid keys, for alice and bob.
const KEYS: [&str; 2] = [
    "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798",
    "02c6047f9441ed7d6d3045406e95c07cd85c778e4b8cef3ca7abac09b95c709ee5",
];

/// Stands in for each program, and for the watchdog that would run it.
const SCRIPT: &str = "#!/bin/sh
[ \"$1\" = --version ] && echo 'version 0.20.0-beta' && exit
touch launched
exec sleep 600
";

fn base64(hex: &str) -> String {
    STANDARD.encode(hex::decode(hex).unwrap())
}

/// A transaction's hash in the order of the wire.
fn reversed(txid: &str) -> String {
    hex::encode(hex::decode(txid).unwrap().into_iter().rev().collect::<Vec<_>>())
}

/// An LND that is ready, rich, and connected to the other.
fn idle_daemon(key: &str) -> ScriptedApi {
    let fake = ScriptedApi::default();
    let info = json!({"identity_pubkey": key, "alias": "a", "synced_to_chain": true, "block_height": 9_999});
    let nothing_pending = json!({
        "pending_open_channels": [], "waiting_close_channels": [], "pending_force_closing_channels": [],
    });
    let wallet = json!({"confirmed_balance": "5000000", "unconfirmed_balance": "7"});
    let servers = json!({"lnd": {"disabled": false, "running": true, "error": ""}});
    for (line, rpc, answer) in [
        ("GET /v1/state", "lnrpc.State.GetState", json!({"state": "SERVER_ACTIVE"})),
        ("GET /v1/getinfo", "lnrpc.Lightning.GetInfo", info),
        (
            "GET /v1/peers",
            "lnrpc.Lightning.ListPeers",
            json!({"peers": KEYS.map(|it| json!({"pub_key": it}))}),
        ),
        ("GET /v1/channels", "lnrpc.Lightning.ListChannels", json!({"channels": []})),
        ("GET /v1/channels/pending", "lnrpc.Lightning.PendingChannels", nothing_pending),
        ("GET /v1/balance/blockchain", "lnrpc.Lightning.WalletBalance", wallet),
        ("GET /v1/status", "litrpc.Status.SubServerStatus", json!({"sub_servers": servers})),
        ("GET /getinfo", "taprpc.TaprootAssets.GetInfo", json!({"sync_to_chain": true})),
    ] {
        fake.on(line, rpc, [answer]);
    }
    fake
}

fn open_channel(point: &str, peer: &str) -> Value {
    json!({
        "active": true, "remote_pubkey": peer, "channel_point": point, "chan_id": "118747255865344",
        "capacity": "100000", "local_balance": "90000", "remote_balance": "9056",
        "unsettled_balance": "0", "private": false, "custom_channel_data": "",
        "local_constraints": {"chan_reserve_sat": "1000"},
    })
}

/// The graph's entry for [`open_channel`], with the policies of so many of its ends.
fn edge(point: &str, ends: usize) -> Value {
    let policy = json!({
        "time_lock_delta": 80, "fee_base_msat": "1000", "fee_rate_milli_msat": "1", "disabled": false,
    });
    json!({
        "channel_id": "118747255865344", "chan_point": point, "capacity": "100000",
        "node1_pub": KEYS[0], "node2_pub": KEYS[1],
        "node1_policy": policy, "node2_policy": (ends == 2).then_some(&policy),
    })
}

impl Bench {
    /// Network 1, running, with a fake for each of its daemons in the order of the record.
    async fn with_fakes<const N: usize>(implementations: [&str; N]) -> (Self, [ScriptedApi; N]) {
        let home = tempfile::tempdir().unwrap();
        let script = home.path().join("stand-in");
        std::fs::write(&script, SCRIPT).unwrap();
        std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
        let path = script.to_str().map(str::to_owned);
        let paths = ProgramPaths {
            lnd: path.clone(),
            tapd: path.clone(),
            litd: path,
            ..Default::default()
        };
        let lab = Lab::with_programs(home.path(), Programs::new(script, move || Ok(paths.clone())));
        let bench = Self::around(lab.unwrap(), home);

        let nodes =
            ["bitcoind"].iter().chain(&implementations).map(|it| json!({"implementation": it}));
        let order =
            json!({"name": "test", "launcher": "process", "nodes": nodes.collect::<Value>()});
        bench.ok("create_network", order).await;
        let fakes = std::array::from_fn(|index| idle_daemon(KEYS[index]));
        let serving = async {
            for (index, fake) in fakes.iter().enumerate() {
                let node = bench.launched(index).await;
                let (ports, paths) = (&node["ports"], &node["paths"]);
                fake.serve(&ports["rest"], &paths["tlsCert"], &[&paths["adminMacaroon"]]);
                if node["implementation"] == "litd" {
                    fake.serve(
                        &ports["web"],
                        &paths["litTlsCert"],
                        &[&paths["litMacaroon"], &paths["tapMacaroon"]],
                    );
                }
            }
        };
        tokio::join!(bench.ok("start_network", json!({})), serving);
        (bench, fakes)
    }

    /// The record of a daemon, once its ports are settled.
    async fn launched(&self, index: usize) -> Value {
        loop {
            let network = self.listed().await[0].take();
            let mut daemons =
                ["lightning", "tap"].iter().flat_map(|it| network["nodes"][it].as_array().unwrap());
            let node = daemons.nth(index).unwrap();
            let [family, name] =
                ["implementation", "name"].map(|it| node[it].as_str().unwrap().to_lowercase());
            assert_ne!(node["status"], "Error", "{node}");
            if self
                .home
                .path()
                .join(format!("networks/1/volumes/{family}/{name}/launched"))
                .exists()
            {
                return node.clone();
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// A transaction in the mempool, for a fake to call its own.
    async fn some_txid(&self) -> String {
        let address = self.ok("get_new_bitcoin_address", json!({})).await["address"].take();
        let order = json!({"fromNode": "backend1", "toAddress": address, "amount": 1});
        self.ok("send_bitcoin", order).await["txid"].as_str().unwrap().to_owned()
    }
}

/// A regtest invoice of some other network's node.
fn some_invoice(sats: u64) -> String {
    let mut network = hawser_regtest::Network::with_nodes(["payee"]).unwrap();
    network.create_invoice("payee", hawser_regtest::InvoiceRequest::new(sats)).unwrap()
}

fn payment(status: &str, reason: &str) -> Value {
    let hop = json!({"chan_id": "118747255865344", "pub_key": KEYS[1], "amt_to_forward_msat": "5000000", "fee_msat": "1005"});
    json!({
        "status": status, "failure_reason": reason, "payment_preimage": "ab".repeat(32),
        "payment_hash": "cd".repeat(32), "value_msat": "5000000", "creation_time_ns": "9000000000",
        "payment_request": "", "htlcs": [{"status": status, "route": {"hops": [hop]}}],
    })
}
