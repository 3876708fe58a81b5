//! The channels that a payment could use, in one form for every kind of node.
//!
//! What is known of a channel comes from the best source that has it: a node of this network at
//! either end, then the caller's report of an outside node, then gossip, then the invoice's hints.

use std::collections::HashSet;

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channel_state::ChannelDetails;
use lightning::routing::gossip::{ChannelUpdateInfo, NodeId, RoutingFees};
use lightning_invoice::RouteHintHop;

use super::routing::RouteQuery;
use crate::network::outside::ReportedChannel;
use crate::node::{Node, balances_msat};
use crate::{Network, parallel};

const MOST_MSAT: u64 = 21_000_000 * 100_000_000 * 1000;

/// Whether a channel can carry payments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Availability {
    Opening,
    Inactive,
    Active,
}

/// What a node asks for forwarding into a channel.
#[derive(Clone, Copy)]
pub(super) struct ForwardingPolicy {
    pub(super) fees: RoutingFees,
    pub(super) cltv_delta: u16,
}

/// One direction of a channel.
pub(super) struct Direction {
    pub(super) from: PublicKey,
    pub(super) to: PublicKey,
    /// `None` for a channel that is known only by an alias in an invoice's hint.
    pub(super) point: Option<OutPoint>,
    /// The id that a route names it by.
    pub(super) short_id: Option<u64>,
    pub(super) availability: Availability,
    /// Whether the payer cannot know of it, since it is private and the invoice does not name it.
    pub(super) is_hidden: bool,
    pub(super) policy: Option<ForwardingPolicy>,
    pub(super) minimum_msat: u64,
    /// The most that it can carry now, or where its balance is unknown, the most that it ever can.
    pub(super) spendable_msat: u64,
    /// The sender's share, if that is known.
    pub(super) balance_msat: Option<u64>,
    /// How many HTLCs are pending in it, or 0 if that is not known.
    pub(super) pending_htlcs: usize,
}

impl Direction {
    /// The fee for forwarding `amount_msat` into it.
    pub(super) fn fee_msat(&self, amount_msat: u64) -> u64 {
        self.policy.map_or(0, |ForwardingPolicy { fees, .. }| {
            let proportional = amount_msat.saturating_mul(fees.proportional_millionths.into());
            u64::from(fees.base_msat) + proportional / 1_000_000
        })
    }

    pub(super) fn cltv_delta(&self) -> u32 {
        self.policy.map_or(0, |policy| policy.cltv_delta.into())
    }

    /// From a node of this network to its peer.
    pub(super) fn outbound(node: &Node, channel: &ChannelDetails) -> Self {
        let policy = channel.config.map(|config| ForwardingPolicy {
            fees: RoutingFees {
                base_msat: config.forwarding_fee_base_msat,
                proportional_millionths: config.forwarding_fee_proportional_millionths,
            },
            cltv_delta: config.cltv_expiry_delta,
        });
        Self {
            from: node.id,
            to: channel.counterparty.node_id,
            point: channel.funding_txo.map(|txo| txo.into_bitcoin_outpoint()),
            short_id: channel.get_outbound_payment_scid(),
            availability: match (channel.is_channel_ready, channel.is_usable) {
                (false, _) => Availability::Opening,
                (true, false) => Availability::Inactive,
                (true, true) => Availability::Active,
            },
            is_hidden: !channel.is_announced,
            policy,
            minimum_msat: channel.next_outbound_htlc_minimum_msat,
            spendable_msat: channel.next_outbound_htlc_limit_msat,
            balance_msat: Some(balances_msat(channel).0),
            pending_htlcs: channel.pending_outbound_htlcs.len(),
        }
    }

    /// From an outside peer to a node of this network.
    fn inbound(node: &Node, channel: &ChannelDetails) -> Self {
        let policy = channel.counterparty.forwarding_info.as_ref().map(|info| ForwardingPolicy {
            fees: RoutingFees {
                base_msat: info.fee_base_msat,
                proportional_millionths: info.fee_proportional_millionths,
            },
            cltv_delta: info.cltv_expiry_delta,
        });
        Self {
            from: channel.counterparty.node_id,
            to: node.id,
            short_id: channel.short_channel_id.or(channel.inbound_scid_alias),
            policy,
            minimum_msat: channel.inbound_htlc_minimum_msat.unwrap_or(0),
            spendable_msat: channel.inbound_capacity_msat,
            balance_msat: Some(balances_msat(channel).1),
            pending_htlcs: channel.pending_inbound_htlcs.len(),
            ..Self::outbound(node, channel)
        }
    }

    /// From an outside node to its peer, by that node's report.
    fn reported(owner: PublicKey, channel: &ReportedChannel) -> Self {
        let details = &channel.details;
        Self {
            from: owner,
            to: channel.peer,
            point: Some(channel.point),
            short_id: details.short_id,
            availability: match (details.short_id, details.is_active) {
                (_, true) => Availability::Active,
                (None, false) => Availability::Opening,
                (Some(_), false) => Availability::Inactive,
            },
            is_hidden: details.is_private,
            policy: None,
            minimum_msat: 0,
            spendable_msat: details.spendable_msat.min(MOST_MSAT),
            balance_msat: Some(details.balance_msat),
            pending_htlcs: 0,
        }
    }

    /// From an outside node's peer to that node, by the node's report. The rest of the capacity is
    /// an upper bound, since the peer's reserve and pending payments are not reported.
    fn reported_reverse(owner: PublicKey, channel: &ReportedChannel) -> Self {
        let capacity_msat = channel.details.capacity_sats.saturating_mul(1000).min(MOST_MSAT);
        Self {
            from: channel.peer,
            to: owner,
            spendable_msat: capacity_msat.saturating_sub(channel.details.balance_msat),
            balance_msat: None,
            ..Self::reported(owner, channel)
        }
    }

    /// A channel of which nothing is known yet but its ends and its id.
    fn unreported(from: PublicKey, to: PublicKey, short_id: u64, point: Option<OutPoint>) -> Self {
        Self {
            from,
            to,
            point,
            short_id: Some(short_id),
            availability: Availability::Active,
            is_hidden: false,
            policy: None,
            minimum_msat: 0,
            spendable_msat: MOST_MSAT,
            balance_msat: None,
            pending_htlcs: 0,
        }
    }

    fn apply_gossip(&mut self, update: &ChannelUpdateInfo) {
        let policy = ForwardingPolicy { fees: update.fees, cltv_delta: update.cltv_expiry_delta };
        self.policy = Some(policy);
        self.minimum_msat = self.minimum_msat.max(update.htlc_minimum_msat);
        self.spendable_msat = self.spendable_msat.min(update.htlc_maximum_msat);
    }

    fn apply_hint(&mut self, hint: &RouteHintHop) {
        let policy = ForwardingPolicy { fees: hint.fees, cltv_delta: hint.cltv_expiry_delta };
        self.policy.get_or_insert(policy);
        self.short_id = Some(hint.short_channel_id);
        self.is_hidden = false;
    }
}

impl Network {
    /// Every direction that can be reached from the payer, usable or not.
    pub(super) fn reachable_directions(&self, query: &RouteQuery) -> Vec<Direction> {
        let mut reached = HashSet::from([query.payer]);
        let mut frontier = vec![query.payer];
        let mut all = Vec::new();
        while !frontier.is_empty() {
            let leaving = parallel::map(frontier, |from| self.directions(query, &from, None));
            let ends = leaving.iter().flatten().map(|direction| direction.to);
            frontier = ends.filter(|to| reached.insert(*to)).collect();
            all.extend(leaving.into_iter().flatten());
        }
        // So that the same network always gives the same diagnosis.
        all.sort_by_key(|direction| direction.short_id);
        all
    }

    /// The directions that leave `from`, for any peer or only for `to`, as the payer sees them.
    pub(super) fn directions(
        &self,
        query: &RouteQuery,
        from: &PublicKey,
        to: Option<&PublicKey>,
    ) -> Vec<Direction> {
        let mut directions = match self.node_with_key(from) {
            Some((_, node)) => self.own_directions(node, to),
            None => self.outside_directions(from, to),
        };
        for direction in directions.iter_mut().filter(|direction| direction.is_hidden) {
            // An unnamed wallet's invoice may leave out its channel with this network.
            let leads_to_stranger = self.is_own(from) && self.known_name(&direction.to).is_none();
            let is_last_hop = query.knows_payee_channels && direction.to == query.payee;
            direction.is_hidden = !(*from == query.payer || is_last_hop || leads_to_stranger);
        }
        if *from != query.payer {
            self.apply_hints(query, from, &mut directions);
        }
        directions.retain(|direction| to.is_none_or(|to| direction.to == *to));
        directions
    }

    fn own_directions(&self, node: &Node, to: Option<&PublicKey>) -> Vec<Direction> {
        let channels = match to {
            Some(to) => self.channels_between(node, to),
            None => self.channels_of(node),
        };
        let directions = channels.iter().map(|channel| Direction::outbound(node, channel));
        // A channel whose peer has been removed leads nowhere.
        let has_peer = |direction: &Direction| {
            direction
                .point
                .is_some_and(|point| self.is_own(&direction.to) || self.is_outside_channel(&point))
        };
        directions.filter(has_peer).collect()
    }

    fn outside_directions(&self, from: &PublicKey, to: Option<&PublicKey>) -> Vec<Direction> {
        let reports = &self.outside.nodes.channels;
        let mut directions = self.directions_into_network(from, to);
        if let Some(report) = reports.get(from) {
            let beyond = report.iter().filter(|channel| !self.is_own(&channel.peer));
            directions.extend(beyond.map(|channel| Direction::reported(*from, channel)));
        }
        // A node that is stopped, or a stranger's, has no report, but its peers may have one.
        if self.is_stopped(from) || !reports.contains_key(from) {
            let known: HashSet<_> = directions.iter().filter_map(|it| it.point).collect();
            for (owner, report) in reports {
                let shared =
                    report.iter().filter(|it| it.peer == *from && !known.contains(&it.point));
                directions.extend(shared.map(|it| Direction::reported_reverse(*owner, it)));
            }
        }
        self.add_gossip(from, &mut directions);
        directions
    }

    /// The directions from an outside node to nodes of this network.
    fn directions_into_network(&self, from: &PublicKey, to: Option<&PublicKey>) -> Vec<Direction> {
        let peers: Vec<&Node> = match to {
            Some(to) => self.node_with_key(to).map(|(_, node)| node).into_iter().collect(),
            None => self.nodes.in_memory().map(|(_, node)| node).collect(),
        };
        let report = self.outside.nodes.channels.get(from);
        let mut directions = Vec::new();
        for node in peers {
            for channel in node.manager.list_channels_with_counterparty(from) {
                let mut direction = Direction::inbound(node, &channel);
                let Some(point) = direction.point else { continue };
                // Only the sender knows what it keeps back for fees.
                if let Some(reported) = report.into_iter().flatten().find(|it| it.point == point) {
                    direction.spendable_msat =
                        direction.spendable_msat.min(reported.details.spendable_msat);
                }
                directions.push(direction);
            }
        }
        directions
    }

    /// Gives an outside node's directions their announced policies, and adds the announced
    /// channels that no better source covers.
    fn add_gossip(&self, from: &PublicKey, directions: &mut Vec<Direction>) {
        let graph = self.shared.gossip.graph.read_only();
        let sender = NodeId::from_pubkey(from);
        let is_covered = |key| self.is_own(key) || self.outside.nodes.channels.contains_key(key);
        let is_sender_covered = is_covered(from);
        for &short_id in graph.node(&sender).into_iter().flat_map(|node| &node.channels) {
            let Some(info) = graph.channel(short_id) else { continue };
            let (peer, update) = if info.node_one == sender {
                (info.node_two, &info.one_to_two)
            } else {
                (info.node_one, &info.two_to_one)
            };
            let Some(update) = update else { continue };
            if let Some(known) = directions.iter_mut().find(|it| it.short_id == Some(short_id)) {
                known.apply_gossip(update);
            } else if !is_sender_covered
                && let Ok(peer) = peer.as_pubkey()
                && !self.is_own(&peer)
                && !self.outside.nodes.channels.contains_key(&peer)
                && let Some(point) = self.funding_at(short_id)
                && self.chain.is_unspent(&point)
            {
                let mut direction = Direction::unreported(*from, peer, short_id, Some(point));
                direction.apply_gossip(update);
                if !update.enabled {
                    direction.availability = Availability::Inactive;
                }
                directions.push(direction);
            }
        }
    }

    /// Reveals the private channels from `from` that the invoice names.
    fn apply_hints(&self, query: &RouteQuery, from: &PublicKey, directions: &mut Vec<Direction>) {
        let is_covered = self.is_own(from) || self.outside.nodes.channels.contains_key(from);
        for (hint, to) in query.hinted_hops().filter(|(hint, _)| hint.src_node_id == *from) {
            let id = hint.short_channel_id;
            let point = self.funding_at(id);
            let by_id = directions.iter().position(|it| it.short_id == Some(id));
            // An id that is not on the chain is an alias, which only the channel's ends can match.
            let by_ends = || {
                let is_private_to_peer = |it: &Direction| it.to == to && it.is_hidden;
                directions.iter().position(is_private_to_peer).filter(|_| point.is_none())
            };
            if let Some(direction) = by_id.or_else(by_ends).and_then(|at| directions.get_mut(at)) {
                direction.apply_hint(hint);
            } else if !is_covered && !self.is_own(&to) {
                let mut direction = Direction::unreported(*from, to, id, point);
                direction.apply_hint(hint);
                direction.minimum_msat = hint.htlc_minimum_msat.unwrap_or(0);
                direction.spendable_msat = hint.htlc_maximum_msat.unwrap_or(MOST_MSAT);
                directions.push(direction);
            }
        }
    }
}
