//! The messages that describe the graph.

use std::collections::BTreeMap;

use super::features::Feature;
use crate::lnd::schema::messages;

messages! {
    struct ChannelGraphRequest {
        1 include_unannounced: bool,
    }

    struct ChannelGraph {
        1 nodes: Vec<LightningNode>,
        2 edges: Vec<ChannelEdge>,
    }

    struct LightningNode {
        1 last_update: u32,
        2 pub_key: String,
        3 alias: String,
        4 addresses: Vec<NodeAddress>,
        5 color: String,
        6 features: BTreeMap<u32, Feature>,
        7 custom_records: BTreeMap<u64, Vec<u8>>,
    }

    struct NodeAddress {
        1 network: String,
        2 addr: String,
    }

    struct ChannelEdge {
        1 channel_id: u64,
        2 chan_point: String,
        3 last_update: u32,
        4 node1_pub: String,
        5 node2_pub: String,
        6 capacity: i64,
        7 node1_policy: Option<RoutingPolicy>,
        8 node2_policy: Option<RoutingPolicy>,
        9 custom_records: BTreeMap<u64, Vec<u8>>,
        /// Never set, since a request for it is refused.
        10 auth_proof: Option<ChannelAuthProof>,
    }

    struct ChannelAuthProof {
        1 node_sig1: Vec<u8>,
        2 bitcoin_sig1: Vec<u8>,
        3 node_sig2: Vec<u8>,
        4 bitcoin_sig2: Vec<u8>,
    }

    struct RoutingPolicy {
        1 time_lock_delta: u32,
        2 min_htlc: i64,
        3 fee_base_msat: i64,
        4 fee_rate_milli_msat: i64,
        5 disabled: bool,
        6 max_htlc_msat: u64,
        7 last_update: u32,
        8 custom_records: BTreeMap<u64, Vec<u8>>,
        9 inbound_fee_base_msat: i32,
        10 inbound_fee_rate_milli_msat: i32,
    }

    struct NodeInfoRequest {
        1 pub_key: String,
        2 include_channels: bool,
    }

    struct NodeInfo {
        1 node: LightningNode,
        2 num_channels: u32,
        3 total_capacity: i64,
        4 channels: Vec<ChannelEdge>,
    }

    struct ChanInfoRequest {
        1 chan_id: u64,
        2 chan_point: String,
    }

    struct NetworkInfo {
        1 graph_diameter: u32,
        2 avg_out_degree: f64,
        3 max_out_degree: u32,
        4 num_nodes: u32,
        5 num_channels: u32,
        6 total_network_capacity: i64,
        7 avg_channel_size: f64,
        8 min_channel_size: i64,
        9 max_channel_size: i64,
        10 median_channel_size_sat: i64,
        11 num_zombie_chans: u64,
    }
}
