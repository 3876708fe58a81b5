//! Payments and routes over LND's API.

use super::invoices::{HASH_OF_SEVENS, base64, hash_of_sevens};
use super::*;

const SEND: &str = "routerrpc.Router/SendPaymentV2";

async fn key_of(app: &App) -> String {
    app.get("/v1/getinfo").await["identity_pubkey"].as_str().unwrap().to_owned()
}

fn key_bytes(key: &str) -> String {
    base64(&hex::decode(key).unwrap())
}

fn order(invoice: &Value, fee_limit_sat: u64) -> Value {
    json!({"payment_request": invoice, "fee_limit_sat": fee_limit_sat, "no_inflight_updates": true})
}

#[tokio::test]
async fn a_payment_keeps_to_its_fee_limit_and_is_made_once() {
    let bench = Bench::line().await;
    let alice = App::open(&bench, "alice").await;
    let invoice = bench.invoice("carol", 2_000).await;
    let failed = alice.grpc(SEND, order(&invoice, 0)).await.unwrap();
    assert_eq!(
        [&failed["status"], &failed["failure_reason"]],
        ["FAILED", "FAILURE_REASON_NO_ROUTE"]
    );
    let all = "/v1/payments?include_incomplete=true";
    assert_eq!(alice.get(all).await["payments"], json!([failed]));
    assert_eq!(alice.get("/v1/payments").await["payments"], json!([]));

    let with_updates = json!({"payment_request": invoice, "fee_limit_msat": 1_000});
    let mut updates = alice.rest_stream("POST", "/v2/router/send", with_updates).await;
    assert_eq!(updates.ok().await["status"], "IN_FLIGHT");
    let paid = updates.ok().await;
    assert_eq!(
        [&paid["status"], &paid["fee_msat"], &paid["payment_request"]],
        [&json!("SUCCEEDED"), &json!("1000"), &invoice]
    );
    let hops = &paid["htlcs"][0]["route"]["hops"];
    assert_eq!(column(hops, "fee_msat"), json!(["1000", "0"]));
    assert_eq!(column(hops, "amt_to_forward"), json!(["2000", "2000"]));
    assert!(updates.next().await.is_none());

    alice.grpc(SEND, order(&invoice, 9)).await.unwrap_err().assert_is(6, "invoice is already paid");
    assert_eq!(alice.get(all).await["payments"], json!([paid]));
    let large = bench.invoice("carol", 500_000).await;
    let failed = alice.grpc(SEND, order(&large, 9)).await.unwrap();
    assert_eq!(failed["failure_reason"], "FAILURE_REASON_INSUFFICIENT_BALANCE");
}

#[tokio::test]
async fn a_keysend_carries_its_custom_records() {
    let bench = Bench::line().await;
    let (alice, carol) = (App::open(&bench, "alice").await, App::open(&bench, "carol").await);
    let records = json!({"34349334": base64(b"hello"), "5482373484": base64(&[7; 32])});
    let keysend = json!({
        "dest": key_bytes(&key_of(&carol).await), "amt_msat": 1_234, "payment_hash": hash_of_sevens(),
        "dest_custom_records": records, "dest_features": ["TLV_ONION_REQ"],
        "fee_limit_msat": i64::MAX.to_string(), "no_inflight_updates": true,
    });
    assert_eq!(alice.grpc(SEND, keysend).await.unwrap()["payment_preimage"], "07".repeat(32));
    let received = carol.get(&format!("/v1/invoice/{HASH_OF_SEVENS}")).await;
    assert_eq!(
        [&received["amt_paid_msat"], &received["htlcs"][0]["custom_records"]],
        [&json!("1234"), &records]
    );
}

#[tokio::test]
async fn a_held_payment_is_tracked_until_it_fails() {
    let bench = Bench::line().await;
    let (alice, carol) = (App::open(&bench, "alice").await, App::open(&bench, "carol").await);
    let by_hash = json!({"payment_hash": hash_of_sevens()});
    let track = || alice.grpc_stream("routerrpc.Router/TrackPaymentV2", by_hash.clone());
    track().await.next().await.unwrap().unwrap_err().assert_is(5, "payment isn't initiated");
    let ends = "/v2/router/payments?no_inflight_updates=true";
    let mut all = alice.rest_stream("GET", ends, Value::Null).await;

    let held = carol.post("/v2/invoices/hodl", json!({"hash": hash_of_sevens(), "value": 9})).await;
    let order = order(&held["payment_request"], 9);
    let mut sending = alice.rest_stream("POST", "/v2/router/send", order.clone()).await;
    let mut tracking = track().await;
    assert_eq!(tracking.ok().await["htlcs"][0]["status"], "IN_FLIGHT");
    alice.grpc(SEND, order).await.unwrap_err().assert_is(6, "payment is in transition");

    carol.post("/v2/invoices/cancel", by_hash.clone()).await;
    for updates in [&mut sending, &mut tracking, &mut all] {
        let failed = updates.ok().await;
        assert_eq!(failed["failure_reason"], "FAILURE_REASON_INCORRECT_PAYMENT_DETAILS");
        assert_eq!(failed["htlcs"][0]["failure"]["failure_source_index"], 2);
    }
}

#[tokio::test]
async fn a_queried_route_is_probed_and_then_paid() {
    let bench = Bench::line().await;
    let (alice, carol) = (App::open(&bench, "alice").await, App::open(&bench, "carol").await);
    let query = format!("/v1/graph/routes/{}/500", key_of(&carol).await);
    let mut route = alice.get(&query).await["routes"][0].take();
    assert_eq!(
        [&route["total_amt_msat"], &route["hops"][0]["chan_capacity"]],
        ["501000", "100000"]
    );
    let too_dear = format!("{query}?fee_limit.fixed_msat=999");
    alice
        .rest("GET", &too_dear, Value::Null)
        .await
        .unwrap_err()
        .assert_is(2, "unable to find a path");

    let send = |hash: &Value, route: &Value| {
        alice.post("/v2/router/route/send", json!({"payment_hash": hash, "route": route}))
    };
    let probe = send(&json!(hash_of_sevens()), &route).await["failure"].take();
    assert_eq!(
        [&probe["code"], &probe["failure_source_index"]],
        [&json!("INCORRECT_OR_UNKNOWN_PAYMENT_DETAILS"), &json!(2)]
    );
    let added = carol.post("/v1/invoices", json!({"value": 500})).await;
    route["hops"][1]["mpp_record"] =
        json!({"payment_addr": added["payment_addr"], "total_amt_msat": "500000"});
    let attempt = send(&added["r_hash"], &route).await;
    route["first_hop_amount_msat"] = route["total_amt_msat"].clone();
    assert_eq!([&attempt["status"], &attempt["route"]], [&json!("SUCCEEDED"), &route]);
}

#[tokio::test]
async fn a_node_rebalances_only_when_allowed_to_pay_itself() {
    let bench = Bench::line().await;
    bench.open("carol", "alice", 100_000).await;
    let alice = App::open(&bench, "alice").await;
    let mut order = order(&bench.invoice("alice", 5_000).await, 9);
    alice.grpc(SEND, order.clone()).await.unwrap_err().assert_is(2, "self-payments not allowed");
    order["allow_self_payment"] = true.into();
    let paid = alice.grpc(SEND, order).await.unwrap();
    assert_eq!([&paid["status"], &paid["fee_msat"]], ["SUCCEEDED", "2000"]);
}

#[tokio::test]
async fn the_older_call_gives_a_failure_as_a_word() {
    let bench = Bench::line().await;
    let alice = App::open(&bench, "alice").await;
    let order = json!({"payment_request": bench.invoice("carol", 100).await});
    let paid = alice.post("/v1/channels/transactions", order.clone()).await;
    assert_eq!([&paid["payment_error"], &paid["payment_route"]["total_fees"]], ["", "1"]);
    let again = alice.post("/v1/channels/transactions", order).await;
    assert_eq!(again["payment_error"], "invoice is already paid");
}
