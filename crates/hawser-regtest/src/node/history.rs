//! A node's latest events, which are saved with it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::records::{Change, Record, Records};

const MOST_KEPT: usize = 200;

/// The kind of a [`NodeEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// The node put a transaction in the mempool. [`NodeEvent::txid`] names it.
    Broadcast,
    /// A channel's funding was signed and broadcast.
    ChannelFunded,
    /// A channel became ready for payments.
    ChannelOpened,
    /// A channel was closed, by agreement or by force.
    ChannelClosed,
    /// Outputs of a closed channel became spendable.
    CoinsReleased,
    /// The node failed an HTLC back, or passed on another node's failure.
    HtlcFailed,
    /// A payment of the node came back.
    PaymentFailed,
    /// The node forwarded a payment.
    PaymentForwarded,
    /// A payment reached one of the node's hold invoices.
    PaymentHeld,
    /// The node claimed a payment.
    PaymentReceived,
    /// A payment of the node succeeded.
    PaymentSent,
    /// A kind that this version of the crate does not know.
    Unknown,
}

/// Each kind's name in [`NodeEvent::kind`](NodeEvent#structfield.kind), and so in saved records.
const KIND_NAMES: [(EventKind, &str); 11] = [
    (EventKind::Broadcast, "broadcast"),
    (EventKind::ChannelFunded, "channel_funded"),
    (EventKind::ChannelOpened, "channel_opened"),
    (EventKind::ChannelClosed, "channel_closed"),
    (EventKind::CoinsReleased, "coins_released"),
    (EventKind::HtlcFailed, "htlc_failed"),
    (EventKind::PaymentFailed, "payment_failed"),
    (EventKind::PaymentForwarded, "payment_forwarded"),
    (EventKind::PaymentHeld, "payment_held"),
    (EventKind::PaymentReceived, "payment_received"),
    (EventKind::PaymentSent, "payment_sent"),
];

impl EventKind {
    /// Its name, such as `channel_closed`.
    pub fn as_str(self) -> &'static str {
        KIND_NAMES.iter().find(|(kind, _)| *kind == self).map_or("unknown", |(_, name)| name)
    }
}

/// Something that happened to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeEvent {
    /// Its place among all the node's events, from 0.
    pub number: u64,
    /// When, in Unix seconds of the network's time.
    pub time: u64,
    /// The node's block height then.
    pub height: u32,
    /// Its kind, such as `channel_closed` or `payment_forwarded`.
    pub kind: String,
    /// What happened, in words.
    pub text: String,
}

impl NodeEvent {
    /// Its kind, as an enum.
    pub fn kind(&self) -> EventKind {
        let found = KIND_NAMES.iter().find(|(_, name)| *name == self.kind);
        found.map_or(EventKind::Unknown, |(kind, _)| *kind)
    }

    /// The id of the transaction, if this is a [`Broadcast`](EventKind::Broadcast).
    pub fn txid(&self) -> Option<&str> {
        (self.kind() == EventKind::Broadcast).then_some(&self.text)
    }
}

#[derive(Default)]
pub(crate) struct History {
    pub(crate) events: VecDeque<NodeEvent>,
    /// How many of the last events are not saved yet.
    unsaved: usize,
}

impl History {
    pub(super) fn add(&mut self, time: u64, height: u32, kind: EventKind, text: String) {
        let number = self.events.back().map_or(0, |last| last.number.saturating_add(1));
        if self.events.len() >= MOST_KEPT {
            self.events.pop_front();
        }
        self.events.push_back(NodeEvent { number, time, height, kind: kind.as_str().into(), text });
        self.unsaved += 1;
    }

    /// Saves the new events. Their keys wrap around, so that a new one overwrites the oldest.
    pub(super) fn save(&mut self, prefix: &str, changes: &mut Vec<Change>) {
        let unsaved = self.events.iter().rev().take(std::mem::take(&mut self.unsaved));
        changes.extend(unsaved.map(|event| {
            Change::json(format!("{prefix}event/{}", event.number % MOST_KEPT as u64), event)
        }));
    }

    pub(super) fn restore(prefix: &str, records: &Records) -> Result<Self, Error> {
        let prefix = format!("{prefix}event/");
        let events = Record::under(records, &prefix).map(|(_, record)| record.json());
        let mut events: Vec<NodeEvent> = events.collect::<Result<_, _>>()?;
        events.sort_by_key(|event| event.number);
        Ok(Self { events: events.into(), unsaved: 0 })
    }
}
