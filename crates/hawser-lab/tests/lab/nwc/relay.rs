//! The relay: what it takes, its limits, and what ends a subscription.

use futures_util::{SinkExt, StreamExt};
use hawser_core::http::{Http, Method, Request};
use nostr::event::{EventBuilder, FinalizeEvent, Kind, Tag};
use nostr::nips::nip47::Nip47Ciphers;
use nostr::types::Timestamp;
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::Message;

use super::*;

#[tokio::test]
async fn it_describes_itself_and_its_wallet() {
    let bench = Bench::started(1, 1).await;
    assert!(bench.listed().await[0]["nodes"]["lightning"][0]["nwcUrl"].is_null());
    let node = bench.opened("alice").await;
    let url = format!("http://127.0.0.1:{}", node["ports"]["nwc"]).parse().unwrap();
    let answer = Http::default().once(&Request::new(Method::GET, url)).await.unwrap();
    assert_eq!(answer.headers["content-type"], "application/nostr+json");
    let document: Value = serde_json::from_slice(&answer.body).unwrap();
    assert_eq!(document["limitation"]["max_message_length"], 131_072);

    let mut client = Client::connect(&node).await;
    assert_eq!(client.uri.lud16.as_deref(), node["lightningAddress"].as_str());
    client.subscribe("info", json!({"kinds": [13194], "authors": [client.uri.public_key]})).await;
    let info = client.next("EVENT", "info").await[2].take();
    assert_eq!(info["tags"][0], json!(["encryption", "nip44_v2 nip04"]));
    let methods = info["content"].as_str().unwrap().strip_suffix(" notifications").unwrap();
    for method in methods.split(' ') {
        let request = client.request(method, json!({}));
        assert_ne!(client.exchange(&request).await["error"]["code"], "NOT_IMPLEMENTED", "{method}");
    }
}

#[tokio::test]
async fn a_forged_expired_or_stray_event_is_refused_and_pays_nothing() {
    let bench = Bench::line().await;
    let mut client = bench.wallet("alice").await;
    let keys = client.keys.clone();
    let order = json!({"invoice": bench.invoice("bob", 5).await});
    let mut forged = client.request("pay_invoice", order.clone());
    forged.sig = client.request("get_info", json!({})).sig;
    let mut altered = client.request("get_info", json!({}));
    altered.content.clone_from(&forged.content);
    let late = client.unsigned("pay_invoice", order).tag(Tag::expiration(Timestamp::from_secs(9)));
    let stray = EventBuilder::new(Kind::WalletConnectRequest, &forged.content);
    for (event, reason) in [
        (forged, "invalid: the event's id or signature"),
        (altered, "invalid: the event's id or signature"),
        (late.finalize(&keys).unwrap(), "invalid: the event has expired"),
        (stray.finalize(&keys).unwrap(), "blocked: the request's p tag"),
        (EventBuilder::new(Kind::TextNote, "hello").finalize(&keys).unwrap(), "blocked:"),
    ] {
        let (is_taken, words) = client.publish(&event).await;
        assert!(!is_taken && words.starts_with(reason), "{words}");
    }

    client.cipher = Nip47Ciphers::NIP04;
    for (encryption, code) in [("nip99", "UNSUPPORTED_ENCRYPTION"), ("nip04", "OTHER")] {
        let request = EventBuilder::new(Kind::WalletConnectRequest, "not encrypted").tags([
            Tag::public_key(client.uri.public_key),
            Tag::custom("encryption", [encryption]),
        ]);
        assert_eq!(client.exchange(&request.finalize(&keys).unwrap()).await["error"]["code"], code);
    }
    assert_eq!(bench.payment_count().await, 0);
}

#[tokio::test]
async fn input_past_a_limit_is_refused_and_the_relay_lives() {
    let bench = Bench::started(1, 1).await;
    let mut client = bench.wallet("alice").await;
    for message in [json!("text"), json!(["REQ"]), json!(["EVENT", {}]), json!(["COUNT", "a", {}])]
    {
        client.send(message).await;
        client.next("NOTICE", "").await;
    }
    let filter = json!({"kinds": [1]});
    client.send(json!(["REQ", "x".repeat(65), filter])).await;
    assert_eq!(client.next("CLOSED", "").await[2], "invalid: an id has 1 to 64 characters");
    client
        .send([json!("REQ"), json!("many")].into_iter().chain(vec![filter.clone(); 11]).collect())
        .await;
    assert_eq!(
        client.next("CLOSED", "").await[2],
        "invalid: a subscription has at most 10 filters"
    );
    for number in 0..300 {
        client.subscribe(&number.to_string(), filter.clone()).await;
    }
    client.send(json!(["REQ", "extra", filter])).await;
    assert_eq!(client.next("CLOSED", "extra").await[2], "rate-limited: 300 subscriptions are open");
    client.send(json!(["CLOSE", "0"])).await;
    client.subscribe("extra", filter).await;

    // The relay may hang up before all of it has been sent.
    client.socket.send(Message::text("x".repeat(131_073))).await.ok();
    assert!(!matches!(client.socket.next().await, Some(Ok(Message::Text(_)))));
    assert_eq!(bench.wallet("alice").await.ok("get_info", json!({})).await["alias"], "alice");
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_stalls_nothing_and_misses_no_payment() {
    let bench = Bench::line().await;
    let (mut slow, mut other) = (bench.wallet("carol").await, bench.wallet("carol").await);
    slow.subscribe("news", json!({"kinds": [23197]})).await;
    // Together these get far more than the sockets between the two can hold.
    for number in 0..40 {
        slow.subscribe(&format!("flood {number}"), json!({"kinds": [20000]})).await;
    }
    for number in 0..4 {
        let filler =
            EventBuilder::new(Kind::from_u16(20_000), format!("{number:>60000}").repeat(2));
        assert!(other.publish(&filler.finalize(&other.keys).unwrap()).await.0);
    }
    for sats in 1..=5 {
        bench.pay("alice", "carol", sats).await;
    }
    assert_eq!(other.ok("get_balance", json!({})).await["balance"], 15_000);
    for sats in 1..=5 {
        assert_eq!(slow.content("news").await["notification"]["amount"], sats * 1000);
    }
}

#[tokio::test]
async fn a_restore_ends_subscriptions_and_waiting_requests() {
    let bench = Bench::line().await;
    let mut alice = bench.wallet("alice").await;
    bench.ok("save_snapshot", json!({"snapshot": "start"})).await;
    alice.subscribe("news", json!({"kinds": [23197]})).await;
    let held = json!({"nodeName": "carol", "amount": 5, "hold": true});
    let held = bench.ok("create_invoice", held).await;
    let request = alice.request("pay_invoice", json!({"invoice": held["invoice"]}));
    let paying = alice.start(&request).await;
    let wait = json!({"nodeName": "carol", "status": "held", "waitSeconds": 120});
    assert_eq!(bench.ok("list_invoices", wait).await["total"], 1);

    bench.ok("restore_snapshot", json!({"snapshot": "start"})).await;
    for id in ["news", &paying] {
        let reason = "error: The network was restored to a snapshot. Subscribe again.";
        assert_eq!(alice.next("CLOSED", id).await[2], reason);
    }
    alice.subscribe("news", json!({"kinds": [23197]})).await;
    bench.pay("alice", "bob", 7).await;
    assert_eq!(alice.content("news").await["notification"]["amount"], 7_000);
}

#[tokio::test]
async fn a_stopped_node_says_so_and_a_closed_port_hangs_up() {
    let bench = Bench::started(1, 1).await;
    let mut client = bench.wallet("alice").await;
    client.subscribe("news", json!({"kinds": [23197]})).await;
    bench.on_node("stop_node", "alice").await;
    assert!(client.next("CLOSED", "news").await[2].as_str().unwrap().contains("stopped"));
    client.refused("get_balance", json!({}), "INTERNAL", "stopped").await;
    let refusal = connect_async(client.uri.relays[0].as_str()).await.unwrap_err();
    assert!(refusal.to_string().contains("503"), "{refusal}");

    bench.ok("close_ports", json!({})).await;
    assert!(!matches!(client.socket.next().await, Some(Ok(Message::Text(_)))));
}
