//! What a caller asks to pay.

/// A payment to make. An invoice or an offer converts into one.
#[derive(Clone, Debug)]
pub struct PaymentRequest {
    pub(super) target: Target,
    pub(super) sats: Option<u64>,
    pub(super) via: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    /// An invoice or an offer, as it was pasted.
    Text(String),
    Node(String),
}

impl PaymentRequest {
    /// Pays a BOLT 11 invoice or a BOLT 12 offer, in either case, with or without `lightning:`.
    pub fn new(invoice_or_offer: &str) -> Self {
        Self { target: Target::Text(invoice_or_offer.to_owned()), sats: None, via: None }
    }

    /// Pays a node that has asked for nothing.
    pub fn keysend(node: &str, sats: u64) -> Self {
        Self { target: Target::Node(node.to_owned()), sats: Some(sats), via: None }
    }

    /// The amount, where the invoice or offer has none. Where it has one, this may only repeat it.
    #[must_use]
    pub fn sats(self, sats: u64) -> Self {
        Self { sats: Some(sats), ..self }
    }

    /// Sends in one part through exactly these nodes. With them, a node can pay itself.
    #[must_use]
    pub fn via<'a>(self, nodes: impl IntoIterator<Item = &'a str>) -> Self {
        Self { via: Some(nodes.into_iter().map(str::to_owned).collect()), ..self }
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for PaymentRequest {
    fn from(invoice_or_offer: &T) -> Self {
        Self::new(invoice_or_offer.as_ref())
    }
}
