//! Every kind of write on `/v1`, under every fault, at a venue that may forget its keys.

use futures_util::future::join_all;
use hawser_core::ErrorCode::*;
use hawser_core::journal::{Durability, Filter, Outcome};
use hawser_testkit::hashlock::Fault::{self, *};
use hawser_testkit::hashlock::Seen;
use serde_json::{Value, json};

use crate::harness::*;
use crate::wallet;

const FAULTS: [Fault; 9] = [
    DropBefore,
    DropAfter,
    ErrorBefore,
    ErrorAfter,
    StoredErrorBefore,
    StoredErrorAfter,
    RestartAfter,
    HtmlPage,
    Late,
];

/// A call that is ready to be made, and a field of its result that shows that it worked.
struct Prepared {
    tool: &'static str,
    arguments: Value,
    proof: (&'static str, Value),
}

fn named(arguments: Value) -> Value {
    with(arguments, json!({"client_request_id": "one"}))
}

/// Opens a request, and gives the thread of its best bid with that bid's total.
async fn best_thread(harness: &Harness) -> (Value, Value) {
    let id = harness.ok("swap_quote", order(json!({}))).await["best_bid"]["quote_id"].clone();
    let total = harness.ok("get_thread", json!({"id": id})).await["thread"]["total"].clone();
    (id, total)
}

/// Asks for too much, and gives the thread with the maker's counter.
async fn countered_thread(harness: &Harness) -> (Value, Value) {
    let (id, _) = best_thread(harness).await;
    harness.ok("propose_price", json!({"id": id, "total": "8000"})).await;
    let total = harness.ok("get_thread", json!({"id": id})).await["thread"]["pendingTotal"].clone();
    (id, total)
}

async fn wallet_proof(harness: &Harness) -> Value {
    let text = harness.ok("wallet_proof_message", json!({"address": ADDRESS})).await;
    json!({"family": "evm", "address": ADDRESS, "message": text["message"], "signature": "0x01"})
}

async fn prepare(harness: &Harness, kind: &'static str) -> Prepared {
    let mut tool = kind;
    let (arguments, proof) = match kind {
        "create_rfq" => (order(json!({})), ("/amount", json!("2"))),
        "swap_cancel" => {
            let id = harness.ok("create_rfq", order(json!({}))).await["id"].clone();
            (json!({"swap_handle": id}), ("/status", json!("CANCELLED")))
        }
        "quote_rfq" => {
            let id = harness.open_eth_request().await["id"].clone();
            (json!({"id": id, "total": "6993"}), ("/total", json!("6993")))
        }
        "swap_execute" => {
            let id = harness.ok("create_rfq", order(json!({}))).await["id"].clone();
            (json!({"swap_handle": id, "limit_price": "3400"}), ("/status", json!("ACCEPTED")))
        }
        "propose_price" => {
            let (id, _) = best_thread(harness).await;
            harness.fake.silence_traders(true);
            (json!({"id": id, "total": "8000"}), ("/thread/pendingTotal", json!("8000")))
        }
        "accept_terms" => {
            let (id, total) = best_thread(harness).await;
            (json!({"id": id, "total": total}), ("/swap/get/amount", total))
        }
        "accept_proposal" => {
            let (id, total) = countered_thread(harness).await;
            (json!({"id": id, "total": total, "accept": true}), ("/swap/get/amount", total))
        }
        "take_proposal" => {
            tool = "accept_proposal";
            let (id, total) = countered_thread(harness).await;
            (json!({"id": id, "total": total}), ("/thread/total", total))
        }
        "set_swap_address" => {
            let id = harness.agree(order(json!({}))).await;
            let arguments = json!({"id": id, "chain": "ethereum", "leg": "a", "address": ADDRESS});
            (arguments, ("/swap/get/payoutAddress", json!(ADDRESS)))
        }
        "prove_wallet" => (wallet_proof(harness).await, ("/proven", json!(true))),
        "remove_wallet_proof" => {
            harness.ok("prove_wallet", wallet_proof(harness).await).await;
            (json!({"address": ADDRESS}), ("/proven", json!(false)))
        }
        other => panic!("{other}"),
    };
    Prepared { tool, arguments: named(arguments), proof }
}

/// Checks that of the requests in `seen` exactly one write took effect, and that the venue was read
/// between any two writes.
fn assert_once_and_read_back(seen: &[Seen], case: &str) {
    assert_eq!(seen.iter().filter(|seen| seen.took_effect).count(), 1, "{case}: {seen:#?}");
    assert_read_between_writes(seen, case);
}

fn assert_read_between_writes(seen: &[Seen], case: &str) {
    assert!(seen.windows(2).all(|pair| !(pair[0].is_write && pair[1].is_write)), "{case}");
}

async fn takes_effect_once(kind: &'static str, fault: Fault, forgets_keys: bool) {
    let case = format!("{kind}, {fault:?}, forgets keys: {forgets_keys}");
    let harness = Harness::new(LIVE_KEY);
    let Prepared { tool, arguments, proof: (field, value) } = prepare(&harness, kind).await;
    let before = harness.fake.seen().len();
    harness.fake.forget_keys(forgets_keys);
    harness.fake.fail_writes([fault]);
    let mut outcome = harness.call(tool, arguments.clone()).await;
    if kind == "create_rfq" && fault == Late {
        assert_eq!(outcome.unwrap_err().code, OutcomeUnknown, "{case}");
        harness.fake.finish_late_write();
        outcome = harness.call(tool, arguments.clone()).await;
    }
    let result = outcome.unwrap_or_else(|error| panic!("{case}: {error:?}"));
    assert_eq!(result.pointer(field), Some(&value), "{case}: {result}");
    assert_eq!(harness.ok(tool, arguments).await, result, "{case}");
    assert_once_and_read_back(&harness.fake.seen()[before..], &case);
}

/// Each fault, with whether the venue forgets its keys. A restart ends a request that is still
/// running, so no venue both forgets a key and finishes its write later.
fn possible_faults() -> impl Iterator<Item = (Fault, bool)> {
    let cases = FAULTS.into_iter().flat_map(|fault| [(fault, false), (fault, true)]);
    cases.filter(|case| *case != (Late, true))
}

async fn survives_every_fault(kind: &'static str) {
    // A new request is held even to the impossible case.
    let cases = possible_faults().chain((kind == "create_rfq").then_some((Late, true)));
    join_all(cases.map(|(fault, forgets)| takes_effect_once(kind, fault, forgets))).await;
}

macro_rules! takes_effect_once_under_every_fault {
    ($($kind:ident)*) => {$(
        #[tokio::test]
        async fn $kind() {
            survives_every_fault(stringify!($kind)).await;
        }
    )*};
}

takes_effect_once_under_every_fault!(
    create_rfq swap_cancel quote_rfq swap_execute propose_price accept_terms accept_proposal
    take_proposal set_swap_address prove_wallet remove_wallet_proof
);

#[tokio::test]
async fn a_broadcast_pays_once_under_every_fault() {
    let case = |(fault, forgets_keys): (Fault, bool)| async move {
        let case = format!("{fault:?}, forgets keys: {forgets_keys}");
        let (harness, id) = agreed_swap(order(json!({}))).await;
        let built = harness.ok("build_fund", json!({"id": id})).await;
        let before = harness.fake.seen().len();
        harness.fake.forget_keys(forgets_keys);
        harness.fake.fail_writes([fault]);
        let relay = wallet::sign(&built);
        let outcome = harness.call("broadcast_tx", relay.clone()).await;
        let seen = harness.fake.seen().split_off(before);
        assert_read_between_writes(&seen, &case);
        // A chain takes the same bytes any number of times, and runs them once.
        assert!(seen.iter().all(|it| !it.is_write || it.body["signed"] == relay["signed"]));
        let events = harness.ok("list_events", json!({})).await["events"].take();
        let fundings = events.as_array().unwrap().iter().filter(|it| it["type"] == "swap.funded");
        assert_eq!(fundings.count(), 2, "one for each leg: {case}");
        let recorded = harness.swap().await["give"]["fundTx"].clone();
        match outcome {
            Ok(result) => assert_eq!(result["txid"], recorded, "{case}"),
            Err(error) => assert_eq!(error.code, OutcomeUnknown, "{case}"),
        }
    };
    join_all(FAULTS.into_iter().flat_map(|fault| [(fault, false), (fault, true)]).map(case)).await;
}

#[tokio::test]
async fn a_broadcast_that_the_venue_shows_is_not_sent_again() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let signed = wallet::sign(&harness.ok("build_fund", json!({"id": id})).await);
    let before = harness.writes().len();
    harness.fake.fail_writes([RestartAfter]);
    let found = harness.ok("broadcast_tx", signed).await;
    assert_eq!(found["recovered"], true);
    assert_eq!(found["txid"], harness.swap().await["give"]["fundTx"]);
    let broadcasts = harness.writes().split_off(before);
    assert_eq!(broadcasts.iter().filter(|seen| seen.target == "POST /tx/broadcast").count(), 1);
}

#[tokio::test]
async fn a_funding_is_reserved_once_and_released_once_under_every_fault() {
    let case = |(fault, forgets_keys): (Fault, bool)| async move {
        let (harness, id) = agreed_swap(order(json!({}))).await;
        harness.fake.forget_keys(forgets_keys);
        for reserve in [true, false] {
            let before = harness.fake.seen().len();
            harness.fake.fail_writes_to("/fund-intent", [fault]);
            harness.ok("build_fund", json!({"id": id, "reserve": reserve})).await;
            let mut seen = harness.fake.seen().split_off(before);
            seen.retain(|seen| !seen.is_write || seen.target.contains("/fund-intent"));
            assert_once_and_read_back(&seen, &format!("{reserve}, {fault:?}, {forgets_keys}"));
        }
    };
    join_all(possible_faults().map(case)).await;
}

#[tokio::test]
async fn presigned_spends_are_stored_under_every_fault() {
    let case = |(fault, forgets_keys): (Fault, bool)| async move {
        let (harness, id) = agreed_swap(bitcoin_order()).await;
        harness.swap().await;
        harness.fake.silence_traders(true);
        harness.send("build_fund", &id).await;
        let step = json!({"id": id, "presign": true});
        let levels = harness.ok("build_claim", step.clone()).await["levels"].take();
        let signed: Vec<_> = levels.as_array().unwrap().iter().map(wallet::signatures).collect();
        let before = harness.writes().len();
        harness.fake.forget_keys(forgets_keys);
        harness.fake.fail_writes_to("/presign", [fault]);
        let result = harness.ok("build_claim", with(step, json!({"signed": signed}))).await;
        assert_eq!(result["stored"], true);
        // The venue shows nothing to read back, so every try must be the very same.
        let tries = harness.writes().split_off(before);
        assert!(tries.len() > 1 && tries.iter().all(|seen| seen.body == tries[0].body));
    };
    join_all(possible_faults().map(case)).await;
}

#[tokio::test]
async fn an_announced_funding_that_the_venue_shows_is_not_announced_again() {
    for (fault, is_shown, announcements) in [(RestartAfter, true, 1), (DropBefore, false, 2)] {
        let (harness, id) = agreed_swap(order(json!({}))).await;
        let is_announcement = |seen: &Seen| seen.body["txHash"] == TX;
        let has_arrived = std::sync::atomic::AtomicBool::new(false);
        harness.fake.rewrite(move |seen, reply| {
            use std::sync::atomic::Ordering::Relaxed;
            has_arrived.fetch_or(is_announcement(seen), Relaxed);
            if is_shown && has_arrived.load(Relaxed) && reply["swap"].is_object() {
                reply["swap"]["meta"] = json!({"fundIntent": {"b": {"at": "1", "txHash": TX}}});
            }
        });
        // The first write is the reservation, whose answer decides nothing.
        harness.fake.fail_writes([ErrorAfter, fault]);
        let report = harness.ok("build_fund", json!({"id": id, "txHash": TX})).await;
        assert_eq!((&report["status"], &report["notAnnounced"]), (&json!("pending"), &Value::Null));
        assert_eq!(harness.writes().iter().filter(|it| is_announcement(it)).count(), announcements);
    }
}

#[tokio::test]
async fn nothing_is_sent_again_while_the_venue_cannot_be_read() {
    let case = |(kind, route): (&'static str, &'static str)| async move {
        let harness = Harness::new(LIVE_KEY);
        let Prepared { tool, arguments, proof: (field, value) } = prepare(&harness, kind).await;
        let before = harness.fake.seen().len();
        harness.fake.forget_keys(true);
        harness.fake.fail_writes([DropAfter]);
        harness.fake.fail_reads(route, Some(HtmlPage));
        for _ in 0..2 {
            harness.refused(tool, arguments.clone(), OutcomeUnknown, "not sent again").await;
        }
        harness.fake.fail_reads("", None);
        assert_eq!(harness.ok(tool, arguments).await.pointer(field), Some(&value));
        assert_eq!(harness.fake.seen()[before..].iter().filter(|it| it.is_write).count(), 1);
    };
    let cases = [
        ("create_rfq", "GET /rfqs/mine"),
        ("swap_execute", "GET /threads"),
        ("swap_cancel", "GET /rfqs"),
    ];
    join_all(cases.map(case)).await;
}

#[tokio::test]
async fn a_lost_counter_that_has_been_answered_is_found_in_the_messages() {
    let harness = Harness::new(LIVE_KEY);
    let (id, _) = best_thread(&harness).await;
    let before = harness.fake.seen().len();
    harness.fake.fail_writes([RestartAfter]);
    let found = harness.ok("propose_price", json!({"id": id, "total": "8000"})).await;
    assert_eq!(found["thread"]["pendingTotal"], "7000");
    assert_eq!(found["thread"]["pendingPrice"], "3500");
    assert_once_and_read_back(&harness.fake.seen()[before..], "");
}

#[tokio::test]
async fn a_stored_server_error_is_left_behind_under_a_new_key() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.fail_writes([StoredErrorBefore]);
    harness.ok("create_rfq", order(json!({}))).await;
    let writes = harness.writes();
    assert_eq!(writes.iter().map(|seen| seen.status).collect::<Vec<_>>(), [500, 500, 200]);
    assert!(writes[0].key == writes[1].key && writes[1].key != writes[2].key);
}

#[tokio::test]
async fn a_refusal_after_a_lost_reply_is_believed_only_when_it_is_replayed() {
    let harness = Harness::new(LIVE_KEY);
    let proof = with(wallet_proof(&harness).await, json!({"message": "something else"}));
    harness.fake.fail_writes([DropAfter]);
    harness.refused("prove_wallet", proof.clone(), ValidationError, "400").await;
    harness.fake.fail_writes([RestartAfter]);
    harness.refused("prove_wallet", proof, OutcomeUnknown, "400").await;
}

#[tokio::test]
async fn an_earlier_order_with_the_same_terms_is_not_taken_for_the_lost_one() {
    let harness = Harness::new(LIVE_KEY);
    let first = harness.ok("create_rfq", order(json!({}))).await;
    harness.fake.fail_writes([DropBefore]);
    assert_ne!(harness.ok("create_rfq", order(json!({}))).await["id"], first["id"]);
    assert_eq!(harness.fake.orders(), 2);
}

#[tokio::test]
async fn a_venue_whose_clock_is_behind_gets_no_second_order() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.rewrite(|seen, reply| {
        if seen.target == "GET /rfqs/mine" {
            reply["rfqs"][0]["createdAt"] = json!(in_minutes(-90));
        }
    });
    harness.fake.fail_writes([RestartAfter]);
    harness.refused("create_rfq", order(json!({})), OutcomeUnknown, "dated before").await;
    assert_eq!(harness.fake.orders(), 1);
}

#[tokio::test]
async fn a_crash_between_the_reply_and_its_record_gives_no_second_order() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.forget_keys(true);
    let first = harness.ok("create_rfq", named(order(json!({})))).await;
    let unrecorded = harness.journal.transact(Durability::Crash, |tx| {
        let mut row = tx.records(&Filter::default())?.remove(0);
        (row.outcome, row.result) = (Outcome::Unknown, None);
        tx.save_record(&row)
    });
    unrecorded.await.unwrap();
    let again = harness.ok("create_rfq", named(order(json!({})))).await;
    assert_eq!((&again["id"], &again["recovered"]), (&first["id"], &json!(true)));
    assert_eq!(harness.fake.orders(), 1);
}

#[tokio::test]
async fn a_lost_acceptance_on_a_request_that_has_since_expired_is_known_to_have_failed() {
    let harness = Harness::new(LIVE_KEY);
    let Prepared { tool, arguments, .. } = prepare(&harness, "swap_execute").await;
    harness.fake.fail_writes([DropBefore; 3]);
    harness.refused(tool, arguments.clone(), OutcomeUnknown, "does not show it").await;
    harness.fake.advance(400);
    harness.refused(tool, arguments, InvalidState, "not in effect").await;
    assert!(harness.journal.unknown_outcomes().await.unwrap().is_empty());
}
