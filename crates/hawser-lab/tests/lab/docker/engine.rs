//! For a machine that has Docker. It downloads six of Polar's images, and takes some minutes.

use super::*;

async fn exercise(bench: Arc<Bench>) {
    bench.ok("start_network", json!({})).await;
    bench.ok("add_node", json!({"implementation": "bitcoind"})).await;
    bench.ok("mine_blocks", json!({"nodeName": "backend2"})).await;
    for (from, to) in [("alice", "bob"), ("bob", "carol"), ("carol", "dave")] {
        bench.open(from, to, 1_000_000).await;
    }
    assert!(bench.pay("alice", "dave", 1_000).await["preimage"].is_string());
    let asset = json!({"nodeName": "alice-tap", "assetType": "normal", "name": "a", "amount": 9});
    bench.ok("mint_tap_asset", asset).await;

    let path = bench.home.path().join("all.zip");
    bench.ok("stop_network", json!({})).await;
    bench.ok("export_network_to_zip", json!({"outputPath": path})).await;
    bench.ok("delete_network", json!({})).await;
    bench.ok("import_network_from_zip", json!({"path": path})).await;
    bench.ok("start_network", json!({})).await;
    assert!(bench.pay("alice", "bob", 1_000).await["preimage"].is_string());
    assert_eq!(bench.on_node("list_tap_assets", "alice-tap").await["totalCount"], 1);
}

#[tokio::test]
#[ignore = "needs a Docker engine, and the path of docker in HAWSER_TEST_DOCKER"]
async fn a_real_engine_runs_every_implementation_and_a_copy_of_them() {
    let bench = Arc::new(bench_with(std::env::var_os("HAWSER_TEST_DOCKER").unwrap().as_ref()));
    bench.ok("create_network", every_implementation()).await;
    // A task of its own, so that the containers are removed even if it fails.
    let outcome = tokio::spawn(exercise(bench.clone())).await;
    bench.lab.close().await;
    outcome.unwrap();
}
