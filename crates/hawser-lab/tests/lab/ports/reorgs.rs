//! What `invalidateblock` and `setmocktime` do to a network's Lightning nodes.

use super::*;

async fn line() -> (Bench, Value) {
    let bench = Bench::line().await;
    let node = bench.on_node("open_ports", "backend1").await["node"].take();
    (bench, node)
}

/// The hash of the block that has this many confirmations.
async fn block_at_depth(bench: &Bench, node: &Value, depth: u64) -> Value {
    let height = bench.height().await.as_u64().unwrap() + 1 - depth;
    result(node, "getblockhash", json!([height])).await
}

#[tokio::test]
async fn channels_work_on_a_shorter_chain_and_on_the_old_one_again() {
    let (bench, node) = line().await;
    bench.ok("mine_blocks", json!({"blocks": 4})).await;
    let height = bench.height().await.as_u64().unwrap();
    let block = block_at_depth(&bench, &node, 3).await;
    bench.on_node("stop_node", "carol").await;
    result(&node, "invalidateblock", json!([block])).await;

    let bench = bench.reopened(drop).await;
    bench.on_node("start_node", "carol").await;
    assert_eq!(bench.height().await, height - 3);
    bench.pay("alice", "carol", 1_000).await;
    bench.ok("mine_blocks", json!({"blocks": 1})).await;
    result(&node, "reconsiderblock", json!([block])).await;

    let bench = bench.reopened(drop).await;
    assert_eq!(bench.height().await, height);
    bench.pay("alice", "carol", 1_000).await;
}

#[tokio::test]
async fn a_commitment_that_ldk_took_as_final_stays_even_step_by_step() {
    let (bench, node) = line().await;
    let point = bench.channels("carol").await[0]["channelPoint"].take();
    bench
        .ok("close_channel", json!({"nodeName": "carol", "channelPoint": point, "force": true}))
        .await;
    bench.ok("mine_blocks", json!({"blocks": 6})).await;
    let refusal = loop {
        let tip = block_at_depth(&bench, &node, 1).await;
        let mut answer = rpc(&node, "invalidateblock", json!([tip])).await;
        if !answer["error"].is_null() {
            assert_eq!(block_at_depth(&bench, &node, 1).await, tip);
            break answer["error"]["message"].take();
        }
    };
    assert!(refusal.as_str().unwrap().starts_with("LDK cannot follow"), "{refusal}");
    for height in [0, 1] {
        let hash = result(&node, "getblockhash", json!([height])).await;
        assert_eq!(rpc(&node, "invalidateblock", json!([hash])).await["error"]["code"], -1);
    }
}

#[tokio::test]
async fn a_mock_time_expires_invoices() {
    let (bench, node) = line().await;
    bench.invoice("carol", 1_000).await;
    let now = result(&node, "getblockchaininfo", json!([])).await["time"].as_u64().unwrap();
    result(&node, "setmocktime", json!([now + 30 * 24 * 60 * 60])).await;
    assert_eq!(bench.on_node("list_invoices", "carol").await["invoices"][0]["status"], "expired");
    assert_eq!(rpc(&node, "setmocktime", json!([1_u64 << 32])).await["error"]["code"], -8);
    bench.pay("alice", "carol", 1_000).await;
}

#[tokio::test]
async fn a_sweep_that_a_shorter_chain_undoes_is_shown_with_what_it_waits_for() {
    let (bench, node) = line().await;
    let point = bench.pay("bob", "carol", 20_000).await["route"][0][0]["channelPoint"].take();
    let closing = json!({"nodeName": "carol", "channelPoint": point, "force": true});
    bench.ok("close_channel", closing).await;
    bench.ok("mine_blocks", json!({"blocks": 200})).await;
    assert_eq!(bench.channels("carol").await, json!([]));
    result(&node, "invalidateblock", json!([block_at_depth(&bench, &node, 90).await])).await;

    let channel = bench.channels("carol").await[0].take();
    let postponed = bench.ok("get_mempool", json!({})).await["postponed"].take();
    let height = &postponed[0]["untilHeight"];
    let wait =
        format!("20000 sats are locked again until height {height}, since blocks were undone.");
    assert_eq!([&channel["localBalance"], &channel["waitingFor"]], ["20000", wait.as_str()]);
    let blocks = height.as_u64().unwrap() - bench.height().await.as_u64().unwrap();
    bench.ok("mine_blocks", json!({"blocks": blocks})).await;
    let balance = bench.on_node("get_wallet_balance", "carol").await["balance"]["total"].take();
    assert_eq!(balance, postponed[0]["sats"].to_string());
}
