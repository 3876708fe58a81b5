//! Lists of swaps: long histories, unreadable swaps and delisted tokens.

use hawser_core::Call;
use hawser_core::http::Http;
use hawser_hashlock::Action;
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;

/// Has the venue list `count` swaps, newest first, all finished but the one at `open_at`. They are
/// copies of one that is agreed here. Gives the id of that one, which is the open swap.
pub(crate) async fn long_history(harness: &Harness, count: usize, open_at: usize) -> Value {
    let id = harness.agree(order(json!({}))).await;
    let route = format!("GET /swaps/{}", id.as_str().unwrap());
    let real = harness.fake.act_in_browser(&route, json!({}))["swap"].clone();
    let swap = move |place: usize| {
        let dated = with(real.clone(), json!({"createdAt": in_minutes(-(place as i64))}));
        let finished = json!({
            "id": format!("00000000-0000-4000-8000-{place:012}"),
            "rfqId": format!("rfq-{place}"),
            "status": "counterparty_claimed", "hashlock": HASHLOCK,
            "aFundTx": TX, "bFundTx": TX, "aClaimTx": TX, "bClaimTx": TX,
        });
        if place == open_at { dated } else { with(dated, finished) }
    };
    harness.fake.rewrite(move |seen, reply| {
        if seen.target == "GET /swaps" {
            let start: usize = seen.body["cursor"].as_str().map_or(0, |it| it.parse().unwrap());
            let end = count.min(start + 100);
            *reply = json!({
                "swaps": (start..end).map(&swap).collect::<Vec<_>>(),
                "nextCursor": (end < count).then(|| end.to_string()),
            });
        }
    });
    id
}

/// Calls a tool, and also gives the number of requests that it took.
pub(crate) async fn counted(harness: &Harness, tool: &str, arguments: Value) -> (Value, usize) {
    let before = harness.fake.seen().len();
    (harness.ok(tool, arguments).await, harness.fake.seen().len() - before)
}

#[tokio::test]
async fn a_long_history_is_read_once_and_its_old_open_swap_is_never_lost() {
    let harness = Harness::new(LIVE_KEY);
    let id = long_history(&harness, 1050, 1040).await;
    let (first, first_requests) = counted(&harness, "list_swaps", json!({})).await;
    let (second, second_requests) = counted(&harness, "list_swaps", json!({})).await;
    // The account and the assets, and then eleven pages, or one page and the open swap.
    assert_eq!((first_requests, second_requests), (2 + 11, 2 + 2));
    for page in [first, second] {
        assert_eq!((&page["total"], &page["open"]), (&json!(1050), &json!(1)));
        assert_eq!(page["swaps"][0]["id"], id);
        assert_eq!(
            (page["swaps"].as_array().unwrap().len(), &page["nextCursor"]),
            (4, &json!("4"))
        );
    }
    let open = harness.ok("list_swaps", json!({"open": true})).await;
    assert_eq!((&open["total"], &open["nextCursor"]), (&json!(1), &Value::Null));
}

#[tokio::test]
async fn every_swap_is_on_exactly_one_page_and_no_page_is_too_long() {
    let harness = Harness::new(LIVE_KEY);
    long_history(&harness, 230, 220).await;
    let mut ids = Vec::new();
    let mut cursor = json!("0");
    while !cursor.is_null() {
        let page = harness.ok("list_swaps", json!({"limit": 100, "cursor": cursor})).await;
        assert!(page.to_string().len() < 50_000);
        ids.extend(page["swaps"].as_array().unwrap().iter().map(|swap| swap["id"].to_string()));
        cursor = page["nextCursor"].clone();
    }
    let distinct: std::collections::HashSet<_> = ids.iter().collect();
    assert_eq!((ids.len(), distinct.len()), (230, 230));
}

#[tokio::test]
async fn an_unreadable_swap_hides_no_other() {
    let harness = Harness::new(LIVE_KEY);
    let good = harness.agree(order(json!({}))).await;
    let bad = harness.agree(order(json!({}))).await;
    harness.fake.rewrite(|seen, reply| {
        if seen.target == "GET /swaps" {
            reply["swaps"][0]["hashlock"] = json!("not hex");
        }
    });
    let page = harness.ok("list_swaps", json!({})).await;
    assert_eq!((&page["swaps"][0]["id"], &page["unreadable"][0]["id"]), (&good, &bad));
    assert!(page["unreadable"][0]["timelock"].is_string());
    assert_eq!(harness.ok("list_my_trades", json!({})).await["unreadable"][0]["id"], bad);
    let home = harness.home.path();
    let open = hawser_hashlock::open_swaps(
        harness.settings(),
        home,
        harness.guard(),
        Http::default(),
        Call::default(),
    );
    let actions: Vec<_> = open.await.unwrap().iter().map(|swap| swap.next_action).collect();
    assert_eq!(actions, [Action::SetAddress, Action::Inspect]);
}

#[tokio::test]
async fn a_trade_whose_legs_cannot_be_read_on_graphql_is_named() {
    let harness = Harness::new(TOKEN);
    let id = harness.agree(order(json!({}))).await;
    harness.fake.fail_reads("GetHTLCs", Some(Fault::HtmlPage));
    assert_eq!(harness.ok("list_swaps", json!({})).await["unreadable"][0]["id"], id);
}

#[tokio::test]
async fn a_list_that_never_ends_gives_what_was_read_and_says_so() {
    let harness = Harness::new(LIVE_KEY);
    let id = harness.agree(order(json!({}))).await;
    harness.fake.rewrite(|seen, reply| {
        if seen.target == "GET /swaps" {
            reply["nextCursor"] = json!("0");
        }
    });
    let page = harness.ok("list_swaps", json!({})).await;
    assert_eq!((&page["swaps"][0]["id"], &page["total"]), (&id, &json!(1)));
    assert!(page["unreadable"][0]["cause"].as_str().unwrap().contains("repeats itself"));
}

fn delist_eth(harness: &Harness) {
    harness.fake.rewrite(|_, reply| {
        if let Some(Value::Array(assets)) = reply.get_mut("assets") {
            assets.retain(|asset| asset["symbol"] != "ETH");
        }
    });
}

#[tokio::test]
async fn a_swap_of_a_delisted_token_can_still_be_funded_and_no_new_one_opened() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let rfq = harness.swap().await["rfqId"].clone();
    delist_eth(&harness);
    assert_eq!(harness.swap().await["give"]["amount"], "2");
    let threads = harness.ok("list_rfq_threads", json!({"id": rfq})).await;
    let thread = harness.ok("get_thread", json!({"id": threads["threads"][0]["id"]})).await;
    assert_eq!(thread["rfq"]["baseToken"], "ETH");
    assert_eq!(harness.ok("build_fund", json!({"id": id})).await["moves"], "2 ETH on ethereum");
    let code = hawser_core::ErrorCode::ValidationError;
    harness.refused("create_rfq", order(json!({})), code, "Unknown token").await;
    assert!(!harness.ok("list_supported_pairs", json!({})).await.to_string().contains("\"ETH/"));
    // Without the remembered assets, the approved deal has the decimals.
    std::fs::remove_dir_all(harness.home.path().join("hashlock/cache")).unwrap();
    assert_eq!(harness.swap().await["give"]["amount"], "2");
}

#[tokio::test]
async fn a_swap_has_completed_only_once_it_has_paid_the_user() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    let claimed = json!({
        "status": "counterparty_claimed", "secretCiphertext": harness.drawn_secret(),
        "aFundTx": TX, "bFundTx": TX, "bClaimTx": TX,
    });
    for (change, status, action) in [
        (claimed.clone(), "SETTLING", "claim"),
        (with(claimed.clone(), json!({"aClaimTx": TX})), "COMPLETED", "none"),
        (with(claimed, json!({"aRefundTx": TX})), "FAILED", "inspect"),
        (json!({"status": "refunding", "bFundTx": TX}), "REFUNDING", "wait_for_refund"),
    ] {
        alter_swaps(&harness, change);
        let swap = harness.ok("swap_status", json!({"swap_handle": id})).await;
        assert_eq!((&swap["status"], &swap["next_action"]), (&json!(status), &json!(action)));
    }
}

#[tokio::test]
async fn a_graphql_lock_on_another_chain_does_not_count_as_funded() {
    for (chain_id, state) in [(1, "funded"), (11_155_111, "unconfirmed")] {
        let harness = Harness::new(TOKEN);
        let id = harness.agree(order(json!({}))).await;
        let lock = json!({
            "id": "h", "tradeId": id, "role": "COUNTERPARTY", "status": "ACTIVE", "txHash": TX,
            "chainId": chain_id, "receiver": ADDRESS,
        });
        harness.fake.edit_graphql(|state| state.htlcs.push(lock));
        let leg = harness.swap().await["get"].clone();
        assert_eq!((&leg["state"], &leg["payoutAddress"]), (&json!(state), &json!(ADDRESS)));
    }
}
