//! What a wallet lists of its coins and transactions.

use super::*;

#[tokio::test]
async fn transactions_are_listed_by_output_without_the_change() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.create("w").await;
    let address = wallet.ok("getnewaddress", json!(["wages"])).await;
    own.ok("sendtoaddress", json!([address, 1])).await;
    own.ok("generatetoaddress", json!([1, address])).await;
    wallet.ok("sendtoaddress", json!([OUTSIDE, 0.25])).await;
    wallet.ok("sendtoaddress", json!([address, 0.5])).await;

    let rows = wallet.get("listtransactions").await;
    assert_eq!(
        column(&rows, "category"),
        json!(["receive", "immature", "send", "receive", "send"])
    );
    assert_eq!(column(&rows, "confirmations"), json!([1, 1, 0, 0, 0]));
    assert_eq!(pick(&rows[2], "address amount fee"), json!([OUTSIDE, -0.25, -0.000_001_41]));
    assert_eq!(wallet.ok("listtransactions", json!(["*", 2, 1])).await, json!([rows[2], rows[3]]));
    let labelled = wallet.ok("listtransactions", json!(["wages"])).await;
    assert_eq!(labelled, json!([rows[0], rows[1], rows[3]]));

    assert_eq!(wallet.ok("getreceivedbyaddress", json!([address])).await, 1.0);
    assert_eq!(wallet.ok("getreceivedbylabel", json!(["wages", 0])).await, 1.5);
    wallet.refused("getreceivedbyaddress", json!([OUTSIDE]), -4, "not found in wallet").await;
    own.refused("gettransaction", json!([rows[2]["txid"]]), -5, "non-wallet").await;
}

#[tokio::test]
async fn listed_coins_follow_every_filter() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.create("w").await;
    let mut addresses = Vec::new();
    for amount in 1..=3 {
        own.mine().await;
        addresses.push(wallet.address("bech32").await);
        own.ok("sendtoaddress", json!([addresses.last(), amount])).await;
    }
    for (params, amounts) in [
        (json!([]), json!([2.0, 1.0])),
        (json!([0, 1]), json!([3.0, 2.0])),
        (json!([0, 9, [addresses[1]]]), json!([2.0])),
        (json!([0, 9, [], false]), json!([2.0, 1.0])),
        (json!({"minconf": 0, "minimumAmount": 2, "maximumAmount": 2.5}), json!([2.0])),
        (json!({"minconf": 0, "maximumCount": 1}), json!([3.0])),
        (json!({"minconf": 0, "minimumSumAmount": 4}), json!([3.0, 2.0])),
    ] {
        assert_eq!(
            column(&wallet.ok("listunspent", params.clone()).await, "amount"),
            amounts,
            "{params}"
        );
    }
    let coin = wallet.get("listunspent").await[0].take();
    wallet.refused("lockunspent", json!([true, [coin]]), -8, "expected locked output").await;
    wallet.ok("lockunspent", json!([false, [coin]])).await;
    wallet.refused("lockunspent", json!([false, [coin]]), -8, "already locked").await;
    assert_eq!(column(&wallet.get("listunspent").await, "amount"), json!([1.0]));
}

#[tokio::test]
async fn a_dropped_transaction_holds_its_coins_until_it_is_abandoned() {
    let (_bench, own) = Client::funded().await;
    let wallet = own.with_coins("w", &["bech32"]).await;
    let peer = own.with_coins("peer", &["bech32"]).await;
    let spare = peer.get("listunspent").await;
    let outputs = json!({own.address("bech32").await.as_str().unwrap(): 0.5});
    peer.ok("send", json!([outputs])).await;
    // The wallet takes no part in the parent, and so does not see it replaced.
    let change = peer.ok("listunspent", json!([0])).await[0].take();
    let inputs = json!([change, wallet.get("listunspent").await[0]]);
    let child = own.ok("createrawtransaction", json!([inputs, {OUTSIDE: 1.4999}])).await;
    let child = wallet.ok("signrawtransactionwithwallet", json!([child])).await["hex"].take();
    let child = peer.ok("signrawtransactionwithwallet", json!([child])).await["hex"].take();
    let txid = own.ok("sendrawtransaction", json!([child])).await;
    wallet.refused("abandontransaction", json!([txid]), -5, "not eligible").await;

    peer.ok("send", json!({"outputs": {OUTSIDE: 0.5}, "inputs": spare, "fee_rate": 200})).await;
    assert_eq!(wallet.balances().await, [0, 0]);
    wallet.ok("abandontransaction", json!([txid])).await;
    assert_eq!(wallet.balances().await, [100_000_000, 0]);
    assert_eq!(wallet.transaction(&txid).await["details"][0]["abandoned"], true);
}
