//! A saved network, its snapshot, its exports, and a scenario.

use std::fs;

use serde_json::{Value, json};

use super::{assert_keeps, fixture, recorded, released_home};
use crate::client::{Home, Server, items, with};

/// Calls a tool on network 1.
#[track_caller]
fn call(lab: &mut Server, tool: &str, arguments: Value) -> Value {
    lab.ok(tool, with(&arguments, json!({"networkId": 1})))
}

fn carols_balance(lab: &mut Server) -> Value {
    call(lab, "list_channels", json!({"nodeName": "carol"}))["channels"][0]["localBalance"].take()
}

/// Network 1 reads as it did in the release, and can settle, pay and close a channel.
fn assert_network_works(lab: &mut Server) {
    let recorded = recorded();
    for read in recorded["reads"].as_array().unwrap() {
        let tool = read["tool"].as_str().unwrap();
        assert_keeps(&call(lab, tool, read["arguments"].clone()), &read["result"], tool);
    }
    call(lab, "settle_invoice", json!({"nodeName": "carol", "paymentHash": recorded["heldHash"]}));
    assert_eq!(call(lab, "list_payments", json!({}))["payments"][0]["status"], "succeeded");
    assert_eq!(carols_balance(lab), "7000");

    let again = json!({"networkId": 1, "fromNode": "alice", "invoice": recorded["paidInvoice"]});
    assert_eq!(lab.error("pay_invoice", again)["details"]["reason"], "already_paid");
    let invoice = call(lab, "create_invoice", json!({"nodeName": "carol", "amount": 100}));
    for payable in [&invoice["invoice"], &recorded["offer"]] {
        let paid = call(lab, "pay_invoice", json!({"fromNode": "alice", "invoice": payable}));
        assert_eq!(paid["feeMsat"], 2_000);
    }
    assert_eq!(carols_balance(lab), "7600");

    call(
        lab,
        "close_channel",
        json!({"nodeName": "bob", "channelPoint": recorded["firstChannel"]}),
    );
    call(lab, "mine_blocks", json!({"blocks": 6}));
    // 199,843 sats from before, and 50,000 pushed to bob, and 7,610 that he forwarded or earned.
    let wallet = call(lab, "get_wallet_balance", json!({"nodeName": "bob"}));
    assert_eq!(wallet["balance"]["confirmed"], "257453");
}

#[test]
fn a_running_network_resumes() {
    let home = released_home();
    let mut lab = home.serve("lab");
    let expected =
        json!([{"name": "line", "description": "alice, bob and carol", "status": "Started"}]);
    assert_keeps(&lab.ok("list_networks", json!({}))["networks"], &expected, "networks");
    assert_network_works(&mut lab);
    home.run("lab stop");
    assert_eq!(carols_balance(&mut lab), "7600");
    assert_eq!(lab.ok("create_network", json!({"name": "next"}))["network"]["id"], 2);
}

#[test]
fn a_snapshot_is_forked_and_restored() {
    let home = released_home();
    let mut lab = home.serve("lab");
    let snapshot = json!({"snapshot": "paid"});
    let fork = call(&mut lab, "fork_network", snapshot.clone())["network"]["id"].take();
    assert_eq!(lab.ok("list_payments", json!({"networkId": fork}))["total"], 1);
    call(&mut lab, "restore_snapshot", snapshot);
    assert_eq!(carols_balance(&mut lab), "1000");
    call(&mut lab, "send_keysend", json!({"fromNode": "alice", "toNode": "carol", "amount": 50}));
    assert_eq!(carols_balance(&mut lab), "1050");
}

#[test]
fn a_snapshot_of_a_newer_format_is_refused_and_left_alone() {
    /// Where an SQLite file has its `user_version`.
    const FORMAT: std::ops::Range<usize> = 60..64;
    let home = released_home();
    let file = home.path().join("networks/1/snapshots/paid/network.db");
    let mut newer = fs::read(&file).unwrap();
    newer[FORMAT].copy_from_slice(&99_u32.to_be_bytes());
    fs::write(&file, &newer).unwrap();
    let mut lab = home.serve("lab");
    for tool in ["restore_snapshot", "fork_network"] {
        let error = lab.error(tool, json!({"networkId": 1, "snapshot": "paid"}));
        assert!(error["message"].as_str().unwrap().contains("newer Hawser"), "{error}");
    }
    assert_eq!(carols_balance(&mut lab), "3000");
    assert!(fs::read(&file).unwrap() == newer);
}

#[test]
fn a_zip_of_format_1_is_imported() {
    let home = Home::new();
    let mut lab = home.serve("lab");
    lab.ok("import_network_from_zip", json!({"path": fixture("format-1.zip")}));
    call(&mut lab, "start_network", json!({}));
    assert_network_works(&mut lab);
}

/// Imports the network of alice, who is built in, and bob, who is an LND.
fn import_format_2(home: &Home, lnd: &str) -> Server {
    fs::write(home.path().join("config.toml"), format!("[lab.programs]\nlnd = '{lnd}'")).unwrap();
    let mut lab = home.serve("lab");
    let imported = lab.ok("import_network_from_zip", json!({"path": fixture("format-2.zip")}));
    let nodes = json!([{"name": "alice", "implementation": "ldk"}, {"name": "bob", "implementation": "LND"}]);
    assert_keeps(&imported["network"]["nodes"]["lightning"], &nodes, "nodes");
    lab
}

#[test]
fn a_zip_of_format_2_is_imported_with_its_daemons_files() {
    let home = Home::new();
    import_format_2(&home, "/bin/sh");
    let data = home.path().join("networks/1/volumes/lnd/bob/data");
    let size = |file| data.join(file).metadata().unwrap().len();
    assert_eq!(size("chain/bitcoin/regtest/wallet.db"), 524_288);
    assert_eq!(size("graph/regtest/channel.db"), 131_072);
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn the_lnd_in_a_zip_of_format_2_pays_over_its_channel() {
    let home = Home::new();
    let mut lab = import_format_2(&home, &std::env::var("HAWSER_TEST_LND").unwrap());
    call(&mut lab, "start_network", json!({}));
    let invoice = call(&mut lab, "create_invoice", json!({"nodeName": "alice", "amount": 700}));
    let payment = json!({"fromNode": "bob", "invoice": invoice["invoice"]});
    assert_eq!(call(&mut lab, "pay_invoice", payment)["status"], "succeeded");
}

#[test]
fn a_scenario_passes() {
    let home = Home::new();
    let report = home.serve("lab").ok("run_scenario", json!({"path": fixture("scenario.yaml")}));
    assert_eq!(report["passed"], true, "{report}");
    assert_eq!(items(&report["steps"]).len(), 4);
}
