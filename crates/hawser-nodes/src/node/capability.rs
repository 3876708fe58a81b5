//! What some Lightning nodes can do and others cannot.

use hawser_core::ToolError;
use serde::Serialize;

use crate::spec::Implementation;

/// Something that a tool asks of a node before it relies on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// Paying without an invoice.
    Keysend,
    /// Invoices whose payment waits until it is settled or cancelled.
    HoldInvoices,
    /// Cancelling an invoice, which then stays in its list.
    CancelInvoices,
    /// Listing and looking up its invoices.
    InvoiceList,
    /// Writing an invoice that has a given hash in place of a description.
    DescriptionHash,
    /// Writing an invoice with a given preimage.
    ChoosePreimage,
    /// Keeping a payment's fees under a given number of millisatoshis.
    FeeLimit,
    /// Sending custom records with the payment of an invoice or an offer.
    InvoiceRecords,
    /// Making payments that reach it fail or stall.
    PaymentFaults,
    /// Creating and paying BOLT 12 offers.
    Offers,
    /// Paying through nodes that the caller names.
    ChooseRoute,
    /// Finding a route without paying.
    QueryRoute,
    /// Setting forwarding fees.
    FeePolicy,
    /// Listing the public channels that it knows.
    Graph,
    /// Listing the payments that it has sent.
    PaymentList,
    /// Listing the payments that it has forwarded.
    ForwardList,
    /// Sending coins from its on-chain wallet.
    OnChainSend,
    /// Opening a channel that is usable before its funding is confirmed.
    OpenZeroConf,
    /// Taking such a channel from a peer.
    AcceptZeroConf,
    /// Staying away from a peer with which it has a channel.
    StayDisconnected,
    /// Broadcasting a revoked commitment.
    Breach,
}

impl Capability {
    /// The error for a node that lacks this capability.
    pub fn missing_from(self, node: &str, implementation: Implementation) -> ToolError {
        let action = match self {
            Self::Keysend => "send a keysend",
            Self::HoldInvoices => "hold an invoice",
            Self::CancelInvoices => "cancel an invoice",
            Self::InvoiceList => "list its invoices",
            Self::DescriptionHash => "write an invoice for a given description hash",
            Self::ChoosePreimage => "write an invoice with a given preimage",
            Self::FeeLimit => "take a fee limit",
            Self::InvoiceRecords => "send custom records when it pays an invoice or an offer",
            Self::PaymentFaults => "fail or stall payments on request",
            Self::Offers => "create or pay an offer",
            Self::ChooseRoute => "pay along a chosen route",
            Self::QueryRoute => "query a route",
            Self::FeePolicy => "set a fee policy",
            Self::Graph => "list its graph",
            Self::PaymentList => "list its payments",
            Self::ForwardList => "list its forwards",
            Self::OnChainSend => "send coins on chain",
            Self::OpenZeroConf => "open a zero-conf channel",
            Self::AcceptZeroConf => "accept a zero-conf channel",
            Self::StayDisconnected => "stay disconnected from a peer",
            Self::Breach => "broadcast a revoked state",
        };
        ToolError::invalid_state(format!("{node} is {implementation}, which cannot {action}."))
            .hint("Use an ldk node for this. add_node adds one.")
            .detail("nodeName", node)
            .detail("capability", serde_json::to_value(self).unwrap_or_default())
    }
}
