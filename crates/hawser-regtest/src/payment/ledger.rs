//! Every payment that was sent. LDK soon forgets them, and would let an invoice be paid twice.

use std::collections::{BTreeSet, HashMap};

use lightning::events::Event;
use lightning::ln::channelmanager::PaymentId;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::records::{Change, Record, Records};

const PREFIX: &str = "payment/";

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
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) payments: Vec<Payment>,
    /// The last attempt at each invoice.
    by_hash: HashMap<String, usize>,
    unsaved: BTreeSet<usize>,
}

impl Ledger {
    pub(super) fn find(&self, payment_hash: &str) -> Option<&Payment> {
        self.payments.get(*self.by_hash.get(payment_hash)?)
    }

    /// The id for LDK is the payment's place in the ledger, so its events need no other index.
    pub(super) fn next_id(&self) -> PaymentId {
        let mut id = [0; 32];
        id[..8].copy_from_slice(&(self.payments.len() as u64).to_le_bytes());
        PaymentId(id)
    }

    pub(super) fn add(&mut self, payment: Payment) -> usize {
        let index = self.payments.len();
        self.by_hash.extend(payment.payment_hash.clone().map(|hash| (hash, index)));
        self.payments.push(payment);
        self.unsaved.insert(index);
        index
    }

    /// A payment can end in any later call: when a block is mined, say, or a node starts.
    pub(crate) fn observe(&mut self, event: &Event) -> Option<()> {
        let (id, proof) = match event {
            Event::PaymentSent { payment_id, payment_hash, payment_preimage, .. } => {
                ((*payment_id)?, Some((payment_hash.to_string(), payment_preimage.to_string())))
            }
            Event::PaymentFailed { payment_id, .. } => (*payment_id, None),
            _ => return None,
        };
        let index = usize::try_from(u64::from_le_bytes(*id.0.first_chunk()?)).ok()?;
        // LDK may repeat an event after a restart, and even report a failure after a success.
        let payment =
            self.payments.get_mut(index).filter(|it| it.status != PaymentStatus::Succeeded)?;
        payment.status = PaymentStatus::Failed;
        if let Some((hash, preimage)) = proof {
            payment.status = PaymentStatus::Succeeded;
            (payment.payment_hash, payment.preimage) = (Some(hash), Some(preimage));
        }
        self.unsaved.insert(index);
        Some(())
    }

    pub(crate) fn save(&mut self, changes: &mut Vec<Change>) {
        let unsaved = std::mem::take(&mut self.unsaved).into_iter();
        changes.extend(unsaved.map(|index| Change::json(key(index), &self.payments[index])));
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        let mut ledger = Self::default();
        for (_, record) in Record::under(records, PREFIX) {
            if record.key != key(ledger.add(record.json()?)) {
                return Err(record.damaged("the payment before it is missing"));
            }
        }
        ledger.unsaved.clear();
        Ok(ledger)
    }
}

fn key(index: usize) -> String {
    format!("{PREFIX}{index:012}")
}
