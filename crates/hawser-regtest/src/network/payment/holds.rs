//! Hold invoices: the payee keeps a payment waiting until told to take it or give it back.

use std::collections::HashMap;

use bitcoin::hashes::{Hash, sha256};
use bitcoin::hex::FromHex;
use lightning::events::{Event, HTLCHandlingFailureReason, HTLCHandlingFailureType};
use lightning::ln::onion_utils::LocalHTLCFailureReason;
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use serde::{Deserialize, Serialize};

use super::{Payment, PaymentStatus};
use crate::records::{Change, Record, Records, Slot};
use crate::{Error, Network, PaymentFailure};

const PREFIX: &str = "hold/";

/// The state of one hold invoice.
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

/// Where a hold invoice stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldState {
    /// No payment is with the payee.
    Open,
    /// A payment is with the payee, who has yet to take or refuse it.
    Held,
    /// The payee has taken the payment.
    Settled,
    /// It takes no payment any more.
    Cancelled,
}

/// Hold invoices by their payment hashes.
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
        if let Some(state) = self.unsettleable_state(&hash, &hold) {
            return Err(Error::Refused(format!("The invoice {state}.")));
        }
        let (slot, payee) = self.node(node)?;
        payee.manager.claim_funds(PaymentPreimage(preimage));
        self.run_until_idle([slot]);
        if let Some(index) = self.pending_outside_payment(&hash.to_string()) {
            self.ledger.mark_succeeded(index, &hash, &PaymentPreimage(preimage));
        }
        // Of an unrecorded payment from outside, only its end is known.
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
            sent_at: self.now(),
        };
        self.record_hold(hash, Hold { preimage: Some(preimage), is_settled: true, ..hold });
        let recorded = self.ledger.find(&hash.to_string());
        Ok(recorded
            .filter(|it| it.status != PaymentStatus::Failed)
            .cloned()
            .unwrap_or(from_outside))
    }

    /// Why a hold invoice cannot be settled now, as the end of "The invoice ...".
    fn unsettleable_state(&self, hash: &PaymentHash, hold: &Hold) -> Option<&'static str> {
        match self.ledger.find(&hash.to_string()).map(|payment| payment.status) {
            _ if hold.is_cancelled => Some("was cancelled"),
            Some(PaymentStatus::Succeeded) => Some("is already settled"),
            // The preimage is on its way to the payer, and settling again does no harm.
            Some(PaymentStatus::Pending) if hold.is_settled => None,
            _ if hold.is_settled => Some("is already settled"),
            _ if hold.arrived_msat.is_some() => None,
            Some(PaymentStatus::Pending) => {
                Some("holds nothing: its payment is on its way there, or on its way back")
            }
            Some(PaymentStatus::Failed) => Some("was held too long, and its payment went back"),
            None => Some("has not been paid yet"),
        }
    }

    /// Whether a payment for this hash is with its payee, who has yet to take or refuse it.
    #[doc(hidden)]
    pub fn is_holding(&self, payment_hash: &str) -> bool {
        let hold = self.holds.get(payment_hash);
        hold.is_some_and(|it| it.arrived_msat.is_some() && !it.is_settled && !it.is_cancelled)
    }

    /// Where `node`'s hold invoice for this hash stands, if it has one.
    #[doc(hidden)]
    pub fn hold_state(&self, node: &str, payment_hash: &str) -> Option<HoldState> {
        Some(match self.find_hold(node, payment_hash).ok()?.1 {
            Hold { is_settled: true, .. } => HoldState::Settled,
            Hold { is_cancelled: true, .. } => HoldState::Cancelled,
            Hold { arrived_msat: Some(_), .. } => HoldState::Held,
            _ => HoldState::Open,
        })
    }

    /// The preimage of `node`'s hold invoice for this hash, if it knows it.
    #[doc(hidden)]
    pub fn hold_preimage(&self, node: &str, payment_hash: &str) -> Option<String> {
        let preimage = self.find_hold(node, payment_hash).ok()?.1.preimage?;
        Some(PaymentPreimage(preimage).to_string())
    }

    /// Notes a payment that reaches a hold invoice or has been held too long, and fails one that
    /// should not be held. Returns whether that has given the node more to do.
    pub(in crate::network) fn follow_hold(&mut self, slot: Slot, event: &Event) -> bool {
        match event {
            Event::PaymentClaimable { payment_hash, amount_msat, purpose, .. }
                if purpose.preimage().is_none() =>
            {
                let hold = self.holds.get(&payment_hash.to_string()).filter(|it| !it.is_cancelled);
                let Some(hold) = hold.cloned() else {
                    self.nodes[&slot].manager.fail_htlc_backwards(payment_hash);
                    return true;
                };
                self.record_hold(*payment_hash, Hold { arrived_msat: Some(*amount_msat), ..hold });
            }
            // Any other reason is that of a second payment, which leaves the first one held.
            Event::HTLCHandlingFailed {
                failure_type: HTLCHandlingFailureType::Receive { payment_hash },
                failure_reason:
                    Some(HTLCHandlingFailureReason::Local {
                        reason: LocalHTLCFailureReason::PaymentClaimBuffer,
                    }),
                ..
            } => {
                if let Some(hold) = self.holds.get(&payment_hash.to_string()).cloned() {
                    let payee = self.nodes[&slot].name();
                    let cause =
                        format!("the payee {payee} held it until its time lock nearly ended");
                    self.release_hold(*payment_hash, hold, PaymentFailure::TurnedBack(cause));
                }
            }
            _ => {}
        }
        false
    }

    /// Records that a hold invoice's payment has been failed back.
    fn release_hold(&mut self, hash: PaymentHash, hold: Hold, failure: PaymentFailure) {
        self.record_hold(hash, Hold { arrived_msat: None, ..hold });
        if let Some(index) = self.pending_outside_payment(&hash.to_string()) {
            self.ledger.mark_failed(index, failure);
        }
    }

    /// Gives back the payment that a hold invoice is holding, if any, and refuses later ones.
    pub fn cancel_invoice(&mut self, node: &str, payment_hash: &str) -> Result<(), Error> {
        let (hash, hold) = self.find_hold(node, payment_hash)?;
        if hold.is_settled {
            return Err(Error::Refused("The invoice is already settled.".into()));
        }
        self.release_hold(hash, Hold { is_cancelled: true, ..hold }, PaymentFailure::Cancelled);
        let (slot, payee) = self.node(node)?;
        payee.manager.fail_htlc_backwards(&hash);
        self.run_until_idle([slot]);
        Ok(())
    }

    pub(super) fn record_hold(&mut self, hash: PaymentHash, hold: Hold) {
        self.unsaved.push(Change::json(format!("{PREFIX}{hash}"), &hold));
        self.holds.insert(hash.to_string(), hold);
    }

    pub(super) fn is_cancelled(&self, payment_hash: &str) -> bool {
        self.holds.get(payment_hash).is_some_and(|hold| hold.is_cancelled)
    }

    fn find_hold(&self, node: &str, payment_hash: &str) -> Result<(PaymentHash, Hold), Error> {
        let key = self.running_node(node)?.1.id.to_string();
        let hash = PaymentHash(bytes_of("payment hash", payment_hash)?);
        let hold = self.holds.get(&hash.to_string()).filter(|hold| hold.payee == key);
        Ok((hash, hold.ok_or_else(|| Error::UnknownInvoice(hash.to_string()))?.clone()))
    }
}
