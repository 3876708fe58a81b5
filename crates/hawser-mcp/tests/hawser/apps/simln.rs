//! SimLN, unchanged, on built-in nodes. `HAWSER_TEST_SIMLN` is its `sim-cli`.

use std::process::Command;

use serde_json::{Value, json};

use super::given;
use crate::lab::Home;

const NODES: [&str; 3] = ["alice", "bob", "carol"];
/// Each channel starts with half of it on either side.
const LINE: &str = "shape: {kind: line, nodes: 3, capacity: 1000000}";

/// Runs SimLN on a new network, and gives that with the rows of SimLN's results.
fn simulate(activity: &[Value], options: &[&str]) -> (Home, Vec<String>) {
    let home = Home::new().with_scenario(LINE);
    home.run(&["lab", "env", "1", "--open"]);
    let variables = home.variables();
    let nodes = NODES.map(|name| {
        let of_node = |setting| &variables[&format!("HAWSER_{}_{setting}", name.to_uppercase())];
        json!({
            "id": name,
            "address": of_node("GRPC_ADDRESS"),
            "macaroon": of_node("ADMIN_MACAROON"),
            "cert": of_node("TLS_CERT"),
        })
    });
    let folder = tempfile::tempdir().unwrap();
    let simulation = json!({"nodes": nodes, "activity": activity});
    std::fs::write(folder.path().join("sim.json"), simulation.to_string()).unwrap();
    let mut simln = Command::new(given("HAWSER_TEST_SIMLN"));
    let output = simln.args(options).current_dir(folder.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let results = folder.path().join("results").read_dir().unwrap().next().unwrap().unwrap();
    let results = std::fs::read_to_string(results.path()).unwrap();
    (home, results.lines().skip(1).map(str::to_owned).collect())
}

#[test]
#[ignore = "needs HAWSER_TEST_SIMLN"]
fn defined_payments_cross_two_hops_and_arrive() {
    let payments = json!({
        "source": "alice",
        "destination": "carol",
        "interval_secs": 1,
        "amount_msat": 2_000_000,
        "count": 5,
    });
    let (home, rows) = simulate(&[payments], &["--total-time=60"]);
    // SimLN stops when it has sent the last payment, and may not wait to record that one.
    assert!(rows.len() >= 4 && rows.iter().all(|row| row.ends_with("Success")), "{rows:?}");
    let channels = home.call("list_channels", json!({"nodeName": "carol"}));
    assert_eq!(channels["channels"][0]["localBalance"], "510000");
}

#[test]
#[ignore = "needs HAWSER_TEST_SIMLN"]
fn random_activity_follows_the_graph_and_succeeds() {
    // About two payments a second, each far below a channel's balance.
    let options = [
        "--total-time=15",
        "--fix-seed=1",
        "--expected-pmt-amt=100000",
        "--capacity-multiplier=250",
    ];
    let (_, rows) = simulate(&[], &options);
    assert!(rows.len() >= 10 && rows.iter().all(|row| row.ends_with("Success")), "{rows:?}");
}
