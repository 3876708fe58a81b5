//! The lab's results, on networks of built-in nodes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Recorder, Uncalled};
use crate::client::{Home, with};

const UNCALLED: [Uncalled; 1] = [Uncalled {
    tools: &[
        "add_litd_session",
        "close_tap_channel",
        "create_asset_invoice",
        "decode_tap_address",
        "fund_tap_channel",
        "get_assets_in_channels",
        "get_tap_address",
        "get_tap_balances",
        "list_litd_sessions",
        "list_tap_assets",
        "mint_tap_asset",
        "pay_asset_invoice",
        "revoke_litd_session",
        "send_tap_asset",
        "sync_tap_universe",
    ],
    reason: "They need a running tapd or litd. The binary cannot start the fakes of those, which \
             the lab's own tests run in their process.",
}];

/// Calls on one network.
struct Network<'a> {
    recorder: &'a mut Recorder,
    id: Value,
}

impl<'a> Network<'a> {
    fn create(recorder: &'a mut Recorder, arguments: Value) -> Self {
        let id = recorder.call("create_network", arguments)["network"]["id"].take();
        Self { recorder, id }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.recorder.call(tool, with(&arguments, json!({"networkId": self.id})))
    }

    #[track_caller]
    fn on_node(&mut self, tool: &str, node: &str) -> Value {
        self.call(tool, json!({"nodeName": node}))
    }

    #[track_caller]
    fn fail(&mut self, case: &str, tool: &str, arguments: Value) {
        self.recorder.fail(case, tool, with(&arguments, json!({"networkId": self.id})));
    }

    fn open(&mut self, from: &str, to: &str) -> Value {
        let channel = json!({"fromNode": from, "toNode": to, "sats": 500_000, "pushSats": 100_000});
        self.call("open_channel", channel)["channelPoint"].take()
    }
}

#[test]
fn shapes() {
    let home = Home::new();
    install_stand_in_daemons(&home);
    let mut recorder = Recorder::start(&home, "lab");
    let nodes = json!([{"implementation": "ldk", "count": 3}, {"implementation": "bitcoind"}]);
    let mut network = Network::create(&mut recorder, json!({"name": "line", "nodes": nodes}));
    network.call("start_network", json!({}));
    let first = network.open("alice", "bob");
    let second = network.open("bob", "carol");
    coins(&mut network);
    payments(&mut network);
    held_payments(&mut network);
    invoices_and_faults(&mut network);
    views(&mut network);
    copies(&mut network, &home);
    ports(&mut network);
    failures(&mut network, &first, &second);
    node_changes(&mut network);
    network.call("advance_time", json!({"seconds": 60}));
    network.call("stop_network", json!({}));
    network.call("delete_network", json!({}));
    scenarios(&mut recorder);
    assert_snapshot!("lab", recorder.finish(&UNCALLED));
}

/// Sets each daemon's program to one that only gives a version, which is all that a stopped
/// network asks of it.
fn install_stand_in_daemons(home: &Home) {
    let script = home.path().join("daemon");
    fs::write(&script, "#!/bin/sh\necho daemon version 0.20.0-beta\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    let line = |name| format!("{name} = '{}'\n", script.display());
    let programs = ["lnd", "lightningd", "litd", "tapd"].map(line).concat();
    fs::write(home.path().join("config.toml"), format!("[lab.programs]\n{programs}")).unwrap();
}

fn coins(network: &mut Network<'_>) {
    network.call("deposit_funds", json!({"nodeName": "carol", "sats": 200_000}));
    let address = network.call("get_new_bitcoin_address", json!({}))["address"].take();
    let payment = json!({"fromNode": "backend1", "toAddress": address, "amount": 0.5});
    network.call("send_bitcoin", with(&payment, json!({"autoMine": true})));
    let txid =
        network.call("send_bitcoin", with(&payment, json!({"autoMine": false})))["txid"].take();
    network.call("get_mempool", json!({}));
    network.call("get_transaction", json!({"txid": txid}));
    network.call("mine_blocks", json!({"blocks": 2}));
    network.call("get_transaction", json!({"txid": txid}));
    network.call("reorg_chain", json!({"depth": 1}));
    network.call("set_feerate", json!({"satsPerVbyte": 1}));
    network.call("set_auto_mine_mode", json!({"mode": 0}));
    network.call("get_blockchain_info", json!({}));
    network.call("get_bitcoin_wallet_info", json!({}));
}

fn payments(network: &mut Network<'_>) {
    let request = json!({"nodeName": "carol", "amount": 1_000, "memo": "tea"});
    let invoice = network.call("create_invoice", request.clone())["invoice"].take();
    let offer = network.call("create_offer", request)["offer"].take();
    for payable in [&invoice, &offer] {
        network.call("decode_invoice", json!({"invoice": payable}));
        network.call("pay_invoice", json!({"fromNode": "alice", "invoice": payable}));
    }
    network.fail("paid before", "pay_invoice", json!({"fromNode": "alice", "invoice": invoice}));
    network.on_node("create_invoice", "carol");
    let transfer = json!({"fromNode": "alice", "toNode": "carol", "amount": 2_000});
    network.call("query_route", transfer.clone());
    network.call("send_keysend", transfer.clone());
    network.fail("too much", "send_keysend", with(&transfer, json!({"amount": 900_000})));
    network.fail("no such node", "send_keysend", with(&transfer, json!({"toNode": "zed"})));
    network.fail("no arguments", "send_keysend", json!({}));
    network.call("set_channel_policy", json!({"nodeName": "bob", "feeRatePpm": 100}));
    network.call("simulate_traffic", json!({"payments": 8, "maxAmount": 5_000, "seed": 1}));
    let too_large = json!({"payments": 2, "minAmount": 900_000, "maxAmount": 900_000, "seed": 1});
    network.call("simulate_traffic", too_large);
}

fn invoices_and_faults(network: &mut Network<'_>) {
    let request =
        json!({"nodeName": "carol", "amountMsat": 1_500, "descriptionHash": "ab".repeat(32)});
    let invoice = network.call("create_invoice", request)["invoice"].take();
    network.call("decode_invoice", json!({"invoice": invoice}));
    network.call("set_payment_fault", json!({"nodeName": "bob", "fault": "stall"}));
    let records = json!([{"type": 65_537, "value": "01"}]);
    network.call(
        "pay_invoice",
        json!({"fromNode": "alice", "invoice": invoice, "customRecords": records}),
    );
    network.on_node("release_payments", "bob");
    network.on_node("list_invoices", "carol");
}

fn held_payments(network: &mut Network<'_>) {
    for ending in ["settle_invoice", "cancel_invoice"] {
        let request = json!({"nodeName": "carol", "amount": 3_000, "hold": true});
        let held = network.call("create_invoice", request);
        network.call("pay_invoice", json!({"fromNode": "alice", "invoice": held["invoice"]}));
        network.on_node("list_channels", "bob");
        network.call("list_payments", json!({}));
        network.call("show_network", json!({"format": "data"}));
        network.call(ending, json!({"nodeName": "carol", "paymentHash": held["paymentHash"]}));
    }
}

fn views(network: &mut Network<'_>) {
    for tool in ["get_node_info", "get_wallet_balance", "list_payments", "get_node_events"] {
        network.on_node(tool, "bob");
    }
    network.call("get_node_events", json!({"nodeName": "bob", "log": true}));
    network.on_node("list_forwards", "bob");
    network.call("describe_graph", json!({}));
    for format in ["mermaid", "svg", "data"] {
        network.call("show_network", json!({"format": format}));
    }
    network.call("list_networks", json!({}));
    network.recorder.call("list_node_versions", json!({}));
    network.recorder.call("list_node_versions", json!({"implementation": "LND"}));
    let installed = json!({"implementation": "ldk", "checkInstalled": true});
    network.recorder.call("list_node_versions", installed);
}

fn copies(network: &mut Network<'_>, home: &Home) {
    let snapshot = json!({"snapshot": "paid"});
    network.call("save_snapshot", snapshot.clone());
    network.call("list_snapshots", json!({}));
    for tool in ["restore_snapshot", "fork_network", "delete_snapshot"] {
        network.call(tool, snapshot.clone());
    }
    let zip = home.path().join("line.zip");
    network.call("stop_network", json!({}));
    network.call("export_network_to_zip", json!({"outputPath": zip}));
    network.call("start_network", json!({}));
    network.recorder.call("import_network_from_zip", json!({"path": zip}));
    let graph = home.path().join("graph.json");
    let nodes = json!({"nodes": [{"pub_key": "02".repeat(33)}], "edges": []});
    std::fs::write(&graph, nodes.to_string()).unwrap();
    network.recorder.call("import_network_from_zip", json!({"path": graph}));
}

/// Opens ports, and has a node of another network dial one of them.
fn ports(network: &mut Network<'_>) {
    network.on_node("open_ports", "backend1");
    let uri = network.on_node("open_ports", "alice")["uri"].take();
    network.call("list_networks", json!({}));
    let mut other = Network::create(network.recorder, json!({"name": "other"}));
    other.call("start_network", json!({}));
    other.call("connect_peer", json!({"nodeName": "bob", "uri": uri}));
    other.call("delete_network", json!({}));
    network.call("close_ports", json!({}));
}

fn failures(network: &mut Network<'_>, first: &Value, second: &Value) {
    for online in [false, true] {
        network.call("set_link", json!({"nodeName": "alice", "peerName": "bob", "online": online}));
        network.call("show_network", json!({"format": "data"}));
    }
    let third = network.open("carol", "alice");
    network.call("close_channel", json!({"nodeName": "carol", "channelPoint": third}));
    network.call("broadcast_revoked_state", json!({"nodeName": "alice", "channelPoint": first}));
    network
        .call("close_channel", json!({"nodeName": "bob", "channelPoint": second, "force": true}));
    network.call("show_network", json!({"format": "data"}));
    for tool in ["list_channels", "get_wallet_balance", "get_node_events"] {
        network.on_node(tool, "bob");
    }
}

fn node_changes(network: &mut Network<'_>) {
    network.call("add_node", json!({"implementation": "ldk"}));
    network.call("add_node", json!({"implementation": "bitcoind"}));
    let backend = json!({"lightningNodeName": "dave", "bitcoinNodeName": "backend2"});
    network.call("set_lightning_backend", backend);
    network.call("rename_node", json!({"oldName": "dave", "newName": "dora"}));
    for tool in ["stop_node", "start_node", "restart_node", "remove_node"] {
        network.on_node(tool, "dora");
    }
    network.call("rename_network", json!({"name": "renamed"}));

    let kinds = ["LND", "LND", "c-lightning", "litd", "tapd", "bitcoind"];
    let nodes = kinds.map(|kind| json!({"implementation": kind}));
    let arguments = json!({"name": "daemons", "launcher": "process", "nodes": nodes});
    let mut daemons = Network::create(network.recorder, arguments);
    let usual = daemons.recorder.call("get_default_node_command", json!({"implementation": "LND"}));
    daemons.call("update_node_command", json!({"nodeName": "alice", "command": usual["command"]}));
    daemons.call("set_tap_backend", json!({"tapNodeName": "alice-tap", "lndNodeName": "bob"}));
}

fn scenarios(recorder: &mut Recorder) {
    let passing = "version: 1\nnodes: [alice]\nsteps:\n  - { call: get_mempool, as: pool }\n";
    recorder.call("run_scenario", json!({"yaml": passing, "keep": true}));
    let failing = format!("{passing}  - {{ call: get_mempool, expect: {{ success: false }} }}\n");
    recorder.call("run_scenario", json!({"yaml": failing}));
    let graph = json!({"nodes": [{"pub_key": "02".repeat(33)}], "edges": []}).to_string();
    recorder.call("run_scenario", json!({"yaml": graph, "keep": true}));
}
