//! Listing and waiting for invoices, what invoices and payments can carry, and payment faults.

use std::pin::pin;
use std::time::Duration;

use hawser_core::ErrorCode::{Cancelled, InvalidState, ValidationError};
use tokio_util::sync::CancellationToken;

use super::*;

/// A preimage, and its hash.
const PREIMAGE: &str = "0000000000000000000000000000000000000000000000000000000000000000";
const HASH: &str = "66687aadf862bd776c8fc18b8e9f8e20089714856ee233b3902a591d0d5f2925";

impl Bench {
    /// Calls a tool on carol.
    async fn at_carol(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["nodeName"] = "carol".into();
        self.ok(tool, arguments).await
    }

    async fn pay_made(&self, made: &Value) -> Value {
        self.ok("pay_invoice", json!({"fromNode": "alice", "invoice": made["invoice"]})).await
    }

    async fn payment_status(&self, hash: &Value) -> Value {
        self.ok("list_payments", json!({"paymentHash": hash})).await["payments"][0]["status"].take()
    }

    /// Starts to list carol's invoices, sees that this waits, and then runs `meanwhile`.
    async fn wait_during(
        &self,
        mut arguments: Value,
        call: Call,
        meanwhile: impl AsyncFnOnce(),
    ) -> Result<Value, ToolError> {
        arguments["nodeName"] = "carol".into();
        arguments["waitSeconds"] = 600.into();
        let mut waiting = pin!(self.call("list_invoices", arguments, call));
        let early = tokio::time::timeout(Duration::from_millis(400), &mut waiting).await;
        assert!(early.is_err(), "it did not wait: {early:?}");
        tokio::join!(waiting, meanwhile()).0
    }
}

#[tokio::test]
async fn each_status_is_listed_and_outlasts_a_restart() {
    let bench = Bench::line().await;
    bench.at_carol("create_invoice", json!({"amount": 1, "expiry": 60})).await;
    let cancelled = bench.at_carol("create_invoice", json!({"amount": 2})).await;
    bench.at_carol("cancel_invoice", json!({"paymentHash": cancelled["paymentHash"]})).await;
    let order = json!({"fromNode": "alice", "invoice": cancelled["invoice"]});
    bench.refused("pay_invoice", order, InvalidState, "cancelled").await;
    let paid = bench.pay("alice", "carol", 3).await;
    bench
        .pay_made(&bench.at_carol("create_invoice", json!({"amount": 4, "hold": true})).await)
        .await;
    bench.invoice("carol", 5).await;
    bench.ok("advance_time", json!({"seconds": 61})).await;

    let bench = bench.reopened(drop).await;
    let all = bench.at_carol("list_invoices", json!({})).await["invoices"].take();
    assert_eq!(column(&all, "status"), json!(["open", "held", "settled", "cancelled", "expired"]));
    assert_eq!(column(&all, "receivedMsat"), json!([0, 4_000, 3_000, 0, 0]));
    assert_eq!(column(&all, "preimage"), json!([null, null, paid["preimage"], null, null]));
    for invoice in all.as_array().unwrap() {
        for key in ["status", "paymentHash"] {
            let found = bench.at_carol("list_invoices", json!({key: invoice[key]})).await;
            assert_eq!(found, json!({"total": 1, "invoices": [invoice]}));
        }
    }
    assert_eq!(bench.at_carol("list_invoices", json!({"paymentHash": HASH})).await["total"], 0);
    for tool in ["list_invoices", "list_payments"] {
        let short = json!({"nodeName": "carol", "paymentHash": "ab"});
        bench.refused(tool, short, ValidationError, "64 hex digits").await;
    }
    let hash = paid["paymentHash"].as_str().unwrap().to_uppercase();
    let payments = bench.ok("list_payments", json!({"paymentHash": hash})).await;
    assert_eq!(column(&payments["payments"], "amountMsat"), json!([3_000]));
}

#[tokio::test]
async fn long_invoices_come_in_pages_that_fit_a_result() {
    let bench = Bench::line().await;
    for sats in 1..=30 {
        bench
            .at_carol("create_invoice", json!({"amount": sats, "memo": "\u{1}".repeat(639)}))
            .await;
    }
    let mut amounts = Vec::new();
    while amounts.len() < 30 {
        let page = bench.at_carol("list_invoices", json!({"offset": amounts.len()})).await;
        assert!(page.to_string().len() < 50_000);
        amounts.extend(column(&page["invoices"], "amountMsat").as_array().unwrap().clone());
        assert_eq!(page["omitted"].is_string(), amounts.len() < 30);
    }
    assert_eq!(amounts, Vec::from_iter((1..=30).rev().map(|sats| sats * 1000)));
}

#[tokio::test]
async fn a_wait_lets_other_calls_run_and_ends_with_what_it_waited_for() {
    let bench = Bench::line().await;
    bench.pay("alice", "carol", 1).await;
    let made = bench.at_carol("create_invoice", json!({"amount": 2, "hold": true})).await;
    let hash = json!({"paymentHash": made["paymentHash"]});
    let held = json!({"status": "held"});
    let pay = async || drop(bench.pay_made(&made).await);
    let listed = bench.wait_during(held, Call::default(), pay).await.unwrap();
    assert_eq!(column(&listed["invoices"], "amountMsat"), json!([2_000]));
    let settle = async || drop(bench.at_carol("settle_invoice", hash.clone()).await);
    let listed = bench.wait_during(hash.clone(), Call::default(), settle).await.unwrap();
    assert_eq!(
        (&listed["invoices"][0]["status"], &listed["warning"]),
        (&json!("settled"), &Value::Null)
    );
    let pay = async || drop(bench.pay("alice", "carol", 3).await);
    assert_eq!(bench.wait_during(json!({}), Call::default(), pay).await.unwrap()["total"], 3);
}

#[tokio::test]
async fn a_wait_in_vain_ends_at_its_time_a_cancellation_a_restore_or_an_expiry() {
    let bench = Bench::line().await;
    let made = bench.at_carol("create_invoice", json!({"amount": 2})).await;
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    let hash = || json!({"paymentHash": made["paymentHash"]});
    let brief = json!({"paymentHash": made["paymentHash"], "waitSeconds": 1});
    let listed = bench.at_carol("list_invoices", brief).await;
    assert!(listed["invoices"][0]["status"] == "open" && listed["warning"].is_string(), "{listed}");

    let token = CancellationToken::new();
    let ended = bench.wait_during(hash(), Call::new(token.clone()), async || token.cancel()).await;
    assert_eq!(ended.unwrap_err().code, Cancelled);
    let restore = async || drop(bench.ok("restore_snapshot", json!({"snapshot": "start"})).await);
    let ended = bench.wait_during(hash(), Call::default(), restore).await;
    assert!(ended.unwrap_err().message.contains("restored"));
    let expire = async || drop(bench.ok("advance_time", json!({"seconds": 86_400})).await);
    let listed = bench.wait_during(hash(), Call::default(), expire).await.unwrap();
    assert!(listed["invoices"][0]["status"] == "expired" && listed["warning"].is_string());
}

#[tokio::test]
async fn millisatoshis_are_asked_paid_and_reported_exactly() {
    let bench = Bench::line().await;
    let terms = json!({"amountMsat": 1_500, "preimage": PREIMAGE, "hold": true});
    let made = bench.at_carol("create_invoice", terms).await;
    assert_eq!(made["message"], "carol asks for 1500 msat.");
    assert_eq!((&made["amount"], &made["paymentHash"]), (&Value::Null, &json!(HASH)));
    assert_eq!(bench.pay_made(&made).await["message"], "Pending 1500 msat: alice → bob → carol.");
    let settled = bench.at_carol("settle_invoice", json!({"paymentHash": HASH})).await;
    assert_eq!(
        (&settled["message"], &settled["preimage"]),
        (&json!("carol took 1500 msat."), &json!(PREIMAGE))
    );

    let open = bench.at_carol("create_invoice", json!({})).await["invoice"].take();
    let order = json!({"fromNode": "alice", "invoice": open, "amountMsat": 2_001});
    assert_eq!(bench.ok("pay_invoice", order).await["amountMsat"], 2_001);
    for (amounts, words) in [
        (json!({"amount": 1, "amountMsat": 1}), "only one of them"),
        (json!({"amountMsat": u64::MAX}), "more than can exist"),
        (json!({}), "amount or amountMsat is required"),
    ] {
        let mut order = amounts;
        (order["fromNode"], order["toNode"]) = ("alice".into(), "bob".into());
        bench.refused("send_keysend", order, ValidationError, words).await;
    }
}

#[tokio::test]
async fn a_decoded_invoice_shows_its_description_hash_and_route_hints() {
    let bench = Bench::started(3, 1).await;
    let private = json!({"fromNode": "bob", "toNode": "carol", "sats": 100_000, "isPrivate": true});
    bench.ok("open_channel", private).await;
    let made =
        bench.at_carol("create_invoice", json!({"memo": "note", "descriptionHash": HASH})).await;
    let decoded = bench.ok("decode_invoice", json!({"invoice": made["invoice"]})).await;
    assert_eq!((&decoded["memo"], &decoded["descriptionHash"]), (&json!(""), &json!(HASH)));
    let bobs = bench.ok("decode_invoice", json!({"invoice": bench.invoice("bob", 1).await})).await;
    assert_eq!(column(&decoded["routeHints"][0], "pubkey"), json!([bobs["destination"]]));
}

#[tokio::test]
async fn a_keysend_keeps_to_its_fee_limit_and_delivers_its_records() {
    let bench = Bench::line().await;
    let records = json!([{"type": 65_536, "value": "c0ffee"}]);
    let order = |limit: u64, records: &Value| {
        json!({"fromNode": "alice", "toNode": "carol", "amount": 7, "preimage": PREIMAGE,
            "feeLimitMsat": limit, "customRecords": records})
    };
    bench.refused("send_keysend", order(0, &records), InvalidState, "limit").await;
    for (records, words) in [
        (json!([{"type": 1, "value": ""}]), "below 65536"),
        (json!([{"type": 65_536, "value": "tea"}]), "not in hex"),
        (json!([records[0], records[0]]), "given twice"),
        (json!([{"type": 65_536, "value": "00".repeat(2_000)}]), "onion"),
    ] {
        let outcome = bench.call("send_keysend", order(5_000, &records), Call::default()).await;
        let error = outcome.unwrap_err();
        assert!(error.message.contains(words), "{error:?}");
    }
    bench.ok("send_keysend", order(5_000, &records)).await;
    let listed = bench.at_carol("list_invoices", json!({"paymentHash": HASH})).await;
    assert_eq!(listed["invoices"][0]["customRecords"], records);
}

#[tokio::test]
async fn payments_fail_or_stall_at_the_chosen_node_until_released() {
    let bench = Bench::line().await;
    let keysend = json!({"fromNode": "alice", "toNode": "carol", "amount": 9});
    for node in ["bob", "carol"] {
        bench.ok("set_payment_fault", json!({"nodeName": node, "fault": "fail", "count": 2})).await;
        for _ in 0..2 {
            let words = format!("{node} was told to fail it");
            bench.refused("send_keysend", keysend.clone(), InvalidState, &words).await;
        }
        assert_eq!(bench.ok("send_keysend", keysend.clone()).await["status"], "succeeded");

        for (fail, status) in [(false, "succeeded"), (true, "failed")] {
            bench.ok("set_payment_fault", json!({"nodeName": node, "fault": "stall"})).await;
            let hash = bench.ok("send_keysend", keysend.clone()).await["paymentHash"].take();
            assert_eq!(bench.payment_status(&hash).await, "pending");
            let released =
                bench.ok("release_payments", json!({"nodeName": node, "fail": fail})).await;
            assert_eq!(released["paymentHashes"], json!([hash]));
            assert_eq!(bench.payment_status(&hash).await, status);
        }
    }
}
