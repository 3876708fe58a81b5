use std::time::Duration;

use hawser_core::ErrorCode::{Cancelled, InvalidState, LimitExceeded, ValidationError};
use tokio_util::sync::CancellationToken;

use super::*;

async fn wallet(bench: &Bench, node: &str) -> [Value; 3] {
    let info = &bench.on_node("get_bitcoin_wallet_info", node).await["walletInfo"];
    ["balance", "unconfirmed_balance", "immature_balance"].map(|field| info[field].clone())
}

async fn payment(bench: &Bench, to: &str, amount: Value) -> Value {
    let address = &bench.on_node("get_new_bitcoin_address", to).await["address"];
    json!({"fromNode": "backend1", "toAddress": address, "amount": amount})
}

#[tokio::test]
async fn each_backend_has_its_own_wallet_and_amounts_are_exact() {
    let bench = Bench::started(1, 2).await;
    let sent = bench.ok("send_bitcoin", payment(&bench, "backend2", json!(0.29)).await).await;
    assert_eq!(keys(&sent), "success message networkId fromNode toAddress amount txid");
    assert_eq!(bench.height().await, 101);
    assert_eq!(wallet(&bench, "backend2").await, [json!(0), json!(0.29), json!(0)]);

    let mut more = payment(&bench, "backend2", json!("0.00000301")).await;
    more["autoMine"] = true.into();
    assert_eq!(bench.ok("send_bitcoin", more).await["autoMined"], true);
    bench.ok("mine_blocks", json!({"blocks": 2, "nodeName": "backend2"})).await;
    assert_eq!(wallet(&bench, "backend2").await, [json!(0.29000301), json!(0), json!(100)]);
}

#[tokio::test]
async fn a_top_up_mines_just_enough_across_a_halving() {
    let bench = Bench::started(1, 1).await;
    // 149 rewards of 50 and 22 of 25 make 8,000, so the fee needs one more.
    bench.ok("send_bitcoin", payment(&bench, "alice", json!(8_000)).await).await;
    assert_eq!(bench.height().await, 149 + 23 + 100);
    assert_eq!(
        bench.on_node("get_wallet_balance", "alice").await["balance"]["unconfirmed"],
        "800000000000"
    );
}

#[tokio::test]
async fn bad_payments_are_refused_with_nothing_mined() {
    let bench = Bench::started(1, 1).await;
    for (amount, code, words) in [
        (json!(-1), ValidationError, "above 0"),
        (json!(0.000_000_015), ValidationError, "fraction of a satoshi"),
        (json!(0.000_000_01), ValidationError, "dust limit"),
        (json!("1,5"), ValidationError, "ambiguous"),
        (json!(20_000), InvalidState, "halves every 150 blocks"),
    ] {
        bench.refused("send_bitcoin", payment(&bench, "alice", amount).await, code, words).await;
    }
    for (address, words) in [
        ("bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4", "mainnet"),
        ("1BvBMSEYstWetqTFn5Au4m4GFg7xJaNVN2", "mainnet"),
        ("tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx", "testnet"),
        ("bcrt1qoops", "not a Bitcoin address"),
    ] {
        let arguments = json!({"fromNode": "backend1", "toAddress": address, "amount": 1});
        bench.refused("send_bitcoin", arguments, ValidationError, words).await;
    }
    bench.refused("mine_blocks", json!({"blocks": 10_001}), LimitExceeded, "10000 blocks").await;
    assert_eq!(bench.height().await, 1);
}

#[tokio::test]
async fn cancelled_mining_is_undone() {
    let bench = Bench::line().await;
    let (height, token) = (bench.height().await, CancellationToken::new());
    let call = Call::new(token.clone()).on_progress(move |step| {
        assert_eq!((step.done, step.total), (100, 5_000));
        token.cancel();
    });
    let error = bench.call("mine_blocks", json!({"blocks": 5_000}), call).await.unwrap_err();
    assert_eq!((error.code, bench.height().await), (Cancelled, height));
    bench.pay("alice", "carol", 10).await;
}

#[tokio::test(start_paused = true)]
async fn auto_mining_mines_outlasts_the_lab_and_ends_with_the_network() {
    let wait = |seconds| tokio::time::sleep(Duration::from_secs(seconds));
    let bench = Bench::started(1, 1).await;
    bench.refused("set_auto_mine_mode", json!({"mode": 45}), ValidationError, "one of").await;
    assert_eq!(
        bench.ok("set_auto_mine_mode", json!({"mode": 30})).await["modeName"],
        "Every 30 seconds"
    );
    wait(95).await;
    assert_eq!(bench.height().await, 4);

    assert_eq!(
        bench.ok("set_auto_mine_mode", json!({"mode": 60})).await["modeName"],
        "Every 1 minute"
    );
    let bench = bench.reopened(drop).await;
    wait(125).await;
    assert_eq!(bench.on_node("get_node_info", "alice").await["info"]["blockHeight"], 6);

    assert_eq!(bench.ok("stop_network", json!({})).await["network"]["autoMineMode"], 0);
    bench.ok("start_network", json!({})).await;
    wait(1_000).await;
    assert_eq!(bench.height().await, 7);
}
