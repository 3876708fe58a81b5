//! What a caller asks to pay.

use crate::{CustomRecords, RouteHintHop};

/// A payment to make. An invoice or an offer converts into one.
#[derive(Clone, Debug)]
pub struct PaymentRequest {
    pub(super) target: Target,
    pub(super) amount: Option<Amount>,
    pub(super) preimage: Option<String>,
    pub(super) custom_records: CustomRecords,
    pub(super) fee_limit_msat: Option<u64>,
    pub(super) most_parts: Option<u8>,
    pub(super) path: Option<ChosenPath>,
    pub(super) limits: RouteLimits,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    /// An invoice or an offer, as it was pasted.
    Text(String),
    /// The payee of a keysend.
    Node(String),
    /// The parts of an invoice, each in hex.
    Hash { payee: String, payment_hash: String, payment_secret: Option<String> },
}

/// An amount in the unit that the caller used.
#[derive(Clone, Copy, Debug)]
pub(super) enum Amount {
    Sats(u64),
    Msat(u64),
}

#[derive(Clone, Debug)]
pub(super) enum ChosenPath {
    /// The nodes between payer and payee.
    Via(Vec<String>),
    Exact(Vec<RouteStep>),
}

/// One hop of a route that the caller has worked out.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct RouteStep {
    /// The key of the node that it reaches.
    pub pubkey: String,
    pub short_id: u64,
    /// What passes through the channel.
    pub amount_msat: u64,
    /// The height at which the time lock in the channel ends.
    pub expiry_height: u32,
}

/// What a caller rules out for a route, or knows of it. Nodes are given by name or key.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct RouteLimits {
    /// The short ids of the channels that it may start with. Empty means any.
    pub first_channels: Vec<u64>,
    /// The node from which it must reach the payee.
    pub last_node: Option<String>,
    pub avoided_nodes: Vec<String>,
    /// Directions to avoid, each from one node to another.
    pub avoided_pairs: Vec<(String, String)>,
    /// The longest time lock, in blocks.
    pub most_lock_blocks: Option<u32>,
    /// The payee's time lock, where no invoice names it.
    pub final_lock_blocks: Option<u32>,
    /// Private paths to the payee, besides those of its invoice.
    pub hints: Vec<Vec<RouteHintHop>>,
    /// Whether a node may pay itself by a route that it has not chosen.
    pub may_be_circular: bool,
}

impl PaymentRequest {
    fn to(target: Target) -> Self {
        Self {
            target,
            amount: None,
            preimage: None,
            custom_records: CustomRecords::new(),
            fee_limit_msat: None,
            most_parts: None,
            path: None,
            limits: RouteLimits::default(),
        }
    }

    /// Pays a BOLT 11 invoice or a BOLT 12 offer, in either case, with or without `lightning:`.
    pub fn new(invoice_or_offer: &str) -> Self {
        Self::to(Target::Text(invoice_or_offer.to_owned()))
    }

    /// Pays a node that has asked for nothing.
    pub fn keysend(node: &str, sats: u64) -> Self {
        Self::to(Target::Node(node.to_owned())).sats(sats)
    }

    /// As [`keysend`](Self::keysend), in millisatoshis.
    pub fn keysend_msat(node: &str, msat: u64) -> Self {
        Self::to(Target::Node(node.to_owned())).msat(msat)
    }

    /// Pays by the parts of an invoice. With a hash that the payee does not know, it is a probe.
    #[doc(hidden)]
    pub fn to_hash(payee: &str, payment_hash: &str, payment_secret: Option<&str>) -> Self {
        Self::to(Target::Hash {
            payee: payee.to_owned(),
            payment_hash: payment_hash.to_owned(),
            payment_secret: payment_secret.map(str::to_owned),
        })
    }

    /// The amount, where the invoice or offer has none. Where it has one, this may only repeat it.
    #[must_use]
    pub fn sats(self, sats: u64) -> Self {
        Self { amount: Some(Amount::Sats(sats)), ..self }
    }

    /// As [`sats`](Self::sats), in millisatoshis.
    #[must_use]
    pub fn msat(self, msat: u64) -> Self {
        Self { amount: Some(Amount::Msat(msat)), ..self }
    }

    /// Sets a keysend's preimage, in hex. By default it is random.
    #[must_use]
    pub fn preimage(self, preimage: &str) -> Self {
        Self { preimage: Some(preimage.to_owned()), ..self }
    }

    /// Adds records for the payee, whose types are 65,536 or more. An offer takes none.
    #[must_use]
    pub fn custom_records(self, custom_records: CustomRecords) -> Self {
        Self { custom_records, ..self }
    }

    /// Sets the most that the nodes on the way may keep. By default there is no limit.
    #[must_use]
    pub fn fee_limit_msat(self, msat: u64) -> Self {
        Self { fee_limit_msat: Some(msat), ..self }
    }

    /// Sets into how many parts it may be split. The default, and the most, is 16.
    #[must_use]
    pub fn max_parts(self, parts: u8) -> Self {
        Self { most_parts: Some(parts), ..self }
    }

    /// Sends in one part through exactly these nodes. With them, a node can pay itself.
    #[must_use]
    pub fn via<'a>(self, nodes: impl IntoIterator<Item = &'a str>) -> Self {
        let nodes = nodes.into_iter().map(str::to_owned).collect();
        Self { path: Some(ChosenPath::Via(nodes)), ..self }
    }

    /// Sends along exactly these hops, whether or not their nodes will take it.
    #[doc(hidden)]
    #[must_use]
    pub fn along(self, steps: Vec<RouteStep>) -> Self {
        Self { path: Some(ChosenPath::Exact(steps)), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn limits(self, limits: RouteLimits) -> Self {
        Self { limits, ..self }
    }

    /// Whether a node may pay itself by it.
    pub(super) fn allows_circular_route(&self) -> bool {
        match &self.path {
            Some(ChosenPath::Via(nodes)) => !nodes.is_empty(),
            Some(ChosenPath::Exact(steps)) => steps.len() > 1,
            None => self.limits.may_be_circular,
        }
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for PaymentRequest {
    fn from(invoice_or_offer: &T) -> Self {
        Self::new(invoice_or_offer.as_ref())
    }
}
