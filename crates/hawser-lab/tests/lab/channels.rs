//! Unconfirmed and zero-conf channels, fees earned, and coins sent from a Lightning node.

use hawser_core::ErrorCode::InvalidState;
use serde_json::json;

use crate::{Bench, column};

#[tokio::test]
async fn a_channel_left_unconfirmed_opens_with_the_sixth_block() {
    let bench = Bench::started(2, 1).await;
    let order = json!({"fromNode": "alice", "toNode": "bob", "sats": 50_000, "autoMine": false});
    assert_eq!(bench.ok("open_channel", order).await["pending"], true);
    for (blocks, status) in [(5, "Opening"), (1, "Open")] {
        bench.ok("mine_blocks", json!({"blocks": blocks})).await;
        assert_eq!(bench.channels("bob").await[0]["status"], status);
    }
}

#[tokio::test]
async fn a_zero_conf_channel_is_used_with_no_block_mined() {
    let bench = Bench::line().await;
    let height = bench.height().await;
    let order = json!({"fromNode": "bob", "toNode": "alice", "sats": 50_000, "zeroConf": true});
    assert!(bench.ok("open_channel", order).await["pending"].is_null());
    bench.pay("bob", "alice", 30_000).await;
    assert_eq!(bench.height().await, height);
    assert_eq!(column(&bench.channels("alice").await, "localBalance"), json!(["100000", "30000"]));
}

#[tokio::test]
async fn forwards_are_totalled_paged_and_kept() {
    let bench = Bench::line().await;
    bench.ok("set_channel_policy", json!({"nodeName": "bob", "baseFeeMsat": 1_500})).await;
    bench.pay("alice", "bob", 5).await;
    for _ in 0..101 {
        bench.pay("alice", "carol", 10).await;
    }
    let bench = bench.reopened(drop).await;
    let first = bench.on_node("list_forwards", "bob").await;
    assert_eq!(first["omitted"], "1 more forward: call again with offset 100.");
    let last = bench.ok("list_forwards", json!({"nodeName": "bob", "offset": 100})).await;
    for page in [&first, &last] {
        let totals = [&page["total"], &page["feesEarnedMsat"], &page["forwardedMsat"]];
        assert_eq!(totals, [101, 151_500, 1_010_000]);
    }
    let forward = &last["forwards"][0];
    assert_eq!([&forward["fromNode"], &forward["toNode"]], ["alice", "carol"]);
    assert_eq!([&forward["amountMsat"], &forward["feeMsat"]], [10_000, 1_500]);
    assert_eq!(bench.on_node("list_forwards", "alice").await["total"], 0);
}

#[tokio::test]
async fn a_lightning_node_sends_what_its_wallet_has() {
    let bench = Bench::started(2, 1).await;
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 100_000})).await;
    let address = bench.on_node("get_new_bitcoin_address", "bob").await["address"].take();
    let order =
        |btc| json!({"fromNode": "alice", "toAddress": address, "amount": btc, "autoMine": true});
    bench.ok("send_bitcoin", order(0.0006)).await;
    assert_eq!(bench.on_node("get_wallet_balance", "bob").await["balance"]["confirmed"], "60000");
    bench.refused("send_bitcoin", order(0.0006), InvalidState, "alice can send 39").await;
}
