//! One interface to every kind of Lightning node, one to the chain, and the asset and session APIs.

mod bitcoind;
mod core_lightning;
mod eclair;
#[cfg(test)]
mod fake;
mod litd;
mod lnd;
mod records;
mod rest;
pub mod short_id;
pub mod tapd;

use async_trait::async_trait;
use hawser_core::ToolError;

pub use self::bitcoind::Bitcoind;
pub use self::core_lightning::CoreLightning;
pub use self::eclair::Eclair;
pub use self::litd::{Litd, SessionTerms};
pub use self::lnd::Lnd;
pub use self::records::{
    Balance, Channel, ChannelAsset, ChannelStatus, ChannelTerms, CheckedInvoice, Hop, InvoiceTerms,
    NodeInfo, Receipt, Tip,
};
pub use self::tapd::Tapd;

/// Keys are in hex. A write is sent once, and one whose answer is lost is `OUTCOME_UNKNOWN`.
#[async_trait]
pub trait Node: Send + Sync {
    /// Fails while a node that already answers [`info`](Self::info) would refuse other calls.
    async fn check_ready(&self) -> Result<(), ToolError> {
        Ok(())
    }

    async fn info(&self) -> Result<NodeInfo, ToolError>;

    async fn balance(&self) -> Result<Balance, ToolError>;

    async fn new_address(&self) -> Result<String, ToolError>;

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError>;

    /// `address` is a host and a port.
    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError>;

    /// Those that are not yet fully closed, whichever side opened them.
    async fn channels(&self) -> Result<Vec<Channel>, ToolError>;

    /// Opens a channel to a connected peer, and gives its funding output as `txid:index`.
    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError>;

    /// Begins to close. It turns into a close by force only if `force` says so.
    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError>;

    /// Whether the node's graph has this public channel, with the policies of both ends.
    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError>;

    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError>;

    /// A payment that failed is an error. One that is still under way after about half a minute
    /// has a receipt without a preimage.
    async fn pay(&self, bill: &CheckedInvoice) -> Result<Receipt, ToolError>;
}

/// The chain, through one bitcoin node and its wallet.
#[async_trait]
pub trait Chain: Send + Sync {
    async fn tip(&self) -> Result<Tip, ToolError>;

    async fn mine(&self, blocks: u32) -> Result<(), ToolError>;

    /// Sends, first mining the coins if it must. Returns the txid.
    async fn send(&self, address: &str, sats: u64) -> Result<String, ToolError>;

    /// In a block or in the mempool.
    async fn has_transaction(&self, txid: &str) -> Result<bool, ToolError>;

    /// Whether a transaction in a block or in the mempool spends this output.
    async fn is_spent(&self, point: &str) -> Result<bool, ToolError>;

    /// Fails if the blocks just mined left out the transaction with this id, or the one that spends
    /// this output. Only the embedded chain's miners refuse any.
    async fn check_mined(&self, _txid_or_point: &str) -> Result<(), ToolError> {
        Ok(())
    }
}
