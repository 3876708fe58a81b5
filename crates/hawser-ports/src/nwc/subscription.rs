//! One subscription, which runs as a task of its own. A client that stops reading then only pauses
//! that task, at a point where it neither holds nor awaits the network's lock.

use std::sync::Arc;

use futures_util::StreamExt;
use nostr::event::Event;
use nostr::filter::{Filter, MatchEventOptions};
use nostr::message::{RelayMessage, SubscriptionId};
use tokio::sync::{broadcast, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::envelope::{Encryption, Envelope};
use super::notifications::Cursor;
use super::relay::Relay;
use crate::Unavailable;

/// The queue of messages for one client.
pub(super) type Outbox = mpsc::Sender<RelayMessage<'static>>;

struct Subscription {
    relay: Arc<Relay>,
    id: SubscriptionId,
    filters: Vec<Filter>,
    outbox: Outbox,
}

/// Starts a subscription. It misses nothing that happens after this returns.
pub(super) async fn start(
    relay: &Arc<Relay>,
    id: SubscriptionId,
    filters: Vec<Filter>,
    outbox: Outbox,
) -> Result<AbortOnDropHandle<()>, Unavailable> {
    let restored = relay.node().until_restored();
    let (stored, later) = relay.subscribe(&filters);
    let subscription = Subscription { relay: relay.clone(), id, filters, outbox };
    let cursor = match subscription.wanted_notifications().is_empty() {
        true => None,
        false => {
            let cursor = relay.node().run(|engine, name| Cursor::at_present(engine, name)).await?;
            Some(cursor.map_err(|cause| Unavailable(cause.to_string()))?)
        }
    };
    let task = tokio::spawn(async move {
        for event in stored {
            subscription.offer(&event).await;
        }
        subscription.send(RelayMessage::eose(subscription.id.clone())).await;
        let cause = tokio::select! {
            biased;
            cause = restored => cause,
            cause = subscription.relay_events(later) => cause,
            cause = subscription.notify(cursor) => cause,
        };
        let closed = RelayMessage::closed(subscription.id.clone(), format!("error: {cause}"));
        subscription.send(closed).await;
    });
    Ok(AbortOnDropHandle::new(task))
}

impl Subscription {
    /// The forms of notification that its filters can match.
    fn wanted_notifications(&self) -> Vec<Encryption> {
        let is_wanted = |encryption: &Encryption| {
            let kind = encryption.notification_kind();
            self.filters.iter().any(|it| it.kinds.as_ref().is_none_or(|all| all.contains(&kind)))
        };
        [Encryption::Nip04, Encryption::Nip44].into_iter().filter(is_wanted).collect()
    }

    /// Passes on the relay's events until some are lost, and gives that as the cause.
    async fn relay_events(&self, mut events: broadcast::Receiver<Arc<Event>>) -> Unavailable {
        while let Ok(event) = events.recv().await {
            self.offer(&event).await;
        }
        Unavailable("Events were lost, since they were read too slowly. Subscribe again.".into())
    }

    /// Sends a notification of each thing that happens after `cursor`, until the node is away.
    async fn notify(&self, cursor: Option<Cursor>) -> Unavailable {
        let Some(mut cursor) = cursor else { return std::future::pending().await };
        let keys = self.relay.keys();
        let wanted = self.wanted_notifications();
        // A look fails only for a node that is gone, which ends the stream before it is made.
        let mut found = (self.relay.node())
            .subscribe(move |engine, name| cursor.advance(engine, name).unwrap_or_default());
        loop {
            let notification = match found.next().await {
                Some(Ok(notification)) => notification,
                Some(Err(cause)) => return cause,
                None => return Unavailable("The node's notifications have ended.".into()),
            };
            for &encryption in &wanted {
                let envelope = Envelope {
                    kind: encryption.notification_kind(),
                    recipient: keys.client.public_key(),
                    encryption,
                    tags: Vec::new(),
                };
                if let Some(event) = envelope.seal(&keys.wallet, &notification) {
                    self.offer(&event).await;
                }
            }
        }
    }

    /// Sends `event` if a filter matches it.
    async fn offer(&self, event: &Event) {
        if self.filters.iter().any(|filter| filter.match_event(event, MatchEventOptions::new())) {
            self.send(RelayMessage::event(self.id.clone(), event.clone())).await;
        }
    }

    async fn send(&self, message: RelayMessage<'static>) {
        // It fails only once the session has ended, which also aborts this task.
        self.outbox.send(message).await.ok();
    }
}
