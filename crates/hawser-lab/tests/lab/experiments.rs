//! The tools that go past Polar's.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};

use super::*;

fn keysend(from: &str, to: &str, sats: u64) -> Value {
    json!({"fromNode": from, "toNode": to, "amount": sats})
}

#[tokio::test]
async fn a_payment_takes_the_route_and_fee_that_were_quoted() {
    let bench = Bench::line().await;
    bench.ok("set_channel_policy", json!({"nodeName": "bob", "feeRatePpm": 5_000})).await;
    let graph = bench.ok("describe_graph", json!({})).await;
    assert_eq!(column(&graph["channels"][1]["ends"], "feeRatePpm"), json!([5_000, 0]));

    let quoted = bench.ok("query_route", keysend("alice", "carol", 2_000)).await;
    let paid = bench.ok("send_keysend", keysend("alice", "carol", 2_000)).await;
    assert_eq!((&paid["route"], &paid["feeMsat"]), (&quoted["route"], &json!(11_000)));
    assert_eq!(column(&paid["route"][0], "node"), json!(["bob", "carol"]));
    let events = bench.on_node("get_node_events", "bob").await;
    assert_eq!(events["events"][0]["text"], "2000000 msat from alice to carol, fee 11000 msat");
    let log = bench.ok("get_node_events", json!({"nodeName": "bob", "log": true})).await;
    assert!(log["log"][0].as_str().unwrap().starts_with("INFO"));
}

#[tokio::test]
async fn the_remedy_for_a_shortfall_works() {
    let bench = Bench::line().await;
    bench.open("alice", "bob", 900_000).await;
    let error = bench
        .refused("send_keysend", keysend("alice", "carol", 500_000), InvalidState, "bob can")
        .await;
    assert!(
        error.recovery_hint.contains("a channel of 515000 sats from bob to carol"),
        "{error:?}"
    );
    bench.open("bob", "carol", 515_000).await;
    bench.ok("send_keysend", keysend("alice", "carol", 500_000)).await;
}

#[tokio::test]
async fn offers_and_held_invoices_show_in_the_history() {
    let bench = Bench::line().await;
    let offer = bench.ok("create_offer", json!({"nodeName": "bob"})).await["offer"].take();
    assert_eq!(
        keys(&bench.ok("decode_invoice", json!({"invoice": offer})).await),
        "type chain destination payee memo"
    );
    bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": offer, "amount": 7})).await;

    for tool in ["settle_invoice", "cancel_invoice"] {
        let held = bench
            .ok("create_invoice", json!({"nodeName": "carol", "amount": 5_000, "hold": true}))
            .await;
        let paid =
            bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": held["invoice"]})).await;
        assert!(paid["status"] == "pending" && paid.get("preimage").is_none());
        assert_eq!(bench.channels("carol").await[0]["pendingBalance"], "5000");
        bench.ok(tool, json!({"nodeName": "carol", "paymentHash": held["paymentHash"]})).await;
    }
    let all = bench.ok("list_payments", json!({})).await;
    assert_eq!(column(&all["payments"], "status"), json!(["failed", "succeeded", "succeeded"]));
    assert_eq!(bench.on_node("list_payments", "bob").await["total"], 1);
}

#[tokio::test]
async fn a_breach_is_punished_and_can_be_inspected() {
    let bench = Bench::started(2, 1).await;
    let cheat =
        json!({"nodeName": "alice", "channelPoint": bench.open("alice", "bob", 100_000).await});
    bench.refused("broadcast_revoked_state", cheat.clone(), InvalidState, "nothing to cheat").await;
    bench.pay("alice", "bob", 50_000).await;
    let breach = bench.ok("broadcast_revoked_state", cheat).await;
    let justice = bench.ok("get_transaction", json!({"txid": breach["justiceTxid"]})).await;
    assert_eq!(
        (&justice["purpose"], &justice["outputs"][0]["owner"]),
        (&json!("justice"), &json!("bob"))
    );
}

#[tokio::test]
async fn links_fees_and_blocks_fail_on_demand() {
    let bench = Bench::line().await;
    bench.ok("set_link", json!({"nodeName": "alice", "peerName": "bob", "online": false})).await;
    bench.refused("send_keysend", keysend("alice", "carol", 1), InvalidState, "link is down").await;

    let last = bench.channels("carol").await[0]["channelPoint"].take();
    assert_eq!(bench.ok("reorg_chain", json!({"depth": 7})).await["closedChannels"], json!([last]));

    let address = bench.on_node("get_new_bitcoin_address", "alice").await["address"].take();
    bench.ok("mine_blocks", json!({})).await;
    bench
        .ok("send_bitcoin", json!({"fromNode": "backend1", "toAddress": address, "amount": 1}))
        .await;
    bench.ok("set_feerate", json!({"satsPerVbyte": 30})).await;
    bench.ok("mine_blocks", json!({})).await;
    let mempool = bench.ok("get_mempool", json!({})).await;
    assert_eq!(column(&mempool["transactions"], "purpose"), json!(["transfer"]));
}

#[tokio::test]
async fn a_snapshot_restores_and_forks_and_the_same_seed_gives_the_same_traffic() {
    let bench = Bench::line().await;
    bench
        .ok(
            "open_channel",
            json!({"fromNode": "carol", "toNode": "alice", "sats": 60_000, "pushSats": 9_000}),
        )
        .await;
    let (before, calm) = (bench.channels("bob").await, json!({"snapshot": "calm"}));
    bench.ok("save_snapshot", calm.clone()).await;
    bench.refused("save_snapshot", calm.clone(), InvalidState, "already").await;
    bench
        .refused("save_snapshot", json!({"snapshot": "../x"}), ValidationError, "cannot name")
        .await;
    let traffic = |id| json!({"networkId": id, "payments": 25, "maxAmount": 90_000, "seed": 3});
    let first = bench.ok("simulate_traffic", traffic(1)).await;
    assert_eq!(first["failures"][0]["count"], first["failed"]);
    assert!(
        first["succeeded"].as_u64() > Some(5) && first["feesEarnedMsat"]["bob"].is_number(),
        "{first}"
    );
    bench.ok("add_node", json!({"implementation": "ldk"})).await;

    let fork =
        bench.ok("fork_network", json!({"snapshot": "calm", "name": "twin"})).await["network"]
            .take();
    assert_eq!((&fork["name"], &fork["status"]), (&json!("twin"), &json!("Started")));
    assert_eq!(
        bench.ok("simulate_traffic", traffic(2)).await["feesEarnedMsat"],
        first["feesEarnedMsat"]
    );

    bench.ok("restore_snapshot", calm.clone()).await;
    let bench = bench.reopened(drop).await;
    assert_eq!(bench.channels("bob").await, before);
    assert_eq!(bench.ok("list_payments", json!({})).await["total"], 0);
    bench.refused("get_node_info", json!({"nodeName": "dave"}), NotFound, "dave").await;
    assert_eq!(
        column(&bench.ok("list_snapshots", json!({})).await["snapshots"], "snapshot"),
        json!(["calm"])
    );
    bench.ok("delete_snapshot", calm.clone()).await;
    bench.refused("restore_snapshot", calm, NotFound, "Known: none").await;
}

#[tokio::test]
async fn a_round_trip_takes_two_channels() {
    let bench = Bench::line().await;
    let trip = json!({"fromNode": "alice", "toNode": "alice", "amount": 1_000, "via": ["bob"]});
    bench.pay("alice", "bob", 50_000).await;
    bench.refused("query_route", trip.clone(), ErrorCode::InvalidState, "no second active").await;
    bench.open("bob", "alice", 30_000).await;
    let hops = bench.ok("send_keysend", trip).await["route"][0].take();
    assert_ne!(hops[0]["channelPoint"], hops[1]["channelPoint"]);
}

#[tokio::test]
async fn time_locks_that_add_up_to_too_much_are_named() {
    let bench = Bench::line().await;
    bench.ok("add_node", json!({"implementation": "ldk"})).await;
    bench.open("carol", "dave", 100_000).await;
    for node in ["bob", "carol"] {
        bench.ok("set_channel_policy", json!({"nodeName": node, "cltvDelta": 1008})).await;
    }
    let order = json!({"fromNode": "alice", "toNode": "dave", "amount": 5});
    bench.refused("send_keysend", order, ErrorCode::InvalidState, "CLTV deltas").await;
}

#[tokio::test]
async fn in_a_fee_spike_a_forced_close_says_whose_commitment_won_and_an_open_is_funded() {
    let bench = Bench::line().await;
    let point = bench.channels("carol").await[0]["channelPoint"].take();
    bench.ok("set_feerate", json!({"satsPerVbyte": 20})).await;
    let order = json!({"nodeName": "carol", "channelPoint": point, "force": true});
    let closed = bench.ok("close_channel", order).await;
    assert!(closed["message"].as_str().unwrap().contains("The peer's commitment"), "{closed}");
    bench.ok("set_feerate", json!({"satsPerVbyte": 500})).await;
    bench.open("carol", "alice", 20_000).await;
}

#[tokio::test]
async fn a_reorg_names_the_channel_of_stopped_nodes_and_not_a_pending_one() {
    let bench = Bench::line().await;
    let last = bench.channels("carol").await[0]["channelPoint"].take();
    let pending =
        json!({"fromNode": "alice", "toNode": "carol", "sats": 50_000, "autoMine": false});
    bench.ok("open_channel", pending).await;
    for name in ["bob", "carol"] {
        bench.on_node("stop_node", name).await;
    }
    bench.ok("mine_blocks", json!({"blocks": 1})).await;
    let funding = json!({"txid": last.as_str().unwrap().split(':').next()});
    let depth = bench.ok("get_transaction", funding).await["confirmations"].take();
    let reorg = bench.ok("reorg_chain", json!({"depth": depth})).await;
    assert_eq!(reorg["closedChannels"], json!([last]));
}
