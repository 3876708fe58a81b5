//! Funding, sending and bumping.

use super::*;

#[tokio::test]
async fn each_type_of_coin_pays_the_fee_for_its_size() {
    let (_bench, own) = Client::funded().await;
    for (address_type, vsize) in ADDRESS_TYPES.into_iter().zip([219, 164, 141, 131]) {
        let wallet = own.with_coins(address_type, &[address_type]).await;
        let send = json!({"address": OUTSIDE, "amount": 0.25, "fee_rate": 2.5});
        let sent = wallet.transaction(&wallet.ok("sendtoaddress", send).await).await;
        let fee = (vsize * 5 + 1) / 2;
        assert_eq!([sats(&sent["amount"]), sats(&sent["fee"])], [-25_000_000, -fee]);
        assert_eq!(wallet.balances().await, [75_000_000 - fee, 0]);
    }
}

#[tokio::test]
async fn recipients_can_pay_the_fee() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32", "bech32"]).await;
    let other = own.address("bech32").await;
    let amounts = json!({OUTSIDE: 0.5, other.as_str().unwrap(): 0.5});
    let txid = wallet.ok("sendmany", json!(["", amounts, 1, "", [OUTSIDE, other]])).await;
    let outputs = wallet.transaction(&txid).await["decoded"]["vout"].take();
    assert_eq!(column(&outputs, "value"), json!([0.499_999_29, 0.499_999_3]));

    let txid = wallet.ok("sendtoaddress", json!([OUTSIDE, 1, "", "", true])).await;
    let sent = wallet.transaction(&txid).await;
    assert_eq!([sats(&sent["amount"]), sats(&sent["fee"])], [-99_999_890, -110]);
    assert_eq!(wallet.balances().await, [0, 0]);
}

#[tokio::test]
async fn a_send_that_cannot_be_made_says_why() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32"]).await;
    for (option, value, code, words) in [
        ("amount", json!(1), -6, "Insufficient funds"),
        ("amount", json!(0.000_002_93), -6, "Transaction amount too small"),
        ("fee_rate", json!(0.5), -6, "(0.500 sat/vB) is lower than the minimum fee rate"),
        ("fee_rate", json!(1.0001), -3, "Invalid amount"),
        ("fee_rate", json!(100_000), -6, "Fee exceeds maximum"),
        ("conf_target", json!(0), -8, "between 1 and 1008"),
        ("estimate_mode", json!("fast"), -8, "Invalid estimate_mode"),
        ("avoid_reuse", json!(true), -4, "avoid reuse"),
    ] {
        let mut send = json!({"address": OUTSIDE, "amount": 0.1});
        send[option] = value;
        wallet.refused("sendtoaddress", send, code, words).await;
    }
    let outputs = json!({OUTSIDE: 0.1});
    for (options, code, words) in [
        (json!({"feeRate": 0.001}), -8, "Use fee_rate"),
        (json!({"feerate": 5}), -3, "Unexpected key feerate"),
        (json!({"minconf": 2}), -4, "Insufficient funds"),
        (json!({"add_inputs": false}), -4, "preselected coins"),
        (json!({"change_position": 2}), -8, "out of bounds"),
        (json!({"max_tx_weight": 400}), -4, "exceeds the maximum weight"),
        (json!({"subtract_fee_from_outputs": [1]}), -8, "position too large"),
    ] {
        wallet.refused("send", json!([outputs, null, null, null, options]), code, words).await;
    }
    assert_eq!(wallet.balances().await, [100_000_000, 0]);
}

/// The calls with which Eclair adds its wallet's coins to a transaction of another's.
#[tokio::test]
async fn a_transaction_with_an_external_input_is_funded_locked_and_signed() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32"]).await;
    let peer = own.with_coins("peer", &["bech32"]).await;
    let external = peer.get("listunspent").await[0].take();
    let unfunded = own.ok("createrawtransaction", json!([[external], {OUTSIDE: 1.5}])).await;
    wallet.refused("fundrawtransaction", json!([unfunded]), -4, "Not solvable").await;

    let weights = json!([{"txid": external["txid"], "vout": external["vout"], "weight": 400}]);
    let options = json!({
        "feeRate": 0.0001, "replaceable": true, "lockUnspents": true, "changePosition": 1,
        "minconf": 1, "input_weights": weights,
    });
    let funded = wallet.ok("fundrawtransaction", json!([unfunded, options])).await;
    assert_eq!((sats(&funded["fee"]), &funded["changepos"]), (2410, &json!(1)));
    assert_eq!(wallet.get("listlockunspent").await.as_array().unwrap().len(), 2);
    assert_eq!(wallet.get("listunspent").await, json!([]));
    wallet.refused("fundrawtransaction", json!([unfunded, options]), -4, "Insufficient").await;

    let half = wallet.ok("signrawtransactionwithwallet", json!([funded["hex"]])).await;
    assert_eq!(half["complete"], false);
    assert_eq!(column(&half["errors"], "txid"), json!([external["txid"]]));
    let whole = peer.ok("signrawtransactionwithwallet", json!([half["hex"]])).await;
    assert_eq!(keys(&whole), "hex complete");
    own.ok("sendrawtransaction", json!([whole["hex"]])).await;
    assert_eq!(wallet.get("listlockunspent").await, json!([]));
    // Its change is not trusted, since the peer could spend the other input again.
    assert_eq!(wallet.balances().await, [0, 50_000_000 - 2410]);
}

#[tokio::test]
async fn a_spend_pays_for_an_unconfirmed_parent_that_pays_less() {
    // Now and then a signature is a byte shorter, and the figures are for the usual size.
    let (_bench, wallet) = loop {
        let (bench, own) = Client::funded().await;
        let wallet = own.with_coins("w", &["bech32"]).await;
        let parent = wallet.ok("sendtoaddress", json!([OUTSIDE, 0.1])).await;
        if own.ok("getmempoolentry", json!([parent])).await["vsize"] != 140 {
            break (bench, wallet);
        }
    };
    let child = wallet.ok("send", json!({"outputs": {OUTSIDE: 0.1}, "fee_rate": 10})).await;
    assert_eq!(sats(&wallet.transaction(&child["txid"]).await["fee"]), -(1410 + 1410 - 141));
    let change = wallet.ok("listunspent", json!([0])).await[0].take();
    assert_eq!(pick(&change, "ancestorcount ancestorfees safe"), json!([2, 2820, true]));
}

#[tokio::test]
async fn a_bump_replaces_a_transaction_and_both_stay_in_the_wallet() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32"]).await;
    let old = wallet.ok("sendtoaddress", json!([OUTSIDE, 0.1, "rent"])).await;
    let too_little = json!({"txid": old, "fee_rate": 1.05});
    wallet.refused("bumpfee", too_little, -8, "must be at least 0.00000156").await;
    let bumped = wallet.ok("bumpfee", json!([old])).await;
    let new = &bumped["txid"];
    assert_eq!([sats(&bumped["origfee"]), sats(&bumped["fee"])], [141, 847]);
    assert_eq!(own.get("getrawmempool").await, json!([new]));
    wallet.refused("bumpfee", json!([old]), -4, "already bumped").await;

    let fields = "confirmations replaced_by_txid walletconflicts mempoolconflicts";
    assert_eq!(pick(&wallet.transaction(&old).await, fields), json!([0, new, [new], [new]]));
    own.mine().await;
    assert_eq!(pick(&wallet.transaction(&old).await, fields), json!([-1, new, [new], []]));
    assert_eq!(pick(&wallet.transaction(new).await, "comment replaces_txid"), json!(["rent", old]));
    assert_eq!(wallet.balances().await, [90_000_000 - 847, 0]);
}
