//! Runs of ordinary calls that must not get round an approval, a limit or the journal.

use std::sync::Arc;

use hawser_core::ErrorCode::*;
use hawser_core::guard::ApprovalMode;
use hawser_core::{Answer, Call};
use hawser_testkit::hashlock::Fault;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_bid_that_expires_while_the_person_decides_is_not_accepted() {
    for credential in [TOKEN, LIVE_KEY] {
        let mut harness = Harness::new(credential);
        let handle = harness.ok("create_rfq", order(json!({}))).await["id"].clone();
        harness.approval = ApprovalMode::Ask;
        let harness = Arc::new(harness);
        let waited = harness.clone();
        let slow = Call::default().on_question(move |question| {
            waited.fake.advance(400);
            async { Answer::Approved { ticket: question.ticket } }
        });
        let execute = json!({"swap_handle": handle, "limit_price": "3400"});
        let error = harness.call_as(slow, "swap_execute", execute).await.unwrap_err();
        assert_eq!((error.code, harness.writes().len()), (RfqExpired, 1));
    }
}

#[tokio::test]
async fn an_id_that_was_told_of_an_unknown_outcome_never_places_the_order_again() {
    let harness = Harness::new(TOKEN);
    let named = |id: &str| order(json!({"client_request_id": id}));
    harness.fake.fail_writes([Fault::DropAfter]);
    harness.fake.fail_reads("", Some(Fault::HtmlPage));
    harness.refused("create_rfq", named("first"), OutcomeUnknown, "").await;
    harness.refused("create_rfq", named("second"), OutcomeUnknown, "").await;
    harness.fake.fail_reads("", None);
    let found = harness.ok("create_rfq", named("first")).await;
    assert_eq!(
        (harness.ok("create_rfq", named("second")).await, harness.fake.orders()),
        (found, 1)
    );
}

#[tokio::test]
async fn a_request_that_was_read_back_is_no_proof_of_a_testnet() {
    let mut harness = Harness::new(TOKEN);
    harness.fake.fail_writes([Fault::DropAfter, Fault::DropBefore]);
    harness.fake.fail_reads("", Some(Fault::HtmlPage));
    harness.refused("create_rfq", order(json!({})), OutcomeUnknown, "").await;
    harness.fake.fail_reads("", None);
    harness.approval = ApprovalMode::Ask;
    // The API shows no chains, so the mainnet request matches this one too.
    let testnets = order(json!({"baseChain": "sepolia", "quoteChain": "sepolia"}));
    let handle = harness.ok("create_rfq", testnets).await["id"].clone();
    let execute = json!({"swap_handle": handle, "limit_price": "1"});
    harness.refused("swap_execute", execute, ApprovalRequired, "MAINNET").await;
}

#[tokio::test]
async fn a_request_that_was_read_back_does_not_say_who_the_user_is() {
    let harness = Harness::new(TOKEN);
    let request = order(json!({"id": "r", "userId": "taker", "createdAt": in_minutes(0)}));
    let trade = json!({
        "id": "t",
        "initiatorId": "taker",
        "counterpartyId": "user-1",
        "status": "ACCEPTED",
    });
    harness.fake.edit_graphql(|state| (state.rfqs, state.trades) = (vec![request], vec![trade]));
    harness.fake.fail_writes([Fault::DropBefore]);
    assert_eq!(harness.ok("create_rfq", order(json!({}))).await["recovered"], true);
    assert_eq!(harness.swap().await["role"], "COUNTERPARTY");
}

#[tokio::test]
async fn one_approved_quote_funds_one_trade() {
    let mut harness = Harness { limits: json!({"ETH": {"per_day": "3"}}), ..Harness::new(TOKEN) };
    harness
        .fake
        .edit_graphql(|state| state.rfqs.push(order(json!({"id": "r", "status": "ACTIVE"}))));
    harness.ok("respond_rfq", json!({"rfqId": "r", "price": "3400", "amount": "2"})).await;
    harness.approval = ApprovalMode::Ask;
    harness.fake.edit_graphql(|state| {
        for id in ["t1", "t2"] {
            state.trades.push(order(json!({
                "id": id, "initiatorId": "taker", "counterpartyId": "user-1",
                "baseAmount": "2", "quoteAmount": "6800", "status": "INITIATOR_LOCKED",
            })));
            state.htlcs.push(json!({
                "tradeId": id, "role": "INITIATOR", "status": "ACTIVE",
                "hashlock": HASHLOCK, "timelock": in_minutes(300),
            }));
        }
    });
    harness.ok("build_fund", json!({"id": "t1"})).await;
    harness.refused("build_fund", json!({"id": "t2"}), LimitExceeded, "4 ETH").await;
    harness.limits = json!({});
    harness.refused("build_fund", json!({"id": "t2"}), ApprovalRequired, "t2").await;
    harness.ok("build_fund", json!({"id": "t1"})).await;
}

#[tokio::test]
async fn cancelling_the_request_of_an_agreed_deal_frees_no_limit() {
    let harness = Harness { limits: json!({"ETH": {"per_day": "2"}}), ..Harness::new(TOKEN) };
    harness.agree(order(json!({}))).await;
    harness.ok("swap_cancel", json!({"swap_handle": "rfq-1"})).await;
    harness.refused("create_rfq", order(json!({})), LimitExceeded, "4 ETH").await;
}

#[tokio::test]
async fn a_maker_cannot_execute_against_its_own_quote() {
    let harness = Harness::new(LIVE_KEY);
    let request = harness.ok("list_open_rfqs", json!({})).await["rfqs"][0]["id"].clone();
    harness.ok("quote_rfq", json!({"id": request, "total": "10010"})).await;
    // The maker sells here, and this floor would be read as the buyer's ceiling.
    let execute = json!({"swap_handle": request, "limit_price": "200000"});
    assert_eq!(harness.ok("swap_execute", execute).await["outcome"], "SWAP_NOT_FOUND");
}

#[tokio::test]
async fn a_negotiated_swap_completes_through_accept_proposal() {
    for credential in [LIVE_KEY, PAPER] {
        for (order, greedy, counter, in_one_step) in
            [(order(json!({})), "9000", "7000", true), (bitcoin_order(), "9000", "10000", false)]
        {
            let harness = Harness::new(credential);
            let id = harness.ok("swap_quote", order).await["best_bid"]["quote_id"].clone();
            harness.ok("propose_price", json!({"id": id, "total": greedy})).await;
            let thread = &harness.ok("get_thread", json!({"id": id})).await["thread"];
            assert_eq!(thread["pendingTotal"], counter);
            let offer = json!({"id": id, "total": counter});
            let take = with(offer.clone(), json!({"accept": in_one_step}));
            let mut agreed = harness.ok("accept_proposal", take).await;
            if !in_one_step {
                assert!(agreed["swap"].is_null());
                agreed = harness.ok("accept_terms", offer).await;
            }
            if credential != PAPER {
                harness.set_addresses().await;
            }
            harness.send("build_fund", &agreed["swap"]["id"]).await;
            harness.send("build_claim", &agreed["swap"]["id"]).await;
            let trade = &harness.ok("list_my_trades", json!({})).await["trades"][0];
            assert_eq!([&trade["status"], &trade["quoteAmount"]], ["COMPLETED", counter]);
        }
    }
}
