//! An approval is for one deal, one caller and one call, and only a person gives it.

use std::sync::{Arc, Mutex};

use hawser_core::ErrorCode::*;
use hawser_core::guard::ApprovalMode;
use hawser_core::{Answer, Call, Question};
use serde_json::{Value, json};

use crate::harness::*;

pub(crate) async fn required(harness: &Harness, tool: &str, arguments: Value) -> String {
    let error = harness.refused(tool, arguments, ApprovalRequired, "MAINNET").await;
    error.details["approval_id"].as_str().unwrap().to_owned()
}

fn answering(answer: Answer) -> Call {
    Call::default().on_question(move |_| std::future::ready(answer.clone()))
}

fn agreeing() -> Call {
    Call::default().on_question(|question| async { Answer::Approved { ticket: question.ticket } })
}

/// The first half of an exchange with a client that cannot be asked in mid-call.
async fn question(harness: &Harness, arguments: Value) -> Question {
    let asked = Arc::new(Mutex::new(None));
    let slot = asked.clone();
    let call = Call::default().on_question(move |question| {
        *slot.lock().unwrap() = Some(question);
        async { Answer::Unanswered }
    });
    let error = harness.call_as(call, "create_rfq", arguments).await.unwrap_err();
    let question: Question = asked.lock().unwrap().take().unwrap();
    assert!(!format!("{error:?}").contains(&question.ticket));
    question
}

#[tokio::test]
async fn an_approval_from_outside_lets_that_deal_through_once() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = Harness::asking(credential);
        let id = required(&harness, "create_rfq", order(json!({}))).await;
        let summary = harness.journal.approval(&id).await.unwrap().summary;
        for words in [
            "You give: 2 ETH on ethereum (mainnet)",
            "not named, which means mainnet",
            "Fee:",
            "Be back:",
        ] {
            assert!(summary.contains(words), "{summary}");
        }
        assert_eq!(required(&harness, "create_rfq", order(json!({}))).await, id);
        harness.journal.decide(&id, true).await.unwrap();
        assert_ne!(required(&harness, "create_rfq", order(json!({"amount": "20"}))).await, id);
        harness
            .refused(
                "create_rfq",
                order(json!({"approval_id": id})),
                ValidationError,
                "approval_id",
            )
            .await;
        let stranger =
            harness.call_as(Call::default().by("other"), "create_rfq", order(json!({}))).await;
        assert_eq!((stranger.unwrap_err().code, harness.writes().len()), (ApprovalRequired, 0));
        harness.ok("create_rfq", order(json!({}))).await;
        assert_ne!(required(&harness, "create_rfq", order(json!({}))).await, id);
        assert_eq!(harness.journal.decide(&id, true).await.unwrap_err().code, InvalidState);
        assert_eq!(harness.writes().len(), 1);
    }
}

#[tokio::test]
async fn a_forged_borrowed_expired_or_replayed_ticket_sends_nothing() {
    let harness = Harness::asking(TOKEN);
    let try_with = async |ticket: &str, arguments| {
        let call = answering(Answer::Approved { ticket: ticket.to_owned() });
        harness.call_as(call, "create_rfq", arguments).await.map(drop).map_err(|error| error.code)
    };
    let ticket = question(&harness, order(json!({}))).await.ticket;
    let id = required(&harness, "create_rfq", order(json!({}))).await;
    for forged in ["", "yes", &id] {
        assert_eq!(try_with(forged, order(json!({}))).await, Err(ApprovalRequired));
    }
    assert_eq!(try_with(&ticket, order(json!({"amount": "3"}))).await, Err(ApprovalRequired));
    harness.journal.decide(&id, true).await.unwrap();
    harness.fake.advance(601);
    assert_eq!(try_with(&ticket, order(json!({}))).await, Err(ApprovalRequired));
    assert_eq!(harness.journal.decide(&id, true).await.unwrap_err().code, NotFound);
    assert!(harness.writes().is_empty());
    let ticket = question(&harness, order(json!({}))).await.ticket;
    assert_eq!(try_with(&ticket, order(json!({}))).await, Ok(()));
    assert_eq!(try_with(&ticket, order(json!({}))).await, Err(ApprovalRequired));
    assert_eq!(harness.writes().len(), 1);
}

#[tokio::test]
async fn a_decline_leaves_the_outside_open_and_a_denial_does_not() {
    let mut harness = Harness::asking(TOKEN);
    let declined = harness
        .call_as(answering(Answer::Declined), "create_rfq", order(json!({})))
        .await
        .unwrap_err();
    let id = declined.details["approval_id"].as_str().unwrap();
    assert_eq!(
        (declined.code, harness.journal.waiting_approvals().await.unwrap()[0].id.as_str()),
        (ApprovalDenied, id)
    );
    harness.journal.decide(id, false).await.unwrap();
    assert_eq!(
        harness.call_as(agreeing(), "create_rfq", order(json!({}))).await.unwrap_err().code,
        ApprovalDenied
    );
    harness.call_as(agreeing(), "create_rfq", order(json!({"amount": "1"}))).await.unwrap();
    harness.approval = ApprovalMode::Outside;
    assert_eq!(
        harness
            .call_as(agreeing(), "create_rfq", order(json!({"amount": "1"})))
            .await
            .unwrap_err()
            .code,
        ApprovalRequired
    );
    assert_eq!(harness.writes().len(), 1);
}

#[tokio::test]
async fn an_approval_does_not_follow_a_price_that_moved() {
    let harness = Harness::asking(TOKEN);
    harness.call_as(agreeing(), "create_rfq", order(json!({}))).await.unwrap();
    let execute = json!({"swap_handle": "rfq-1", "quote_id": "quote-1"});
    harness
        .journal
        .decide(&required(&harness, "swap_execute", execute.clone()).await, true)
        .await
        .unwrap();
    harness.fake.edit_graphql(|state| state.quotes[0]["price"] = json!("35"));
    required(&harness, "swap_execute", execute).await;
    harness.ok("swap_cancel", json!({"swap_handle": "rfq-1"})).await;
}

#[tokio::test]
async fn only_a_deal_proven_to_be_on_testnets_goes_unasked() {
    let harness = Harness::asking(TOKEN);
    harness.agree(order(json!({"baseChain": "sepolia", "quoteChain": "sepolia"}))).await;
    required(&harness, "create_rfq", order(json!({"baseChain": "sepolia"}))).await;
    harness.fake.edit_graphql(|state| {
        state.rfqs.push(with(state.rfqs[0].clone(), json!({"id": "other", "status": "ACTIVE"})))
    });
    required(&harness, "respond_rfq", json!({"rfqId": "other", "price": "3400", "amount": "2"}))
        .await;
    Harness::asking(TEST_KEY).agree(order(json!({}))).await;
}

#[tokio::test]
async fn addresses_and_a_swap_agreed_elsewhere_are_put_to_a_person() {
    let mut harness = Harness::new(LIVE_KEY);
    let id = harness.agree(order(json!({}))).await;
    harness.set_addresses().await;
    harness.approval = ApprovalMode::Ask;
    harness.ok("build_fund", json!({"id": id, "reserve": false})).await;
    required(
        &harness,
        "set_swap_address",
        json!({"id": id, "chain": "ethereum", "leg": "a", "address": ADDRESS}),
    )
    .await;
    harness.home = tempfile::tempdir().unwrap();
    harness.journal = hawser_core::journal::Journal::in_home(harness.home.path());
    let approval = required(&harness, "build_fund", json!({"id": id})).await;
    assert!(harness.journal.decide(&approval, true).await.unwrap().summary.contains(ADDRESS));
    harness.ok("build_fund", json!({"id": id})).await;
    harness.send("build_fund", &id).await;
}
