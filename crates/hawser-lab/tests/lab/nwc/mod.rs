//! Nostr Wallet Connect, through a node's own relay.

mod client;
mod relay;
mod wallet;

use self::client::Client;
use crate::*;

impl Bench {
    /// The record of a node whose ports have been opened.
    pub(crate) async fn opened(&self, name: &str) -> Value {
        self.on_node("open_ports", name).await["node"].take()
    }

    async fn wallet(&self, name: &str) -> Client {
        Client::connect(&self.opened(name).await).await
    }

    async fn payment_count(&self) -> Value {
        self.ok("list_payments", json!({})).await["total"].take()
    }
}
