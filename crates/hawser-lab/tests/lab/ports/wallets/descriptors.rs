//! Importing and listing descriptors.

use super::*;

impl Client {
    /// Imports a descriptor that lacks its checksum, with further fields of the request.
    pub(super) async fn import(&self, descriptor: &str, mut request: Value) -> Value {
        let info = self.ok("getdescriptorinfo", json!([descriptor])).await;
        request["desc"] = format!("{descriptor}#{}", info["checksum"].as_str().unwrap()).into();
        request.as_object_mut().unwrap().entry("timestamp").or_insert(0.into());
        self.ok("importdescriptors", json!([[request]])).await[0].take()
    }

    /// Its descriptor for receiving at bech32 addresses, without the checksum.
    pub(super) async fn bech32_descriptor(&self, is_private: bool) -> String {
        let listed = self.ok("listdescriptors", json!([is_private])).await["descriptors"].take();
        let mut texts = listed.as_array().unwrap().iter().map(|it| it["desc"].as_str().unwrap());
        let text = texts.find(|it| it.starts_with("wpkh(") && it.contains("/0/*")).unwrap();
        text.split('#').next().unwrap().to_owned()
    }

    pub(super) async fn create_watch_only(&self, wallet: &str) -> Self {
        self.ok("createwallet", json!([wallet, true])).await;
        self.of(wallet)
    }
}

#[tokio::test]
async fn a_watch_only_wallet_sees_coins_and_cannot_spend_them() {
    let (_bench, own) = Client::funded().await;
    let signer = own.with_coins("signer", &["bech32"]).await;
    let watcher = own.create_watch_only("watcher").await;
    assert_eq!(watcher.balances().await, [0, 0]);
    watcher.refused("getnewaddress", json!([]), -4, "no available keys").await;

    let private = watcher.import(&signer.bech32_descriptor(true).await, json!({})).await;
    assert_eq!(private["error"]["code"], -4);
    let both_paths = signer.bech32_descriptor(false).await.replace("/0/*", "/<0;1>/*");
    assert_eq!(watcher.import(&both_paths, json!({"active": true})).await["success"], true);
    assert_eq!(watcher.balances().await, [100_000_000, 0]);
    assert_eq!(watcher.get("getnewaddress").await, signer.get("getnewaddress").await);
    watcher.refused("getnewaddress", json!(["", "legacy"]), -12, "No legacy addresses").await;
    watcher.refused("sendtoaddress", json!([OUTSIDE, 0.5]), -4, "Private keys are disabled").await;

    let unsigned = watcher.ok("send", json!([{OUTSIDE: 0.5}])).await;
    assert_eq!(keys(&unsigned), "psbt complete");
    let signed = signer.ok("walletprocesspsbt", json!([unsigned["psbt"]])).await;
    own.ok("sendrawtransaction", json!([signed["hex"]])).await;
    assert_eq!(watcher.balances().await, [50_000_000 - 141, 0]);
    assert_eq!(signer.balances().await, [50_000_000 - 141, 0]);
}

#[tokio::test]
async fn a_blank_wallet_spends_with_imported_keys() {
    let (_bench, own) = Client::funded().await;
    let descriptor = own.with_coins("old", &["bech32"]).await.bech32_descriptor(true).await;
    own.ok("createwallet", json!({"wallet_name": "new", "blank": true})).await;
    let wallet = own.of("new");
    for (request, words) in [
        (json!({"range": [0, 9], "next_index": 10}), "next_index is out of range"),
        (json!({"range": [0, 9], "label": "x"}), "should not have a label"),
        (json!({"range": [0, 500_000]}), "at most 100000 keys"),
    ] {
        let error = wallet.import(&descriptor, request).await["error"].take();
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
    assert_eq!(wallet.get("listdescriptors").await["descriptors"], json!([]));

    wallet.import(&descriptor, json!({})).await;
    assert_eq!(wallet.bech32_descriptor(true).await, descriptor);
    wallet.refused("sendtoaddress", json!([OUTSIDE, 0.5]), -6, "needs a change address").await;
    wallet.ok("sendtoaddress", json!([OUTSIDE, 1, "", "", true])).await;
    assert_eq!(own.of("old").balances().await, [0, 0]);
}

#[tokio::test]
async fn coins_from_before_a_descriptors_timestamp_need_a_rescan() {
    let (bench, own) = Client::funded().await;
    own.ok("sendtoaddress", json!([OUTSIDE, 1])).await;
    bench.ok("mine_blocks", json!({"blocks": 1})).await;
    bench.ok("advance_time", json!({"seconds": 86_400})).await;
    bench.ok("mine_blocks", json!({"blocks": 11})).await;
    let watcher = own.create_watch_only("watcher").await;
    watcher.import(&format!("addr({OUTSIDE})"), json!({"timestamp": "now", "label": "old"})).await;
    assert_eq!(watcher.balances().await, [0, 0]);

    watcher.get("rescanblockchain").await;
    let coin = watcher.get("listunspent").await[0].take();
    assert_eq!(pick(&coin, "amount label solvable"), json!([1.0, "old", false]));
}

#[tokio::test]
async fn a_coin_stays_when_a_reorg_mines_it_below_the_block_of_the_import() {
    let (bench, own) = Client::funded().await;
    let tomorrow = own.get("getblockchaininfo").await["time"].as_u64().unwrap() + 86_400;
    let watcher = own.create_watch_only("watcher").await;
    watcher.import(&format!("addr({OUTSIDE})"), json!({"timestamp": tomorrow})).await;
    // With a locktime it could not be mined any lower.
    own.ok("send", json!({"outputs": {OUTSIDE: 1}, "locktime": 0})).await;
    bench.ok("mine_blocks", json!({"blocks": 1})).await;

    bench.ok("reorg_chain", json!({"depth": 2})).await;
    let _bench = bench.reopened(drop).await;
    assert_eq!(column(&watcher.get("listunspent").await, "confirmations"), json!([3]));
}

const MASTER: &str = "tpubD6NzVbkrYhZ4WaWSyoBvQwbpLkojyoTZPRsgXELWz3Popb3qkjcJyJUGLnL4qHHoQvao8ESaAstxYSnhyswJ76uZPStJRJCTKvosUCJZL5B";

#[tokio::test]
async fn a_descriptor_that_is_too_deep_or_too_long_is_refused() {
    let (_bench, own) = Client::funded().await;
    let nested =
        |depth| format!("wsh({}pk({MASTER}){})", "and_v(v:1,".repeat(depth), ")".repeat(depth));
    let mut deepest: ::bitcoin::bip32::Xpub = MASTER.parse().unwrap();
    deepest.depth = 254;
    let deepest_key = format!("wpkh({deepest}/*)");
    own.ok("scantxoutset", json!(["start", [nested(148), {"desc": deepest_key, "range": 0}]]))
        .await;
    for (descriptor, words) in [
        (nested(390), "nested at most 150 deep"),
        (format!("wpkh({deepest}/0/*)"), "past depth 255"),
        (format!("wpkh({MASTER}{})", "/0".repeat(300)), "at most 16 steps"),
        (format!("wpkh(tpub{})", "a".repeat(90_000)), "at most 130 characters"),
    ] {
        own.refused("scantxoutset", json!(["start", [descriptor]]), -5, words).await;
    }
    let long_script = format!("raw({})", "61".repeat(40_000));
    own.refused("generatetodescriptor", json!([10_000, long_script]), -8, "4 MiB").await;
}

#[tokio::test]
async fn the_limit_on_an_import_counts_each_key_of_a_script() {
    let (_bench, own) = Client::funded().await;
    let watcher = own.create_watch_only("watcher").await;
    let keys: Vec<_> = (0..20).map(|step| format!("{MASTER}/{step}/*")).collect();
    let multisig = format!("wsh(multi(1,{}))", keys.join(","));
    let error = watcher.import(&multisig, json!({"range": 5_000})).await["error"].take();
    assert!(error["message"].as_str().unwrap().contains("at most 100000 keys"), "{error}");
}

#[tokio::test]
async fn a_second_import_widens_the_range_at_both_ends() {
    let (_bench, own) = Client::funded().await;
    let watcher = own.create_watch_only("watcher").await;
    let descriptor = format!("wpkh({MASTER}/*)");
    watcher.import(&descriptor, json!({"range": [5, 1004]})).await;
    watcher.import(&descriptor, json!({"range": [4, 1005]})).await;
    let text = watcher.get("listdescriptors").await["descriptors"][0]["desc"].take();
    for (index, is_watched) in [(3, false), (4, true), (5, true), (1005, true), (1006, false)] {
        let address = own.ok("deriveaddresses", json!([text, [index, index]])).await;
        assert_eq!(watcher.ok("getaddressinfo", address).await["ismine"], is_watched, "{index}");
    }
}
