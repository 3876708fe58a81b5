//! Hold invoices: the payee keeps a payment waiting until told to take it or give it back.

use std::collections::HashMap;

use bitcoin::hashes::{Hash, sha256};
use bitcoin::hex::FromHex;
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use serde::{Deserialize, Serialize};

use super::{Payment, PaymentStatus};
use crate::records::{Change, Record, Records};
use crate::{Error, Network};

const PREFIX: &str = "hold/";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(super) payee: String,
    /// Unknown when the invoice was made for a hash from elsewhere.
    pub(super) preimage: Option<[u8; 32]>,
    pub(super) is_cancelled: bool,
    pub(super) is_settled: bool,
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
            None => "has not been paid yet",
        };
        if !state.is_empty() {
            return Err(Error::Refused(format!("The invoice {state}.")));
        }
        let (slot, payee) = self.node(node)?;
        payee.manager.claim_funds(PaymentPreimage(preimage));
        self.settle([slot]);
        self.record_hold(hash, Hold { preimage: Some(preimage), is_settled: true, ..hold });
        self.ledger.find(&hash.to_string()).cloned().ok_or(Error::UnknownInvoice(hash.to_string()))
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
