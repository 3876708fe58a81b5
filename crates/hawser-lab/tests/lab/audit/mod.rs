//! Whatever the tools have done to a network, no coin is stranded and no tool contradicts another.
//!
//! Each sequence has a seed of its own. `HAWSER_AUDIT_SEED` is the first, and
//! `HAWSER_AUDIT_SEQUENCES` how many are tried.

mod calls;
mod coins;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::calls::{Step, step};
use super::*;

const NODES: [&str; 4] = ["alice", "bob", "carol", "dave"];
const BACKENDS: [&str; 2] = ["backend1", "backend2"];
const CALLS: usize = 60;

/// A ring in which dave has no coins on chain, and no share of his channel with carol.
const NETWORK: &str = "
version: 1
nodes:
  - {name: backend1, implementation: bitcoind}
  - {name: backend2, implementation: bitcoind}
  - alice
  - bob
  - carol
  - dave
channels:
  - {from: alice, to: bob, capacity: 300000, push: 150000}
  - {from: bob, to: carol, capacity: 300000, push: 20000}
  - {from: carol, to: dave, capacity: 300000}
  - {from: alice, to: dave, capacity: 300000, push: 150000}
";

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

async fn run(steps: &[Step]) {
    let mut bench = Bench::empty();
    bench.ok("run_scenario", json!({"yaml": NETWORK, "keep": true})).await;
    bench.ok("save_snapshot", json!({"snapshot": "saved"})).await;
    for step in steps {
        bench = step.take(bench).await;
    }
    coins::audit(&bench).await;
    bench.lab.close().await;
}

#[test]
fn every_satoshi_ends_in_a_wallet_an_open_channel_or_a_fee() {
    let config = |seed: u32| Config {
        rng_seed: RngSeed::Fixed(seed.into()),
        failure_persistence: None,
        max_shrink_iters: setting("HAWSER_AUDIT_SHRINKS", 200),
        cases: 1,
        ..Config::default()
    };
    // Each step may be left out, which is the first way in which a failure shrinks.
    let steps = prop::collection::vec(step().no_shrink(), CALLS);
    let kept = prop::collection::vec(prop::bool::weighted(1.0), CALLS);
    let sequences = (steps, kept).prop_map(|(steps, kept)| {
        let kept = steps.into_iter().zip(kept).filter(|(_, is_kept)| *is_kept);
        kept.map(|(step, _)| step).collect::<Vec<_>>()
    });
    let first = setting("HAWSER_AUDIT_SEED", 1);
    for seed in first..first + setting("HAWSER_AUDIT_SEQUENCES", 4) {
        let outcome = TestRunner::new(config(seed)).run(&sequences, |steps| {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(run(&steps));
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("seed {seed}: {failure:?}"));
        println!("seed {seed} passed");
    }
}
