//! What an app asks of a Lightning node beyond the stable interface, in the `bitcoin` crate's types.
//!
//! This is what Hawser's own ports are built on. It is no part of the stable interface.

mod closed_channels;
mod descriptions;
mod forwards;
mod graph;
mod open_channels;
mod peers;
mod served_wallets;
mod signing;
mod wallet;

pub use self::closed_channels::{CloseKind, ClosedChannel, ClosingHtlc, OwnOutput};
pub use self::descriptions::{Described, Describer, grouped};
pub use self::forwards::KnownChannel;
pub use self::graph::{Edge, EdgeEnd, EdgePolicy, GraphNode};
pub use self::open_channels::{ChannelEnd, Commitment, OpenChannel, PendingHtlc};
pub use self::peers::Peer;
pub(super) use self::peers::Peerings;
pub use self::signing::message_signer;
pub use self::wallet::{Unspent, WalletTransaction};
pub use super::channel_request::{ChannelOptions, most_pushed_sats};
pub use super::closing::CloseOptions;
pub use super::coins::parse_address;
pub use super::inspection::Postponed;
pub use super::outside::Begun;
pub use super::payment::{FailureSite, Knowledge, NearestRoute, NodeFaults, Transfer, Transferred};
pub use super::reverting::Part;
pub use super::shortcuts::Linked;
pub use super::starting::NodeStatus;
pub use crate::node::{DirectionTerms, Forward, Party};
pub use crate::wallet::{Recipients, SpendOptions, descriptors as wallets};
