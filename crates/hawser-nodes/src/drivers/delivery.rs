//! What must reach a payee, for a driver that puts a payment together itself.

use hawser_core::{ToolError, random};
use lightning_invoice::Bolt11Invoice;
use sha2::{Digest, Sha256};

use super::fields::hex_argument;
use crate::node::{
    CheckedInvoice, CustomRecords, KEYSEND_RECORD, Keysend, Payment, PaymentOptions, PaymentStatus,
};

/// The blocks that a keysend leaves its payee, which is more than any implementation asks for.
const KEYSEND_CLTV_DELTA: u32 = 80;

/// The last hop of a payment.
pub(super) struct Delivery {
    pub(super) destination: String,
    pub(super) amount_msat: u64,
    pub(super) payment_hash: [u8; 32],
    /// The fewest blocks that the payee wants before the payment times out.
    pub(super) cltv_delta: u32,
    pub(super) records: PayeeRecords,
}

/// What the onion tells the payee, so that it takes the payment.
pub(super) enum PayeeRecords {
    Invoice { secret: [u8; 32], metadata: Option<Vec<u8>> },
    Keysend { preimage: Preimage },
}

impl Delivery {
    pub(super) fn of_invoice(invoice: &CheckedInvoice) -> Result<Self, ToolError> {
        let decoded: Bolt11Invoice = (invoice.text.parse()).map_err(|cause| {
            ToolError::validation(format!("The invoice is malformed: {cause}."))
        })?;
        Ok(Self {
            destination: invoice.destination.clone(),
            amount_msat: invoice.amount_msat,
            payment_hash: *decoded.payment_hash().as_ref(),
            cltv_delta: decoded.min_final_cltv_expiry_delta().try_into().unwrap_or(u32::MAX),
            records: PayeeRecords::Invoice {
                secret: decoded.payment_secret().0,
                metadata: decoded.payment_metadata().cloned(),
            },
        })
    }

    pub(super) fn of_keysend(keysend: &Keysend) -> Result<Self, ToolError> {
        let preimage = Preimage::chosen_or_random(keysend.preimage.as_deref())?;
        Ok(Self {
            destination: keysend.destination.clone(),
            amount_msat: keysend.amount_msat,
            payment_hash: preimage.hash(),
            cltv_delta: KEYSEND_CLTV_DELTA,
            records: PayeeRecords::Keysend { preimage },
        })
    }

    /// The custom records of the last hop: the caller's, and a keysend's preimage.
    pub(super) fn custom_records(&self, options: &PaymentOptions) -> CustomRecords {
        let mut records = options.custom_records.clone();
        if let PayeeRecords::Keysend { preimage } = &self.records {
            records.insert(KEYSEND_RECORD, preimage.0.clone());
        }
        records
    }

    pub(super) fn hash_in_hex(&self) -> String {
        hex::encode(self.payment_hash)
    }

    /// The keys of the nodes on a route through `via`, the payee's last.
    pub(super) fn path<'a>(&'a self, via: &'a [String]) -> Vec<&'a str> {
        via.iter().chain([&self.destination]).map(String::as_str).collect()
    }

    /// This payment, sent now, with no fee or route known.
    pub(super) fn payment(&self, status: PaymentStatus) -> Payment {
        Payment {
            payment_hash: Some(self.hash_in_hex()),
            destination: Some(self.destination.clone()),
            ..Payment::sent_now(self.amount_msat, status)
        }
    }
}

/// The secret whose hash a payment is locked to.
pub(super) struct Preimage(pub(super) Vec<u8>);

impl Preimage {
    pub(super) fn chosen_or_random(chosen: Option<&str>) -> Result<Self, ToolError> {
        match chosen {
            Some(text) => Self::from_hex(text),
            None => Self::from_hex(&random::hex::<32>()?),
        }
    }

    pub(super) fn from_hex(text: &str) -> Result<Self, ToolError> {
        hex_argument("A preimage", text, 32).map(Self)
    }

    pub(super) fn hash(&self) -> [u8; 32] {
        Sha256::digest(&self.0).into()
    }
}

/// Decodes the invoice in a node's record of a payment, which may have none or a BOLT 12 one.
pub(super) fn recorded_invoice(text: &str) -> Option<Bolt11Invoice> {
    text.parse().ok()
}
