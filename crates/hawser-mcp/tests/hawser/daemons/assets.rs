//! A real tapd and a real litd.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{Lab, column};

fn mint(node: &str, name: &str, amount: u64) -> Value {
    json!({"nodeName": node, "assetType": "normal", "name": name, "amount": amount})
}

fn balance(lab: &Lab, node: &str, id: &Value) -> Value {
    let balances = lab.on_node("get_tap_balances", node)["balances"].take();
    let found = balances.as_array().unwrap().iter().find(|it| it["id"] == *id);
    found.map_or(Value::Null, |it| it["balance"].clone())
}

#[test]
#[ignore = "needs HAWSER_TEST_LND and HAWSER_TEST_TAPD"]
fn tapd_mints_syncs_and_sends() {
    let lab = Lab::with_real(&["lnd", "tapd"]);
    lab.create(&[("LND", 2), ("tapd", 2)]);
    lab.ok("start_network", json!({}));

    let mut order = mint("alice-tap", "coffee", 10_000);
    (order["decimals"], order["enableEmission"], order["finalize"]) =
        (2.into(), true.into(), false.into());
    let waiting = lab.ok("mint_tap_asset", order.clone());
    assert!(waiting["assetId"].is_null());
    order["finalize"] = true.into();
    let minted = lab.ok("mint_tap_asset", order);
    let (id, listed) = (&minted["assetId"], lab.on_node("list_tap_assets", "alice-tap"));
    assert_eq!(minted["batchKey"], waiting["batchKey"]);
    assert_eq!((&listed["assets"][0]["id"], &listed["assets"][0]["decimals"]), (id, &json!(2)));
    assert_eq!(listed["assets"][0]["groupKey"].as_str().unwrap().len(), 66);

    let wanted = json!({"nodeName": "bob-tap", "assetId": id, "amount": "1500"});
    lab.refused("get_tap_address", wanted.clone(), "unable to find asset");
    let sync = json!({"nodeName": "bob-tap", "universeNodeName": "alice-tap"});
    assert_eq!(lab.ok("sync_tap_universe", sync)["syncedAssets"], 1);
    let address = lab.ok("get_tap_address", wanted)["encoded"].take();
    let decoded = lab.ok("decode_tap_address", json!({"nodeName": "bob-tap", "address": address}));
    assert_eq!(
        [&decoded["assetId"], &decoded["amount"], &decoded["name"]],
        [id, &json!("1500"), &json!("coffee")]
    );

    let sent = lab.ok("send_tap_asset", json!({"fromNode": "alice-tap", "address": address}));
    lab.ok("get_transaction", json!({"txid": sent["transfer"]["transferTxid"]}));
    assert_eq!([balance(&lab, "alice-tap", id), balance(&lab, "bob-tap", id)], ["8500", "1500"]);

    lab.on_node("restart_node", "bob");
    assert_eq!(balance(&lab, "bob-tap", id), "1500");
}

#[test]
#[ignore = "needs HAWSER_TEST_LITD"]
fn litd_carries_an_asset_over_lightning_and_keeps_sessions() {
    let lab = Lab::with_real(&["litd"]);
    lab.create(&[("litd", 2)]);
    lab.ok("start_network", json!({}));
    let id = lab.ok("mint_tap_asset", mint("alice", "beans", 100_000))["assetId"].take();
    let funding = json!({"fromNode": "alice", "toNode": "bob", "assetId": id, "amount": 60_000});
    let point = lab.ok("fund_tap_channel", funding)["channelPoint"].take();
    assert_eq!(balance(&lab, "alice", &id), "40000");

    let asking = |node, amount| json!({"nodeName": node, "assetId": id, "amount": amount});
    lab.refused("create_asset_invoice", asking("alice", 1_000), "can receive at most 0");
    let bill = lab.ok("create_asset_invoice", asking("bob", 5_000));
    let paying = json!({"fromNode": "alice", "assetId": id, "invoice": bill["invoice"]});
    assert_eq!(lab.ok("pay_asset_invoice", paying)["receipt"]["amount"], bill["sats"]);
    let held = lab.on_node("get_assets_in_channels", "bob")["assetsInChannels"][0]["asset"].take();
    assert_eq!(
        [&held["name"], &held["localBalance"], &held["remoteBalance"]],
        ["beans", "5000", "55000"]
    );
    lab.ok("close_tap_channel", json!({"nodeName": "alice", "channelPoint": point}));
    assert_eq!([balance(&lab, "alice", &id), balance(&lab, "bob", &id)], ["95000", "5000"]);

    let mailbox = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = mailbox.local_addr().unwrap().to_string();
    let terms = json!({"nodeName": "bob", "label": "phone", "type": "read_only", "mailboxServerAddr": address});
    let session = lab.ok("add_litd_session", terms)["session"].take();
    assert_eq!([&session["type"], &session["state"]], ["Read Only", "Created"]);
    assert_eq!(session["pairingPhrase"].as_str().unwrap().split(' ').count(), 10);
    lab.ok(
        "revoke_litd_session",
        json!({"nodeName": "bob", "localPublicKey": session["localPublicKey"]}),
    );
    assert_eq!(
        column(&lab.on_node("list_litd_sessions", "bob")["sessions"], "state"),
        json!(["Revoked"])
    );
}
