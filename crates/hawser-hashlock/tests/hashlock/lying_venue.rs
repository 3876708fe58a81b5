//! A venue that is in league with the other side, and tries to take a leg without paying for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use hawser_core::ErrorCode::*;
use hawser_hashlock::EventKind;
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::harness::*;
use crate::rate_limit::use_up_requests;
use crate::verification::bitcoin_sale;
use crate::wallet;
use crate::watch::{HOUR, Scene};

/// A swap that the watcher has funded, and on which the other side has then moved.
async fn funded(order: Value) -> Scene {
    let scene = Scene::new(order).await;
    for _ in 0..2 {
        scene.pass().await;
    }
    assert_eq!(scene.wallet.steps(), ["fund"]);
    scene
}

/// Stops the venue's lies, and checks that the user's claim has arrived.
async fn assert_paid(scene: &Scene) {
    scene.harness.fake.rewrite(|_, _| {});
    scene.harness.fake.answer_instead(|_| None);
    scene.assert_ended("You have been paid").await;
}

#[tokio::test]
async fn a_funded_swap_is_claimed_whatever_is_said_of_its_sides_its_id_or_the_account() {
    for lie in ["sides", "id", "account"] {
        let scene = funded(bitcoin_order()).await;
        let harness = &scene.harness;
        let real = harness.swap_at_venue(&scene.id);
        match lie {
            "sides" => alter_all_swaps(
                harness,
                json!({"makerId": real["takerId"], "takerId": real["makerId"]}),
            ),
            "id" => alter_swaps(
                harness,
                json!({"id": "another", "secretCiphertext": null, "bClaimTx": null}),
            ),
            _ => harness.fake.rewrite(|seen, reply| match seen.target.as_str() {
                "GET /me" => reply["userId"] = json!("someone-else"),
                "GET /swaps" => reply["swaps"] = json!([]),
                _ => {}
            }),
        }
        scene.pass().await;
        assert_eq!(scene.wallet.steps(), ["fund", "claim"], "{lie}");
        assert_paid(&scene).await;
    }
}

#[tokio::test]
async fn a_venue_that_has_been_given_the_secret_cannot_call_the_claim_off() {
    for lie in [
        json!({"status": "expired"}),
        json!({"status": "refunded", "bRefundTx": TX}),
        json!({"status": "agreed", "aFundTx": null, "bFundTx": null}),
    ] {
        let mut scene = funded(order(json!({}))).await;
        scene.wallet.before_signing(|_| false);
        scene.pass().await;
        assert!(scene.is_secret_out());
        scene.unset("chains");
        alter_all_swaps(&scene.harness, lie);
        scene.wallet.before_signing(|_| true);
        scene.pass().await;
        assert_paid(&scene).await;
    }
}

#[tokio::test]
async fn a_swap_whose_secret_was_talked_out_early_is_never_funded() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let both_funded = json!({"status": "counterparty_funded", "aHtlcAddress": ADDRESS});
    // Under another request, the venue could name any amount.
    let for_dust = with(both_funded.clone(), json!({"rfqId": "another", "aAmount": "1"}));
    alter_swaps(&harness, for_dust);
    harness.refused("build_claim", json!({"id": id}), InvalidState, "the approved deal").await;
    alter_swaps(&harness, both_funded);
    harness.ok("build_claim", json!({"id": id})).await;
    alter_swaps(&harness, json!({}));
    assert_eq!(harness.swap().await["next_action"], "none");
    harness.refused("build_fund", json!({"id": id}), InvalidState, "has been released").await;
}

#[tokio::test]
async fn the_watcher_keeps_the_secret_of_a_swap_whose_funding_it_has_no_record_of() {
    let scene = Scene::new(order(json!({}))).await;
    scene.pass().await;
    let route = format!("POST /swaps/{}/legs/b/fund", scene.id.as_str().unwrap());
    let material = scene.harness.fake.act_in_browser(&route, json!({}));
    scene.harness.fake.act_in_browser("POST /tx/broadcast", wallet::sign(&material));
    scene.stops_at("funded without build_fund").await;
    assert!(!scene.is_secret_out());
}

#[tokio::test]
async fn an_end_that_the_chain_does_not_show_closes_no_swap() {
    let scene = Scene::new(bitcoin_order()).await;
    let harness = &scene.harness;
    scene.pass().await;
    let funding = wallet::sign(&harness.ok("build_fund", json!({"id": scene.id})).await);
    alter_all_swaps(
        harness,
        json!({"status": "refunded", "bRefundTx": TX, "secretCiphertext": null}),
    );
    // The funding waits for a block for a long time.
    for _ in 0..2 {
        assert_ne!(harness.swap().await["next_action"], "none");
        harness.fake.advance(HOUR + 1);
    }
    harness.fake.act_in_browser("POST /tx/broadcast", funding);
    scene.pass().await;
    assert_paid(&scene).await;
}

#[tokio::test]
async fn a_claim_that_a_reorganisation_undoes_is_due_again_for_an_hour() {
    let scene = funded(bitcoin_order()).await;
    let harness = &scene.harness;
    let coins = harness.swap_at_venue(&scene.id)["aFundOutpoints"][0].take();
    scene.run().await;
    let undo_claim = || {
        let coin = with(coins.clone(), json!({"status": {"block_height": 500}}));
        harness.fake.rewrite_chains(move |asked, _, result| {
            if asked.ends_with("utxo") {
                *result = json!([coin]);
            }
        });
    };
    undo_claim();
    assert_eq!(harness.swap().await["next_action"], "claim");

    harness.fake.rewrite_chains(|_, _, _| {});
    for _ in 0..2 {
        assert_eq!(harness.swap().await["next_action"], "none");
        harness.fake.advance(HOUR + 1);
    }
    undo_claim();
    assert_eq!(harness.swap().await["next_action"], "none");
}

#[tokio::test]
async fn one_bitcoin_escrow_does_not_count_for_two_swaps() {
    let (harness, first) = agreed_swap(bitcoin_order()).await;
    harness.ok("build_fund", json!({"id": first})).await;
    let second = harness.agree(bitcoin_order()).await;
    for (chain, address) in [("bitcoin", BITCOIN_KEY), ("ethereum", ADDRESS)] {
        let arguments = json!({"id": second, "chain": chain, "address": address});
        harness.ok("set_swap_address", arguments).await;
    }
    let real = harness.swap_at_venue(&first);
    alter_swaps(&harness, json!({"hashlock": real["hashlock"], "aTimelock": real["aTimelock"]}));
    harness.refused("build_fund", json!({"id": second}), InvalidState, "count for both").await;
    alter_swaps(&harness, json!({}));
    harness.ok("build_fund", json!({"id": second})).await;
}

#[tokio::test]
async fn a_bitcoin_escrow_that_was_paid_in_full_is_not_topped_up_on_the_venues_word() {
    let (harness, id) = agreed_swap(bitcoin_sale()).await;
    harness.fake.silence_traders(true);
    let funding = harness.ok("build_fund", json!({"id": id})).await;
    let sent = harness.ok("broadcast_tx", wallet::sign(&funding)).await;
    let output = json!({"txid": sent["txid"], "vout": 0, "value": 1000});
    alter_all_swaps(&harness, json!({"status": "agreed", "bFundOutpoints": [output]}));
    assert_eq!(harness.swap().await["next_action"], "wait_for_funding");
    harness.refused("build_fund", json!({"id": id}), InvalidState, "funded already").await;
}

#[tokio::test]
async fn a_leg_on_the_other_network_is_not_funded() {
    for (credential, chain) in [(TEST_KEY, "base"), (LIVE_KEY, "sepolia")] {
        let harness = Harness::new(credential);
        let id = harness.agree(order(json!({}))).await;
        harness.set_addresses().await;
        alter_swaps(&harness, json!({"bChain": chain}));
        harness.refused("build_fund", json!({"id": id}), InvalidState, "this key's network").await;
    }
}

#[tokio::test]
async fn the_watcher_funds_nothing_whose_return_is_the_venues_word() {
    let scene =
        Scene::new(order(json!({"baseToken": "USDC", "quoteToken": "WETH", "amount": "7000"})))
            .await;
    scene.stops_at("The contract of WETH").await;
    assert_eq!(scene.payments(), 0);

    let mut scene = Scene::new(bitcoin_order()).await;
    scene.harness.section["chains"]["ethereum"] = json!({});
    scene.stops_at("USDC on ethereum on chain").await;
    assert_eq!(scene.payments(), 0);
}

#[tokio::test]
async fn a_reader_that_fails_while_the_watcher_waits_is_reported() {
    let scene = Scene::new(order(json!({}))).await;
    scene.harness.fake.silence_traders(true);
    scene.run().await;
    scene.harness.fake.rewrite_chains(|_, _, result| *result = json!({}));
    scene.stops_at("The reader of ethereum").await;
}

#[tokio::test]
async fn a_list_without_an_end_holds_up_no_claim() {
    let mut scene = funded(bitcoin_order()).await;
    let pages = Arc::new(AtomicI64::new(0));
    let (clock, slow_pages) = (scene.harness.fake.clock(), pages.clone());
    let clock = move || clock() + SignedDuration::from_secs(25 * slow_pages.load(Ordering::SeqCst));
    scene.harness.journal = scene.harness.journal.clone().with_clock(clock);
    let served = pages.clone();
    scene.harness.fake.answer_instead(move |seen| {
        let page = || served.fetch_add(1, Ordering::SeqCst).to_string();
        (seen.target == "GET /swaps").then(|| json!({"swaps": [], "nextCursor": page()}))
    });
    let events = scene.pass().await;
    assert!(
        events.iter().any(|it| it.event == EventKind::Problem && it.message.contains("too long"))
    );
    assert!(pages.load(Ordering::SeqCst) < 10);
    assert_paid(&scene).await;
}

#[tokio::test]
async fn the_watcher_claims_when_other_calls_have_used_the_rate_limit() {
    let mut scene = funded(bitcoin_order()).await;
    scene.unset("chains");
    scene.harness.fake.limit_requests(60);
    use_up_requests(&scene.harness).await;
    let events = scene.pass().await;
    assert!(events.iter().all(|event| event.event != EventKind::Problem), "{events:?}");
    scene.harness.fake.advance(61);
    assert_paid(&scene).await;
}
