//! The `sim_network` of a SimLN file: channels, each with a policy for both of its ends.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::adjustments::{Adjustments, Kind};
use super::source::{Key, Source, Whole};
use super::{Edge, Graph, Node, Policy};

#[derive(Deserialize)]
#[serde(expecting = "a channel")]
struct Channel {
    scid: Whole,
    capacity_msat: Whole,
    node_1: End,
    node_2: End,
}

/// One end of a channel. Its limits are on what it sends.
#[derive(Deserialize)]
#[serde(expecting = "a node's policy")]
struct End {
    pubkey: Key,
    alias: Option<String>,
    max_htlc_count: Whole,
    max_in_flight_msat: Whole,
    min_htlc_size_msat: Whole,
    max_htlc_size_msat: Whole,
    cltv_expiry_delta: Whole,
    /// In millisatoshis.
    base_fee: Whole,
    /// In millionths.
    fee_rate_prop: Whole,
}

/// `traffic` has the file's lists that direct its payments, each with its key.
pub(super) fn read<'a>(
    source: &Source<'a>,
    channels: &'a RawValue,
    traffic: [(&str, Option<&'a RawValue>); 2],
    adjustments: &mut Adjustments,
) -> Result<Graph, ToolError> {
    let mut graph = Graph::default();
    let mut indexes: HashMap<Key, usize> = HashMap::new();
    let mut seen = HashMap::new();
    for item in source.items(channels, "sim_network")? {
        let (place, Channel { scid, capacity_msat, node_1, node_2 }) = item?;
        if let Some(first) = seen.insert(scid.0, graph.edges.len()) {
            return Err(place.refusal(format!("its scid is also at {}", graph.edges[first].place)));
        }
        let policies = [&node_1, &node_2].map(|end| Some(end.policy()));
        let ends = [node_1, node_2].map(|End { pubkey, alias, .. }| {
            let index = *indexes.entry(pubkey).or_insert_with_key(|Key(key)| {
                let (place, key) = (place.clone(), Some(key.clone()));
                graph.nodes.push(Node { place, key, alias: String::new(), backend: None });
                graph.nodes.len() - 1
            });
            let known = &mut graph.nodes[index].alias;
            match alias.filter(|alias| !alias.is_empty() && alias != known) {
                Some(alias) if known.is_empty() => *known = alias,
                Some(alias) => {
                    let (alias, known) = (suggest::excerpt(&alias), suggest::excerpt(known));
                    adjustments.note(Kind::SecondAlias, &place, format!("'{alias}' is '{known}'"));
                }
                None => {}
            }
            index
        });
        let capacity_sats = capacity_msat.0.div_ceil(1000);
        if capacity_msat.0 % 1000 != 0 {
            let change = format!("{} msat is {capacity_sats} sats", capacity_msat.0);
            adjustments.note(Kind::FractionalCapacity, &place, change);
        }
        graph.edges.push(Edge {
            place,
            ends,
            capacity_sats,
            // As SimLN starts them.
            second_balance_sats: Some(capacity_sats / 2),
            is_private: false,
            policies,
        });
    }
    for (key, list) in traffic {
        let Some(list) = list else { continue };
        let (place, items): (_, Vec<IgnoredAny>) = source.read(list, key.to_owned())?;
        if !items.is_empty() {
            adjustments.note(Kind::Activity, &place, format!("{} listed", items.len()));
        }
    }
    Ok(graph)
}

impl End {
    fn policy(&self) -> Policy {
        Policy {
            base_fee_msat: self.base_fee.0,
            fee_rate_ppm: self.fee_rate_prop.0,
            cltv_delta: self.cltv_expiry_delta.0,
            htlc_minimum_msat: self.min_htlc_size_msat.0,
            htlc_maximum_msat: Some(self.max_htlc_size_msat.0),
            most_in_flight_msat: Some(self.max_in_flight_msat.0),
            most_htlcs: Some(self.max_htlc_count.0),
            is_disabled: false,
        }
    }
}
