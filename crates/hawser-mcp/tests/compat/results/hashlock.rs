//! Hashlock's results on each venue: on paper, and on the fakes of `/v1` and GraphQL.

use std::time::{SystemTime, UNIX_EPOCH};

use hawser_testkit::hashlock::Fake;
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Recorder, Uncalled};
use crate::client::{Home, items, with};

const ADDRESS: &str = "0x1111111111111111111111111111111111111111";
const TX: &str = "0x2222222222222222222222222222222222222222222222222222222222222222";
const HOUR: i64 = 3_600;

fn order() -> Value {
    json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"})
}

/// Takes the best bid for a new order, and gives the trade's id.
fn agree(venue: &mut Recorder) -> Value {
    let asked = venue.call("swap_quote", order());
    venue.call("swap_status", json!({"swap_handle": asked["swap_handle"]}));
    let terms =
        json!({"swap_handle": asked["swap_handle"], "quote_id": asked["best_bid"]["quote_id"]});
    venue.call("swap_execute", terms)["trade_id"].take()
}

/// The tools for requests that every venue has.
fn requests(venue: &mut Recorder) {
    venue.call("list_supported_pairs", json!({}));
    let id = venue.call("create_rfq", order())["id"].take();
    let open = venue.call("list_open_rfqs", json!({}));
    let theirs = items(&open["rfqs"]).iter().find(|rfq| rfq["id"] != id && rfq["amount"] == "2");
    let quoted = theirs.map_or(&id, |rfq| &rfq["id"]);
    venue.call("respond_rfq", json!({"rfqId": quoted, "price": "3000", "amount": "2"}));
    venue.call("swap_status", json!({"swap_handle": quoted, "max_wait_seconds": 0}));
    venue.call("list_swaps", json!({}));
    venue.call("swap_cancel", json!({"swap_handle": id}));
    venue.fail("no arguments", "create_rfq", json!({}));
}

fn lists(venue: &mut Recorder, trade: &Value) {
    venue.call("swap_status", json!({"swap_handle": trade}));
    venue.call("get_htlc", json!({"tradeId": trade}));
    venue.call("list_swaps", json!({}));
    venue.call("list_my_trades", json!({}));
}

fn account(venue: &mut Recorder) {
    let message = venue.call("wallet_proof_message", json!({"address": ADDRESS}))["message"].take();
    let proof =
        json!({"family": "evm", "address": ADDRESS, "message": message, "signature": "0x00"});
    venue.call("prove_wallet", proof);
    for tool in ["whoami", "list_assets", "list_events", "list_my_rfqs"] {
        venue.call(tool, json!({}));
    }
    venue.call("list_my_rfqs", json!({"quoted": true}));
    venue.call("remove_wallet_proof", json!({"address": ADDRESS}));
}

fn negotiation(venue: &mut Recorder) {
    let request = json!({"id": venue.call("create_rfq", order())["id"]});
    venue.call("get_rfq", request.clone());
    let thread = json!({"id": venue.call("list_rfq_threads", request)["threads"][0]["id"]});
    venue.call("propose_price", with(&thread, json!({"total": "9000"})));
    venue.call("get_thread", thread.clone());
    venue.call("accept_proposal", with(&thread, json!({"total": "7000", "accept": false})));
    venue.call("accept_terms", with(&thread, json!({"total": "7000"})));

    let open = venue.call("list_open_rfqs", json!({}));
    let bitcoin = items(&open["rfqs"]).iter().find(|rfq| rfq["baseToken"] == "BTC").unwrap();
    venue.call("quote_rfq", json!({"id": bitcoin["id"], "total": "10010"}));
}

/// Builds a transaction, sends it, and reports its hash to `builder` and to `reporter`.
fn settle(venue: &mut Recorder, trade: &Value, builder: &str, reporter: &str, more: Value) {
    let signed = venue.call(builder, json!({"id": trade}))["signed"].take();
    let sent = venue.call("broadcast_tx", json!({"chain": "evm", "signed": signed}));
    venue.call(builder, json!({"id": trade, "txHash": sent["txid"]}));
    venue.call(reporter, with(&more, json!({"tradeId": trade, "txHash": sent["txid"]})));
}

/// Agrees on a swap and funds it.
fn funded(venue: &mut Recorder) -> Value {
    let trade = agree(venue);
    for leg in ["a", "b"] {
        let address = json!({"id": trade, "chain": "ethereum", "address": ADDRESS, "leg": leg});
        venue.call("set_swap_address", address);
    }
    settle(venue, &trade, "build_fund", "create_htlc", json!({"role": "INITIATOR"}));
    lists(venue, &trade);
    trade
}

/// Calls every tool of `/v1`, which paper has too. `pass_a_day` lets a lock expire.
fn on_rest(venue: &mut Recorder, pass_a_day: impl FnOnce(&mut Recorder)) {
    requests(venue);
    let claimed = funded(venue);
    settle(venue, &claimed, "build_claim", "withdraw_htlc", json!({}));
    lists(venue, &claimed);
    let refunded = funded(venue);
    pass_a_day(venue);
    settle(venue, &refunded, "build_refund", "refund_htlc", json!({}));
    negotiation(venue);
    account(venue);
}

#[test]
fn on_paper() {
    let home = Home::new();
    let mut venue = Recorder::start(&home, "hashlock --paper");
    on_rest(&mut venue, |venue| drop(venue.call("advance_clock", json!({"seconds": 24 * HOUR}))));
    assert_snapshot!("paper", venue.finish(&[]));
}

#[test]
fn on_v1() {
    let fake = Fake::start().unwrap();
    let home = Home::new()
        .with("HASHLOCK_API_KEY", "hk_live_example")
        .with("HASHLOCK_V1_URL", fake.v1_url())
        .with("HAWSER_APPROVAL", "off");
    let mut venue = Recorder::start(&home, "hashlock");
    on_rest(&mut venue, |_| fake.advance(24 * HOUR));
    assert_snapshot!("v1", venue.finish(&[]));
}

#[test]
fn on_graphql() {
    let fake = Fake::start().unwrap();
    let home = Home::new()
        .with("HASHLOCK_ACCESS_TOKEN", "example")
        .with("HASHLOCK_ENDPOINT", fake.graphql_url());
    let mut unapproved = Recorder::start(&home, "hashlock");
    unapproved.fail("not approved", "create_rfq", order());
    let home = home.with("HAWSER_APPROVAL", "off");
    let mut venue = Recorder { shapes: unapproved.shapes, ..Recorder::start(&home, "hashlock") };
    requests(&mut venue);

    let trade = agree(&mut venue);
    let sent = json!({"tradeId": trade, "txHash": TX});
    let terms = venue.call("build_fund", json!({"id": trade}));
    let lock =
        json!({"role": "INITIATOR", "hashlock": terms["hashlock"], "timelock": terms["timelock"]});
    venue.call("create_htlc", with(&sent, lock));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
    let theirs = json!({"id": "htlc-2", "role": "COUNTERPARTY", "timelock": now + 2 * HOUR});
    fake.edit_graphql(|state| state.htlcs.push(with(&state.htlcs[0], theirs)));
    lists(&mut venue, &trade);
    venue.call("build_claim", json!({"id": trade}));
    venue.call("withdraw_htlc", sent.clone());
    venue.call("refund_htlc", sent);

    let compute = Uncalled {
        tools: &["accept_compute_capacity_listing", "create_compute_capacity_listing"],
        reason: "The fake does not serve their operations. The recorded requests check them.",
    };
    assert_snapshot!("graphql", venue.finish(&[compute]));
}
