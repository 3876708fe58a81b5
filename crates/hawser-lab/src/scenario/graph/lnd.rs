//! LND's `ChannelGraph` as JSON: the output of `lncli describegraph` or of `GET /v1/graph`.
//!
//! Client libraries write the same fields in camel case, and leave out those that are zero.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::adjustments::{Adjustments, Kind};
use super::source::{Key, OtherFields, Place, Source, Whole};
use super::{Edge, Graph, Node, Policy};

/// A policy's fields that say nothing about routing.
const UNUSED_FIELDS: [&str; 4] = ["last_update", "lastUpdate", "custom_records", "customRecords"];

#[derive(Deserialize)]
#[serde(expecting = "a node")]
struct LightningNode {
    #[serde(alias = "pubKey")]
    pub_key: Key,
    alias: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a channel")]
struct ChannelEdge {
    #[serde(default, alias = "channelId")]
    channel_id: Value,
    #[serde(alias = "chanPoint")]
    chan_point: Option<String>,
    #[serde(alias = "node1Pub")]
    node1_pub: Key,
    #[serde(alias = "node2Pub")]
    node2_pub: Key,
    capacity: Whole,
    #[serde(alias = "node1Policy")]
    node1_policy: Option<RoutingPolicy>,
    #[serde(alias = "node2Policy")]
    node2_policy: Option<RoutingPolicy>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a policy")]
struct RoutingPolicy {
    #[serde(alias = "timeLockDelta")]
    time_lock_delta: Whole,
    /// In millisatoshis, whatever its name suggests.
    #[serde(alias = "minHtlc")]
    min_htlc: Whole,
    #[serde(alias = "maxHtlcMsat")]
    max_htlc_msat: Whole,
    #[serde(alias = "feeBaseMsat")]
    fee_base_msat: Whole,
    /// In millionths.
    #[serde(alias = "feeRateMilliMsat")]
    fee_rate_milli_msat: Whole,
    disabled: bool,
    #[serde(alias = "inboundFeeBaseMsat")]
    inbound_fee_base_msat: Whole<i64>,
    #[serde(alias = "inboundFeeRateMilliMsat")]
    inbound_fee_rate_milli_msat: Whole<i64>,
    #[serde(flatten)]
    other: OtherFields,
}

pub(super) fn read<'a>(
    source: &Source<'a>,
    nodes: Option<&'a RawValue>,
    edges: &'a RawValue,
    adjustments: &mut Adjustments,
) -> Result<Graph, ToolError> {
    let mut graph = Graph::default();
    let mut indexes: HashMap<Key, usize> = HashMap::new();
    for item in nodes.map(|nodes| source.items(nodes, "nodes")).transpose()?.into_iter().flatten() {
        let (place, LightningNode { pub_key, alias }) = item?;
        if let Some(first) = indexes.insert(pub_key.clone(), graph.nodes.len()) {
            return Err(place.refusal(format!("its key is also at {}", graph.nodes[first].place)));
        }
        let alias = alias.unwrap_or_default();
        graph.nodes.push(Node { place, key: Some(pub_key.0), alias, backend: None });
    }

    let mut seen = HashMap::new();
    for item in source.items(edges, "edges")? {
        let (place, edge): (_, ChannelEdge) = item?;
        let ends = [edge.node1_pub, edge.node2_pub].map(|key| {
            *indexes.entry(key).or_insert_with_key(|Key(key)| {
                adjustments.note(Kind::UnlistedNode, &place, key);
                let (place, key) = (place.clone(), Some(key.clone()));
                graph.nodes.push(Node { place, key, alias: String::new(), backend: None });
                graph.nodes.len() - 1
            })
        });
        // The id alone would not do: a program that reads it as a float loses its last digits.
        if !edge.channel_id.is_null()
            && let Some(first) =
                seen.insert((edge.channel_id, edge.chan_point, ends), graph.edges.len())
        {
            return Err(place.refusal(format!("it is also at {}", graph.edges[first].place)));
        }
        let sides = [("node1_policy", edge.node1_policy), ("node2_policy", edge.node2_policy)];
        let policies = sides.map(|(side, policy)| {
            if policy.is_none() {
                adjustments.note(Kind::MissingPolicy, &place, side);
            }
            policy.map(|policy| policy.read(&place, side, adjustments))
        });
        let mut capacity_sats = edge.capacity.0;
        let largest_htlc = policies.iter().filter_map(|it| it.as_ref()?.htlc_maximum_msat).max();
        // A node that does not check fundings, as a light client, lists every capacity as 0.
        if let (0, Some(msat)) = (capacity_sats, largest_htlc) {
            capacity_sats = msat.div_ceil(1000);
            adjustments.note(Kind::UnknownCapacity, &place, format!("{capacity_sats} sats"));
        }
        graph.edges.push(Edge {
            place,
            ends,
            capacity_sats,
            second_balance_sats: None,
            is_private: false,
            policies,
        });
    }
    Ok(graph)
}

impl RoutingPolicy {
    fn read(self, place: &Place, side: &str, adjustments: &mut Adjustments) -> Policy {
        // A misspelt field would otherwise pass for one that is zero.
        for field in self.other.keys().filter(|it| !UNUSED_FIELDS.contains(&it.as_str())) {
            let field = suggest::excerpt(field);
            adjustments.note(Kind::UnknownField, place, format!("{side}.{field}"));
        }
        let (base, rate) = (self.inbound_fee_base_msat.0, self.inbound_fee_rate_milli_msat.0);
        if (base, rate) != (0, 0) {
            adjustments.note(Kind::InboundFee, place, format!("{side}: {base} msat, {rate} ppm"));
        }
        Policy {
            base_fee_msat: self.fee_base_msat.0,
            fee_rate_ppm: self.fee_rate_milli_msat.0,
            cltv_delta: self.time_lock_delta.0,
            htlc_minimum_msat: self.min_htlc.0,
            // Old updates have no maximum, which LND shows as 0.
            htlc_maximum_msat: Some(self.max_htlc_msat.0).filter(|msat| *msat > 0),
            most_in_flight_msat: None,
            most_htlcs: None,
            is_disabled: self.disabled,
        }
    }
}
