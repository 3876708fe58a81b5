//! Where paper behaves as the real venue and chains do, by default or on request.

use bitcoin::absolute::LockTime;
use bitcoin::consensus::encode::serialize_hex;
use bitcoin::secp256k1::{Message, Secp256k1, SecretKey};
use bitcoin::transaction::Version;
use bitcoin::{Address, Amount, Transaction, TxIn, TxOut};
use hawser_core::ErrorCode::*;
use hawser_hashlock::Config;
use serde_json::{Value, json};

use crate::harness::*;

fn paper_with(options: Value) -> Harness {
    Harness { section: json!({"paper": options}), ..Harness::asking(PAPER) }
}

fn bitcoin_sale() -> Value {
    with(bitcoin_order(), json!({"side": "SELL"}))
}

async fn advance(harness: &Harness, seconds: u32) {
    harness.ok("advance_clock", json!({"seconds": seconds})).await;
}

/// Signs each sighash of `material` with the secret key `number`. [`BITCOIN_KEY`] is that of 1.
fn signatures(material: &Value, number: u8) -> Vec<String> {
    let key: SecretKey = format!("{number:064x}").parse().unwrap();
    let sign = |hash: &Value| {
        let hash = hex::decode(hash.as_str().unwrap()).unwrap().try_into().unwrap();
        let signature = Secp256k1::new().sign_ecdsa(&Message::from_digest(hash), &key);
        hex::encode(signature.serialize_compact())
    };
    material["sighashHexes"].as_array().unwrap().iter().map(sign).collect()
}

/// A transaction that makes the payment in `material`.
fn payment(material: &Value) -> Transaction {
    let output = |(to, amount): (&str, &str)| {
        let to: Address<_> = material[to].as_str().unwrap().parse().unwrap();
        let value = Amount::from_sat(material[amount].as_str().unwrap().parse().unwrap());
        TxOut { value, script_pubkey: to.assume_checked().script_pubkey() }
    };
    Transaction {
        version: Version::TWO,
        lock_time: LockTime::ZERO,
        input: vec![TxIn::default()],
        output: [("payTo", "amountSats"), ("feePayTo", "feeAmountSats")].map(output).into(),
    }
}

#[tokio::test]
async fn material_is_real_and_verified_on_evm_chains_and_bitcoin() {
    let harness = Harness::new(PAPER);
    let id = harness.agree(bitcoin_order()).await;
    let fund = harness.ok("build_fund", json!({"id": id})).await;
    let selectors =
        fund["txs"].as_array().unwrap().iter().map(|tx| &tx["data"].as_str().unwrap()[..10]);
    assert_eq!(Vec::from_iter(selectors), ["0x095ea7b3", "0x8d1e69c8"]);
    assert_eq!(fund["txs"][0]["to"], "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48");
    assert_eq!((&fund["verified"], &fund["chainId"]), (&json!(true), &json!(31_337)));
    let broadcast = json!({"chain": "evm", "signed": fund["signed"]});
    assert_eq!(harness.ok("broadcast_tx", broadcast).await["networkFee"], "0.0004 ETH");

    let claim = harness.ok("build_claim", json!({"id": id})).await;
    assert_eq!((&claim["sign"], &claim["verified"]), (&json!("btc-sighash"), &json!(true)));
    assert_eq!([&claim["amountSats"], &claim["feeSats"]], [9_999_230, 770]);
    assert!(claim["toAddress"].as_str().unwrap().starts_with("bcrt1q"), "{claim}");
    harness.ok("broadcast_tx", json!({"chain": "evm", "signed": claim["signed"]})).await;
    assert_eq!(harness.swap().await["status"], "COMPLETED");
}

#[tokio::test]
async fn every_listed_token_settles_with_signed_alone() {
    for (token, chain, is_verified) in [
        ("WBTC", "ethereum", true),
        ("USDC", "base", true),
        ("BTC", "bitcoin-signet", true),
        ("WETH", "ethereum", false),
        ("USDT", "tron", false),
        ("SOL", "solana", false),
        ("SUI", "sui", false),
    ] {
        let harness = Harness::new(PAPER);
        let pair = json!({"baseToken": token, "baseChain": chain, "quoteToken": "ETH"});
        let id = harness.agree(order(pair)).await;
        let fund = harness.ok("build_fund", json!({"id": id})).await;
        assert_eq!(fund["verified"], is_verified, "{token}");
        harness.ok("broadcast_tx", json!({"chain": "evm", "signed": fund["signed"]})).await;
        harness.send("build_claim", &id).await;
        assert_eq!(harness.swap().await["status"], "COMPLETED", "{token}");
    }
}

#[tokio::test]
async fn a_wallets_own_payment_and_signatures_are_checked() {
    let harness = paper_with(json!({"own_wallet": true}));
    let id = harness.agree(bitcoin_sale()).await;
    assert_eq!(harness.swap().await["next_action"], "set_address");
    let junk = json!({"id": id, "chain": "bitcoin", "address": "thisisnotanaddressatall123"});
    harness.refused("set_swap_address", junk, ValidationError, "public key").await;
    harness.set_addresses().await;
    harness.ok("advance_clock", json!({"seconds": 0, "silent": true})).await;

    let payment = payment(&harness.ok("build_fund", json!({"id": id})).await);
    let sent = json!({"chain": "bitcoin", "signed": serialize_hex(&payment)});
    assert_eq!(harness.ok("broadcast_tx", sent).await["txid"], payment.compute_txid().to_string());
    assert_eq!(harness.swap().await["give"]["state"], "funded");

    advance(&harness, 24 * 3_600).await;
    let refund = harness.ok("build_refund", json!({"id": id})).await;
    let signed_by = |number| {
        let signed = json!({"psbtBase64": refund["psbtBase64"], "signaturesHex": signatures(&refund, number)});
        json!({"chain": "bitcoin", "signed": signed.to_string()})
    };
    harness.refused("broadcast_tx", signed_by(2), ValidationError, "signature").await;
    harness.ok("broadcast_tx", signed_by(1)).await;
    assert_eq!(harness.swap().await["give"]["state"], "refunded");
}

#[tokio::test]
async fn the_keeper_sends_a_claim_that_was_signed_ahead() {
    let harness = paper_with(json!({"own_wallet": true}));
    let id = harness.agree(bitcoin_order()).await;
    harness.set_addresses().await;
    let offer = harness.ok("build_claim", json!({"id": id, "presign": true})).await;
    let levels = offer["levels"].as_array().unwrap().iter();
    let signed = Value::from_iter(
        levels
            .map(|it| json!({"psbtBase64": it["psbtBase64"], "signaturesHex": signatures(it, 1)})),
    );
    harness.ok("build_claim", json!({"id": id, "presign": true, "signed": signed})).await;
    assert_eq!(harness.swap().await["get"]["state"], "funded");
    harness.send("build_fund", &id).await;
    assert_eq!(harness.swap().await["get"]["state"], "claimed");
}

#[tokio::test]
async fn with_confirmations_a_funding_takes_its_chains_time() {
    let harness = paper_with(json!({"confirmations": true}));
    let id = harness.agree(bitcoin_sale()).await;
    harness.send("build_fund", &id).await;
    for (seconds, states) in [
        (1_200, ["unconfirmed", "unfunded"]),
        (600, ["funded", "unconfirmed"]),
        (96, ["funded", "funded"]),
    ] {
        harness.refused("build_claim", json!({"id": id}), InvalidState, "stays private").await;
        advance(&harness, seconds).await;
        let swap = harness.swap().await;
        assert_eq!([&swap["give"]["state"], &swap["get"]["state"]], states);
    }
    advance(&harness, 24 * 3_600).await;
    let refund = harness.ok("build_refund", json!({"id": id})).await;
    let sent = json!({"chain": "bitcoin", "signed": refund["signed"]});
    harness.refused("broadcast_tx", sent.clone(), ValidationError, "non-final").await;
    advance(&harness, 1_800).await;
    harness.ok("broadcast_tx", sent).await;
}

#[tokio::test]
async fn one_long_step_of_the_clock_lets_the_traders_act_on_the_way() {
    let harness = paper_with(json!({"confirmations": true}));
    let id = harness.agree(bitcoin_sale()).await;
    harness.send("build_fund", &id).await;
    advance(&harness, 5 * 3_600).await;
    assert_eq!(harness.swap().await["get"]["state"], "refunded");
}

#[tokio::test]
async fn with_rivals_a_quote_wins_only_if_it_is_the_best() {
    let harness = paper_with(json!({"rivals": true}));
    for (price, status) in [("3483", "closed"), ("3499", "agreed")] {
        let open = harness.ok("list_open_rfqs", json!({})).await;
        let open = open["rfqs"].as_array().unwrap();
        assert_eq!(open.len(), 6);
        let request = open.iter().find(|rfq| rfq["baseChain"] == "base").unwrap();
        let quote = json!({"rfqId": request["id"], "price": price, "amount": request["amount"]});
        let thread = harness.ok("respond_rfq", quote).await["threadId"].clone();
        advance(&harness, 60).await;
        assert_eq!(
            harness.ok("get_thread", json!({"id": thread})).await["thread"]["status"],
            status
        );
    }
}

#[tokio::test]
async fn limits_and_approvals_apply_only_on_request() {
    let limits = json!({"ETH": {"per_day": "3"}});
    let plain = Harness { limits: limits.clone(), ..Harness::asking(PAPER) };
    plain.ok("create_rfq", order(json!({"amount": "5"}))).await;

    let limited = Harness { limits, ..paper_with(json!({"limits": true})) };
    limited.ok("create_rfq", order(json!({}))).await;
    limited.refused("create_rfq", order(json!({})), LimitExceeded, "4 ETH").await;
    // Paper deals use up none of the limit on real ones.
    let live = Harness { credential: LIVE_KEY, ..limited };
    live.refused("create_rfq", order(json!({})), ApprovalRequired, "MAINNET").await;

    let asking = paper_with(json!({"approvals": true}));
    let asked = asking.refused("create_rfq", order(json!({})), ApprovalRequired, "2 ETH").await;
    assert!(!asked.message.contains("MAINNET, real funds"), "{asked}");
}

#[tokio::test]
async fn strict_paper_refuses_what_v1_refuses() {
    let strict = paper_with(json!({"strict": true}));
    let plain = Harness::new(PAPER);
    for (more, words) in [
        (json!({"isBlind": true}), "blind"),
        (json!({"baseToken": "SUI"}), "Sui"),
        (json!({"baseChain": "sepolia", "quoteChain": "ethereum"}), "testnet"),
        (json!({"baseToken": "BTC"}), "proven wallet"),
    ] {
        strict.refused("create_rfq", order(more.clone()), ValidationError, words).await;
        plain.ok("create_rfq", order(more)).await;
    }
    let request = strict.ok("list_open_rfqs", json!({})).await["rfqs"][1]["id"].clone();
    let quote = json!({"rfqId": request, "price": "3000", "amount": "2", "expiresIn": 60});
    strict.refused("respond_rfq", quote.clone(), ValidationError, "cannot expire").await;

    let request = plain.ok("list_open_rfqs", json!({})).await["rfqs"][1]["id"].clone();
    for (tool, arguments) in [
        ("respond_rfq", with(quote, json!({"rfqId": request}))),
        ("swap_quote", order(json!({"private": true}))),
    ] {
        assert!(plain.ok(tool, arguments).await["warning"].as_str().unwrap().contains("/v1"));
    }
}

#[tokio::test]
async fn requests_are_public_by_default_and_makers_have_a_depth() {
    let harness = Harness::new(PAPER);
    let huge = json!({"baseToken": "BTC", "amount": "1000000000", "max_wait_seconds": 0});
    let asked = harness.ok("swap_quote", order(huge)).await;
    assert_eq!((&asked["bids_seen"], &asked["visibility"]), (&json!(0), &json!("public")));
    assert_eq!(harness.ok("list_my_rfqs", json!({})).await["rfqs"][0]["isBlind"], false);
    let open = harness.ok("list_open_rfqs", json!({})).await;
    let owners = Vec::from_iter(open["rfqs"].as_array().unwrap().iter().map(|rfq| &rfq["userId"]));
    assert_eq!(owners, ["paper-taker", "paper-taker"]);
}

#[tokio::test]
async fn events_start_at_the_newest_page() {
    let harness = Harness::new(PAPER);
    let id = harness.agree(order(json!({}))).await;
    let newest = harness.ok("list_events", json!({"limit": 1})).await;
    assert_eq!(
        [&newest["events"][0]["type"], &newest["events"][0]["swapId"]],
        [&json!("swap.agreed"), &id]
    );
    harness.send("build_fund", &id).await;
    let later = harness.ok("list_events", json!({"after": newest["cursor"]})).await;
    let types = Vec::from_iter(later["events"].as_array().unwrap().iter().map(|it| &it["type"]));
    assert_eq!(types, ["swap.funded", "swap.funded"]);
}

#[test]
fn a_mistyped_option_is_refused() {
    assert!(Config::from_section(json!({"paper": {"lab": 3, "rivals": true}})).is_ok());
    for (options, words) in [
        (json!({"rival": true}), "did you mean 'rivals'"),
        (json!({"confirmations": "maybe"}), "confirmations"),
    ] {
        let error = Config::from_section(json!({"paper": options})).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}
