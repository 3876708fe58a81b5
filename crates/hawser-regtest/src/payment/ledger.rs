//! The payments that succeeded. LDK soon forgets them, and would let an invoice be paid twice.

use std::collections::HashMap;

use super::Payment;
use crate::Error;
use crate::records::{Change, Record, Records};

const PREFIX: &str = "payment/";

#[derive(Default)]
pub(crate) struct Ledger {
    /// By payment hash.
    payments: HashMap<String, Payment>,
    unsaved: Vec<Change>,
}

impl Ledger {
    pub(super) fn find(&self, payment_hash: &str) -> Option<&Payment> {
        self.payments.get(payment_hash)
    }

    pub(super) fn record(&mut self, payment: Payment) {
        self.unsaved.push(Change::json(format!("{PREFIX}{:012}", self.payments.len()), &payment));
        self.payments.insert(payment.payment_hash.clone(), payment);
    }

    pub(crate) fn save(&mut self, changes: &mut Vec<Change>) {
        changes.append(&mut self.unsaved);
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        let payments = Record::under(records, PREFIX).map(|(_, record)| {
            record.json().map(|paid: Payment| (paid.payment_hash.clone(), paid))
        });
        Ok(Self { payments: payments.collect::<Result<_, _>>()?, unsaved: Vec::new() })
    }
}
