//! Choosing a route before anything is sent.
//!
//! A real payer learns balances by failing. Here they are all known, so a payment that can be
//! made is made at the first try, and one that cannot be leaves no trace.

use std::collections::HashMap;

use bitcoin::constants::ChainHash;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::msgs::UnsignedChannelUpdate;
use lightning::routing::gossip::NodeId;
use lightning::routing::router::{
    CandidateRouteHop, Path, Payee, PaymentParameters, Route, RouteHop, RouteParameters, find_route,
};
use lightning::routing::scoring::{ChannelUsage, ScoreLookUp};
use lightning::types::features::ChannelFeatures;

use super::order::{Order, no_route};
use crate::gossip::{Graph, empty_graph};
use crate::node::Node;
use crate::{Error, Network, clock};

/// The most hops that an onion holds.
pub(super) const LONGEST_ROUTE: usize = 19;
/// Just inside what a forwarding node accepts; LDK's default stops a route at 13 hops.
pub(super) const LONGEST_LOCK_BLOCKS: u32 = 2_000;
pub(super) const MOST_PARTS: u8 = 16;

/// Prefers the shorter of two equally cheap routes, then that over older channels, so that the
/// same network always chooses the same route.
struct Scorer;

impl ScoreLookUp for Scorer {
    type ScoreParams = ();

    fn channel_penalty_msat(&self, hop: &CandidateRouteHop<'_>, _: ChannelUsage, (): &()) -> u64 {
        let short_id = match hop {
            CandidateRouteHop::FirstHop(first) => first.details.short_channel_id,
            _ => hop.globally_unique_short_channel_id(),
        };
        // Without the output's index, which is random.
        1_000 + short_id.map_or(0, |id| (id >> 16) % 499)
    }
}

pub(super) fn parameters(order: &Order<'_>) -> RouteParameters {
    let mut payment_params =
        PaymentParameters::for_keysend(order.payee.id, order.final_lock_blocks, true)
            .with_max_total_cltv_expiry_delta(LONGEST_LOCK_BLOCKS)
            .with_max_path_count(MOST_PARTS)
            .with_max_channel_saturation_power_of_half(0);
    if let Payee::Clear { route_hints, .. } = &mut payment_params.payee {
        route_hints.clone_from(&order.hints);
    }
    RouteParameters {
        payment_params,
        final_value_msat: order.amount_msat,
        max_total_routing_fee_msat: None,
    }
}

/// Each hop of `path`, with the node that sends it and the amount that it carries.
pub(super) fn legs(
    payer: PublicKey,
    path: &Path,
) -> impl Iterator<Item = (PublicKey, &RouteHop, u64)> {
    let start = (payer, path.final_value_msat() + path.fee_msat());
    path.hops.iter().scan(start, |state, hop| {
        let (sender, amount) = *state;
        *state = (hop.pubkey, amount.saturating_sub(hop.fee_msat));
        Some((sender, hop, amount))
    })
}

impl Network {
    /// The cheapest route by gossip if it has the funds, else the cheapest that does.
    pub(super) fn plan_route(
        &self,
        order: &Order<'_>,
        via: Option<&[String]>,
    ) -> Result<Route, Error> {
        if let Some(via) = via {
            return self.route_through(order, via);
        }
        let mut wanted = parameters(order);
        let by_gossip = search(order.payer, &wanted, &self.shared.gossip.graph);
        let route = by_gossip.filter(|route| self.can_carry(order.payer.id, route)).or_else(|| {
            if let Payee::Clear { route_hints, .. } = &mut wanted.payment_params.payee {
                route_hints.clear();
            }
            search(
                order.payer,
                &wanted,
                &self.graph_of_balances(|node, it| order.knows_of(node, it)),
            )
        });
        route.ok_or_else(|| self.explain_no_route(order).into())
    }

    /// One part through the named nodes, on the fullest channel between each two.
    fn route_through(&self, order: &Order<'_>, via: &[String]) -> Result<Route, Error> {
        let mut nodes = vec![order.payer];
        for name in via {
            let (_, node) = self.node(name)?;
            if node.id == order.payee.id || nodes.iter().any(|other| other.id == node.id) {
                return Err(Error::InvalidInput(format!(
                    "{name} is on the route twice. Name only the nodes between payer and payee."
                )));
            }
            nodes.push(node);
        }
        if nodes.len() > LONGEST_ROUTE {
            return Err(no_route(format!("a payment takes at most {LONGEST_ROUTE} hops")));
        }
        nodes.push(order.payee);
        // There and back again takes two channels. The way out has first choice, and then the other.
        let is_round_trip = nodes.len() == 3 && order.payer.id == order.payee.id;
        let way_out = is_round_trip.then(|| self.fullest_step(nodes[0], nodes[1], 0, None));
        let way_out = way_out.transpose()?.and_then(|step| step.channel.short_channel_id);
        self.route_along(order, &nodes, way_out).or_else(|error| match way_out {
            Some(_) => self.route_along(order, &nodes, None).or(Err(error)),
            None => Err(error),
        })
    }

    /// No channel is used twice in a row, nor `reserved` for the last hop.
    fn route_along(
        &self,
        order: &Order<'_>,
        nodes: &[&Node],
        mut reserved: Option<u64>,
    ) -> Result<Route, Error> {
        let mut hops = Vec::new();
        let (mut amount, mut fee_msat, mut lock) =
            (order.amount_msat, order.amount_msat, order.final_lock_blocks);
        for (from, to) in nodes.iter().zip(&nodes[1..]).rev() {
            let step = self.fullest_step(from, to, amount, reserved)?;
            reserved = step.channel.short_channel_id.filter(|_| nodes[0].id == to.id);
            hops.push(RouteHop {
                pubkey: to.id,
                node_features: to.manager.node_features(),
                short_channel_id: step.channel.short_channel_id.unwrap_or_default(),
                channel_features: ChannelFeatures::empty(),
                fee_msat,
                cltv_expiry_delta: lock,
                maybe_announced_channel: step.channel.is_announced,
            });
            fee_msat = step.fee_msat(amount);
            amount = amount.saturating_add(fee_msat);
            lock = step.channel.config.map_or(0, |policy| policy.cltv_expiry_delta.into());
        }
        hops.reverse();
        Ok(Route { paths: vec![Path { hops, blinded_tail: None }], route_params: None })
    }

    /// What outside nodes can send is not known, and is taken on trust.
    pub(super) fn can_carry(&self, payer: PublicKey, route: &Route) -> bool {
        let mut loads: HashMap<(PublicKey, u64), u64> = HashMap::new();
        for (sender, hop, amount) in route.paths.iter().flat_map(|path| legs(payer, path)) {
            *loads.entry((sender, hop.short_channel_id)).or_default() += amount;
        }
        loads.into_iter().all(|((sender, short_id), load)| {
            let Some((_, sender)) = self.node_with_key(&sender) else {
                return self.has_had_outside_channel();
            };
            let channel = sender.channel_with_short_id(short_id);
            channel.is_some_and(|it| it.is_usable && it.next_outbound_htlc_limit_msat >= load)
        })
    }

    /// The channels that the payer knows of, each limited to what it can carry now.
    pub(super) fn graph_of_balances(
        &self,
        is_known: impl Fn(&Node, &ChannelDetails) -> bool,
    ) -> Graph {
        let graph = empty_graph();
        for node in self.nodes.values() {
            for channel in node.manager.list_usable_channels() {
                if is_known(node, &channel) {
                    add_direction(&graph, &node.id, &channel);
                }
            }
        }
        graph
    }
}

pub(super) fn search(payer: &Node, wanted: &RouteParameters, graph: &Graph) -> Option<Route> {
    let own = payer.manager.list_usable_channels();
    let own: Vec<_> = own.iter().collect();
    // A fixed seed for the padding of time locks, so that a payment times out at a known height.
    find_route(&payer.id, wanted, graph, Some(&own), payer.log(), &Scorer, &(), &[0; 32]).ok()
}

fn add_direction(graph: &Graph, sender: &PublicKey, channel: &ChannelDetails) -> Option<()> {
    let (short_channel_id, policy) = (channel.short_channel_id?, channel.config?);
    let (from, to) =
        (NodeId::from_pubkey(sender), NodeId::from_pubkey(&channel.counterparty.node_id));
    let (capacity, features) = (Some(channel.channel_value_satoshis), ChannelFeatures::empty());
    let (first, second) = (from.min(to), from.max(to));
    // The second direction finds the channel already there.
    graph
        .add_channel_from_partial_announcement(
            short_channel_id,
            capacity,
            0,
            features,
            first,
            second,
        )
        .ok();
    let update = UnsignedChannelUpdate {
        chain_hash: ChainHash::REGTEST,
        short_channel_id,
        timestamp: clock::timestamp(),
        message_flags: 1,
        channel_flags: u8::from(from == second),
        cltv_expiry_delta: policy.cltv_expiry_delta,
        htlc_minimum_msat: channel.next_outbound_htlc_minimum_msat,
        htlc_maximum_msat: channel.next_outbound_htlc_limit_msat,
        fee_base_msat: policy.forwarding_fee_base_msat,
        fee_proportional_millionths: policy.forwarding_fee_proportional_millionths,
        excess_data: Vec::new(),
    };
    graph.update_channel_unsigned(&update).ok()
}
