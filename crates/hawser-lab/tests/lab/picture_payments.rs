//! What `show_network` says of payments: their routes, where they wait, and why they failed.

use super::*;

async fn data(bench: &Bench) -> Value {
    bench.ok("show_network", json!({"format": "data"})).await
}

fn keysend(from: &str, to: &str, sats: u64) -> Value {
    json!({"fromNode": from, "toNode": to, "amount": sats})
}

async fn failed(bench: &Bench, tool: &str, arguments: Value) -> ToolError {
    bench.call(tool, arguments, Call::default()).await.unwrap_err()
}

/// The payer, the stops and the payee of the latest payment, once both tools agree on them.
async fn latest_way(bench: &Bench) -> Value {
    let drawn = data(bench).await["payments"][0].take();
    let listed = bench.ok("list_payments", json!({})).await["payments"][0].take();
    let way = json!([drawn["from"], drawn["stops"][0], drawn["to"]]);
    assert_eq!(
        json!([listed["fromNode"], column(&listed["route"][0], "node"), listed["toNode"]]),
        way
    );
    way
}

#[tokio::test]
async fn a_past_route_follows_renames_and_outlasts_its_channels_and_nodes() {
    let bench = Bench::line().await;
    let route = bench.pay("alice", "carol", 5_000).await["route"][0].take();
    for (old, new) in [("alice", "shop"), ("bob", "alice")] {
        bench.ok("rename_node", json!({"oldName": old, "newName": new})).await;
    }
    let renamed = json!(["shop", ["alice", "carol"], "carol"]);
    assert_eq!(latest_way(&bench).await, renamed);

    let closing = json!({"nodeName": "shop", "channelPoint": route[0]["channelPoint"]});
    bench.ok("close_channel", closing).await;
    bench.ok("mine_blocks", json!({"blocks": 10})).await;
    assert_eq!(latest_way(&bench).await, renamed);

    let key = bench.on_node("get_node_info", "carol").await["info"]["pubkey"].take();
    bench.on_node("remove_node", "carol").await;
    bench.ok("rename_node", json!({"oldName": "shop", "newName": "carol"})).await;
    assert_eq!(latest_way(&bench).await, json!(["carol", ["alice", key], key]));
}

#[tokio::test]
async fn a_pending_payment_says_where_it_waits() {
    let bench = Bench::line().await;
    let request = json!({"nodeName": "carol", "amount": 2_000, "hold": true});
    let held = bench.ok("create_invoice", request).await;
    bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": held["invoice"]})).await;
    for node in ["carol", "bob"] {
        bench.ok("set_payment_fault", json!({"nodeName": node, "fault": "stall"})).await;
        bench.ok("send_keysend", keysend("alice", "carol", 1_000)).await;
    }
    let bench = bench.reopened(drop).await;
    let waiting = data(&bench).await;
    assert_eq!(column(&waiting["payments"], "waitsAt"), json!(["bob", "carol", "carol"]));
    assert_eq!(waiting["payments"][2]["paymentHash"], held["paymentHash"]);
    assert_eq!(column(&waiting["nodes"], "stalled"), json!([null, null, 1, 1]));

    bench.on_node("release_payments", "bob").await;
    let released = data(&bench).await;
    assert_eq!(column(&released["payments"], "waitsAt"), json!([null, "carol", "carol"]));
    assert_eq!(column(&released["nodes"], "stalled"), json!([null, null, null, 1]));
}

#[tokio::test]
async fn a_payment_that_was_turned_back_names_the_node_and_is_no_refusal() {
    let bench = Bench::line().await;
    for node in ["bob", "carol"] {
        bench.ok("set_payment_fault", json!({"nodeName": node, "fault": "fail"})).await;
        let error = failed(&bench, "send_keysend", keysend("alice", "carol", 1_000)).await;
        let details = json!({"reason": "turned_back", "isListed": true, "node": node});
        assert_eq!(json!(error.details), details);
        let data = data(&bench).await;
        let message = format!("The payment was turned back: {node} was told to fail it.");
        let failure = json!({"reason": "turned_back", "message": message, "node": node});
        assert_eq!(data["payments"][0]["failure"], failure);
        assert_eq!(data["refusedPayments"], json!([]));
    }
}

#[tokio::test]
async fn a_refused_payment_shows_the_nearest_route_and_what_blocks_it() {
    let bench = Bench::line().await;
    bench.ok("send_keysend", keysend("bob", "carol", 60_000)).await;
    let points = column(&data(&bench).await["channels"], "point");
    let check = async |arguments: Value, reason: &str, node: &str, point: &Value| {
        let error = failed(&bench, "send_keysend", arguments).await;
        let refused = data(&bench).await["refusedPayments"][0].take();
        for blamed in [&json!(error.details), &refused["failure"]] {
            let found = json!([blamed["reason"], blamed["node"], blamed["channelPoint"]]);
            assert_eq!(found, json!([reason, node, point]), "{error}");
        }
        assert_eq!(refused["failure"]["message"], error.message);
        refused
    };
    let short =
        check(keysend("alice", "carol", 50_000), "not_enough_outbound", "bob", &points[1]).await;
    assert_eq!(
        json!([short["status"], short["from"], short["to"], short["amountMsat"], short["after"]]),
        json!(["failed", "alice", "carol", 50_000_000, 1])
    );
    assert_eq!(json!([short["route"], short["stops"]]), json!([[points], [["bob", "carol"]]]));

    let small = keysend("alice", "carol", 10);
    let mut via_bob = small.clone();
    via_bob["via"] = json!(["bob"]);
    bench.ok("set_link", json!({"nodeName": "bob", "peerName": "carol", "online": false})).await;
    for arguments in [&small, &via_bob] {
        check(arguments.clone(), "no_route", "bob", &points[1]).await;
    }
    for node in ["bob", "carol"] {
        bench.on_node("stop_node", node).await;
        check(small.clone(), "no_route", node, &Value::Null).await;
    }
    assert_eq!(column(&data(&bench).await["refusedPayments"], "number"), json!([4, 3, 2, 1, 0]));
}

#[tokio::test]
async fn only_the_latest_refusals_are_kept_and_a_restore_forgets_them() {
    let bench = Bench::line().await;
    let paying = json!({"fromNode": "alice", "invoice": bench.invoice("carol", 700).await});
    bench.ok("pay_invoice", paying.clone()).await;
    bench.ok("save_snapshot", json!({"snapshot": "paid"})).await;
    failed(&bench, "pay_invoice", json!({"fromNode": "alice", "invoice": "lnbcrt1"})).await;
    for _ in 0..12 {
        failed(&bench, "pay_invoice", paying.clone()).await;
    }
    let refused = data(&bench).await["refusedPayments"].take();
    assert_eq!(column(&refused, "number"), json!([11, 10, 9, 8, 7, 6, 5, 4, 3, 2]));
    assert_eq!(
        json!([refused[0]["to"], refused[0]["amountMsat"], refused[0]["failure"]["reason"]]),
        json!(["carol", 700_000, "already_paid"])
    );
    bench.ok("restore_snapshot", json!({"snapshot": "paid"})).await;
    failed(&bench, "pay_invoice", paying).await;
    assert_eq!(column(&data(&bench).await["refusedPayments"], "number"), json!([12]));
}
