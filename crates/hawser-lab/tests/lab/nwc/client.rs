//! A Nostr Wallet Connect client that shows each message of the relay.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use nostr::event::{Event, EventBuilder, FinalizeEvent, Kind, Tag};
use nostr::key::Keys;
use nostr::nips::nip47::{Nip47Ciphers, NostrWalletConnectUri};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

pub(super) struct Client {
    pub(super) socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    pub(super) uri: NostrWalletConnectUri,
    pub(super) keys: Keys,
    pub(super) cipher: Nip47Ciphers,
    /// What came while something else was awaited.
    unread: VecDeque<Value>,
    requests: u32,
}

impl Client {
    pub(super) async fn connect(node: &Value) -> Self {
        let uri = NostrWalletConnectUri::parse(node["nwcUrl"].as_str().unwrap()).unwrap();
        let (socket, _) = connect_async(uri.relays[0].as_str()).await.unwrap();
        let keys = Keys::new(uri.secret.clone());
        let cipher = Nip47Ciphers::NIP44V2;
        Self { socket, uri, keys, cipher, unread: VecDeque::new(), requests: 0 }
    }

    pub(super) async fn send(&mut self, message: Value) {
        self.socket.send(Message::text(message.to_string())).await.unwrap();
    }

    /// The next message of this type about this subscription or event. "" matches any.
    pub(super) async fn next(&mut self, kind: &str, about: &str) -> Value {
        let is_wanted = |it: &Value| it[0] == kind && (about.is_empty() || it[1] == about);
        loop {
            if let Some(place) = self.unread.iter().position(is_wanted) {
                return self.unread.remove(place).unwrap();
            }
            let next = tokio::time::timeout(Duration::from_secs(120), self.socket.next()).await;
            let next = next.unwrap_or_else(|_| panic!("no {kind} {about} in {:?}", self.unread));
            self.unread.push_back(next.unwrap().unwrap().to_text().unwrap().parse().unwrap());
        }
    }

    pub(super) async fn subscribe(&mut self, id: &str, filter: Value) {
        self.send(json!(["REQ", id, filter])).await;
        self.next("EOSE", id).await;
    }

    /// Whether the relay took `event`, and its words.
    pub(super) async fn publish(&mut self, event: &Event) -> (bool, String) {
        self.send(json!(["EVENT", event])).await;
        let ok = self.next("OK", &event.id.to_hex()).await;
        (ok[2] == true, ok[3].as_str().unwrap().to_owned())
    }

    pub(super) fn unsigned(&mut self, method: &str, params: Value) -> EventBuilder {
        let text = json!({"method": method, "params": params}).to_string();
        let content = self.cipher.encrypt(self.keys.secret_key(), &self.uri.public_key, &text);
        let is_named = self.cipher == Nip47Ciphers::NIP44V2;
        EventBuilder::new(Kind::WalletConnectRequest, content.unwrap())
            .tag(Tag::public_key(self.uri.public_key))
            .tag_maybe(is_named.then(|| Tag::custom("encryption", ["nip44_v2"])))
    }

    pub(super) fn request(&mut self, method: &str, params: Value) -> Event {
        self.unsigned(method, params).finalize(&self.keys).unwrap()
    }

    /// Sends a request, and gives the subscription that gets its responses.
    pub(super) async fn start(&mut self, request: &Event) -> String {
        self.requests += 1;
        let id = format!("request {}", self.requests);
        assert!(self.publish(request).await.0);
        self.subscribe(&id, json!({"kinds": [23195], "#e": [request.id]})).await;
        id
    }

    /// The content of a subscription's next event, with its `d` tag added.
    pub(super) async fn content(&mut self, subscription: &str) -> Value {
        let event = self.next("EVENT", subscription).await[2].take();
        let event: Event = serde_json::from_str(&event.to_string()).unwrap();
        event.verify().unwrap();
        assert_eq!(event.pubkey, self.uri.public_key);
        let text = self.cipher.decrypt(self.keys.secret_key(), &event.pubkey, &event.content);
        let mut content: Value = text.unwrap().parse().unwrap();
        content["d"] = event.tags.identifier().into();
        content
    }

    pub(super) async fn exchange(&mut self, request: &Event) -> Value {
        let id = self.start(request).await;
        let response = self.content(&id).await;
        self.send(json!(["CLOSE", id])).await;
        response
    }

    pub(super) async fn ok(&mut self, method: &str, params: Value) -> Value {
        let request = self.request(method, params);
        let mut response = self.exchange(&request).await;
        assert_eq!((&response["result_type"], &response["error"]), (&json!(method), &Value::Null));
        response["result"].take()
    }

    pub(super) async fn refused(&mut self, method: &str, params: Value, code: &str, words: &str) {
        let request = self.request(method, params);
        let response = self.exchange(&request).await;
        let message = response["error"]["message"].as_str().unwrap_or_default();
        assert!(response["error"]["code"] == code && message.contains(words), "{response}");
        assert!(response["result"].is_null());
    }
}
