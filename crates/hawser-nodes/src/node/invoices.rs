//! Invoices, the same for every implementation.

use hawser_core::{ErrorCode, ToolError};

use super::{Capability, CustomRecords};

/// What an invoice or an offer asks for.
#[derive(Clone, Debug, Default)]
pub struct InvoiceTerms {
    /// `None` lets the payer choose.
    pub amount_msat: Option<u64>,
    /// A description for the payer. With a description hash, only the payee's record has it.
    pub memo: String,
    /// The SHA-256 of a description, which the invoice carries in place of the memo.
    pub description_hash: Option<String>,
    /// `None` is a day for an invoice, and for ever for an offer.
    pub expiry_seconds: Option<u32>,
    /// The preimage, if the payee is not to draw one.
    pub preimage: Option<String>,
    /// Whether its payment waits to be settled.
    pub hold: Option<Hold>,
}

impl InvoiceTerms {
    /// How long an invoice on these terms can be paid, in seconds.
    pub fn invoice_expiry(&self) -> u32 {
        self.expiry_seconds.unwrap_or(24 * 60 * 60)
    }

    /// What a node needs to write an invoice on these terms, beyond what every node can do.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + use<> {
        let needed = [
            self.hold.is_some().then_some(Capability::HoldInvoices),
            self.description_hash.is_some().then_some(Capability::DescriptionHash),
            self.preimage.is_some().then_some(Capability::ChoosePreimage),
        ];
        needed.into_iter().flatten()
    }
}

/// Who knows a hold invoice's preimage.
#[derive(Clone, Debug)]
pub enum Hold {
    /// The payee, who keeps it for settling.
    OwnPreimage,
    /// Someone else knows the preimage of this hash.
    ForHash(String),
}

/// Where an invoice stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvoiceState {
    /// No payment has arrived.
    Open,
    /// A payment has arrived, and waits.
    Held,
    /// The payee has taken the payment.
    Settled,
    /// The payee takes no payment of it any more.
    Cancelled,
    /// Its time ran out before it was paid.
    Expired,
}

/// An invoice, or a payment that came without one, as its payee knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Invoice {
    /// The hash whose preimage a payment buys.
    pub payment_hash: String,
    /// The BOLT 11 invoice. A keysend and an offer's payment have none.
    pub text: Option<String>,
    /// Where it stands.
    pub state: InvoiceState,
    /// What it asks for, unless the payer chooses.
    pub amount_msat: Option<u64>,
    /// What has arrived, and has not gone back.
    pub received_msat: u64,
    /// Its description, or the payee's note beside a description hash.
    pub memo: String,
    /// The hash that it carries in place of a description.
    pub description_hash: Option<String>,
    /// The proof of payment, once it is settled.
    pub preimage: Option<String>,
    /// In Unix seconds, where the node tells it.
    pub created_at: Option<u64>,
    /// In Unix seconds. A payment that came without an invoice has none.
    pub expires_at: Option<u64>,
    /// In Unix seconds, once it is settled.
    pub settled_at: Option<u64>,
    /// What the payer sent along, where the node keeps it.
    pub custom_records: CustomRecords,
}

/// Which of a node's invoices to list, newest first.
#[derive(Clone, Copy, Debug)]
pub struct InvoiceQuery {
    /// Only those in this state.
    pub state: Option<InvoiceState>,
    /// How many of them to skip.
    pub offset: usize,
    /// How many to give at most.
    pub limit: usize,
}

/// The answer to an [`InvoiceQuery`].
#[derive(Clone, Debug, PartialEq)]
pub struct InvoicePage {
    /// Newest first.
    pub invoices: Vec<Invoice>,
    /// How many match in all.
    pub total: usize,
}

impl InvoiceQuery {
    /// Answers from all of a node's records, oldest first. Only those on the page are converted.
    pub fn page<Record>(
        self,
        records: impl DoubleEndedIterator<Item = Record>,
        state_of: impl Fn(&Record) -> InvoiceState,
        convert: impl Fn(Record) -> Invoice,
    ) -> InvoicePage {
        let mut page = InvoicePage { invoices: Vec::new(), total: 0 };
        let is_wanted = |record: &Record| self.state.is_none_or(|state| state == state_of(record));
        for record in records.rev().filter(is_wanted) {
            if page.total >= self.offset && page.invoices.len() < self.limit {
                page.invoices.push(convert(record));
            }
            page.total += 1;
        }
        page
    }
}

/// A held payment that its payee has taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettledInvoice {
    /// What arrived.
    pub amount_msat: u64,
    /// The preimage that was given for it.
    pub preimage: String,
}

/// The error for a hash for which a node has no `kind`, such as "hold invoice".
pub fn unknown_invoice(kind: &str, payment_hash: &str) -> ToolError {
    let hash = payment_hash.trim().to_ascii_lowercase();
    let message = format!("The node has no {kind} with the payment hash {hash}.");
    ToolError::new(ErrorCode::NotFound, message)
}
