//! A real LND, beside ldk nodes on the embedded chain.

use serde_json::json;

use super::{Lab, column};
use crate::hawser;

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn lnd_and_ldk_route_through_each_other_and_outlast_the_lab() {
    let lab = Lab::with_real(&["lnd"]);
    // alice and carol are ldk, and bob and dave LND.
    lab.create(&[("ldk", 2), ("LND", 2)]);
    lab.ok("start_network", json!({}));
    let points = [("alice", "bob"), ("bob", "carol"), ("carol", "dave")]
        .map(|(from, to)| lab.open(from, to, 300_000));

    assert_eq!(
        column(&lab.pay("alice", "carol", 30_000)["route"][0], "node"),
        json!(["bob", "carol"])
    );
    assert_eq!(
        column(&lab.pay("bob", "dave", 30_000)["route"][0], "node"),
        json!(["carol", "dave"])
    );
    assert_eq!(lab.channels("dave")[0]["localBalance"], "30000");

    // An ldk node would take a second payment of its invoice.
    let invoice = lab.invoice("carol", 1_000);
    lab.ok("pay_invoice", json!({"fromNode": "bob", "invoice": invoice}));
    lab.refused(
        "pay_invoice",
        json!({"fromNode": "alice", "invoice": invoice}),
        "already paid, by bob",
    );
    let too_much = json!({"fromNode": "dave", "invoice": lab.invoice("alice", 250_000)});
    lab.refused("pay_invoice", too_much, "Not enough outbound capacity");

    let hold = lab.ok("create_invoice", json!({"nodeName": "carol", "amount": 500, "hold": true}));
    let held = lab.ok("pay_invoice", json!({"fromNode": "bob", "invoice": hold["invoice"]}));
    assert_eq!(held["status"], "pending");
    lab.ok("settle_invoice", json!({"nodeName": "carol", "paymentHash": hold["paymentHash"]}));

    let key = lab.node("dave")["pubkey"].take();
    lab.ok("rename_node", json!({"oldName": "dave", "newName": "dan"}));
    assert!(hawser(&lab.0, &["lab", "stop"]).output().unwrap().status.success());
    assert_eq!(lab.pay("alice", "dan", 1_000)["destination"], key);

    let unknown = json!({"nodeName": "bob", "channelPoint": points[2]});
    assert_eq!(lab.refused("close_channel", unknown, "has no open channel")["code"], "NOT_FOUND");
    lab.close("alice", &points[0]);
    lab.close("bob", &points[1]);
    assert_eq!(lab.channels("bob"), json!([]));
    lab.on_node("stop_node", "carol");
    lab.refused(
        "close_channel",
        json!({"nodeName": "dan", "channelPoint": points[2]}),
        "The peer carol is stopped",
    );
    lab.ok("close_channel", json!({"nodeName": "dan", "channelPoint": points[2], "force": true}));
    assert_eq!(lab.channels("dan")[0]["status"], "Force Closing");
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn a_scenario_hands_its_command_what_it_needs_to_call_lnd() {
    let lab = Lab::with_real(&["lnd"]);
    let file = lab.0.path().join("lnd.yaml");
    let scenario = "version: 1\nlauncher: process\nnodes: [alice, {name: shop, implementation: LND}]\n\
        channels: [{from: alice, to: shop, capacity: 100000, push: 7000}]";
    std::fs::write(&file, scenario).unwrap();
    let script = r#"curl --silent --noproxy '*' --cacert "$HAWSER_SHOP_TLS_CERT" \
        -H "Grpc-Metadata-macaroon: $(od -An -v -tx1 "$HAWSER_SHOP_READONLY_MACAROON" | tr -d ' \n')" \
        "$HAWSER_SHOP_REST_URL/v1/balance/channels""#;
    let words = ["lab", "run", file.to_str().unwrap(), "--", "sh", "-c", script];
    let output = hawser(&lab.0, &words).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout).replace(' ', "");
    assert!(output.status.success() && said.contains(r#""balance":"7000""#), "{output:?}");
    assert_eq!(lab.0.path().join("networks").read_dir().unwrap().count(), 0);
}
