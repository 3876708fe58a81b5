//! Calls stay inside the venue's rate limit, and leave room to get funds back.

use hawser_core::ErrorCode::*;
use serde_json::json;

use crate::harness::*;
use crate::history::counted;

/// Calls until Hawser itself refuses. Each call has a server of its own, as a new process would.
pub(crate) async fn use_up_requests(harness: &Harness) {
    for _ in 0..200 {
        if let Err(error) = harness.call("whoami", json!({})).await {
            assert_eq!(error.code, RateLimited);
            assert!(error.is_retryable && error.details["retry_after_seconds"].as_u64() > Some(25));
            return;
        }
    }
    panic!("no call was held back");
}

#[tokio::test]
async fn ordinary_calls_stop_at_four_fifths_and_a_claim_goes_through() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.send("build_fund", &id).await;
    let before = harness.fake.seen().len();
    harness.fake.limit_requests(100);
    use_up_requests(&harness).await;
    assert_eq!(harness.fake.seen().len() - before, 80);
    harness.refused("create_rfq", order(json!({})), RateLimited, "claims and refunds").await;
    harness.send("build_claim", &id).await;
    assert!(harness.fake.seen().iter().all(|seen| seen.status != 429));
    harness.fake.advance(61);
    assert_eq!(harness.swap().await["status"], "COMPLETED");
}

#[tokio::test]
async fn a_refund_goes_through_too() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.fake.silence_traders(true);
    harness.send("build_fund", &id).await;
    harness.fake.advance(7 * 3600);
    harness.fake.limit_requests(100);
    use_up_requests(&harness).await;
    harness.send("build_refund", &id).await;
    assert!(harness.fake.seen().iter().all(|seen| seen.status != 429));
}

#[tokio::test]
async fn concurrent_calls_share_the_count() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.limit_requests(20);
    harness.ok("whoami", json!({})).await;
    futures_util::future::join_all((0..40).map(|_| harness.call("whoami", json!({})))).await;
    assert_eq!(harness.fake.seen().len(), 16);
}

#[tokio::test]
async fn lost_quotes_are_released_from_the_daily_limit_in_few_requests() {
    let limits = json!({"USDC": {"per_day": "30000"}});
    let harness = Harness { limits, ..Harness::new(LIVE_KEY) };
    let rfq = harness.open_eth_request().await["id"].clone();
    harness.fake.silence_traders(true);
    let real =
        harness.fake.act_in_browser(&format!("GET /rfqs/{}", rfq.as_str().unwrap()), json!({}));
    // Thirty requests that take a quote, and are then missing from the list of open ones.
    harness.fake.answer_instead(move |seen| {
        let id = seen.target.split('/').nth(2).filter(|id| id.starts_with("lost-"))?;
        Some(json!({"rfq": with(real["rfq"].clone(), json!({"id": id})), "threads": [],
                    "quote": {"id": id}, "thread": {"id": id}}))
    });
    for number in 0..30 {
        harness.ok("quote_rfq", json!({"id": format!("lost-{number}"), "total": "1000"})).await;
    }
    let (_, requests) = counted(&harness, "quote_rfq", json!({"id": rfq, "total": "29500"})).await;
    // The account, the request, the assets, the open requests, the swaps twice, and the quote.
    assert_eq!(requests, 7);
}

#[tokio::test]
async fn a_damaged_count_holds_nothing_up() {
    let harness = Harness::new(LIVE_KEY);
    harness.fake.limit_requests(10);
    use_up_requests(&harness).await;
    for file in harness.home.path().join("hashlock/cache").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "{\"format\":1,\"lim").unwrap();
    }
    harness.ok("whoami", json!({})).await;
    harness.refused("whoami", json!({}), RateLimited, "claims and refunds").await;
}
