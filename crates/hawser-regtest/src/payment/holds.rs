//! Hold invoices: the payee keeps a payment waiting until told to take it or give it back.

use std::collections::HashMap;

use bitcoin::hashes::{Hash, sha256};
use bitcoin::hex::FromHex;
use lightning::events::{Event, HTLCHandlingFailureType};
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use serde::{Deserialize, Serialize};

use super::{Payment, PaymentStatus};
use crate::records::{Change, Record, Records};
use crate::{Error, Network, clock};

const PREFIX: &str = "hold/";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(super) payee: String,
    /// Unknown when the invoice was made for a hash from elsewhere.
    pub(super) preimage: Option<[u8; 32]>,
    pub(super) is_cancelled: bool,
    pub(super) is_settled: bool,
    /// The payment that has reached the payee and not gone back.
    #[serde(default)]
    pub(super) arrived_msat: Option<u64>,
}

/// By payment hash.
pub(crate) type Holds = HashMap<String, Hold>;

pub(crate) fn restore(records: &Records) -> Result<Holds, Error> {
    Record::under(records, PREFIX)
        .map(|(hash, record)| Ok((hash.to_owned(), record.json()?)))
        .collect()
}

pub(super) fn bytes_of(what: &str, hex: &str) -> Result<[u8; 32], Error> {
    FromHex::from_hex(hex.trim())
        .map_err(|_| Error::InvalidInput(format!("A {what} is 64 hex digits.")))
}

impl Network {
    /// Takes the payment that a hold invoice is holding. `preimage` is needed only if the invoice
    /// was made for a given hash. The payment stays pending while a node on its route is away.
    pub fn settle_invoice(
        &mut self,
        node: &str,
        payment_hash: &str,
        preimage: Option<&str>,
    ) -> Result<Payment, Error> {
        let (hash, hold) = self.find_hold(node, payment_hash)?;
        let given = preimage.map(|hex| bytes_of("preimage", hex)).transpose()?;
        let preimage = given.or(hold.preimage).ok_or_else(|| {
            Error::InvalidInput(
                "The invoice was made for a given hash, so give its preimage.".into(),
            )
        })?;
        if sha256::Hash::hash(&preimage).to_byte_array() != hash.0 {
            return Err(Error::InvalidInput(
                "That preimage does not have the invoice's hash.".into(),
            ));
        }
        let state = match self.ledger.find(&hash.to_string()).map(|payment| payment.status) {
            _ if hold.is_cancelled => "was cancelled",
            Some(PaymentStatus::Pending) => "",
            Some(PaymentStatus::Succeeded) => "is already settled",
            Some(PaymentStatus::Failed) => "was held too long, and its payment went back",
            None if hold.is_settled => "is already settled",
            None if hold.arrived_msat.is_some() => "",
            None => "has not been paid yet",
        };
        if !state.is_empty() {
            return Err(Error::Refused(format!("The invoice {state}.")));
        }
        let (slot, payee) = self.node(node)?;
        payee.manager.claim_funds(PaymentPreimage(preimage));
        self.settle([slot]);
        // Of a payment from outside, only its end is known.
        let from_outside = Payment {
            status: PaymentStatus::Succeeded,
            payment_hash: Some(hash.to_string()),
            preimage: Some(PaymentPreimage(preimage).to_string()),
            payer: String::new(),
            payee: node.to_owned(),
            source: String::new(),
            destination: hold.payee.clone(),
            amount_msat: hold.arrived_msat.unwrap_or_default(),
            fee_msat: 0,
            parts: Vec::new(),
            sent_at: clock::now().as_secs(),
        };
        self.record_hold(hash, Hold { preimage: Some(preimage), is_settled: true, ..hold });
        Ok(self.ledger.find(&hash.to_string()).cloned().unwrap_or(from_outside))
    }

    /// Whether a payment for this hash is with its payee, who has yet to take or refuse it.
    #[doc(hidden)]
    pub fn is_holding(&self, payment_hash: &str) -> bool {
        let hold = self.holds.get(payment_hash);
        hold.is_some_and(|it| it.arrived_msat.is_some() && !it.is_settled && !it.is_cancelled)
    }

    /// Notes a payment that reaches a hold invoice, or that is given back.
    pub(crate) fn follow_hold(&mut self, event: &Event) {
        let (hash, arrived_msat) = match event {
            Event::PaymentClaimable { payment_hash, amount_msat, .. } => {
                (payment_hash, Some(*amount_msat))
            }
            Event::HTLCHandlingFailed {
                failure_type: HTLCHandlingFailureType::Receive { payment_hash },
                ..
            } => (payment_hash, None),
            _ => return,
        };
        if let Some(hold) = self.holds.get(&hash.to_string()).cloned() {
            self.record_hold(*hash, Hold { arrived_msat, ..hold });
        }
    }

    /// Gives back the payment that a hold invoice is holding, if any, and refuses later ones.
    pub fn cancel_invoice(&mut self, node: &str, payment_hash: &str) -> Result<(), Error> {
        let (hash, hold) = self.find_hold(node, payment_hash)?;
        if hold.is_settled {
            return Err(Error::Refused("The invoice is already settled.".into()));
        }
        self.record_hold(hash, Hold { is_cancelled: true, ..hold });
        let (slot, payee) = self.node(node)?;
        payee.manager.fail_htlc_backwards(&hash);
        self.settle([slot]);
        Ok(())
    }

    pub(super) fn record_hold(&mut self, hash: PaymentHash, hold: Hold) {
        self.unsaved.push(Change::json(format!("{PREFIX}{hash}"), &hold));
        self.holds.insert(hash.to_string(), hold);
    }

    /// Whether a payment that its payee has no preimage for should wait.
    pub(crate) fn should_hold(&self, hash: &PaymentHash) -> bool {
        self.holds.get(&hash.to_string()).is_some_and(|hold| !hold.is_cancelled)
    }

    fn find_hold(&self, node: &str, payment_hash: &str) -> Result<(PaymentHash, Hold), Error> {
        let key = self.running_node(node)?.1.id.to_string();
        let hash = PaymentHash(bytes_of("payment hash", payment_hash)?);
        let hold = self.holds.get(&hash.to_string()).filter(|hold| hold.payee == key);
        Ok((hash, hold.ok_or_else(|| Error::UnknownInvoice(hash.to_string()))?.clone()))
    }
}
