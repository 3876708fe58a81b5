//! The paper market's files, and the migration from format 1.

use std::fs;
use std::path::PathBuf;

use hawser_core::ErrorCode::*;
use serde_json::{Value, json};

use crate::harness::*;

const OLD_WALLET: &str = "0x00000000000000000000000000000000000a11ce";
const OLD_TRADERS_WALLET: &str = "0x0000000000000000000000000000000000000b0b";

fn file(harness: &Harness, name: &str) -> PathBuf {
    let folder = harness.home.path().join("hashlock-paper/local");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// A market of format 1 that is an hour ahead and silent. The user has a quote out, and has locked
/// 0.1 BTC under the EVM addresses that every leg had then.
fn first_format() -> String {
    let now = in_minutes(60);
    let request = |id, creator, status| {
        json!({
            "id": id, "creatorId": creator, "direction": "sell_base", "isBlind": true,
            "baseAssetId": "btc-bitcoin", "baseAmount": "10000000", "quoteAssetId": "usdc-ethereum",
            "status": status, "expiresAt": in_minutes(90), "createdAt": now,
        })
    };
    let thread = |id, rfq, [taker, maker]: [&str; 2], status| {
        json!({
            "id": id, "rfqId": rfq, "takerId": taker, "makerId": maker, "status": status,
            "currentQuoteAmount": "9990000000", "pendingAmount": null, "pendingBy": null,
            "takerAccepted": status == "agreed", "makerAccepted": true, "hashlock": null,
            "createdAt": now, "expiresAt": null,
        })
    };
    let legs = json!([
        {
            "Funder": "paper-maker-1", "AssetId": "usdc-ethereum", "Chain": "ethereum",
            "Amount": "9990000000", "Timelock": in_minutes(300), "PayoutAddress": OLD_WALLET,
            "RefundAddress": OLD_TRADERS_WALLET, "FundTx": null, "ClaimTx": null, "RefundTx": null,
        },
        {
            "Funder": "you", "AssetId": "btc-bitcoin", "Chain": "bitcoin", "Amount": "10000000",
            "Timelock": in_minutes(1_500), "PayoutAddress": OLD_TRADERS_WALLET,
            "RefundAddress": OLD_WALLET, "FundTx": TX, "ClaimTx": null, "RefundTx": null,
        },
    ]);
    let content = json!({
        "network": "paper", "lead_seconds": 3_600, "is_silent": true, "epoch": 1, "last_id": 5,
        "rfqs": [
            request("rfq-000001-1", "you", "agreed"),
            request("rfq-000001-4", "paper-taker", "negotiating"),
        ],
        "threads": [
            thread("thread-000001-2", "rfq-000001-1", ["you", "paper-maker-1"], "agreed"),
            thread("thread-000001-5", "rfq-000001-4", ["paper-taker", "you"], "open"),
        ],
        "swaps": [{
            "id": "swap-000001-3", "rfq_id": "rfq-000001-1", "thread_id": "thread-000001-2",
            "hashlock": HASHLOCK[2..], "secret": null, "legs": legs, "long": 1, "created_at": now,
        }],
        "events": [
            {"id": 1, "type": "swap.agreed", "createdAt": now, "swapId": "swap-000001-3"},
            {"id": 2, "type": "quote.created", "createdAt": now, "threadId": "thread-000001-5"},
        ],
        "proven": [["evm", ADDRESS]],
        "replies": {"POST /rfqs w-1": [now, 400, {"error": "unknown asset"}]},
    });
    json!({"format": 1, "content": content}).to_string()
}

#[tokio::test]
async fn a_market_of_format_one_is_migrated_whole_and_goes_on() {
    let harness = Harness::new(PAPER);
    let old = first_format();
    fs::write(file(&harness, "market.json"), &old).unwrap();
    // What a migration that was cut short leaves.
    fs::write(file(&harness, "market.sqlite"), "half a database").unwrap();

    let clock = harness.ok("advance_clock", json!({"seconds": 0})).await;
    let lead = clock["unixSeconds"].as_i64().unwrap() - in_minutes(0).as_second();
    assert!((3_000..=3_600).contains(&lead) && clock["silent"] == true, "{clock}");
    assert_eq!(fs::read_to_string(file(&harness, "market.format-1.json")).unwrap(), old);
    let header: Value =
        serde_json::from_slice(&fs::read(file(&harness, "market.json")).unwrap()).unwrap();
    assert_eq!(header["format"], 2);

    assert_eq!(harness.ok("whoami", json!({})).await["wallets"]["evm"]["proven"], json!([ADDRESS]));
    let request = &harness.ok("list_my_rfqs", json!({})).await["rfqs"][0];
    assert_eq!([&request["id"], &request["status"]], ["rfq-000001-1", "ACCEPTED"]);
    let events = harness.ok("list_events", json!({"after": "1"})).await;
    assert_eq!(events["events"].as_array().unwrap().len(), 1);
    assert_eq!(events["events"][0]["threadId"], "thread-000001-5");
    let quote = harness.ok("get_thread", json!({"id": "thread-000001-5"})).await;
    assert_eq!([&quote["thread"]["status"], &quote["thread"]["total"]], ["open", "9990"]);
    assert_eq!(harness.ok("create_rfq", order(json!({}))).await["id"], "rfq-000001-6");

    let id = json!("swap-000001-3");
    assert_eq!(harness.swap().await["give"]["state"], "funded");
    harness.ok("advance_clock", json!({"seconds": 25 * 3_600})).await;
    let refund = harness.ok("build_refund", json!({"id": id})).await;
    // The first format kept no record of what was funded, so the key in the escrow is in doubt.
    assert!(refund["sign"] == "btc-sighash" && refund["replaced"].is_null(), "{refund}");
    assert!(refund["notVerified"].to_string().contains("not set, listed or funded"), "{refund}");
    harness.send("build_refund", &id).await;
    assert_eq!(harness.swap().await["give"]["state"], "refunded");
}

#[tokio::test]
async fn a_newer_or_damaged_market_is_refused_and_left_alone() {
    let harness = Harness::new(PAPER);
    harness.agree(order(json!({}))).await;
    let [header, database] = ["market.json", "market.sqlite"].map(|name| file(&harness, name));
    let [good_header, rows] = [&header, &database].map(|path| fs::read(path).unwrap());
    for (content, words) in [
        (r#"{"format":3,"content":{}}"#, "newer Hawser"),
        (r#"{"format":1,"content":{"rfqs":7}}"#, "damaged"),
        ("{", "damaged"),
    ] {
        fs::write(&header, content).unwrap();
        harness.refused("list_swaps", json!({}), Internal, words).await;
        assert_eq!(fs::read_to_string(&header).unwrap(), content);
        assert_eq!(fs::read(&database).unwrap(), rows);
    }
    fs::write(&header, good_header).unwrap();
    fs::write(&database, "no database at all").unwrap();
    harness.refused("list_swaps", json!({}), Internal, "not a database").await;
    assert_eq!(fs::read_to_string(&database).unwrap(), "no database at all");
}

#[tokio::test]
async fn a_read_writes_nothing_and_removing_the_folder_starts_afresh() {
    let harness = Harness::new(PAPER);
    let id = harness.agree(order(json!({}))).await;
    let database = file(&harness, "market.sqlite");
    let rows = fs::read(&database).unwrap();
    assert_eq!(harness.swap().await["id"], id);
    assert_eq!(fs::read(&database).unwrap(), rows);
    fs::remove_dir_all(harness.home.path().join("hashlock-paper")).unwrap();
    assert!(harness.swap().await.is_null());
}
