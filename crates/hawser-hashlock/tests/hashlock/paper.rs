//! The paper market, from request to claim or refund.

use hawser_core::ErrorCode::*;
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn the_core_tools_alone_complete_a_swap_with_the_users_own_secret() {
    let rig = Rig::asking(PAPER);
    let id = rig
        .agree(order(json!({"baseToken": "SUI", "quoteToken": "ETH", "quoteChain": "sepolia"})))
        .await;
    let sent = json!({"tradeId": id, "txHash": TX});
    let end = jiff::Timestamp::now().as_second() + 7200;
    let funded = rig
        .ok(
            "create_htlc",
            with(sent.clone(), json!({"role": "INITIATOR", "hashlock": HASHLOCK, "timelock": end})),
        )
        .await;
    assert_eq!(funded, with(sent.clone(), json!({"status": "ACTIVE", "venue": "paper"})));
    let error = rig
        .refused(
            "withdraw_htlc",
            with(sent.clone(), json!({"preimage": TX})),
            ValidationError,
            "does not open",
        )
        .await;
    assert_eq!(error.details["venue"], "paper");
    let claim = with(sent, json!({"preimage": SECRET, "client_request_id": "claim"}));
    assert_eq!(rig.ok("withdraw_htlc", claim.clone()).await, rig.ok("withdraw_htlc", claim).await);
    for leg in rig.ok("get_htlc", json!({"tradeId": id})).await.as_array().unwrap() {
        assert_eq!(
            [&leg["status"], &leg["preimage"], &leg["venue"]],
            ["WITHDRAWN", SECRET, "paper"]
        );
    }
    assert_eq!(
        rig.ok("list_my_trades", json!({"status": "COMPLETED"})).await["trades"][0]["baseAmount"],
        "2"
    );
    assert!(rig.fake.seen().is_empty());
}

#[tokio::test]
async fn a_swap_left_alone_is_refunded_after_its_timelock_and_not_before() {
    let rig = Rig::new(PAPER);
    let id = rig.agree(order(json!({}))).await;
    rig.send("build_fund", &id).await;
    let refund = json!({"tradeId": id, "txHash": TX});
    rig.ok("advance_clock", json!({"seconds": 5 * 3600})).await;
    rig.refused("refund_htlc", refund.clone(), InvalidState, "locked until").await;
    rig.refused("build_claim", json!({"id": id}), InvalidState, "stays private").await;
    rig.ok("advance_clock", json!({"seconds": 3600})).await;
    rig.ok("refund_htlc", refund).await;
    let swap = rig.swap().await;
    assert_eq!(
        [&swap["status"], &swap["next_action"], &swap["get"]["state"]],
        ["REFUNDED", "none", "refunded"]
    );
}

#[tokio::test]
async fn a_maker_quotes_and_initiates() {
    let rig = Rig::new(PAPER);
    let request = rig.ok("list_open_rfqs", json!({})).await["rfqs"][0].clone();
    assert_eq!([&request["side"], &request["baseToken"]], ["BUY", "BTC"]);
    let thread =
        rig.ok("quote_rfq", json!({"id": request["id"], "total": "10010"})).await["threadId"]
            .clone();
    rig.refused(
        "accept_terms",
        json!({"id": thread, "total": "100100"}),
        InvalidState,
        "10010 USDC in all",
    )
    .await;
    let id =
        rig.ok("accept_terms", json!({"id": thread, "total": "10010"})).await["swap"]["id"].clone();
    rig.send("build_fund", &id).await;
    rig.send("build_claim", &id).await;
    let trade = &rig.ok("list_my_trades", json!({})).await["trades"][0];
    assert_eq!(
        [&trade["status"], &trade["price"], &trade["baseToken"]],
        ["COMPLETED", "100100", "BTC"]
    );
}

#[tokio::test]
async fn a_fair_counter_is_taken_and_a_greedy_one_is_countered() {
    let rig = Rig::new(PAPER);
    let handle = rig.ok("create_rfq", order(json!({}))).await["id"].clone();
    let thread = rig.ok("list_rfq_threads", json!({"id": handle})).await["threads"][0].clone();
    assert_eq!([&thread["total"], &thread["price"]], ["6993", "3496.5"]);
    rig.ok("propose_price", json!({"id": thread["id"], "total": "9000"})).await;
    rig.refused(
        "accept_proposal",
        json!({"id": thread["id"], "total": "9000"}),
        InvalidState,
        "7000 USDC in all",
    )
    .await;
    assert!(rig.swap().await.is_null());
    rig.ok("propose_price", json!({"id": thread["id"], "total": "7001"})).await;
    let swap = rig.ok("swap_status", json!({"swap_handle": rig.swap().await["id"]})).await;
    assert_eq!(swap["get"]["amount"], "7001");
    rig.send("build_fund", &swap["id"]).await;
    assert_eq!(rig.ok("list_my_rfqs", json!({})).await["rfqs"][0]["status"], "ACCEPTED");
    assert!(rig.ok("list_events", json!({})).await.to_string().contains("swap.funded"));
}

#[tokio::test]
async fn a_wallet_is_proven_and_removed() {
    let rig = Rig::new(PAPER);
    rig.refused(
        "wallet_proof_message",
        json!({"address": format!("{ADDRESS}\nNonce: 1")}),
        ValidationError,
        "letters and digits",
    )
    .await;
    let text = rig.ok("wallet_proof_message", json!({"address": ADDRESS})).await["message"].clone();
    rig.ok(
        "prove_wallet",
        json!({"family": "evm", "address": ADDRESS, "message": text, "signature": "0x00"}),
    )
    .await;
    assert_eq!(rig.ok("whoami", json!({})).await["wallets"]["evm"]["proven"], json!([ADDRESS]));
    assert_eq!(rig.ok("remove_wallet_proof", json!({"address": ADDRESS})).await["proven"], false);
}

#[tokio::test]
async fn a_newer_or_damaged_market_is_refused_and_left_alone() {
    let rig = Rig::new(PAPER);
    rig.ok("list_swaps", json!({})).await;
    let path = rig.home.path().join("hashlock-paper/local/market.json");
    for (content, words) in [(r#"{"format":2,"content":{}}"#, "newer Hawser"), ("{", "damaged")] {
        std::fs::write(&path, content).unwrap();
        rig.refused("list_swaps", json!({}), Internal, words).await;
        assert_eq!(std::fs::read_to_string(&path).unwrap(), content);
    }
}

#[tokio::test]
async fn a_broadcast_can_be_reported_as_the_advice_says() {
    let rig = Rig::new(PAPER);
    let id = rig.agree(order(json!({}))).await;
    for (builder, status) in [("build_fund", "ACTIVE"), ("build_claim", "WITHDRAWN")] {
        let sent = rig.send(builder, &id).await;
        assert_eq!(rig.ok(builder, json!({"id": id, "txHash": sent})).await["status"], status);
        rig.refused(builder, json!({"id": id, "txHash": TX}), InvalidState, "the leg").await;
    }
}
