//! Channels and their policies, the same for every implementation.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// How far a channel has come, in Polar's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub enum ChannelStatus {
    /// Its funding is not yet confirmed deeply enough.
    #[default]
    Opening,
    /// It can carry payments while its ends are connected.
    Open,
    /// Its ends are agreeing on a close.
    Closing,
    /// Its closing transaction is not yet confirmed.
    #[serde(rename = "Waiting to Close")]
    WaitingToClose,
    /// It was closed by force, and some coins are still locked.
    #[serde(rename = "Force Closing")]
    ForceClosing,
    /// Its node reports a state that Hawser does not know.
    Error,
}

/// A channel, seen from one of its ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Channel {
    /// The funding output, as `txid:index`.
    pub point: String,
    /// Its channel id, where the node's API names channels by that.
    pub id: Option<String>,
    /// Its block, transaction and output, once it is confirmed.
    pub short_id: Option<u64>,
    /// The other end's public key.
    pub peer: String,
    /// How far it has come.
    pub status: ChannelStatus,
    /// Whether it can carry a payment now.
    pub is_active: bool,
    /// Whether it is kept out of gossip.
    pub is_private: bool,
    /// The amount that it was funded with.
    pub capacity: u64,
    /// This end's balance.
    pub local: u64,
    /// The other end's balance.
    pub remote: u64,
    /// The most that this end can send through it, where the node tells it.
    pub spendable: Option<u64>,
    /// What is locked in payments under way, in either direction.
    pub pending_sats: u64,
    /// Once it is closed: what this end's coins wait for, where the node tells it.
    pub waiting_for: Option<String>,
    /// Once it is closed: how many more blocks free this end's coins, where the node tells it.
    pub blocks_left: Option<u32>,
    /// The Taproot Assets in it, or `None` where the implementation knows nothing of assets.
    pub assets: Option<Vec<ChannelAsset>>,
}

/// One asset in a channel. Amounts are in the asset's base units.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelAsset {
    /// The asset's id.
    pub id: String,
    /// The asset's name.
    pub name: String,
    /// The key of the asset's group, if it has one.
    pub group_key: Option<String>,
    /// The amount that the channel was funded with.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub capacity: u64,
    /// This end's balance.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub local_balance: u64,
    /// The other end's balance.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub remote_balance: u64,
    /// How many of an amount's digits are shown after the decimal point.
    pub decimals: u32,
}

/// Writes an amount as a decimal string, as Polar does.
pub(crate) fn as_text<S: Serializer>(amount: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(amount)
}

/// A channel to open.
#[derive(Clone, Debug, Default)]
pub struct ChannelTerms {
    /// The other end's public key.
    pub peer: String,
    /// The amount to fund it with.
    pub capacity: u64,
    /// The part of the capacity that the other end starts with.
    pub push: u64,
    /// Whether to keep it out of gossip.
    pub is_private: bool,
    /// Whether it is to be usable before its funding is confirmed.
    pub is_zero_conf: bool,
    /// The funding transaction's feerate, in satoshis per virtual byte.
    pub feerate: u64,
}

/// Whose coins wait out a delay after a close by force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockedCoins {
    /// Its own commitment confirmed.
    Own {
        /// How many more blocks free them.
        blocks: u32,
    },
    /// The peer's commitment confirmed in its place.
    Peers {
        /// How many more blocks free them.
        blocks: u32,
    },
    /// The node does not tell.
    Unknown,
}

/// A change to what a node asks for forwarding. What is `None` stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PolicyChange {
    /// The fixed part of the fee.
    pub base_fee_msat: Option<u32>,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: Option<u32>,
    /// The blocks between the time locks on either side.
    pub cltv_delta: Option<u16>,
}

/// What one end of a public channel has announced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    /// That end's public key.
    pub node: String,
    /// The fixed part of the fee.
    pub base_fee_msat: u32,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: u32,
    /// The blocks between the time locks on either side.
    pub cltv_delta: u16,
    /// Whether it offers to forward.
    pub is_enabled: bool,
}

/// A channel as gossip shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphChannel {
    /// Its block, transaction and output.
    pub short_id: u64,
    /// Its funding output, where the node's graph keeps that.
    pub point: Option<String>,
    /// The amount that it was funded with.
    pub capacity: u64,
    /// What each end has announced.
    pub policies: Vec<Policy>,
}

/// An HTLC that a node forwarded and that was then settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forward {
    /// When it was settled, in Unix seconds.
    pub settled_at: u64,
    /// The short id or the alias of the channel that it came in on, unless a reorg has undone that.
    pub incoming: Option<u64>,
    /// The same for the channel that it left on.
    pub outgoing: Option<u64>,
    /// What the node passed on.
    pub amount_msat: u64,
    /// What the node kept.
    pub fee_msat: u64,
}
