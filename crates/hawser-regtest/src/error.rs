//! Why an operation was refused or failed.

use crate::PaymentFailure;

/// Why an operation was refused or failed. Every message names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No node has this name.
    #[error("There is no node named '{0}'.")]
    UnknownNode(String),
    /// No mining wallet has this name.
    #[error("There is no wallet named '{0}'.")]
    UnknownWallet(String),
    /// The node has no open channel with this channel point.
    #[error("{node} has no open channel {point}.")]
    UnknownChannel {
        /// The node that was asked.
        node: String,
        /// The channel point as given.
        point: String,
    },
    /// No transaction in the chain or the mempool has this id.
    #[error("There is no transaction {0} in the chain or the mempool.")]
    UnknownTransaction(String),
    /// The node has no invoice with this payment hash.
    #[error("The node has no invoice with the payment hash {0}.")]
    UnknownInvoice(String),
    /// The two nodes must talk, and their link is cut.
    #[error("The link between {0} and {1} is cut.")]
    LinkCut(String, String),
    /// A node or wallet already has this name.
    #[error("The name '{0}' is taken.")]
    NameTaken(String),
    /// The node is needed and is stopped.
    #[error("{0} is stopped.")]
    NodeStopped(String),
    /// The node needs the chain and is cut off from it.
    #[error("{0} cannot reach the chain.")]
    NoChainAccess(String),
    /// The peer that must agree to a close has been removed.
    #[error("The peer of channel {0} has been removed, so it cannot agree to a close.")]
    PeerRemoved(String),
    /// An address, invoice, channel point or amount is not acceptable.
    #[error("{0}")]
    InvalidInput(String),
    /// A wallet cannot cover an amount and its fee.
    #[error("{owner} can send {available_sats} sats on chain after the fee, not {needed_sats}.")]
    InsufficientFunds {
        /// The node or mining wallet.
        owner: String,
        /// The amount asked for.
        needed_sats: u64,
        /// The most it can send now.
        available_sats: u64,
    },
    /// No amount of mining would cover an amount.
    #[error(
        "Mining cannot give {owner} {needed_sats} sats: the reward halves every 150 blocks, \
         so it could send at most {reachable_sats} at once."
    )]
    BeyondSupply {
        /// The mining wallet.
        owner: String,
        /// The amount asked for.
        needed_sats: u64,
        /// The most it could send in one transaction, with all future rewards.
        reachable_sats: u64,
    },
    /// The chain or a peer said no.
    #[error("{0}")]
    Refused(String),
    /// A payment was not made.
    #[error(transparent)]
    Payment(#[from] PaymentFailure),
    /// Saved records do not make a network.
    #[error("The saved record '{key}' is damaged: {cause}.")]
    Damaged {
        /// The record's key.
        key: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Saved records come from a later version of this crate.
    #[error("The saved network has format {0}, which is newer than this version reads.")]
    NewerFormat(u32),
}
