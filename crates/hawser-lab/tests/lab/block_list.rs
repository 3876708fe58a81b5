//! `list_blocks`, and what it says that transactions are for.

use super::*;

/// The descriptions on the first page, oldest first.
async fn story(bench: &Bench) -> Vec<String> {
    let list = bench.ok("list_blocks", json!({})).await;
    let blocks = list["blocks"].as_array().unwrap().iter().rev().map(|it| &it["transactions"]);
    let all = blocks.chain([&list["mempool"]]).flat_map(|list| list.as_array().unwrap());
    all.map(|tx| tx["description"].as_str().unwrap().to_owned()).collect()
}

fn assert_tells(story: &[String], sentences: &[&str]) {
    for sentence in sentences {
        assert!(story.iter().any(|told| told == sentence), "{sentence} in {story:#?}");
    }
}

#[tokio::test]
async fn payments_openings_and_closes_are_told_with_names() {
    let bench = Bench::started(3, 1).await;
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 1_000_000})).await;
    let agreed = bench.open("alice", "bob", 250_000).await;
    let forced = bench.open("alice", "carol", 100_000).await;
    bench.pay("alice", "carol", 20_000).await;
    bench.ok("close_channel", json!({"nodeName": "bob", "channelPoint": agreed})).await;
    let by_force = json!({"nodeName": "carol", "channelPoint": forced, "force": true});
    bench.ok("close_channel", by_force).await;
    bench.ok("mine_blocks", json!({"blocks": 150})).await;
    bench.ok("rename_node", json!({"oldName": "carol", "newName": "cafe"})).await;
    assert_tells(
        &story(&bench.reopened(drop).await).await,
        &[
            "backend1 pays 1,000,000 sats to alice",
            "Opens a channel of 250,000 sats from alice to bob",
            "Closes the channel of 250,000 sats between alice and bob by agreement",
            "cafe closes the channel of 100,000 sats with alice by force",
            "The miner takes the unused anchors of the closed channel between alice and cafe",
            "cafe sweeps 20,000 sats from the closed channel with alice",
        ],
    );
}

#[tokio::test]
async fn a_breach_and_its_penalty_are_told() {
    let bench = Bench::started(2, 1).await;
    let point = bench.open("alice", "bob", 100_000).await;
    bench.pay("alice", "bob", 40_000).await;
    bench.ok("broadcast_revoked_state", json!({"nodeName": "alice", "channelPoint": point})).await;
    bench.ok("mine_blocks", json!({"blocks": 3})).await;
    assert_tells(
        &story(&bench).await,
        &[
            "alice closes the channel of 100,000 sats with bob using a revoked state",
            "bob takes the penalty for alice's revoked state",
        ],
    );
}

#[tokio::test]
async fn a_payment_that_times_out_on_chain_is_told() {
    let bench = Bench::started(2, 1).await;
    bench.open("alice", "bob", 100_000).await;
    let request = json!({"nodeName": "bob", "amount": 30_000, "hold": true});
    let invoice = bench.ok("create_invoice", request).await["invoice"].take();
    bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": invoice})).await;
    bench.on_node("stop_node", "bob").await;
    bench.ok("mine_blocks", json!({"blocks": 550})).await;
    assert_tells(
        &story(&bench).await,
        &[
            "alice takes back 30,000 sats of timed-out payments in the closed channel with bob",
            "alice sweeps 30,000 sats from the closed channel with bob",
        ],
    );
}

#[tokio::test]
async fn pages_pass_over_empty_blocks_and_agree_with_get_transaction() {
    let bench = Bench::started(1, 1).await;
    for sats in 1_001..=1_014 {
        bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": sats})).await;
    }
    let amounts = |page: &Value| -> Vec<_> {
        let blocks = page["blocks"].as_array().unwrap().iter();
        blocks.map(|block| block["transactions"][0]["sats"].as_u64().unwrap()).collect()
    };
    let first = bench.ok("list_blocks", json!({})).await;
    assert_eq!(amounts(&first), Vec::from_iter((1_003..=1_014).rev()));
    assert_eq!([&first["height"], &first["mempoolTotal"]], [&bench.height().await, &json!(0)]);
    let (oldest, tx) = (&first["blocks"][11], &first["blocks"][11]["transactions"][0]);
    let whole = bench.ok("get_transaction", json!({"txid": tx["txid"]})).await;
    assert_eq!(
        [&tx["fee"], &tx["purpose"], &oldest["height"], &oldest["total"]],
        [&whole["fee"], &whole["purpose"], &whole["height"], &json!(1)]
    );
    assert_eq!(
        first["omitted"],
        format!("Older blocks: call again with before {}.", oldest["height"])
    );
    let second = bench.ok("list_blocks", json!({"before": oldest["height"]})).await;
    assert_eq!((amounts(&second), &second["omitted"]), (vec![1_002, 1_001], &Value::Null));
}
