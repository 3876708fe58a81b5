//! The gaps between a wallet's transaction and the venue's record of it.

use hawser_core::ErrorCode::*;
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;
use crate::verification::bitcoin_sale;
use crate::wallet;

#[tokio::test]
async fn a_funding_that_the_venue_has_yet_to_see_is_not_asked_for_again() {
    for order in [order(json!({})), order(json!({"baseToken": "BTC", "amount": "0.1"}))] {
        let (harness, id) = agreed_swap(order).await;
        harness.ok("build_fund", json!({"id": id})).await;
        let advice = harness.swap().await["next"].to_string();
        assert!(advice.contains("do not fund again: give its id to build_fund"), "{advice}");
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
async fn an_evm_funding_is_reserved_before_the_wallet_gets_it() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let intents = || -> Vec<_> {
        let writes = harness.writes().into_iter().filter(|it| it.target.contains("/fund-intent"));
        writes.map(|seen| (seen.target.starts_with("POST"), seen.body)).collect()
    };
    let reserved = (true, json!({"leg": "b", "from": ADDRESS}));
    for _ in 0..2 {
        harness.ok("build_fund", json!({"id": id})).await;
        assert_eq!(intents(), std::slice::from_ref(&reserved));
    }
    // A browser wallet needs the reservation for itself.
    harness.ok("build_fund", json!({"id": id, "reserve": false})).await;
    harness.ok("build_fund", json!({"id": id})).await;
    harness.ok("build_fund", json!({"id": id, "txHash": TX})).await;
    let [_, released, again, attached] = &intents()[..] else { panic!("{:?}", intents()) };
    assert!(!released.0 && *again == reserved);
    assert!(attached.1["txHash"] == TX && attached.1["at"].is_string(), "{attached:?}");
}

#[tokio::test]
async fn a_funding_is_not_given_out_if_another_client_reserves_it_first() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let route = format!("POST /swaps/{}/fund-intent", id.as_str().unwrap());
    harness.fake.act_in_browser(&route, json!({"leg": "b"}));
    // Hawser read the swap just before that.
    alter_swaps(&harness, json!({"meta": null}));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "409").await;
    alter_swaps(&harness, json!({}));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "on its way").await;
}

#[tokio::test]
async fn a_broadcast_funding_is_tied_to_its_swap() {
    for (order, later) in [(order(json!({})), "fund"), (bitcoin_sale(), "inspect")] {
        let (harness, id) = agreed_swap(order).await;
        let built = harness.ok("build_fund", json!({"id": id})).await;
        harness.fake.fail_writes([Fault::Unauthorized]);
        harness.refused("broadcast_tx", wallet::sign(&built), Unauthorized, "401").await;
        assert_eq!(harness.swap().await["next_action"], "fund");
        // The venue never shows it.
        harness.fake.fail_writes([Fault::ErrorBefore; 20]);
        harness.refused("broadcast_tx", wallet::sign(&built), OutcomeUnknown, "").await;
        harness.fake.fail_writes([]);
        assert_eq!(harness.swap().await["next_action"], "wait_for_funding");
        harness.refused("build_fund", json!({"id": id}), InvalidState, "on its way").await;
        harness.fake.advance(31 * 60);
        assert_eq!(harness.swap().await["next_action"], later);
    }
}

#[tokio::test]
async fn a_bitcoin_payment_can_be_replaced_and_never_repeated() {
    let (harness, id) = agreed_swap(bitcoin_sale()).await;
    let built = harness.ok("build_fund", json!({"id": id})).await;
    let pay = |material: &Value, coin, version| json!({"chain": "bitcoin", "signed": wallet::payment(material, coin, version)});
    let without_fee = with(built.clone(), json!({"feePayTo": null}));
    harness.refused("broadcast_tx", pay(&without_fee, 1, 0), ValidationError, "fee to bc1q").await;
    let mut sent = 0;
    for (coin, version, is_sent) in [(1, 0, true), (2, 0, false), (1, 1, true), (1, 1, true)] {
        // Each is left waiting, as in a full mempool.
        harness.fake.fail_writes([Fault::ErrorBefore; 20]);
        let error = harness.call("broadcast_tx", pay(&built, coin, version)).await.unwrap_err();
        let count = harness.writes().len();
        assert_eq!(error.message.contains("second payment"), !is_sent, "{error}");
        assert_eq!(count > std::mem::replace(&mut sent, count), is_sent);
    }
}

#[tokio::test]
async fn a_funding_that_the_venue_once_saw_does_not_block_the_swap_for_good() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    alter_swaps(&harness, json!({"timeline": {"fundB": {"sentAt": in_minutes(-31)}}}));
    let built = harness.ok("build_fund", json!({"id": id})).await;
    assert!(built["warning"].to_string().contains("was seen on its way"), "{built}");
}

#[tokio::test]
async fn a_confirmed_lock_stays_confirmed_when_the_swap_lapses() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.fake.silence_traders(true);
    harness.send("build_fund", &id).await;
    harness.fake.advance(5 * 3600);
    let swap = harness.swap().await;
    assert_eq!([&swap["give"]["state"], &swap["next_action"]], ["funded", "wait_for_refund"]);
    assert_ne!(swap["status"], "SETTLING");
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
            *reply = with(
                reply.clone(),
                json!({"amountSats": escrow, "feeAmountSats": fee, "topUp": true}),
            );
        });
        harness.call("build_fund", json!({"id": id})).await.is_ok()
    };
    assert!(build("1000000", "0").await);
    assert_eq!(harness.swap().await["next_action"], "fund");
    assert!(!build("10000000", "0").await);
    assert!(!build("1000000", "8000").await);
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
