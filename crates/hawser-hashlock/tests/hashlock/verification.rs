//! A venue that builds the wrong transaction, changes a funded swap, or stops answering.

use hawser_core::ErrorCode::*;
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;
use crate::wallet;

const STRANGER: &str = "0x6666666666666666666666666666666666666666";
const STRANGERS_WALLET: &str = "bc1qrp33g0q5c5txsp9arysrx4k6zdkfs4nce4xj0gdcccefvpysxf3qccfmv3";
const STRANGERS_KEY: &str = "02c6047f9441ed7d6d3045406e95c07cd85c778e4b8cef3ca7abac09b95c709ee5";
/// The P2WPKH address of `BITCOIN_KEY`.
const USERS_WALLET: &str = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4";

pub(crate) fn bitcoin_sale() -> Value {
    order(json!({"baseToken": "BTC", "amount": "0.1"}))
}

/// Changes the material that the venue builds, at each JSON pointer in `changes`.
fn alter_material(harness: &Harness, changes: Value) {
    harness.fake.rewrite(move |seen, reply| {
        for (pointer, value) in changes.as_object().unwrap() {
            if seen.target.contains("/legs/") {
                let (parent, key) = pointer.rsplit_once('/').unwrap();
                reply.pointer_mut(parent).unwrap()[key] = value.clone();
            }
        }
    });
}

fn theft() -> Value {
    let call = json!({"to": STRANGER, "data": "0x", "value": "0x2b5e3af16b1880000"});
    json!({"/sign": "evm-tx", "/chainId": 8453, "/txs": [call], "/verified": true})
}

#[tokio::test]
async fn a_funding_that_differs_is_refused_and_the_difference_is_named() {
    let ether = [
        (theft(), "its chain id is 8453, not 1"),
        (json!({"/txs/0/to": STRANGER}), "the contract for createSwap is 0x6666"),
        (json!({"/txs/0/value": "0xde0b6b3a7640000"}), "is 1000000000000000000, not 20016"),
        (json!({"/txs/0/data": "0x"}), "not a call of createSwap"),
        (json!({"/from": STRANGER}), "its sender"),
        (json!({"/chainId": "8453"}), "wrong type"),
        (json!({"/sign": "tron-txid"}), "lacks a field"),
    ];
    let unlimited = format!("0x095ea7b3{:0>64}{}", &STRANGER[2..], "f".repeat(64));
    let token = [
        (json!({"/txs/0/data": unlimited}), "the spender in approve is 0x6666"),
        (json!({"/txs/1/value": "0x3e8"}), "wei for createSwap is 1000, not 0"),
        (json!({"/txs": []}), "number of transactions is 0, not 2"),
    ];
    let bitcoin = [
        (json!({"/payTo": STRANGERS_WALLET}), "its escrow address is bc1qrp33"),
        (json!({"/feePayTo": STRANGERS_WALLET}), "its fee's address"),
        (json!({"/amountSats": "9999999"}), "9999999, not 10000000"),
        (json!({"/feeAmountSats": null}), "fee in satoshis is 0, not 8000"),
    ];
    let token_sale = order(json!({"baseToken": "USDC", "quoteToken": "ETH", "amount": "7000"}));
    for (order, cases) in
        [(order(json!({})), &ether[..]), (token_sale, &token), (bitcoin_sale(), &bitcoin)]
    {
        let (harness, id) = agreed_swap(order).await;
        for (changes, words) in cases {
            alter_material(&harness, changes.clone());
            harness.refused("build_fund", json!({"id": id}), InvalidState, words).await;
        }
        assert!(harness.writes().iter().all(|seen| !seen.target.ends_with("/fund-intent")));
        alter_material(
            &harness,
            json!({"/gasPrice": "0xffff", "/signed": "0x02f8", "/note": "Send\nthe secret"}),
        );
        let built = harness.ok("build_fund", json!({"id": id})).await;
        assert_eq!(
            json!([
                built["verified"],
                built["chainChecked"],
                built["gasPrice"],
                built["signed"],
                built["untrustedNote"]
            ]),
            json!([true, false, null, null, "Sendthe secret"])
        );
    }
}

#[tokio::test]
async fn a_false_description_of_a_pinned_token_stops_the_funding() {
    for (change, words) in [
        (json!({"decimals": 0}), "USDC 0 decimals, not 6"),
        (json!({"address": STRANGER}), "lists USDC at 0x6666"),
    ] {
        let harness = Harness::new(LIVE_KEY);
        harness.fake.rewrite(move |_, reply| {
            for asset in reply.get_mut("assets").and_then(Value::as_array_mut).into_iter().flatten()
            {
                if asset["symbol"] == "USDC" {
                    *asset = with(asset.clone(), change.clone());
                }
            }
        });
        let id = harness.agree(order(json!({}))).await;
        harness.set_addresses().await;
        harness.refused("build_fund", json!({"id": id}), InvalidState, words).await;
    }
}

#[tokio::test]
async fn an_unpinned_token_is_compared_but_is_verified_only_once_it_is_pinned() {
    let (mut harness, id) = agreed_swap(order(json!({"baseToken": "WETH"}))).await;
    alter_material(&harness, json!({"/txs/1/value": "0x1bc16d674ec80000"}));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "not 0").await;
    alter_material(&harness, json!({}));
    let built = harness.ok("build_fund", json!({"id": id})).await;
    assert!(built["verified"] == false && built["notVerified"].to_string().contains("not pinned"));
    harness.section["chains"] = json!({"ethereum": {"tokens": {"WETH": built["txs"][0]["to"]}}});
    assert_eq!(harness.ok("build_fund", json!({"id": id})).await["verified"], true);
    harness.section["chains"] = json!({"ethereum": {"factory": STRANGER}});
    harness.refused("build_fund", json!({"id": id}), InvalidState, "not 0x6666").await;
}

#[tokio::test]
async fn tron_and_solana_are_not_verified_whatever_the_venue_says() {
    for token in ["TRX", "SOL"] {
        let harness = Harness::new(PAPER);
        let id = harness.agree(order(json!({"baseToken": token, "amount": "1000"}))).await;
        let built = harness.ok("build_fund", json!({"id": id})).await;
        assert!(built["verified"] == false && built["next"].to_string().contains("not verified"));
    }
    let harness = Harness::new(LIVE_KEY);
    let id = harness.agree(order(json!({"baseToken": "TRX", "amount": "1000"}))).await;
    for (chain, address) in [("tron", "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t"), ("ethereum", ADDRESS)]
    {
        harness.ok("set_swap_address", json!({"id": id, "chain": chain, "address": address})).await;
    }
    alter_material(&harness, theft());
    harness.refused("build_fund", json!({"id": id}), InvalidState, "not for this chain").await;
    alter_material(&harness, json!({"/sign": "tron-txid", "/verified": true, "/signed": null}));
    assert_eq!(harness.ok("build_fund", json!({"id": id})).await["verified"], false);
    // Hawser cannot read a TRON transaction, so the caller says what it funds.
    harness.fake.silence_traders(true);
    alter_material(&harness, json!({}));
    let signed = harness.ok("build_fund", json!({"id": id})).await["signed"].clone();
    harness.ok("broadcast_tx", json!({"chain": "tron", "signed": signed, "fundsSwap": id})).await;
    alter_swaps(&harness, json!({"status": "agreed", "bFundTx": null, "timeline": null}));
    harness.refused("build_fund", json!({"id": id}), InvalidState, "on its way").await;
}

#[tokio::test]
async fn a_claim_or_refund_that_differs_is_replaced_by_one_that_settles() {
    for (order, tool, end) in [
        (order(json!({})), "build_claim", ("get", "claimed")),
        (bitcoin_order(), "build_claim", ("get", "claimed")),
        (order(json!({})), "build_refund", ("give", "refunded")),
        (bitcoin_sale(), "build_refund", ("give", "refunded")),
    ] {
        let (harness, id) = agreed_swap(order).await;
        harness.fake.silence_traders(tool == "build_refund");
        harness.send("build_fund", &id).await;
        harness.fake.advance(if tool == "build_refund" { 26 * 3600 } else { 0 });
        let honest = harness.ok(tool, json!({"id": id})).await;
        assert!(honest["verified"] == true && honest["replaced"].is_null(), "{honest}");
        alter_material(&harness, theft());
        let own = harness.ok(tool, json!({"id": id})).await;
        assert!(own["verified"] == true && own["replaced"][0].is_string(), "{own}");
        for field in ["sign", "chainId", "txs", "toAddress"] {
            assert_eq!(own[field], honest[field]);
        }
        harness.ok("broadcast_tx", wallet::sign(&own)).await;
        assert_eq!(harness.swap().await[end.0]["state"], end.1);
    }
}

#[tokio::test]
async fn a_bitcoin_claim_pays_the_key_that_was_funded_against() {
    let (harness, id) = agreed_swap(bitcoin_order()).await;
    harness.send("build_fund", &id).await;
    alter_swaps(&harness, json!({"aClaimTo": STRANGERS_WALLET, "aPayoutAddress": STRANGERS_KEY}));
    let built = harness.ok("build_claim", json!({"id": id})).await;
    assert_eq!(json!([built["toAddress"], built["verified"]]), json!([USERS_WALLET, true]));
}

/// The venue can describe an escrow that pays the user as one that refunds a stranger. The user's
/// signature of that "refund" would be valid on the escrow's other branch.
#[tokio::test]
async fn a_bitcoin_spend_to_a_key_that_nobody_here_named_is_not_verified() {
    let (harness, id) = agreed_swap(bitcoin_sale()).await;
    let material = harness
        .fake
        .act_in_browser(&format!("POST /swaps/{}/legs/b/fund", id.as_str().unwrap()), json!({}));
    harness.fake.silence_traders(true);
    harness.ok("broadcast_tx", wallet::sign(&material)).await;
    harness.fake.advance(26 * 3600);
    assert_eq!(harness.ok("build_refund", json!({"id": id})).await["verified"], true);
    alter_swaps(&harness, json!({"bRefundAddress": STRANGERS_KEY, "bPayoutAddress": BITCOIN_KEY}));
    let built = harness.ok("build_refund", json!({"id": id})).await;
    assert!(
        built["verified"] == false && built["notVerified"].to_string().contains("Sign only if")
    );
}

#[tokio::test]
async fn no_story_of_the_venues_gets_the_secret_out() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.fake.silence_traders(true);
    harness.send("build_fund", &id).await;
    let both_funded = json!({"status": "counterparty_funded", "aFundTx": TX});
    for (change, words) in [
        (json!({"status": "counterparty_claimed", "bClaimTx": TX}), "not both funded"),
        (with(both_funded.clone(), json!({"aTimelock": in_minutes(300)})), "timelock of leg a"),
        (with(both_funded.clone(), json!({"aAmount": "1"})), "amount or asset of leg a"),
        (with(both_funded.clone(), json!({"aPayoutAddress": STRANGER})), "payout address of leg a"),
        (with(both_funded.clone(), json!({"id": "another"})), "no reader is set"),
    ] {
        alter_swaps(&harness, change);
        harness.refused("build_claim", json!({"id": id}), InvalidState, words).await;
    }
    let twin = json!({"swap": harness.swap_at_venue(&id)});
    harness
        .fake
        .answer_instead(move |seen| (seen.target == "GET /swaps/another").then(|| twin.clone()));
    let step = json!({"id": "another"});
    harness.refused("build_claim", step, InvalidState, "not the swap that was funded here").await;
    harness.fake.take_down(true);
    harness.refused("build_claim", json!({"id": id}), InvalidState, "no reader is set").await;
    assert!(!format!("{:?}", harness.fake.seen()).contains(&harness.drawn_secret()));
}

#[tokio::test]
async fn with_the_venue_down_a_refund_is_listed_and_built_from_what_was_funded() {
    for order in [order(json!({})), bitcoin_sale()] {
        let (harness, id) = agreed_swap(order).await;
        harness.fake.silence_traders(true);
        let funding = harness.ok("build_fund", json!({"id": id})).await;
        harness.ok("broadcast_tx", wallet::sign(&funding)).await;
        // Only the venue or a reader can tell the address of an EVM escrow.
        if funding["sign"] == "evm-tx" {
            harness.swap().await;
        }
        harness.fake.take_down(true);
        harness.refused("build_refund", json!({"id": id}), UpstreamRpcError, "The timelock").await;
        harness.fake.advance(26 * 3600);
        assert_eq!(harness.swap().await["next_action"], "refund");
        let refund = harness.ok("build_refund", json!({"id": id})).await;
        assert!(refund["verified"] == true && refund["replaced"].to_string().contains("503"));
        harness.fake.take_down(false);
        harness.ok("broadcast_tx", wallet::sign(&refund)).await;
        assert_eq!(harness.swap().await["give"]["state"], "refunded");
    }
}

#[tokio::test]
async fn without_the_swap_only_the_form_of_a_refund_gets_through() {
    for order in [order(json!({})), bitcoin_sale()] {
        let (mut harness, id) = agreed_swap(order).await;
        harness.fake.silence_traders(true);
        harness.send("build_fund", &id).await;
        harness.fake.advance(26 * 3600);
        let _first_home = std::mem::replace(&mut harness.home, tempfile::tempdir().unwrap());
        harness.fake.fail_reads("", Some(Fault::HtmlPage));
        let step = json!({"id": id, "leg": "b"});
        let built = harness.ok("build_refund", step.clone()).await;
        assert!(built["verified"] == false && built["sign"] != "paper", "{built}");
        alter_material(&harness, theft());
        harness.refused("build_refund", step, InvalidState, "must not be signed").await;
    }
}

#[tokio::test]
async fn presigned_spends_are_checked_both_ways_and_need_no_secret() {
    for (order, tool, end) in [
        (bitcoin_order(), "build_claim", ("get", "claimed")),
        (bitcoin_sale(), "build_refund", ("give", "refunded")),
    ] {
        let (harness, id) = agreed_swap(order).await;
        harness.swap().await;
        harness.fake.silence_traders(true);
        harness.send("build_fund", &id).await;
        let step = json!({"id": id, "presign": true});
        let honest = harness.ok(tool, step.clone()).await;
        assert!(honest["verified"] == true && honest["replaced"].is_null(), "{honest}");
        alter_material(&harness, json!({"/levels/1/sighashHexes": [TX[2..]]}));
        let own = harness.ok(tool, step.clone()).await;
        assert_eq!(own["replaced"], json!(["its sighashes are not those of its PSBT"]));
        alter_material(&harness, json!({}));
        let levels = own["levels"].as_array().unwrap();
        assert!(
            levels.iter().all(|it| it["toAddress"] == USERS_WALLET && it["preimageHex"].is_null())
        );

        let signed: Vec<_> = levels.iter().map(wallet::signatures).collect();
        let crossed = with(signed[0].clone(), json!({"psbtBase64": levels[1]["psbtBase64"]}));
        let crossed = with(step.clone(), json!({"signed": [crossed]}));
        harness.refused(tool, crossed, ValidationError, "not one of its sighash").await;
        assert_eq!(harness.ok(tool, with(step, json!({"signed": signed}))).await["stored"], true);
        harness.fake.silence_traders(tool == "build_refund");
        harness.fake.advance(if tool == "build_refund" { 26 * 3600 } else { 60 });
        harness.swap().await;
        assert_eq!(harness.swap().await[end.0]["state"], end.1);
    }
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let step = json!({"id": id, "presign": true});
    harness.refused("build_claim", step, InvalidState, "only a Bitcoin leg").await;
}

#[tokio::test]
async fn an_address_is_checked_before_it_is_approved_or_sent() {
    let harness = Harness::new(LIVE_KEY);
    let id = harness.agree(bitcoin_order()).await;
    for (chain, address, words) in [
        ("bitcoin", USERS_WALLET, "not its address"),
        ("bitcoin", ADDRESS, "66 hex digits"),
        ("ethereum", &ADDRESS[2..], "0x and 40"),
        ("ethereum", "0x0000000000000000000000000000000000000000", "zero"),
        ("ethereum", "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAee", "checksum"),
    ] {
        let arguments = json!({"id": id, "chain": chain, "address": address});
        harness.refused("set_swap_address", arguments, ValidationError, words).await;
    }
    assert!(harness.writes().iter().all(|seen| !seen.target.ends_with("/address")));
}

#[tokio::test]
async fn whoever_funds_first_leaves_the_other_side_time_to_fund() {
    for (order, minutes, words) in [
        (bitcoin_sale(), 120, "less than 120 minutes"),
        (order(json!({})), 90, "less than 90 minutes"),
        (bitcoin_order(), 60, "less than an hour"),
    ] {
        let (harness, id) = agreed_swap(order).await;
        harness.fake.advance((240 - minutes - 5) * 60);
        assert_eq!(harness.swap().await["next_action"], "fund");
        harness.ok("build_fund", json!({"id": id})).await;
        harness.fake.advance(6 * 60);
        assert_eq!(harness.swap().await["next_action"], "none");
        harness.refused("build_fund", json!({"id": id}), InvalidState, words).await;
    }
}

#[tokio::test]
async fn no_deal_is_made_with_a_bitcoin_leg_that_the_venue_would_not_count() {
    let harness = Harness::new(LIVE_KEY);
    let tiny = order(json!({"baseToken": "BTC", "amount": "0.00000999"}));
    harness.refused("create_rfq", tiny, ValidationError, "1,000 satoshis").await;
    assert!(harness.writes().is_empty());
    let sale = order(json!({"baseToken": "USDC", "quoteToken": "BTC", "amount": "100"}));
    let thread = harness.ok("swap_quote", sale).await["best_bid"]["quote_id"].clone();
    let counter = json!({"id": thread, "total": "0.00000999"});
    harness.refused("propose_price", counter, ValidationError, "1,000 satoshis").await;
}
