//! The graph's nodes and edges, with all that gossip says of them.

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channel_state::ChannelDetails;
use lightning::routing::gossip::{ChannelInfo, ChannelUpdateInfo, NodeId};

use crate::node::{COLOR, Node};
use crate::{Error, Network};

/// A channel between two nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Its short channel id, or while a zero-conf channel is not in a block its alias.
    pub id: u64,
    pub point: OutPoint,
    pub capacity_sats: u64,
    /// The end with the lesser key first.
    pub ends: [EdgeEnd; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgeEnd {
    pub pubkey: PublicKey,
    /// What it asks for forwarding into the channel, once it has said.
    pub policy: Option<EdgePolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgePolicy {
    pub base_fee_msat: u32,
    pub fee_rate_ppm: u32,
    pub cltv_delta: u16,
    /// LDK derives both limits from the channel's terms, so they cannot be changed.
    pub htlc_minimum_msat: u64,
    pub htlc_maximum_msat: u64,
    pub is_enabled: bool,
    /// The timestamp of the update, or for an unannounced channel the time of its funding.
    pub updated_at: u32,
}

/// A node as it announces itself. Only its key is known of one that has not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphNode {
    pub pubkey: PublicKey,
    pub alias: String,
    pub color: [u8; 3],
    /// Each a host and a port.
    pub addresses: Vec<String>,
    pub feature_flags: Vec<u8>,
    /// The timestamp of its announcement, or 0.
    pub updated_at: u32,
}

#[doc(hidden)]
impl Network {
    /// The announced channels, oldest first.
    pub fn announced_edges(&self) -> Vec<Edge> {
        let graph = self.shared.gossip.graph.read_only();
        let announced = graph.channels().unordered_iter();
        let mut edges: Vec<_> = announced.filter_map(|(id, it)| self.edge_of(*id, it)).collect();
        edges.sort_by_key(|edge| edge.id);
        edges
    }

    /// The announced channel with this short id.
    pub fn edge(&self, short_id: u64) -> Option<Edge> {
        self.edge_of(short_id, self.shared.gossip.graph.read_only().channel(short_id)?)
    }

    /// The announced channels of the node with this key, oldest first.
    pub fn edges_of(&self, pubkey: &PublicKey) -> Vec<Edge> {
        let graph = self.shared.gossip.graph.read_only();
        let ids = graph.node(&NodeId::from_pubkey(pubkey)).into_iter().flat_map(|it| &it.channels);
        let mut edges: Vec<_> =
            ids.filter_map(|id| self.edge_of(*id, graph.channel(*id)?)).collect();
        edges.sort_by_key(|edge| edge.id);
        edges
    }

    /// A running node's ready channels that gossip does not have, oldest first.
    pub fn unannounced_edges(&self, node: &str) -> Result<Vec<Edge>, Error> {
        let (_, node) = self.running_node(node)?;
        let mut channels = self.channels_of(node);
        channels.retain(|channel| {
            let is_announced = |id| self.shared.gossip.has_channel(id);
            channel.is_channel_ready && !channel.short_channel_id.is_some_and(is_announced)
        });
        let mut edges: Vec<_> = channels.iter().filter_map(|it| own_edge(node, it)).collect();
        edges.sort_by_key(|edge| self.funding_order(edge.point));
        Ok(edges)
    }

    /// What is known of the node with this key. A node of this network is shown as it would
    /// announce itself, even before it has a public channel.
    pub fn graph_node(&self, pubkey: PublicKey) -> GraphNode {
        let graph = self.shared.gossip.graph.read_only();
        let info = graph.node(&NodeId::from_pubkey(&pubkey));
        let announced = info.and_then(|info| info.announcement_info.as_ref());
        let mut node = GraphNode {
            pubkey,
            alias: announced.map(|it| it.alias().to_string()).unwrap_or_default(),
            color: announced.map(|it| it.rgb()).unwrap_or_default(),
            addresses: (announced.into_iter().flat_map(|it| it.addresses()))
                .map(ToString::to_string)
                .collect(),
            feature_flags: announced
                .map(|it| it.features().le_flags().to_vec())
                .unwrap_or_default(),
            updated_at: announced.map_or(0, |it| it.last_update()),
        };
        if let Some((_, own)) = announced.is_none().then(|| self.node_with_key(&pubkey)).flatten() {
            node.alias = own.alias().to_owned();
            node.color = COLOR;
            node.feature_flags = own.manager.node_features().le_flags().to_vec();
            node.updated_at = self.chain.tip().header.time;
        }
        node
    }

    fn edge_of(&self, id: u64, info: &ChannelInfo) -> Option<Edge> {
        let point = self.funding_at(id)?;
        // An outside peer may pass on a channel's announcement after it has closed.
        if self.chain.spender(&point).is_some_and(|txid| self.chain.place(&txid).is_some()) {
            return None;
        }
        let end = |node: &NodeId, update: &Option<ChannelUpdateInfo>| {
            let policy = update.as_ref().map(announced_policy);
            Some(EdgeEnd { pubkey: node.as_pubkey().ok()?, policy })
        };
        Some(Edge {
            id,
            point,
            capacity_sats: self.chain.output(&point)?.value.to_sat(),
            ends: [end(&info.node_one, &info.one_to_two)?, end(&info.node_two, &info.two_to_one)?],
        })
    }
}

fn announced_policy(update: &ChannelUpdateInfo) -> EdgePolicy {
    EdgePolicy {
        base_fee_msat: update.fees.base_msat,
        fee_rate_ppm: update.fees.proportional_millionths,
        cltv_delta: update.cltv_expiry_delta,
        htlc_minimum_msat: update.htlc_minimum_msat,
        htlc_maximum_msat: update.htlc_maximum_msat,
        is_enabled: update.enabled,
        updated_at: update.last_update,
    }
}

/// A channel as one of its ends knows it.
fn own_edge(node: &Node, channel: &ChannelDetails) -> Option<Edge> {
    let point = channel.funding_txo?.into_bitcoin_outpoint();
    let funded_at = node.channel_records.get(&point).and_then(|record| record.funded_at);
    let peer = &channel.counterparty;
    let config = channel.config?;
    let own = EdgePolicy {
        base_fee_msat: config.forwarding_fee_base_msat,
        fee_rate_ppm: config.forwarding_fee_proportional_millionths,
        cltv_delta: config.cltv_expiry_delta,
        htlc_minimum_msat: peer.outbound_htlc_minimum_msat.unwrap_or(0),
        htlc_maximum_msat: peer.outbound_htlc_maximum_msat.unwrap_or(0),
        is_enabled: channel.is_usable,
        updated_at: funded_at.and_then(|time| time.try_into().ok()).unwrap_or(0),
    };
    let peers = peer.forwarding_info.as_ref().map(|info| EdgePolicy {
        base_fee_msat: info.fee_base_msat,
        fee_rate_ppm: info.fee_proportional_millionths,
        cltv_delta: info.cltv_expiry_delta,
        htlc_minimum_msat: channel.inbound_htlc_minimum_msat.unwrap_or(0),
        htlc_maximum_msat: channel.inbound_htlc_maximum_msat.unwrap_or(0),
        ..own
    });
    let mut ends = [
        EdgeEnd { pubkey: node.id, policy: Some(own) },
        EdgeEnd { pubkey: peer.node_id, policy: peers },
    ];
    ends.sort_by_key(|end| end.pubkey);
    let id = channel.get_outbound_payment_scid()?;
    Some(Edge { id, point, capacity_sats: channel.channel_value_satoshis, ends })
}
