//! With a chain reader set, the chain decides and the venue does not.

use hawser_core::ErrorCode::*;
use serde_json::{Value, json};

use crate::harness::*;
use crate::verification::bitcoin_sale;
use crate::wallet;

/// An agreed swap with its addresses and both readers. The other side moves only if `is_active`.
async fn swap_with_readers(order: Value, is_active: bool) -> (Harness, Value) {
    let mut harness = Harness::new(LIVE_KEY);
    harness.section["chains"] = harness.fake.chains();
    let id = harness.agree(order).await;
    harness.fake.silence_traders(!is_active);
    harness.set_addresses().await;
    (harness, id)
}

/// Changes the result of each request to a chain whose method or path ends with `name`.
fn alter_chain(harness: &Harness, name: &'static str, change: fn(&mut Value)) {
    harness.fake.rewrite_chains(move |asked, params, result| {
        if asked.ends_with(name)
            || params[0]["data"].as_str().is_some_and(|it| it.starts_with(name))
        {
            change(result);
        }
    });
}

fn word(number: u8) -> Value {
    json!(format!("0x{number:064x}"))
}

type Change = (&'static str, fn(&mut Value), &'static str);

#[tokio::test]
async fn the_second_funding_waits_for_the_escrow_on_chain() {
    let (harness, id) = swap_with_readers(bitcoin_order(), false).await;
    let coin = json!({"txid": TX[2..], "vout": 0, "value": 10_000_000});
    alter_swaps(&harness, json!({"status": "initiator_funded", "aFundOutpoints": [coin]}));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "no escrow with the").await;
    assert_eq!(harness.swap().await["next_action"], "wait_for_funding");

    harness.fake.silence_traders(false);
    let changes: [Change; 3] = [
        ("utxo", |coins| coins[0]["value"] = json!(9_999_999), "short of the agreed"),
        (
            "utxo",
            |coins| coins[0]["status"] = json!({"block_height": 999}),
            "too few confirmations",
        ),
        ("utxo", |coins| coins[0]["status"] = json!({}), "too few confirmations"),
    ];
    for (name, change, words) in changes {
        alter_chain(&harness, name, change);
        harness.refused("build_fund", json!({"id": id}), InvalidState, words).await;
    }
    assert!(harness.writes().iter().all(|seen| !seen.target.ends_with("/fund")));
    alter_chain(&harness, "utxo", |coins| coins[0]["status"] = json!({"block_height": 998}));
    let built = harness.ok("build_fund", json!({"id": id})).await;
    assert_eq!(json!([built["verified"], built["chainChecked"]]), json!([true, true]));
}

#[tokio::test]
async fn the_secret_waits_for_the_escrow_on_chain() {
    let (mut harness, id) = swap_with_readers(bitcoin_sale(), false).await;
    harness.send("build_fund", &id).await;
    alter_swaps(&harness, json!({"status": "counterparty_funded", "aFundTx": TX}));
    harness.refused("build_claim", json!({"id": id}), InvalidState, "no escrow with the").await;
    assert_eq!(harness.swap().await["next_action"], "wait_for_funding");

    alter_swaps(&harness, json!({}));
    harness.fake.silence_traders(false);
    // By selector: computeAddress, recipient, token, timelock, balanceOf and refunded.
    let changes: [Change; 6] = [
        ("0x3ed38b21", |result| *result = word(1), "no pinned factory made"),
        ("0x66d003ac", |result| *result = word(1), "its recipient is"),
        ("0xfc0c546a", |result| *result = word(1), "its token is"),
        ("0xd33219b4", |result| *result = word(1), "its timelock is 1,"),
        ("0x70a08231", |result| *result = word(1), "short of the agreed"),
        ("0x12f53950", |result| *result = word(1), "has been refunded"),
    ];
    for (name, change, words) in changes {
        alter_chain(&harness, name, change);
        harness.refused("build_claim", json!({"id": id}), InvalidState, words).await;
    }
    alter_chain(&harness, "eth_getCode", |code| *code = json!("0x"));
    harness.section["chains"]["ethereum"]["confirmations"] = json!(8);
    harness.refused("build_claim", json!({"id": id}), InvalidState, "too few confirmations").await;
    harness.fake.rewrite_chains(|_, _, result| *result = json!({}));
    harness.refused("build_claim", json!({"id": id}), Unavailable, "stays private").await;
    assert!(!format!("{:?}", harness.fake.seen()).contains(&harness.drawn_secret()));

    harness.fake.rewrite_chains(|_, _, _| {});
    let built = harness.ok("build_claim", json!({"id": id})).await;
    assert_eq!(json!([built["verified"], built["chainChecked"]]), json!([true, true]));
}

#[tokio::test]
async fn a_reader_on_the_wrong_network_stops_a_funding_and_never_a_refund() {
    let (mut harness, id) = swap_with_readers(bitcoin_sale(), false).await;
    let right = harness.fake.chains();
    let wrong = [
        (json!({"ethereum": right["sepolia"]}), "its chain id is 11155111, not 1"),
        (json!({"bitcoin": right["bitcoin-signet"]}), "it serves signet, not bitcoin"),
    ];
    for (chains, words) in &wrong {
        harness.section["chains"] = chains.clone();
        harness.refused("build_fund", json!({"id": id}), InvalidState, words).await;
    }
    harness.section["chains"] = right;
    harness.send("build_fund", &id).await;
    harness.fake.advance(26 * 3600);
    harness.section["chains"] = wrong[1].0.clone();
    let built = harness.ok("build_refund", json!({"id": id})).await;
    assert_eq!(json!([built["verified"], built["chainChecked"]]), json!([true, false]));
}

#[tokio::test]
async fn a_secret_that_the_venue_holds_back_is_read_from_the_claim() {
    let (mut harness, id) = agreed_swap(bitcoin_order()).await;
    harness.fake.rewrite(|_, reply| {
        for place in ["/swap", "/swaps/0"] {
            if let Some(swap) = reply.pointer_mut(place) {
                swap["secretCiphertext"] = Value::Null;
            }
        }
    });
    harness.send("build_fund", &id).await;
    let advice = harness.swap().await["next"].to_string();
    assert!(
        advice.contains("does not show the secret yet") && advice.contains("claim transaction 0x")
    );
    let error =
        harness.refused("build_claim", json!({"id": id}), InvalidState, "does not show").await;
    assert!(format!("{error:?}").contains("claim transaction 0x"));

    harness.section["chains"] = harness.fake.chains();
    let built = harness.ok("build_claim", json!({"id": id})).await;
    harness.ok("broadcast_tx", wallet::sign(&built)).await;
    assert_eq!(harness.swap().await["get"]["state"], "claimed");
}

#[tokio::test]
async fn with_the_venue_down_for_good_each_side_is_paid_through_the_readers() {
    for order in [bitcoin_order(), bitcoin_sale()] {
        let (harness, id) = swap_with_readers(order, true).await;
        let funding = harness.ok("build_fund", json!({"id": id})).await;
        harness.fake.take_down(true);
        harness.ok("broadcast_tx", wallet::sign(&funding)).await;
        assert_eq!(harness.swap().await["next_action"], "claim");
        let claim = harness.ok("build_claim", json!({"id": id})).await;
        assert_eq!(json!([claim["verified"], claim["chainChecked"]]), json!([true, true]));
        assert!(harness.ok("broadcast_tx", wallet::sign(&claim)).await["txid"].is_string());
        harness.fake.take_down(false);
        assert_eq!(harness.swap().await["get"]["state"], "claimed");
    }
}

#[tokio::test]
async fn a_venue_that_denies_or_hides_a_funding_gets_no_second_one_and_stops_no_refund() {
    for order in [order(json!({})), bitcoin_sale()] {
        let (harness, id) = swap_with_readers(order, false).await;
        harness.send("build_fund", &id).await;
        let denial =
            json!({"status": "agreed", "bFundTx": null, "bFundOutpoints": null, "timeline": null});
        alter_swaps(&harness, denial);
        harness.fake.advance(31 * 60);
        harness.refused("build_fund", json!({"id": id}), InvalidState, "funded already").await;
        harness.fake.advance(26 * 3600);
        harness.fake.rewrite(|_, reply| {
            if let Some(swaps) = reply.get_mut("swaps") {
                *swaps = json!([]);
            } else if let Some(swap) = reply.get_mut("swap") {
                *swap = with(swap.clone(), json!({"status": "refunded", "bRefundTx": TX}));
            }
        });
        assert_eq!(harness.swap().await["next_action"], "refund");
        assert_eq!(harness.ok("build_refund", json!({"id": id})).await["chainChecked"], true);
    }
}

#[tokio::test]
async fn a_bitcoin_escrow_that_was_paid_without_its_fee_says_what_is_missing() {
    let (mut harness, id) = agreed_swap(bitcoin_sale()).await;
    harness.fake.silence_traders(true);
    harness.send("build_fund", &id).await;
    harness.fake.rewrite(|_, reply| {
        if let Some(swap) = reply.pointer_mut("/swaps/0") {
            swap["status"] = json!("agreed");
        }
    });
    // The fake chain shows no payment to the treasury.
    for (chains, action) in [(json!({}), "wait_for_funding"), (harness.fake.chains(), "inspect")] {
        harness.section["chains"] = chains;
        let swap = harness.swap().await;
        assert_eq!(swap["next_action"], action);
        assert!(swap["next"].to_string().contains("8000 satoshis go to bc1q0sz4"), "{swap}");
    }
}
