//! The wallet service's methods and notifications.

use nostr::key::Keys;
use nostr::nips::nip47::Nip47Ciphers;

use super::*;

/// A preimage, and its hash.
const PREIMAGE: &str = "0000000000000000000000000000000000000000000000000000000000000000";
const HASH: &str = "66687aadf862bd776c8fc18b8e9f8e20089714856ee233b3902a591d0d5f2925";

#[tokio::test]
async fn an_invoice_is_made_paid_and_reported_under_either_encryption() {
    let bench = Bench::line().await;
    let (mut alice, mut carol) = (bench.wallet("alice").await, bench.wallet("carol").await);
    for (cipher, kind) in [(Nip47Ciphers::NIP44V2, 23197), (Nip47Ciphers::NIP04, 23196)] {
        for client in [&mut alice, &mut carol] {
            client.cipher = cipher;
            let filter = json!({"kinds": [kind], "#p": [client.keys.public_key()]});
            client.subscribe("news", filter).await;
        }
        let before = alice.ok("get_balance", Value::Null).await["balance"].as_u64().unwrap();
        let made = carol.ok("make_invoice", json!({"amount": 1_500, "description": "tea"})).await;
        assert_eq!((&made["state"], &made["preimage"]), (&json!("pending"), &json!("")));
        let paid = alice.ok("pay_invoice", json!({"invoice": made["invoice"]})).await;
        let fee = paid["fees_paid"].as_u64().unwrap();
        assert!(fee > 0);
        assert_eq!(alice.ok("get_balance", json!({})).await["balance"], before - 1_500 - fee);

        for (client, news, direction) in
            [(&mut alice, "payment_sent", "outgoing"), (&mut carol, "payment_received", "incoming")]
        {
            let found = client.ok("lookup_invoice", json!({"invoice": made["invoice"]})).await;
            let fields =
                ["type", "state", "amount", "description", "preimage"].map(|it| &found[it]);
            assert_eq!(
                json!(fields),
                json!([direction, "settled", 1_500, "tea", paid["preimage"]])
            );
            let told = client.content("news").await;
            assert_eq!((&told["notification_type"], &told["notification"]), (&json!(news), &found));
        }
    }
}

#[tokio::test]
async fn a_repeated_request_pays_once_even_across_a_restart() {
    let bench = Bench::line().await;
    let node = bench.opened("alice").await;
    let mut alice = Client::connect(&node).await;
    let payee = bench.opened("carol").await["pubkey"].take();
    let keysend = json!({"pubkey": payee, "amount": 2_000});
    let single = alice.request("pay_keysend", keysend.clone());
    let batch = alice.request("multi_pay_keysend", json!({"keysends": [keysend, keysend]}));
    let invoice = alice.request("pay_invoice", json!({"invoice": bench.invoice("carol", 5).await}));

    // The second copy arrives while the first is being paid.
    alice.send(json!(["EVENT", single])).await;
    let first = alice.exchange(&single).await;
    assert!(first["result"]["preimage"].is_string(), "{first}");
    let paid = alice.exchange(&invoice).await;
    assert_eq!(alice.exchange(&invoice).await, paid);
    let responses = alice.start(&batch).await;
    let both = [alice.content(&responses).await, alice.content(&responses).await];
    assert_ne!(both[0]["result"]["preimage"], both[1]["result"]["preimage"]);
    assert_eq!(bench.payment_count().await, 4);

    let bench = bench.reopened(drop).await;
    let mut alice = Client::connect(&node).await;
    assert_eq!(alice.exchange(&single).await, first);
    assert_eq!(alice.exchange(&invoice).await["error"]["code"], "PAYMENT_FAILED");
    let responses = alice.start(&batch).await;
    for _ in 0..2 {
        assert!(both.contains(&alice.content(&responses).await));
    }
    assert_eq!(bench.payment_count().await, 4);
}

#[tokio::test]
async fn a_keysend_carries_its_preimage_and_records() {
    let bench = Bench::line().await;
    let (mut alice, mut carol) = (bench.wallet("alice").await, bench.wallet("carol").await);
    let records = json!([{"type": 696_969, "value": "0102"}, {"type": 7_629_168, "value": ""}]);
    let payee = carol.ok("get_info", json!({})).await["pubkey"].take();
    let order =
        json!({"pubkey": payee, "amount": 1_001, "preimage": PREIMAGE, "tlv_records": records});
    assert_eq!(alice.ok("pay_keysend", order.clone()).await["preimage"], PREIMAGE);
    let received = carol.ok("lookup_invoice", json!({"payment_hash": HASH})).await;
    assert_eq!(
        (&received["amount"], &received["metadata"]["tlv_records"]),
        (&json!(1_001), &records)
    );
    alice.refused("pay_keysend", order, "PAYMENT_FAILED", "already paid").await;
}

#[tokio::test]
async fn a_held_payment_is_answered_when_it_ends() {
    let bench = Bench::line().await;
    let (mut alice, mut carol) = (bench.wallet("alice").await, bench.wallet("carol").await);
    carol.subscribe("news", json!({"kinds": [23197]})).await;
    for (hash, ending, params) in [
        ("11".repeat(32), "cancel_hold_invoice", json!({"payment_hash": "11".repeat(32)})),
        (HASH.to_owned(), "settle_hold_invoice", json!({"preimage": PREIMAGE})),
    ] {
        let made =
            carol.ok("make_hold_invoice", json!({"amount": 9_000, "payment_hash": hash})).await;
        let request = alice.request("pay_invoice", json!({"invoice": made["invoice"]}));
        let paying = alice.start(&request).await;
        let told = carol.content("news").await;
        assert_eq!(told["notification_type"], "hold_invoice_accepted");
        assert_eq!(told["notification"]["payment_hash"], hash);
        assert_eq!(
            alice.ok("lookup_invoice", json!({"payment_hash": hash})).await["state"],
            "pending"
        );
        if ending == "settle_hold_invoice" {
            // It is still held in the last block before its deadline.
            let deadline = told["notification"]["settle_deadline"].as_u64().unwrap();
            let blocks = deadline - bench.height().await.as_u64().unwrap() - 1;
            bench.ok("mine_blocks", json!({"blocks": blocks})).await;
        }
        carol.ok(ending, params).await;
        let response = alice.content(&paying).await;
        match ending {
            "settle_hold_invoice" => assert_eq!(response["result"]["preimage"], PREIMAGE),
            _ => assert_eq!(response["error"]["code"], "PAYMENT_FAILED"),
        }
    }
    assert_eq!(carol.content("news").await["notification_type"], "payment_received");
}

#[tokio::test]
async fn each_refusal_has_its_code() {
    let bench = Bench::line().await;
    bench.pay("bob", "carol", 80_000).await;
    let mut alice = bench.wallet("alice").await;
    let order = async |sats| json!({"invoice": bench.invoice("carol", sats).await});
    let payee = bench.opened("bob").await["pubkey"].take();
    let low_record =
        json!({"pubkey": payee, "amount": 1, "tlv_records": [{"type": 7, "value": ""}]});
    for (method, params, code, words) in [
        ("pay_invoice", order(200_000).await, "INSUFFICIENT_BALANCE", "Not enough outbound"),
        ("pay_invoice", order(50_000).await, "PAYMENT_FAILED", "bob can send"),
        ("pay_invoice", json!({"invoice": "lnbcrt1"}), "OTHER", "not a valid BOLT 11"),
        ("pay_invoice", json!({}), "OTHER", "missing field `invoice`"),
        ("pay_keysend", json!({"pubkey": "bob", "amount": 1}), "OTHER", "66 hex digits"),
        ("pay_keysend", json!({"pubkey": payee, "amount": 1, "preimage": "z"}), "OTHER", "64 hex"),
        ("pay_keysend", low_record, "OTHER", "below 65536"),
        ("multi_pay_invoice", json!({"invoices": []}), "OTHER", "1 to 100"),
        ("make_invoice", json!({"amount": -1}), "OTHER", "cannot be read"),
        ("make_invoice", json!({"amount": u64::MAX}), "OTHER", "18 million"),
        ("lookup_invoice", json!({"payment_hash": HASH}), "NOT_FOUND", "no invoice or payment"),
        ("settle_hold_invoice", json!({"preimage": PREIMAGE}), "NOT_FOUND", "no hold invoice"),
        ("create_connection", json!({}), "NOT_IMPLEMENTED", "get_info"),
    ] {
        alice.refused(method, params, code, words).await;
    }
    alice.keys = Keys::generate();
    alice.refused("pay_invoice", order(5).await, "UNAUTHORIZED", "not connected").await;
    assert_eq!(bench.payment_count().await, 1);
}

#[tokio::test]
async fn transactions_are_filtered_and_a_long_list_fits_one_event() {
    let bench = Bench::line().await;
    let mut bob = bench.wallet("bob").await;
    bench.pay("alice", "bob", 1).await;
    bench.ok("advance_time", json!({"seconds": 100})).await;
    bench.pay("bob", "carol", 2).await;
    bench.ok("advance_time", json!({"seconds": 100})).await;
    let open = bob.ok("make_invoice", json!({"amount": 3_000})).await;
    let cutoff = open["created_at"].as_u64().unwrap() - 1;
    for (params, amounts) in [
        (json!({}), json!([2_000, 1_000])),
        (json!({"unpaid": true}), json!([3_000, 2_000, 1_000])),
        (json!({"unpaid": true, "type": "incoming"}), json!([3_000, 1_000])),
        (json!({"unpaid": true, "offset": 1, "limit": 1}), json!([2_000])),
        (json!({"unpaid_incoming": true, "from": cutoff}), json!([3_000])),
        (json!({"unpaid": true, "until": cutoff}), json!([2_000, 1_000])),
    ] {
        let listed = bob.ok("list_transactions", params.clone()).await;
        assert_eq!(column(&listed["transactions"], "amount"), amounts, "{params}");
    }

    let long = json!({"amount": 1, "description": "x".repeat(8_000), "description_hash": HASH});
    for _ in 0..9 {
        bob.ok("make_invoice", long.clone()).await;
    }
    let listed = bob.ok("list_transactions", json!({"unpaid": true})).await;
    assert_eq!(
        (listed["transactions"].as_array().unwrap().len(), &listed["total_count"]),
        (7, &json!(12))
    );
}
