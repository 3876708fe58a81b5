//! The wallets of the JSON-RPC port. Fees and error texts are those that Bitcoin Core gives.

mod descriptors;
mod history;
mod keeping;
mod psbts;
mod spending;

use super::*;

/// An address of no wallet here.
const OUTSIDE: &str = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
const ADDRESS_TYPES: [&str; 4] = ["legacy", "p2sh-segwit", "bech32", "bech32m"];

/// A client of one path of a node's port.
#[derive(Clone)]
struct Client {
    node: Value,
    path: String,
}

impl Client {
    /// A client that names no wallet, on a node whose own has 101 rewards more.
    async fn funded() -> (Bench, Self) {
        let bench = Bench::empty();
        // With a seed, signatures and so fees have the same length in every run.
        let client = Self::of_new_network(&bench, 1).await;
        bench.ok("mine_blocks", json!({"blocks": 101})).await;
        (bench, client)
    }

    async fn of_new_network(bench: &Bench, seed: u64) -> Self {
        let nodes = json!([{"implementation": "ldk", "count": 1}, {"implementation": "bitcoind", "count": 1}]);
        let name = format!("test{}", bench.listed().await.as_array().unwrap().len());
        let created =
            bench.ok("create_network", json!({"name": name, "nodes": nodes, "seed": seed})).await;
        bench.ok("start_network", json!({"networkId": created["network"]["id"]})).await;
        Self::of_network(bench, &created["network"]["id"]).await
    }

    async fn of_network(bench: &Bench, id: &Value) -> Self {
        let arguments = json!({"networkId": id, "nodeName": "backend1"});
        Self { node: bench.ok("open_ports", arguments).await["node"].take(), path: "/".into() }
    }

    fn of(&self, wallet: &str) -> Self {
        Self { node: self.node.clone(), path: format!("/wallet/{wallet}") }
    }

    async fn answer(&self, method: &str, params: &Value) -> Value {
        let headers = authorization(self.node["credentials"]["pass"].as_str().unwrap());
        let body = json!({"id": 1, "method": method, "params": params}).to_string();
        let line = format!("POST {}", self.path);
        http(&self.node["ports"]["rpc"], &line, &headers, &body).await.1.parse().unwrap()
    }

    async fn ok(&self, method: &str, params: Value) -> Value {
        let mut answer = self.answer(method, &params).await;
        assert!(answer["error"].is_null(), "{method} {params}: {answer}");
        answer["result"].take()
    }

    async fn get(&self, method: &str) -> Value {
        self.ok(method, json!([])).await
    }

    async fn refused(&self, method: &str, params: Value, code: i32, words: &str) {
        let error = self.answer(method, &params).await["error"].take();
        let has_words = error["message"].as_str().is_some_and(|it| it.contains(words));
        assert!(error["code"] == code && has_words, "{method} {params}: {error}");
    }

    async fn create(&self, wallet: &str) -> Self {
        self.ok("createwallet", json!([wallet])).await;
        self.of(wallet)
    }

    async fn address(&self, address_type: &str) -> Value {
        self.ok("getnewaddress", json!(["", address_type])).await
    }

    async fn mine(&self) {
        self.ok("generatetoaddress", json!([1, OUTSIDE])).await;
    }

    /// A new wallet with one confirmed coin of 1 BTC for each of the address types.
    async fn with_coins(&self, wallet: &str, address_types: &[&str]) -> Self {
        let wallet = self.create(wallet).await;
        for address_type in address_types {
            self.ok("sendtoaddress", json!([wallet.address(address_type).await, 1])).await;
        }
        self.mine().await;
        wallet
    }

    async fn transaction(&self, txid: &Value) -> Value {
        self.ok("gettransaction", json!([txid, null, true])).await
    }

    /// The trusted and the untrusted balance, in satoshis.
    async fn balances(&self) -> [i64; 2] {
        let mine = self.get("getbalances").await["mine"].take();
        [sats(&mine["trusted"]), sats(&mine["untrusted_pending"])]
    }
}

fn sats(btc: &Value) -> i64 {
    (btc.as_f64().unwrap() * 1e8).round() as i64
}

/// The values of these fields, in order.
fn pick(object: &Value, fields: &str) -> Value {
    fields.split(' ').map(|field| object[field].clone()).collect()
}

#[tokio::test]
async fn each_wallet_has_its_own_coins_and_a_plain_call_means_the_nodes() {
    let (_bench, own) = Client::funded().await;
    let before = own.get("getbalance").await;
    assert_eq!(own.of("any").get("getbalance").await, before);
    let shop = own.create("my%20shop").await;
    own.of("any").refused("getbalance", json!([]), -18, "does not exist").await;
    shop.refused("getbalance", json!([]), -18, "does not exist or is not loaded").await;
    own.create("my shop").await;

    assert_eq!(own.get("listwallets").await, json!(["", "my%20shop", "my shop"]));
    assert_eq!(shop.get("getwalletinfo").await["walletname"], "my shop");
    assert_eq!(own.get("getbalance").await, before);
    assert_eq!(own.of("").get("getbalance").await, before);
    shop.refused("sendtoaddress", json!([OUTSIDE, 1]), -6, "Insufficient funds").await;

    own.ok("sendtoaddress", json!([shop.get("getnewaddress").await, 2])).await;
    assert_eq!(shop.balances().await, [0, 200_000_000]);
    own.mine().await;
    assert_eq!(shop.balances().await, [200_000_000, 0]);
    assert_eq!(sats(&shop.ok("getbalance", json!(["*", 2])).await), 0);
}

#[tokio::test]
async fn loading_and_unloading_have_bitcoin_cores_errors() {
    let (_bench, own) = Client::funded().await;
    let one = own.with_coins("one", &["bech32"]).await;
    own.refused("createwallet", json!(["one"]), -4, "Database already exists").await;
    own.refused("loadwallet", json!(["one"]), -35, "already loaded").await;
    own.refused("loadwallet", json!(["two"]), -18, "Path does not exist").await;
    own.refused("unloadwallet", json!([]), -8, "must be provided").await;
    one.refused("unloadwallet", json!([""]), -8, "different wallets").await;
    for refused in ["passphrase", "avoid_reuse", "external_signer"] {
        let value = if refused == "passphrase" { json!("x") } else { json!(true) };
        own.refused("createwallet", json!({"wallet_name": "two", refused: value}), -4, refused)
            .await;
    }
    // As the first line of a script for a fresh bitcoind.
    assert_eq!(own.ok("createwallet", json!([""])).await, json!({"name": ""}));

    one.get("unloadwallet").await;
    one.refused("getbalance", json!([]), -18, "not loaded").await;
    assert_eq!(column(&own.get("listwalletdir").await["wallets"], "name"), json!(["", "one"]));
    own.ok("unloadwallet", json!([""])).await;
    own.refused("getbalance", json!([]), -18, "No wallet is loaded").await;
    own.ok("loadwallet", json!(["one"])).await;
    assert_eq!(own.balances().await, [100_000_000, 0]);
    own.create("two").await;
    own.refused("getbalance", json!([]), -19, "Multiple wallets are loaded").await;
}

#[tokio::test]
async fn an_address_of_each_type_is_described_and_labelled() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.create("w").await;
    let expected = [("pkh(", 44), ("sh(wpkh(", 49), ("wpkh(", 84), ("tr(", 86)];
    for (address_type, (function, purpose)) in ADDRESS_TYPES.into_iter().zip(expected) {
        let address = wallet.ok("getnewaddress", json!(["rent", address_type])).await;
        let info = wallet.ok("getaddressinfo", json!([address])).await;
        let path = format!("m/{purpose}h/1h/0h/0/0");
        assert_eq!(
            pick(&info, "ismine ischange hdkeypath labels"),
            json!([true, false, path, ["rent"]])
        );
        assert!(info["desc"].as_str().unwrap().starts_with(function), "{info}");
        assert_eq!(own.ok("deriveaddresses", json!([info["desc"]])).await, json!([address]));
        assert_eq!(own.ok("getaddressinfo", json!([address])).await["ismine"], false);

        let change = wallet.ok("getrawchangeaddress", json!([address_type])).await;
        let info = wallet.ok("getaddressinfo", json!([change])).await;
        let path = format!("m/{purpose}h/1h/0h/1/0");
        assert_eq!(pick(&info, "ischange hdkeypath labels"), json!([true, path, []]));
    }
    wallet.ok("setlabel", json!([OUTSIDE, "landlord"])).await;
    assert_eq!(wallet.get("listlabels").await, json!(["landlord", "rent"]));
    let labelled = wallet.ok("getaddressesbylabel", json!(["landlord"])).await;
    assert_eq!(labelled, json!({OUTSIDE: {"purpose": "send"}}));
    wallet.refused("getnewaddress", json!(["", "p2wsh"]), -5, "Unknown address type 'p2wsh'").await;
    wallet.refused("getnewaddress", json!(["*"]), -11, "Invalid label name").await;
}
