//! Opt-in: a real LND under the checks that a built-in node passes, so that they are LND's rules.

use std::os::unix::fs::PermissionsExt;

use hawser_lab::{ProgramPaths, Programs};

use super::*;

/// Stands in for `hawser lab keep PID PROGRAM -- FLAGS`, since these tests have no binary.
const WATCHDOG: &str = "#!/bin/sh\nprogram=$4\nshift 5\nexec \"$program\" \"$@\"\n";

/// A lab without networks, which can run the real LND.
pub(super) fn bench_with_lnd() -> Bench {
    let home = tempfile::tempdir().unwrap();
    let watchdog = home.path().join("watchdog");
    std::fs::write(&watchdog, WATCHDOG).unwrap();
    std::fs::set_permissions(&watchdog, std::fs::Permissions::from_mode(0o755)).unwrap();
    let lnd = Some(std::env::var("HAWSER_TEST_LND").unwrap());
    let paths = ProgramPaths { lnd, ..ProgramPaths::default() };
    let lab = Lab::with_programs(home.path(), Programs::new(watchdog, move || Ok(paths.clone())));
    Bench::around(lab.unwrap(), home)
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LND"]
async fn lnd_has_the_same_permissions_macaroon_errors_and_rest_forms() {
    let bench = bench_with_lnd();
    let nodes = ["bitcoind", "LND", "LND"].map(|it| json!({"implementation": it}));
    bench
        .ok("create_network", json!({"name": "real", "launcher": "process", "nodes": nodes}))
        .await;
    let nodes = bench.ok("start_network", json!({})).await["network"]["nodes"]["lightning"].take();
    let alice = App::of(nodes[0].clone()).await;
    let bob = App::of(nodes[1].clone()).await;

    let listed = alice.get("/v1/macaroon/permissions").await["method_permissions"].take();
    for mut method in hawser_ports::lnd_methods().unwrap() {
        let theirs = listed[format!("/{}", method.name)]["permissions"].as_array();
        let named = |it: &Value| format!("{}:{}", it["entity"], it["action"]).replace('"', "");
        let mut theirs: Vec<_> = theirs.into_iter().flatten().map(named).collect();
        theirs.sort();
        method.permissions.sort();
        assert_eq!(method.permissions, theirs, "{}", method.name);
    }
    credentials::check_macaroons(&alice, &bob).await;
    rest_forms::check_forms(&alice).await;
    bench.lab.close().await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LND"]
async fn lnd_opens_unmined_channels_sends_coins_and_lists_its_forwards() {
    let bench = bench_with_lnd();
    let nodes = ["bitcoind", "LND"].map(|it| json!({"implementation": it}));
    bench
        .ok("create_network", json!({"name": "real", "launcher": "process", "nodes": nodes}))
        .await;
    for _ in 0..2 {
        bench.ok("add_node", json!({"implementation": "ldk"})).await;
    }
    bench.ok("start_network", json!({})).await;
    let zero_conf =
        |from, to| json!({"fromNode": from, "toNode": to, "sats": 100_000, "zeroConf": true});
    for (order, words) in [
        (zero_conf("bob", "alice"), "cannot accept a zero-conf channel"),
        (zero_conf("alice", "bob"), "--protocol.zero-conf"),
    ] {
        bench.refused("open_channel", order, ErrorCode::InvalidState, words).await;
    }
    bench.ok("stop_network", json!({})).await;
    let default = bench.ok("get_default_node_command", json!({"implementation": "LND"})).await;
    let flags = "--protocol.zero-conf --protocol.option-scid-alias";
    let command = format!("{} {flags}", default["command"].as_str().unwrap());
    bench.ok("update_node_command", json!({"nodeName": "alice", "command": command})).await;
    bench.ok("start_network", json!({})).await;

    bench.open("carol", "alice", 100_000).await;
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 900_000})).await;
    let height = bench.height().await;
    assert!(bench.ok("open_channel", zero_conf("alice", "bob")).await["pending"].is_null());
    bench.pay("alice", "bob", 5_000).await;
    bench.pay("carol", "bob", 7_000).await;
    assert_eq!(bench.height().await, height);
    let listed = bench.on_node("list_forwards", "alice").await;
    assert_eq!([&listed["forwardedMsat"], &listed["feesEarnedMsat"]], [7_000_000, 1_007]);
    assert_eq!(
        [&listed["forwards"][0]["fromNode"], &listed["forwards"][0]["toNode"]],
        ["carol", "bob"]
    );

    let address = bench.on_node("get_new_bitcoin_address", "bob").await["address"].take();
    let order =
        json!({"fromNode": "alice", "toAddress": address, "amount": 0.001, "autoMine": true});
    bench.ok("send_bitcoin", order).await;
    assert_eq!(bench.on_node("get_wallet_balance", "bob").await["balance"]["confirmed"], "100000");
    assert_eq!(bench.on_node("list_forwards", "alice").await["forwards"][0]["toNode"], "bob");
    for is_private in [false, true] {
        let mut mined = zero_conf("alice", "bob");
        mined["autoMine"] = true.into();
        mined["isPrivate"] = is_private.into();
        let opened = bench.ok("open_channel", mined).await;
        assert!(opened["pending"].is_null(), "private: {is_private}, {opened}");
    }
    let unmined =
        json!({"fromNode": "alice", "toNode": "carol", "sats": 50_000, "autoMine": false});
    assert_eq!(bench.ok("open_channel", unmined).await["pending"], true);
    assert_eq!(
        column(&bench.channels("alice").await, "status"),
        json!(["Open", "Open", "Open", "Open", "Opening"])
    );
    bench.lab.close().await;
}
