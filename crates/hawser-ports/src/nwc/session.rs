//! One client's WebSocket: the messages of NIP-01.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use nostr::event::Event;
use nostr::filter::Filter;
use nostr::message::{ClientMessage, RelayMessage, SubscriptionId};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::relay::{Accepted, Relay};
use super::subscription::{self, Outbox};

/// Room for the longest request that NIP-44 could first carry, 64 KiB, padded and in base64.
pub(super) const MAX_MESSAGE_BYTES: usize = 128 << 10;
/// For one connection. A client opens one for each request that it awaits.
pub(super) const MAX_SUBSCRIPTIONS: usize = 300;
pub(super) const MAX_FILTERS: usize = 10;
pub(super) const MAX_SUBSCRIPTION_ID: usize = 64;
/// How many messages of its subscriptions wait for a client before those pause.
const OUTBOX_MESSAGES: usize = 32;
/// A client that takes no message for this long is hung up on.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

struct Session {
    relay: Arc<Relay>,
    outbox: Outbox,
    subscriptions: HashMap<SubscriptionId, AbortOnDropHandle<()>>,
}

/// Serves `socket` until its client leaves or stops reading.
pub(super) async fn serve(relay: Arc<Relay>, mut socket: WebSocket) {
    let (outbox, mut queued) = mpsc::channel(OUTBOX_MESSAGES);
    let mut session = Session { relay, outbox, subscriptions: HashMap::new() };
    loop {
        let reply = tokio::select! {
            message = queued.recv() => message,
            received = socket.recv() => match received {
                Some(Ok(Message::Text(text))) => session.handle(&text).await,
                Some(Ok(Message::Binary(_))) => Some(RelayMessage::notice("invalid: send text")),
                Some(Ok(_)) => None,
                Some(Err(cause)) => {
                    let reason = format!("{:.100}", cause.to_string()).into();
                    let close = CloseFrame { code: close_code::POLICY, reason };
                    send(&mut socket, Message::Close(Some(close))).await;
                    return;
                }
                None => return,
            },
        };
        if let Some(text) = reply.and_then(|reply| serde_json::to_string(&reply).ok())
            && !send(&mut socket, Message::text(text)).await
        {
            return;
        }
    }
}

/// Sends `message`, and says whether the client took it in time.
async fn send(socket: &mut WebSocket, message: Message) -> bool {
    matches!(tokio::time::timeout(SEND_TIMEOUT, socket.send(message)).await, Ok(Ok(())))
}

impl Session {
    async fn handle(&mut self, text: &str) -> Option<RelayMessage<'static>> {
        match serde_json::from_str(text) {
            Ok(ClientMessage::Event(event)) => Some(self.publish(event.into_owned())),
            Ok(ClientMessage::Req { subscription_id, filters }) => {
                let id = subscription_id.into_owned();
                let filters = filters.into_iter().map(|filter| filter.into_owned()).collect();
                let refusal = self.subscribe(id.clone(), filters).await.err()?;
                Some(RelayMessage::closed(id, refusal))
            }
            Ok(ClientMessage::Close(id)) => {
                self.subscriptions.remove(&id);
                None
            }
            Ok(_) => Some(RelayMessage::notice("unsupported: send EVENT, REQ or CLOSE")),
            Err(cause) => {
                Some(RelayMessage::notice(format!("invalid: {:.200}", cause.to_string())))
            }
        }
    }

    fn publish(&self, event: Event) -> RelayMessage<'static> {
        let id = event.id;
        match self.relay.publish(event) {
            Ok(Accepted::New) => RelayMessage::ok(id, true, ""),
            Ok(Accepted::Duplicate) => RelayMessage::ok(id, true, "duplicate: already received"),
            Err(reason) => RelayMessage::ok(id, false, reason),
        }
    }

    /// Starts a subscription, in place of any with the same id.
    async fn subscribe(&mut self, id: SubscriptionId, filters: Vec<Filter>) -> Result<(), String> {
        self.subscriptions.retain(|other, task| *other != id && !task.is_finished());
        if !(1..=MAX_SUBSCRIPTION_ID).contains(&id.as_str().chars().count()) {
            return Err(format!("invalid: an id has 1 to {MAX_SUBSCRIPTION_ID} characters"));
        }
        if filters.len() > MAX_FILTERS {
            return Err(format!("invalid: a subscription has at most {MAX_FILTERS} filters"));
        }
        if self.subscriptions.len() >= MAX_SUBSCRIPTIONS {
            return Err(format!("rate-limited: {MAX_SUBSCRIPTIONS} subscriptions are open"));
        }
        let started = subscription::start(&self.relay, id.clone(), filters, self.outbox.clone());
        let task = started.await.map_err(|cause| format!("error: {cause}"))?;
        self.subscriptions.insert(id, task);
        Ok(())
    }
}
