//! Wallets and PSBTs. Both sides import the same keys, and so make the same transactions.

use ::bitcoin::NetworkKind;
use ::bitcoin::bip32::{Xpriv, Xpub};
use ::bitcoin::secp256k1::Secp256k1;

use super::*;

const ADDRESS_TYPES: [&str; 4] = ["legacy", "p2sh-segwit", "bech32", "bech32m"];
const TIMES: &[&str] = &["time", "timereceived"];

fn master(seed: u8) -> Xpriv {
    Xpriv::new_master(NetworkKind::Test, &[seed; 32]).unwrap()
}

fn public(seed: u8) -> Xpub {
    Xpub::from_priv(&Secp256k1::new(), &master(seed))
}

impl Pair {
    /// Creates a blank wallet, to which further calls go.
    async fn blank_wallet(&mut self, name: &str, is_watch_only: bool) {
        self.same("createwallet", json!([name, is_watch_only, true])).await;
        self.path = format!("/wallet/{name}");
    }

    async fn import(&mut self, descriptor: &str, mut request: Value) -> Value {
        let info = self.own("getdescriptorinfo", json!([descriptor])).await;
        request["desc"] = format!("{descriptor}#{}", info["checksum"].as_str().unwrap()).into();
        request["timestamp"] = 1.into();
        self.same("importdescriptors", json!([[request]])).await[0].take()
    }

    /// A pair whose calls go to a wallet that has the descriptors of these address types.
    async fn with_wallet(address_types: &[&str]) -> Self {
        let mut pair = Self::new().await;
        pair.blank_wallet("w", false).await;
        let forms = ["pkh(KEY/44h/*)", "sh(wpkh(KEY/49h/*))", "wpkh(KEY/84h/*)", "tr(KEY/86h/*)"];
        for (_, form) in ADDRESS_TYPES.iter().zip(forms).filter(|it| address_types.contains(it.0)) {
            let descriptor = form.replace("KEY", &master(1).to_string()).replace('*', "<0;1>/*");
            assert_eq!(pair.import(&descriptor, json!({"active": true})).await["success"], true);
        }
        pair
    }

    /// Gives the wallet a confirmed coin at a new address, and returns it as an input.
    async fn receive(&mut self, address_type: &str) -> Value {
        let address = self.same("getnewaddress", json!(["wages", address_type])).await;
        let info = self.same("getaddressinfo", json!([address])).await;
        let [point] = self.fund([script(info["scriptPubKey"].as_str().unwrap())]).await;
        json!({"txid": point.txid, "vout": point.vout})
    }

    /// Compares the decoded form and the analysis of a PSBT.
    async fn inspect(&mut self, psbt: &Value) -> Value {
        let input = self.same("decodepsbt", json!([psbt])).await["inputs"][0].take();
        let is_signed =
            ["taproot_key_path_sig", "final_scriptwitness"].map(|it| input.get(it).is_some());
        if input.get("non_witness_utxo").is_none() && is_signed.contains(&true) {
            // Core estimates no size once a taproot input is signed.
            return self.own("analyzepsbt", json!([psbt])).await["next"].take();
        }
        self.same("analyzepsbt", json!([psbt])).await["next"].take()
    }
}

#[tokio::test]
async fn wallets_are_created_loaded_and_unloaded() {
    let mut pair = Pair::new().await;
    pair.same("createwallet", json!(["", false, false, ""])).await;
    // Core's own wallet is new, and watches more addresses.
    let varying = &["birthtime", "keypoolsize", "keypoolsize_hd_internal"];
    for (name, is_watch_only, is_blank) in
        [("a", false, false), ("b", true, false), ("c", false, true)]
    {
        pair.same("createwallet", json!([name, is_watch_only, is_blank])).await;
        pair.path = format!("/wallet/{name}");
        assert_eq!(pair.same_but(varying, "getwalletinfo", json!([])).await["blank"], is_blank);
        pair.same("getbalances", json!([])).await;
    }
    pair.refused("getnewaddress", json!([]), -4, "Error: This wallet has no available keys").await;
    pair.refused("createwallet", json!(["a"]), -4, "Database already exists.").await;
    let legacy = json!({"wallet_name": "d", "descriptors": false});
    pair.refused("createwallet", legacy, -4, "no longer possible").await;
    pair.refused("loadwallet", json!(["a"]), -35, "Wallet \"a\" is already loaded.").await;
    pair.refused("loadwallet", json!(["d"]), -18, "Path does not exist.").await;
    pair.refused("unloadwallet", json!(["a"]), -8, "specify different wallets").await;
    pair.same("unloadwallet", json!([])).await;
    pair.refused("getbalance", json!([]), -18, "does not exist or is not loaded").await;

    pair.path = "/".into();
    pair.same("unloadwallet", json!([""])).await;
    pair.same("loadwallet", json!(["c"])).await;
    assert_eq!(pair.same("listwallets", json!([])).await, json!(["a", "b", "c"]));
    pair.same_but(&["name"], "listwalletdir", json!([])).await;
    pair.refused("getbalance", json!([]), -19, "Multiple wallets are loaded.").await;
}

#[tokio::test]
async fn every_type_of_coin_is_listed_funded_and_signed() {
    let mut pair = Pair::with_wallet(&ADDRESS_TYPES).await;
    for (address_type, vsize) in ADDRESS_TYPES.into_iter().zip([219, 164, 141, 131]) {
        let input = pair.receive(address_type).await;
        assert_eq!(pair.same("listunspent", json!([1, 1])).await[0]["label"], "wages");
        let change = pair.same("getrawchangeaddress", json!([address_type])).await;
        pair.same("getaddressinfo", json!([change])).await;

        let unfunded = pair.same("createrawtransaction", json!([[input], {ADDRESS: 0.004}])).await;
        let options = json!({"fee_rate": 10, "changePosition": 1});
        let funded = pair.same("fundrawtransaction", json!([unfunded, options])).await;
        assert_eq!(funded["fee"], Amount::from_sat(vsize * 10).to_btc());
        let signed = pair.same("signrawtransactionwithwallet", json!([funded["hex"]])).await;
        let txid = pair.same("sendrawtransaction", json!([signed["hex"]])).await;
        pair.follow_mempool().await;
        pair.same_but(TIMES, "gettransaction", json!([txid, false, true])).await;
        pair.same("listunspent", json!([0, 0])).await;
        pair.same("getbalances", json!([])).await;
        pair.mine(2).await;
    }
    let rows = pair.same_but(TIMES, "listtransactions", json!([])).await;
    assert_eq!(rows.as_array().unwrap().len(), 8);
    pair.same_but(TIMES, "listtransactions", json!(["wages", 2, 1])).await;
    assert_eq!(pair.same("getreceivedbylabel", json!(["wages"])).await, 0.04);
    pair.same("getaddressinfo", json!([ADDRESS])).await;
    pair.same("listlabels", json!([])).await;
    if let Some(core) = pair.core() {
        // Core does not replace a change address that it gives out until it gives out the next.
        core.result(&pair.path, "keypoolrefill", &json!([])).await;
    }
    pair.same("listdescriptors", json!([])).await;
    pair.same("listdescriptors", json!([true])).await;
    pair.same("getwalletinfo", json!([])).await;
}

#[tokio::test]
async fn a_reward_is_immature_and_then_generated() {
    let mut pair = Pair::with_wallet(&["bech32"]).await;
    let address = pair.same("getnewaddress", json!([])).await;
    pair.own("generatetoaddress", json!([1, address])).await;
    for (blocks, category) in [(99, "immature"), (1, "generate")] {
        pair.mine(blocks).await;
        let row = pair.same_but(TIMES, "listtransactions", json!([])).await[0].take();
        assert_eq!(row["category"], category);
        pair.same_but(TIMES, "gettransaction", json!([row["txid"]])).await;
        pair.same("getbalances", json!([])).await;
        pair.same("getreceivedbyaddress", json!([address])).await;
        pair.same("listunspent", json!({"include_immature_coinbase": true})).await;
    }
}

#[tokio::test]
async fn funding_follows_each_option() {
    let mut pair = Pair::with_wallet(&["bech32", "bech32m"]).await;
    let own = pair.receive("bech32").await;
    let key_hash = ::bitcoin::CompressedPublicKey(KEY.parse().unwrap()).wpubkey_hash();
    let [external] = pair.fund([ScriptBuf::new_p2wpkh(&key_hash)]).await;
    let external = json!({"txid": external.txid, "vout": external.vout, "weight": 401});
    for (inputs, amount, mut options) in [
        (json!([]), 0.004, json!({})),
        (json!([]), 0.004, json!({"feeRate": 0.000_025_01, "replaceable": false})),
        (json!([]), 0.004, json!({"fee_rate": 0.333, "change_type": "bech32m"})),
        (json!([]), 0.004, json!({"changeAddress": ADDRESS, "subtractFeeFromOutputs": [0]})),
        (json!([]), 0.009_988_79, json!({})),
        // What is left is too little for change. Without an address Core would use up two.
        (json!([]), 0.009_988_8, json!({"changeAddress": ADDRESS})),
        (json!([]), 0.009_995, json!({"changeAddress": ADDRESS, "subtractFeeFromOutputs": [0]})),
        (json!([external]), 0.015, json!({"input_weights": [external]})),
        (json!([external]), 0.015, json!({"solving_data": {"pubkeys": [KEY]}})),
        (json!([external]), 0.004, json!({"input_weights": [external], "add_inputs": false})),
    ] {
        options["changePosition"] = 0.into();
        let unfunded = pair.own("createrawtransaction", json!([inputs, {ADDRESS: amount}])).await;
        let funded = pair.same("fundrawtransaction", json!([unfunded, options])).await;
        let signed = pair.same("signrawtransactionwithwallet", json!([funded["hex"]])).await;
        assert_eq!(signed["complete"], inputs == json!([]));
    }
    let unknown = json!({"txid": "11".repeat(32), "vout": 0});
    for (inputs, options, code, text) in [
        (json!([]), json!({"minconf": 3}), -4, "Insufficient funds"),
        (json!([]), json!({"minconf": 3, "maxconf": 2}), -8, "maxconf can't be lower than minconf"),
        (json!([]), json!({"add_inputs": false}), -4, "The preselected coins total amount"),
        (json!([]), json!({"changePosition": 2}), -8, "changePosition out of bounds"),
        (json!([]), json!({"change_type": "legacy"}), -4, "No legacy addresses available."),
        (json!([]), json!({"change_type": "x"}), -5, "Unknown change type 'x'"),
        (json!([]), json!({"fee_rate": 1, "feeRate": 1}), -8, "Cannot specify both fee_rate"),
        (json!([]), json!({"fee_rate": 1.0001}), -3, "Invalid amount"),
        (json!([]), json!({"conf_target": 1009}), -8, "must be between 1 and 1008"),
        (json!([]), json!({"max_tx_weight": 100}), -4, "must be between 260 and 400000"),
        (json!([]), json!({"max_tx_weight": 500}), -4, "exceeds the maximum weight"),
        (json!([]), json!({"subtractFeeFromOutputs": [0, 0]}), -8, "duplicated position: 0"),
        (json!([]), json!({"feerate": 1}), -3, "Unexpected key feerate"),
        (json!([external]), json!({}), -4, "Not solvable pre-selected input COutPoint("),
        (json!([unknown]), json!({}), -4, "Unable to find UTXO for external input"),
    ] {
        let unfunded = pair.own("createrawtransaction", json!([inputs, {ADDRESS: 0.004}])).await;
        pair.refused("fundrawtransaction", json!([unfunded, options]), code, text).await;
    }

    let unfunded = pair.own("createrawtransaction", json!([[], {ADDRESS: 0.004}])).await;
    let options = json!({"lockUnspents": true, "changePosition": 0});
    pair.same("fundrawtransaction", json!([unfunded, options])).await;
    assert_eq!(pair.same("listlockunspent", json!([])).await, json!([own]));
    pair.refused("lockunspent", json!([false, [own]]), -8, "output already locked").await;
    pair.refused("lockunspent", json!([true, [unknown]]), -8, "unknown transaction").await;
    pair.same("lockunspent", json!([true, [own]])).await;
    pair.refused("lockunspent", json!([true, [own]]), -8, "expected locked output").await;
}

#[tokio::test]
async fn sends_are_chained_replaced_and_abandoned() {
    let mut pair = Pair::with_wallet(&["bech32"]).await;
    let coin = pair.receive("bech32").await;
    for (params, code, text) in [
        (json!([ADDRESS, 1]), -6, "Insufficient funds"),
        (json!([ADDRESS, 0.000_002_93]), -6, "Transaction amount too small"),
        (json!([ADDRESS, 0.000_003, "", "", true]), -6, "too small to send after the fee"),
        (json!(["x", 1]), -5, "Invalid Bitcoin address: x"),
        (json!({"address": ADDRESS, "amount": 0.001, "fee_rate": 0.5}), -6, "(1.000 sat/vB)"),
        (json!({"address": ADDRESS, "amount": 0.001, "avoid_reuse": true}), -4, "avoid reuse"),
    ] {
        pair.refused("sendtoaddress", params, code, text).await;
    }
    let send = |fee_rate: u32, inputs: Value| {
        let options = json!({"locktime": 0, "change_position": 0, "inputs": inputs});
        json!([[{ADDRESS: 0.001}, {"data": "cafe"}], null, null, fee_rate, options])
    };
    let parent = pair.same("send", send(1, json!([]))).await["txid"].take();
    let child = pair.same("send", send(20, json!([]))).await["txid"].take();
    pair.refused("bumpfee", json!([parent]), -8, "has descendants in the wallet").await;
    pair.refused("bumpfee", json!([child, {"fee_rate": 2}]), -8, "Insufficient total fee").await;
    pair.refused("abandontransaction", json!([child]), -5, "not eligible").await;
    pair.same("listunspent", json!([0])).await;

    let rival = pair.same("send", send(100, json!([coin]))).await["txid"].take();
    pair.follow_mempool().await;
    pair.same_but(TIMES, "listtransactions", json!([])).await;
    pair.same("getbalances", json!([])).await;
    pair.same("abandontransaction", json!([parent])).await;
    pair.same_but(TIMES, "gettransaction", json!([child])).await;
    // Core chooses the locktime and the place of the change at random.
    pair.same_but(&["psbt"], "psbtbumpfee", json!([rival])).await;
    pair.same_but(&["psbt"], "psbtbumpfee", json!([rival, {"fee_rate": 150}])).await;
    pair.mine(1).await;
    pair.refused("bumpfee", json!([rival]), -1, "is already spent").await;
    pair.same_but(TIMES, "gettransaction", json!([rival])).await;
    pair.same("getbalances", json!([])).await;
    let many = json!({"amounts": {ADDRESS: 0.001}, "verbose": true});
    pair.same_but(&["txid"], "sendmany", many).await;
    assert_eq!(pair.same("getbalance", json!([])).await, 0.007_844_59);
}

#[tokio::test]
async fn a_psbt_is_the_same_after_each_role() {
    let mut pair = Pair::with_wallet(&ADDRESS_TYPES).await;
    for address_type in ADDRESS_TYPES {
        let input = pair.receive(address_type).await;
        let created = pair.same("createpsbt", json!([[input], {ADDRESS: 0.009}])).await;
        assert_eq!(pair.inspect(&created).await, "updater");
        let updated = pair.same("utxoupdatepsbt", json!([created])).await;
        pair.inspect(&updated).await;
        let bare = json!([updated, false, null, false]);
        pair.same("walletprocesspsbt", bare).await;
        let filled = pair.same("walletprocesspsbt", json!([updated, false])).await["psbt"].take();
        pair.inspect(&filled).await;
        let sign = |sighash, finalizes| json!([updated, true, sighash, true, finalizes]);
        let single = Some("SINGLE|ANYONECANPAY");
        assert_eq!(pair.same("walletprocesspsbt", sign(single, true)).await["complete"], true);
        let other = pair.same("walletprocesspsbt", sign(single, false)).await["psbt"].take();
        pair.same("decodepsbt", json!([other])).await;
        pair.refused("walletprocesspsbt", json!([other]), -22, "sighash value does not match")
            .await;
        let signed = pair.same("walletprocesspsbt", sign(None, false)).await["psbt"].take();
        assert_eq!(pair.inspect(&signed).await, "finalizer");
        let combined = pair.same("combinepsbt", json!([[updated, signed]])).await;
        let finalized = pair.same("finalizepsbt", json!([combined, false])).await["psbt"].take();
        assert_eq!(pair.inspect(&finalized).await, "extractor");
        let hex = pair.same("finalizepsbt", json!([finalized])).await["hex"].take();
        pair.refused("converttopsbt", json!([hex]), -22, "must not have scriptSigs").await;
        assert_eq!(pair.same("converttopsbt", json!([hex, true])).await, created);
        assert_eq!(pair.same("walletprocesspsbt", json!([created])).await["complete"], true);

        let options = json!({"changePosition": 0, "change_type": address_type});
        let params = json!([[input], {ADDRESS: 0.004}, 7, options]);
        let funded = pair.same("walletcreatefundedpsbt", params).await;
        pair.inspect(&funded["psbt"]).await;
    }
    pair.refused("decodepsbt", json!(["?"]), -22, "TX decode failed invalid base64").await;
    pair.refused("combinepsbt", json!([[]]), -8, "Parameter 'txs' cannot be empty").await;
}

#[tokio::test]
async fn a_watch_only_wallet_takes_multisigs_and_addresses() {
    let mut pair = Pair::new().await;
    pair.blank_wallet("w", true).await;
    let multisig =
        |first: String, second: String| format!("wsh(multi(2,{first}/0/*,{second}/0/*))");
    let watched = multisig(public(1).to_string(), public(2).to_string());
    for (descriptor, request, code) in [
        (format!("wpkh({})", master(1)), json!({}), json!(-4)),
        (format!("wpkh({KEY})"), json!({"active": true}), json!(-8)),
        (format!("wpkh({KEY})"), json!({"range": 5}), json!(-8)),
        (format!("wpkh({KEY})"), json!({"internal": true, "label": "x"}), json!(-8)),
        (watched.clone(), json!({"range": [2, 5], "next_index": 6}), json!(-8)),
        (watched.clone(), json!({"active": true}), json!(null)),
        (watched.clone(), json!({"active": true, "range": 5}), json!(-4)),
        (format!("addr({ADDRESS})"), json!({"label": "x"}), json!(null)),
    ] {
        assert_eq!(pair.import(&descriptor, request).await["error"]["code"], code, "{descriptor}");
    }
    pair.same("getaddressinfo", json!([ADDRESS])).await;
    let input = pair.receive("bech32").await;
    pair.same("listunspent", json!([])).await;
    pair.same("listdescriptors", json!([])).await;
    pair.refused("listdescriptors", json!([true]), -4, "Can't get descriptor string.").await;
    pair.refused("sendtoaddress", json!([ADDRESS, 0.001]), -4, "Private keys are disabled").await;

    let options = json!({"subtractFeeFromOutputs": [0], "fee_rate": 4});
    let params = json!([[input], {ADDRESS: 0.01}, 0, options]);
    let mut psbt = pair.same("walletcreatefundedpsbt", params).await["psbt"].take();
    for (descriptor, next) in [
        (multisig(master(1).to_string(), public(2).to_string()), "signer"),
        (multisig(public(1).to_string(), master(2).to_string()), "extractor"),
    ] {
        let params = json!([psbt, [{"desc": descriptor, "range": 1}]]);
        psbt = pair.same("descriptorprocesspsbt", params).await["psbt"].take();
        assert_eq!(pair.inspect(&psbt).await, next);
    }
}

impl Pair {
    /// Waits until bitcoind's wallets have heard of its mempool, which they do in the background.
    async fn follow_mempool(&self) {
        if let Some(core) = self.core() {
            core.result("/", "syncwithvalidationinterfacequeue", &json!([])).await;
        }
    }
}
