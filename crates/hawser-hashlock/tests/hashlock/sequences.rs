//! Runs of ordinary calls that must not get round an approval, a limit or the journal.

use std::sync::Arc;

use hawser_core::ErrorCode::*;
use hawser_core::guard::ApprovalMode;
use hawser_core::{Answer, Call};
use hawser_hashlock::fake::Fault;
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_bid_that_expires_while_the_person_decides_is_not_accepted() {
    for credential in [TOKEN, LIVE_KEY] {
        let mut rig = Rig::new(credential);
        let handle = rig.ok("create_rfq", order(json!({}))).await["id"].clone();
        rig.approval = ApprovalMode::Ask;
        let rig = Arc::new(rig);
        let waited = rig.clone();
        let slow = Call::default().on_question(move |question| {
            waited.fake.advance(400);
            async { Answer::Approved { ticket: question.ticket } }
        });
        let execute = json!({"swap_handle": handle, "limit_price": "3400"});
        let error = rig.call_as(slow, "swap_execute", execute).await.unwrap_err();
        assert_eq!((error.code, rig.writes().len()), (RfqExpired, 1));
    }
}

#[tokio::test]
async fn an_id_that_was_told_of_an_unknown_outcome_never_places_the_order_again() {
    let rig = Rig::new(TOKEN);
    let named = |id: &str| order(json!({"client_request_id": id}));
    rig.fake.fail_writes([Fault::DropAfter]);
    rig.fake.fail_reads("", Some(Fault::HtmlPage));
    rig.refused("create_rfq", named("first"), OutcomeUnknown, "").await;
    rig.refused("create_rfq", named("second"), OutcomeUnknown, "").await;
    rig.fake.fail_reads("", None);
    let found = rig.ok("create_rfq", named("first")).await;
    assert_eq!((rig.ok("create_rfq", named("second")).await, rig.fake.orders()), (found, 1));
}

#[tokio::test]
async fn a_request_that_was_read_back_is_no_proof_of_a_testnet() {
    let mut rig = Rig::new(TOKEN);
    rig.fake.fail_writes([Fault::DropAfter, Fault::DropBefore]);
    rig.fake.fail_reads("", Some(Fault::HtmlPage));
    rig.refused("create_rfq", order(json!({})), OutcomeUnknown, "").await;
    rig.fake.fail_reads("", None);
    rig.approval = ApprovalMode::Ask;
    // The API shows no chains, so the mainnet request matches this one too.
    let testnets = order(json!({"baseChain": "sepolia", "quoteChain": "sepolia"}));
    let handle = rig.ok("create_rfq", testnets).await["id"].clone();
    let execute = json!({"swap_handle": handle, "limit_price": "1"});
    rig.refused("swap_execute", execute, ApprovalRequired, "MAINNET").await;
}

#[tokio::test]
async fn a_request_that_was_read_back_does_not_say_who_the_user_is() {
    let rig = Rig::new(TOKEN);
    let request = order(json!({"id": "r", "userId": "taker", "createdAt": in_minutes(0)}));
    let trade = json!({"id": "t", "initiatorId": "taker", "counterpartyId": "user-1", "status": "ACCEPTED"});
    rig.fake.edit_graphql(|state| (state.rfqs, state.trades) = (vec![request], vec![trade]));
    rig.fake.fail_writes([Fault::DropBefore]);
    assert_eq!(rig.ok("create_rfq", order(json!({}))).await["recovered"], true);
    assert_eq!(rig.swap().await["role"], "COUNTERPARTY");
}

#[tokio::test]
async fn one_approved_quote_funds_one_trade() {
    let mut rig = Rig { limits: json!({"ETH": {"per_day": "3"}}), ..Rig::new(TOKEN) };
    rig.fake.edit_graphql(|state| state.rfqs.push(order(json!({"id": "r", "status": "ACTIVE"}))));
    rig.ok("respond_rfq", json!({"rfqId": "r", "price": "3400", "amount": "2"})).await;
    rig.approval = ApprovalMode::Ask;
    rig.fake.edit_graphql(|state| {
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
    rig.ok("build_fund", json!({"id": "t1"})).await;
    rig.refused("build_fund", json!({"id": "t2"}), LimitExceeded, "4 ETH").await;
    rig.limits = json!({});
    rig.refused("build_fund", json!({"id": "t2"}), ApprovalRequired, "t2").await;
    rig.ok("build_fund", json!({"id": "t1"})).await;
}

#[tokio::test]
async fn cancelling_the_request_of_an_agreed_deal_frees_no_limit() {
    let rig = Rig { limits: json!({"ETH": {"per_day": "2"}}), ..Rig::new(TOKEN) };
    rig.agree(order(json!({}))).await;
    rig.ok("swap_cancel", json!({"swap_handle": "rfq-1"})).await;
    rig.refused("create_rfq", order(json!({})), LimitExceeded, "4 ETH").await;
}

#[tokio::test]
async fn a_maker_cannot_execute_against_its_own_quote() {
    let rig = Rig::new(LIVE_KEY);
    let request = rig.ok("list_open_rfqs", json!({})).await["rfqs"][0]["id"].clone();
    rig.ok("quote_rfq", json!({"id": request, "total": "10010"})).await;
    // The maker sells here, and this floor would be read as the buyer's ceiling.
    let execute = json!({"swap_handle": request, "limit_price": "200000"});
    assert_eq!(rig.ok("swap_execute", execute).await["outcome"], "SWAP_NOT_FOUND");
}

#[tokio::test]
async fn a_negotiated_swap_completes_through_accept_proposal() {
    for credential in [LIVE_KEY, PAPER] {
        for (order, greedy, counter, in_one_step) in
            [(order(json!({})), "9000", "7000", true), (bitcoin_order(), "9000", "10000", false)]
        {
            let rig = Rig::new(credential);
            let id = rig.ok("swap_quote", order).await["best_bid"]["quote_id"].clone();
            rig.ok("propose_price", json!({"id": id, "total": greedy})).await;
            let thread = &rig.ok("get_thread", json!({"id": id})).await["thread"];
            assert_eq!(thread["pendingTotal"], counter);
            let offer = json!({"id": id, "total": counter});
            let take = with(offer.clone(), json!({"accept": in_one_step}));
            let mut agreed = rig.ok("accept_proposal", take).await;
            if !in_one_step {
                assert!(agreed["swap"].is_null());
                agreed = rig.ok("accept_terms", offer).await;
            }
            if credential != PAPER {
                rig.set_addresses().await;
            }
            rig.send("build_fund", &agreed["swap"]["id"]).await;
            rig.send("build_claim", &agreed["swap"]["id"]).await;
            let trade = &rig.ok("list_my_trades", json!({})).await["trades"][0];
            assert_eq!([&trade["status"], &trade["quoteAmount"]], ["COMPLETED", counter]);
        }
    }
}
