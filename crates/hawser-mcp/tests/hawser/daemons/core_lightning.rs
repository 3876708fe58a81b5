//! A real Core Lightning on the embedded chain, and the `bitcoin-cli` that it is given.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Lab, column};
use crate::hawser;

fn force_close(lab: &Lab, node: &str, point: &Value) {
    lab.ok("close_channel", json!({"nodeName": node, "channelPoint": point, "force": true}));
}

#[test]
#[ignore = "needs HAWSER_TEST_LIGHTNINGD"]
fn core_lightning_and_ldk_route_through_each_other_and_outlast_the_lab() {
    let lab = Lab::with_real(&["lightningd"]);
    // alice and carol are ldk, and bob Core Lightning.
    lab.create(&[("ldk", 2), ("c-lightning", 1)]);
    lab.ok("start_network", json!({}));
    let points = [("alice", "bob"), ("bob", "carol")].map(|(from, to)| lab.open(from, to, 300_000));
    assert_eq!(column(&lab.channels("bob"), "channelPoint"), json!(points));

    let route = lab.pay("alice", "carol", 30_000)["route"][0].take();
    assert_eq!(column(&route, "node"), json!(["bob", "carol"]));
    lab.pay("alice", "bob", 5_000);
    let bill = json!({"fromNode": "bob", "invoice": lab.invoice("carol", 1_000)});
    lab.ok("pay_invoice", bill.clone());
    lab.refused("pay_invoice", bill, "already paid");
    assert_eq!(lab.channels("bob")[1]["remoteBalance"], "31000");
    let too_much = json!({"fromNode": "bob", "invoice": lab.invoice("alice", 250_000)});
    assert_eq!(lab.refused("pay_invoice", too_much, "bob")["code"], "INVALID_STATE");

    let hold = lab.ok("create_invoice", json!({"nodeName": "carol", "amount": 500, "hold": true}));
    let held = lab.ok("pay_invoice", json!({"fromNode": "bob", "invoice": hold["invoice"]}));
    assert_eq!(held["status"], "pending");
    lab.ok("settle_invoice", json!({"nodeName": "carol", "paymentHash": hold["paymentHash"]}));

    let key = lab.node("bob")["pubkey"].take();
    assert!(hawser(&lab.0, &["lab", "stop"]).output().unwrap().status.success());
    assert_eq!(lab.pay("alice", "bob", 1_000)["destination"], key);

    lab.close("bob", &points[0]);
    lab.on_node("stop_node", "carol");
    let close = json!({"nodeName": "bob", "channelPoint": points[1]});
    lab.refused("close_channel", close, "carol is stopped");
    force_close(&lab, "bob", &points[1]);
    assert_eq!(column(&lab.channels("bob"), "status"), json!(["Force Closing"]));
}

#[test]
#[ignore = "needs HAWSER_TEST_LIGHTNINGD and HAWSER_TEST_LND"]
fn core_lightning_and_lnd_route_through_each_other() {
    let lab = Lab::with_real(&["lightningd", "lnd"]);
    // alice is LND, and bob and carol Core Lightning.
    lab.create(&[("LND", 1), ("c-lightning", 2)]);
    lab.ok("start_network", json!({}));
    let points =
        [("bob", "alice"), ("alice", "carol")].map(|(from, to)| lab.open(from, to, 300_000));
    lab.pay("bob", "carol", 30_000);
    assert_eq!(lab.channels("carol")[0]["localBalance"], "30000");
    lab.pay("alice", "bob", 2_000);
    lab.close("alice", &points[0]);
    assert_eq!(lab.channels("bob"), json!([]));

    let terms = json!({"fromNode": "carol", "toNode": "bob", "sats": 100_000, "isPrivate": true});
    let private = lab.ok("open_channel", terms)["channelPoint"].take();
    assert_eq!(lab.channels("bob")[0]["isPrivate"], true);
    let route = lab.pay("alice", "bob", 3_000)["route"][0].take();
    assert_eq!(column(&route, "node"), json!(["carol", "bob"]));

    lab.close("bob", &private);
    // With the peer there, Core Lightning left to itself would close by agreement.
    force_close(&lab, "carol", &points[1]);
    assert_eq!(column(&lab.channels("carol"), "status"), json!(["Force Closing"]));
}

#[test]
fn the_binary_answers_as_bitcoin_cli_when_run_as_core_lightning_runs_that() {
    let lab = Lab::with_programs(&[]);
    lab.create(&[("ldk", 1)]);
    lab.ok("start_network", json!({}));
    let opened = lab.ok("open_ports", json!({"nodeName": "backend1"}));
    let cli = |password: &str, words: &[&str]| {
        let port = format!("-rpcport={}", opened["node"]["ports"]["rpc"]);
        let mut command = hawser(&lab.0, &["-regtest", &port, "-rpcuser=hawser", "-stdinrpcpass"]);
        command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        writeln!(child.stdin.take().unwrap(), "{password}").unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let password = opened["node"]["credentials"]["pass"].as_str().unwrap();
    let genesis = "0f9188f13cb7b2c71f2a335e3a4fc328bf5beb436012afca590b1a11466e2206\n";
    assert_eq!(cli(password, &["getblockhash", "0"]), (0, genesis.to_owned()));
    assert_eq!(cli(password, &["getblockhash", "99999"]), (8, String::new()));
    assert!(cli(password, &["getmempoolinfo"]).1.contains(r#""mempoolminfee":0.00000100,"#));
    assert_eq!(cli("wrong", &["getblockhash", "0"]), (1, String::new()));
}
