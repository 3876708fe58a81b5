//! PSBTs, from their creation to a transaction that the chain takes.

use super::*;

impl Client {
    async fn next_role(&self, psbt: &Value) -> Value {
        self.ok("analyzepsbt", json!([psbt])).await["next"].take()
    }
}

#[tokio::test]
async fn a_psbt_with_every_type_of_input_goes_through_each_role() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &ADDRESS_TYPES).await;
    let coins = wallet.get("listunspent").await;
    let created = own.ok("createpsbt", json!([coins, {OUTSIDE: 3.9999}])).await;
    let raw = own.ok("createrawtransaction", json!([coins, {OUTSIDE: 3.9999}])).await;
    assert_eq!(own.ok("converttopsbt", json!([raw])).await, created);
    assert_eq!(own.next_role(&created).await, "updater");
    assert_eq!(own.ok("decodepsbt", json!([created])).await["fee"], Value::Null);

    let updated = own.ok("utxoupdatepsbt", json!([created])).await;
    assert_eq!(own.ok("decodepsbt", json!([updated])).await["fee"], 0.0001);
    assert_eq!(own.ok("finalizepsbt", json!([updated])).await["complete"], false);
    let signed = wallet.ok("walletprocesspsbt", json!({"psbt": updated, "finalize": false})).await;
    assert_eq!((keys(&signed), &signed["complete"]), ("psbt complete".into(), &json!(false)));
    assert_eq!(own.next_role(&signed["psbt"]).await, "finalizer");
    let finalized = own.ok("finalizepsbt", json!([signed["psbt"], false])).await["psbt"].take();
    assert_eq!(own.next_role(&finalized).await, "extractor");

    let hex = own.ok("finalizepsbt", json!([finalized])).await["hex"].take();
    assert_eq!(wallet.ok("signrawtransactionwithwallet", json!([raw])).await["hex"], hex);
    own.ok("sendrawtransaction", json!([hex])).await;
    assert_eq!(wallet.balances().await, [0, 0]);
}

#[tokio::test]
async fn two_signers_spend_from_a_multisig_that_neither_watches() {
    let (_bench, own) = Client::funded().await;
    let signers = [own.create("a").await, own.create("b").await];
    let mut keys = Vec::new();
    for signer in &signers {
        keys.push(signer.bech32_descriptor(false).await.replace("wpkh(", "").replace(')', ""));
    }
    let [a, b] = &keys[..] else { panic!() };
    let multisigs = [
        ("bech32", format!("wsh(sortedmulti(2,{a},{b}))")),
        ("p2sh-segwit", format!("sh(wsh(multi(2,{a},{b})))")),
        // The internal key is BIP 341's, which nobody can sign with.
        ("bech32m", format!("tr({NO_KEY},multi_a(2,{a},{b}))")),
    ];
    for (address_type, descriptor) in multisigs {
        let shared = own.create_watch_only(address_type).await;
        shared.import(&descriptor, json!({"active": true})).await;
        own.ok("sendtoaddress", json!([shared.address(address_type).await, 1])).await;
        own.mine().await;
        let options = json!({"subtractFeeFromOutputs": [0]});
        let funded =
            shared.ok("walletcreatefundedpsbt", json!([[], {OUTSIDE: 1}, 0, options])).await;
        let mut halves = Vec::new();
        for signer in &signers {
            let mut half = signer.ok("walletprocesspsbt", json!([funded["psbt"]])).await;
            assert_eq!(half["complete"], false, "{descriptor}");
            halves.push(half["psbt"].take());
        }
        let combined = own.ok("combinepsbt", json!([halves])).await;
        let hex = own.ok("finalizepsbt", json!([combined])).await["hex"].take();
        own.ok("sendrawtransaction", json!([hex])).await;
        assert_eq!(shared.balances().await, [0, 0]);
    }
}

const NO_KEY: &str = "50929b74c1a04954b78b4b6035e97a5e078a5a0f28ec96d547bfee9ace803ac0";

#[tokio::test]
async fn joined_psbts_are_signed_by_a_wallet_and_by_a_descriptor() {
    let (_bench, own) = Client::funded().await;
    let wallets = [own.with_coins("a", &["bech32"]).await, own.with_coins("b", &["bech32"]).await];
    let mut parts = Vec::new();
    for wallet in &wallets {
        let funded = wallet.ok("walletcreatefundedpsbt", json!([[], {OUTSIDE: 0.5}])).await;
        parts.push(funded["psbt"].clone());
    }
    own.refused("joinpsbts", json!([[parts[0], parts[0]]]), -8, "exists in multiple PSBTs").await;
    own.refused("combinepsbt", json!([parts]), -8, "different transactions").await;
    let joined = own.ok("joinpsbts", json!([parts])).await;
    let analysis = own.ok("analyzepsbt", json!([joined])).await;
    assert_eq!(pick(&analysis, "next estimated_vsize fee"), json!(["signer", 270, 0.000_002_82]));

    let half = wallets[0].ok("walletprocesspsbt", json!([joined, true, "ALL|ANYONECANPAY"])).await;
    let descriptors = json!([{"desc": wallets[1].bech32_descriptor(true).await, "range": 5}]);
    own.refused("descriptorprocesspsbt", json!([half["psbt"], descriptors]), -22, "sighash").await;
    let params = json!([half["psbt"], descriptors, "ALL|ANYONECANPAY"]);
    let whole = own.ok("descriptorprocesspsbt", params).await;
    let txid = own.ok("sendrawtransaction", json!([whole["hex"]])).await;

    wallets[0].refused("bumpfee", json!([txid]), -4, "don't belong to this wallet").await;
    let bumped = wallets[0].ok("psbtbumpfee", json!({"txid": txid, "fee_rate": 10})).await;
    assert_eq!([sats(&bumped["origfee"]), sats(&bumped["fee"])], [282, 2710]);
}

#[tokio::test]
async fn a_damaged_psbt_is_refused_by_every_method() {
    let (_bench, own) = Client::funded().await;
    let good = own.ok("walletcreatefundedpsbt", json!([[], {OUTSIDE: 1}])).await["psbt"].take();
    let base64 = base64::engine::general_purpose::STANDARD;
    let bytes = base64.decode(good.as_str().unwrap()).unwrap();
    // The index of the output that the first input spends follows 13 bytes of headers and its txid.
    let mut out_of_range = bytes.clone();
    out_of_range[13 + 32] = 200;
    let damaged = [&bytes[..bytes.len() / 2], &[&bytes[..], &[0]].concat(), &out_of_range];
    for psbt in damaged.map(|bytes| base64.encode(bytes)).into_iter().chain(["?".into()]) {
        for method in
            "decodepsbt analyzepsbt finalizepsbt utxoupdatepsbt walletprocesspsbt".split(' ')
        {
            own.refused(method, json!([psbt]), -22, "TX decode failed").await;
        }
    }
}

#[tokio::test]
async fn a_transaction_too_heavy_for_the_mempool_is_not_signed() {
    let (_bench, own) = Client::funded().await;
    let inputs: Value =
        (0..2500).map(|vout| json!({"txid": "11".repeat(32), "vout": vout})).collect();
    let raw = own.ok("createrawtransaction", json!([inputs, {OUTSIDE: 1}])).await;
    for method in ["signrawtransactionwithwallet", "converttopsbt"] {
        own.refused(method, json!([raw]), -8, "may weigh at most 400000").await;
    }
}
