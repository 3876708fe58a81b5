//! Without daemons a call is one commit: if it fails or is cancelled, it changes nothing.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio_util::sync::CancellationToken;

use super::*;

/// All that the calls below could change.
async fn state(bench: &Bench) -> Value {
    json!([
        bench.height().await,
        bench.on_node("get_wallet_balance", "carol").await,
        bench.channels("bob").await,
        bench.ok("list_payments", json!({})).await,
    ])
}

#[tokio::test]
async fn a_call_that_is_cancelled_after_its_first_steps_changes_nothing() {
    let bench = Bench::line().await;
    bench.ok("save_snapshot", json!({"snapshot": "unpaid"})).await;
    bench.pay("alice", "bob", 1_000).await;
    let before = state(&bench).await;
    for (tool, arguments) in [
        ("open_channel", json!({"fromNode": "carol", "toNode": "bob", "sats": 70_000})),
        ("deposit_funds", json!({"nodeName": "carol", "sats": 70_000})),
        ("mine_blocks", json!({"blocks": 250})),
        ("simulate_traffic", json!({"payments": 5})),
        ("reorg_chain", json!({"depth": 7})),
        ("restore_snapshot", json!({"snapshot": "unpaid"})),
    ] {
        let cancellation = CancellationToken::new();
        let call = Call::new(cancellation.clone()).on_progress(move |_| cancellation.cancel());
        let error = bench.call(tool, arguments, call).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::Cancelled, "{tool}: {error}");
        assert_eq!(error.message, "The call was cancelled, and changed nothing.");
        assert_eq!(state(&bench).await, before, "{tool}");
    }
    bench.pay("alice", "carol", 1_000).await;
}

#[tokio::test]
async fn calls_in_parallel_each_see_a_whole_network() {
    let bench = Bench::line().await;
    let keysend = json!({"fromNode": "alice", "toNode": "carol", "amount": 100});
    let payments = (0..10).map(|_| bench.ok("send_keysend", keysend.clone()));
    let opens = (0..3).map(|_| bench.open("carol", "alice", 50_000));
    let (payments, _) = tokio::join!(
        futures_util::future::join_all(payments),
        futures_util::future::join_all(opens)
    );
    assert_eq!(column(&payments.into(), "status"), json!(vec!["succeeded"; 10]));
    assert_eq!(column(&bench.channels("carol").await, "status"), json!(vec!["Open"; 4]));
}

#[tokio::test]
async fn a_restore_or_an_undo_of_payments_keeps_other_nodes_as_they_run_and_is_saved() {
    let bench = Bench::line().await;
    let log = async |node: &str| {
        bench.ok("get_node_events", json!({"nodeName": node, "log": true})).await
    };
    bench.pay("alice", "carol", 1_000).await;
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    let before = state(&bench).await;
    let first_line = log("carol").await["log"][0].take();
    assert!(first_line.is_string());
    for _ in 0..2 {
        bench.pay("alice", "bob", 9_000).await;
        bench.ok("restore_snapshot", json!({"snapshot": "start"})).await;
        assert_eq!(state(&bench).await, before);
    }
    let too_little = json!({"nodeName": "alice", "sats": 1});
    bench.refused("deposit_funds", too_little, ErrorCode::ValidationError, "dust").await;
    // A node's log starts afresh when it is read from disk.
    assert!(log("carol").await["log"].as_array().unwrap().contains(&first_line));

    let bench = bench.reopened(drop).await;
    assert_eq!(state(&bench).await, before);
    bench.pay("alice", "carol", 1_000).await;
}

#[tokio::test]
async fn snapshots_are_restored_in_any_order_whatever_lies_between_them() {
    let bench = Bench::line().await;
    let mut saved = Vec::new();
    for name in ["first", "paid", "mined"] {
        bench.ok("save_snapshot", json!({"snapshot": name})).await;
        saved.push((name, state(&bench).await));
        bench.pay("alice", "carol", 3_000).await;
        if name == "paid" {
            bench.ok("mine_blocks", json!({"blocks": 2})).await;
        }
    }
    for index in [2, 2, 0, 1, 0, 0, 2, 1] {
        let (name, expected) = &saved[index];
        let cancellation = CancellationToken::new();
        let call = Call::new(cancellation.clone()).on_progress(move |_| cancellation.cancel());
        bench.call("restore_snapshot", json!({"snapshot": name}), call).await.unwrap_err();
        bench.ok("restore_snapshot", json!({"snapshot": name})).await;
        assert_eq!(state(&bench).await, *expected, "{name}");
        bench.pay("alice", "bob", 500).await;
    }
    let before = state(&bench).await;
    assert_eq!(state(&bench.reopened(drop).await).await, before);
}

#[tokio::test]
async fn a_build_that_is_cancelled_at_any_report_but_its_last_leaves_no_network() {
    let bench = Bench::line().await;
    let zip = bench.home.path().join("line.zip");
    bench.ok("stop_network", json!({})).await;
    bench.ok("export_network_to_zip", json!({"outputPath": zip})).await;
    let graph = bench.home.path().join("graph.json");
    let nodes = json!({"nodes": [{"pub_key": "02".repeat(33)}], "edges": []});
    std::fs::write(&graph, nodes.to_string()).unwrap();
    let folders = || std::fs::read_dir(bench.home.path().join("networks")).unwrap().count();
    for (tool, arguments) in [
        (
            "run_scenario",
            json!({"yaml": "{version: 1, shape: {kind: line, nodes: 3}}", "keep": true}),
        ),
        ("import_network_from_zip", json!({"path": zip})),
        ("import_network_from_zip", json!({"path": graph})),
    ] {
        let before = (bench.listed().await, folders());
        for reports in 1.. {
            let (cancellation, heard) = (CancellationToken::new(), AtomicU32::new(0));
            let call = Call::new(cancellation.clone()).on_progress(move |_| {
                if heard.fetch_add(1, Ordering::Relaxed) + 1 == reports {
                    cancellation.cancel();
                }
            });
            let Err(error) = bench.call(tool, arguments.clone(), call).await else {
                assert!(reports > 1, "{tool} {arguments} could not be cancelled");
                break;
            };
            assert_eq!(error.code, ErrorCode::Cancelled, "{tool}: {error}");
            assert_eq!((bench.listed().await, folders()), before, "{tool} at report {reports}");
        }
    }
}
