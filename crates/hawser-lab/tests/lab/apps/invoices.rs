//! Invoices over LND's API.

use super::*;

pub(super) fn base64(bytes: &[u8]) -> String {
    ::base64::Engine::encode(&::base64::engine::general_purpose::STANDARD, bytes)
}

/// The SHA-256 hash of 32 bytes of 7.
pub(super) const HASH_OF_SEVENS: &str =
    "4bb06f8e4e3a7715d201d573d0aa423762e55dabd61a2c02278fa56cc6d294e0";

pub(super) fn hash_of_sevens() -> String {
    base64(&hex::decode(HASH_OF_SEVENS).unwrap())
}

async fn pay(bench: &Bench, added: &Value) {
    let order = json!({"fromNode": "alice", "invoice": added["payment_request"]});
    bench.ok("pay_invoice", order).await;
}

fn states(events: &[Value]) -> Vec<String> {
    let text = |event: &Value, field| event[field].as_str().unwrap().to_owned();
    events.iter().map(|it| format!("{} {}", text(it, "add_index"), text(it, "state"))).collect()
}

#[tokio::test]
async fn an_invoice_is_found_again_with_its_payment() {
    let bench = Bench::line().await;
    let carol = App::open(&bench, "carol").await.with_macaroon("invoiceMacaroon");
    let terms = json!({"memo": "tea", "value_msat": "1500", "r_preimage": base64(&[7; 32])});
    let added = carol.post("/v1/invoices", terms.clone()).await;
    assert_eq!([&added["r_hash"], &added["add_index"]], [&hash_of_sevens(), "1"]);
    let again = carol.rest("POST", "/v1/invoices", terms).await.unwrap_err();
    again.assert_is(2, "invoice with payment hash already exists");
    pay(&bench, &added).await;

    let invoice = carol.get(&format!("/v1/invoice/{HASH_OF_SEVENS}")).await;
    let fields = ["state", "memo", "value", "amt_paid_msat", "settle_index", "cltv_expiry"];
    assert_eq!(fields.map(|it| &invoice[it]), ["SETTLED", "tea", "1", "1500", "1", "80"]);
    assert_eq!(column(&invoice["htlcs"], "amt_msat"), json!(["1500"]));
    let by_secret = json!({"payment_addr": added["payment_addr"]});
    let found = carol.grpc("invoicesrpc.Invoices/LookupInvoiceV2", by_secret).await.unwrap();
    assert_eq!(found["r_hash"], added["r_hash"]);
    let unknown = format!("/v1/invoice/{}", "00".repeat(32));
    carol
        .rest("GET", &unknown, Value::Null)
        .await
        .unwrap_err()
        .assert_is(5, "unable to locate invoice");
}

#[tokio::test]
async fn a_bad_invoice_is_refused_in_lnds_words() {
    let bench = Bench::started(1, 1).await;
    let alice = App::open(&bench, "alice").await;
    for (terms, code, words) in [
        (json!({"value": "1", "value_msat": "1000"}), 2, "mutually exclusive"),
        (json!({"value": "-1"}), 2, "negative"),
        (json!({"value": i64::MAX.to_string()}), 2, "is too large, max is 10 BTC"),
        (json!({"description_hash": base64(b"short")}), 2, "description hash is 5 bytes"),
        (json!({"r_preimage": base64(b"short")}), 2, "invalid preimage length of 5"),
        (json!({"r_hash": hash_of_sevens()}), 2, "r_hash is not the hash of r_preimage"),
        (json!({"r_hash": hash_of_sevens(), "r_preimage": base64(&[8; 32])}), 2, "r_hash is not"),
        (json!({"expiry": "99999999999"}), 2, "greater than max expiry"),
        (json!({"cltv_expiry": "20"}), 12, "42 to 2000 blocks"),
        (json!({"is_amp": true}), 12, "real LND"),
    ] {
        alice.rest("POST", "/v1/invoices", terms).await.unwrap_err().assert_is(code, words);
    }
    assert_eq!(alice.get("/v1/invoices").await["invoices"], json!([]));
}

#[tokio::test]
async fn a_preimage_may_come_with_its_hash() {
    let bench = Bench::line().await;
    let terms = json!({"r_preimage": base64(&[7; 32]), "r_hash": hash_of_sevens()});
    let added = App::open(&bench, "carol").await.post("/v1/invoices", terms).await;
    assert_eq!(added["r_hash"], hash_of_sevens());
}

#[tokio::test]
async fn invoices_are_paged_in_both_directions() {
    let bench = Bench::line().await;
    let carol = App::open(&bench, "carol").await;
    for sats in 1..=5 {
        let added = carol.post("/v1/invoices", json!({"value": sats})).await;
        if sats == 4 {
            pay(&bench, &added).await;
        }
    }
    for (query, expected) in [
        ("num_max_invoices=2", json!(["1", "2"])),
        ("num_max_invoices=2&index_offset=2", json!(["3", "4"])),
        ("num_max_invoices=2&reversed=true", json!(["4", "5"])),
        ("num_max_invoices=2&reversed=true&index_offset=4", json!(["2", "3"])),
        ("reversed=true&index_offset=1", json!([])),
        ("index_offset=18446744073709551615", json!([])),
        ("index_offset=2&pending_only=true", json!(["3", "5"])),
        ("creation_date_end=1", json!([])),
    ] {
        let page = carol.get(&format!("/v1/invoices?{query}")).await;
        assert_eq!(column(&page["invoices"], "add_index"), expected, "{query}");
    }
}

#[tokio::test]
async fn a_subscription_resumes_by_index_after_the_lab_restarts() {
    let bench = Bench::line().await;
    let carol = App::open(&bench, "carol").await;
    let mut live = carol.rest_stream("GET", "/v1/invoices/subscribe", Value::Null).await;
    pay(&bench, &carol.post("/v1/invoices", json!({"value": 1})).await).await;
    assert_eq!(states(&[live.ok().await, live.ok().await]), ["1 OPEN", "1 SETTLED"]);
    pay(&bench, &carol.post("/v1/invoices", json!({"value": 2})).await).await;

    let bench = bench.reopened(drop).await;
    let carol = App::open(&bench, "carol").await;
    let from = json!({"settle_index": 1});
    let mut resumed = carol.grpc_stream("lnrpc.Lightning/SubscribeInvoices", from).await;
    assert_eq!(states(&[resumed.ok().await]), ["2 SETTLED"]);
    bench.ok("send_keysend", json!({"fromNode": "alice", "toNode": "carol", "amount": 3})).await;
    let keysend = [resumed.ok().await, resumed.ok().await];
    assert_eq!(states(&keysend), ["3 OPEN", "3 SETTLED"]);
    assert_eq!(keysend[1]["is_keysend"], true);
}

#[tokio::test]
async fn a_hold_invoice_is_followed_to_its_end() {
    let bench = Bench::line().await;
    let carol = App::open(&bench, "carol").await;
    let added =
        carol.post("/v2/invoices/hodl", json!({"hash": hash_of_sevens(), "value": 9})).await;
    let watch = json!({"r_hash": hash_of_sevens()});
    let mut events = carol.grpc_stream("invoicesrpc.Invoices/SubscribeSingleInvoice", watch).await;
    assert_eq!(events.ok().await["state"], "OPEN");
    let preimage = json!({"preimage": base64(&[7; 32])});
    let early = carol.rest("POST", "/v2/invoices/settle", preimage.clone()).await;
    early.unwrap_err().assert_is(2, "invoice still open");

    pay(&bench, &added).await;
    assert_eq!(events.ok().await["state"], "ACCEPTED");
    for _ in 0..2 {
        carol.post("/v2/invoices/settle", preimage.clone()).await;
    }
    assert_eq!(events.ok().await["state"], "SETTLED");
    assert!(events.next().await.is_none());
    let late =
        carol.rest("POST", "/v2/invoices/cancel", json!({"payment_hash": hash_of_sevens()})).await;
    late.unwrap_err().assert_is(2, "invoice already settled");
}

#[tokio::test]
async fn an_invoice_that_expires_or_holds_too_long_is_cancelled() {
    let bench = Bench::line().await;
    let carol = App::open(&bench, "carol").await;
    let plain = carol.post("/v1/invoices", json!({"value": 9, "expiry": 600})).await;
    let held = carol.post("/v2/invoices/hodl", json!({"hash": hash_of_sevens(), "value": 9})).await;
    pay(&bench, &held).await;
    let watch = json!({"r_hash": plain["r_hash"]});
    let mut events = carol.grpc_stream("invoicesrpc.Invoices/SubscribeSingleInvoice", watch).await;
    assert_eq!(events.ok().await["state"], "OPEN");
    bench.ok("advance_time", json!({"seconds": 600})).await;
    assert_eq!(events.ok().await["state"], "CANCELED");

    bench.ok("mine_blocks", json!({"blocks": 200})).await;
    let invoices = carol.get("/v1/invoices").await["invoices"].take();
    assert_eq!(column(&invoices, "state"), json!(["CANCELED", "CANCELED"]));
}
