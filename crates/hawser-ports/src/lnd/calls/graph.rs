//! The graph as one node knows it: every announced channel, and its own unannounced ones.

use std::collections::{BTreeMap, HashSet};

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;
use hawser_regtest::Network;
use hawser_regtest::detail::{Edge, EdgePolicy};

use super::arguments::parse_hex_key;
use crate::LightningNode;
use crate::lnd::messages::features::features_of;
use crate::lnd::messages::graph::{
    self, ChanInfoRequest, ChannelEdge, ChannelGraph, ChannelGraphRequest, NetworkInfo,
    NodeAddress, NodeInfo, NodeInfoRequest, RoutingPolicy,
};
use crate::lnd::messages::info::Empty;
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::Get;
use crate::lnd::permissions::INFO_READ;
use crate::lnd::status::Status;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/DescribeGraph",
        &[Get("/v1/graph")],
        &[INFO_READ],
        describe_graph,
    );
    methods.unary(
        "lnrpc.Lightning/GetNodeInfo",
        &[Get("/v1/graph/node/{pub_key}")],
        &[INFO_READ],
        get_node_info,
    );
    methods.unary(
        "lnrpc.Lightning/GetChanInfo",
        &[Get("/v1/graph/edge/{chan_id}")],
        &[INFO_READ],
        get_chan_info,
    );
    methods.unary(
        "lnrpc.Lightning/GetNetworkInfo",
        &[Get("/v1/graph/info")],
        &[INFO_READ],
        get_network_info,
    );
}

pub(super) fn own_key(engine: &Network, name: &str) -> Result<PublicKey, Status> {
    parse_hex_key(&engine.pubkey(name)?)
}

/// The channels of one node.
pub(super) struct NodeEdges {
    announced: Vec<Edge>,
    /// Those that it has with the node that is asked.
    unannounced: Vec<Edge>,
}

impl NodeEdges {
    pub(super) fn all(&self) -> impl Iterator<Item = &Edge> {
        self.announced.iter().chain(&self.unannounced)
    }
}

/// The channels that the node `name` knows of the node with `key`, or `None` if it knows no such node.
pub(super) fn known_edges_of(
    engine: &Network,
    name: &str,
    key: &PublicKey,
) -> Result<Option<NodeEdges>, Status> {
    let mut unannounced = engine.unannounced_edges(name)?;
    unannounced.retain(|edge| edge.ends.iter().any(|end| end.pubkey == *key));
    let edges = NodeEdges { announced: engine.edges_of(key), unannounced };
    let is_known = edges.all().next().is_some() || own_key(engine, name)? == *key;
    Ok(is_known.then_some(edges))
}

/// The whole graph.
struct Graph {
    announced: Vec<Edge>,
    unannounced: Vec<Edge>,
    /// Each node with its peers, once for each channel.
    neighbours: BTreeMap<PublicKey, Vec<PublicKey>>,
}

impl Graph {
    fn read(engine: &mut Network, name: &str) -> Result<Self, Status> {
        let announced = engine.announced_edges();
        let unannounced = engine.unannounced_edges(name)?;
        let mut neighbours = BTreeMap::from([(own_key(engine, name)?, Vec::new())]);
        for Edge { ends: [one, other], .. } in announced.iter().chain(&unannounced) {
            neighbours.entry(one.pubkey).or_default().push(other.pubkey);
            neighbours.entry(other.pubkey).or_default().push(one.pubkey);
        }
        Ok(Self { announced, unannounced, neighbours })
    }

    /// The most hops that a shortest path from `start` has.
    fn eccentricity(&self, start: &PublicKey) -> u32 {
        let mut reached = HashSet::from([start]);
        let mut frontier = vec![start];
        let mut hops = 0;
        loop {
            let next = frontier.iter().filter_map(|key| self.neighbours.get(key)).flatten();
            frontier = next.filter(|key| reached.insert(key)).collect();
            if frontier.is_empty() {
                return hops;
            }
            hops += 1;
        }
    }
}

async fn describe_graph(
    node: LightningNode,
    request: ChannelGraphRequest,
) -> Result<ChannelGraph, Status> {
    let described = node.run(move |engine, name| {
        let Graph { announced, unannounced, neighbours } = Graph::read(engine, name)?;
        let unannounced = unannounced.iter().filter(|_| request.include_unannounced);
        Ok(ChannelGraph {
            nodes: neighbours.into_keys().map(|key| node_of(engine, key)).collect(),
            edges: announced.iter().chain(unannounced).map(edge_of).collect(),
        })
    });
    described.await?
}

async fn get_node_info(node: LightningNode, request: NodeInfoRequest) -> Result<NodeInfo, Status> {
    if request.pub_key.len() != 66 {
        let length = request.pub_key.len();
        return Err(Status::unknown(format!("invalid vertex string length of {length}, want 66")));
    }
    let unknown = || Status::not_found("unable to find node");
    let key = parse_hex_key(&request.pub_key).map_err(|_| unknown())?;
    let found = node.run(move |engine, name| {
        let edges = known_edges_of(engine, name, &key)?.ok_or_else(unknown)?;
        let listed = edges.announced.iter().filter(|_| request.include_channels);
        Ok(NodeInfo {
            node: node_of(engine, key),
            num_channels: edges.all().count() as u32,
            total_capacity: edges.all().map(|edge| edge.capacity_sats as i64).sum(),
            channels: listed.map(edge_of).collect(),
        })
    });
    found.await?
}

async fn get_chan_info(
    node: LightningNode,
    ChanInfoRequest { chan_id, chan_point }: ChanInfoRequest,
) -> Result<ChannelEdge, Status> {
    let point: Option<OutPoint> = match (chan_id, chan_point.as_str()) {
        (0, "") => return Err(Status::unknown("specify either chan_id or chan_point")),
        (0, text) => {
            let malformed = |_| Status::unknown("outpoint should be of the form txid:index");
            Some(text.parse().map_err(malformed)?)
        }
        _ => None,
    };
    let found = node.run(move |engine, name| {
        let announced = match point {
            Some(_) => engine.announced_edges(),
            None => Vec::from_iter(engine.edge(chan_id)),
        };
        let mut known = announced.into_iter().chain(engine.unannounced_edges(name)?);
        let edge = known.find(|edge| edge.id == chan_id || Some(edge.point) == point);
        edge.as_ref().map(edge_of).ok_or_else(|| Status::not_found("edge not found"))
    });
    found.await?
}

async fn get_network_info(node: LightningNode, _: Empty) -> Result<NetworkInfo, Status> {
    let graph = node.run(Graph::read).await??;
    let edges = graph.announced.iter().chain(&graph.unannounced);
    let mut sizes: Vec<_> = edges.map(|edge| edge.capacity_sats as i64).collect();
    sizes.sort_unstable();
    let count = sizes.len();
    let total: i64 = sizes.iter().sum();
    let size_at = |index: usize| sizes.get(index).copied().unwrap_or(0);
    let last = count.saturating_sub(1);
    Ok(NetworkInfo {
        graph_diameter: graph
            .neighbours
            .keys()
            .map(|key| graph.eccentricity(key))
            .max()
            .unwrap_or(0),
        avg_out_degree: (2 * count) as f64 / graph.neighbours.len() as f64,
        max_out_degree: graph.neighbours.values().map(Vec::len).max().unwrap_or(0) as u32,
        num_nodes: graph.neighbours.len() as u32,
        num_channels: count as u32,
        total_network_capacity: total,
        avg_channel_size: total as f64 / count.max(1) as f64,
        min_channel_size: size_at(0),
        max_channel_size: size_at(last),
        median_channel_size_sat: (size_at(last / 2) + size_at(count / 2)) / 2,
        num_zombie_chans: 0,
    })
}

fn node_of(engine: &Network, key: PublicKey) -> graph::LightningNode {
    let node = engine.graph_node(key);
    let address = |addr| NodeAddress { network: "tcp".into(), addr };
    graph::LightningNode {
        last_update: node.updated_at,
        pub_key: key.to_string(),
        alias: node.alias,
        addresses: node.addresses.into_iter().map(address).collect(),
        color: format!("#{}", hex::encode(node.color)),
        features: features_of(&node.feature_flags),
        custom_records: BTreeMap::new(),
    }
}

fn edge_of(edge: &Edge) -> ChannelEdge {
    let [first, second] = edge.ends;
    let updates = edge.ends.iter().filter_map(|end| end.policy).map(|policy| policy.updated_at);
    ChannelEdge {
        channel_id: edge.id,
        chan_point: edge.point.to_string(),
        last_update: updates.max().unwrap_or(0),
        node1_pub: first.pubkey.to_string(),
        node2_pub: second.pubkey.to_string(),
        capacity: edge.capacity_sats as i64,
        node1_policy: first.policy.map(policy_of),
        node2_policy: second.policy.map(policy_of),
        ..ChannelEdge::default()
    }
}

fn policy_of(policy: EdgePolicy) -> RoutingPolicy {
    RoutingPolicy {
        time_lock_delta: policy.cltv_delta.into(),
        min_htlc: policy.htlc_minimum_msat as i64,
        fee_base_msat: policy.base_fee_msat.into(),
        fee_rate_milli_msat: policy.fee_rate_ppm.into(),
        disabled: !policy.is_enabled,
        max_htlc_msat: policy.htlc_maximum_msat,
        last_update: policy.updated_at,
        ..RoutingPolicy::default()
    }
}
