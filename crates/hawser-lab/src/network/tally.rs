//! Counting what came of random payments.

use std::collections::BTreeMap;

use hawser_core::ToolError;
use hawser_regtest::{Payment, PaymentStatus};

use crate::errors::payment_failure_reason;

/// What came of some payments. Only those that succeeded count towards amounts and fees.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) succeeded: u32,
    /// Still under way when their payers stopped waiting.
    pub(crate) pending: u32,
    /// How often the engine sent them, where a payer tries again.
    pub(crate) attempts: u64,
    pub(crate) sats_delivered: u64,
    /// By the node that earned them.
    pub(crate) fees_msat: BTreeMap<String, u64>,
    /// Paid by nodes that do not tell their routes.
    pub(crate) unattributed_fees_msat: u64,
    /// By reason.
    pub(crate) failures: BTreeMap<String, Failures>,
}

/// The payments that failed for one reason.
#[derive(Clone)]
pub(crate) struct Failures {
    pub(crate) count: u32,
    /// The first one's message.
    pub(crate) example: String,
}

impl Tally {
    pub(crate) fn failed(&self) -> u32 {
        self.failures.values().map(|failures| failures.count).sum()
    }

    pub(crate) fn tried(&self) -> u32 {
        self.succeeded + self.pending + self.failed()
    }

    /// Counts one payment. An error that is no payment's failure ends the traffic.
    pub(crate) fn add(&mut self, outcome: Result<Payment, ToolError>) -> Result<(), ToolError> {
        match outcome {
            Ok(payment) if payment.status == PaymentStatus::Succeeded => self.add_success(payment),
            Ok(_) => self.pending += 1,
            Err(error) => {
                let Some(reason) = payment_failure_reason(&error) else { return Err(error) };
                let entry = self.failures.entry(reason.to_owned());
                entry.or_insert(Failures { count: 0, example: error.message }).count += 1;
            }
        }
        Ok(())
    }

    /// Adds the counts of later payments.
    pub(crate) fn merge(&mut self, later: Self) {
        self.succeeded += later.succeeded;
        self.pending += later.pending;
        self.attempts += later.attempts;
        self.sats_delivered += later.sats_delivered;
        self.unattributed_fees_msat += later.unattributed_fees_msat;
        for (node, fee_msat) in later.fees_msat {
            *self.fees_msat.entry(node).or_default() += fee_msat;
        }
        for (reason, Failures { count, example }) in later.failures {
            self.failures.entry(reason).or_insert(Failures { count: 0, example }).count += count;
        }
    }

    fn add_success(&mut self, payment: Payment) {
        self.succeeded += 1;
        self.sats_delivered += payment.amount_msat / 1000;
        if payment.parts.is_empty() {
            self.unattributed_fees_msat += payment.fee_msat;
        }
        for hop in payment.parts.into_iter().flatten().filter(|hop| hop.fee_msat > 0) {
            *self.fees_msat.entry(hop.node).or_default() += hop.fee_msat;
        }
    }
}
