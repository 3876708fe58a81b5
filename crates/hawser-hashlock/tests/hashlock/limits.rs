//! Limits hold whatever was approved.

use hawser_core::ErrorCode::*;
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;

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
