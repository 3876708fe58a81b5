//! Blocks: reading them, making them, taking them back, and their time.

use super::*;

#[tokio::test]
async fn blocks_and_their_transactions_have_cores_fields() {
    let mut pair = Pair::new().await;
    let [coin] = pair.coins().await;
    let tx = spend(&[coin], &[COIN - 1_000]);
    let txid = tx.compute_txid();
    pair.accepts(&tx).await;
    assert_eq!(pair.same("getrawtransaction", json!([txid, 2])).await["fee"], Value::Null);
    let hashes = pair.mine(2).await;

    let info = pair.same_but(&["size_on_disk", "warnings"], "getblockchaininfo", json!([])).await;
    assert_eq!(
        (&info["bits"], &info["target"]),
        (&json!("207fffff"), &json!(format!("{:0<64}", "7fffff")))
    );
    assert_eq!(pair.same("getblockheader", json!([hashes[0]])).await["target"], info["target"]);
    let genesis = pair.same("getblockhash", json!([0])).await;
    for verbosity in 0..=2 {
        pair.same("getblock", json!([genesis, verbosity])).await;
        pair.same("getblock", json!([hashes[0], verbosity])).await;
    }
    let mined = pair.same("getblock", json!({"blockhash": hashes[0], "verbosity": 3})).await["tx"]
        [1]
    .take();
    assert_eq!(
        (&mined["fee"], &mined["vin"][0]["prevout"]["value"]),
        (&json!(0.000_01), &json!(0.01))
    );
    assert_eq!(pair.same("getrawtransaction", json!([txid, 2])).await["vin"], mined["vin"]);
    assert_eq!(
        pair.same("getrawtransaction", json!([txid, true, hashes[0]])).await["in_active_chain"],
        true
    );
    assert_eq!(
        pair.same_but(&["warnings"], "getmininginfo", json!([])).await["next"]["height"],
        pair.height().await + 1
    );
    assert_eq!(pair.same("getindexinfo", json!(["coinstatsindex"])).await, json!({}));
    assert_eq!(pair.same("getindexinfo", json!([])).await["txindex"]["synced"], true);
    assert_eq!(
        pair.same_but(&["deployments"], "getdeploymentinfo", json!([genesis])).await["height"],
        0
    );
    let own =
        ["version", "subversion", "localservices", "localservicesnames", "networks", "warnings"];
    assert_eq!(pair.same_but(&own, "getnetworkinfo", json!([])).await["networkactive"], true);

    let first_reward = pair.own("getblock", json!([genesis])).await["tx"][0].take();
    for (method, params, code, text) in [
        (
            "getrawtransaction",
            json!([txid, 0, hashes[1]]),
            -5,
            "No such transaction found in the provided block",
        ),
        ("getrawtransaction", json!([txid, 0, txid]), -5, "Block hash not found"),
        (
            "getrawtransaction",
            json!([genesis]),
            -5,
            "No such mempool or blockchain transaction. Use",
        ),
        ("getrawtransaction", json!([first_reward]), -5, "The genesis block coinbase"),
        ("getblock", json!(["abc"]), -8, "blockhash must be of length 64 (not 3, for 'abc')"),
        ("getblock", json!([genesis, 1, 1]), -1, "getblock"),
        ("getblock", json!({"args": [genesis], "blockhash": genesis}), -8, "specified twice"),
        ("getblockcount", json!({"height": 1}), -8, "Unknown named parameter height"),
        ("getblockhash", json!([null]), -3, "Wrong type passed"),
        ("getnodeaddresses", json!([1, "x"]), -8, "Network not recognized"),
        ("generatetoaddress", json!([1, "x"]), -5, "Error: Invalid address"),
        ("setmocktime", json!([-1]), -8, "Mocktime must be"),
    ] {
        pair.refused(method, params, code, text).await;
    }
}

#[tokio::test]
async fn a_generated_block_holds_just_what_it_is_given() {
    let mut pair = Pair::new().await;
    let [coin, other, third] = pair.coins().await;
    let (waiting, chosen) = (spend(&[coin], &[COIN - 1_000]), spend(&[other], &[COIN - 1_000]));
    let odd = with_version(7, spend(&[third], &[1, 1]));
    pair.accepts(&waiting).await;
    pair.accepts(&chosen).await;
    let descriptor = format!("combo({KEY})");
    let given = json!([chosen.compute_txid(), serialize_hex(&odd)]);
    let height = pair.height().await;
    let unsent =
        pair.same_but(&["hash", "hex"], "generateblock", json!([descriptor, given, false])).await;
    assert!(unsent["hex"].as_str().unwrap().ends_with(&serialize_hex(&odd)));
    assert_eq!(pair.height().await, height);

    let hash = pair.own("generateblock", json!([descriptor, given])).await["hash"].take();
    pair.submit_blocks().await;
    let block = pair.same("getblock", json!([hash, 2])).await;
    assert_eq!(
        (&block["nTx"], &block["tx"][0]["vout"][0]["scriptPubKey"]["address"]),
        (&json!(3), &json!(ADDRESS))
    );
    assert_eq!(pair.same("getrawmempool", json!([])).await, json!([waiting.compute_txid()]));
    for (params, code, text) in [
        (json!([ADDRESS, [odd.compute_txid()]]), -5, "not in mempool"),
        (json!([ADDRESS, ["00"]]), -22, "decode failed"),
        (json!([ADDRESS, hexes(&[&spend(&[third], &[5])])]), -25, "bad-txns-inputs-missingorspent"),
        (json!(["x", []]), -5, "Invalid address or descriptor"),
    ] {
        pair.refused("generateblock", params, code, text).await;
    }
    let mined = pair.own("generatetodescriptor", json!([2, "raw(51)"])).await;
    assert_eq!(
        pair.own("getblock", json!([mined[1], 2])).await["tx"][0]["vout"][0]["scriptPubKey"]["hex"],
        "51"
    );
}

#[tokio::test]
async fn the_longest_valid_branch_is_followed_and_saved() {
    let mut pair = Pair::new().await;
    let [coin] = pair.coins().await;
    let tx = spend(&[coin], &[COIN - 1_000]);
    pair.accepts(&tx).await;
    let old = pair.mine(3).await;
    let height = pair.height().await;

    pair.same("invalidateblock", json!([old[0]])).await;
    let mut pair = pair.reopened().await;
    assert_eq!(pair.same("getblockcount", json!([])).await, height - 3);
    assert_eq!(pair.same("getrawmempool", json!([])).await, json!([tx.compute_txid()]));
    let new = pair.mine(2).await;
    let tips = pair.same("getchaintips", json!([])).await;
    assert_eq!(
        tips[0],
        json!({"height": height, "hash": old[2], "branchlen": 3, "status": "invalid"})
    );
    assert_eq!(pair.same("getblockheader", json!([old[2]])).await["confirmations"], -1);
    let stale = pair.same("getrawtransaction", json!([tx.compute_txid(), 1, old[0]])).await;
    assert_eq!(stale["in_active_chain"], false);

    pair.same("reconsiderblock", json!([old[1]])).await;
    let mut pair = pair.reopened().await;
    assert_eq!(pair.same("getbestblockhash", json!([])).await, old[2]);
    assert_eq!(pair.same("getchaintips", json!([])).await[1]["status"], "valid-fork");
    pair.same("invalidateblock", json!([old[1]])).await;
    assert_eq!(pair.same("getbestblockhash", json!([])).await, new[1]);
    pair.refused("invalidateblock", json!([coin.txid]), -5, "Block not found").await;

    // Between branches of one length, the one that was seen first wins.
    let first = pair.mine(3).await;
    pair.same("invalidateblock", json!([first[2]])).await;
    pair.mine(1).await;
    pair.same("reconsiderblock", json!([first[2]])).await;
    assert_eq!(pair.same("getbestblockhash", json!([])).await, first[2]);
}

#[tokio::test]
async fn a_mock_time_stands_until_it_is_moved_or_ended() {
    let mut pair = Pair::new().await;
    let time_of_next = async |pair: &mut Pair| {
        let hash = pair.mine(1).await;
        pair.same("getblockheader", json!(hash)).await["time"].as_u64().unwrap()
    };
    let start = time_of_next(&mut pair).await;
    pair.same("setmocktime", json!([start + 3_000])).await;
    let mut pair = pair.reopened().await;
    assert_eq!(time_of_next(&mut pair).await, start + 3_000);
    assert_eq!(pair.bench.ok("advance_time", json!({"seconds": 60})).await["time"], start + 3_060);
    pair.same("setmocktime", json!([start + 2_000])).await;
    assert_eq!(time_of_next(&mut pair).await, start + 2_000);
    pair.same("setmocktime", json!([0])).await;
    assert!(time_of_next(&mut pair).await < start + 2_000);
}
