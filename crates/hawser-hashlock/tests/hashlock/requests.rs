//! Opening, finding and quoting on requests, and what the results say of them.

use hawser_core::ErrorCode::*;
use hawser_core::http::Http;
use hawser_core::{Call, Catalogue};
use hawser_hashlock::{Config, Settings};
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;
use crate::history::counted;

fn tokens(page: &Value) -> Vec<&str> {
    page["rfqs"].as_array().unwrap().iter().map(|rfq| rfq["baseToken"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn open_requests_are_filtered_here_and_at_the_venue() {
    let harness = Harness::new(LIVE_KEY);
    let eth = harness.open_eth_request().await;
    let other_side = if eth["side"] == "SELL" { "BUY" } else { "SELL" };
    let all = harness.fake.act_in_browser("GET /rfqs", json!({}));
    // A venue that ignores every filter.
    harness.fake.rewrite(move |seen, reply| {
        if seen.target == "GET /rfqs" {
            *reply = all.clone();
        }
    });
    for (filter, expected, parameter) in [
        (json!({"baseToken": "btc"}), &["BTC"][..], ("baseAssetId", "btc-bitcoin")),
        (json!({"baseToken": "ETH/ethereum"}), &["ETH"], ("baseAssetId", "eth-ethereum")),
        (json!({"quoteToken": "BTC"}), &[], ("quoteAssetId", "btc-bitcoin")),
        (json!({"chain": "bitcoin"}), &["BTC"], ("chain", "bitcoin")),
        (json!({"q": "et", "verified": true}), &["ETH"], ("verified", "true")),
        (json!({"q": "bt", "sort": "expiring"}), &["BTC"], ("sort", "expiring")),
        (json!({"baseToken": "ETH", "side": other_side}), &[], ("direction", "buy_base")),
    ] {
        let page = harness.ok("list_open_rfqs", filter.clone()).await;
        assert_eq!(tokens(&page), expected, "{filter}");
        assert_eq!(harness.fake.seen().pop().unwrap().body[parameter.0], parameter.1, "{filter}");
    }
    harness.refused("list_open_rfqs", json!({"baseToken": "ETHH"}), ValidationError, "'ETH'").await;
    harness
        .refused("list_open_rfqs", json!({"chain": "sepolia"}), ValidationError, "live key")
        .await;
}

#[tokio::test]
async fn an_unreadable_request_hides_no_other() {
    let harness = Harness::new(LIVE_KEY);
    for _ in 0..2 {
        harness.ok("create_rfq", order(json!({}))).await;
    }
    harness.fake.rewrite(|_, reply| {
        if let Some(rfq) = reply.pointer_mut("/rfqs/0") {
            rfq["direction"] = json!("sideways");
        }
    });
    for tool in ["list_open_rfqs", "list_my_rfqs"] {
        let page = harness.ok(tool, json!({})).await;
        assert!(page["unreadable"] == 1 && !tokens(&page).is_empty(), "{page}");
    }
}

#[tokio::test]
async fn a_maker_finds_its_live_quote_after_a_restart_even_if_the_reply_was_lost() {
    let harness = Harness::new(LIVE_KEY);
    let rfq = harness.open_eth_request().await;
    harness.fake.silence_traders(true);
    harness.fake.fail_writes([Fault::DropAfter]);
    harness
        .fake
        .fail_reads(&format!("GET /rfqs/{}/", rfq["id"].as_str().unwrap()), Some(Fault::HtmlPage));
    harness
        .refused("quote_rfq", json!({"id": rfq["id"], "total": "6900"}), OutcomeUnknown, "")
        .await;
    assert!(harness.ok("list_swaps", json!({})).await["moreQuotes"].is_string());
    harness.fake.fail_reads("", None);

    let quote = harness.ok("list_swaps", json!({})).await["liveQuotes"][0].clone();
    assert_eq!(
        json!([quote["rfqId"], quote["give"], quote["price"], quote["binds"], quote["until"]]),
        json!([rfq["id"], "6900 USDC on ethereum", "3450", true, rfq["expiresAt"]])
    );
    assert_eq!(
        harness.ok("list_my_rfqs", json!({"quoted": true})).await["rfqs"][0]["quote"],
        quote
    );
    let status = harness.ok("swap_status", json!({"swap_handle": rfq["id"]})).await;
    assert_eq!((&status["best_bid"], &status["my_quote"]), (&Value::Null, &quote));
    assert!(!status["next"].as_str().unwrap().contains("swap_execute"));
    let home = harness.home.path();
    let listed = hawser_hashlock::live_quotes(
        harness.settings(),
        home,
        harness.guard(),
        Http::default(),
        Call::default(),
    );
    assert_eq!(json!(listed.await.unwrap()), json!([quote]));

    harness.fake.advance(8 * 86_400);
    let (page, requests) = counted(&harness, "list_my_rfqs", json!({"quoted": true})).await;
    assert_eq!((&page["rfqs"], requests), (&json!([]), 1));
}

#[tokio::test]
async fn many_quotes_that_are_over_cost_few_requests_and_hide_no_older_one() {
    let harness = Harness::new(LIVE_KEY);
    let page = harness.ok("list_open_rfqs", json!({"baseToken": "BTC"})).await;
    let standing = &page["rfqs"][0]["id"];
    // So far off the price that the taker counters it.
    harness.ok("quote_rfq", json!({"id": standing, "total": "900000"})).await;
    for _ in 0..55 {
        let id = harness.open_eth_request().await["id"].clone();
        harness.ok("quote_rfq", json!({"id": id, "total": "6993"})).await;
    }
    let (page, requests) = counted(&harness, "list_my_rfqs", json!({"quoted": true})).await;
    assert_eq!((tokens(&page), &page["rfqs"][0]["id"]), (vec!["BTC"], standing));
    // The account, the open requests, the assets and one thread.
    assert_eq!((requests, &page["nextCursor"]), (4, &Value::Null));
}

#[tokio::test]
async fn a_request_s_status_names_its_chains_total_fee_and_swap() {
    let harness = Harness::new(LIVE_KEY);
    let asked = harness.ok("swap_quote", order(json!({}))).await;
    assert_eq!(
        (&asked["give"], &asked["get"]),
        (&json!("2 ETH on ethereum"), &json!("6993 USDC on ethereum"))
    );
    assert!(asked["fee"].as_str().unwrap().contains("on top of what you give"));
    let handle = json!({"swap_handle": asked["swap_handle"]});
    let deal =
        harness.ok("swap_execute", with(handle.clone(), json!({"limit_price": "3400"}))).await;
    let closed = harness.ok("swap_status", handle).await;
    assert_eq!((&closed["status"], &closed["trade_id"]), (&json!("CLOSED"), &deal["trade_id"]));
}

#[tokio::test]
async fn each_step_of_a_negotiation_says_what_comes_next() {
    let harness = Harness::new(LIVE_KEY);
    let id = harness.ok("swap_quote", order(json!({}))).await["best_bid"]["quote_id"].clone();
    let next = async |tool: &str, more: Value| {
        harness.ok(tool, with(json!({"id": id}), more)).await["next"].as_str().unwrap().to_owned()
    };
    assert!(next("propose_price", json!({"total": "8000"})).await.contains("counter"));
    assert!(next("get_thread", json!({})).await.contains("accept: true"));
    assert!(next("accept_proposal", json!({"total": "7000"})).await.contains("not agreed"));
    assert!(next("accept_terms", json!({"total": "7000"})).await.contains("is agreed"));
}

#[tokio::test]
async fn a_token_may_carry_its_chain_and_a_doubtful_default_is_pointed_out() {
    let harness = Harness::new(LIVE_KEY);
    let on_base =
        json!({"baseToken": "ETH/base", "quoteToken": "usdc/Base", "client_request_id": "a"});
    let opened = harness.ok("create_rfq", order(on_base)).await;
    assert_eq!((&opened["baseChain"], &opened["quoteChain"]), (&json!("base"), &json!("base")));
    let apart = json!({"baseChain": "base", "quoteChain": "base", "client_request_id": "a"});
    assert_eq!(harness.ok("create_rfq", order(apart)).await, opened);
    for (change, words) in [
        (json!({"baseToken": "ETH/base", "baseChain": "ethereum"}), "given as ethereum"),
        (json!({"baseToken": "ETH/bsae"}), "Did you mean 'base'"),
    ] {
        harness.refused("create_rfq", order(change), ValidationError, words).await;
    }
    for (tool, change, words) in [
        ("create_rfq", json!({"baseChain": "base"}), "no 'quoteChain', USDC is on ethereum"),
        ("swap_quote", json!({"quoteToken": "USDC/base"}), "no 'baseChain', ETH is on ethereum"),
    ] {
        let opened = harness.ok(tool, order(change)).await;
        assert!(opened["warning"].to_string().contains(words), "{opened}");
    }
    let bitcoin = json!({"baseToken": "BTC", "baseChain": "bitcoin"});
    let opened = harness.ok("create_rfq", order(bitcoin)).await;
    assert_eq!(json!([opened["quoteChain"], opened["warning"]]), json!(["ethereum", null]));
}

#[tokio::test]
async fn a_request_may_last_a_week_on_v1_and_a_day_on_graphql() {
    let week = order(json!({"expiresIn": 604_800}));
    let harness = Harness::new(LIVE_KEY);
    harness.ok("create_rfq", week.clone()).await;
    assert_eq!(harness.writes()[0].body["ttlSeconds"], 604_800);
    Harness::new(TOKEN).refused("create_rfq", week, ValidationError, "at most 86400").await;
}

#[tokio::test]
async fn a_total_with_too_many_decimals_is_rounded_in_the_maker_s_favour() {
    for (direction, total) in [("sell_base", "6986.246913"), ("buy_base", "6986.246914")] {
        let harness = Harness::new(LIVE_KEY);
        let id = harness.open_eth_request().await["id"].clone();
        harness.fake.silence_traders(true);
        harness.fake.rewrite(move |_, reply| {
            if let Some(rfq) = reply.get_mut("rfq") {
                rfq["direction"] = direction.into();
            }
        });
        let quote = json!({"rfqId": id, "price": "3493.12345678", "amount": "2"});
        assert_eq!(harness.ok("respond_rfq", quote).await["total"], total);
    }
}

#[tokio::test]
async fn a_hashlock_goes_with_an_acceptance_even_where_the_maker_should_initiate() {
    let harness = Harness::new(LIVE_KEY);
    harness.agree(bitcoin_order()).await;
    assert_eq!(harness.writes().pop().unwrap().body["hashlock"].as_str().unwrap().len(), 64);
    let asked = harness.ok("swap_quote", bitcoin_order()).await;
    let own =
        json!({"swap_handle": asked["swap_handle"], "limit_price": "101000", "hashlock": HASHLOCK});
    assert_eq!(harness.ok("swap_execute", own).await["status"], "ACCEPTED");
    assert_eq!(harness.writes().pop().unwrap().body["hashlock"], HASHLOCK[2..]);
}

#[test]
fn with_no_credential_the_current_api_s_tools_are_listed_and_described() {
    let harness = Harness::new(LIVE_KEY);
    let unset = Settings::new(|_| None, Config::default());
    let unset = catalogue(unset, harness.home.path(), harness.guard(), 60);
    for venue in [harness.catalogue(), Harness::new(TOKEN).catalogue()] {
        assert!(venue.entries().all(|entry| unset.find(&entry.name).is_ok()));
    }
    let description = |it: &Catalogue| it.find("create_rfq").unwrap().tool.about().description;
    assert_eq!(description(&unset), description(&harness.catalogue()));
    assert!(["ghost", "SUI", "sepolia"].iter().all(|word| !description(&unset).contains(word)));
}
