use std::fs;

use hawser_core::ErrorCode::{InvalidState, Unavailable};

use super::*;

fn sql(networks: &std::path::Path, statement: &str) {
    let database = rusqlite::Connection::open(networks.join("1/network.db")).unwrap();
    database.execute_batch(statement).unwrap();
}

#[tokio::test]
async fn a_damaged_file_is_reported_and_left_while_other_networks_work() {
    let mut bench = Bench::line().await;
    bench.create(2, 1).await;
    let file = bench.home.path().join("networks/1/network.db");
    bench = bench.reopened(drop).await;
    let good = fs::read(&file).unwrap();
    let rewrite = |edit: fn(&mut Vec<u8>)| {
        let mut bytes = good.clone();
        edit(&mut bytes);
        fs::write(&file, bytes).unwrap();
    };
    let harms: [&dyn Fn(PathBuf); 5] = [
        &|_| rewrite(Vec::clear),
        &|_| rewrite(|bytes| bytes.truncate(bytes.len() / 2)),
        &|_| rewrite(|bytes| bytes[..16].fill(0)),
        &|networks| sql(&networks, "UPDATE records SET value = x'00' WHERE key = 'graph'"),
        &|networks| sql(&networks, "DELETE FROM records WHERE key LIKE 'channel/%'"),
    ];
    for harm in harms {
        bench = bench.reopened(harm).await;
        let damaged = fs::read(&file).unwrap();
        assert_eq!(bench.listed().await[0]["status"], "Error");
        bench.refused("stop_network", json!({}), InvalidState, "network.db is damaged").await;
        bench.ok("start_network", json!({"networkId": 2})).await;
        bench = bench.reopened(drop).await;
        assert!(fs::read(&file).unwrap() == damaged);
        fs::write(&file, &good).unwrap();
    }
    bench.pay("alice", "carol", 10).await;
    assert_eq!(bench.listed().await[0]["status"], "Started");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_damaged_log_does_not_silently_lose_reported_calls() {
    let bench = Bench::line().await;
    let networks = bench.home.path().join("networks");
    // A copy of a running network is what a killed lab leaves.
    for id in ["2", "3"] {
        fs::create_dir(networks.join(id)).unwrap();
        for name in ["network.db", "network.db-wal", "last-commit"] {
            fs::copy(networks.join("1").join(name), networks.join(id).join(name)).unwrap();
        }
    }
    let mut log = fs::read(networks.join("3/network.db-wal")).unwrap();
    let middle = log.len() / 2;
    log[middle] ^= 1;
    fs::write(networks.join("3/network.db-wal"), &log).unwrap();

    assert_eq!(column(&bench.listed().await, "status"), json!(["Started", "Started", "Error"]));
    bench.refused("mine_blocks", json!({"networkId": 3}), InvalidState, "lacks its last").await;
    assert!(fs::read(networks.join("3/network.db-wal")).unwrap() == log);
    assert_eq!(bench.create(1, 1).await["id"], 4);
    bench.ok("delete_network", json!({"networkId": 3})).await;
}

#[tokio::test]
async fn a_newer_format_is_neither_opened_nor_deleted() {
    let bench = Bench::started(1, 1).await;
    let bench = bench.reopened(|networks| sql(&networks, "PRAGMA user_version = 3")).await;
    for tool in ["start_network", "delete_network"] {
        bench.refused(tool, json!({}), InvalidState, "format 3, from a newer Hawser").await;
    }
}

#[tokio::test]
async fn a_file_that_another_program_holds_is_not_called_damaged() {
    let bench = Bench::empty();
    bench.create(1, 1).await;
    let reader =
        rusqlite::Connection::open(bench.home.path().join("networks/1/network.db")).unwrap();
    reader.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert!(bench.refused("start_network", json!({}), Unavailable, "locked").await.is_retryable);
    assert_eq!(bench.listed().await[0]["status"], "Stopped");
    drop(reader);
    bench.ok("start_network", json!({})).await;
}

#[tokio::test]
async fn a_damaged_network_can_be_deleted() {
    let bench = Bench::started(1, 1).await;
    let bench = bench.reopened(|it| fs::write(it.join("1/network.db"), "torn").unwrap()).await;
    assert_eq!(bench.listed().await[0]["status"], "Error");
    bench.ok("delete_network", json!({})).await;
    assert_eq!(bench.listed().await, json!([]));
    assert!(!bench.home.path().join("networks/1").exists());
}

#[tokio::test]
async fn a_snapshot_is_listed_with_its_height_unless_it_is_from_an_earlier_version() {
    let bench = Bench::started(1, 1).await;
    bench.ok("save_snapshot", json!({"snapshot": "early"})).await;
    fs::remove_file(bench.home.path().join("networks/1/snapshots/early/snapshot.json")).unwrap();
    bench.ok("mine_blocks", json!({"blocks": 3})).await;
    let height = bench.height().await;
    bench.ok("save_snapshot", json!({"snapshot": "late"})).await;
    bench.ok("restore_snapshot", json!({"snapshot": "early"})).await;
    let listed = bench.ok("list_snapshots", json!({})).await;
    assert_eq!(column(&listed["snapshots"], "height"), json!([null, height]));
}
