//! Random payments: by gossip alone, and in the background.

use std::time::Duration;

use super::*;

impl Bench {
    /// Network 1: a ring of four with funds at both ends of each channel, and `more` of a scenario.
    async fn ring_with(more: &str) -> Self {
        let bench = Self::empty();
        let yaml = format!("version: 1\nshape: {{kind: ring, nodes: 4}}\n{more}");
        bench.ok("run_scenario", json!({"yaml": yaml, "keep": true})).await;
        bench
    }

    /// Each payment's ends and amount, oldest first.
    async fn transfers(&self) -> Vec<Value> {
        let listed = self.ok("list_payments", json!({})).await;
        let payments = listed["payments"].as_array().unwrap().iter().rev();
        payments.map(|it| json!([it["fromNode"], it["toNode"], it["amount"]])).collect()
    }
}

#[tokio::test]
async fn payers_that_know_only_gossip_need_more_attempts_and_a_seed_repeats_them() {
    // The way through the hub is the cheapest, but the hub has nothing to forward with.
    let spokes = ["alice", "bob", "carol", "dave"]
        .map(|name| format!("{{from: {name}, to: hub, capacity: 900000, baseFeeMsat: 0}}"));
    let bench = Bench::ring_with(&format!("nodes: [hub]\nchannels: [{}]", spokes.join(", "))).await;
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    let by_gossip = json!({"payments": 12, "routing": "gossip"});
    let first = bench.ok("simulate_traffic", by_gossip.clone()).await;
    assert_eq!(
        (&first["succeeded"], &first["failures"][0]["reason"]),
        (&json!(7), &json!("no_route"))
    );
    assert!(first["attempts"].as_u64() > Some(7), "{first}");
    assert_eq!(bench.ok("list_payments", json!({})).await["total"], first["attempts"]);

    bench.ok("restore_snapshot", json!({"snapshot": "start"})).await;
    assert_eq!(bench.ok("simulate_traffic", by_gossip).await, first);
}

#[tokio::test(start_paused = true)]
async fn steady_traffic_sends_its_seed_s_payments_at_its_rate_until_it_is_stopped() {
    let bench = Bench::ring_with("").await;
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    bench.ok("simulate_traffic", json!({"payments": 5, "seed": 9})).await;
    let at_once = bench.transfers().await;
    bench.ok("restore_snapshot", json!({"snapshot": "start"})).await;

    let steady = json!({"perMinute": 6, "seed": 9});
    assert_eq!(bench.ok("simulate_traffic", steady.clone()).await["succeeded"], 0);
    assert_eq!(bench.listed().await[0]["trafficPerMinute"], 6);
    tokio::time::sleep(Duration::from_secs(35)).await;
    assert_eq!(bench.ok("simulate_traffic", steady.clone()).await["succeeded"], 3);
    tokio::time::sleep(Duration::from_secs(20)).await;
    assert_eq!(bench.transfers().await, at_once);

    let bench = bench.reopened(drop).await;
    tokio::time::sleep(Duration::from_secs(25)).await;
    assert_eq!(bench.ok("simulate_traffic", json!({"perMinute": 0})).await["succeeded"], 2);
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert_eq!(bench.transfers().await.len(), 7);

    bench.ok("simulate_traffic", steady).await;
    bench.ok("stop_network", json!({})).await;
    assert!(bench.listed().await[0]["trafficPerMinute"].is_null());
    let too_many = json!({"perMinute": 6_001});
    bench.refused("simulate_traffic", too_many, ErrorCode::LimitExceeded, "a minute").await;
}

#[tokio::test(start_paused = true)]
async fn steady_traffic_counts_no_payment_from_before_a_restore_or_a_stop() {
    let bench = Bench::ring_with("").await;
    let steady = json!({"perMinute": 6});
    let succeeded = async || bench.ok("simulate_traffic", steady.clone()).await["succeeded"].take();
    assert_eq!(succeeded().await, 0);
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    tokio::time::sleep(Duration::from_secs(25)).await;
    assert_eq!(succeeded().await, 2);

    bench.ok("restore_snapshot", json!({"snapshot": "start"})).await;
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(succeeded().await, 1);

    bench.ok("stop_network", json!({})).await;
    bench.ok("start_network", json!({})).await;
    assert_eq!(succeeded().await, 0);
}

#[tokio::test]
async fn a_largest_amount_that_cannot_exist_is_refused_whatever_is_drawn() {
    let bench = Bench::ring_with("").await;
    let too_much = json!({"payments": 1, "maxAmount": 2_100_000_000_000_001_u64});
    let cause = "2100000000000001 sats is more than can exist";
    bench.refused("simulate_traffic", too_much, ErrorCode::ValidationError, cause).await;
}

#[tokio::test]
async fn traffic_in_a_stopped_network_is_told_to_start_it() {
    let bench = Bench::ring_with("").await;
    bench.ok("stop_network", json!({})).await;
    let (steady, code) = (json!({"perMinute": 30}), ErrorCode::InvalidState);
    let error = bench.refused("simulate_traffic", steady, code, "two running nodes").await;
    assert!(error.recovery_hint.starts_with("alice is not running."), "{error:?}");
}
