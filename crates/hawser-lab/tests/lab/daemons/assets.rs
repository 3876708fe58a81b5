use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::ErrorCode::{InvalidState, ValidationError};
use hawser_testkit::nodes::Answer::Stream;
use hawser_testkit::nodes::ScriptedApi;
use serde_json::{Value, json};

use super::{KEYS, base64, open_channel, payment, reversed, some_invoice};
use crate::{Bench, keys};

const ID: &str = "5e77a1c0ffee00000000000000000000000000000000000000000000000000ff";

/// `bytes` writes hex as the gateway does.
fn hold(fake: &ScriptedApi, txid: &str, bytes: fn(&str) -> String) {
    let genesis = json!({"genesis_point": "aa:0", "name": "beans", "asset_id": bytes(ID), "asset_type": "NORMAL"});
    let asset = json!({
        "asset_genesis": genesis, "amount": "1000", "chain_anchor": {"anchor_outpoint": format!("{txid}:0")},
        "asset_group": null, "decimal_display": {"decimal_display": 2},
    });
    let listed = json!({"assets": [asset], "unconfirmed_transfers": "0"});
    fake.on("GET /assets", "taprpc.TaprootAssets.ListAssets", [listed]);
    let balances = json!({"asset_balances": {ID: {"asset_genesis": genesis, "balance": "1000"}}});
    fake.on("GET /assets/balance", "taprpc.TaprootAssets.ListBalances", [balances]);
}

fn batch(state: &str, txid: &str) -> Value {
    let meta = json!({"data": hex::encode(r#"{"decimal_display":2}"#)});
    json!({"batch_key": KEYS[1], "batch_txid": txid, "state": state, "assets": [{"name": "beans", "amount": "1000", "asset_type": "NORMAL", "asset_meta": meta}]})
}

#[tokio::test]
async fn a_mint_gives_its_asset_id_and_batch_key_once_it_is_confirmed() {
    let (bench, [_, tapd]) = Bench::with_fakes(["LND", "tapd"]).await;
    let txid = bench.some_txid().await;
    hold(&tapd, &txid, str::to_owned);
    let listing = |state| json!({"batches": [{"batch": batch(state, &txid)}]});
    let states = [
        "BATCH_STATE_PENDING",
        "BATCH_STATE_PENDING",
        "BATCH_STATE_BROADCAST",
        "BATCH_STATE_FINALIZED",
    ]
    .map(listing);
    let lists = [json!({"batches": []})].into_iter().chain(states);
    tapd.on("GET /assets/mint/batches/", "mintrpc.Mint.ListBatches", lists);
    tapd.on(
        "POST /assets",
        "mintrpc.Mint.MintAsset",
        [json!({"pending_batch": batch("BATCH_STATE_PENDING", "")})],
    );
    let sent = json!({"batch": batch("BATCH_STATE_BROADCAST", &txid)});
    tapd.on("POST /assets/mint/finalize", "mintrpc.Mint.FinalizeBatch", [sent]);

    let order = |node, finalize| json!({"nodeName": node, "assetType": "normal", "name": "beans", "amount": 1000, "decimals": 2, "finalize": finalize});
    bench.refused("mint_tap_asset", order("alice", true), ValidationError, "a tapd or litd").await;
    assert!(bench.ok("mint_tap_asset", order("alice-tap", false)).await["assetId"].is_null());
    let mut other = order("alice-tap", true);
    other["decimals"] = 3.into();
    bench.refused("mint_tap_asset", other, InvalidState, "decimals 2").await;
    let minted = bench.ok("mint_tap_asset", order("alice-tap", true)).await;
    assert_eq!([&minted["assetId"], &minted["batchKey"]], [ID, KEYS[1]]);
    assert_eq!(tapd.requests("POST /assets").len(), 1);
    assert_eq!(tapd.requests("GET /assets/mint/batches/").len(), 5);

    let listed = bench.on_node("list_tap_assets", "alice-tap").await;
    assert_eq!(
        keys(&listed["assets"][0]),
        "id name type amount genesisPoint anchorOutpoint groupKey decimals nodeName"
    );
    bench
        .refused("remove_node", json!({"nodeName": "alice"}), InvalidState, "alice-tap uses alice")
        .await;
    bench.on_node("stop_node", "alice").await;
    assert_eq!(bench.listed().await[0]["nodes"]["tap"][0]["status"], "Stopped");
}

#[tokio::test]
async fn a_transfer_ends_when_its_receiver_has_the_proof() {
    let (bench, [alice, bob]) = Bench::with_fakes(["litd", "litd"]).await;
    let txid = bench.some_txid().await;
    hold(&alice, &txid, base64);
    let key = base64(KEYS[0]);
    let address = json!({
        "encoded": "taprt1qq", "asset_id": base64(ID), "asset_type": "NORMAL", "amount": "1000",
        "group_key": "", "script_key": key, "internal_key": key, "taproot_output_key": key,
    });
    bob.on("POST /addrs", "taprpc.TaprootAssets.NewAddr", [address.clone()]);
    let asking =
        |amount| json!({"nodeName": "bob", "assetId": ID.to_uppercase(), "amount": amount});
    bench.refused("get_tap_address", asking("1.5"), ValidationError, "whole number").await;
    let made = bench.ok("get_tap_address", asking("1000")).await;
    assert_eq!([&made["id"], &made["scriptKey"], &made["family"]], [ID, KEYS[0], ""]);
    assert_eq!(
        bob.requests("POST /addrs")[0]["body"],
        json!({"asset_id": base64(ID), "amt": "1000"})
    );

    for fake in [&alice, &bob] {
        fake.on("POST /addrs/decode", "taprpc.TaprootAssets.DecodeAddr", [address.clone()]);
    }
    bob.on(
        "GET /assets/balance",
        "taprpc.TaprootAssets.ListBalances",
        [json!({"asset_balances": {}})],
    );
    let known = json!({"asset_stats": [{"asset": {"asset_id": base64(ID), "asset_name": "beans"}, "group_anchor": null}]});
    bob.on("GET /universe/stats/assets", "universerpc.Universe.QueryAssetStats", [known]);
    let decoded =
        bench.ok("decode_tap_address", json!({"nodeName": "bob", "address": "taprt1qq"})).await;
    assert_eq!([&decoded["amount"], &decoded["name"]], ["1000", "beans"]);

    alice.on("GET /addrs", "taprpc.TaprootAssets.QueryAddrs", [json!({"addrs": []})]);
    bob.on("GET /addrs", "taprpc.TaprootAssets.QueryAddrs", [json!({"addrs": [address]})]);
    let transfer = json!({"transfer": {"anchor_tx_hash": base64(&reversed(&txid))}});
    alice.on("POST /send", "taprpc.TaprootAssets.SendAsset", [transfer]);
    let event = |status| json!({"events": [{"status": status, "outpoint": format!("{txid}:1")}]});
    let events =
        ["ADDR_EVENT_STATUS_TRANSACTION_CONFIRMED", "ADDR_EVENT_STATUS_COMPLETED"].map(event);
    bob.on("POST /addrs/receives", "taprpc.TaprootAssets.AddrReceives", events);
    let sending = |from| json!({"fromNode": from, "address": "taprt1qq"});
    bench.refused("send_tap_asset", sending("bob"), InvalidState, "bob has 0 of").await;
    assert_eq!(
        bench.ok("send_tap_asset", sending("alice")).await["transfer"]["transferTxid"],
        txid
    );
    assert_eq!(bob.requests("POST /addrs/receives").len(), 2);
}

#[tokio::test]
async fn an_asset_channel_is_funded_listed_and_paid_through() {
    let (bench, [alice, bob]) = Bench::with_fakes(["litd", "litd"]).await;
    let txid = bench.some_txid().await;
    hold(&alice, &txid, base64);
    for (fake, peer, [local, remote]) in [(&alice, KEYS[1], [600, 0]), (&bob, KEYS[0], [0, 600])] {
        let share = |amount| {
            if amount > 0 { json!([{"asset_id": ID, "amount": amount}]) } else { json!(null) }
        };
        let data = json!({
            "funding_assets": [{"asset_genesis": {"asset_id": ID, "name": "beans"}, "amount": 600, "decimal_display": 2}],
            "local_assets": share(local), "remote_assets": share(remote),
        });
        let mut channel = open_channel(&format!("{txid}:0"), peer);
        (channel["private"], channel["custom_channel_data"]) =
            (true.into(), STANDARD.encode(data.to_string()).into());
        fake.on(
            "GET /v1/channels",
            "lnrpc.Lightning.ListChannels",
            [json!({"channels": [channel]})],
        );
        let edge = super::edge(&format!("{txid}:0"), 2);
        fake.on("GET /v1/graph/edge/*", "lnrpc.Lightning.GetChanInfo", [edge]);
    }
    bob.on(
        "POST /universe/sync",
        "universerpc.Universe.SyncUniverse",
        [json!({"synced_universes": [{}]})],
    );
    let funded = json!({"txid": txid, "output_index": 0});
    alice.on("POST /channels/fund", "tapchannelrpc.TaprootAssetChannels.FundChannel", [funded]);
    let funding = json!({"fromNode": "alice", "toNode": "bob", "assetId": ID, "amount": 600});
    assert_eq!(bench.ok("fund_tap_channel", funding).await["channelPoint"], format!("{txid}:0"));
    assert_eq!(bob.requests("POST /universe/sync").len(), 1);
    assert_eq!(bob.requests("GET /v1/graph/edge/*").len(), 1, "an invoice needs the peer's fees");
    let rows = bench.on_node("get_assets_in_channels", "bob").await["assetsInChannels"].take();
    let asset = json!({"id": ID, "name": "beans", "capacity": "600", "localBalance": "0", "remoteBalance": "600", "decimals": 2});
    assert_eq!(rows, json!([{"asset": asset, "peerPubkey": KEYS[0]}]));

    let (invoice, asking) =
        (some_invoice(500), |amount| json!({"nodeName": "bob", "assetId": ID, "amount": amount}));
    let made = json!({"invoice_result": {"payment_request": invoice}});
    bob.on("POST /channels/invoice", "tapchannelrpc.TaprootAssetChannels.AddInvoice", [made]);
    bench.refused("create_asset_invoice", asking(601), InvalidState, "at most 600").await;
    assert_eq!(bench.ok("create_asset_invoice", asking(500)).await["sats"], 500);
    let paid = json!({"payment_result": payment("SUCCEEDED", "FAILURE_REASON_NONE")});
    let messages = Stream(vec![json!({"accepted_sell_order": {}}), paid]);
    alice.on(
        "POST /channels/send-payment",
        "tapchannelrpc.TaprootAssetChannels.SendPayment",
        [messages],
    );
    let paying = json!({"fromNode": "alice", "assetId": ID, "invoice": invoice});
    assert_eq!(bench.ok("pay_asset_invoice", paying).await["receipt"]["preimage"], "ab".repeat(32));
}
