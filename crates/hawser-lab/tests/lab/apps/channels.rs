//! Peers and channels over LND's API.

use super::client::Responses;
use super::invoices::base64;
use super::*;

/// alice with coins and connected to bob, and the request for a channel to him.
async fn connected() -> (Bench, App, Value) {
    let bench = Bench::started(2, 1).await;
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 1_000_000})).await;
    let alice = App::open(&bench, "alice").await;
    let bob = App::open(&bench, "bob").await.node["pubkey"].take();
    let key = base64(&hex::decode(bob.as_str().unwrap()).unwrap());
    let order = json!({"node_pubkey": key, "local_funding_amount": 100_000, "push_sat": 30_000});
    alice
        .rest("POST", "/v1/channels", order.clone())
        .await
        .unwrap_err()
        .assert_is(2, "is not online");
    alice.post("/v1/peers", json!({"addr": {"pubkey": bob, "host": "bob"}})).await;
    (bench, alice, order)
}

async fn mine(bench: &Bench, blocks: u32) {
    bench.ok("mine_blocks", json!({"blocks": blocks})).await;
}

async fn assert_events(events: &mut Responses, kinds: &[&str]) {
    for kind in kinds {
        assert_eq!(events.ok().await["type"], format!("{kind}_CHANNEL"));
    }
}

/// The route that closes a node's first channel.
async fn closing_route(app: &App) -> String {
    let point = app.get("/v1/channels").await["channels"][0]["channel_point"].take();
    format!("/v1/channels/{}", point.as_str().unwrap().replace(':', "/"))
}

#[tokio::test]
async fn a_channel_is_followed_from_its_funding_to_an_agreed_close() {
    let (bench, alice, mut order) = connected().await;
    let mut events = alice.rest_stream("GET", "/v1/channels/subscribe", Value::Null).await;
    order["memo"] = "for tests".into();
    let mut opening = alice.grpc_stream("lnrpc.Lightning/OpenChannel", order).await;
    let funding = opening.ok().await["chan_pending"]["txid"].take();
    assert_events(&mut events, &["PENDING_OPEN"]).await;
    mine(&bench, 2).await;
    let pending = alice.get("/v1/channels/pending").await["pending_open_channels"][0].take();
    assert_eq!(
        [&pending["confirmations_until_active"], &pending["funding_expiry_blocks"]],
        [4, 2_014]
    );
    assert_eq!(
        alice.get("/v1/balance/channels").await["pending_open_remote_balance"]["sat"],
        "30000"
    );

    mine(&bench, 4).await;
    assert_eq!(opening.ok().await["chan_open"]["channel_point"]["funding_txid_bytes"], funding);
    assert!(opening.next().await.is_none());
    assert_events(&mut events, &["OPEN", "ACTIVE"]).await;
    bench.pay("alice", "bob", 5_000).await;
    let channel = alice.get("/v1/channels?peer_alias_lookup=true").await["channels"][0].take();
    let fields = [
        "local_balance",
        "commit_fee",
        "remote_balance",
        "total_satoshis_sent",
        "peer_alias",
        "memo",
    ];
    assert_eq!(
        fields.map(|it| &channel[it]),
        ["63772", "568", "35000", "5000", "bob", "for tests"]
    );

    let mut closing = alice.rest_stream("DELETE", &closing_route(&alice).await, Value::Null).await;
    let txid = closing.ok().await["close_pending"]["txid"].take();
    assert_eq!(alice.get("/v1/channels/pending").await["total_limbo_balance"], "63772");
    mine(&bench, 1).await;
    let closed = closing.ok().await["chan_close"].take();
    assert_eq!(
        [&closed["closing_txid"], &closed["remote_close_output"]["amount_sat"]],
        [&txid, &json!("35000")]
    );
    assert!(closing.next().await.is_none());
    assert_events(&mut events, &["INACTIVE", "CLOSED", "FULLY_RESOLVED"]).await;
    let summary = alice.get("/v1/channels/closed?cooperative=true").await["channels"][0].take();
    assert_eq!(summary["settled_balance"], closed["local_close_output"]["amount_sat"]);
    assert_eq!(summary["chan_id"], channel["chan_id"]);
}

#[tokio::test]
async fn a_close_by_force_is_pending_with_its_htlc_until_the_coins_are_free() {
    let bench = Bench::line().await;
    let alice = App::open(&bench, "alice").await;
    let held =
        bench.ok("create_invoice", json!({"nodeName": "bob", "amount": 9_000, "hold": true})).await;
    bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": held["invoice"]})).await;
    let route = closing_route(&alice).await;
    alice
        .rest_stream("DELETE", &route, Value::Null)
        .await
        .next()
        .await
        .unwrap()
        .unwrap_err()
        .assert_is(2, "active htlcs: 1");
    alice.rest_stream("DELETE", &format!("{route}?force=true"), Value::Null).await.ok().await;
    mine(&bench, 1).await;

    let forced =
        alice.get("/v1/channels/pending").await["pending_force_closing_channels"][0].take();
    assert_eq!(forced["blocks_til_maturity"], 144);
    let htlc = &forced["pending_htlcs"][0];
    assert_eq!(htlc["amount"], "9000");
    assert!(
        htlc["outpoint"].as_str().unwrap().starts_with(forced["closing_txid"].as_str().unwrap())
    );
    assert_eq!(alice.get("/v1/channels/closed").await["channels"], json!([]));

    // The HTLC's lock is up to 250 blocks, and its claim then waits 144 more.
    mine(&bench, 450).await;
    assert_eq!(alice.get("/v1/channels/pending").await["total_limbo_balance"], "0");
    let closed = alice.get("/v1/channels/closed").await["channels"].take();
    assert_eq!(column(&closed, "close_type"), json!(["LOCAL_FORCE_CLOSE"]));
    assert_eq!(closed[0]["resolutions"][0]["outcome"], "CLAIMED");
    let bob = App::open(&bench, "bob").await;
    assert_eq!(
        bob.get("/v1/channels/closed").await["channels"][0]["close_type"],
        "REMOTE_FORCE_CLOSE"
    );
}

#[tokio::test]
async fn a_close_that_need_not_wait_follows_the_last_payment() {
    let bench = Bench::line().await;
    let alice = App::open(&bench, "alice").await;
    let held =
        bench.ok("create_invoice", json!({"nodeName": "bob", "amount": 9_000, "hold": true})).await;
    bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": held["invoice"]})).await;
    let route = format!("{}?no_wait=true&sat_per_vbyte=7", closing_route(&alice).await);
    let mut closing = alice.rest_stream("DELETE", &route, Value::Null).await;
    assert_eq!(closing.ok().await["close_instant"]["num_pending_htlcs"], 1);
    bench
        .ok("settle_invoice", json!({"nodeName": "bob", "paymentHash": held["paymentHash"]}))
        .await;
    closing.ok().await;
    let waiting = alice.get("/v1/channels/pending").await["waiting_close_channels"][0].take();
    let closing = bench.ok("get_transaction", json!({"txid": waiting["closing_txid"]})).await;
    assert_eq!(closing["fee"].as_u64().unwrap() / closing["vbytes"].as_u64().unwrap(), 7);
}

#[tokio::test]
async fn a_zero_conf_channel_is_listed_under_its_alias_until_it_is_mined() {
    let (bench, alice, mut order) = connected().await;
    order["zero_conf"] = true.into();
    order["commitment_type"] = "ANCHORS".into();
    let mut opening = alice.rest_stream("POST", "/v1/channels/stream", order).await;
    opening.ok().await;
    assert!(opening.ok().await["chan_open"].is_object());
    let unmined = alice.get("/v1/channels?active_only=true").await["channels"][0].take();
    assert_eq!(
        [&unmined["chan_id"], &unmined["zero_conf_confirmed_scid"]],
        [&unmined["alias_scids"][0], &json!("0")]
    );
    mine(&bench, 1).await;
    let mined = alice.get("/v1/channels").await["channels"][0].take();
    assert_eq!(mined["chan_id"], mined["zero_conf_confirmed_scid"]);
}

#[tokio::test]
async fn a_bad_or_unsupported_channel_is_refused() {
    let (_bench, alice, order) = connected().await;
    for (field, value, code, words) in [
        (
            "local_funding_amount",
            json!(2_000_000),
            2,
            "need 0.02000000 BTC only have 0.00999831 BTC",
        ),
        ("local_funding_amount", json!(i64::MAX), 2, ""),
        ("push_sat", json!(-1), 2, "negative"),
        ("push_sat", json!(99_999), 2, "can be pushed"),
        ("min_htlc_msat", json!(i64::MAX), 2, "not opened"),
        ("remote_csv_delay", json!(6), 12, "under 144"),
        ("max_local_csv", json!(100), 2, "not opened"),
        ("commitment_type", json!("SIMPLE_TAPROOT"), 12, "real LND"),
        ("fund_max", json!(true), 12, "fund_max"),
    ] {
        let mut order = order.clone();
        order[field] = value;
        alice.rest("POST", "/v1/channels", order).await.unwrap_err().assert_is(code, words);
    }
    assert_eq!(alice.get("/v1/balance/blockchain").await["confirmed_balance"], "1000000");
    assert_eq!(alice.get("/v1/channels/pending").await["pending_open_channels"], json!([]));
}

#[tokio::test]
async fn a_peer_comes_and_goes_with_events_at_both_ends() {
    let (bench, alice, _) = connected().await;
    let bob = App::open(&bench, "bob").await;
    let mut events = bob.rest_stream("GET", "/v1/peers/subscribe", Value::Null).await;
    assert_eq!(column(&bob.get("/v1/peers").await["peers"], "inbound"), json!([true]));
    let order = json!({"addr": {"pubkey": bob.node["pubkey"], "host": "bob"}});
    alice
        .rest("POST", "/v1/peers", order.clone())
        .await
        .unwrap_err()
        .assert_is(2, "already connected");

    let route = format!("/v1/peers/{}", bob.node["pubkey"].as_str().unwrap());
    alice.rest("DELETE", &route, Value::Null).await.unwrap();
    assert_eq!(events.ok().await, json!({"pub_key": alice.node["pubkey"], "type": "PEER_OFFLINE"}));
    alice.rest("DELETE", &route, Value::Null).await.unwrap_err().assert_is(2, "is not connected");
    alice.post("/v1/peers", order).await;
    assert_eq!(events.ok().await["type"], "PEER_ONLINE");
}

#[tokio::test]
async fn a_node_of_another_network_is_dialled_and_given_a_channel() {
    let (_bench, alice, mut order) = connected().await;
    let other = Bench::started(1, 1).await;
    let stranger = App::open(&other, "alice").await;
    let key = stranger.node["pubkey"].as_str().unwrap();
    let host = format!("localhost:{}", stranger.node["ports"]["p2p"]);
    alice.post("/v1/peers", json!({"addr": {"pubkey": key, "host": host}})).await;
    order["node_pubkey"] = base64(&hex::decode(key).unwrap()).into();
    alice.post("/v1/channels", order).await;
    let pending = stranger.get("/v1/channels/pending").await["pending_open_channels"].take();
    assert_eq!(pending[0]["channel"]["local_balance"], "30000");

    alice.rest("DELETE", &format!("/v1/peers/{key}"), Value::Null).await.unwrap();
    assert_eq!(alice.get("/v1/peers").await["peers"].as_array().unwrap().len(), 1);
}
