//! Opening, closing and listing channels.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::CONFIRMATIONS;
use hawser_nodes::node::{Channel, ChannelAsset, ChannelStatus, LockedCoins};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{AboutNode, Page, Success, count, page, success};
use super::{LIGHTNING, Tools};
use crate::executor::NetworkHandle;
use crate::operations::channels::{self, OpenRequest, Opened};
use crate::operations::closing::{self, Closed};
use crate::operations::members::{self, Names};

const CHANNELS_PER_PAGE: usize = 100;
/// A closed channel's record can be three times as long as an open one's.
const CHANNELS_PER_PAGE_IF_CLOSED: usize = 35;

pub(super) fn register(tools: &mut Tools) {
    tools.add(OPEN_CHANNEL, open_channel);
    tools.add(CLOSE_CHANNEL, close_channel);
    tools.add(LIST_CHANNELS, list_channels);
}

const OPEN_CHANNEL: About = About {
    name: "open_channel",
    toolset: LIGHTNING,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Opens a channel and mines six blocks. On return it is active and, unless \
        private, known to every node. Its funds start on fromNode's side.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenChannel {
    /// The Lightning node that funds the channel.
    from_node: Id,
    /// The Lightning node at its other end, or a connected outside node's pubkey.
    to_node: Id,
    /// The capacity in satoshis, at least 5,000.
    #[schemars(range(min = 1))]
    sats: u64,
    /// How much of that toNode starts with.
    push_sats: Option<u64>,
    /// Keep it out of gossip.
    #[serde(default)]
    is_private: bool,
    /// If fromNode has too little, first deposit twice the capacity.
    #[serde(default = "default_auto_fund")]
    auto_fund: bool,
    /// Make it usable at once, before its funding is mined. toNode must be an ldk node.
    #[serde(default)]
    zero_conf: bool,
    /// False leaves the funding in the mempool. Default: true, but false with zeroConf.
    auto_mine: Option<bool>,
}

fn default_auto_fund() -> bool {
    true
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenedChannel {
    network_id: u32,
    from_node: Id,
    to_node: Id,
    /// In satoshis.
    capacity: u64,
    #[serde(flatten)]
    progress: OpenProgress,
}

// How far an open came.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct OpenProgress {
    /// Its funding output. Missing if the call ended before it saw the peer's answer.
    channel_point: Option<String>,
    /// True if it cannot be used yet. The message says why.
    pending: Option<bool>,
}

impl OpenProgress {
    /// The fields for `opened`, and its message, which is `when_ready` if nothing is missing.
    pub(super) fn of(opened: Opened, when_ready: String) -> (Self, String) {
        let pending = |channel_point| Self { channel_point, pending: Some(true) };
        match opened {
            Opened::Ready { point } => {
                (Self { channel_point: Some(point), pending: None }, when_ready)
            }
            Opened::Unconfirmed { point } => (
                pending(Some(point)),
                format!("The funding is in the mempool. Mine {CONFIRMATIONS} blocks to open it."),
            ),
            Opened::Delayed { point, reason } => {
                (pending(Some(point)), format!("The channel is funded. {reason}"))
            }
            Opened::Proposed => {
                (pending(None), "Proposed. No answer has been seen yet; see list_channels.".into())
            }
        }
    }
}

async fn open_channel(
    network: NetworkHandle,
    input: OpenChannel,
) -> Result<Success<OpenedChannel>, ToolError> {
    let OpenChannel { from_node, to_node, sats: capacity, .. } = input;
    let request = OpenRequest {
        from: &from_node,
        to: &to_node,
        capacity,
        push: input.push_sats.unwrap_or(0),
        is_private: input.is_private,
        is_zero_conf: input.zero_conf,
        auto_mine: input.auto_mine.unwrap_or(!input.zero_conf),
        auto_fund: input.auto_fund,
    };
    let opened = channels::open(&network, request).await?;
    let when_ready = format!("Opened a channel of {capacity} sats from {from_node} to {to_node}.");
    let (progress, message) = OpenProgress::of(opened, when_ready);
    let network_id = network.id();
    Ok(success(message, OpenedChannel { network_id, from_node, to_node, capacity, progress }))
}

const CLOSE_CHANNEL: About = About {
    name: "close_channel",
    toolset: LIGHTNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Closes a channel by agreement and mines six blocks, after which each side's \
        share is in its on-chain wallet.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CloseChannel {
    /// Either end of the channel.
    pub(super) node_name: Id,
    /// As open_channel and list_channels give it.
    pub(super) channel_point: Id,
    /// Close without the peer. nodeName's coins then stay locked for 144 blocks or more.
    #[serde(default)]
    pub(super) force: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ClosedChannel {
    #[serde(flatten)]
    node: AboutNode,
    channel_point: Id,
    /// True if the close is not in a block yet. The message says why.
    pending: Option<bool>,
}

pub(super) async fn close_channel(
    network: NetworkHandle,
    input: CloseChannel,
) -> Result<Success<ClosedChannel>, ToolError> {
    let CloseChannel { node_name: name, channel_point, force } = input;
    let closed = closing::close(&network, &name, &channel_point, force).await?;
    let pending = matches!(closed, Closed::LeftInMempool | Closed::Requested).then_some(true);
    let message = match closed {
        Closed::ByAgreement => "Closed the channel.".into(),
        Closed::ByForce(LockedCoins::Own { blocks }) => {
            format!("Closed by force. Mine {blocks} more blocks to free {name}'s coins.")
        }
        Closed::ByForce(LockedCoins::Peers { blocks }) => format!(
            "Closed by force. The peer's commitment paid more and won, so its coins are the ones \
             locked for {blocks} more blocks."
        ),
        Closed::ByForce(LockedCoins::Unknown) => {
            format!("Closed by force. {name}'s coins are free once enough blocks are mined.")
        }
        Closed::LeftInMempool => {
            "The closing transaction pays too little to be mined at this feerate.".into()
        }
        Closed::Requested => "Asked to close. The peer has not agreed yet.".into(),
    };
    let node = AboutNode::new(&network, &name);
    Ok(success(message, ClosedChannel { node, channel_point, pending }))
}

const LIST_CHANNELS: About = About {
    name: "list_channels",
    toolset: LIGHTNING,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists a Lightning node's channels, oldest first. Balances are in satoshis, \
        from its side. `spendable` is what it can send now.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListChannels {
    /// A Lightning node.
    node_name: Id,
    /// How many channels to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChannelList {
    #[serde(flatten)]
    node: AboutNode,
    channels: Vec<ChannelView>,
    /// How to get the rest.
    omitted: Option<String>,
}

/// A channel, seen from one end. Amounts are in satoshis, as decimal text.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Channel")]
struct ChannelView {
    /// Whether it is opening or closing.
    pending: bool,
    /// The last twelve characters of the funding transaction's id.
    unique_id: Option<String>,
    channel_point: String,
    /// The peer's.
    pubkey: String,
    capacity: String,
    local_balance: String,
    remote_balance: String,
    /// What this end can send now.
    spendable: Option<String>,
    status: ChannelStatus,
    is_private: bool,
    is_active: bool,
    /// Missing for a peer that is no node of the network.
    peer_name: Option<String>,
    /// What is locked in payments, if anything is.
    pending_balance: Option<String>,
    /// For a built-in node's closed channel: what its coins wait for.
    waiting_for: Option<String>,
    /// Where the node's API names channels by that.
    channel_id: Option<String>,
    /// Its Taproot assets, on LND and litd.
    assets: Option<Vec<ChannelAsset>>,
}

impl ChannelView {
    fn new(channel: Channel, names: &Names) -> Self {
        Self {
            pending: channel.status != ChannelStatus::Open,
            unique_id: channel.point.get(52..64).map(str::to_owned),
            channel_point: channel.point,
            peer_name: names.get(&channel.peer).map(str::to_owned),
            pubkey: channel.peer,
            capacity: channel.capacity.to_string(),
            local_balance: channel.local.to_string(),
            remote_balance: channel.remote.to_string(),
            spendable: channel.spendable.map(|sats| sats.to_string()),
            status: channel.status,
            is_private: channel.is_private,
            is_active: channel.is_active,
            pending_balance: (channel.pending_sats > 0).then(|| channel.pending_sats.to_string()),
            waiting_for: channel.waiting_for,
            channel_id: channel.id,
            assets: channel.assets,
        }
    }
}

async fn list_channels(
    network: NetworkReader,
    ListChannels { node_name: name, offset }: ListChannels,
) -> Result<Success<ChannelList>, ToolError> {
    let all = network.node(&name)?.channels().await?;
    let message = format!("{name} has {}.", count(all.len(), "channel"));
    let rest = all.iter().skip(offset.unwrap_or(0)).take(CHANNELS_PER_PAGE);
    let closed = rest.filter(|channel| channel.waiting_for.is_some()).count();
    let size = CHANNELS_PER_PAGE.saturating_sub(2 * closed).max(CHANNELS_PER_PAGE_IF_CLOSED);
    let Page { items, omitted } = page(all, offset, size, "channel");
    let peers: Vec<_> = items.iter().map(|channel| channel.peer.clone()).collect();
    let names = members::names(&network, peers).await?;
    let channels = items.into_iter().map(|channel| ChannelView::new(channel, &names)).collect();
    Ok(success(message, ChannelList { node: AboutNode::new(&network, &name), channels, omitted }))
}
