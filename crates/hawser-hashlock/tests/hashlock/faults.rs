//! Whatever goes wrong on the way, the backend never gets a second order.

use hawser_core::ErrorCode::*;
use hawser_core::journal::Filter;
use hawser_testkit::hashlock::Fault::{self, *};
use serde_json::{Value, json};

use crate::harness::*;

fn named() -> Value {
    order(json!({"client_request_id": "one"}))
}

async fn survives(credential: &'static str, fault: Fault, timeout: u64) {
    let harness = Harness { timeout, ..Harness::new(credential) };
    harness.fake.fail_writes([fault]);
    let first = harness.ok("create_rfq", named()).await;
    assert_eq!((&first["amount"], harness.fake.orders()), (&json!("2"), 1), "{fault:?}");
    let writes = harness.writes();
    match credential {
        TOKEN => assert_eq!(writes.len(), 1, "{fault:?}"),
        _ => assert!(writes.iter().all(|seen| seen.key.is_some() && seen.key == writes[0].key)),
    }
    assert_eq!(harness.ok("create_rfq", named()).await, first);
    assert_eq!(harness.writes().len(), writes.len());
}

#[tokio::test]
async fn a_reply_lost_after_the_commit_gives_the_real_order_back() {
    for credential in [TOKEN, LIVE_KEY] {
        for fault in [DropAfter, ErrorAfter, HtmlPage, HugeBody] {
            survives(credential, fault, 60).await;
        }
    }
}

#[tokio::test]
async fn so_does_one_that_never_ends() {
    let cases =
        [(TOKEN, Silence), (TOKEN, StalledBody), (LIVE_KEY, Silence), (LIVE_KEY, StalledBody)];
    futures_util::future::join_all(cases.map(|(credential, fault)| survives(credential, fault, 5)))
        .await;
}

#[tokio::test]
async fn v1_sends_again_under_the_same_key_what_did_not_arrive() {
    for fault in [DropBefore, ErrorBefore, TooManyRequests] {
        survives(LIVE_KEY, fault, 60).await;
    }
}

#[tokio::test]
async fn graphql_blocks_the_same_order_until_a_person_settles_it() {
    for fault in [DropBefore, ErrorBefore] {
        let harness = Harness::new(TOKEN);
        harness.fake.fail_writes([fault]);
        let error = harness.refused("create_rfq", named(), OutcomeUnknown, "may have").await;
        assert!(
            !error.is_retryable
                && error.details["command"].as_str().unwrap().contains(" settle w-")
        );
        let respelled =
            order(json!({"amount": "2.0", "baseToken": "eth", "baseChain": "ethereum"}));
        for repeat in
            [named(), order(json!({})), order(json!({"client_request_id": "two"})), respelled]
        {
            harness.refused("create_rfq", repeat, OutcomeUnknown, "not sent again").await;
        }
        assert_eq!(harness.writes().len(), 1);
        let id = harness.journal.unknown_outcomes().await.unwrap().remove(0).id;
        harness.journal.settle(&id, false).await.unwrap();
        harness.ok("create_rfq", named()).await;
        assert_eq!(harness.fake.orders(), 1);
    }
}

#[tokio::test]
async fn graphql_does_not_guess_between_two_matches_or_take_an_earlier_order() {
    let harness = Harness::new(TOKEN);
    harness.ok("create_rfq", order(json!({}))).await;
    harness.fake.fail_writes([DropBefore]);
    harness.refused("create_rfq", named(), OutcomeUnknown, "").await;
    let add = |id: &str, user: &str| {
        harness.fake.edit_graphql(|state| {
            state.rfqs.push(with(state.rfqs[0].clone(), json!({"id": id, "userId": user})))
        })
    };
    add("theirs", "user-2");
    harness.refused("create_rfq", named(), OutcomeUnknown, "").await;
    add("twin-1", "user-1");
    add("twin-2", "user-1");
    let error = harness.refused("create_rfq", named(), OutcomeUnknown, "").await;
    harness.journal.settle(error.details["write_id"].as_str().unwrap(), true).await.unwrap();
    harness.refused("create_rfq", named(), InvalidState, "happened").await;
    assert_eq!(harness.writes().len(), 2);
}

#[tokio::test]
async fn a_later_call_under_another_id_inherits_the_order() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = Harness::new(credential);
        harness.fake.fail_writes([DropAfter; 3]);
        harness.fake.fail_reads(if credential == TOKEN { "" } else { "GET /rfqs" }, Some(HtmlPage));
        harness.refused("create_rfq", named(), OutcomeUnknown, "").await;
        harness.fake.fail_reads("", None);
        let found = harness.ok("create_rfq", order(json!({"client_request_id": "two"}))).await;
        assert_eq!(
            harness.ok("create_rfq", order(json!({"client_request_id": "two"}))).await,
            found
        );
        assert_eq!((harness.ok("create_rfq", named()).await, harness.fake.orders()), (found, 1));
    }
}

#[tokio::test]
async fn v1_does_not_send_again_once_the_key_is_forgotten() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.fail_writes([DropBefore; 3]);
    harness.refused("create_rfq", named(), OutcomeUnknown, "").await;
    harness.fake.advance(25 * 3600);
    harness.refused("create_rfq", named(), OutcomeUnknown, "too long ago").await;
    assert_eq!(harness.writes().len(), 3);
}

#[tokio::test]
async fn a_refusal_frees_the_id_and_shows_no_credential() {
    for (credential, fault, code, words) in [
        (TOKEN, TooManyRequests, RateLimited, "429"),
        (TOKEN, Redirect, UpstreamRpcError, "redirect"),
        (LIVE_KEY, Redirect, UpstreamRpcError, "redirect"),
        (TOKEN, Fault::Unauthorized, hawser_core::ErrorCode::Unauthorized, "expired on 2023-11-14"),
        (LIVE_KEY, Fault::Unauthorized, hawser_core::ErrorCode::Unauthorized, "refused"),
    ] {
        let harness = Harness::new(credential);
        harness.fake.fail_writes([fault]);
        let error = harness.refused("create_rfq", named(), code, words).await;
        assert!(!format!("{error:?}{}", harness.journal_text()).contains(credential));
        assert!(harness.fake.seen().iter().all(|seen| !seen.target.contains("elsewhere")));
        harness.ok("create_rfq", named()).await;
        harness
            .refused(
                "create_rfq",
                with(named(), json!({"amount": "3"})),
                ValidationError,
                "other arguments",
            )
            .await;
        assert_eq!(
            (harness.fake.orders(), harness.journal.log(Filter::default()).await.unwrap().len()),
            (1, 2)
        );
    }
}

#[tokio::test]
async fn a_lost_acceptance_gives_the_trade_back_even_after_the_request_closed() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = Harness::new(credential);
        let handle = harness.ok("create_rfq", order(json!({}))).await["id"].clone();
        let execute =
            json!({"swap_handle": handle, "limit_price": "3000", "client_request_id": "go"});
        harness.fake.fail_writes([DropAfter]);
        let first = harness.ok("swap_execute", execute.clone()).await;
        assert_eq!(first["trade_id"], harness.swap().await["id"]);
        assert_eq!(harness.ok("swap_execute", execute).await, first);
        assert_eq!(harness.ok("list_my_trades", json!({})).await["total"], 1);
    }
}

#[tokio::test]
async fn failed_polling_still_gives_the_handle_and_reads_are_retried() {
    let harness = Harness::new(TOKEN);
    harness.fake.fail_reads("GetRFQ", Some(ErrorBefore));
    assert_eq!(harness.ok("swap_quote", order(json!({}))).await["swap_handle"], "rfq-1");
    assert_eq!(harness.fake.seen().iter().filter(|seen| seen.target == "GetRFQ").count(), 3);
    harness.fake.fail_reads("", Some(Fault::Unauthorized));
    harness
        .refused(
            "swap_status",
            json!({"swap_handle": "rfq-1"}),
            hawser_core::ErrorCode::Unauthorized,
            "expired",
        )
        .await;
}

#[tokio::test]
async fn graphql_reads_back_its_other_writes_too() {
    let harness = Harness::new(TOKEN);
    harness.ok("create_rfq", order(json!({}))).await;
    let sent = json!({"tradeId": "t", "txHash": TX});
    harness.fake.edit_graphql(|state| {
        state
            .htlcs
            .push(json!({"id": "h", "tradeId": "t", "role": "COUNTERPARTY", "status": "ACTIVE"}))
    });
    let calls = [
        ("respond_rfq", json!({"rfqId": "rfq-1", "price": "3400", "amount": "1"}), "PENDING"),
        ("swap_cancel", json!({"swap_handle": "rfq-1"}), "CANCELLED"),
        ("create_htlc", with(sent.clone(), json!({"role": "INITIATOR"})), "ACTIVE"),
        ("withdraw_htlc", with(sent.clone(), json!({"preimage": SECRET})), "WITHDRAWN"),
        ("refund_htlc", sent, "REFUNDED"),
    ];
    for (tool, arguments, status) in calls {
        harness.fake.fail_writes([DropAfter]);
        assert_eq!(harness.ok(tool, arguments).await["status"], status);
    }
    assert_eq!(harness.writes().len(), 6);
}

#[tokio::test]
async fn a_broadcast_turned_away_on_its_second_try_may_be_on_chain() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.fail_writes([ErrorBefore]);
    harness
        .refused("broadcast_tx", json!({"chain": "evm", "signed": "0x00"}), OutcomeUnknown, "400")
        .await;
}
