//! Opening and listing channels.

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channel_state::ChannelDetails;
use lightning::routing::gossip::NodeId;
use lightning::util::errors::APIError;
use serde::{Deserialize, Serialize};

use super::Network;
use super::nodes::Member;
use crate::chain::Chain;
use crate::node::Node;
use crate::records::Change;

use crate::{Channel, ChannelRequest, ChannelState, Error};

pub(super) const TERMS_PREFIX: &str = "channel/";

/// The facts of a channel that are saved here, since LDK forgets them when it closes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct ChannelTerms {
    pub(super) capacity_sats: u64,
    pub(super) is_private: bool,
    /// Whether its peer was never a node of this network.
    #[serde(default)]
    pub(super) is_outside: bool,
}

impl Network {
    /// Checks that [`open_channel`](Self::open_channel) would take this request, funds aside.
    pub fn check_channel(
        &self,
        from: &str,
        to: &str,
        request: ChannelRequest,
    ) -> Result<(), Error> {
        let opener = self.synced_node(from)?.1.id;
        let peer = self.synced_node(to)?.1.id;
        if opener == peer {
            return Err(Error::InvalidInput(format!("{from} cannot open a channel to itself.")));
        }
        request.check(from)?;
        if self.is_cut(&opener, &peer) {
            return Err(Error::LinkCut(from.into(), to.into()));
        }
        Ok(())
    }

    /// Funds a channel from `from`'s wallet and returns its channel point. It opens, and if public
    /// is announced, once six blocks are mined. A zero-conf channel opens at once.
    pub fn open_channel(
        &mut self,
        from: &str,
        to: &str,
        request: ChannelRequest,
    ) -> Result<String, Error> {
        self.check_channel(from, to, request)?;
        let points = self.fund_channels(&[self.new_channel(from, to, request)?])?;
        Ok(points.iter().map(OutPoint::to_string).collect())
    }

    /// A running node's channels, oldest first, until its coins from each are free again.
    pub fn channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        self.running_node(node)?;
        self.last_known_channels(node)
    }

    /// As [`channels`](Self::channels), and for a stopped node as they were when it stopped.
    pub fn last_known_channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        let (_, node) = self.node(node)?;
        let open = self.channels_of(node);
        let closing = node.closing_channels(&self.chain);
        let open = open.iter().filter_map(|details| {
            let view = Channel::from_open(details, self.known_name(&details.counterparty.node_id))?;
            Some((details.funding_txo?.into_bitcoin_outpoint(), view))
        });
        let closing = closing.iter().filter_map(|closing| {
            let point = closing.channel.point;
            let ChannelTerms { capacity_sats, is_private, .. } = *self.terms.get(&point)?;
            let channel = Channel {
                point: point.to_string(),
                short_id: self.short_id(&point),
                peer_pubkey: closing.peer().to_string(),
                peer: self.known_name(closing.peer()).map(str::to_owned),
                state: ChannelState::WaitingToClose,
                is_active: false,
                is_private,
                capacity_sats,
                local_msat: 0,
                remote_msat: 0,
                spendable_msat: 0,
                pending_msat: 0,
                waiting_for: None,
                blocks_left: None,
            };
            Some((point, closing.describe(node, &self.chain, channel)))
        });
        let mut all: Vec<_> = open.chain(closing).collect();
        all.sort_by_key(|(point, _)| self.funding_order(*point));
        Ok(all.into_iter().map(|(_, channel)| channel).collect())
    }

    /// As [`last_known_channels`](Self::last_known_channels), but a node is not read if its summary
    /// has its channels. Their `spendable_msat` is then 0, since only LDK knows it.
    #[doc(hidden)]
    pub fn channel_balances(&self, node: &str) -> Result<Vec<Channel>, Error> {
        let summarised = self.summarised_channels(self.member(node)?);
        summarised.map_or_else(|| self.last_known_channels(node), Ok)
    }

    fn summarised_channels(&self, member: &Member) -> Option<Vec<Channel>> {
        let mut shares: Vec<_> = member.idle_summary(&self.chain)?.shares()?.collect();
        shares.sort_by_key(|(point, _)| self.funding_order(*point));
        let describe = |(point, local_msat): (OutPoint, u64)| {
            let capacity_sats = self.terms.get(&point)?.capacity_sats;
            let peer = self.announced_peer(&point, &member.id)?;
            Some(Channel {
                point: point.to_string(),
                short_id: self.short_id(&point),
                peer_pubkey: peer.id.to_string(),
                peer: Some(peer.name.clone()),
                state: ChannelState::Open,
                is_active: self.can_connect(member, peer),
                is_private: false,
                capacity_sats,
                local_msat,
                remote_msat: capacity_sats.checked_mul(1000)?.checked_sub(local_msat)?,
                spendable_msat: 0,
                pending_msat: 0,
                waiting_for: None,
                blocks_left: None,
            })
        };
        shares.into_iter().map(describe).collect()
    }

    /// The other end of an announced channel, if that is a node of this network.
    pub(super) fn announced_peer(&self, funding: &OutPoint, end: &PublicKey) -> Option<&Member> {
        let graph = self.shared.gossip.graph.read_only();
        let channel = graph.channel(self.short_id(funding)?)?;
        let is_first = channel.node_one == NodeId::from_pubkey(end);
        self.nodes.with_id(if is_first { &channel.node_two } else { &channel.node_one })
    }

    /// A key that sorts channels by their fundings' places in the chain, the unconfirmed last.
    pub(super) fn funding_order(&self, point: OutPoint) -> impl Ord + use<> {
        (self.chain.place(&point.txid).unwrap_or((u32::MAX, 0)), point)
    }

    /// Whether this is the funding of a channel between a node of this network and an outside one.
    pub(super) fn is_outside_channel(&self, funding: &OutPoint) -> bool {
        self.terms.get(funding).is_some_and(|terms| terms.is_outside)
    }

    /// Whether a node has an outside peer, or may be called by one about a channel.
    pub(super) fn has_outside_peers(&self) -> bool {
        self.has_had_outside_channel || self.outside.connected_slots().next().is_some()
    }

    pub(super) fn record_terms(&mut self, point: OutPoint, terms: ChannelTerms) {
        self.terms.insert(point, terms);
        self.has_had_outside_channel |= terms.is_outside;
        self.unsaved.push(Change::json(format!("{TERMS_PREFIX}{point}"), &terms));
    }

    pub(super) fn require_broadcast(
        &self,
        is_there: impl Fn(&Chain) -> bool,
        kind: &str,
    ) -> Result<(), Error> {
        if is_there(&self.chain) {
            return Ok(());
        }
        let cause = match self.chain.feerate() {
            1 => String::new(),
            feerate => format!(
                " At {feerate} sat/vB its fee is more than the node can pay. Give it coins on \
                 chain, or lower the feerate."
            ),
        };
        Err(Error::Refused(format!("The {kind} transaction did not reach the mempool.{cause}")))
    }
}

pub(super) fn parse_point(point: &str) -> Result<OutPoint, Error> {
    point.trim().parse().map_err(|_| {
        Error::InvalidInput("A channel point is a transaction id, a colon and an index.".into())
    })
}

pub(super) fn find_channel(node: &Node, point: &str) -> Result<(OutPoint, ChannelDetails), Error> {
    let funding = parse_point(point)?;
    let has_point = |channel: &ChannelDetails| {
        channel.funding_txo.is_some_and(|txo| txo.into_bitcoin_outpoint() == funding)
    };
    match node.manager.list_channels().into_iter().find(has_point) {
        Some(channel) => Ok((funding, channel)),
        None => Err(Error::UnknownChannel { node: node.name().into(), point: funding.to_string() }),
    }
}

pub(super) fn require_no_pending_htlcs(
    funding: OutPoint,
    channel: &ChannelDetails,
) -> Result<(), Error> {
    if channel.pending_inbound_htlcs.is_empty() && channel.pending_outbound_htlcs.is_empty() {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "Channel {funding} has a payment pending. Settle or cancel it, or close by force."
    )))
}

pub(super) fn refusal(error: APIError) -> Error {
    Error::Refused(format!("The node refused: {error:?}."))
}
