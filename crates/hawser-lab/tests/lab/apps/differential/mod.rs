//! One script of REST calls, run on a real LND and on a built-in node, whose answers must agree.
//!
//! `script.txt` holds the calls and every known difference. Its head gives the syntax.

mod comparison;
mod runner;

use super::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/apps/differential/script.txt");

/// A running network in which alice is of `implementation`, and four other nodes are built in.
async fn network(implementation: &str) -> Bench {
    let bench = real_lnd::bench_with_lnd();
    let nodes = json!([{"implementation": implementation}, {"implementation": "bitcoind"}]);
    let order =
        json!({"name": "test", "launcher": "process", "connectDaemons": false, "nodes": nodes});
    bench.ok("create_network", order).await;
    for _ in 0..4 {
        bench.ok("add_node", json!({"implementation": "ldk"})).await;
    }
    bench.ok("start_network", json!({})).await;
    bench
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs HAWSER_TEST_LND"]
async fn a_built_in_node_answers_as_lnd_does() {
    let script = std::fs::read_to_string(SCRIPT).unwrap();
    let built_in = runner::run(network("ldk").await, &script).await;
    let lnd = runner::run(network("LND").await, &script).await;
    let faults = comparison::faults(&script, &lnd, &built_in);
    println!("{} answers were compared.", lnd.len());
    assert!(faults.is_empty(), "LND first, then the built-in node:\n{}", faults.join("\n"));
}
