//! Settling a hold invoice, and cancelling any invoice.

use bitcoin::hex::FromHex;
use lightning::events::Event;
use lightning::types::payment::{PaymentHash, PaymentPreimage};

use super::{Payment, PaymentStatus};
use crate::node::held_too_long;
use crate::records::Slot;
use crate::{Error, Invoice, InvoiceKind, InvoiceState, Network, PaymentFailure};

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
        let payee_key = self.running_node(node)?.1.id.to_string();
        let invoice = self.invoice(node, payment_hash)?;
        if invoice.kind != InvoiceKind::Hold {
            return Err(Error::Refused(
                "That is no hold invoice: it is settled as soon as it is paid.".into(),
            ));
        }
        let preimage = preimage.or(invoice.preimage.as_deref()).ok_or_else(|| {
            Error::InvalidInput(
                "The invoice was made for a given hash, so give its preimage.".into(),
            )
        })?;
        let preimage = PaymentPreimage(bytes_of("preimage", preimage)?);
        let hash = PaymentHash::from(preimage).to_string();
        if hash != invoice.payment_hash {
            return Err(Error::InvalidInput(
                "That preimage does not have the invoice's hash.".into(),
            ));
        }
        if let Some(state) = self.unsettleable_state(invoice, &payee_key) {
            return Err(Error::Refused(format!("The invoice {state}.")));
        }
        // Of an unrecorded payment from outside, only its end is known.
        let amount_msat = invoice.payment.as_ref().map_or(0, |payment| payment.amount_msat);
        let from_outside = Payment {
            status: PaymentStatus::Succeeded,
            payment_hash: Some(hash.clone()),
            preimage: Some(preimage.to_string()),
            ..Payment::new("", "", node, &payee_key, amount_msat, self.now())
        };

        let (slot, payee) = self.node_mut(node)?;
        if let Some(invoice) = payee.invoices.get_mut(&hash) {
            invoice.preimage = Some(preimage.to_string());
        }
        payee.claim(preimage);
        self.run_until_idle([slot]);
        let recorded = self.ledger.find(&hash, &payee_key);
        Ok(recorded
            .filter(|it| it.status != PaymentStatus::Failed)
            .cloned()
            .unwrap_or(from_outside))
    }

    /// Why a hold invoice cannot be settled now, as the end of "The invoice ...".
    fn unsettleable_state(&self, invoice: &Invoice, payee_key: &str) -> Option<&'static str> {
        let sent = self.ledger.find(&invoice.payment_hash, payee_key).map(|it| it.status);
        match (invoice.state, sent) {
            (InvoiceState::Cancelled, _) => Some("was cancelled"),
            (InvoiceState::Held, _) => None,
            // The preimage is on its way to the payer, and settling again does no harm.
            (InvoiceState::Settled, Some(PaymentStatus::Pending)) => None,
            (InvoiceState::Settled, _) | (_, Some(PaymentStatus::Succeeded)) => {
                Some("is already settled")
            }
            (_, Some(PaymentStatus::Pending)) => {
                Some("holds nothing: its payment is on its way there, or on its way back")
            }
            (_, Some(PaymentStatus::Failed)) => {
                Some("was held too long, and its payment went back")
            }
            (_, None) => Some("has not been paid yet"),
        }
    }

    /// Gives back the payment that an invoice is holding, if any, and refuses later ones.
    pub fn cancel_invoice(&mut self, node: &str, payment_hash: &str) -> Result<(), Error> {
        let payee_key = self.running_node(node)?.1.id.to_string();
        let hash = PaymentHash(bytes_of("payment hash", payment_hash)?);
        if self.invoice(node, payment_hash)?.state == InvoiceState::Settled {
            return Err(Error::Refused("The invoice is already settled.".into()));
        }
        let now = self.now();
        let (slot, payee) = self.node_mut(node)?;
        if let Some(invoice) = payee.invoices.get_mut(&hash.to_string()) {
            invoice.state = InvoiceState::Cancelled;
            invoice.ended_at.get_or_insert(now);
        }
        payee.faults.forget_arrival(&hash);
        payee.manager.fail_htlc_backwards(&hash);
        if let Some(index) = self.pending_outside_payment(&hash.to_string(), &payee_key) {
            self.ledger.mark_failed(index, PaymentFailure::Cancelled, now);
        }
        self.run_until_idle([slot]);
        Ok(())
    }

    /// Ends the record of an outside node's payment when its payee, in `slot`, takes it or has
    /// held it too long. Nobody else would report that.
    pub(in crate::network) fn follow_outside_payer(
        &mut self,
        slot: Slot,
        event: &Event,
    ) -> Option<()> {
        let hash = match event {
            Event::PaymentClaimed { payment_hash, .. } => payment_hash,
            _ => held_too_long(event)?,
        };
        let payee = self.nodes.get(&slot)?;
        let index = self.pending_outside_payment(&hash.to_string(), &payee.id.to_string())?;
        if matches!(event, Event::PaymentClaimed { .. }) {
            let preimage = payee.invoices.get(&hash.to_string())?.preimage.clone()?;
            self.ledger.mark_succeeded(index, hash, preimage, self.now());
        } else {
            let payee = payee.name();
            let cause = format!("the payee {payee} held it until its time lock nearly ended");
            self.ledger.mark_failed(index, PaymentFailure::TurnedBack(cause), self.now());
        }
        Some(())
    }

    /// The invoice for this hash, if the payee with this key is of this network and has one.
    pub(super) fn payees_invoice(&self, payee_key: &str, hash: &str) -> Option<&Invoice> {
        self.node_with_key(&payee_key.parse().ok()?)?.1.invoices.get(hash)
    }

    pub(super) fn invoice_state(&self, payee_key: &str, hash: &str) -> Option<InvoiceState> {
        self.payees_invoice(payee_key, hash).map(|invoice| invoice.state)
    }
}
