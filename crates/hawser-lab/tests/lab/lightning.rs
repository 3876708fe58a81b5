use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};

use super::*;

async fn confirmed(bench: &Bench, node: &str) -> u64 {
    let balance = bench.on_node("get_wallet_balance", node).await;
    balance["balance"]["confirmed"].as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_two_hop_payment_shows_from_both_sides() {
    let bench = Bench::line().await;
    let paid = bench.pay("alice", "carol", 2_500).await;
    assert_eq!(
        paid["destination"],
        bench.on_node("get_node_info", "carol").await["info"]["pubkey"]
    );
    assert!(paid["amount"].is_null() && paid["preimage"].as_str().unwrap().len() == 64);

    let channels = bench.channels("bob").await;
    assert_eq!(column(&channels, "localBalance"), json!(["2501", "97500"]));
    assert_eq!(column(&channels, "remoteBalance"), json!(["97499", "2500"]));
    assert_eq!(column(&channels, "status"), json!(["Open", "Open"]));
    let point = channels[0]["channelPoint"].as_str().unwrap();
    assert!(point.contains(&format!("{}:", channels[0]["uniqueId"].as_str().unwrap())));
}

#[tokio::test]
async fn auto_fund_deposits_only_when_the_wallet_is_short() {
    let bench = Bench::started(2, 1).await;
    let unfunded = json!({"fromNode": "alice", "toNode": "bob", "sats": 50_000, "autoFund": false});
    bench.refused("open_channel", unfunded, InvalidState, "alice can send 0 sats on chain").await;
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 60_000})).await;
    assert_eq!((bench.height().await, confirmed(&bench, "alice").await), (json!(107), 60_000));
    bench.open("alice", "bob", 50_000).await;
    assert!((9_800..10_000).contains(&confirmed(&bench, "alice").await));
    bench.open("alice", "bob", 50_000).await;
    assert!((59_600..60_000).contains(&confirmed(&bench, "alice").await));
}

#[tokio::test]
async fn deposits_come_from_a_backend_that_has_the_coins() {
    let bench = Bench::started(2, 2).await;
    bench.ok("mine_blocks", json!({"blocks": 5_000, "nodeName": "backend2"})).await;
    bench.open("alice", "bob", 10_000 * 100_000_000).await;
    bench.pay("alice", "bob", 9_000 * 100_000_000).await;
}

#[tokio::test]
async fn bad_channels_are_refused_with_nothing_mined() {
    let bench = Bench::started(2, 1).await;
    for (to, sats, words) in [
        ("alice", json!(50_000), "to itself"),
        ("bob", json!(4_999), "too small"),
        ("bob", json!(50_000.5), "whole number"),
        ("bob", json!(-1), "at least 1"),
    ] {
        let arguments = json!({"fromNode": "alice", "toNode": to, "sats": sats});
        bench.refused("open_channel", arguments, ValidationError, words).await;
    }
    assert_eq!(bench.height().await, 1);
}

#[tokio::test]
async fn the_channel_point_from_open_closes_it_from_either_end() {
    let bench = Bench::started(2, 1).await;
    let point = bench.open("alice", "bob", 100_000).await;
    bench.pay("alice", "bob", 40_000).await;
    let unknown = json!({"nodeName": "bob", "channelPoint": format!("{}:0", "0".repeat(64))});
    bench.refused("close_channel", unknown, NotFound, point.as_str().unwrap()).await;
    bench.ok("close_channel", json!({"nodeName": "bob", "channelPoint": point})).await;
    assert_eq!(
        (bench.channels("alice").await, confirmed(&bench, "bob").await),
        (json!([]), 40_000)
    );
}

#[tokio::test]
async fn a_close_turns_unilateral_only_when_asked() {
    let bench = Bench::started(2, 1).await;
    let point = bench.open("alice", "bob", 100_000).await;
    let before = confirmed(&bench, "alice").await;
    bench.on_node("stop_node", "bob").await;
    let mut close = json!({"nodeName": "alice", "channelPoint": point});
    bench.refused("close_channel", close.clone(), InvalidState, "peer bob is stopped").await;
    close["force"] = true.into();
    bench.ok("close_channel", close).await;
    assert_eq!(column(&bench.channels("alice").await, "status"), json!(["Force Closing"]));
    bench.ok("mine_blocks", json!({"blocks": 140})).await;
    assert!(confirmed(&bench, "alice").await > before + 98_000);
}

#[tokio::test]
async fn a_failed_payment_gives_its_reason_to_programs_too() {
    let bench = Bench::line().await;
    bench.ok("add_node", json!({"implementation": "ldk"})).await;
    let paid = bench.pay("alice", "carol", 10).await["invoice"].take();
    for (invoice, reason, words) in [
        (paid, "already_paid", "already paid, by alice"),
        (bench.invoice("dave", 10).await, "no_route", "dave has no channel"),
        (bench.invoice("carol", 99_000).await, "not_enough_outbound", "alice can send"),
    ] {
        let arguments = json!({"fromNode": "alice", "invoice": invoice});
        let error = bench.refused("pay_invoice", arguments, InvalidState, words).await;
        assert_eq!(error.details["reason"], reason);
    }
}

#[tokio::test]
async fn a_payee_may_be_given_by_its_key_or_in_a_payment_uri() {
    let bench = Bench::line().await;
    let key = bench.on_node("get_node_info", "carol").await["info"]["pubkey"].take();
    let keysend = json!({"fromNode": "alice", "toNode": key, "amount": 5});
    assert_eq!(bench.ok("send_keysend", keysend).await["toNode"], "carol");

    let invoice = bench.invoice("carol", 1_000).await;
    let order = |btc| {
        let uri = format!("bitcoin:?amount={btc}&lightning={}", invoice.as_str().unwrap());
        json!({"fromNode": "alice", "invoice": uri})
    };
    bench.refused("pay_invoice", order("0.1"), ErrorCode::ValidationError, "1000000 msat").await;
    assert_eq!(bench.ok("pay_invoice", order("0.00001")).await["status"], "succeeded");

    let address = bench.ok("get_new_bitcoin_address", json!({})).await["address"].take();
    let uri = format!("bitcoin:{}?amount=0.5", address.as_str().unwrap());
    let send = |btc: f64| json!({"fromNode": "backend1", "toAddress": uri, "amount": btc});
    bench.refused("send_bitcoin", send(5.0), ErrorCode::ValidationError, "URI asks for").await;
    assert!(bench.ok("send_bitcoin", send(0.5)).await["txid"].is_string());
}
