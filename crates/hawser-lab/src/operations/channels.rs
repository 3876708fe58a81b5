//! Opening a channel, whatever runs at its ends.

use std::time::Duration;

use futures_util::future::try_join_all;
use hawser_core::{ErrorCode, ToolError, suggest};
use hawser_nodes::node::{Capability, Channel, ChannelStatus, ChannelTerms, Node, fee_margin};
use hawser_nodes::spec::NodeSpec;
use hawser_nodes::{CONFIRMATIONS, command};

use super::coins::{self, SpendingLock};
use super::{blocks, members, peers};
use crate::executor::{NetworkHandle, USUAL_TIMEOUT};

/// How long a peer gets to agree to an open or a close before that is called pending.
pub(super) const AGREEMENT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long gossip gets to reach every node.
pub(super) const GOSSIP_TIMEOUT: Duration = Duration::from_secs(30);

/// A channel to open.
pub(crate) struct OpenRequest<'a> {
    /// The node that funds it.
    pub(crate) from: &'a str,
    /// A node's name, or a connected outside node's key.
    pub(crate) to: &'a str,
    pub(crate) capacity: u64,
    pub(crate) push: u64,
    pub(crate) is_private: bool,
    pub(crate) is_zero_conf: bool,
    /// Whether to mine the blocks that confirm it.
    pub(crate) auto_mine: bool,
    /// Whether to deposit first if the opener has too little.
    pub(crate) auto_fund: bool,
}

/// How far an open came.
pub(crate) enum Opened {
    /// Active at both ends and, if it is public and mined, known to every node.
    Ready { point: String },
    /// Funded, and left in the mempool as was asked.
    Unconfirmed { point: String },
    /// Funded, but not yet of use for the reason given.
    Delayed { point: String, reason: String },
    /// The peer has not answered yet.
    Proposed,
}

/// Opens a channel and, unless told not to, confirms it.
pub(crate) async fn open(
    network: &NetworkHandle,
    request: OpenRequest<'_>,
) -> Result<Opened, ToolError> {
    let OpenRequest { from, to, capacity, push, is_private, is_zero_conf, auto_mine, auto_fund } =
        request;
    let spec = network.spec();
    let mut ends = vec![members::with_chain_access(&spec, from)?];
    let opener = network.node(from)?;
    let peer = if members::is_pubkey(to) {
        to.to_ascii_lowercase()
    } else {
        ends.push(members::with_chain_access(&spec, to)?);
        members::pubkey(network, to).await?
    };
    if from == to {
        return Err(ToolError::validation(format!("{from} cannot open a channel to itself.")));
    }
    if is_zero_conf {
        opener.require(Capability::OpenZeroConf)?;
        if let Some(peer) = ends.get(1) {
            network.driver(peer)?.require(Capability::AcceptZeroConf)?;
        }
    }
    if let [one, other] = ends[..] {
        peers::connect(network, one, other).await?;
    }
    let feerate = network.chain(None)?.tip().await?.feerate;
    let terms = ChannelTerms { peer, capacity, push, is_private, is_zero_conf, feerate };
    opener.check_open(&terms).await?;
    if push >= capacity {
        return Err(ToolError::validation("pushSats must be less than the capacity."));
    }
    if let Some(peer) = ends.get(1) {
        network.driver(peer)?.check_accept(capacity).await?;
    } else if !opener.is_connected(&terms.peer).await? {
        return Err(ToolError::invalid_state(format!("{from} is not connected to {to}."))
            .hint("Connect them with connect_peer."));
    }

    let lock = coins::lock_onchain_spending(network).await?;
    if auto_fund && !opener.can_afford(&terms).await? {
        fund(network, &lock, from, &terms).await?;
    }
    let Some(point) = network.within(AGREEMENT_TIMEOUT, opener.open_channel(&terms)).await else {
        return Ok(Opened::Proposed);
    };
    if auto_mine && !is_zero_conf {
        return confirm_channel(network, &ends, point?).await;
    }
    // A zero-conf channel is mined only once it is usable. Before that, LND could miss its peer's
    // fees, which are sent under the alias.
    match leave_unconfirmed(network, &ends, point?, is_zero_conf).await? {
        Opened::Ready { point } if auto_mine => confirm_channel(network, &ends, point).await,
        opened => Ok(opened),
    }
}

/// Deposits twice the capacity, as Polar does, or just enough where the chain has too little.
async fn fund(
    network: &NetworkHandle,
    lock: &SpendingLock,
    opener: &str,
    terms: &ChannelTerms,
) -> Result<(), ToolError> {
    let enough = terms.capacity.saturating_add(fee_margin(terms.feerate));
    let doubled = terms.capacity.saturating_mul(2);
    // A daemon keeps back a reserve for its anchors, and a fee spike costs any node more.
    let needs_margin = terms.feerate > 1 || network.spec().find(None, opener)?.is_daemon();
    let ample = if needs_margin { doubled.max(enough) } else { doubled };
    let sats = if coins::sponsor(network, ample).await.is_ok() { ample } else { enough };
    coins::deposit(network, lock, opener, sats).await.map(drop)
}

/// Confirms a channel's funding, and waits until the channel is active at each of `ends`, its
/// opener first, and unless private is known to every node.
pub(super) async fn confirm_channel(
    network: &NetworkHandle,
    ends: &[&NodeSpec],
    point: String,
) -> Result<Opened, ToolError> {
    let (opener, txid) = funding_of(ends, &point)?;
    let confirmed = async {
        blocks::confirm_transaction(network, opener, txid).await?;
        mine_further_confirmations(network, ends, &point).await
    };
    confirmed.await.map_err(|error| network.unfinished(format!("{point} was funded"), error))?;
    Ok(match await_ready(network, ends, &point).await {
        Ok(()) => Opened::Ready { point },
        Err(delay) => Opened::Delayed { point, reason: delay.message },
    })
}

/// Mines the blocks that a daemon at one of `ends` wants beyond the usual confirmations.
async fn mine_further_confirmations(
    network: &NetworkHandle,
    ends: &[&NodeSpec],
    point: &str,
) -> Result<(), ToolError> {
    let launcher = network.spec().launcher;
    let further = |capacity| {
        let wanted = ends.iter().map(|end| command::confirmations(launcher, end, capacity));
        wanted.max().unwrap_or(0).saturating_sub(CONFIRMATIONS)
    };
    // The capacity is looked up only if it can matter.
    let Some(opener) = ends.first().filter(|_| further(u64::MAX) > 0) else { return Ok(()) };
    let capacity = find_live(&*network.driver(opener)?, point).await?.capacity;
    blocks::mine(network, &*network.chain(opener.backend.as_deref())?, further(capacity)).await?;
    blocks::await_blocks(network).await
}

/// Waits until a channel's funding is in the mempool and, if it is zero-conf, until it is active.
async fn leave_unconfirmed(
    network: &NetworkHandle,
    ends: &[&NodeSpec],
    point: String,
    is_zero_conf: bool,
) -> Result<Opened, ToolError> {
    let (opener, txid) = funding_of(ends, &point)?;
    let relayed = async {
        blocks::await_broadcast(network, opener, txid).await?;
        blocks::await_relay(network, txid).await
    };
    relayed.await.map_err(|error| network.unfinished(format!("{point} was funded"), error))?;
    if !is_zero_conf {
        return Ok(Opened::Unconfirmed { point });
    }
    for end in ends {
        if let Err(delay) = await_usable(network, end, &point).await {
            return Ok(Opened::Delayed { point, reason: delay.message });
        }
    }
    Ok(Opened::Ready { point })
}

/// The opener, which is the first of `ends`, and the id of the funding transaction.
fn funding_of<'a>(
    ends: &[&'a NodeSpec],
    point: &'a str,
) -> Result<(&'a NodeSpec, &'a str), ToolError> {
    match (ends.first(), point.split_once(':')) {
        (Some(opener), Some((txid, _))) => Ok((opener, txid)),
        _ => Err(ToolError::internal(format!("'{point}' is not a channel point."))),
    }
}

/// Waits until one of a channel's ends can use it. The channel is read again each time, since the
/// id of a zero-conf one changes when it is mined.
async fn await_usable(
    network: &NetworkHandle,
    end: &NodeSpec,
    point: &str,
) -> Result<Channel, ToolError> {
    let node = network.driver(end)?;
    let wait = network.wait(USUAL_TIMEOUT);
    loop {
        let mut channels = node.channels().await?.into_iter();
        let Some(channel) = channels.find(|it| it.point == point && it.is_active) else {
            wait.tick_or_timeout(&format!("it is not active at {}", end.name)).await?;
            continue;
        };
        // Until LND has even a private channel in its graph, it neither pays over it nor names it
        // in an invoice.
        match channel.short_id.filter(|_| end.implementation.is_lnd()) {
            Some(id) if !node.can_route_over(id).await? => {
                wait.tick_or_timeout(&format!("{} lacks its peer's fees", end.name)).await?;
            }
            _ => return Ok(channel),
        }
    }
}

async fn await_ready(
    network: &NetworkHandle,
    ends: &[&NodeSpec],
    point: &str,
) -> Result<(), ToolError> {
    let mut public_id = None;
    for end in ends {
        let channel = await_usable(network, end, point).await?;
        public_id = channel.short_id.filter(|_| !channel.is_private).or(public_id);
    }
    // An outside peer announces the channel when it sees fit, if at all.
    let (Some(short_id), [opener, _]) = (public_id, ends) else { return Ok(()) };
    let views = peers::gossip_listeners(network, opener).await?;
    let waits: Vec<_> = views.iter().map(|it| await_gossip(network, &**it, short_id)).collect();
    try_join_all(waits).await.map(drop)
}

async fn await_gossip(
    network: &NetworkHandle,
    node: &dyn Node,
    short_id: u64,
) -> Result<(), ToolError> {
    let wait = network.wait(GOSSIP_TIMEOUT);
    while !node.can_route_over(short_id).await? {
        wait.tick_or_timeout(&format!("gossip about it has not reached {}", node.name())).await?;
    }
    Ok(())
}

/// Whether a channel is opening or open, and so can still be changed or closed.
pub(super) fn is_live(channel: &Channel) -> bool {
    matches!(channel.status, ChannelStatus::Opening | ChannelStatus::Open)
}

/// The live channel of `node` that has this channel point or channel id.
pub(super) async fn find_live(node: &dyn Node, wanted: &str) -> Result<Channel, ToolError> {
    let channels = node.channels().await?;
    let is_wanted = |channel: &&Channel| {
        channel.point.eq_ignore_ascii_case(wanted) || channel.id.as_deref() == Some(wanted)
    };
    let name = node.name();
    let shown = suggest::excerpt(wanted);
    let problem = match channels.iter().find(is_wanted) {
        Some(channel) if is_live(channel) => return Ok(channel.clone()),
        Some(_) => format!("{name} has no open channel {shown}: it is already closing."),
        None if is_point_or_id(wanted) => format!("{name} has no open channel {shown}."),
        None => {
            let form = "A channel point is a transaction id, a colon and an index.";
            return Err(ToolError::validation(form));
        }
    };
    let open = channels.iter().filter(|channel| channel.status == ChannelStatus::Open);
    let known = suggest::list(&open.map(|channel| &channel.point).collect::<Vec<_>>());
    Err(ToolError::new(ErrorCode::NotFound, format!("{problem} Open: {known}."))
        .hint("list_channels gives each channel's channelPoint."))
}

fn is_point_or_id(text: &str) -> bool {
    let (hash, index) = text.split_once(':').unwrap_or((text, "0"));
    hash.len() == 64 && hex::decode(hash).is_ok() && index.parse::<u32>().is_ok()
}
