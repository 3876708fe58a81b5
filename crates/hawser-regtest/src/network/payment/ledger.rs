//! Every payment that was sent. LDK soon forgets them, and would let an invoice be paid twice.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use lightning::ln::channelmanager::PaymentId;
use lightning::types::payment::PaymentHash;
use serde::{Deserialize, Serialize};

use crate::records::{Change, Record, Records};
use crate::{CustomRecords, Error, PaymentFailure};

const PREFIX: &str = "payment/";
const FAILURE_PREFIX: &str = "payment-failure/";

/// Where a payment stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PaymentStatus {
    /// Its funds are locked along its route, as when the payee holds it.
    Pending,
    /// The payer has the preimage.
    Succeeded,
    /// Its funds came back.
    Failed,
}

/// One channel of a route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hop {
    /// The name of the node that it reaches.
    pub node: String,
    /// The channel point.
    pub point: String,
    /// What passes through the channel.
    pub amount_msat: u64,
    /// What that node keeps for passing it on.
    pub fee_msat: u64,
    /// That node's public key, where it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pubkey: Option<String>,
    /// The channel's short id, where it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub short_id: Option<u64>,
    /// The height at which the time lock in the channel ends, where it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expiry_height: Option<u32>,
}

impl Hop {
    /// A hop that reaches `node` through the channel `point`.
    pub fn new(node: &str, point: &str, amount_msat: u64, fee_msat: u64) -> Self {
        Self {
            node: node.into(),
            point: point.into(),
            amount_msat,
            fee_msat,
            pubkey: None,
            short_id: None,
            expiry_height: None,
        }
    }
}

/// Where a payment was turned back, as its payer was told.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedHop {
    /// The node's place on the route, where the payer's is 0.
    pub position: usize,
    pub kind: HopFailure,
}

/// The place that is to blame for a payment's failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureSite {
    /// The public key of the node at which it failed.
    pub pubkey: String,
    /// The channel that could not take it from there, if one is at fault.
    pub point: Option<String>,
}

/// How a node turned a payment back. Only a node of the network tells which rule was broken.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HopFailure {
    /// The next channel lacks funds or is inactive, or its policy was not met.
    Channel,
    /// The next channel is closed or unknown.
    UnknownChannel,
    /// The payer's channels hold too little, so nothing was sent.
    PayerLacksFunds,
    /// The node has a failure of its own.
    Node,
    /// The payee does not know the hash, or will not take this payment of it.
    RefusedByPayee,
    /// The payee gave back a part, since the others did not come.
    Incomplete,
    AmountBelowMinimum,
    FeeInsufficient,
    IncorrectExpiry,
    ExpiryTooSoon,
    ExpiryTooFar,
    ChannelDisabled,
    Unknown,
}

/// A payment that was sent. Names are those of that time; keys and hashes are in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Payment {
    /// Where it stands.
    pub status: PaymentStatus,
    /// Its hash. A payment to an offer has none until the payee has answered.
    pub payment_hash: Option<String>,
    /// The proof of payment, once it has succeeded.
    pub preimage: Option<String>,
    /// The payer's name.
    pub payer: String,
    /// The payee's name.
    pub payee: String,
    /// The payer's public key.
    pub source: String,
    /// The payee's public key.
    pub destination: String,
    /// What the payee receives.
    pub amount_msat: u64,
    /// What the nodes on the way keep.
    pub fee_msat: u64,
    /// The route of each part.
    pub parts: Vec<Vec<Hop>>,
    /// When it was sent, in Unix seconds.
    pub sent_at: u64,
    /// When it succeeded or failed, where that was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<u64>,
    /// The BOLT 11 invoice that it pays, where that was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invoice: Option<String>,
    /// The secret that it carried to the payee, where that was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payment_secret: Option<String>,
    /// What the payer added for the payee.
    #[serde(default, skip_serializing_if = "CustomRecords::is_empty")]
    pub custom_records: CustomRecords,
    /// Whether it was sent without an invoice or an offer, where that was recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_keysend: bool,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_hop: Option<FailedHop>,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<FailureSite>,
}

impl Payment {
    /// A pending payment with no hash, fee or route yet. `source` and `destination` are the keys of
    /// `payer` and `payee`.
    pub fn new(
        payer: &str,
        source: &str,
        payee: &str,
        destination: &str,
        amount_msat: u64,
        sent_at: u64,
    ) -> Self {
        Self {
            status: PaymentStatus::Pending,
            payment_hash: None,
            preimage: None,
            payer: payer.into(),
            payee: payee.into(),
            source: source.into(),
            destination: destination.into(),
            amount_msat,
            fee_msat: 0,
            parts: Vec::new(),
            sent_at,
            ended_at: None,
            invoice: None,
            payment_secret: None,
            custom_records: CustomRecords::new(),
            is_keysend: false,
            failed_hop: None,
            failed_at: None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) payments: Vec<Payment>,
    /// Why a payment, or the first of its parts to fail, came back.
    failures: HashMap<usize, PaymentFailure>,
    /// The attempts at each payment hash, oldest first.
    by_hash: HashMap<String, Vec<usize>>,
    /// The payments of each payer's key, oldest first.
    by_payer: HashMap<String, Vec<usize>>,
    unsaved: BTreeSet<usize>,
    /// The payments whose saved failure no longer holds.
    cleared_failures: Vec<usize>,
}

impl Ledger {
    /// What the keys of both kinds of its records start with.
    pub(crate) const KEY_PREFIX: &str = "payment";

    /// The attempts at a payment hash with their indexes, oldest first.
    pub(super) fn attempts(&self, payment_hash: &str) -> impl Iterator<Item = (usize, &Payment)> {
        let indexes = self.by_hash.get(payment_hash).into_iter().flatten();
        indexes.map(|&index| (index, &self.payments[index]))
    }

    pub(super) fn pending_attempts(&self, payment_hash: &str) -> Vec<usize> {
        let attempts = self.attempts(payment_hash);
        attempts.filter(|(_, it)| it.status == PaymentStatus::Pending).map(|(at, _)| at).collect()
    }

    pub(super) fn sent_by(&self, payer_key: &str) -> &[usize] {
        self.by_payer.get(payer_key).map_or(&[], Vec::as_slice)
    }

    /// The attempt that decides the state of a payee's invoice: one that succeeded, else one that
    /// is pending, else the last that was sent. Two nodes may have invoices with the same hash.
    pub(super) fn find(&self, payment_hash: &str, payee_key: &str) -> Option<&Payment> {
        let attempts = self.attempts(payment_hash).map(|(_, payment)| payment).filter(|payment| {
            let was_sent = payment.status != PaymentStatus::Failed || !payment.parts.is_empty();
            was_sent && payment.destination == payee_key
        });
        attempts.max_by_key(|payment| match payment.status {
            PaymentStatus::Succeeded => 2,
            PaymentStatus::Pending => 1,
            PaymentStatus::Failed => 0,
        })
    }

    pub(super) fn failure(&self, index: usize) -> Option<&PaymentFailure> {
        let has_failed = self.payments.get(index)?.status == PaymentStatus::Failed;
        self.failures.get(&index).filter(|_| has_failed)
    }

    /// LDK's id for the next payment. It holds the payment's index, so events need no other map.
    pub(super) fn next_id(&self) -> PaymentId {
        let mut id = [0; 32];
        id[..8].copy_from_slice(&(self.payments.len() as u64).to_le_bytes());
        PaymentId(id)
    }

    pub(super) fn index_of(&self, id: PaymentId) -> Option<usize> {
        let index = usize::try_from(u64::from_le_bytes(*id.0.first_chunk()?)).ok()?;
        (index < self.payments.len()).then_some(index)
    }

    pub(super) fn add(&mut self, payment: Payment) -> usize {
        let index = self.payments.len();
        if let Some(hash) = &payment.payment_hash {
            self.by_hash.entry(hash.clone()).or_default().push(index);
        }
        self.by_payer.entry(payment.source.clone()).or_default().push(index);
        self.payments.push(payment);
        self.unsaved.insert(index);
        index
    }

    /// Adds a payment, or updates the last one with the same payer key and hash.
    pub(super) fn add_or_update(&mut self, mut payment: Payment) -> usize {
        let attempts = payment.payment_hash.iter().flat_map(|hash| self.attempts(hash));
        let same_payer = attempts.filter(|(_, earlier)| earlier.source == payment.source);
        let Some((index, earlier)) = same_payer.last() else { return self.add(payment) };
        if earlier.status == PaymentStatus::Succeeded && payment.status != earlier.status {
            return index;
        }
        payment.sent_at = earlier.sent_at;
        if payment.status == earlier.status {
            payment.ended_at = payment.ended_at.or(earlier.ended_at);
            payment.failed_at = payment.failed_at.or_else(|| earlier.failed_at.clone());
        }
        payment.preimage = payment.preimage.or_else(|| earlier.preimage.clone());
        if payment.parts.is_empty() {
            payment.parts.clone_from(&earlier.parts);
        }
        if payment != *earlier {
            if payment.status != PaymentStatus::Failed && self.failures.remove(&index).is_some() {
                self.cleared_failures.push(index);
            }
            self.payments[index] = payment;
            self.unsaved.insert(index);
        }
        index
    }

    pub(super) fn mark_succeeded(
        &mut self,
        index: usize,
        hash: &PaymentHash,
        preimage: String,
        now: u64,
    ) {
        let payment = &mut self.payments[index];
        payment.status = PaymentStatus::Succeeded;
        payment.preimage = Some(preimage);
        payment.ended_at = Some(now);
        // A payment to an offer has had no hash so far.
        if payment.payment_hash.replace(hash.to_string()).is_none() {
            self.by_hash.entry(hash.to_string()).or_default().push(index);
        }
        self.unsaved.insert(index);
    }

    /// Marks a payment as failed unless it has succeeded: after a restart LDK may report both.
    pub(super) fn mark_failed(&mut self, index: usize, failure: PaymentFailure, now: u64) {
        if self.payments[index].status != PaymentStatus::Succeeded {
            self.payments[index].status = PaymentStatus::Failed;
            self.payments[index].ended_at.get_or_insert(now);
            self.set_failure(index, failure);
            self.unsaved.insert(index);
        }
    }

    /// Keeps where the first part to fail was turned back.
    pub(super) fn set_failed_hop(
        &mut self,
        index: usize,
        hop: FailedHop,
        site: Option<FailureSite>,
    ) {
        let payment = &mut self.payments[index];
        if payment.failed_hop.is_none() {
            payment.failed_hop = Some(hop);
            payment.failed_at = site;
        }
        self.unsaved.insert(index);
    }

    /// Replaces why and where a payment failed.
    pub(super) fn replace_failure(
        &mut self,
        index: usize,
        failure: PaymentFailure,
        site: Option<FailureSite>,
    ) {
        self.payments[index].failed_at = site;
        self.failures.insert(index, failure);
        self.unsaved.insert(index);
    }

    /// Keeps why a payment failed, unless it has a cause already: the first explains the later
    /// ones.
    pub(super) fn set_failure(&mut self, index: usize, failure: PaymentFailure) {
        if let Entry::Vacant(entry) = self.failures.entry(index) {
            entry.insert(failure);
            self.unsaved.insert(index);
        }
    }

    pub(crate) fn save(&mut self, changes: &mut Vec<Change>) {
        let cleared = self.cleared_failures.drain(..);
        changes.extend(cleared.map(|index| Change::RemovePrefix(key(FAILURE_PREFIX, index))));
        for index in std::mem::take(&mut self.unsaved) {
            changes.push(Change::json(key(PREFIX, index), &self.payments[index]));
            let failure = self.failures.get(&index);
            changes.extend(failure.map(|it| Change::json(key(FAILURE_PREFIX, index), it)));
        }
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        let mut ledger = Self::default();
        for (_, record) in Record::under(records, PREFIX) {
            if record.key != key(PREFIX, ledger.add(record.json()?)) {
                return Err(record.damaged("the payment before it is missing"));
            }
        }
        for (index, record) in Record::under(records, FAILURE_PREFIX) {
            let index = index.parse().map_err(|cause| record.damaged(cause))?;
            ledger.failures.insert(index, record.json()?);
        }
        ledger.unsaved.clear();
        Ok(ledger)
    }
}

fn key(prefix: &str, index: usize) -> String {
    format!("{prefix}{index:012}")
}
