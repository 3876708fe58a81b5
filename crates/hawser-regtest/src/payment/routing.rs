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
use lightning::routing::router::{Payee, PaymentParameters, Route, RouteParameters, find_route};
use lightning::sign::EntropySource;
use lightning::types::features::ChannelFeatures;

use super::Order;
use crate::gossip::{Graph, empty_graph};
use crate::node::scorer;
use crate::{Network, clock};

/// The most hops that an onion holds.
pub(super) const LONGEST_ROUTE: usize = 19;
/// Just inside what a forwarding node accepts; LDK's default stops a route at 13 hops.
const LONGEST_LOCK_BLOCKS: u32 = 2_000;
pub(super) const MOST_PARTS: u8 = 16;

impl Network {
    /// The cheapest route by gossip if it has the funds, else the cheapest that does.
    pub(super) fn plan_route(&self, order: &Order<'_>) -> Option<Route> {
        let mut parameters = PaymentParameters::from_bolt11_invoice(order.invoice)
            .with_max_total_cltv_expiry_delta(LONGEST_LOCK_BLOCKS)
            .with_max_path_count(MOST_PARTS)
            .with_max_channel_saturation_power_of_half(0);
        let by_gossip = search(order, parameters.clone(), &self.shared.gossip.graph);
        by_gossip.filter(|route| self.can_carry(order.payer.id, route)).or_else(|| {
            if let Payee::Clear { route_hints, .. } = &mut parameters.payee {
                route_hints.clear();
            }
            search(order, parameters, &self.graph_of_balances(order))
        })
    }

    fn can_carry(&self, payer: PublicKey, route: &Route) -> bool {
        let mut loads: HashMap<(PublicKey, u64), u64> = HashMap::new();
        for path in &route.paths {
            let mut sender = payer;
            let mut amount = path.final_value_msat() + path.fee_msat();
            for hop in &path.hops {
                *loads.entry((sender, hop.short_channel_id)).or_default() += amount;
                (sender, amount) = (hop.pubkey, amount.saturating_sub(hop.fee_msat));
            }
        }
        loads.into_iter().all(|((sender, short_id), load)| {
            self.node_with_key(&sender).is_some_and(|(_, node)| {
                node.manager.list_usable_channels().iter().any(|channel| {
                    channel.short_channel_id == Some(short_id)
                        && channel.next_outbound_htlc_limit_msat >= load
                })
            })
        })
    }

    /// The channels that the payer knows of, each limited to what it can carry now.
    fn graph_of_balances(&self, order: &Order<'_>) -> Graph {
        let graph = empty_graph();
        for node in self.nodes.values() {
            for channel in node.manager.list_usable_channels() {
                if order.knows_of(node, &channel) {
                    add_direction(&graph, &node.id, &channel);
                }
            }
        }
        graph
    }
}

fn search(order: &Order<'_>, payment_params: PaymentParameters, graph: &Graph) -> Option<Route> {
    let Order { payer, amount_msat, .. } = *order;
    let wanted = RouteParameters {
        payment_params,
        final_value_msat: amount_msat,
        max_total_routing_fee_msat: None,
    };
    let own = payer.manager.list_usable_channels();
    let own: Vec<_> = own.iter().collect();
    let entropy = payer.keys().get_secure_random_bytes();
    find_route(&payer.id, &wanted, graph, Some(&own), payer.log(), &scorer(), &(), &entropy).ok()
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
