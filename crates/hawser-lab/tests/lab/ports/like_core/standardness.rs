//! Which single transactions the mempool takes.

use ::bitcoin::hashes::Hash;
use ::bitcoin::script::{Builder, PushBytesBuf};
use ::bitcoin::secp256k1::constants::CURVE_ORDER;
use ::bitcoin::secp256k1::{Message, Scalar, Secp256k1, SecretKey, ecdsa};
use ::bitcoin::sighash::SighashCache;
use ::bitcoin::taproot::{LeafVersion, TaprootBuilder};
use ::bitcoin::{EcdsaSighashType, PublicKey, WPubkeyHash};

use super::*;

const REST: u64 = COIN - 100_000;

fn pushes(items: &[&[u8]]) -> ScriptBuf {
    let push = |script: Builder, item: &&[u8]| {
        script.push_slice(PushBytesBuf::try_from(item.to_vec()).unwrap())
    };
    items.iter().fold(Builder::new(), push).into_script()
}

/// A spend of `coin` with this input script and witness.
fn unlocking(coin: OutPoint, script_sig: ScriptBuf, witness: &[&[u8]]) -> Transaction {
    let mut tx = spend(&[coin], &[REST]);
    (tx.input[0].script_sig, tx.input[0].witness) = (script_sig, Witness::from_slice(witness));
    tx
}

fn paying(coin: OutPoint, outputs: Vec<TxOut>) -> Transaction {
    Transaction { output: outputs, ..spend(&[coin], &[]) }
}

fn multisig(keys: usize) -> ScriptBuf {
    script(&format!("51{}{:x}ae", format!("21{KEY}").repeat(keys), 0x50 + keys))
}

#[tokio::test]
async fn a_malformed_or_premature_transaction_has_cores_reason() {
    let mut pair = Pair::new().await;
    let [coin] = pair.coins().await;
    let most = Amount::MAX_MONEY.to_sat();
    let locked = Transaction {
        lock_time: absolute::LockTime::from_consensus(500),
        ..spend(&[coin], &[REST])
    };
    let mut young = spend(&[coin], &[REST]);
    young.input[0].sequence = Sequence::from_height(5);
    let tip = pair.mine(1).await;
    let reward = pair.own("getblock", json!(tip)).await["tx"][0].as_str().unwrap().parse().unwrap();
    for (tx, reason) in [
        (spend(&[coin], &[]), "bad-txns-vout-empty"),
        (spend(&[coin], &[u64::MAX]), "bad-txns-vout-negative"),
        (spend(&[coin], &[most + 1]), "bad-txns-vout-toolarge"),
        (spend(&[coin], &[most, most]), "bad-txns-txouttotal-toolarge"),
        (spend(&[coin, coin], &[REST]), "bad-txns-inputs-duplicate"),
        (spend(&[coin, OutPoint::null()], &[REST]), "bad-txns-prevout-null"),
        (unlocking(OutPoint::null(), script("5151"), &[]), "coinbase"),
        (spend(&[coin], &[COIN + 1]), "bad-txns-in-belowout"),
        (locked, "non-final"),
        (young, "non-BIP68-final"),
        (spend(&[OutPoint::new(reward, 0)], &[REST]), "bad-txns-premature-spend-of-coinbase"),
        (unlocking(coin, ScriptBuf::new(), &[&[0x52]]), "mempool-script-verify-flag-failed"),
        (spend(&[coin], &[COIN - 9]), "min relay fee not met, 9 < 10"),
    ] {
        pair.rejects(&tx, reason).await;
    }
    pair.accepts(&spend(&[coin], &[COIN - 10])).await;
}

#[tokio::test]
async fn the_form_and_the_outputs_must_be_standard() {
    let mut pair = Pair::new().await;
    let [coin, other] = pair.coins().await;
    let data = |bytes: usize| {
        pay(0, ScriptBuf::new_op_return(PushBytesBuf::try_from(vec![7; bytes]).unwrap()))
    };
    for (tx, reason) in [
        (with_version(0, spend(&[coin], &[REST])), "version"),
        (with_version(4, spend(&[coin], &[REST])), "version"),
        (spend(&[coin], &[330; 2_400]), "tx-size"),
        (paying(coin, vec![pay(0, script("6a025151"))]), "tx-size-small"),
        (unlocking(coin, pushes(&[&[7; 500][..]; 4]), &[]), "scriptsig-size"),
        (unlocking(coin, script("61"), &[]), "scriptsig-not-pushonly"),
        (paying(coin, vec![pay(REST, script("5151515151"))]), "scriptpubkey"),
        (paying(coin, vec![pay(REST, script("0003010203"))]), "scriptpubkey"),
        (paying(coin, vec![pay(0, script("6a61616161"))]), "scriptpubkey"),
        (paying(coin, vec![pay(REST, multisig(4))]), "scriptpubkey"),
        (spend(&[coin], &[REST, 329]), "dust, tx with dust output must be 0-fee"),
        (spend(&[coin], &[COIN - 2, 1, 1]), "dust"),
        (paying(coin, vec![pay(239, script("51024e73")), pay(REST, anyone())]), "dust"),
        (paying(coin, vec![pay(1_000, multisig(1)); 201]), "bad-txns-too-many-sigops, 16080"),
    ] {
        pair.rejects(&tx, reason).await;
    }
    let every_type = vec![
        pay(330, anyone()),
        pay(240, script("51024e73")),
        pay(1_000, script("5202abcd")),
        pay(1_000, multisig(3)),
        pay(1_000, script(&format!("21{KEY}ac"))),
        data(5_000),
        data(90),
    ];
    pair.accepts(&paying(coin, every_type)).await;
    // Its signature checks count for more than its bytes.
    let checks = paying(other, vec![pay(1_000, multisig(1)); 10]);
    let verdict = pair.same("testmempoolaccept", json!([hexes(&[&checks])])).await;
    assert_eq!(verdict[0]["vsize"], 4_000);
}

#[tokio::test]
async fn inputs_and_witnesses_must_be_standard() {
    let mut pair = Pair::new().await;
    let (dropping, long) = (
        script("7551"),
        script(&format!("{}51", format!("4d0002{}75", "07".repeat(512)).repeat(7))),
    );
    let (many_checks, future) =
        (script(&format!("0063{}6851", "ac".repeat(16))), script("5202abcd"));
    let (separated, reserved) = (script("ab51"), script("b051"));
    let [bare, unknown, checks, anchor, drops, large, wrapped, separator, nop, plain] = pair
        .fund([
            script("51"),
            future.clone(),
            many_checks.to_p2sh(),
            script("51024e73"),
            dropping.to_p2wsh(),
            long.to_p2wsh(),
            future.to_p2sh(),
            separated.to_p2sh(),
            reserved.to_p2wsh(),
            dropping.to_p2sh(),
        ])
        .await;
    let none = ScriptBuf::new;
    let redeeming = |coin, script: &ScriptBuf| unlocking(coin, pushes(&[script.as_bytes()]), &[]);
    let too_many: Vec<&[u8]> = [&[7][..]; 101].into_iter().chain([dropping.as_bytes()]).collect();
    for (tx, reason) in [
        (unlocking(bare, none(), &[]), "bad-txns-nonstandard-inputs"),
        (unlocking(unknown, none(), &[]), "bad-txns-nonstandard-inputs"),
        (redeeming(checks, &many_checks), "bad-txns-nonstandard-inputs"),
        (unlocking(anchor, none(), &[&[1]]), "bad-witness-nonstandard"),
        (unlocking(drops, none(), &[&[7; 81], dropping.as_bytes()]), "bad-witness-nonstandard"),
        (unlocking(drops, none(), &too_many), "bad-witness-nonstandard"),
        (unlocking(large, none(), &[long.as_bytes()]), "bad-witness-nonstandard"),
        (unlocking(plain, script("51027551"), &[&[1]]), "bad-witness-nonstandard"),
        (redeeming(wrapped, &future), "(Witness version reserved for soft-fork upgrades)"),
        (redeeming(separator, &separated), "(Using OP_CODESEPARATOR in non-witness script)"),
        (unlocking(nop, none(), &[reserved.as_bytes()]), "(NOPx reserved for soft-fork upgrades)"),
        (unlocking(plain, script("0101027551"), &[]), "(Data push larger than necessary)"),
    ] {
        pair.rejects(&tx, reason).await;
    }
    pair.accepts(&unlocking(anchor, none(), &[])).await;
    pair.accepts(&unlocking(drops, none(), &[&[7; 80], dropping.as_bytes()])).await;
    pair.accepts(&unlocking(plain, script("51027551"), &[])).await;
}

#[tokio::test]
async fn a_taproot_spend_uses_nothing_that_is_reserved() {
    let mut pair = Pair::new().await;
    let (secp, key) = (Secp256k1::new(), KEY[2..].parse().unwrap());
    let future = LeafVersion::from_consensus(0xc2).unwrap();
    let leaves = [("7551", LeafVersion::TapScript), ("50", LeafVersion::TapScript), ("51", future)];
    let leaves = leaves.map(|(hex, version)| {
        let leaf = (script(hex), version);
        let tree = TaprootBuilder::new().add_leaf_with_ver(0, leaf.0.clone(), version).unwrap();
        let tree = tree.finalize(&secp, key).unwrap();
        let control = tree.control_block(&leaf).unwrap().serialize();
        (ScriptBuf::new_p2tr_tweaked(tree.output_key()), leaf.0.into_bytes(), control)
    });
    let coins = pair.fund(leaves.clone().map(|it| it.0)).await;
    let by_leaf = |leaf: usize, before: &[&[u8]], after: &[&[u8]]| {
        let witness = [before, &[&leaves[leaf].1[..], &leaves[leaf].2[..]], after].concat();
        unlocking(coins[leaf], ScriptBuf::new(), &witness)
    };
    pair.rejects(&by_leaf(0, &[&[7]], &[&[0x50]]), "bad-witness-nonstandard").await;
    pair.rejects(&by_leaf(0, &[&[7; 81]], &[]), "bad-witness-nonstandard").await;
    pair.rejects(&by_leaf(1, &[], &[]), "(OP_SUCCESSx reserved for soft-fork upgrades)").await;
    pair.rejects(&by_leaf(2, &[], &[]), "(Taproot version reserved for soft-fork upgrades)").await;
    pair.accepts(&by_leaf(0, &[&[7; 80]], &[])).await;
}

/// The same signature with its other, high, S.
fn with_high_s(signature: ecdsa::Signature) -> ecdsa::Signature {
    let mut bytes = signature.serialize_compact();
    let mut minus_one = CURVE_ORDER;
    minus_one[31] -= 1;
    let high = SecretKey::from_slice(&bytes[32..])
        .unwrap()
        .mul_tweak(&Scalar::from_be_bytes(minus_one).unwrap());
    bytes[32..].copy_from_slice(&high.unwrap().secret_bytes());
    ecdsa::Signature::from_compact(&bytes).unwrap()
}

#[tokio::test]
async fn signatures_and_keys_have_their_one_encoding() {
    let mut pair = Pair::new().await;
    let (secp, secret) = (Secp256k1::new(), SecretKey::from_slice(&[1; 32]).unwrap());
    let key = PublicKey::new(secret.public_key(&secp));
    let long_key = key.inner.serialize_uncompressed();
    let legacy_script = ScriptBuf::new_p2pkh(&key.pubkey_hash());
    let long_script = ScriptBuf::new_p2wpkh(&WPubkeyHash::hash(&long_key));
    let [legacy, uncompressed] = pair.fund([legacy_script.clone(), long_script.clone()]).await;
    let sign = |digest| secp.sign_ecdsa(&Message::from_digest(digest), &secret);
    let signed = |hash_type: u8,
                  alter: fn(ecdsa::Signature) -> ecdsa::Signature,
                  extra: &[&[u8]]| {
        let unsigned = SighashCache::new(spend(&[legacy], &[REST]));
        let digest = unsigned.legacy_signature_hash(0, &legacy_script, hash_type.into()).unwrap();
        let signature =
            [&alter(sign(digest.to_byte_array())).serialize_der()[..], &[hash_type]].concat();
        unlocking(legacy, pushes(&[extra, &[&signature[..], &key.to_bytes()[..]]].concat()), &[])
    };
    pair.rejects(&signed(1, with_high_s, &[]), "S value is unnecessarily high").await;
    pair.rejects(&signed(5, |it| it, &[]), "Signature hash type missing or not understood").await;
    pair.rejects(&signed(1, |it| it, &[&[77]]), "Stack size must be exactly one").await;
    let good = signed(0x81, |it| it, &[]);
    pair.accepts(&good).await;
    let decoded = pair.same("decoderawtransaction", json!(hexes(&[&good]))).await;
    assert!(
        decoded["vin"][0]["scriptSig"]["asm"].as_str().unwrap().contains("[ALL|ANYONECANPAY] 03")
    );

    let digest = SighashCache::new(spend(&[uncompressed], &[REST]))
        .p2wpkh_signature_hash(0, &long_script, Amount::from_sat(COIN), EcdsaSighashType::All)
        .unwrap();
    let signature = [&sign(digest.to_byte_array()).serialize_der()[..], &[1]].concat();
    let tx = unlocking(uncompressed, ScriptBuf::new(), &[&signature, &long_key]);
    pair.rejects(&tx, "Using non-compressed keys in segwit").await;
}

#[tokio::test]
async fn a_client_is_guarded_against_its_own_fee_and_burn() {
    let mut pair = Pair::new().await;
    let [coin, other] = pair.coins().await;
    let costly = spend(&[coin], &[1_000]);
    let hex = serialize_hex(&costly);
    pair.refused("sendrawtransaction", json!([hex]), -25, "Fee exceeds maximum").await;
    pair.refused("sendrawtransaction", json!([hex, 1]), -8, "1BTC/kvB").await;
    let child = spend(&[output(&costly, 0)], &[500]);
    let verdicts = pair.same("testmempoolaccept", json!([hexes(&[&costly, &child])])).await;
    assert_eq!(
        (&verdicts[0]["reject-reason"], &verdicts[1]["allowed"]),
        (&json!("max-fee-exceeded"), &Value::Null)
    );
    let package = pair.same("submitpackage", json!([[hex]])).await;
    assert_eq!(
        package["tx-results"][costly.compute_wtxid().to_string()]["error"],
        "max feerate exceeded"
    );
    pair.same("sendrawtransaction", json!({"args": [hex], "maxfeerate": 0})).await;

    let burning = serialize_hex(&paying(other, vec![pay(REST, script("6a0401020304"))]));
    pair.refused("sendrawtransaction", json!([burning]), -25, "maxburnamount").await;
    pair.refused("submitpackage", json!([[burning], 0.1, 0.008]), -25, "maxburnamount").await;
    pair.same("sendrawtransaction", json!([burning, 0.1, "0.009"])).await;
    assert_eq!(
        pair.same_but(&["usage", "unbroadcastcount"], "getmempoolinfo", json!([])).await["size"],
        2
    );
}
