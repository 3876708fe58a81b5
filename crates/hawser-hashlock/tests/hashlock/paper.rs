//! The paper market, from request to claim or refund.

use hawser_core::ErrorCode::*;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn the_core_tools_alone_complete_a_swap_with_the_users_own_secret() {
    let harness = Harness::asking(PAPER);
    let id = harness
        .agree(order(json!({"baseToken": "SUI", "quoteToken": "ETH", "quoteChain": "sepolia"})))
        .await;
    let sent = json!({"tradeId": id, "txHash": TX});
    let end = jiff::Timestamp::now().as_second() + 7200;
    let funded = harness
        .ok(
            "create_htlc",
            with(sent.clone(), json!({"role": "INITIATOR", "hashlock": HASHLOCK, "timelock": end})),
        )
        .await;
    assert_eq!(funded, with(sent.clone(), json!({"status": "ACTIVE", "venue": "paper"})));
    let error = harness
        .refused(
            "withdraw_htlc",
            with(sent.clone(), json!({"preimage": TX})),
            ValidationError,
            "does not open",
        )
        .await;
    assert_eq!(error.details["venue"], "paper");
    let claim = with(sent, json!({"preimage": SECRET, "client_request_id": "claim"}));
    assert_eq!(
        harness.ok("withdraw_htlc", claim.clone()).await,
        harness.ok("withdraw_htlc", claim).await
    );
    for leg in harness.ok("get_htlc", json!({"tradeId": id})).await.as_array().unwrap() {
        assert_eq!(
            [&leg["status"], &leg["preimage"], &leg["venue"]],
            ["WITHDRAWN", SECRET, "paper"]
        );
    }
    let completed = harness.ok("list_my_trades", json!({"status": "COMPLETED"})).await;
    assert_eq!(completed["trades"][0]["baseAmount"], "2");
    assert!(harness.fake.seen().is_empty());
}

#[tokio::test]
async fn a_swap_left_alone_is_refunded_after_its_timelock_and_not_before() {
    let harness = Harness::new(PAPER);
    let id = harness.agree(order(json!({}))).await;
    harness.send("build_fund", &id).await;
    let refund = json!({"tradeId": id, "txHash": TX});
    harness.ok("advance_clock", json!({"seconds": 5 * 3600})).await;
    harness.refused("refund_htlc", refund.clone(), InvalidState, "locked until").await;
    harness.refused("build_claim", json!({"id": id}), InvalidState, "stays private").await;
    harness.ok("advance_clock", json!({"seconds": 3600})).await;
    harness.ok("refund_htlc", refund).await;
    let swap = harness.swap().await;
    assert_eq!(
        [&swap["status"], &swap["next_action"], &swap["get"]["state"]],
        ["REFUNDED", "none", "refunded"]
    );
}

#[tokio::test]
async fn a_maker_quotes_and_initiates() {
    let harness = Harness::new(PAPER);
    let request = harness.ok("list_open_rfqs", json!({})).await["rfqs"][0].clone();
    assert_eq!([&request["side"], &request["baseToken"]], ["BUY", "BTC"]);
    let thread =
        harness.ok("quote_rfq", json!({"id": request["id"], "total": "10010"})).await["threadId"]
            .clone();
    harness
        .refused(
            "accept_terms",
            json!({"id": thread, "total": "100100"}),
            InvalidState,
            "10010 USDC in all",
        )
        .await;
    let id =
        harness.ok("accept_terms", json!({"id": thread, "total": "10010"})).await["swap"]["id"]
            .clone();
    harness.send("build_fund", &id).await;
    harness.send("build_claim", &id).await;
    let trade = &harness.ok("list_my_trades", json!({})).await["trades"][0];
    assert_eq!(
        [&trade["status"], &trade["price"], &trade["baseToken"]],
        ["COMPLETED", "100100", "BTC"]
    );
}

#[tokio::test]
async fn a_fair_counter_is_taken_and_a_greedy_one_is_countered() {
    let harness = Harness::new(PAPER);
    let handle = harness.ok("create_rfq", order(json!({}))).await["id"].clone();
    let thread = harness.ok("list_rfq_threads", json!({"id": handle})).await["threads"][0].clone();
    assert_eq!([&thread["total"], &thread["price"]], ["6993", "3496.5"]);
    harness.ok("propose_price", json!({"id": thread["id"], "total": "9000"})).await;
    harness
        .refused(
            "accept_proposal",
            json!({"id": thread["id"], "total": "9000"}),
            InvalidState,
            "7000 USDC in all",
        )
        .await;
    assert!(harness.swap().await.is_null());
    harness.ok("propose_price", json!({"id": thread["id"], "total": "7001"})).await;
    let swap = harness.ok("swap_status", json!({"swap_handle": harness.swap().await["id"]})).await;
    assert_eq!(swap["get"]["amount"], "7001");
    harness.send("build_fund", &swap["id"]).await;
    assert_eq!(harness.ok("list_my_rfqs", json!({})).await["rfqs"][0]["status"], "ACCEPTED");
    assert!(harness.ok("list_events", json!({})).await.to_string().contains("swap.funded"));
}

#[tokio::test]
async fn a_wallet_is_proven_and_removed() {
    let harness = Harness::new(PAPER);
    harness
        .refused(
            "wallet_proof_message",
            json!({"address": format!("{ADDRESS}\nNonce: 1")}),
            ValidationError,
            "letters and digits",
        )
        .await;
    let text =
        harness.ok("wallet_proof_message", json!({"address": ADDRESS})).await["message"].clone();
    harness
        .ok(
            "prove_wallet",
            json!({"family": "evm", "address": ADDRESS, "message": text, "signature": "0x00"}),
        )
        .await;
    assert_eq!(harness.ok("whoami", json!({})).await["wallets"]["evm"]["proven"], json!([ADDRESS]));
    assert_eq!(
        harness.ok("remove_wallet_proof", json!({"address": ADDRESS})).await["proven"],
        false
    );
}

#[tokio::test]
async fn a_broadcast_can_be_reported_as_the_advice_says() {
    let harness = Harness::new(PAPER);
    let id = harness.agree(order(json!({}))).await;
    for (builder, status) in [("build_fund", "ACTIVE"), ("build_claim", "WITHDRAWN")] {
        let sent = harness.send(builder, &id).await;
        assert_eq!(harness.ok(builder, json!({"id": id, "txHash": sent})).await["status"], status);
        harness.refused(builder, json!({"id": id, "txHash": TX}), InvalidState, "the leg").await;
    }
}
