//! One script of REST calls, run on a real LND and on a built-in node, whose answers must agree.
//!
//! `script.txt` holds the calls and every known difference. Its head gives the syntax.

mod comparison;
mod runner;

use std::os::unix::fs::PermissionsExt;

use hawser_lab::{ProgramPaths, Programs};

use super::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/apps/differential/script.txt");

/// Stands in for `hawser lab keep PID PROGRAM -- ARGUMENTS`, since these tests build no binary.
const WATCHDOG: &str = "#!/bin/sh\nprogram=$4\nshift 5\nexec \"$program\" \"$@\"\n";

/// A running network in which alice is of `implementation`, and four other nodes are built in.
async fn network(implementation: &str) -> Bench {
    let home = tempfile::tempdir().unwrap();
    let watchdog = home.path().join("watchdog");
    std::fs::write(&watchdog, WATCHDOG).unwrap();
    std::fs::set_permissions(&watchdog, std::fs::Permissions::from_mode(0o755)).unwrap();
    let paths = ProgramPaths { lnd: std::env::var("HAWSER_TEST_LND").ok(), ..Default::default() };
    let lab = Lab::with_programs(home.path(), Programs::new(watchdog, move || Ok(paths.clone())));
    let bench = Bench::around(lab.unwrap(), home);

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
