//! Invoices and payments, the same for every implementation.

use std::time::SystemTime;

use hawser_core::{ToolError, time};
use serde::Serialize;

use super::Capability;

/// What an invoice or an offer asks for.
#[derive(Clone, Debug, Default)]
pub struct InvoiceTerms {
    /// `None` lets the payer choose.
    pub sats: Option<u64>,
    /// A description for the payer.
    pub memo: String,
    /// `None` is a day for an invoice, and for ever for an offer.
    pub expiry_seconds: Option<u32>,
    /// Whether its payment waits to be settled.
    pub hold: Option<Hold>,
}

impl InvoiceTerms {
    /// How long an invoice on these terms can be paid, in seconds.
    pub fn invoice_expiry(&self) -> u32 {
        self.expiry_seconds.unwrap_or(24 * 60 * 60)
    }
}

/// Where a hold invoice's preimage comes from.
#[derive(Clone, Debug)]
pub enum Hold {
    /// The payee draws it, and keeps it for settling.
    NewPreimage,
    /// Someone else knows the preimage of this hash.
    ForHash(String),
}

/// Where a hold invoice stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvoiceState {
    /// No payment has arrived.
    Open,
    /// A payment has arrived, and waits.
    Held,
    /// The payee has taken the payment.
    Settled,
    /// It takes no payment any more.
    Cancelled,
}

/// A held payment that its payee has taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettledInvoice {
    /// What arrived.
    pub amount_msat: u64,
    /// The preimage that was given for it.
    pub preimage: String,
}

/// A BOLT 11 invoice for regtest that has been decoded, and is to be paid.
#[derive(Clone, Debug)]
pub struct CheckedInvoice {
    /// The invoice, in lower case and without `lightning:`.
    pub text: String,
    /// The hash whose preimage the payment buys.
    pub payment_hash: String,
    /// The payee's public key.
    pub destination: String,
    /// The invoice's amount, or the payer's if it has none.
    pub amount_msat: u64,
    /// Whether the invoice leaves the amount to the payer.
    pub is_open: bool,
}

/// The error for a payer that has paid the invoice with this hash, or is paying it.
pub(crate) fn repeated_payment(payer: &str, payment_hash: &str, has_paid: bool) -> ToolError {
    let did = if has_paid { "has already paid" } else { "is already paying" };
    ToolError::invalid_state(format!("{payer} {did} this invoice."))
        .hint("Nothing more was paid. create_invoice makes another.")
        .detail("paymentHash", payment_hash)
}

/// The most that a daemon may pay in fees: 5%, and at least 1,000 sats, so that fees stop no
/// payment in a lab.
pub(crate) fn fee_limit_msat(amount_msat: u64) -> u64 {
    (amount_msat / 20).max(1_000_000)
}

/// A payment without an invoice.
#[derive(Clone, Debug)]
pub struct Keysend {
    /// The payee's public key.
    pub destination: String,
    /// What the payee receives.
    pub sats: u64,
}

impl Keysend {
    /// What the payee receives, in millisatoshis.
    pub fn amount_msat(&self) -> u64 {
        self.sats.saturating_mul(1000)
    }
}

/// What is to be paid.
#[derive(Clone, Debug)]
pub enum PaymentTarget {
    /// A BOLT 11 invoice.
    Invoice(CheckedInvoice),
    /// A BOLT 12 offer. Needs [`Capability::Offers`].
    Offer {
        /// The offer, in lower case and without `lightning:`.
        text: String,
        /// The amount that the caller gave, if any.
        sats: Option<u64>,
    },
    /// A node. Needs [`Capability::Keysend`].
    Keysend(Keysend),
}

impl PaymentTarget {
    /// What a node needs to pay it, beyond what every node can do.
    pub fn capability(&self) -> Option<Capability> {
        match self {
            Self::Invoice(_) => None,
            Self::Offer { .. } => Some(Capability::Offers),
            Self::Keysend(_) => Some(Capability::Keysend),
        }
    }
}

/// A payment, as its payer knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Payment {
    /// Where it stands.
    pub status: PaymentStatus,
    /// A payment to an offer has none until the payee has answered.
    pub payment_hash: Option<String>,
    /// The payee's public key, where the node tells it.
    pub destination: Option<String>,
    /// What the payee receives.
    pub amount_msat: u64,
    /// What the nodes on the way keep, or will keep if it is pending.
    pub fee_msat: u64,
    /// Its route, where the node tells it.
    pub route: Route,
    /// When it was sent, in Unix seconds.
    pub sent_at: u64,
}

impl Payment {
    /// A payment that is sent now, with no hash, payee, fee or route known.
    pub fn sent_now(amount_msat: u64, status: PaymentStatus) -> Self {
        Self {
            status,
            payment_hash: None,
            destination: None,
            amount_msat,
            fee_msat: 0,
            route: Route::new(),
            sent_at: time::unix_seconds(SystemTime::now()),
        }
    }

    /// A payment of `invoice` that is sent now, with no fee or route known.
    pub fn of_invoice(invoice: &CheckedInvoice, status: PaymentStatus) -> Self {
        Self {
            payment_hash: Some(invoice.payment_hash.clone()),
            destination: Some(invoice.destination.clone()),
            ..Self::sent_now(invoice.amount_msat, status)
        }
    }

    /// The proof of payment, once it has succeeded.
    pub fn preimage(&self) -> Option<&str> {
        match &self.status {
            PaymentStatus::Succeeded { preimage } => Some(preimage),
            _ => None,
        }
    }

    /// Why it failed, if it has.
    pub fn failure(&self) -> Option<&PaymentFailure> {
        match &self.status {
            PaymentStatus::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

/// Where a payment stands.
#[derive(Clone, Debug, PartialEq)]
pub enum PaymentStatus {
    /// Its funds are locked along its route.
    Pending,
    /// The payee has taken it.
    Succeeded {
        /// The proof of payment.
        preimage: String,
    },
    /// Its funds came back, or never left.
    Failed(PaymentFailure),
}

/// Why a payment failed, as far as its payer can tell.
#[derive(Clone, Debug, PartialEq)]
pub struct PaymentFailure {
    /// Its kind.
    pub kind: FailureKind,
    /// The cause in words, as a clause without a full stop. Nodes are named by their keys.
    pub cause: String,
}

impl PaymentFailure {
    /// A failure of this kind, with its cause in words.
    pub fn new(kind: FailureKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into() }
    }

    pub(crate) fn no_route() -> Self {
        Self::new(FailureKind::NoRoute, "it found no route that can carry the amount")
    }

    pub(crate) fn not_enough_outbound() -> Self {
        Self::new(FailureKind::NotEnoughOutbound, "its channels hold too little")
    }

    pub(crate) fn refused_by_payee() -> Self {
        let cause = "the payee refused it, as it does a cancelled or expired invoice, or a keysend \
            if it takes none";
        Self::new(FailureKind::RefusedByPayee, cause)
    }

    /// The failure of a chosen route on which no channel leads from one node to the next. `from`
    /// is `None` for the payer.
    pub(crate) fn no_channel(from: Option<&str>, to: &str) -> Self {
        let cause = match from {
            Some(from) => format!("no channel from {from} to {to} can carry the amount"),
            None => format!("no channel of its own to {to} can carry the amount"),
        };
        Self::new(FailureKind::NoRoute, cause)
    }
}

/// The kinds of failure that every implementation can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The payer found no route that can carry the amount.
    NoRoute,
    /// The payer's own channels hold too little.
    NotEnoughOutbound,
    /// The payee refused it, as for a cancelled invoice or a keysend that it does not take.
    RefusedByPayee,
    /// Anything else.
    TurnedBack,
}

/// The hops of each part of a payment.
pub type Route = Vec<Vec<Hop>>;

/// One channel of a route.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hop {
    /// The node that it reaches: its name where the driver knows that, and else its public key.
    pub node: String,
    /// The channel's funding output, where the node tells it.
    pub channel_point: Option<String>,
    /// The channel's short id, where the node tells it.
    #[serde(skip)]
    pub short_id: Option<u64>,
    /// What passes through the channel.
    pub amount_msat: Option<u64>,
    /// What that node keeps for passing it on.
    pub fee_msat: Option<u64>,
}
