//! Wallets as part of their network: saved with it, derived from its seed, and used by its tools.

use super::*;

/// All that a wallet shows of itself.
async fn contents(wallet: &Client) -> Vec<Value> {
    let mut contents = Vec::new();
    for method in
        "listdescriptors listtransactions listlockunspent listlabels getbalances".split(' ')
    {
        contents.push(wallet.get(method).await);
    }
    contents
}

#[tokio::test]
async fn a_wallet_is_in_the_saved_network_its_snapshots_and_its_forks() {
    let (bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32m", "legacy"]).await;
    wallet.ok("setlabel", json!([OUTSIDE, "landlord"])).await;
    let txid = wallet.ok("sendtoaddress", json!([OUTSIDE, 0.5, "rent"])).await;
    wallet.ok("bumpfee", json!([txid])).await;
    wallet.ok("lockunspent", json!([false, wallet.get("listunspent").await, true])).await;
    let saved = contents(&wallet).await;
    assert_eq!(saved[2].as_array().unwrap().len(), 1);

    let bench = bench.reopened(drop).await;
    assert_eq!(contents(&wallet).await, saved);
    bench.ok("fork_network", json!({})).await;
    assert_eq!(contents(&Client::of_network(&bench, &json!(2)).await.of("w")).await, saved);

    // The first restore puts back the wallets alone, and the second the chain as well.
    bench.ok("save_snapshot", json!({"snapshot": "one"})).await;
    for mines in [false, true] {
        wallet.ok("lockunspent", json!([true])).await;
        wallet.ok("getnewaddress", json!(["later"])).await;
        own.create("later").await;
        if mines {
            own.mine().await;
        }
        bench.ok("restore_snapshot", json!({"snapshot": "one"})).await;
        assert_eq!(contents(&wallet).await, saved);
        assert_eq!(own.get("listwallets").await, json!(["", "w"]));
    }
}

#[tokio::test]
async fn a_wallets_keys_follow_from_the_seed_and_its_name() {
    let bench = Bench::empty();
    let mut addresses = Vec::new();
    for (seed, names) in [(7, ["a", "b"]), (7, ["b", "a"]), (8, ["a", "b"])] {
        let own = Client::of_new_network(&bench, seed).await;
        for name in names {
            own.create(name).await;
        }
        addresses.push([own.of("a").address("bech32").await, own.of("b").address("bech32").await]);
    }
    assert_eq!(addresses[0], addresses[1]);
    assert_ne!(addresses[0][0], addresses[0][1]);
    assert_ne!(addresses[0][0], addresses[2][0]);
}

#[tokio::test]
async fn the_labs_tools_spend_every_type_of_coin_but_no_locked_one() {
    let (bench, own) = Client::funded().await;
    let payer = own.create("payer").await;
    own.ok("generatetoaddress", json!([1, payer.address("bech32").await])).await;
    own.ok("generatetoaddress", json!([100, OUTSIDE])).await;
    own.ok("lockunspent", json!([false, own.get("listunspent").await])).await;
    let locked = own.get("listlockunspent").await;
    let mut paid = Vec::new();
    for address_type in ADDRESS_TYPES {
        paid.push(payer.ok("sendtoaddress", json!([own.address(address_type).await, 1])).await);
    }
    own.mine().await;

    let send =
        json!({"fromNode": "backend1", "toAddress": OUTSIDE, "amount": 3.5, "autoMine": false});
    let txid = bench.ok("send_bitcoin", send).await["txid"].take();
    let inputs = column(&own.transaction(&txid).await["decoded"]["vin"], "txid");
    assert!(paid.iter().all(|txid| inputs.as_array().unwrap().contains(txid)), "{inputs}");
    assert_eq!(own.get("listlockunspent").await, locked);
}

#[tokio::test]
async fn the_port_and_the_tools_never_give_out_the_same_address() {
    let (bench, own) = Client::funded().await;
    let first = own.address("bech32").await;
    let second = bench.on_node("get_new_bitcoin_address", "backend1").await["address"].take();
    let third = own.address("bech32").await;
    for (index, address) in (1..).zip([first, second, third]) {
        let info = own.ok("getaddressinfo", json!([address])).await;
        assert_eq!(info["hdkeypath"], format!("m/84h/1h/0h/0/{index}"));
    }
}

#[tokio::test]
async fn a_restart_keeps_persistent_locks_and_follows_load_on_startup() {
    let (bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32", "bech32"]).await;
    let coins = wallet.get("listunspent").await;
    wallet.ok("lockunspent", json!([false, [coins[0]]])).await;
    wallet.ok("lockunspent", json!([false, [coins[1]], true])).await;
    own.ok("createwallet", json!({"wallet_name": "once", "load_on_startup": false})).await;

    bench.on_node("stop_node", "backend1").await;
    bench.on_node("start_node", "backend1").await;
    assert_eq!(own.get("listwallets").await, json!(["", "w"]));
    assert_eq!(column(&wallet.get("listlockunspent").await, "txid"), json!([coins[1]["txid"]]));
}

#[test]
fn only_a_changed_wallet_keeps_an_older_version_from_opening_the_network() {
    let mut network = hawser_regtest::Network::new();
    let mut records = hawser_regtest::Records::new();
    let mut saved_format = |network: &mut hawser_regtest::Network| {
        network.take_changes().into_iter().for_each(|change| change.apply(&mut records));
        String::from_utf8(records["format"].clone()).unwrap()
    };
    network.add_miner("miner").unwrap();
    network.mine("miner", 101).unwrap();
    assert_eq!(network.open_served_wallet("miner", 0).unwrap().coins().len(), 101);
    network.send("miner", OUTSIDE, 1000).unwrap();
    assert_eq!(saved_format(&mut network), "1");

    network.open_served_wallet("miner", 0).unwrap().set_label(Default::default(), "label");
    assert_eq!(saved_format(&mut network), "2");
}

#[tokio::test]
async fn the_labs_tools_leave_an_unconfirmed_coin_of_version_3() {
    let (bench, own) = Client::funded().await;
    bench.ok("mine_blocks", json!({"blocks": 3})).await;
    // The largest coin, which a tool takes first.
    let outputs = json!({own.address("bech32").await.as_str().unwrap(): 60});
    let parent = own.ok("send", json!({"outputs": outputs, "version": 3})).await["txid"].take();

    let send =
        json!({"fromNode": "backend1", "toAddress": OUTSIDE, "amount": 1, "autoMine": false});
    let txid = bench.ok("send_bitcoin", send).await["txid"].take();
    assert_ne!(own.transaction(&txid).await["decoded"]["vin"][0]["txid"], parent);
}
