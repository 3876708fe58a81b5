//! The ports for apps while their node is stopped, renamed, restored, copied and removed.

use std::path::Path;

use tokio::net::TcpStream;

use super::*;

const GET_INFO: &str = "lnrpc.Lightning/GetInfo";
const SUBSCRIBE_STATE: &str = "lnrpc.State/SubscribeState";

fn paths(node: &Value) -> impl Iterator<Item = &Path> {
    node["paths"].as_object().unwrap().values().map(|path| Path::new(path.as_str().unwrap()))
}

fn contents(node: &Value) -> Vec<Vec<u8>> {
    paths(node).map(|path| std::fs::read(path).unwrap()).collect()
}

async fn first_lightning_node(bench: &Bench, network: usize) -> Value {
    bench.listed().await[network]["nodes"]["lightning"][0].take()
}

#[tokio::test]
async fn the_record_has_an_lnds_keys_and_private_files() {
    let bench = Bench::started(2, 1).await;
    assert_eq!(first_lightning_node(&bench, 0).await["paths"], Value::Null);
    let alice = App::open(&bench, "alice").await;
    assert_eq!(keys(&alice.node["ports"]), "rest grpc p2p nwc");
    assert_eq!(
        keys(&alice.node["paths"]),
        "tlsCert adminMacaroon invoiceMacaroon readonlyMacaroon"
    );
    let info = alice.get("/v1/getinfo").await;
    assert_eq!(info["identity_pubkey"], alice.node["pubkey"]);
    let uri = format!(
        "{}@127.0.0.1:{}",
        info["identity_pubkey"].as_str().unwrap(),
        alice.node["ports"]["p2p"]
    );
    assert_eq!(info["uris"], json!([uri]));
    #[cfg(unix)]
    for path in paths(&alice.node) {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{path:?}");
    }
    let pinned = json!({"nodeName": "backend1", "grpc": 10009});
    bench.refused("open_ports", pinned, ErrorCode::ValidationError, "no \"grpc\" port").await;
}

#[tokio::test]
async fn credentials_outlast_a_restore_a_rename_and_a_restart() {
    let bench = Bench::started(1, 1).await;
    bench.ok("save_snapshot", json!({"snapshot": "before"})).await;
    let alice = App::open(&bench, "alice").await;
    let files = contents(&alice.node);
    bench.ok("restore_snapshot", json!({"snapshot": "before"})).await;
    bench.ok("rename_node", json!({"oldName": "alice", "newName": "shop"})).await;
    let bench = bench.reopened(|_| ()).await;
    assert_eq!(alice.grpc(GET_INFO, json!({})).await.unwrap()["alias"], "shop");
    let again = App::open(&bench, "shop").await.node;
    assert_eq!((&again["ports"], &again["paths"]), (&alice.node["ports"], &alice.node["paths"]));
    assert_eq!(contents(&again), files);
}

#[tokio::test]
async fn opening_again_replaces_lost_files() {
    let bench = Bench::started(1, 1).await;
    let before = App::open(&bench, "alice").await;
    paths(&before.node).for_each(|path| std::fs::write(path, "").unwrap());
    let after = App::open(&bench, "alice").await;
    assert_eq!(after.macaroon, before.macaroon);
    assert_eq!(after.get("/v1/getinfo").await["alias"], "alice");
}

#[tokio::test]
async fn closing_or_removing_deletes_the_files_and_revokes_the_macaroons() {
    let bench = Bench::started(2, 1).await;
    let (alice, bob) = (App::open(&bench, "alice").await, App::open(&bench, "bob").await);
    let mut states = alice.grpc_stream(SUBSCRIBE_STATE, json!({})).await;
    states.ok().await;
    bench.on_node("close_ports", "alice").await;
    assert!(states.next().await.is_none());
    assert!(paths(&alice.node).all(|path| !path.exists()) && paths(&bob.node).all(Path::exists));
    let mut reopened = App::open(&bench, "alice").await;
    reopened.macaroon = alice.macaroon;
    reopened.grpc(GET_INFO, json!({})).await.unwrap_err().assert_is(2, "signature mismatch");

    bench.on_node("remove_node", "bob").await;
    assert!(paths(&bob.node).all(|path| !path.exists()));
    assert!(TcpStream::connect(format!("127.0.0.1:{}", bob.node["ports"]["rest"])).await.is_err());
}

#[tokio::test]
async fn no_copy_has_the_ports_the_files_or_the_secret() {
    let bench = Bench::started(1, 1).await;
    App::open(&bench, "alice").await;
    bench.ok("save_snapshot", json!({"snapshot": "open"})).await;
    bench.ok("fork_network", json!({})).await;
    let forked = first_lightning_node(&bench, 1).await;
    assert_eq!((&forked["ports"], &forked["paths"]), (&json!({}), &Value::Null));
    let export = bench.home.path().join("export.zip");
    bench.ok("stop_network", json!({})).await;
    bench.ok("export_network_to_zip", json!({"outputPath": export})).await;
    bench.lab.close().await;

    let stored = stored_node(&bench.home.path().join("networks/1"));
    let mut zip = zip::ZipArchive::new(std::fs::File::open(export).unwrap()).unwrap();
    assert_eq!(zip.len(), 2, "the manifest and the records");
    let mut records = Vec::new();
    std::io::copy(&mut zip.by_name("records.bin").unwrap(), &mut records).unwrap();
    let secret = stored["ports"]["apps"]["secret"].as_str().unwrap();
    assert!(!String::from_utf8_lossy(&records).contains(secret));
    let has_secret = |folder: &str| {
        let folder = bench.home.path().join("networks").join(folder);
        (
            stored_node(&folder)["ports"]["apps"]["secret"].is_string(),
            folder.join("credentials").exists(),
        )
    };
    let found = ["1", "1/snapshots/open", "2"].map(has_secret);
    assert_eq!(found, [(true, true), (false, false), (false, false)]);
}

/// The first Lightning node in the saved spec of the network in `folder`.
fn stored_node(folder: &Path) -> Value {
    let database = rusqlite::Connection::open(folder.join("network.db")).unwrap();
    let query = "SELECT value FROM records WHERE key = 'layout'";
    let spec: Vec<u8> = database.query_row(query, [], |row| row.get(0)).unwrap();
    let spec: Value = serde_json::from_slice(&spec).unwrap();
    spec["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["implementation"] == "ldk")
        .unwrap()
        .clone()
}

#[tokio::test]
async fn an_earlier_release_finds_only_the_peer_port() {
    let bench = Bench::started(1, 1).await;
    App::open(&bench, "alice").await;
    bench.lab.close().await;
    assert_eq!(
        keys(&stored_node(&bench.home.path().join("networks/1"))["ports"]["numbers"]),
        "p2p"
    );
}

#[tokio::test]
async fn a_restore_and_a_stop_end_streams_with_their_cause() {
    let bench = Bench::started(1, 1).await;
    let alice = App::open(&bench, "alice").await;
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    for (tool, arguments, cause) in [
        ("restore_snapshot", json!({"snapshot": "start"}), "restored to a snapshot"),
        ("stop_node", json!({"nodeName": "alice"}), "stopped"),
    ] {
        let mut streams = [
            alice.grpc_stream(SUBSCRIBE_STATE, json!({})).await,
            alice.rest_stream("GET", "/v1/state/subscribe", Value::Null).await,
        ];
        for stream in &mut streams {
            assert_eq!(stream.ok().await, json!({"state": "SERVER_ACTIVE"}));
        }
        bench.ok(tool, arguments).await;
        for stream in &mut streams {
            stream.next().await.unwrap().unwrap_err().assert_is(14, cause);
            assert!(stream.next().await.is_none());
        }
    }
    alice.grpc(GET_INFO, json!({})).await.unwrap_err().assert_is(14, "stopped");
    alice.rest("GET", "/v1/state", Value::Null).await.unwrap_err().assert_is(14, "stopped");
    bench.on_node("start_node", "alice").await;
    assert_eq!(alice.get("/v1/state").await["state"], "SERVER_ACTIVE");
}

#[tokio::test]
async fn a_scenario_opens_the_ports_that_it_asks_for() {
    let bench = Bench::empty();
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = free.local_addr().unwrap().port();
    let scenario = format!(
        "version: 1\nnodes:\n- {{name: a, ports: true}}\n- {{name: b, ports: {{grpc: {port}}}}}\n\
         - {{name: c, ports: false}}"
    );
    let run = json!({"yaml": scenario, "keep": true});
    let taken = format!("line 4: Port {port} cannot be opened");
    bench.refused("run_scenario", run.clone(), ErrorCode::ValidationError, &taken).await;
    drop(free);
    let nodes = bench.ok("run_scenario", run).await["network"]["nodes"]["lightning"].take();
    assert_eq!((&nodes[1]["ports"]["grpc"], &nodes[2]["ports"]), (&json!(port), &json!({})));
    for (index, name) in ["a", "b"].into_iter().enumerate() {
        let info = App::of(nodes[index].clone()).await.grpc(GET_INFO, json!({})).await.unwrap();
        assert_eq!(info["alias"], name);
    }
}
