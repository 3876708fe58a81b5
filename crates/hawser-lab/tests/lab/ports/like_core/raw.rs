//! Building and decoding transactions, scripts and addresses.

use super::*;

#[tokio::test]
async fn a_transaction_is_built_as_it_is_described() {
    let mut pair = Pair::new().await;
    let txid = "11".repeat(32);
    let inputs = json!([{"txid": txid, "vout": 1, "amount": 5}]);
    let outputs = json!([{ADDRESS: "0.5"}, {"data": "cafe"}]);
    for (params, version, sequence) in [
        (json!([inputs, outputs]), 2, 0xffff_fffd_u32),
        (json!([inputs, {ADDRESS: 0.5}, 7, false]), 2, 0xffff_fffe),
        (
            json!({"inputs": inputs, "outputs": outputs, "replaceable": false, "version": 3}),
            3,
            u32::MAX,
        ),
        (json!([[{"txid": txid, "vout": 0, "sequence": 9}], outputs]), 2, 9),
    ] {
        let hex = pair.same("createrawtransaction", params).await;
        let tx = pair.same("decoderawtransaction", json!([hex])).await;
        let found = (&tx["version"], &tx["vin"][0]["sequence"], &tx["vout"][0]["value"]);
        assert_eq!(found, (&json!(version), &json!(sequence), &json!(0.5)));
    }

    let unfunded = pair.same("createrawtransaction", json!([[], {ADDRESS: 1}])).await;
    assert_eq!(pair.same("decoderawtransaction", json!([unfunded])).await["size"], 41);
    pair.refused("decoderawtransaction", json!([unfunded, true]), -22, "TX decode failed").await;
    pair.refused("sendrawtransaction", json!([unfunded]), -22, "at least one input").await;
    for (params, code, text) in [
        (json!([[{"txid": txid}], {}]), -8, "missing vout key"),
        (json!([[{"txid": txid, "vout": -1}], {}]), -8, "vout cannot be negative"),
        (
            json!([[{"txid": txid, "vout": 0, "sequence": -1}], {}]),
            -8,
            "sequence number is out of range",
        ),
        (json!([[{"txid": txid, "vout": 0, "sequence": u32::MAX}], {}, 0, true]), -8, "contradict"),
        (json!([[], [{ADDRESS: 1}, {ADDRESS: 2}]]), -8, "duplicated address"),
        (json!([[], [{"data": "00"}, {"data": "01"}]]), -8, "duplicate key: data"),
        (json!([[], [{"data": "00", ADDRESS: 1}]]), -8, "exactly one key"),
        (json!([[], {"data": "xy"}]), -8, "Data must be hexadecimal"),
        (json!([[], {"nobody": 1}]), -5, "Invalid Bitcoin address: nobody"),
        (json!([[], {ADDRESS: -1}]), -3, "Amount out of range"),
        (json!([[], {ADDRESS: "one"}]), -3, "Invalid amount"),
        (json!([[], "x"]), -3, ""),
        (json!([[], {}, -1]), -8, "locktime out of range"),
        (json!([[], {}, 0, true, 4]), -8, "version out of range"),
        (json!([[]]), -1, "createrawtransaction"),
    ] {
        pair.refused("createrawtransaction", params, code, text).await;
    }
}

#[tokio::test]
async fn scripts_have_cores_types_descriptors_and_assembly() {
    let mut pair = Pair::new().await;
    let (hash, x) = ("ab".repeat(20), &KEY[2..]);
    for (hex, form, descriptor) in [
        (format!("21{KEY}ac"), "pubkey", "pk("),
        (format!("76a914{hash}88ac"), "pubkeyhash", "addr(m"),
        (format!("a914{hash}87"), "scripthash", "addr(2"),
        (format!("5121{KEY}51ae"), "multisig", "multi(1,"),
        (format!("0014{hash}"), "witness_v0_keyhash", "addr(bcrt1q"),
        (format!("0020{x}"), "witness_v0_scripthash", "addr(bcrt1q"),
        (format!("5120{x}"), "witness_v1_taproot", "rawtr("),
        (format!("5120{}", "00".repeat(32)), "witness_v1_taproot", "addr(bcrt1p"),
        ("51024e73".into(), "anchor", "addr(bcrt1pfeesnyr2tx)"),
        ("5202abcd".into(), "witness_unknown", "addr(bcrt1z"),
        ("6a02cafe".into(), "nulldata", "raw("),
        (format!("21{KEY}ad029000b2"), "nonstandard", "raw("),
        (String::new(), "nonstandard", "raw()"),
    ] {
        let decoded = pair.same("decodescript", json!([hex])).await;
        assert_eq!(decoded["type"], form);
        assert!(decoded["desc"].as_str().unwrap().starts_with(descriptor), "{decoded}");
        if let Some(address) = decoded["address"].as_str() {
            assert_eq!(pair.same("validateaddress", json!([address])).await["scriptPubKey"], hex);
        }
    }
    let decoded =
        pair.same("decodescript", json!(["004f60018102e803050102030405b1b2b0babbff4c"])).await;
    let asm = "0 -1 16 -1 1000 0102030405 OP_CHECKLOCKTIMEVERIFY OP_CHECKSEQUENCEVERIFY OP_NOP1 \
        OP_CHECKSIGADD OP_UNKNOWN OP_INVALIDOPCODE [error]";
    assert_eq!((&decoded["asm"], &decoded["p2sh"]), (&json!(asm), &Value::Null));

    let own = pair.same("validateaddress", json!([ADDRESS.to_uppercase()])).await;
    assert_eq!((&own["address"], &own["witness_version"]), (&json!(ADDRESS), &json!(0)));
    let mainnet = json!(["bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"]);
    assert_eq!(pair.same("validateaddress", mainnet).await["isvalid"], false);
    pair.refused("decodescript", json!(["xy"]), -8, "must be hexadecimal").await;
}
