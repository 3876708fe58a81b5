//! Every payment that a node has forwarded. Each is one record, written once.

use std::collections::HashMap;

use bitcoin::OutPoint;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::records::{Change, Record, Records};

/// An HTLC that a node forwarded and that was then settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forward {
    /// When it was settled, in Unix nanoseconds of the network's time.
    pub time_ns: u64,
    /// The channel that it came in on.
    pub incoming: OutPoint,
    /// The channel that it left on.
    pub outgoing: OutPoint,
    /// What the node passed on.
    pub amount_msat: u64,
    /// What the node kept.
    pub fee_msat: u64,
}

impl Forward {
    /// What the node was sent.
    pub fn incoming_msat(&self) -> u64 {
        self.amount_msat.saturating_add(self.fee_msat)
    }
}

#[derive(Default)]
pub(crate) struct Forwards {
    /// Oldest first.
    pub(crate) all: Vec<Forward>,
    /// The sum of what came in on each channel.
    incoming_msat: HashMap<OutPoint, u64>,
    /// How many of `all` are saved.
    saved: usize,
}

impl Forwards {
    pub(super) fn add(&mut self, forward: Forward) {
        let sum = self.incoming_msat.entry(forward.incoming).or_default();
        *sum = sum.saturating_add(forward.incoming_msat());
        self.all.push(forward);
    }

    /// The sum of the forwards that came in on a channel.
    pub(crate) fn incoming_msat(&self, channel: &OutPoint) -> u64 {
        self.incoming_msat.get(channel).copied().unwrap_or(0)
    }

    pub(super) fn save(&mut self, prefix: &str, changes: &mut Vec<Change>) {
        let unsaved = (self.saved..).zip(&self.all[self.saved..]);
        changes.extend(
            unsaved.map(|(index, it)| Change::json(format!("{prefix}forward/{index:010}"), it)),
        );
        self.saved = self.all.len();
    }

    pub(super) fn restore(prefix: &str, records: &Records) -> Result<Self, Error> {
        let mut forwards = Self::default();
        for (_, record) in Record::under(records, &format!("{prefix}forward/")) {
            forwards.add(record.json()?);
        }
        forwards.saved = forwards.all.len();
        Ok(forwards)
    }
}
