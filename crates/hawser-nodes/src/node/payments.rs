//! Payments, the same for every implementation.

use std::collections::BTreeMap;
use std::time::SystemTime;

use hawser_core::{ToolError, time};
use serde::Serialize;

use super::Capability;

/// Records for the payee in a payment's onion, by their types.
pub type CustomRecords = BTreeMap<u64, Vec<u8>>;

/// The type of the onion record that carries a keysend's preimage.
pub const KEYSEND_RECORD: u64 = 5_482_373_484;
/// The types below this one belong to the protocol.
pub const FIRST_CUSTOM_RECORD: u64 = 65_536;

/// Reads custom records as callers write them: each a type, and a value in hex.
pub fn custom_records<'a>(
    written: impl IntoIterator<Item = (u64, &'a str)>,
) -> Result<CustomRecords, ToolError> {
    let mut records = CustomRecords::new();
    for (kind, value) in written {
        let problem = match hex::decode(value.trim()) {
            _ if kind < FIRST_CUSTOM_RECORD => "has a type below 65536, where custom ones begin",
            _ if kind == KEYSEND_RECORD => "is the one for a keysend's preimage",
            _ if records.contains_key(&kind) => "is given twice",
            Err(_) => "has a value that is not in hex",
            Ok(bytes) => {
                records.insert(kind, bytes);
                continue;
            }
        };
        return Err(ToolError::validation(format!("Custom record {kind} {problem}.")));
    }
    Ok(records)
}

/// The present by the system's clock, which is the one that daemons follow, in Unix seconds.
pub(crate) fn unix_now() -> u64 {
    time::unix_seconds(SystemTime::now())
}

/// What is paid for a `kind`, "invoice" or "offer", that has `asked` for an amount or not, when the
/// payer has `given` one or not. In millisatoshis.
pub fn agreed_amount(kind: &str, asked: Option<u64>, given: Option<u64>) -> Result<u64, ToolError> {
    match (asked, given) {
        (Some(asked), Some(given)) if asked != given => Err(ToolError::validation(format!(
            "The {kind} is for {asked} msat, not {given}. Give an amount only when it has none."
        ))),
        (Some(amount), _) | (None, Some(amount)) => Ok(amount),
        (None, None) => {
            Err(ToolError::validation(format!("The {kind} has no amount, so give one.")))
        }
    }
}

/// An invoice or an offer as it was pasted, in lower case and without `lightning:`.
pub fn bare_invoice(pasted: &str) -> String {
    let text = pasted.trim().to_ascii_lowercase();
    text.trim_start_matches("lightning:").trim_start_matches('/').to_owned()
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
    let (did, reason) = match has_paid {
        true => ("has already paid", "already_paid"),
        false => ("is already paying", "in_flight"),
    };
    ToolError::invalid_state(format!("{payer} {did} this invoice."))
        .hint("Nothing more was paid. create_invoice makes another.")
        .detail("paymentHash", payment_hash)
        .detail("reason", reason)
}

/// How a payment is to be sent. The default leaves everything to the payer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PaymentOptions {
    /// The keys of the nodes to pass, in order. Any need [`Capability::ChooseRoute`].
    pub via: Vec<String>,
    /// The most to pay in fees. Needs [`Capability::FeeLimit`].
    pub fee_limit_msat: Option<u64>,
    /// With anything but a keysend, any need [`Capability::InvoiceRecords`].
    pub custom_records: CustomRecords,
}

impl PaymentOptions {
    /// Through the nodes with these keys.
    pub fn via(keys: &[String]) -> Self {
        Self { via: keys.to_vec(), ..Self::default() }
    }

    /// What a node needs to pay `target` in this way, beyond what every node can do.
    pub fn capabilities(&self, target: &PaymentTarget) -> impl Iterator<Item = Capability> + use<> {
        let is_keysend = matches!(target, PaymentTarget::Keysend(_));
        let needed = [
            is_keysend.then_some(Capability::Keysend),
            matches!(target, PaymentTarget::Offer { .. }).then_some(Capability::Offers),
            (!self.via.is_empty()).then_some(Capability::ChooseRoute),
            self.fee_limit_msat.is_some().then_some(Capability::FeeLimit),
            (!is_keysend && !self.custom_records.is_empty()).then_some(Capability::InvoiceRecords),
        ];
        needed.into_iter().flatten()
    }

    /// The most that a daemon may pay in fees. Unless the caller says, that is 5% and at least
    /// 1,000 sats, so that fees stop no payment in a lab.
    pub fn max_fee_msat(&self, amount_msat: u64) -> u64 {
        self.fee_limit_msat.unwrap_or((amount_msat / 20).max(1_000_000))
    }

    /// Why a chosen route that costs `fee_msat` may not be taken, if it may not.
    pub(crate) fn fee_failure(&self, fee_msat: u64) -> Option<PaymentFailure> {
        self.fee_limit_msat.filter(|limit| fee_msat > *limit)?;
        let cause = format!("the route costs {fee_msat} msat in fees");
        Some(PaymentFailure::new(FailureKind::NoRoute, cause))
    }
}

/// A payment without an invoice.
#[derive(Clone, Debug)]
pub struct Keysend {
    /// The payee's public key.
    pub destination: String,
    /// What the payee receives.
    pub amount_msat: u64,
    /// The preimage, if the payer is not to draw one.
    pub preimage: Option<String>,
}

impl Keysend {
    /// A keysend to the node with the key `destination`, under a preimage that the payer draws.
    pub fn new(destination: &str, amount_msat: u64) -> Self {
        Self { destination: destination.to_owned(), amount_msat, preimage: None }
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
        amount_msat: Option<u64>,
    },
    /// A node. Needs [`Capability::Keysend`].
    Keysend(Keysend),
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
            sent_at: unix_now(),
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
