//! The gaps between a wallet's transaction and the venue's record of it.

use hawser_core::ErrorCode::*;
use hawser_testkit::hashlock::Fault;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_funding_that_the_venue_has_yet_to_see_is_not_asked_for_again() {
    for order in [order(json!({})), order(json!({"baseToken": "BTC", "amount": "0.1"}))] {
        let (harness, id) = agreed_swap(order).await;
        harness.ok("build_fund", json!({"id": id})).await;
        assert!(harness.swap().await["next"].as_str().unwrap().contains("do not fund again"));
        assert_eq!(
            harness.ok("build_fund", json!({"id": id, "txHash": TX})).await["status"],
            "pending"
        );
        assert_eq!(harness.swap().await["next_action"], "wait_for_funding");
        harness.refused("build_fund", json!({"id": id}), InvalidState, "funded already").await;
        // It never showed up, so the wallet may have dropped it.
        harness.fake.advance(31 * 60);
        let again = harness.ok("build_fund", json!({"id": id})).await;
        assert!(again["warning"].as_str().unwrap().contains(TX), "{again}");
    }
}

#[tokio::test]
async fn an_evm_funding_is_reserved_before_its_hash_is_attached() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.ok("build_fund", json!({"id": id, "txHash": TX})).await;
    let writes = harness.writes().into_iter().filter(|seen| seen.target.ends_with("/fund-intent"));
    assert_eq!(
        writes.map(|seen| seen.body).collect::<Vec<_>>(),
        [json!({"leg": "b"}), json!({"leg": "b", "txHash": TX})]
    );
}

#[tokio::test]
async fn a_funding_under_way_in_another_client_is_not_built_again() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    for change in [
        json!({"meta": {"fundIntent": {"b": {"at": in_minutes(0)}}}}),
        json!({"timeline": {"fundB": {"sentAt": in_minutes(0)}}}),
    ] {
        alter_swaps(&harness, change);
        harness.refused("build_fund", json!({"id": id}), InvalidState, "funded already").await;
    }
    alter_swaps(&harness, json!({"timeline": {"fundB": {"shortAt": in_minutes(0)}}}));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "funded already").await;
}

#[tokio::test]
async fn a_short_bitcoin_leg_is_topped_up_by_what_it_lacks_and_no_more() {
    let (harness, id) = agreed_swap(order(json!({"baseToken": "BTC", "amount": "0.1"}))).await;
    let build = async |escrow: &'static str, fee: &'static str| {
        harness.fake.rewrite(move |_, reply| {
            for place in ["/swap", "/swaps/0"] {
                if let Some(swap) = reply.pointer_mut(place) {
                    swap["bFundOutpoints"] = json!([{"value": 9_000_000}]);
                }
            }
            *reply = with(reply.clone(), json!({"amountSats": escrow, "feeAmountSats": fee}));
        });
        harness.call("build_fund", json!({"id": id})).await.is_ok()
    };
    assert!(build("1000000", "8000").await);
    assert_eq!(harness.swap().await["next_action"], "fund");
    assert!(!build("10000000", "8000").await);
    assert!(!build("8000", "1000000").await);
    let first = json!({"txid": "first", "value": 9_000_000});
    let top_up = json!({"txid": TX[2..], "value": 1_000_000});
    for (outputs, status) in [(json!([first]), "pending"), (json!([first, top_up]), "confirmed")] {
        alter_swaps(
            &harness,
            json!({"status": "initiator_funded", "bFundTx": "first", "bFundOutpoints": outputs}),
        );
        assert_eq!(
            harness.ok("build_fund", json!({"id": id, "txHash": TX})).await["status"],
            status
        );
        harness.refused("build_fund", json!({"id": id}), InvalidState, "funded already").await;
    }
}

#[tokio::test]
async fn a_claim_that_failed_can_be_built_again_until_the_lock_ends() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.send("build_fund", &id).await;
    harness.ok("build_claim", json!({"id": id})).await;
    harness.fake.advance(220 * 60);
    assert_eq!(harness.swap().await["next_action"], "claim");
    harness.ok("build_claim", json!({"id": id})).await;
    harness.fake.advance(21 * 60);
    assert_eq!(harness.swap().await["next_action"], "wait_for_refund");
    harness.refused("build_claim", json!({"id": id}), InvalidState, "refunded from").await;
}

#[tokio::test]
async fn a_claim_does_not_wait_for_the_asset_registry() {
    let (harness, id) = agreed_swap(bitcoin_order()).await;
    harness.fake.fail_reads("GET /assets", Some(Fault::HtmlPage));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "amounts cannot be read").await;
    harness.fake.fail_reads("", None);
    harness.send("build_fund", &id).await;
    harness.fake.fail_reads("GET /assets", Some(Fault::HtmlPage));
    assert_eq!(harness.swap().await["next_action"], "claim");
    harness.send("build_claim", &id).await;
}

#[tokio::test]
async fn on_graphql_the_users_own_secret_stays_here_until_a_claim_is_possible() {
    let harness = Harness::new(TOKEN);
    let sent = json!({"tradeId": harness.agree(order(json!({}))).await, "txHash": TX});
    let lock =
        json!({"role": "INITIATOR", "hashlock": HASHLOCK, "timelock": in_minutes(360).as_second()});
    harness.ok("create_htlc", with(sent.clone(), lock.clone())).await;
    let claim = with(sent.clone(), json!({"preimage": SECRET}));
    harness.refused("withdraw_htlc", claim.clone(), InvalidState, "can be refunded from").await;
    let theirs =
        with(with(sent, lock), json!({"role": "COUNTERPARTY", "timelock": in_minutes(120)}));
    let set = |status: &str| {
        harness.fake.edit_graphql(|state| {
            state.htlcs =
                vec![state.htlcs[0].clone(), with(theirs.clone(), json!({"status": status}))]
        })
    };
    for status in ["UNDER_FUNDED", "EXPIRED"] {
        set(status);
        harness.refused("withdraw_htlc", claim.clone(), InvalidState, "stays private").await;
    }
    assert!(!format!("{:?}", harness.fake.seen()).contains(&SECRET[2..]));
    set("ACTIVE");
    harness.ok("withdraw_htlc", claim.clone()).await;
    set("UNDER_FUNDED");
    harness.fake.fail_reads("", Some(Fault::HtmlPage));
    harness.ok("withdraw_htlc", claim).await;
}
