//! A node's invoices. LDK keeps none: it derives what it needs from each payment that arrives.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::records::{Change, Record, Records};
use crate::{Error, RouteHintHop};

/// The records that a payer has added to a payment for its payee, by their types.
pub type CustomRecords = BTreeMap<u64, Vec<u8>>;

/// Where an invoice stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InvoiceState {
    /// It waits for a payment.
    #[default]
    Open,
    /// A payment is with the payee, who has yet to take or refuse it.
    Held,
    /// The payee has taken a payment.
    Settled,
    /// The payee has withdrawn it.
    Cancelled,
    /// Its time ran out while it was open.
    Expired,
}

/// Where an invoice came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InvoiceKind {
    /// A BOLT 11 invoice whose payment is taken as it arrives.
    #[default]
    Plain,
    /// A BOLT 11 invoice whose payment waits to be settled.
    Hold,
    /// The receipt of a keysend.
    Keysend,
    /// The receipt of a payment to an offer.
    Offer,
}

/// One part of a payment that has reached its payee.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReceivedHtlc {
    /// The channel that it came through.
    pub short_id: u64,
    /// Its number in that channel.
    pub index: u64,
    /// What it carries.
    pub amount_msat: u64,
    /// The height at which its time lock ends.
    pub expiry_height: u32,
}

/// A payment that has reached its payee, in all its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReceivedPayment {
    /// What arrived, which may be more than was asked.
    pub amount_msat: u64,
    /// When, in Unix seconds.
    pub time: u64,
    /// The payee's block height then.
    pub height: u32,
    /// Its parts.
    pub htlcs: Vec<ReceivedHtlc>,
    /// What the payer added.
    pub custom_records: CustomRecords,
}

/// An invoice that a node has made, or the receipt of a payment that came without one. Hashes,
/// preimages and secrets are in hex, and times in Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Invoice {
    /// Where it came from.
    pub kind: InvoiceKind,
    /// The BOLT 11 text. A receipt has none, nor has an invoice from before invoices were saved.
    pub text: Option<String>,
    /// The hash whose preimage a payment buys.
    pub payment_hash: String,
    /// Unknown for a hold invoice that was made for a given hash, until it is settled.
    pub preimage: Option<String>,
    /// The secret that a payment must carry.
    pub payment_secret: Option<String>,
    /// What it asks for, unless the payer chooses.
    pub amount_msat: Option<u64>,
    /// Its description. With a `description_hash`, the payer does not see it.
    pub memo: String,
    /// The hash that the text has in place of a description.
    pub description_hash: Option<String>,
    /// For how many blocks a payment must be locked.
    pub final_lock_blocks: u16,
    /// The paths over private channels that the text names.
    pub route_hints: Vec<Vec<RouteHintHop>>,
    /// When it was made.
    pub created_at: u64,
    /// When it can no longer be paid.
    pub expires_at: Option<u64>,
    /// Its place among the node's invoices, from 1.
    pub add_index: u64,
    /// Its place among the node's settled invoices, from 1.
    pub settle_index: Option<u64>,
    /// When it was settled or cancelled.
    pub ended_at: Option<u64>,
    /// The payment that it holds, has taken, or gave back when it was cancelled.
    pub payment: Option<ReceivedPayment>,
    /// Whether it is cancelled, and not open again, once it has held a payment too long.
    pub(crate) is_cancelled_on_timeout: bool,
    /// Never `Expired`, which follows from the time.
    pub(crate) state: InvoiceState,
}

impl Invoice {
    /// Where it stands at the time `now`, which [`Network::now`](crate::Network::now) gives.
    pub fn state(&self, now: u64) -> InvoiceState {
        match self.state {
            InvoiceState::Open if self.expires_at.is_some_and(|end| end <= now) => {
                InvoiceState::Expired
            }
            state => state,
        }
    }
}

/// One node's invoices, each saved as a record of its own.
#[derive(Default)]
pub(crate) struct Invoices {
    all: Vec<Invoice>,
    by_hash: HashMap<String, usize>,
    /// The positions of the settled invoices, in the order of their settling.
    settled: Vec<usize>,
    unsaved: BTreeSet<usize>,
}

impl Invoices {
    pub(crate) fn all(&self) -> &[Invoice] {
        &self.all
    }

    pub(crate) fn get(&self, payment_hash: &str) -> Option<&Invoice> {
        self.all.get(*self.by_hash.get(payment_hash)?)
    }

    /// An invoice to change, which is then saved again.
    pub(crate) fn get_mut(&mut self, payment_hash: &str) -> Option<&mut Invoice> {
        let position = *self.by_hash.get(payment_hash)?;
        self.unsaved.insert(position);
        self.all.get_mut(position)
    }

    pub(crate) fn settled_after(&self, settle_index: u64) -> impl Iterator<Item = &Invoice> {
        let later = usize::try_from(settle_index).ok().and_then(|seen| self.settled.get(seen..));
        later.into_iter().flatten().filter_map(|position| self.all.get(*position))
    }

    pub(crate) fn last_settle_index(&self) -> u64 {
        self.settled.len() as u64
    }

    /// Adds an invoice whose hash is new, and gives it its index.
    pub(crate) fn add(&mut self, invoice: Invoice) {
        let position = self.all.len();
        self.by_hash.insert(invoice.payment_hash.clone(), position);
        self.all.push(Invoice { add_index: position as u64 + 1, ..invoice });
        self.unsaved.insert(position);
    }

    /// Marks an invoice as settled, unless it is: after a restart LDK may report a claim again.
    pub(crate) fn settle(&mut self, payment_hash: &str, now: u64) {
        let Some(&position) = self.by_hash.get(payment_hash) else { return };
        let invoice = &mut self.all[position];
        if invoice.state != InvoiceState::Settled {
            self.settled.push(position);
            invoice.state = InvoiceState::Settled;
            invoice.settle_index = Some(self.settled.len() as u64);
            invoice.ended_at = Some(now);
            self.unsaved.insert(position);
        }
    }

    pub(super) fn save(&mut self, prefix: impl Fn() -> String, changes: &mut Vec<Change>) {
        let unsaved = std::mem::take(&mut self.unsaved).into_iter();
        changes.extend(unsaved.map(|it| Change::json(key(&prefix(), it), &self.all[it])));
    }

    pub(super) fn restore(prefix: &str, records: &Records) -> Result<Self, Error> {
        let mut invoices = Self::default();
        for (_, record) in Record::under(records, &format!("{prefix}invoice/")) {
            if record.key != key(prefix, invoices.all.len()) {
                return Err(record.damaged("the invoice before it is missing"));
            }
            invoices.add(record.json()?);
        }
        let settle_index = |position: &usize| invoices.all[*position].settle_index;
        let mut settled: Vec<_> =
            (0..invoices.all.len()).filter(|it| settle_index(it).is_some()).collect();
        settled.sort_by_key(settle_index);
        Ok(Self { settled, unsaved: BTreeSet::new(), ..invoices })
    }
}

fn key(prefix: &str, position: usize) -> String {
    format!("{prefix}invoice/{position:012}")
}
