//! What a relay's connections share: the events that pass, and the latest requests' responses.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use nostr::event::{Event, EventId, Kind};
use nostr::filter::{Filter, MatchEventOptions, SingleLetterTag};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Semaphore, broadcast};
use tokio_util::sync::CancellationToken;

use super::NwcKeys;
use super::wallet::Wallet;
use crate::LightningNode;

/// How many requests are worked on at once. One that pays a hold invoice lasts until that ends.
const MAX_OPEN_REQUESTS: usize = 256;
/// How many requests have their responses remembered.
const REMEMBERED_REQUESTS: usize = 512;
/// How many events a subscription may fall behind before it is closed.
const QUEUED_EVENTS: usize = 512;

pub(super) struct Relay {
    wallet: Wallet,
    /// Signed when it is first asked for.
    info_event: OnceLock<Option<Arc<Event>>>,
    events: broadcast::Sender<Arc<Event>>,
    recent: Mutex<RecentRequests>,
    request_slots: Arc<Semaphore>,
    closing: CancellationToken,
}

#[derive(Default)]
struct RecentRequests {
    /// The network's count of restores when these were answered.
    restores: u64,
    oldest_first: VecDeque<EventId>,
    responses: HashMap<EventId, Vec<Arc<Event>>>,
}

/// How the relay took an event.
pub(super) enum Accepted {
    New,
    Duplicate,
}

impl Relay {
    pub(super) fn new(node: LightningNode, keys: NwcKeys, port: u16) -> Self {
        Self {
            wallet: Wallet { node, keys, port },
            info_event: OnceLock::new(),
            events: broadcast::Sender::new(QUEUED_EVENTS),
            recent: Mutex::default(),
            request_slots: Arc::new(Semaphore::new(MAX_OPEN_REQUESTS)),
            closing: CancellationToken::new(),
        }
    }

    pub(super) fn node(&self) -> &LightningNode {
        &self.wallet.node
    }

    pub(super) fn keys(&self) -> &NwcKeys {
        &self.wallet.keys
    }

    /// The token that is cancelled when the port closes.
    pub(super) fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    /// The stored events that match `filters`, and a receiver of all later events.
    ///
    /// A response is ephemeral, but is given to a filter that names its request, so that a client
    /// may subscribe after it has sent that.
    pub(super) fn subscribe(
        &self,
        filters: &[Filter],
    ) -> (Vec<Arc<Event>>, broadcast::Receiver<Arc<Event>>) {
        let info = self.info_event.get_or_init(|| self.wallet.info_event().map(Arc::new));
        let recent = self.recent();
        let mut stored = Vec::new();
        for filter in filters {
            let named =
                filter.generic_tags.get(&SingleLetterTag::LOWERCASE_E).into_iter().flatten();
            let responses = named.filter_map(|id| recent.responses.get(&id.parse().ok()?));
            let matching = (responses.flatten().chain(info))
                .filter(|event| filter.match_event(event, MatchEventOptions::new()));
            stored.extend(matching.take(filter.limit.unwrap_or(usize::MAX)).cloned());
        }
        stored.sort();
        stored.dedup();
        (stored, self.events.subscribe())
    }

    /// Takes an event from a client, or refuses it with a reason in NIP-01's form.
    pub(super) fn publish(self: &Arc<Self>, event: Event) -> Result<Accepted, &'static str> {
        if event.verify().is_err() {
            return Err("invalid: the event's id or signature is wrong");
        }
        if event.is_expired() {
            return Err("invalid: the event has expired");
        }
        if !event.kind.is_ephemeral() {
            return Err("blocked: this relay stores nothing, so it takes ephemeral events only");
        }
        let event = Arc::new(event);
        let wallet = self.keys().wallet.public_key();
        if event.kind != Kind::WalletConnectRequest {
            self.pass_on(event);
            return Ok(Accepted::New);
        }
        if !event.tags.public_keys().any(|key| key == wallet) {
            return Err("blocked: the request's p tag does not name this relay's wallet");
        }
        self.take_request(event)
    }

    /// Has the wallet answer a request, or for one that it has seen sends the same responses again.
    fn take_request(self: &Arc<Self>, request: Arc<Event>) -> Result<Accepted, &'static str> {
        let mut recent = self.recent();
        if let Some(responses) = recent.responses.get(&request.id) {
            responses.iter().for_each(|response| self.pass_on(response.clone()));
            return Ok(Accepted::Duplicate);
        }
        let slot = (self.request_slots.clone().try_acquire_owned())
            .map_err(|_| "rate-limited: too many requests are still unanswered")?;
        recent.remember(request.id);
        self.pass_on(request.clone());
        let relay = self.clone();
        // A task of its own, so that a client that hangs up does not leave a request half done.
        tokio::spawn(async move {
            let respond = |response| relay.respond(&request.id, Arc::new(response));
            relay.closing.run_until_cancelled(relay.wallet.answer(&request, &respond)).await;
            drop(slot);
        });
        Ok(Accepted::New)
    }

    fn respond(&self, request: &EventId, response: Arc<Event>) {
        let mut recent = self.recent();
        if let Some(responses) = recent.responses.get_mut(request) {
            responses.push(response.clone());
        }
        self.pass_on(response);
    }

    fn pass_on(&self, event: Arc<Event>) {
        // An error says only that nobody is subscribed.
        self.events.send(event).ok();
    }

    /// The latest requests. A restore clears them, since their responses may no longer be true.
    fn recent(&self) -> MutexGuard<'_, RecentRequests> {
        let mut recent = self.recent.lock();
        let restores = self.node().restores();
        if recent.restores != restores {
            *recent = RecentRequests { restores, ..RecentRequests::default() };
        }
        recent
    }
}

impl RecentRequests {
    fn remember(&mut self, request: EventId) {
        if self.oldest_first.len() == REMEMBERED_REQUESTS
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.responses.remove(&oldest);
        }
        self.oldest_first.push_back(request);
        self.responses.insert(request, Vec::new());
    }
}
