//! The one interface to every kind of Lightning node, built in or a daemon.
//!
//! Public keys, payment hashes and preimages are in hex. Amounts are in satoshis unless their name
//! says otherwise.

mod capability;
mod channels;
mod invoices;
mod payments;

use async_trait::async_trait;
use hawser_core::ToolError;

pub use self::capability::Capability;
pub(crate) use self::channels::as_text;
pub use self::channels::{
    Channel, ChannelAsset, ChannelStatus, ChannelTerms, Forward, GraphChannel, LockedCoins, Policy,
    PolicyChange,
};
pub use self::invoices::{
    Hold, Invoice, InvoicePage, InvoiceQuery, InvoiceState, InvoiceTerms, SettledInvoice,
    unknown_invoice,
};
pub use self::payments::{
    CheckedInvoice, CustomRecords, FailureKind, Hop, Keysend, Payment, PaymentFailure,
    PaymentOptions, PaymentStatus, PaymentTarget, Route, agreed_amount, bare_invoice,
    custom_records,
};
pub use self::payments::{FIRST_CUSTOM_RECORD, KEYSEND_RECORD};
pub(crate) use self::payments::{repeated_payment, unix_now};
use crate::spec::Implementation;

/// Who a node is, and how far it has followed the chain.
#[derive(Debug, PartialEq)]
pub struct NodeInfo {
    /// Its public key.
    pub pubkey: String,
    /// The name that it announces.
    pub alias: String,
    /// Whether it has every block that its backend has.
    pub is_synced: bool,
    /// The last block that it has taken in.
    pub height: u32,
}

/// A node's on-chain coins.
#[derive(Debug, PartialEq)]
pub struct Balance {
    /// In blocks.
    pub confirmed: u64,
    /// In the mempool.
    pub unconfirmed: u64,
}

/// What an opener needs beyond a channel's capacity: fees, and the reserve of anchor channels.
pub fn fee_margin(sats_per_vbyte: u64) -> u64 {
    sats_per_vbyte.saturating_mul(1_000).max(100_000)
}

/// A running Lightning node.
///
/// A write is sent once, and one whose answer is lost is `OUTCOME_UNKNOWN`. A method that needs a
/// [`Capability`] refuses by default, naming the node and the capability.
#[async_trait]
pub trait Node: Send + Sync {
    /// Its name in its network.
    fn name(&self) -> &str;

    /// The software that it runs.
    fn implementation(&self) -> Implementation;

    /// Whether it can do something that not every node can.
    fn supports(&self, capability: Capability) -> bool;

    /// Fails unless it [`supports`](Self::supports) `capability`.
    fn require(&self, capability: Capability) -> Result<(), ToolError> {
        if self.supports(capability) { Ok(()) } else { Err(self.lacks(capability)) }
    }

    /// The error that says that it lacks `capability`.
    fn lacks(&self, capability: Capability) -> ToolError {
        capability.missing_from(self.name(), self.implementation())
    }

    /// Fails while a node that already answers [`info`](Self::info) would refuse other calls.
    async fn check_ready(&self) -> Result<(), ToolError> {
        Ok(())
    }

    /// Its key, alias and block height.
    async fn info(&self) -> Result<NodeInfo, ToolError>;

    /// Its on-chain balance.
    async fn balance(&self) -> Result<Balance, ToolError>;

    /// A fresh address of its wallet.
    async fn new_address(&self) -> Result<String, ToolError>;

    /// Sends coins from its wallet at `feerate` satoshis per virtual byte, and gives the txid. Needs
    /// [`Capability::OnChainSend`].
    async fn send_coins(
        &self,
        _address: &str,
        _sats: u64,
        _feerate: u64,
    ) -> Result<String, ToolError> {
        Err(self.lacks(Capability::OnChainSend))
    }

    /// Whether it is connected to the node with this key.
    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError>;

    /// Connects to `peer` at `address`, a host and a port.
    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError>;

    /// Ends its connection with `peer`, if any, and does not dial it again until told to
    /// [`connect`](Self::connect). Needs [`Capability::StayDisconnected`].
    async fn disconnect(&self, _peer: &str) -> Result<(), ToolError> {
        Err(self.lacks(Capability::StayDisconnected))
    }

    /// Its channels that are not yet fully closed, whichever side opened them.
    async fn channels(&self) -> Result<Vec<Channel>, ToolError>;

    /// Whether it has asked any peer for gossip. Most nodes ask every peer.
    async fn asks_for_gossip(&self) -> Result<bool, ToolError> {
        Ok(true)
    }

    /// Fails, naming the setting in the way, if it would refuse to open this channel. Its balance
    /// is not looked at, so that this can come before a deposit.
    async fn check_open(&self, _terms: &ChannelTerms) -> Result<(), ToolError> {
        Ok(())
    }

    /// Fails, naming the setting in the way, if it would refuse a channel of this size from a peer.
    async fn check_accept(&self, _capacity: u64) -> Result<(), ToolError> {
        Ok(())
    }

    /// Whether its wallet can fund this channel.
    async fn can_afford(&self, terms: &ChannelTerms) -> Result<bool, ToolError> {
        let needed = terms.capacity.saturating_add(fee_margin(terms.feerate));
        Ok(self.balance().await?.confirmed >= needed)
    }

    /// Opens a channel to a connected peer, and gives its funding output as `txid:index`. A
    /// zero-conf one needs [`Capability::OpenZeroConf`].
    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError>;

    /// Begins to close. It turns into a close by force only if `force` says so.
    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError>;

    /// Whose coins wait out a delay, once this node's close by force of `point` is confirmed.
    async fn locked_coins(&self, _point: &str) -> Result<LockedCoins, ToolError> {
        Ok(LockedCoins::Unknown)
    }

    /// Changes what it asks for forwarding into `channels`. What `change` leaves out stays as it
    /// is in each. Needs [`Capability::FeePolicy`].
    async fn set_policy(
        &self,
        _channels: &[Channel],
        _change: PolicyChange,
    ) -> Result<(), ToolError> {
        Err(self.lacks(Capability::FeePolicy))
    }

    /// Every settled payment that it has forwarded, oldest first. Needs [`Capability::ForwardList`].
    async fn forwards(&self) -> Result<Vec<Forward>, ToolError> {
        Err(self.lacks(Capability::ForwardList))
    }

    /// The public channels that it knows, oldest first. Needs [`Capability::Graph`].
    async fn graph(&self) -> Result<Vec<GraphChannel>, ToolError> {
        Err(self.lacks(Capability::Graph))
    }

    /// Whether its graph has this channel, with the policies of both ends.
    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError>;

    /// Creates a BOLT 11 invoice. It needs [`InvoiceTerms::capabilities`].
    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError>;

    /// Creates a BOLT 12 offer. Needs [`Capability::Offers`].
    async fn create_offer(&self, _terms: &InvoiceTerms) -> Result<String, ToolError> {
        Err(self.lacks(Capability::Offers))
    }

    /// Its invoice with this hash, whoever asked for it. Needs [`Capability::InvoiceList`].
    async fn invoice(&self, _payment_hash: &str) -> Result<Option<Invoice>, ToolError> {
        Err(self.lacks(Capability::InvoiceList))
    }

    /// Its invoices, and the payments that it received without one. Needs
    /// [`Capability::InvoiceList`].
    async fn invoices(&self, _query: InvoiceQuery) -> Result<InvoicePage, ToolError> {
        Err(self.lacks(Capability::InvoiceList))
    }

    /// Where its hold invoice for this hash stands, or `None` if it has no such invoice.
    async fn hold_state(&self, _payment_hash: &str) -> Result<Option<InvoiceState>, ToolError> {
        Ok(None)
    }

    /// Takes the payment that a hold invoice holds. `preimage` is needed only after
    /// [`Hold::ForHash`]. Needs [`Capability::HoldInvoices`].
    async fn settle_invoice(
        &self,
        _payment_hash: &str,
        _preimage: Option<&str>,
    ) -> Result<SettledInvoice, ToolError> {
        Err(self.lacks(Capability::HoldInvoices))
    }

    /// Refuses later payments of an invoice, and gives back what it holds. Needs
    /// [`Capability::CancelInvoices`].
    async fn cancel_invoice(&self, _payment_hash: &str) -> Result<(), ToolError> {
        Err(self.lacks(Capability::CancelInvoices))
    }

    /// Pays `target`. It needs [`PaymentOptions::capabilities`].
    ///
    /// It returns when the payment has ended, or as pending after about half a minute. A payment
    /// that was tried and failed is `Ok`, with its cause; an error means that nothing was sent or
    /// that the outcome is unknown. Dropping the future does not stop the payment.
    async fn pay(
        &self,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Payment, ToolError>;

    /// The route that a keysend would take now, or why there is none. Needs
    /// [`Capability::QueryRoute`], and with `via` [`Capability::ChooseRoute`].
    async fn find_route(
        &self,
        _keysend: &Keysend,
        _via: &[String],
    ) -> Result<Result<Route, PaymentFailure>, ToolError> {
        Err(self.lacks(Capability::QueryRoute))
    }

    /// Its latest attempt to pay this hash.
    async fn payment(&self, payment_hash: &str) -> Result<Option<Payment>, ToolError>;

    /// Every payment that it has sent, whoever asked it to, oldest first. Needs
    /// [`Capability::PaymentList`].
    async fn payments(&self) -> Result<Vec<Payment>, ToolError> {
        Err(self.lacks(Capability::PaymentList))
    }
}
