//! Transactions together: chains, replacements, packages, and what the mempool says of them.

use super::*;

/// The fields of a mempool entry that depend on when it came, or on having peers.
const VARYING: [&str; 2] = ["time", "unbroadcast"];

fn truc(inputs: &[OutPoint], outputs: &[u64]) -> Transaction {
    with_version(3, spend(inputs, outputs))
}

impl Pair {
    /// The message for a package, and the error of each member that has one.
    async fn package(&mut self, txs: &[&Transaction]) -> Vec<String> {
        let result = self.same("submitpackage", json!([hexes(txs)])).await;
        let errors =
            txs.iter().map(|tx| &result["tx-results"][tx.compute_wtxid().to_string()]["error"]);
        let texts = [&result["package_msg"]].into_iter().chain(errors).filter_map(Value::as_str);
        texts.map(|text| text.split(',').next().unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn entries_tell_their_relatives() {
    let mut pair = Pair::new().await;
    let [coin] = pair.coins().await;
    let parent = spend(&[coin], &[COIN - 1_000]);
    let child = spend(&[output(&parent, 0)], &[COIN - 3_000]);
    let [parent_id, child_id] = [&parent, &child].map(|tx| tx.compute_txid().to_string());
    let before = pair.same("getrawmempool", json!([false, true])).await;
    pair.accepts(&parent).await;
    pair.accepts(&child).await;
    pair.own("generateblock", json!([ADDRESS, []])).await;
    pair.submit_blocks().await;

    let after = pair.same("getrawmempool", json!([false, true])).await;
    assert_eq!(after["txids"], json!([parent_id, child_id]));
    assert_eq!(after["mempool_sequence"], before["mempool_sequence"].as_u64().unwrap() + 2);
    let all = pair.same_but(&VARYING, "getrawmempool", json!([true])).await;
    assert_eq!(all[&child_id]["fees"]["ancestor"], 0.000_03);
    assert_eq!(all[&child_id]["height"], pair.height().await - 1);
    assert_eq!(
        pair.same_but(&VARYING, "getmempoolentry", json!([parent_id])).await,
        all[&parent_id]
    );
    assert_eq!(pair.same("getmempoolancestors", json!([child_id])).await, json!([parent_id]));
    let descendants =
        pair.same_but(&VARYING, "getmempooldescendants", json!([parent_id, true])).await;
    assert_eq!(descendants, json!({&child_id: all[&child_id]}));
    let asked = json!([[{"txid": parent_id, "vout": 0}, {"txid": child_id, "vout": 0}]]);
    assert_eq!(pair.same("gettxspendingprevout", asked).await[0]["spendingtxid"], child_id);
    assert_eq!(pair.same("gettxout", json!([parent_id, 0])).await, Value::Null);
    assert_eq!(pair.same("gettxout", json!([child_id, 0])).await["confirmations"], 0);
    assert_eq!(pair.same("gettxout", json!([coin.txid, 0, false])).await["value"], 0.01);
    for (method, params, code) in [
        ("getrawmempool", json!([true, true]), -8),
        ("getmempoolentry", json!([coin.txid]), -5),
        ("gettxspendingprevout", json!([[]]), -8),
        ("gettxspendingprevout", json!([[{"txid": parent_id, "vout": -1}]]), -8),
        ("gettxspendingprevout", json!([[{"txid": parent_id, "vout": 0, "n": 0}]]), -3),
        ("estimatesmartfee", json!([6, "fast"]), -8),
        ("estimatesmartfee", json!([0]), -8),
    ] {
        pair.refused(method, params, code, "").await;
    }
}

#[tokio::test]
async fn a_known_transaction_is_told_by_where_it_is() {
    let mut pair = Pair::new().await;
    let [coin] = pair.coins().await;
    let tx = spend(&[coin], &[COIN - 1_000]);
    let child = spend(&[output(&tx, 0)], &[COIN - 2_000]);
    let mut malleated = tx.clone();
    malleated.input[0].witness = Witness::from_slice(&[[7], [0x51]]);
    let reason = async |pair: &mut Pair, tx| {
        pair.same("testmempoolaccept", json!([hexes(&[tx])])).await[0]["reject-reason"].take()
    };
    assert_eq!(reason(&mut pair, &child).await, "missing-inputs");
    pair.accepts(&tx).await;
    assert_eq!(reason(&mut pair, &tx).await, "txn-already-in-mempool");
    assert_eq!(reason(&mut pair, &malleated).await, "txn-same-nonwitness-data-in-mempool");
    assert_eq!(pair.package(&[&malleated]).await, ["success"]);
    pair.same("sendrawtransaction", json!(hexes(&[&tx]))).await;
    pair.mine(1).await;
    assert_eq!(reason(&mut pair, &tx).await, "txn-already-known");
    pair.refused("sendrawtransaction", json!(hexes(&[&tx])), -27, "already in utxo set").await;
    pair.accepts(&child).await;
    pair.mine(1).await;
    pair.refused("sendrawtransaction", json!(hexes(&[&tx])), -25, "bad-txns-inputs-missingorspent")
        .await;
}

#[tokio::test]
async fn a_replacement_pays_more_and_adds_no_unconfirmed_input() {
    let mut pair = Pair::new().await;
    let [coin, other] = pair.coins().await;
    let original = spend(&[coin], &[COIN - 1_000]);
    let child = spend(&[output(&original, 0)], &[COIN - 3_000]);
    let bystander = spend(&[other], &[COIN - 1_000]);
    for tx in [&original, &child, &bystander] {
        pair.accepts(tx).await;
    }
    for (tx, reason) in [
        (
            spend(&[coin], &[COIN - 999]),
            "new feerate 0.00010406 BTC/kvB <= old feerate 0.00010416 BTC/kvB",
        ),
        (spend(&[coin], &[COIN - 2_000]), "less fees than conflicting txs; 0.00002 < 0.00003"),
        (spend(&[coin], &[COIN - 3_000]), "not enough additional fees to relay; 0.00 < 0.0000001"),
        (
            spend(&[coin, output(&bystander, 0)], &[2 * COIN - 9_000]),
            "replacement-adds-unconfirmed",
        ),
        (
            spend(&[coin, output(&original, 0)], &[2 * COIN - 9_000]),
            "bad-txns-spends-conflicting-tx",
        ),
    ] {
        pair.rejects(&tx, reason).await;
    }
    let replacement = spend(&[coin], &[COIN - 3_010]);
    let result = pair.same("submitpackage", json!([hexes(&[&replacement])])).await;
    assert_eq!(result["replaced-transactions"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn unconfirmed_relatives_are_limited() {
    let mut pair = Pair::new().await;
    let [coin, other] = pair.coins().await;
    let mut tx = spend(&[coin], &[COIN - 1_000]);
    for count in 2..=26 {
        pair.accepts(&tx).await;
        tx = spend(&[output(&tx, 0)], &[COIN - 1_000 * count]);
    }
    pair.rejects(&tx, "too-long-mempool-chain, too many unconfirmed ancestors [limit: 25]").await;

    // One small child past the limit is let in, for a channel's second anchor.
    let parent = spend(&[other], &[10_000; 26]);
    pair.accepts(&parent).await;
    for index in 0..25 {
        pair.accepts(&spend(&[output(&parent, index)], &[9_000])).await;
    }
    pair.rejects(&spend(&[output(&parent, 25)], &[9_000]), "too many descendants").await;
    pair.accepts(&spend(&[output(&parent, 0)], &[8_000])).await;
}

#[tokio::test]
async fn a_truc_transaction_has_one_small_truc_child() {
    let mut pair = Pair::new().await;
    let [coin, other, large] = pair.coins().await;
    let (parent, plain) = (truc(&[coin], &[400_000; 2]), spend(&[other], &[400_000]));
    let child = truc(&[output(&parent, 0)], &[399_000]);
    pair.accepts(&parent).await;
    pair.accepts(&plain).await;
    pair.rejects(&truc(&[large], &[330; 240]), "is too big").await;
    pair.rejects(&spend(&[output(&parent, 0)], &[399_000]), "cannot spend from version=3").await;
    pair.rejects(&truc(&[output(&plain, 0)], &[399_000]), "cannot spend from non-version=3").await;
    pair.rejects(&truc(&[output(&parent, 0)], &[15_000; 25]), "version=3 child").await;
    pair.accepts(&child).await;
    pair.rejects(&truc(&[output(&child, 0)], &[398_000]), "too many ancestors").await;
    pair.rejects(
        &truc(&[output(&parent, 1)], &[399_500]),
        "insufficient fee (including sibling eviction)",
    )
    .await;
    pair.accepts(&truc(&[output(&parent, 1)], &[398_000])).await;
    pair.refused("getmempoolentry", json!([child.compute_txid()]), -5, "not in mempool").await;
}

#[tokio::test]
async fn a_child_pays_for_a_truc_parent_and_spends_its_dust() {
    let mut pair = Pair::new().await;
    let [coin, other] = pair.coins().await;
    let free = spend(&[other], &[COIN]);
    let failed = ["transaction failed", "min relay fee not met", "bad-txns-inputs-missingorspent"];
    assert_eq!(pair.package(&[&free, &spend(&[output(&free, 0)], &[COIN - 1_000])]).await, failed);

    let parent = truc(&[coin], &[COIN, 0]);
    let both = [output(&parent, 0), output(&parent, 1)];
    pair.rejects(&parent, "min relay fee not met").await;
    let leaves_dust = pair.package(&[&parent, &truc(&both[..1], &[COIN - 1_000])]).await;
    assert_eq!(leaves_dust, ["unspent-dust", "min relay fee not met", "missing-ephemeral-spends"]);
    assert_eq!(
        pair.package(&[&parent, &truc(&both, &[COIN - 1])]).await[2],
        "min relay fee not met"
    );
    assert_eq!(pair.package(&[&parent, &spend(&both, &[COIN - 1_000])]).await[0], "TRUC-violation");
    let child = truc(&both, &[COIN - 1_000]);
    let result = pair.same("submitpackage", json!([hexes(&[&parent, &child])])).await;
    let fees = &result["tx-results"][parent.compute_wtxid().to_string()]["fees"];
    assert_eq!((&fees["base"], &fees["effective-feerate"]), (&json!(0.0), &json!(0.000_036_23)));
    assert_eq!(pair.package(&[&parent, &child]).await, ["success"]);

    let rival = truc(&[coin], &[COIN]);
    let cheap = pair.package(&[&rival, &truc(&[output(&rival, 0)], &[COIN - 1_001])]).await;
    assert_eq!(cheap[0], "package RBF failed: insufficient anti-DoS fees");
    assert_eq!(
        pair.package(&[&rival, &truc(&[output(&rival, 0)], &[COIN - 2_000])]).await,
        ["success"]
    );
    pair.refused("getmempoolentry", json!([parent.compute_txid()]), -5, "not in mempool").await;
}

#[tokio::test]
async fn each_tested_transaction_gets_its_own_verdict() {
    let mut pair = Pair::new().await;
    let [coin, other] = pair.coins().await;
    let parent = spend(&[coin], &[COIN - 1_000]);
    let child = spend(&[output(&parent, 0)], &[COIN - 3_000]);
    let (rival, stranger) = (spend(&[coin], &[COIN - 5_000]), spend(&[other], &[COIN - 1_000]));
    let dusty = spend(&[output(&parent, 0)], &[COIN - 3_000, 1]);
    let mut tested =
        async |txs: &[&Transaction]| pair.same("testmempoolaccept", json!([hexes(txs)])).await;

    let both = tested(&[&parent, &child]).await;
    assert_eq!(
        (&both[0]["fees"]["base"], &both[1]["fees"]["base"]),
        (&json!(0.000_01), &json!(0.000_02))
    );
    let one_bad = tested(&[&parent, &dusty]).await;
    assert_eq!(
        (&one_bad[0]["allowed"], &one_bad[1]["reject-reason"]),
        (&Value::Null, &json!("dust"))
    );
    assert_eq!(tested(&[&child, &parent]).await[1]["package-error"], "package-not-sorted");
    assert_eq!(tested(&[&parent, &rival]).await[0]["package-error"], "conflict-in-package");
    assert_eq!(
        tested(&[&parent, &parent]).await[0]["package-error"],
        "package-contains-duplicates"
    );

    pair.refused("submitpackage", json!([hexes(&[&parent, &stranger])]), -25, "topology").await;
    pair.refused("submitpackage", json!([[]]), -8, "between 1 and 25").await;
    assert_eq!(pair.package(&[&parent, &dusty]).await, ["transaction failed", "dust"]);
    let replacing = pair.same("testmempoolaccept", json!([hexes(&[&rival, &stranger])])).await;
    assert_eq!(replacing[0]["reject-reason"], "bip125-replacement-disallowed");
}
