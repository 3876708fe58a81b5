use hawser_core::ErrorCode::{InvalidState, ValidationError};

use hawser_testkit::nodes::{BitcoindNode, FakeBitcoinds};

use super::*;

fn payment(from: &str, btc: f64) -> Value {
    json!({"fromNode": from, "toAddress": FakeBitcoinds::ADDRESS, "amount": btc})
}

#[tokio::test]
async fn a_payment_mines_the_fewest_blocks_that_afford_it() {
    let docker = StandIn::new();
    let (bench, bitcoinds) = docker.network(1, &[]).await;
    bench.ok("start_network", json!({})).await;
    let mut astray = payment("backend1", 1.0);
    astray["toAddress"] = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4".into();
    bench.refused("send_bitcoin", astray, ValidationError, "regtest").await;
    bench.refused("send_bitcoin", payment("backend1", 15e3), InvalidState, "too small").await;
    assert_eq!(bench.height().await, 1);

    // 7,450 BTC are mined before the first halving, so the last payment needs three of 25.
    for (btc, height) in [(0.00000546, 101), (10.0, 101), (7_500.0, 252)] {
        bench.ok("send_bitcoin", payment("backend1", btc)).await;
        assert_eq!(bench.height().await, height);
    }
    assert_eq!(bitcoinds.fakes.state().payments[0].1, "0.00000546");
}

#[tokio::test]
async fn chain_and_wallet_are_shown_in_polars_fields() {
    let docker = StandIn::new();
    let (bench, _fakes) = docker.network(1, &[]).await;
    bench.ok("start_network", json!({})).await;
    let mined = bench.ok("mine_blocks", json!({"blocks": 101})).await;
    assert_eq!(mined["message"], "Mined 101 blocks. The height is 102.");
    assert_eq!(
        keys(&bench.ok("get_blockchain_info", json!({})).await),
        "success nodeName chain blocks headers bestblockhash difficulty mediantime \
         verificationprogress"
    );
    assert_eq!(
        bench.ok("get_bitcoin_wallet_info", json!({})).await["walletInfo"],
        json!({
            "walletname": "", "txcount": 102,
            "balance": 100.0, "unconfirmed_balance": 0.0, "immature_balance": 5000.0,
        })
    );
    let address = bench.ok("get_new_bitcoin_address", json!({})).await;
    assert_eq!(
        (&address["address"], &address["nodeType"]),
        (&json!(FakeBitcoinds::ADDRESS), &json!("bitcoin"))
    );
    assert_eq!(bench.ok("set_auto_mine_mode", json!({"mode": 600})).await["mode"], 600);
}

#[tokio::test]
async fn every_bitcoind_has_heard_by_the_time_a_call_returns() {
    let docker = StandIn::new();
    let (bench, bitcoinds) = docker.network(3, &[]).await;
    let heard = || {
        Vec::from_iter(
            bitcoinds.fakes.state().nodes.values().map(|it| (it.height, it.payments_seen)),
        )
    };
    bench.ok("start_network", json!({})).await;
    assert_eq!(heard(), [(1, 0); 3]);
    assert_eq!(bitcoinds.fakes.state().nodes["backend3"].peers.len(), 2);
    bench.ok("mine_blocks", json!({"blocks": 4, "nodeName": "backend3"})).await;
    assert_eq!(heard(), [(5, 0); 3]);
    bench.ok("send_bitcoin", payment("backend2", 1.0)).await;
    assert_eq!(heard(), [(106, 1); 3]);

    bench.on_node("stop_node", "backend1").await;
    assert_eq!(bench.ok("mine_blocks", json!({"blocks": 2})).await["nodeName"], "backend2");
    bench.on_node("start_node", "backend1").await;
    assert_eq!((heard(), bitcoinds.fakes.state().forks), (vec![(109, 1); 3], 0));
}

#[tokio::test]
async fn an_eclair_has_a_wallet_of_its_own_from_before_its_launch_until_its_removal() {
    let docker = StandIn::new();
    let (bench, bitcoinds) = docker.network(1, &[]).await;
    bench.ok("start_network", json!({})).await;
    docker.set("unpullable", "alice");
    let eclair = json!({"implementation": "eclair", "version": "0.10.0"});
    bench.refused("add_node", eclair, InvalidState, "manifest").await;
    let wallets = || {
        let node = &bitcoinds.fakes.state().nodes["backend1"];
        assert_eq!(node.loaded, node.on_startup, "a restart by Docker would change them");
        json!(node.loaded)
    };
    assert_eq!(wallets(), json!(["", "eclair-0"]));
    bench.ok("mine_blocks", json!({"blocks": 1})).await;
    bench.on_node("remove_node", "alice").await;
    assert_eq!(wallets(), json!([""]));
}

#[tokio::test]
async fn a_bitcoind_that_refuses_a_wallet_without_a_name_mines_to_a_named_one() {
    let docker = StandIn::new();
    let (bench, bitcoinds) = docker.network(1, &[]).await;
    bitcoinds.fakes.state().needs_wallet_names = true;
    bench.ok("start_network", json!({})).await;
    bench.on_node("restart_node", "backend1").await;
    let wallet = bench.ok("get_bitcoin_wallet_info", json!({})).await["walletInfo"].take();
    assert_eq!((&wallet["walletname"], &wallet["txcount"]), (&json!("miner"), &json!(2)));
}

#[tokio::test]
async fn a_wallet_in_the_old_format_is_converted_and_a_slow_conversion_is_waited_for() {
    let docker = StandIn::new();
    let (bench, bitcoinds) = docker.network(1, &[]).await;
    bitcoinds.fakes.state().nodes.entry("backend1".into()).or_default().legacy.insert("".into());
    bench.ok("start_network", json!({})).await;
    let node = |look: fn(&mut BitcoindNode) -> Value| {
        look(bitcoinds.fakes.state().nodes.get_mut("backend1").unwrap())
    };
    assert_eq!(node(|it| json!([it.loaded, it.legacy])), json!([[""], []]));

    bitcoinds.fakes.state().nodes.get_mut("backend1").unwrap().calls_converting = 3;
    bench.on_node("restart_node", "backend1").await;
    assert_eq!(node(|it| json!([it.loaded, it.calls_converting])), json!([[""], 0]));
}

#[tokio::test]
async fn nothing_is_mined_while_a_bitcoind_still_reads_its_blocks() {
    let docker = StandIn::new();
    let (bench, bitcoinds) = docker.network(1, &[]).await;
    bitcoinds.fakes.state().nodes.entry("backend1".into()).or_default().calls_loading = 3;
    bench.ok("start_network", json!({})).await;
    assert_eq!(bench.height().await, 1);
    assert_eq!(bitcoinds.fakes.state().forks, 0);
}

#[tokio::test]
async fn an_eclair_is_given_only_a_bitcoind_that_it_starts_on() {
    let docker = StandIn::new();
    let bench = docker.bench();
    let core = |version| json!({"implementation": "bitcoind", "version": version});
    let eclairs = json!({"implementation": "eclair", "count": 2});
    let order = |nodes| json!({"name": "n", "launcher": "docker", "nodes": nodes});
    let too_old = order(json!([core("28.0"), eclairs]));
    bench.refused("create_network", too_old, ValidationError, "needs bitcoind 29.0 or later").await;
    let created =
        bench.ok("create_network", order(json!([core("30.0"), core("27.0"), eclairs]))).await;
    let backends = created["network"]["nodes"]["lightning"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(backends.map(|node| &node["backendName"])), ["backend1"; 2]);
    let astray = json!({"lightningNodeName": "bob", "bitcoinNodeName": "backend2"});
    bench.refused("set_lightning_backend", astray, ValidationError, "29.0 or later").await;
}
