//! The on-chain wallet and blocks over LND's API.

use super::*;

/// alice with one confirmed coin of 100,000 sats, and an address of bob's.
async fn funded() -> (Bench, App, Value) {
    let bench = Bench::started(2, 1).await;
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 100_000})).await;
    let alice = App::open(&bench, "alice").await;
    let address = App::open(&bench, "bob").await.get("/v1/newaddress").await["address"].take();
    (bench, alice, address)
}

#[tokio::test]
async fn a_send_is_reported_in_the_mempool_and_again_in_its_block() {
    let (bench, alice, address) = funded().await;
    let mut events = alice.rest_stream("GET", "/v1/transactions/subscribe", Value::Null).await;
    let order = json!({"addr": address, "amount": 30_000, "sat_per_vbyte": 10, "label": "rent"});
    let txid = alice.post("/v1/transactions", order.clone()).await["txid"].take();
    let sent = events.ok().await;
    assert_eq!([&sent["tx_hash"], &sent["label"]], [&txid, &json!("rent")]);
    let fee: i64 = sent["total_fees"].as_str().unwrap().parse().unwrap();
    assert!((1_400..1_450).contains(&fee), "{fee}");
    assert_eq!(sent["amount"], (-30_000 - fee).to_string());
    let balance = alice.get("/v1/balance/blockchain").await;
    assert_eq!(balance["unconfirmed_balance"], (70_000 - fee).to_string());

    // Its change is not spent until it is confirmed.
    let refusal = alice.rest("POST", "/v1/transactions", order).await.unwrap_err();
    refusal.assert_is(2, "insufficient funds available to construct transaction");
    bench.ok("mine_blocks", json!({"blocks": 2})).await;
    assert_eq!(events.ok().await["num_confirmations"], 2);
    let listed = alice.get("/v1/transactions").await["transactions"].take();
    assert_eq!(column(&listed, "num_confirmations"), json!([2, 8]));
    let page = alice.get("/v1/transactions?index_offset=1&max_transactions=5").await;
    assert_eq!(column(&page["transactions"], "tx_hash"), json!([txid]));
}

#[tokio::test]
async fn a_send_to_many_pays_the_fee_that_was_estimated_and_a_sweep_leaves_nothing() {
    let (_bench, alice, address) = funded().await;
    let own = alice.get("/v1/newaddress?type=UNUSED_WITNESS_PUBKEY_HASH").await["address"].take();
    assert_eq!(alice.get("/v1/newaddress?type=2").await["address"], own);
    let amounts = json!({address.as_str().unwrap(): 1_000, own.as_str().unwrap(): 2_000});
    let order = json!({"AddrToAmount": amounts, "target_conf": 6});
    let estimate = alice.grpc("lnrpc.Lightning/EstimateFee", order.clone()).await.unwrap();
    alice.post("/v1/transactions/many", order).await;
    let sent = alice.get("/v1/transactions").await["transactions"][0].take();
    assert_eq!(sent["total_fees"], estimate["fee_sat"]);
    assert_ne!(alice.get("/v1/newaddress?type=2").await["address"], own);
    let coins = alice.post("/v2/wallet/utxos", json!({"unconfirmed_only": true})).await;
    assert_eq!(
        [&coins["utxos"][1]["address"], &coins["utxos"][1]["amount_sat"]],
        [&own, &json!("2000")]
    );

    let sweep = json!({"addr": address, "send_all": true, "spend_unconfirmed": true});
    alice.post("/v1/transactions", sweep).await;
    assert_eq!(alice.get("/v1/balance/blockchain").await["total_balance"], "0");
}

#[tokio::test]
async fn a_bad_or_unsupported_send_is_refused() {
    let (_bench, alice, address) = funded().await;
    for (mut order, code, words) in [
        (json!({"amount": -1}), 2, "amount is negative"),
        (json!({"amount": 100}), 2, "is dust"),
        (json!({"amount": i64::MAX}), 2, "exceeds maximum value"),
        (json!({"amount": 1_000, "send_all": true}), 2, "amount set while SendAll is active"),
        (json!({"amount": 1_000, "sat_per_vbyte": u64::MAX}), 2, "A feerate is between"),
        (json!({"amount": 1_000, "sat_per_vbyte": 2, "target_conf": 2}), 2, "conflict"),
        (json!({"amount": 1_000, "coin_selection_strategy": 2}), 12, "real LND"),
    ] {
        order["addr"] = address.clone();
        alice.rest("POST", "/v1/transactions", order).await.unwrap_err().assert_is(code, words);
    }
    let taproot = alice.rest("GET", "/v1/newaddress?type=TAPROOT_PUBKEY", Value::Null).await;
    taproot.unwrap_err().assert_is(12, "other than P2WPKH");
    assert_eq!(alice.get("/v1/balance/blockchain").await["confirmed_balance"], "100000");
}

#[tokio::test]
async fn each_block_is_reported_and_after_a_reorg_its_replacement() {
    let (bench, alice, _) = funded().await;
    let tip = bench.height().await.as_u64().unwrap();
    let mut blocks =
        alice.rest_stream("POST", "/v2/chainnotifier/register/blocks", json!({})).await;
    let first = blocks.ok().await;
    assert_eq!(first["hash"], alice.get("/v2/chainkit/bestblock").await["block_hash"]);
    bench.ok("mine_blocks", json!({"blocks": 2})).await;
    for height in [tip + 1, tip + 2] {
        assert_eq!(blocks.ok().await["height"], height);
    }
    bench.ok("reorg_chain", json!({"depth": 2})).await;
    let mut resumed = alice.rest_stream("POST", "/v2/chainnotifier/register/blocks", first).await;
    for height in [tip + 1, tip + 2, tip + 3] {
        let block = blocks.ok().await;
        assert_eq!(block["height"], height);
        assert_eq!(resumed.ok().await, block);
    }
}
