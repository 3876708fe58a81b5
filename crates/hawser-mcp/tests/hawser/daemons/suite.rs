//! Real daemons under the suite that every driver passes, on a lab in this process.

use hawser_core::{Call, Catalogue, Naming, Selection};
use hawser_lab::{Backend, Lab, ProgramPaths, Programs, service};
use hawser_testkit::nodes::suite::{self, Member};
use serde_json::{Value, json};

/// Runs the suite on three nodes of these implementations, the first of which is under test.
async fn check(implementations: [&str; 3]) {
    check_on("embedded", Some(implementations)).await;
}

/// Runs it on a bitcoind of this version: for the nodes, or if there are none for the chain.
async fn check_on(bitcoind: &str, implementations: Option<[&str; 3]>) {
    let home = tempfile::tempdir().unwrap();
    let paths = ProgramPaths {
        bitcoind: std::env::var("HAWSER_TEST_BITCOIND").ok(),
        eclair: std::env::var("HAWSER_TEST_ECLAIR").ok(),
        lnd: std::env::var("HAWSER_TEST_LND").ok(),
        litd: std::env::var("HAWSER_TEST_LITD").ok(),
        lightningd: std::env::var("HAWSER_TEST_LIGHTNINGD").ok(),
        ..ProgramPaths::default()
    };
    let programs = Programs::new(env!("CARGO_BIN_EXE_hawser").into(), move || Ok(paths.clone()));
    let lab = Lab::with_programs(home.path(), programs).unwrap();
    let services = vec![service(Backend::Here(lab.clone()))];
    let catalogue = Catalogue::new(services, Naming::Bare, &Selection::default()).unwrap();
    let call = async |tool, arguments| {
        let output = catalogue.call(tool, arguments, Call::default()).await;
        Value::from(output.unwrap_or_else(|error| panic!("{tool}: {error}")).structured())
    };
    let nodes = implementations.iter().flatten().map(|it| json!({"implementation": it}));
    let nodes: Value =
        nodes.chain([json!({"implementation": "bitcoind", "version": bitcoind})]).collect();
    call("create_network", json!({"name": "suite", "launcher": "process", "nodes": nodes})).await;
    let started = call("start_network", json!({"networkId": 1})).await;

    let mut records = started["network"]["nodes"]["lightning"].as_array().unwrap().clone();
    let drivers = lab.drivers(1).unwrap();
    let chain = drivers.chain().unwrap();
    let Some(implementations) = implementations else {
        suite::check_chain(&*chain).await;
        return lab.close().await;
    };
    let members = implementations.map(|implementation| {
        let place = records.iter().position(|record| record["implementation"] == implementation);
        let record = records.remove(place.unwrap());
        let node = drivers.node(record["name"].as_str().unwrap()).unwrap();
        Member { node, address: format!("127.0.0.1:{}", record["ports"]["p2p"]) }
    });
    suite::check_node(&*chain, members).await;
    lab.close().await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LND"]
async fn lnd_passes() {
    check(["LND"; 3]).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LITD"]
async fn litd_passes() {
    check(["litd"; 3]).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LIGHTNINGD"]
async fn core_lightning_passes() {
    check(["c-lightning"; 3]).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LND and HAWSER_TEST_LIGHTNINGD"]
async fn lnd_passes_with_core_lightning_at_the_far_end() {
    check(["LND", "LND", "c-lightning"]).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LND and HAWSER_TEST_LIGHTNINGD"]
async fn core_lightning_passes_among_lnds() {
    check(["c-lightning", "LND", "LND"]).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_BITCOIND"]
async fn bitcoind_passes() {
    check_on("installed", None).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_BITCOIND and HAWSER_TEST_ECLAIR"]
async fn eclair_passes_on_bitcoind() {
    check_on("installed", Some(["eclair"; 3])).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_ECLAIR"]
async fn eclair_passes_on_the_built_in_chain() {
    check(["eclair"; 3]).await;
}
