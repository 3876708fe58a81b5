//! The reasons a payment is not made.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One direction of a channel that has too little on its sending side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shortfall {
    /// The sending end.
    pub from: String,
    /// The receiving end.
    pub to: String,
    /// The channel point.
    pub point: String,
    /// What it can send, rounded down.
    pub spendable_sats: u64,
    /// What it holds, of which a reserve and the cost of closing cannot be sent.
    pub balance_sats: u64,
}

impl Shortfall {
    #[doc(hidden)]
    pub fn new(from: &str, to: &str, point: &str, spendable_sats: u64, balance_sats: u64) -> Self {
        Self { from: from.into(), to: to.into(), point: point.into(), spendable_sats, balance_sats }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, point, spendable_sats, balance_sats } = self;
        write!(formatter, "{from} can send {spendable_sats} of its {balance_sats} sats to {to}")?;
        write!(formatter, " on channel {point}")
    }
}

/// Why a payment was not made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PaymentFailure {
    /// The invoice's time is up.
    #[error("The invoice expired {seconds_ago} seconds ago.")]
    #[non_exhaustive]
    Expired {
        /// How long ago.
        seconds_ago: u64,
    },
    /// The invoice has been paid before.
    #[error("The invoice is already paid, by {payer}.")]
    #[non_exhaustive]
    AlreadyPaid {
        /// The name that its payer had then.
        payer: String,
        /// That payment's proof, in hex.
        preimage: String,
    },
    /// No usable channels lead to the payee. Holds what is in the way.
    #[error("No route: {0}.")]
    NoRoute(String),
    /// Channels lead to the payee, but at their narrowest they hold too little.
    #[error("Not enough outbound capacity: {needed_sats} sats must pass, but {}.", list(.channels))]
    #[non_exhaustive]
    NotEnoughOutbound {
        /// What must pass there, later fees included, rounded up.
        needed_sats: u64,
        /// The channels at that place, of which every route must use one.
        channels: Vec<Shortfall>,
    },
    /// It was sent, and a node on the way turned it back. Holds what is known of why.
    #[error("The payment was turned back: {0}.")]
    TurnedBack(String),
    /// An earlier payment of the invoice is still pending.
    #[error("A payment of this invoice, by {payer}, is still pending.")]
    #[non_exhaustive]
    InFlight {
        /// The name that its payer had then.
        payer: String,
    },
    /// The payee has cancelled its invoice.
    #[error("The payee has cancelled the invoice.")]
    Cancelled,
}

impl PaymentFailure {
    /// Its kind in one word, such as `no_route`, for counting and for programs.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Expired { .. } => "expired",
            Self::AlreadyPaid { .. } => "already_paid",
            Self::NoRoute(_) => "no_route",
            Self::NotEnoughOutbound { .. } => "not_enough_outbound",
            Self::TurnedBack(_) => "turned_back",
            Self::InFlight { .. } => "in_flight",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Constructors of the variants that cannot be built by name outside this crate.
#[doc(hidden)]
impl PaymentFailure {
    pub fn expired(seconds_ago: u64) -> Self {
        Self::Expired { seconds_ago }
    }

    pub fn already_paid(payer: &str, preimage: &str) -> Self {
        Self::AlreadyPaid { payer: payer.into(), preimage: preimage.into() }
    }

    pub fn not_enough_outbound(needed_sats: u64, channels: Vec<Shortfall>) -> Self {
        Self::NotEnoughOutbound { needed_sats, channels }
    }

    pub fn in_flight(payer: &str) -> Self {
        Self::InFlight { payer: payer.into() }
    }
}

fn list(channels: &[Shortfall]) -> String {
    const MOST_NAMED: usize = 5;
    let mut named: Vec<_> = channels.iter().take(MOST_NAMED).map(Shortfall::to_string).collect();
    if channels.len() > MOST_NAMED {
        named.push(format!("{} more channels hold less", channels.len() - MOST_NAMED));
    }
    named.join(", and ")
}
