//! What the wallet tells its client without being asked.

use std::collections::BTreeMap;

use hawser_regtest::{Error, InvoiceKind, InvoiceState, Network, PaymentStatus};
use serde::Serialize;

use super::transactions::Transaction;

pub(super) const NOTIFICATIONS: &[&str] =
    &["payment_received", "payment_sent", "hold_invoice_accepted"];
/// How many received or sent payments one look takes up, so that it holds the network briefly.
const PAGE: usize = 100;

#[derive(Serialize)]
#[serde(tag = "notification_type", content = "notification", rename_all = "snake_case")]
pub(super) enum Notification {
    PaymentReceived(Transaction),
    PaymentSent(Transaction),
    HoldInvoiceAccepted(Transaction),
}

/// How far one subscription has been told of a node's invoices and payments. A look costs only what
/// is new or has not ended, however long the node's history is.
#[derive(Default)]
pub(super) struct Cursor {
    settle_index: u64,
    seen_invoices: usize,
    /// The places of the hold invoices that have not ended, and whether each held a payment.
    open_holds: BTreeMap<usize, bool>,
    seen_payments: usize,
    /// The ledger's indexes of the payments whose end has not been told.
    untold_payments: Vec<usize>,
}

impl Cursor {
    /// A cursor to which everything so far is old.
    pub(super) fn at_present(engine: &Network, name: &str) -> Result<Self, Error> {
        let sent = engine.payments_of(name)?;
        let is_pending = |index: &usize| {
            engine.payments().get(*index).is_some_and(|it| it.status == PaymentStatus::Pending)
        };
        let mut cursor = Self {
            settle_index: engine.last_settle_index(name)?,
            seen_payments: sent.len(),
            untold_payments: sent.iter().copied().filter(is_pending).collect(),
            ..Self::default()
        };
        cursor.accepted(engine, name, &mut Vec::new())?;
        Ok(cursor)
    }

    /// What has happened since the last look.
    pub(super) fn advance(
        &mut self,
        engine: &Network,
        name: &str,
    ) -> Result<Vec<Notification>, Error> {
        let mut found = Vec::new();
        self.accepted(engine, name, &mut found)?;
        for invoice in engine.invoices_settled_after(name, self.settle_index)?.take(PAGE) {
            self.settle_index += 1;
            found.push(Notification::PaymentReceived(Transaction::incoming(engine, invoice)));
        }
        self.sent(engine, name, &mut found)?;
        Ok(found)
    }

    fn accepted(
        &mut self,
        engine: &Network,
        name: &str,
        found: &mut Vec<Notification>,
    ) -> Result<(), Error> {
        let invoices = engine.invoices(name)?;
        let new = invoices.iter().enumerate().skip(self.seen_invoices);
        let holds = new.filter(|(_, invoice)| invoice.kind == InvoiceKind::Hold);
        self.open_holds.extend(holds.map(|(place, _)| (place, false)));
        self.seen_invoices = invoices.len();
        self.open_holds.retain(|place, was_held| {
            let Some(invoice) = invoices.get(*place) else { return false };
            let state = invoice.state(engine.now());
            let is_held = state == InvoiceState::Held;
            if is_held && !*was_held {
                let held = Transaction::incoming(engine, invoice);
                found.push(Notification::HoldInvoiceAccepted(held));
            }
            *was_held = is_held;
            is_held || state == InvoiceState::Open
        });
        Ok(())
    }

    fn sent(
        &mut self,
        engine: &Network,
        name: &str,
        found: &mut Vec<Notification>,
    ) -> Result<(), Error> {
        let sent = engine.payments_of(name)?;
        self.untold_payments.extend(sent.get(self.seen_payments..).unwrap_or_default());
        self.seen_payments = sent.len();
        let full = found.len() + PAGE;
        self.untold_payments.retain(|index| match engine.payments().get(*index) {
            Some(payment) if payment.status == PaymentStatus::Succeeded && found.len() < full => {
                found.push(Notification::PaymentSent(Transaction::outgoing(engine, payment)));
                false
            }
            payment => payment.is_some_and(|payment| payment.status != PaymentStatus::Failed),
        });
        Ok(())
    }
}
