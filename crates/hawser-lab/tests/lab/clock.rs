//! A network's clock, and its seed.

use super::*;

#[tokio::test]
async fn moving_the_clock_expires_invoices_and_dates_blocks_in_that_network_alone() {
    let bench = Bench::line().await;
    bench.ok("fork_network", json!({})).await;
    let asked = json!({"nodeName": "carol", "amount": 5, "expiry": 600});
    let invoice = bench.ok("create_invoice", asked.clone()).await["invoice"].take();
    let time = bench.ok("advance_time", json!({"seconds": 86_400})).await["time"].as_u64().unwrap();

    let bench = bench.reopened(drop).await;
    let order = json!({"fromNode": "alice", "invoice": invoice});
    let error = bench.refused("pay_invoice", order, ErrorCode::InvalidState, "expired").await;
    assert_eq!(error.details["reason"], "expired");
    let fresh = bench.ok("create_invoice", asked).await["invoice"].take();
    let paid = bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": fresh})).await;
    assert!(paid["sentAt"].as_u64().unwrap() >= time);
    bench.ok("mine_blocks", json!({"blocks": 11})).await;
    let chain = bench.ok("get_blockchain_info", json!({})).await;
    assert!(chain["mediantime"].as_u64().unwrap() >= time);

    let keysend = json!({"networkId": 2, "fromNode": "alice", "toNode": "bob", "amount": 5});
    assert!(bench.ok("send_keysend", keysend).await["sentAt"].as_u64().unwrap() < time - 80_000);
    let too_far = json!({"seconds": 1_u64 << 40});
    bench.refused("advance_time", too_far, ErrorCode::ValidationError, "2106").await;
}

/// The key of alice and a new address of hers and of the miner's, in network `id`.
async fn identity(bench: &Bench, id: u32) -> Value {
    bench.ok("start_network", json!({"networkId": id})).await;
    let alice = json!({"networkId": id, "nodeName": "alice"});
    json!([
        bench.ok("get_node_info", alice.clone()).await["info"]["pubkey"],
        bench.ok("get_new_bitcoin_address", alice).await["address"],
        bench.ok("get_new_bitcoin_address", json!({"networkId": id})).await["address"],
    ])
}

#[tokio::test]
async fn the_same_seed_gives_the_same_keys_and_addresses() {
    let bench = Bench::empty();
    for seed in [json!(7), json!(7), json!(8), json!(null), json!(null)] {
        bench.ok("create_network", json!({"name": "seeded", "seed": seed})).await;
    }
    let yaml = "version: 1\nseed: 7\nnodes: [alice, bob]";
    bench.ok("run_scenario", json!({"yaml": yaml, "keep": true})).await;
    let mut all = Vec::new();
    for id in 1..=6 {
        all.push(identity(&bench, id).await);
    }
    assert_eq!(all[0], all[1]);
    assert_eq!(all[0][0], all[5][0], "a scenario's seed is the same seed");
    for (one, other) in [(0, 2), (0, 3), (3, 4)] {
        assert!((0..3).all(|field| all[one][field] != all[other][field]), "{one} and {other}");
    }
}
