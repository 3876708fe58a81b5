use hawser_core::ErrorCode::{InvalidState, LimitExceeded, NotFound, ValidationError};

use super::*;

#[tokio::test]
async fn the_default_network_is_two_ldk_nodes_and_a_backend() {
    let bench = Bench::empty();
    let network = bench.ok("create_network", json!({"name": "first"})).await["network"].take();
    assert_eq!(
        keys(&network),
        "id name description status path nodes autoMineMode manualMineCount launcher"
    );
    assert_eq!((&network["id"], &network["status"]), (&json!(1), &json!("Stopped")));
    assert_eq!(column(&network["nodes"]["lightning"], "name"), json!(["alice", "bob"]));
    assert_eq!(
        network["nodes"]["bitcoin"],
        json!([{
            "id": 0, "networkId": 1, "name": "backend1", "type": "bitcoin",
            "implementation": "bitcoind", "version": "embedded", "status": "Stopped",
            "docker": {"image": "", "command": ""}, "ports": {}, "peers": [],
        }])
    );
    assert_eq!(bench.listed().await, json!([network]));
}

#[tokio::test]
async fn nothing_runs_in_place_of_what_was_asked_for() {
    let bench = Bench::started(1, 1).await;
    for implementation in ["LND", "c-lightning", "eclair", "litd", "tapd", "btcd"] {
        let one = json!({"implementation": implementation});
        let code = if implementation == "btcd" { ValidationError } else { InvalidState };
        let create = json!({"name": "x", "nodes": [{"implementation": "bitcoind"}, one]});
        bench.refused("create_network", create, code, implementation).await;
        bench.refused("add_node", one, code, implementation).await;
    }
    let core = |version| json!({"implementation": "bitcoind", "version": version});
    bench.refused("add_node", core("30.0"), InvalidState, "cannot join the built-in chain").await;
    bench.refused("add_node", core("3.0"), ValidationError, "Available: embedded, 30.0").await;
    let versions = bench.ok("list_node_versions", json!({})).await;
    assert_eq!(
        [&versions["latest"]["ldk"], &versions["latest"]["LND"]],
        ["embedded", "0.20.0-beta"]
    );
    assert_eq!(keys(&versions["compatibility"]), "LND litd tapd");
    assert_eq!(keys(&versions["oldestBitcoind"]), "eclair");
    assert_eq!(versions["oldestBitcoind"]["eclair"]["0.12.0"], "28.1");
    assert_eq!(versions["compatibility"]["LND"]["0.18.3-beta"], "27.0");
    assert_eq!(column(&bench.listed().await, "id"), json!([1]));
}

#[tokio::test]
async fn commands_are_for_daemons_only() {
    let bench = Bench::started(1, 1).await;
    let default = bench.ok("get_default_node_command", json!({"implementation": "ldk"})).await;
    assert!(default["message"].as_str().unwrap().contains("only to daemons"));
    let update = json!({"nodeName": "alice", "command": "lnd --debug"});
    bench.refused("update_node_command", update, InvalidState, "only to daemons").await;
    let tap = json!({"tapNodeName": "alice-tap", "lndNodeName": "alice"});
    bench.refused("set_tap_backend", tap, NotFound, "Unknown tapd node").await;
}

#[tokio::test]
async fn impossible_networks_are_refused() {
    let bench = Bench::empty();
    let with = |nodes: Value| json!({"name": "x", "nodes": nodes});
    let alone = with(json!([{"implementation": "ldk"}]));
    bench.refused("create_network", alone, ValidationError, "needs a bitcoind").await;
    let huge = with(json!([{"implementation": "bitcoind", "count": u32::MAX}]));
    bench.refused("create_network", huge, LimitExceeded, "25000 nodes").await;
    assert_eq!(bench.listed().await, json!([]));
    bench.ok("create_network", with(json!([]))).await;
    assert_eq!(bench.ok("start_network", json!({})).await["network"]["status"], "Started");
}

#[tokio::test]
async fn an_unknown_node_or_network_lists_the_known_ones() {
    let bench = Bench::started(2, 1).await;
    bench.refused("start_network", json!({"networkId": 7}), NotFound, "Known: 1 (test).").await;
    let slip = json!({"nodeName": "alcie"});
    bench
        .refused("get_node_info", slip, NotFound, "Did you mean 'alice'? Known: alice, bob.")
        .await;
    bench.refused("mine_blocks", json!({"nodeName": "bob"}), NotFound, "Known: backend1.").await;
}

#[tokio::test]
async fn names_stay_unique_past_26_and_around_renamed_nodes() {
    let bench = Bench::empty();
    let names = column(&bench.create(28, 1).await["nodes"]["lightning"], "name");
    assert_eq!(names.as_array().unwrap()[25..], ["zora", "alice2", "bob2"]);
    bench.ok("rename_node", json!({"oldName": "alice", "newName": "carol2"})).await;
    let added = bench.ok("add_node", json!({"implementation": "ldk"})).await["node"].take();
    assert_eq!((&added["name"], &added["status"]), (&json!("carol3"), &json!("Stopped")));
    let rename = |name| json!({"oldName": "bob", "newName": name});
    bench.refused("rename_node", rename("backend1"), ValidationError, "taken").await;
    bench.refused("rename_node", rename("../bob"), ValidationError, "cannot name a node").await;
}

#[tokio::test]
async fn a_long_list_is_paged_and_says_so() {
    let bench = Bench::empty();
    assert!(bench.create(1, 200).await["omitted"].as_str().unwrap().contains("nodeOffset 200"));
    bench.create(1, 1).await;
    let first = bench.ok("list_networks", json!({})).await;
    assert_eq!(first["omitted"], "1 more network: call again with offset 1.");
    let second = bench.ok("list_networks", json!({"offset": 1})).await;
    assert_eq!((keys(&second), column(&second["networks"], "id")), ("networks".into(), json!([2])));
    let rest = bench.ok("list_networks", json!({"networkId": 1, "nodeOffset": 200})).await;
    assert_eq!(column(&rest["networks"][0]["nodes"]["lightning"], "name"), json!(["alice"]));
}

#[tokio::test]
async fn backends_are_renamed_and_removed_without_stale_references() {
    let bench = Bench::started(3, 3).await;
    bench.ok("rename_node", json!({"oldName": "backend2", "newName": "core"})).await;
    bench.on_node("remove_node", "backend1").await;
    let nodes = &bench.listed().await[0]["nodes"];
    assert_eq!(column(&nodes["bitcoin"], "peers"), json!([["backend3"], ["core"]]));
    assert_eq!(column(&nodes["lightning"], "backendName"), json!(["core", "core", "backend3"]));
    bench.on_node("remove_node", "core").await;
    bench
        .refused("remove_node", json!({"nodeName": "backend3"}), InvalidState, "only bitcoin")
        .await;
}

#[tokio::test]
async fn a_node_follows_the_chain_through_its_backend() {
    let bench = Bench::started(2, 2).await;
    bench.on_node("stop_node", "backend2").await;
    bench.ok("mine_blocks", json!({})).await;
    let info = bench.on_node("get_node_info", "bob").await["info"].take();
    assert_eq!((&info["syncedToChain"], &info["blockHeight"]), (&json!(false), &json!(1)));
    let change = json!({"lightningNodeName": "bob", "bitcoinNodeName": "backend1"});
    bench.ok("set_lightning_backend", change.clone()).await;
    assert_eq!(bench.on_node("get_node_info", "bob").await["info"]["blockHeight"], 8);
    bench.refused("set_lightning_backend", change, InvalidState, "already uses").await;
}

#[tokio::test]
async fn stopping_and_starting_keeps_channels() {
    let bench = Bench::line().await;
    bench.pay("alice", "carol", 5_000).await;
    let before = bench.channels("bob").await;

    assert_eq!(bench.on_node("stop_node", "carol").await["nodeStatus"], "Stopped");
    assert_eq!(bench.on_node("get_node_info", "bob").await["info"]["numInactiveChannels"], 1);
    bench.refused("restart_node", json!({"nodeName": "carol"}), InvalidState, "is stopped").await;
    bench.on_node("start_node", "carol").await;
    bench.on_node("restart_node", "bob").await;
    bench.ok("stop_network", json!({})).await;
    bench.refused("list_channels", json!({"nodeName": "bob"}), InvalidState, "its network").await;
    bench.ok("start_network", json!({})).await;

    assert_eq!(bench.channels("bob").await, before);
    bench.pay("alice", "carol", 5_000).await;
}

#[tokio::test]
async fn a_deleted_network_leaves_nothing() {
    let bench = Bench::started(1, 1).await;
    bench.ok("rename_network", json!({"name": "last"})).await;
    let deleted = bench.ok("delete_network", json!({})).await["network"].take();
    assert_eq!((&deleted["name"], &deleted["status"]), (&json!("last"), &json!("Started")));
    assert_eq!(bench.listed().await, json!([]));
    assert_eq!(bench.home.path().join("networks").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_busy_network_holds_up_only_its_own_calls() {
    let bench = Bench::started(1, 1).await;
    bench.create(1, 1).await;
    // The miner is held inside its turn until the other calls have been answered.
    let (entered, mut has_entered) = tokio::sync::mpsc::unbounded_channel();
    let gate = Arc::new(std::sync::Barrier::new(2));
    let held = gate.clone();
    let call = Call::default().on_progress(move |_| {
        entered.send(()).unwrap();
        held.wait();
    });
    let others = async {
        has_entered.recv().await;
        bench.ok("start_network", json!({"networkId": 2})).await;
        let statuses = column(&bench.listed().await, "status");
        gate.wait();
        statuses
    };
    let (mined, statuses) = tokio::join!(bench.call("mine_blocks", json!({}), call), others);
    assert_eq!(
        (mined.unwrap()["blocksMined"].take(), statuses),
        (json!(6), json!(["Started", "Started"]))
    );
}

#[tokio::test]
async fn an_id_is_never_given_out_twice() {
    let bench = Bench::started(1, 1).await;
    bench.ok("delete_network", json!({})).await;
    let bench = bench.reopened(drop).await;
    assert_eq!(bench.create(1, 1).await["id"], 2);
    bench.refused("delete_network", json!({}), ErrorCode::NotFound, "Unknown network 1").await;

    // Nor that of a scenario's network, whether it was removed at its end or after a crash.
    bench.ok("run_scenario", json!({"yaml": "version: 1"})).await;
    assert_eq!(bench.create(1, 1).await["id"], 4);
    let bench =
        bench.reopened(|networks| std::fs::write(networks.join("4/temporary"), "").unwrap()).await;
    assert_eq!(bench.create(1, 1).await["id"], 5);
}

#[tokio::test]
async fn retired_ids_of_a_newer_format_are_refused_untouched() {
    let bench = Bench::started(1, 1).await;
    let path = bench.home.path().join("retired-network-ids.json");
    std::fs::write(&path, r#"{"format":2}"#).unwrap();
    for (tool, arguments) in
        [("create_network", json!({"name": "x"})), ("delete_network", json!({}))]
    {
        bench.refused(tool, arguments, ErrorCode::InvalidState, "from a newer Hawser").await;
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), r#"{"format":2}"#);
    assert_eq!(column(&bench.listed().await, "id"), json!([1]));
}
