//! Reading the hold invoices of format 1, which saved no other invoices.

use bitcoin::hex::DisplayHex;
use serde::Deserialize;

use crate::records::{Change, Record, Records};
use crate::{Error, Invoice, InvoiceKind, InvoiceState, Network, ReceivedPayment};

const PREFIX: &str = "hold/";

#[derive(Deserialize)]
struct Hold {
    payee: String,
    preimage: Option<[u8; 32]>,
    is_cancelled: bool,
    is_settled: bool,
    #[serde(default)]
    arrived_msat: Option<u64>,
}

impl Network {
    /// Moves the `hold/HASH` records to their payees' invoices.
    pub(in crate::network) fn migrate_holds(&mut self, records: &Records) -> Result<(), Error> {
        let now = self.now();
        for (hash, record) in Record::under(records, PREFIX) {
            let hold: Hold = record.json()?;
            let payee = hold.payee.parse().ok().and_then(|key| self.node_with_key_mut(&key));
            // A removed node left its records behind.
            let Some((_, payee)) = payee else { continue };
            payee.invoices.add(Invoice {
                kind: InvoiceKind::Hold,
                payment_hash: hash.to_owned(),
                preimage: hold.preimage.map(|bytes| bytes.to_lower_hex_string()),
                payment: (hold.arrived_msat)
                    .map(|amount_msat| ReceivedPayment { amount_msat, ..Default::default() }),
                state: match hold {
                    Hold { is_cancelled: true, .. } => InvoiceState::Cancelled,
                    Hold { arrived_msat: Some(_), .. } => InvoiceState::Held,
                    _ => InvoiceState::Open,
                },
                ..Invoice::default()
            });
            if hold.is_settled {
                payee.invoices.settle(hash, now);
            }
        }
        if Record::under(records, PREFIX).next().is_some() {
            self.unsaved.push(Change::RemovePrefix(PREFIX.into()));
            self.require_latest_format();
        }
        Ok(())
    }
}
