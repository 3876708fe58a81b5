//! Limits hold whatever was approved.

use hawser_core::Amount;
use hawser_core::ErrorCode::*;
use hawser_core::journal::{Asset, Bounds, Side};
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::approvals::required;
use crate::harness::*;
use crate::prices::open_request;

fn limited(credential: &'static str, limits: Value) -> Harness {
    Harness { limits, ..Harness::new(credential) }
}

#[tokio::test]
async fn concurrent_calls_cannot_pass_the_daily_limit() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = limited(credential, json!({"ETH": {"per_day": "7"}}));
        let calls = (0..12).map(|n| {
            harness.call(
                "create_rfq",
                order(json!({"client_request_id": n.to_string(), "expiresIn": 300 + n % 6})),
            )
        });
        let outcomes = futures_util::future::join_all(calls).await;
        assert_eq!(
            outcomes
                .into_iter()
                .filter_map(Result::err)
                .map(|error| error.code)
                .collect::<Vec<_>>(),
            [LimitExceeded; 9]
        );
        assert_eq!(harness.fake.orders(), 3);
    }
}

#[tokio::test]
async fn a_deal_counts_once_on_either_side_and_for_a_day() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = limited(
            credential,
            json!({"eth": {"per_trade": "2", "per_day": "4"}, "USDC": {"per_day": "8000"}}),
        );
        harness
            .refused("create_rfq", order(json!({"amount": "2.01"})), LimitExceeded, "per_trade")
            .await;
        harness
            .refused(
                "create_rfq",
                order(json!({"baseToken": "BTC", "quoteToken": "WBTC"})),
                LimitExceeded,
                "none of them",
            )
            .await;
        harness.agree(order(json!({}))).await;
        let second =
            harness.ok("create_rfq", order(json!({"expiresIn": 86400}))).await["id"].clone();
        harness
            .refused(
                "swap_execute",
                json!({"swap_handle": second, "limit_price": "1"}),
                LimitExceeded,
                "8000 USDC",
            )
            .await;
        harness.refused("create_rfq", order(json!({})), LimitExceeded, "6 ETH").await;
        harness.fake.advance(86_401);
        harness.agree(order(json!({}))).await;
    }
}

#[tokio::test]
async fn a_cancelled_or_expired_deal_is_released_and_an_unknown_one_is_not() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = limited(credential, json!({"ETH": {"per_day": "2"}}));
        let first = harness.ok("create_rfq", order(json!({}))).await;
        harness.refused("create_rfq", order(json!({})), LimitExceeded, "").await;
        assert_eq!(
            harness.ok("swap_cancel", json!({"swap_handle": first["id"]})).await["status"],
            "CANCELLED"
        );
        harness.ok("create_rfq", order(json!({}))).await;
        harness.fake.advance(400);
        harness.fake.edit_graphql(|state| {
            state.rfqs.iter_mut().for_each(|rfq| rfq["status"] = json!("EXPIRED"))
        });
        harness.fake.fail_writes([Fault::DropBefore; 3]);
        harness.refused("create_rfq", order(json!({})), OutcomeUnknown, "").await;
        harness.refused("create_rfq", order(json!({"amount": "1"})), LimitExceeded, "3 ETH").await;
    }
}

#[tokio::test]
async fn a_setting_refuses_a_deal_that_gives_a_token_without_a_limit() {
    let mut harness = limited(LIVE_KEY, json!({"USDC": {"per_day": "20000"}}));
    harness.section = json!({"require_limit": true});
    harness.refused("create_rfq", order(json!({})), LimitExceeded, "ETH has none").await;
    harness.agree(order(json!({"side": "BUY"}))).await;
    harness.limits = json!({});
    harness.refused("create_rfq", order(json!({"side": "BUY"})), LimitExceeded, "USDC has").await;
}

/// Makes every request that `/v1` shows last a week, and have `status`.
fn show_requests_as(harness: &Harness, status: &'static str) {
    let expiry = in_minutes(7 * 24 * 60);
    harness.fake.rewrite(move |_, reply| {
        if let Some(rfq) = reply.get_mut("rfq") {
            *rfq = with(rfq.clone(), json!({"status": status, "expiresAt": expiry}));
        }
    });
}

#[tokio::test]
async fn a_quote_counts_past_a_day_while_it_binds() {
    let harness = limited(LIVE_KEY, json!({"ETH": {"per_day": "3"}}));
    let request = open_request(&harness, "ETH").await;
    show_requests_as(&harness, "open");
    harness.ok("quote_rfq", json!({"id": request["id"], "total": "6000"})).await;
    harness.fake.advance(3 * 86_400);
    harness.refused("create_rfq", order(json!({})), LimitExceeded, "4 ETH").await;
    show_requests_as(&harness, "cancelled");
    harness.ok("create_rfq", order(json!({}))).await;
}

#[tokio::test]
async fn a_released_quote_that_is_taken_after_all_counts_again_before_it_is_funded() {
    let harness = limited(LIVE_KEY, json!({"ETH": {"per_day": "3"}}));
    let request = open_request(&harness, "ETH").await;
    harness.fake.silence_traders(true);
    harness.ok("quote_rfq", json!({"id": request["id"], "total": "7000"})).await;
    show_requests_as(&harness, "agreed");
    let other = harness.ok("create_rfq", order(json!({}))).await;

    alter_swaps(&harness, json!({}));
    harness.fake.silence_traders(false);
    harness.set_addresses().await;
    let fund = json!({"id": harness.swap().await["id"]});
    harness.refused("build_fund", fund.clone(), LimitExceeded, "4 ETH").await;
    harness.ok("swap_cancel", json!({"swap_handle": other["id"]})).await;
    harness.ok("build_fund", fund).await;
}

/// Gives a standing approval to buy ETH for USDC on `chain`, or on any.
async fn approve_purchases(harness: &Harness, chain: Option<&str>) {
    let amount = |text: &str| Amount::try_from(text.to_owned()).unwrap();
    let asset = |token: &str| Asset { token: token.into(), chain: chain.map(Into::into) };
    let standing = harness.journal.give_standing(Bounds {
        service: "hashlock".into(),
        caller: "local".into(),
        is_rehearsal: false,
        side: Side::Buy,
        base: asset("ETH"),
        quote: asset("USDC"),
        max_size: amount("2"),
        min_price: None,
        max_price: Some(amount("3500")),
        total: amount("3"),
        expires_at: in_minutes(600),
    });
    standing.await.unwrap();
}

#[tokio::test]
async fn a_standing_approval_takes_no_test_token_for_a_real_one() {
    let harness = Harness::asking(TOKEN);
    approve_purchases(&harness, None).await;
    let purchase = |chain| order(json!({"side": "BUY", "amount": "1", "baseChain": chain}));
    required(&harness, "create_rfq", purchase("sepolia")).await;
    harness.ok("create_rfq", purchase("ethereum")).await;
}

#[tokio::test]
async fn a_maker_quotes_unasked_under_a_standing_approval() {
    let harness = Harness::asking(LIVE_KEY);
    approve_purchases(&harness, Some("ethereum")).await;
    let quote = async |total: &str| json!({"id": open_request(&harness, "ETH").await["id"], "total": total});
    required(&harness, "quote_rfq", quote("7000.01").await).await;
    required(&harness, "create_rfq", order(json!({}))).await;
    harness.ok("quote_rfq", quote("6000").await).await;
    // That quote loses, which frees its share of the total. The next one is taken.
    harness.fake.advance(3700);
    harness.ok("quote_rfq", quote("7000").await).await;
    required(&harness, "quote_rfq", quote("7000").await).await;
    assert_eq!(harness.journal.standing_approvals().await.unwrap()[0].used, 2.into());
}
