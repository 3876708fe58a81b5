//! Only what the venue accepted counts as approved, and what the user has listed needs no asking.

use hawser_core::ErrorCode::*;
use hawser_core::guard::ApprovalMode;
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::approvals::required;
use crate::harness::*;
use crate::prices::open_request;

const OTHER_ADDRESS: &str = "0x2222222222222222222222222222222222222222";

fn payout(id: &Value, address: &str) -> Value {
    json!({"id": id, "chain": "ethereum", "leg": "a", "address": address})
}

#[tokio::test]
async fn a_refused_or_replaced_address_is_not_approved() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let fund = || json!({"id": id});
    harness.fake.fail_writes([Fault::Unauthorized]);
    harness.refused("set_swap_address", payout(&id, OTHER_ADDRESS), Unauthorized, "").await;
    alter_swaps(&harness, json!({"aPayoutAddress": OTHER_ADDRESS}));
    harness.refused("build_fund", fund(), InvalidState, "not the one that was approved").await;

    alter_swaps(&harness, json!({}));
    harness.ok("set_swap_address", payout(&id, OTHER_ADDRESS)).await;
    alter_swaps(&harness, json!({"aPayoutAddress": ADDRESS}));
    harness.refused("build_fund", fund(), InvalidState, "not the one that was approved").await;
    alter_swaps(&harness, json!({}));
    harness.ok("build_fund", fund()).await;
}

#[tokio::test]
async fn a_refused_address_does_not_block_a_swap_whose_addresses_were_set_elsewhere() {
    let (mut harness, id) = agreed_swap(order(json!({}))).await;
    let elsewhere = tempfile::tempdir().unwrap();
    harness.journal = hawser_core::journal::Journal::in_home(elsewhere.path());
    harness.fake.fail_writes([Fault::Unauthorized]);
    harness.refused("set_swap_address", payout(&id, OTHER_ADDRESS), Unauthorized, "").await;
    harness.ok("build_fund", json!({"id": id})).await;
}

#[tokio::test]
async fn a_price_stays_approved_only_while_it_can_bind() {
    let harness = Harness::new(LIVE_KEY);
    let request = open_request(&harness, "ETH").await;
    harness.fake.silence_traders(true);
    let quote = |total: &str| json!({"id": request["id"], "total": total});
    harness.ok("quote_rfq", quote("7400")).await;
    let thread = harness.ok("quote_rfq", quote("7000")).await["threadId"].take();
    harness.fake.fail_writes([Fault::Unauthorized]);
    harness.refused("quote_rfq", quote("7300"), Unauthorized, "").await;
    for total in ["7200", "6990"] {
        harness.ok("propose_price", json!({"id": thread, "total": total})).await;
    }
    harness.fake.silence_traders(false);
    harness.set_addresses().await;
    let fund = json!({"id": harness.swap().await["id"]});
    // The quote on the table and the latest counter could each have been taken.
    for (total, is_approved) in
        [(7400, false), (7300, false), (7200, false), (7000, true), (6990, true)]
    {
        alter_swaps(&harness, json!({"aAmount": format!("{total}000000")}));
        let refusal = harness.call("build_fund", fund.clone()).await.err();
        let differs = refusal.as_ref().is_some_and(|it| it.message.contains("the approved deal"));
        assert_eq!(differs, !is_approved, "{total}: {refusal:?}");
    }
}

#[tokio::test]
async fn a_listed_address_needs_no_approval_on_its_own_chain() {
    let mut harness = Harness::new(LIVE_KEY);
    let id = harness.agree(order(json!({}))).await;
    harness.approval = ApprovalMode::Ask;
    harness.section = json!({"addresses": {"evm": ADDRESS, "base": [OTHER_ADDRESS]}});
    required(&harness, "set_swap_address", payout(&id, OTHER_ADDRESS)).await;
    harness.set_addresses().await;
    harness.ok("build_fund", json!({"id": id})).await;
}

#[tokio::test]
async fn the_venues_word_for_a_login_wallet_approves_nothing() {
    let mut harness = Harness::new(LIVE_KEY);
    let id = harness.agree(order(json!({}))).await;
    harness.approval = ApprovalMode::Ask;
    harness.fake.rewrite(|_, reply| {
        if let Some(wallets) = reply.get_mut("wallets") {
            wallets["evm"]["login"] = json!(OTHER_ADDRESS);
        } else if let Some(swap) = reply.get_mut("swap") {
            swap["aPayoutAddress"] = json!(OTHER_ADDRESS);
            swap["bRefundAddress"] = json!(OTHER_ADDRESS);
        }
    });
    let approval = required(&harness, "build_fund", json!({"id": id})).await;
    let summary = harness.journal.approval(&approval).await.unwrap().summary;
    assert!(
        summary.contains(OTHER_ADDRESS) && summary.contains("3496.5 USDC per ETH"),
        "{summary}"
    );
}
