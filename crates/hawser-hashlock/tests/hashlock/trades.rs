//! The record of trades: sides, totals and CSV.

use hawser_core::http::Http;
use hawser_hashlock::{Period, TradeReport};
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;
use crate::history::{counted, long_history};

async fn report(harness: &Harness, period: Period) -> TradeReport {
    let home = harness.home.path();
    let report = hawser_hashlock::trade_report(
        harness.settings(),
        home,
        harness.guard(),
        Http::default(),
        period,
    );
    report.await.unwrap()
}

fn summary(trade: &Value) -> String {
    let fields = ["role", "side", "baseAmount", "baseToken", "price"];
    fields.map(|field| trade[field].as_str().unwrap()).join(" ")
}

#[tokio::test]
async fn a_trade_has_the_user_s_own_side_whoever_opened_the_request() {
    for credential in [LIVE_KEY, PAPER] {
        let harness = Harness::new(credential);
        let id = harness.open_eth_request().await["id"].clone();
        harness.ok("respond_rfq", json!({"rfqId": id, "price": "3493", "amount": "2"})).await;
        harness.agree(order(json!({}))).await;
        harness.agree(order(json!({"side": "BUY"}))).await;
        // What Hawser opened or quoted on needs no request to be read.
        harness.fake.fail_reads("GET /rfqs", Some(Fault::HtmlPage));
        let page = harness.ok("list_my_trades", json!({})).await;
        let trades = page["trades"].as_array().unwrap();
        assert_eq!(
            trades.iter().map(summary).collect::<Vec<_>>(),
            ["taker BUY 2 ETH 3503.5", "taker SELL 2 ETH 3496.5", "maker BUY 2 ETH 3493"]
        );
        assert!(trades.iter().all(|trade| trade["baseAssumed"].is_null()));
        assert_eq!((&trades[1]["fee"], &trades[2]["fee"]), (&json!("0.0016"), &Value::Null));
    }
}

#[tokio::test]
async fn a_base_that_cannot_be_read_is_marked_and_one_that_was_read_is_kept() {
    let mut harness = Harness::new(LIVE_KEY);
    let usdc_for_eth = json!({"baseToken": "USDC", "quoteToken": "ETH", "amount": "7000"});
    harness.agree(order(usdc_for_eth)).await;
    // Another machine, which has no notes of the deal.
    harness.home = tempfile::tempdir().unwrap();
    harness.journal = hawser_core::journal::Journal::in_home(harness.home.path());
    let trade = async |is_readable: bool| {
        harness.fake.fail_reads("GET /rfqs", (!is_readable).then_some(Fault::HtmlPage));
        let trade = harness.ok("list_my_trades", json!({})).await["trades"][0].clone();
        json!([trade["side"], trade["baseToken"], trade["baseAssumed"]])
    };
    assert_eq!(trade(false).await, json!(["BUY", "ETH", true]));
    assert_eq!(trade(true).await, json!(["SELL", "USDC", null]));
    assert_eq!(trade(false).await, json!(["SELL", "USDC", null]));
}

#[tokio::test]
async fn a_page_of_a_hundred_trades_takes_few_requests_and_fits() {
    let harness = Harness::new(LIVE_KEY);
    long_history(&harness, 250, 0).await;
    let (page, requests) = counted(&harness, "list_my_trades", json!({"pageSize": 100})).await;
    assert_eq!((page["trades"].as_array().unwrap().len(), &page["total"]), (100, &json!(250)));
    // The account, the assets, three pages, and ten reads for base tokens.
    assert_eq!(requests, 15);
    assert!(page.to_string().len() < 50_000 && page["note"].is_string());
}

#[tokio::test]
async fn totals_count_what_has_moved_and_the_csv_has_every_trade() {
    let harness = Harness::new(PAPER);
    let sold = harness.agree(order(json!({}))).await;
    let funding = harness.send("build_fund", &sold).await;
    let claim = harness.send("build_claim", &sold).await;
    let refunded = harness.agree(order(json!({"amount": "1"}))).await;
    harness.ok("advance_clock", json!({"seconds": 0, "silent": true})).await;
    harness.send("build_fund", &refunded).await;
    harness.ok("advance_clock", json!({"seconds": 7 * 3600, "silent": false})).await;
    harness.send("build_refund", &refunded).await;
    let locked = harness.agree(order(json!({"amount": "0.5"}))).await;
    harness.send("build_fund", &locked).await;
    harness.agree(order(json!({"amount": "3"}))).await;

    let all = report(&harness, Period::default()).await;
    assert_eq!(
        json!(all)["totals"],
        json!([
            {"token": "ETH", "chain": "ethereum", "received": "0", "paid": "2", "fees": "0.0028",
             "net": "-2.0028", "locked": "0.5"},
            {"token": "USDC", "chain": "ethereum", "received": "6993", "paid": "0", "fees": "0",
             "net": "6993", "locked": "0"},
        ])
    );
    assert!(all.problems().is_empty());
    assert!(all.to_string().contains("COMPLETED  SELL 2 ETH at 3496.5 for 6993 USDC, as taker"));
    let text = all.to_csv().unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let column = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();
    assert_eq!(column("base_amount"), ["2", "1", "0.5", "3"]);
    assert_eq!(column("status"), ["COMPLETED", "REFUNDED", "BOTH_LOCKED", "ACCEPTED"]);
    assert_eq!(json!([rows[0]["fund_tx"], rows[0]["claim_tx"]]), json!([funding, claim]));

    let moment = Some(in_minutes(60));
    let later = report(&harness, Period { since: moment, until: None }).await;
    let earlier = report(&harness, Period { since: None, until: moment }).await;
    assert_eq!(json!(later)["trades"][0]["id"], locked);
    assert_eq!(json!(earlier)["trades"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_token_s_name_cannot_become_a_formula_and_a_missing_trade_is_reported() {
    let harness = Harness::new(LIVE_KEY);
    harness.agree(order(json!({}))).await;
    let bad = harness.agree(order(json!({}))).await;
    harness.fake.rewrite(|seen, reply| match seen.target.as_str() {
        "GET /swaps" => reply["swaps"][0]["makerId"] = Value::Null,
        "GET /assets" => {
            let assets = reply["assets"].as_array_mut().unwrap();
            assets.iter_mut().for_each(|asset| asset["symbol"] = json!("-A1"));
        }
        _ => {}
    });
    let report = report(&harness, Period::default()).await;
    assert!(report.to_csv().unwrap().contains(",SELL,2,'-A1,ethereum,6993,'-A1,"));
    assert!(report.problems()[0].starts_with(bad.as_str().unwrap()));
}
