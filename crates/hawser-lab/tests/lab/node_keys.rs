//! A node named by its public key.

use super::*;

async fn key_of(bench: &Bench, node: &str) -> String {
    let shown = bench.ok("show_network", json!({"format": "data"})).await;
    let found = shown["nodes"].as_array().unwrap().iter().find(|it| it["name"] == node);
    found.unwrap()["pubkey"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_key_does_what_the_name_does_and_stays_text_elsewhere() {
    let bench = Bench::line().await;
    let (alice, bob) = (key_of(&bench, "alice").await, key_of(&bench, "bob").await);
    assert_eq!(bench.channels(&alice.to_uppercase()).await, bench.channels("alice").await);

    let order = json!({"nodeName": "carol", "amount": 5, "memo": bob});
    let invoice = bench.ok("create_invoice", order).await["invoice"].take();
    assert_eq!(bench.ok("decode_invoice", json!({"invoice": invoice})).await["memo"], bob);
    let order = json!({"fromNode": alice, "invoice": invoice, "via": [bob]});
    assert_eq!(bench.ok("pay_invoice", order).await["status"], "succeeded");

    bench.on_node("stop_node", &bob).await;
    bench.ok("rename_node", json!({"oldName": bob, "newName": "hub"})).await;
    assert_eq!(key_of(&bench, "hub").await, bob);
    let stranger = json!({"nodeName": format!("02{}", "1".repeat(64))});
    bench.refused("list_channels", stranger, ErrorCode::NotFound, "Unknown Lightning node").await;
}
