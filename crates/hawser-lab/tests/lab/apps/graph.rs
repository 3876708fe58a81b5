//! The graph, policies, forwards and signatures over LND's API.

use super::invoices::base64;
use super::*;

#[tokio::test]
async fn a_node_knows_the_public_graph_and_its_own_private_channels() {
    let bench = Bench::line().await;
    let private =
        json!({"fromNode": "carol", "toNode": "alice", "sats": 40_000, "isPrivate": true});
    bench.ok("open_channel", private).await;
    let (alice, bob) = (App::open(&bench, "alice").await, App::open(&bench, "bob").await);
    let all = "/v1/graph?include_unannounced=true";
    let graph = alice.get(all).await;
    assert_eq!(column(&graph["edges"], "capacity"), json!(["100000", "100000", "40000"]));
    assert_eq!(bob.get(all).await, alice.get("/v1/graph").await);

    let edge = format!("/v1/graph/edge/{}", graph["edges"][2]["channel_id"].as_str().unwrap());
    assert_eq!(alice.get(&edge).await, graph["edges"][2]);
    bob.rest("GET", &edge, Value::Null).await.unwrap_err().assert_is(5, "edge not found");
    let node =
        format!("/v1/graph/node/{}?include_channels=true", bob.node["pubkey"].as_str().unwrap());
    let node = alice.get(&node).await;
    assert_eq!([&node["node"]["alias"], &node["total_capacity"]], ["bob", "200000"]);
    assert_eq!(node["node"]["features"]["55"]["name"], "keysend");

    for (app, diameter, median) in [(&alice, 1, "100000"), (&bob, 2, "100000")] {
        let info = app.get("/v1/graph/info").await;
        assert_eq!(
            [&info["graph_diameter"], &info["median_channel_size_sat"]],
            [&json!(diameter), &json!(median)]
        );
    }
}

#[tokio::test]
async fn a_new_policy_is_charged_and_its_fees_are_reported() {
    let bench = Bench::line().await;
    let bob = App::open(&bench, "bob").await;
    let policy =
        json!({"global": true, "base_fee_msat": 2_000, "fee_rate": 0.001, "time_lock_delta": 80});
    assert_eq!(bob.post("/v1/chanpolicy", policy).await["failed_updates"], json!([]));
    bench.pay("alice", "carol", 20_000).await;
    bench.ok("advance_time", json!({"seconds": 2 * 86_400})).await;
    bench.pay("carol", "alice", 5_000).await;

    let report = bob.get("/v1/fees").await;
    assert_eq!(column(&report["channel_fees"], "fee_per_mil"), json!(["1000", "1000"]));
    assert_eq!([&report["day_fee_sum"], &report["week_fee_sum"]], ["7", "29"]);
    let history = bob.post("/v1/switch", json!({"peer_alias_lookup": true})).await;
    let events = &history["forwarding_events"];
    assert_eq!(column(events, "amt_in"), json!(["20022", "5007"]));
    assert_eq!(column(events, "peer_alias_out"), json!(["carol", "alice"]));
    for (filter, last_offset) in [
        (json!({"index_offset": 1}), 2),
        (json!({"start_time": events[1]["timestamp"]}), 1),
        (json!({"outgoing_chan_ids": [report["channel_fees"][0]["chan_id"]]}), 1),
    ] {
        let page = bob.post("/v1/switch", filter).await;
        assert_eq!(column(&page["forwarding_events"], "fee"), json!(["7"]));
        assert_eq!(page["last_offset_index"], last_offset);
    }
}

#[tokio::test]
async fn a_policy_that_ldk_cannot_keep_is_refused() {
    let bench = Bench::line().await;
    let alice = App::open(&bench, "alice").await;
    let before = alice.get("/v1/graph").await["edges"][0].take();
    let policy = |field: &str, value: Value| {
        let mut policy = json!({"global": true, "base_fee_msat": 7, "time_lock_delta": 80});
        policy[field] = value;
        alice.rest("POST", "/v1/chanpolicy", policy)
    };
    for (field, value, code, words) in [
        ("time_lock_delta", json!(40), 12, "under 48"),
        ("max_htlc_msat", json!(5_000), 12, "HTLC limits"),
        ("inbound_fee", json!({"base_fee_msat": -1}), 12, "inbound fees"),
        ("base_fee_msat", json!(-1), 2, "must be from 0"),
        ("fee_rate", json!("NaN"), 2, "too small"),
    ] {
        policy(field, value).await.unwrap_err().assert_is(code, words);
    }
    assert_eq!(alice.get("/v1/graph").await["edges"][0], before);
    policy("max_htlc_msat", before["node1_policy"]["max_htlc_msat"].clone()).await.unwrap();
    assert_eq!(alice.get("/v1/fees").await["channel_fees"][0]["base_fee_msat"], "7");
}

#[tokio::test]
async fn a_signature_is_valid_only_for_its_message() {
    let bench = Bench::line().await;
    let (alice, carol) = (App::open(&bench, "alice").await, App::open(&bench, "carol").await);
    let signed = alice.post("/v1/signmessage", json!({"msg": base64(b"hello")})).await;
    let verify = |message: &[u8]| {
        carol.post(
            "/v1/verifymessage",
            json!({"msg": base64(message), "signature": signed["signature"]}),
        )
    };
    assert_eq!(verify(b"hello").await, json!({"valid": true, "pubkey": alice.node["pubkey"]}));
    assert_eq!(verify(b"jello").await["valid"], false);
}
