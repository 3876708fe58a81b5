//! What is refused before anything is sent, and what goes out when it is not.

use hawser_core::ErrorCode::*;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_bad_order_never_leaves() {
    for credential in [TOKEN, LIVE_KEY, PAPER] {
        let harness = Harness::new(credential);
        for amount in [
            "1,5",
            "1,500",
            "-1",
            "1e3",
            "0",
            "0.00",
            "abc",
            "",
            "$500",
            "2 ETH",
            "0.0000000000000000001",
        ] {
            harness
                .refused("create_rfq", order(json!({"amount": amount})), ValidationError, "amount")
                .await;
        }
        for (change, words) in [
            (json!({"baseToken": "DOGE"}), "Unknown token"),
            (json!({"quoteToken": "USD"}), "Did you mean 'USD"),
            (json!({"baseToken": "BTC", "baseChain": "sui"}), "BTC is"),
            (json!({"quoteToken": "eth"}), "Both sides"),
            (json!({"expiresIn": 999_999}), "at most 604800"),
            (json!({"is_blind": true}), "did you mean 'isBlind'"),
        ] {
            harness.refused("create_rfq", order(change), ValidationError, words).await;
        }
        assert!(harness.writes().is_empty());
    }
}

#[tokio::test]
async fn v1_refuses_what_it_cannot_do_and_sends_base_units() {
    let harness = Harness::new(LIVE_KEY);
    harness
        .refused("create_rfq", order(json!({"isBlind": true})), ValidationError, "no blind")
        .await;
    harness
        .refused("swap_quote", order(json!({"private": true})), ValidationError, "no blind")
        .await;
    harness
        .refused("create_rfq", order(json!({"baseChain": "sepolia"})), ValidationError, "live key")
        .await;
    Harness::new(TEST_KEY)
        .refused("create_rfq", order(json!({"baseChain": "ethereum"})), ValidationError, "test key")
        .await;
    let open = harness.ok("list_open_rfqs", json!({})).await;
    let quote = json!({"rfqId": open["rfqs"][1]["id"], "price": "3450.5", "amount": "2"});
    harness
        .refused(
            "respond_rfq",
            with(quote.clone(), json!({"amount": "1"})),
            ValidationError,
            "no partial",
        )
        .await;
    harness
        .refused(
            "respond_rfq",
            with(quote.clone(), json!({"amount": "2000"})),
            ValidationError,
            "more than",
        )
        .await;
    harness
        .refused(
            "respond_rfq",
            with(quote.clone(), json!({"expiresIn": 60})),
            ValidationError,
            "cannot expire",
        )
        .await;
    let too_exact = json!({"id": quote["rfqId"], "total": "6900.0000001"});
    harness.refused("quote_rfq", too_exact, ValidationError, "6 decimals").await;
    harness.refused("get_htlc", json!({"tradeId": "../me"}), ValidationError, "no id").await;
    assert!(harness.writes().is_empty());
    harness.ok("respond_rfq", quote).await;
    assert_eq!(
        harness.ok("swap_quote", order(json!({"amount": 0.1}))).await["visibility"],
        "public"
    );
    let writes = harness.writes();
    assert_eq!(writes[0].body, json!({"quoteAmount": "6901000000"}));
    assert_eq!(
        writes[1].body,
        json!({
            "direction": "sell_base",
            "baseAssetId": "eth-ethereum",
            "baseAmount": "100000000000000000",
            "quoteAssetId": "usdc-ethereum", "ttlSeconds": 300, "visibility": "public",
        })
    );
}

#[tokio::test]
async fn a_symbol_never_means_an_unverified_asset() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.rewrite(|_, reply| {
        for asset in
            reply.get_mut("assets").and_then(|assets| assets.as_array_mut()).into_iter().flatten()
        {
            if asset["symbol"] == "WBTC" {
                *asset = with(asset.clone(), json!({"verified": false, "address": ADDRESS}));
            }
        }
    });
    harness
        .refused("create_rfq", order(json!({"baseToken": "WBTC"})), ValidationError, "unverified")
        .await;
    assert_eq!(
        harness.ok("create_rfq", order(json!({"baseToken": ADDRESS}))).await["baseToken"],
        ADDRESS
    );
    assert!(!harness.ok("list_supported_pairs", json!({})).await.to_string().contains("WBTC"));
    assert_eq!(
        harness.ok("list_assets", json!({"q": "wb"})).await["assets"][0]["untrustedSymbol"],
        "WBTC"
    );
}

#[tokio::test]
async fn only_a_live_bid_of_the_right_size_within_the_limit_is_accepted() {
    let harness = Harness::new(TOKEN);
    harness.ok("create_rfq", order(json!({}))).await;
    harness.fake.edit_graphql(|state| {
        let bad = [
            json!({"amount": "2000"}),
            json!({"amount": "1"}),
            json!({"expiresAt": "2020-01-01T00:00:00Z"}),
            json!({"price": "0"}),
            json!({"status": "REJECTED"}),
        ];
        for change in bad {
            state.quotes.push(with(
                with(state.quotes[0].clone(), json!({"id": "bad", "price": "9000"})),
                change,
            ));
        }
    });
    for (choice, outcome) in [
        (json!({"quote_id": "bad"}), "QUOTE_NOT_AVAILABLE"),
        (json!({"limit_price": "3500.000001"}), "NO_ACCEPTABLE_FILL"),
        (json!({"limit_price": "0"}), "INVALID_LIMIT_PRICE"),
        (json!({"limit_price": "3,400"}), "INVALID_LIMIT_PRICE"),
        (json!({"limit_price": "1", "quote_id": "quote-1"}), "INVALID_EXECUTION_PARAMS"),
        (json!({}), "CONFIRMATION_REQUIRED"),
        (json!({"swap_handle": "none"}), "SWAP_NOT_FOUND"),
    ] {
        let arguments = with(json!({"swap_handle": "rfq-1"}), choice);
        assert_eq!(harness.ok("swap_execute", arguments).await["outcome"], outcome);
    }
    assert_eq!(harness.writes().len(), 1);
    let execute = json!({"swap_handle": "rfq-1", "limit_price": "3500"});
    assert_eq!(harness.ok("swap_execute", execute.clone()).await["accepted_price"], "3500");
    assert_eq!(harness.ok("swap_execute", execute).await["outcome"], "SWAP_NOT_OPEN");
}

#[tokio::test]
async fn a_lock_is_checked_and_its_preimage_stays_here() {
    let harness = Harness::new(TOKEN);
    let lock = json!({
        "tradeId": "t",
        "txHash": TX,
        "role": "INITIATOR",
        "hashlock": HASHLOCK,
        "preimage": SECRET,
        "timelock": 2_100_000_000,
    });
    for (change, words) in [
        (json!({"preimage": "0x0101"}), "32 bytes"),
        (json!({"preimage": TX}), "does not open"),
        (json!({"hashlock": "0x12"}), "32 bytes"),
        (json!({"txHash": "0x12"}), "32 bytes"),
        (json!({"timelock": 3600}), "in the past"),
        (json!({"timelock": 2_100_000_000_000_u64}), "milliseconds"),
    ] {
        harness.refused("create_htlc", with(lock.clone(), change), ValidationError, words).await;
    }
    assert!(harness.writes().is_empty());
    harness.ok("create_htlc", lock).await;
    assert!(!format!("{:?}", harness.fake.seen()).contains(&SECRET[2..]));
    harness
        .refused(
            "withdraw_htlc",
            json!({"tradeId": "t", "txHash": TX, "preimage": TX}),
            ValidationError,
            "does not open",
        )
        .await;
    harness.fake.fail_reads("", Some(hawser_testkit::hashlock::Fault::HtmlPage));
    harness.ok("withdraw_htlc", json!({"tradeId": "t", "txHash": TX, "preimage": SECRET})).await;
    harness.ok("refund_htlc", json!({"tradeId": "t", "txHash": TX})).await;
    assert!(!harness.journal_text().contains(&SECRET[2..]));
}

#[tokio::test]
async fn open_requests_include_quoted_ones_and_follow_cursors() {
    let harness = Harness::new(TOKEN);
    harness.ok("create_rfq", order(json!({}))).await;
    harness.fake.edit_graphql(|state| state.rfqs[0]["status"] = json!("QUOTES_RECEIVED"));
    assert_eq!(harness.ok("list_open_rfqs", json!({})).await["rfqs"][0]["id"], "rfq-1");
    let harness = Harness::new(LIVE_KEY);
    harness.fake.rewrite(|seen, reply| {
        if seen.target == "GET /rfqs" {
            let number: u32 =
                seen.body["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            *reply = json!({
                "rfqs": [with(reply["rfqs"][0].clone(), json!({"id": number.to_string()}))],
                "nextCursor": (number < 4).then(|| (number + 1).to_string()),
            });
        }
    });
    let page = harness.ok("list_open_rfqs", json!({"page": 3, "pageSize": 2})).await;
    assert_eq!((&page["rfqs"][0]["id"], &page["total"]), (&json!("4"), &json!(5)));
}
