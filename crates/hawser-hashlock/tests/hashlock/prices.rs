//! What an approval says of a price, and which prices are refused.

use hawser_core::ErrorCode::*;
use hawser_core::guard::ApprovalMode;
use serde_json::{Value, json};

use crate::approvals::required;
use crate::harness::*;

async fn summary(harness: &Harness, tool: &str, arguments: Value) -> String {
    harness.journal.approval(&required(harness, tool, arguments).await).await.unwrap().summary
}

fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "wanted '{part}' in: {text}");
    }
}

/// Opens a request. Gives its id, and the threads of its three makers with the best first.
async fn quoted(harness: &Harness, order: Value) -> (Value, Vec<Value>) {
    let id = harness.ok("swap_quote", order).await["swap_handle"].take();
    let threads = harness.ok("list_rfq_threads", json!({"id": id})).await;
    (id, threads["threads"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect())
}

/// Changes each thread that `/v1` lists, by its place in the list.
fn alter_threads(harness: &Harness, change: impl Fn(usize, &mut Value) + Send + 'static) {
    harness.fake.rewrite(move |_, reply| {
        let threads = reply.get_mut("threads").and_then(Value::as_array_mut);
        threads.into_iter().flatten().enumerate().for_each(|(index, it)| change(index, it));
    });
}

/// Someone else's open request for this base token.
pub(crate) async fn open_request(harness: &Harness, base: &str) -> Value {
    let listed = harness.ok("list_open_rfqs", json!({})).await;
    let mut requests = listed["rfqs"].as_array().unwrap().iter();
    requests.find(|rfq| rfq["baseToken"] == base).unwrap().clone()
}

#[tokio::test]
async fn an_approval_shows_the_price_the_best_bid_and_how_long_it_binds() {
    let mut harness = Harness::new(LIVE_KEY);
    let (request, threads) = quoted(&harness, order(json!({"amount": "10"}))).await;
    harness.approval = ApprovalMode::Ask;
    let execute = json!({"swap_handle": request, "quote_id": threads[2]});
    assert_says(
        &summary(&harness, "swap_execute", execute).await,
        &[
            "Price: 3486 USDC per ETH.",
            "Best bid: 3496.5 USDC per ETH. This is 0.3% WORSE.",
            "Other side: account ",
            "Binds: at once",
            "No limit: you have set none for ETH",
        ],
    );
    let counter = json!({"id": threads[0], "total": "35100"});
    let id = required(&harness, "propose_price", counter).await;
    let approval = harness.journal.approval(&id).await.unwrap();
    assert_says(
        &approval.summary,
        &["Price: 3510 ", "0.39% better", "until the request ends at 20"],
    );
    // The request ends in five minutes, and the approval with it.
    assert!(approval.expires_at < in_minutes(6));

    harness.limits = json!({"ETH": {"per_trade": "50"}});
    let opening = summary(&harness, "create_rfq", order(json!({}))).await;
    assert!(opening.contains("Binds: nothing yet") && !opening.contains("No limit"), "{opening}");
}

#[tokio::test]
async fn a_price_far_worse_than_a_bid_in_hand_needs_an_argument() {
    // The best bids are 34,965 and 35,035 USDC.
    for (side, within, beyond) in [("SELL", "31468.5", "31468.4"), ("BUY", "38538.5", "38538.6")] {
        let harness = Harness::new(LIVE_KEY);
        let (_, threads) = quoted(&harness, order(json!({"side": side, "amount": "10"}))).await;
        harness.fake.silence_traders(true);
        let counter = |total: &str| json!({"id": threads[2], "total": total});
        harness.refused("propose_price", counter(beyond), ValidationError, "bid in hand").await;
        assert_eq!(harness.writes().len(), 1);
        harness.ok("propose_price", counter(within)).await;
        harness
            .ok("propose_price", with(counter(beyond), json!({"allow_worse_price": true})))
            .await;
    }
}

#[tokio::test]
async fn a_far_worse_bid_is_not_accepted_by_mistake_on_either_api() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = Harness::new(credential);
        let asked = harness.ok("swap_quote", order(json!({}))).await;
        let bid = &asked["best_bid"]["quote_id"];
        alter_threads(&harness, |index, thread| {
            if index == 1 {
                thread["currentQuoteAmount"] = json!("9000000000");
            }
        });
        harness.fake.edit_graphql(|state| {
            let better = state.quotes.first().cloned();
            state.quotes.extend(better.map(|it| with(it, json!({"id": "more", "price": "4500"}))));
        });
        let execute = json!({"swap_handle": asked["swap_handle"], "quote_id": bid});
        harness
            .refused("swap_execute", execute.clone(), ValidationError, "4500 USDC per ETH")
            .await;
        let meant = with(execute, json!({"allow_worse_price": true}));
        assert!(harness.ok("swap_execute", meant).await["trade_id"].is_string());
    }
}

#[tokio::test]
async fn a_makers_counter_is_held_to_the_takers() {
    let harness = Harness::new(LIVE_KEY);
    let request = open_request(&harness, "ETH").await;
    harness.fake.silence_traders(true);
    let quote = harness.ok("quote_rfq", json!({"id": request["id"], "total": "6000"})).await;
    harness.fake.rewrite(|_, reply| {
        if let Some(thread) = reply.get_mut("thread") {
            thread["pendingAmount"] = json!("7000000000");
            thread["pendingBy"] = thread["takerId"].clone();
        }
    });
    let counter = |total: &str| json!({"id": quote["threadId"], "total": total});
    harness.refused("propose_price", counter("69000"), ValidationError, "7000 USDC in all").await;
    harness.ok("propose_price", counter("6900")).await;
}

#[tokio::test]
async fn a_bid_that_binds_nobody_is_neither_best_nor_taken_by_a_limit() {
    let harness = Harness::new(LIVE_KEY);
    let (request, threads) = quoted(&harness, bitcoin_order()).await;
    let status = async || harness.ok("swap_status", json!({"swap_handle": request})).await;
    let execute = async |limit: &str| {
        harness.ok("swap_execute", json!({"swap_handle": request, "limit_price": limit})).await
    };
    alter_threads(&harness, |_, thread| thread["makerAccepted"] = json!(false));
    assert_eq!(status().await["best_bid"]["is_firm"], false);
    assert_eq!(execute("200000").await["outcome"], "NO_ACCEPTABLE_FILL");
    alter_threads(&harness, |_, thread| {
        *thread = with(thread.clone(), json!({"makerAccepted": false, "takerAccepted": true}));
    });
    assert_says(status().await["next"].as_str().unwrap(), &["has accepted a bid and is bound"]);

    alter_threads(&harness, |index, thread| thread["makerAccepted"] = json!(index > 0));
    let best = status().await["best_bid"].take();
    assert_eq!((&best["quote_id"], &best["is_firm"]), (&threads[1], &json!(true)));
    assert_says(execute("100100").await["next"].as_str().unwrap(), &["does not bind its maker"]);
    assert_eq!(execute("100250").await["accepted_price"], "100250");
}

#[tokio::test]
async fn a_bid_outside_the_limit_price_is_said_to_be() {
    let harness = Harness::new(LIVE_KEY);
    for (limit, is_outside) in [("1000", true), ("100100", false)] {
        let asked = with(bitcoin_order(), json!({"limit_price": limit}));
        let next = harness.ok("swap_quote", asked).await["next"].to_string();
        assert_eq!(next.contains("outside the user's limit_price"), is_outside, "{next}");
    }
}

#[tokio::test]
async fn a_maker_who_initiates_is_asked_once() {
    for accepts in [false, true] {
        let harness = Harness::asking(LIVE_KEY);
        let request = open_request(&harness, "BTC").await;
        let quote = json!({"id": request["id"], "total": "10010", "accept": accepts});
        let id = required(&harness, "quote_rfq", quote.clone()).await;
        let summary = harness.journal.decide(&id, true).await.unwrap().summary;
        assert_eq!(summary.contains("Binds: from the agent's accept_terms"), !accepts, "{summary}");
        let thread = harness.ok("quote_rfq", quote).await["threadId"].take();
        if !accepts {
            harness.ok("accept_terms", json!({"id": thread, "total": "10010"})).await;
        }
        assert_eq!(harness.swap().await["give"]["token"], "BTC");
    }
}

#[tokio::test]
async fn a_quotes_approval_does_not_cover_a_hashlock_of_the_callers() {
    let mut harness = Harness::new(LIVE_KEY);
    let request = open_request(&harness, "BTC").await;
    let quote = harness.ok("quote_rfq", json!({"id": request["id"], "total": "10010"})).await;
    harness.approval = ApprovalMode::Ask;
    let accept = json!({"id": quote["threadId"], "total": "10010", "hashlock": HASHLOCK});
    required(&harness, "accept_terms", accept).await;
}
