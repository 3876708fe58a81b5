//! Payments that outside nodes make. This is no part of the stable interface.

use super::decoding::InvoiceOrOffer;
use super::routing::RouteQuery;
use super::{FailureSite, Payment, PaymentStatus};
use crate::{Error, InvoiceState, Network, PaymentFailure};

#[doc(hidden)]
impl Network {
    /// Refuses an invoice that has expired, or that is known to be paid, pending or cancelled.
    pub fn check_invoice(&self, invoice: &str) -> Result<(), Error> {
        self.check_payable(&InvoiceOrOffer::parse(invoice)?)
    }

    /// Enters a payment that an outside node has made or is making, and returns its index in
    /// [`payments`](Self::payments). It updates the entry with the same payer key and hash, if
    /// there is one. A report can be out of date, so a success is never taken back.
    pub fn record_outside_payment(&mut self, mut payment: Payment) -> usize {
        let is_cancelled = payment.status != PaymentStatus::Succeeded
            && payment.payment_hash.as_ref().is_some_and(|hash| {
                self.invoice_state(&payment.destination, hash) == Some(InvoiceState::Cancelled)
            });
        if is_cancelled {
            payment.status = PaymentStatus::Failed;
        }
        let index = self.ledger.add_or_update(payment);
        if is_cancelled {
            self.ledger.set_failure(index, PaymentFailure::Cancelled);
        }
        index
    }

    /// Keeps why and where an outside node's latest payment of this hash failed.
    pub fn record_outside_failure(
        &mut self,
        payer: &str,
        payment_hash: &str,
        failure: PaymentFailure,
        site: Option<FailureSite>,
    ) {
        let index = self.latest_payment(payer, payment_hash);
        if let Some(index) = index.filter(|_| self.nodes.named(payer).is_none()) {
            self.ledger.replace_failure(index, failure, site);
        }
    }

    /// What stands in the way of paying this amount, or `None` if nothing known does. Payer and
    /// payee are names or keys, of this network or outside it. With `has_invoice` the payee's
    /// private channels count, as its invoice would name them.
    pub fn diagnose_payment(
        &self,
        payer: &str,
        payee: &str,
        amount_msat: u64,
        has_invoice: bool,
    ) -> Option<PaymentFailure> {
        let mut query =
            RouteQuery::new(self.key_of(payer).ok()?, self.key_of(payee).ok()?, amount_msat);
        query.knows_payee_channels = has_invoice;
        if self.is_stopped(&query.payer) {
            let payer = self.name_of(&query.payer);
            return Some(PaymentFailure::NoRoute(format!("the payer {payer} is stopped")));
        }
        let stopped_payee = self.require_running_payee(&query.payee).err();
        stopped_payee.or_else(|| self.find_obstacle(&query, &self.reachable_directions(&query)))
    }

    /// The first step of the way through these nodes, payer to payee, that has no active channel
    /// with this amount on its side.
    pub fn diagnose_way(&self, nodes: &[String], amount_msat: u64) -> Option<PaymentFailure> {
        let keys: Vec<_> =
            nodes.iter().map(|node| self.key_of(node).ok()).collect::<Option<_>>()?;
        let query = RouteQuery::new(*keys.first()?, *keys.last()?, amount_msat);
        keys.iter().zip(keys.iter().skip(1)).find_map(|(from, to)| {
            match self.fullest_direction(&query, from, to, amount_msat, None) {
                Err(Error::Payment(failure)) => Some(failure),
                _ => None,
            }
        })
    }

    /// The pending payment of this hash by an outside node, whose end LDK will not report.
    pub(super) fn pending_outside_payment(
        &self,
        payment_hash: &str,
        payee_key: &str,
    ) -> Option<usize> {
        self.ledger.attempts(payment_hash).find_map(|(index, payment)| {
            let is_own = payment.source.parse().is_ok_and(|key| self.is_own(&key));
            (payment.status == PaymentStatus::Pending
                && !is_own
                && payment.destination == payee_key)
                .then_some(index)
        })
    }
}
