//! Polar's `networks.json`, and the `export.json` in its zips. A network's record has its nodes,
//! and its chart has the channels as the app last drew them.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::adjustments::{Adjustments, Kind};
use super::source::{Place, Source, Whole};
use super::{Edge, Graph, Node};

#[derive(Deserialize)]
#[serde(expecting = "a network")]
struct Network<'a> {
    id: Whole,
    name: String,
    #[serde(borrow)]
    nodes: Nodes<'a>,
    simulation: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(expecting = "the lists of a network's nodes")]
struct Nodes<'a> {
    #[serde(borrow)]
    bitcoin: &'a RawValue,
    #[serde(borrow)]
    lightning: &'a RawValue,
    #[serde(borrow)]
    tap: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a node")]
struct PolarNode {
    name: String,
    implementation: String,
    backend_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a chart")]
struct Chart<'a> {
    #[serde(borrow)]
    links: IndexMap<String, &'a RawValue>,
}

/// Any line of a chart. One that the user was still dragging has no properties.
#[derive(Deserialize)]
#[serde(expecting = "a link")]
struct Link {
    properties: Option<LinkProperties>,
}

#[derive(Deserialize)]
struct LinkProperties {
    #[serde(rename = "type")]
    kind: LinkKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum LinkKind {
    OpenChannel,
    PendingChannel,
    Backend,
    Btcpeer,
    Lndbackend,
}

/// A line that stands for a channel, from the node that opened it.
#[derive(Deserialize)]
struct ChannelLink {
    from: LinkEnd,
    to: LinkEnd,
    properties: ChannelProperties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LinkEnd {
    node_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChannelProperties {
    capacity: Whole,
    to_balance: Whole,
    status: String,
    #[serde(default)]
    is_private: bool,
    assets: Option<Vec<IgnoredAny>>,
}

/// Reads the network of a `networks.json` that is `chosen`, by name or by id, or else the only one.
pub(super) fn read_list<'a>(
    source: &Source<'a>,
    networks: &'a RawValue,
    charts: Option<&'a RawValue>,
    chosen: Option<&str>,
    adjustments: &mut Adjustments,
) -> Result<Graph, ToolError> {
    let all = source.items(networks, "networks")?.collect::<Result<_, _>>()?;
    let (place, network) = choose(all, chosen, &source.place(networks, "networks".into()))?;
    let id = network.id.0.to_string();
    let charts: Option<(_, HashMap<String, &RawValue>)> =
        charts.map(|charts| source.read(charts, "charts".into())).transpose()?;
    let chart = charts.and_then(|(_, mut charts)| charts.remove(&id));
    let chart = chart.map(|chart| source.read(chart, format!("charts.{id}"))).transpose()?;
    read_network(source, (place, network), chart, adjustments)
}

/// Reads the one network of an `export.json`.
pub(super) fn read_export<'a>(
    source: &Source<'a>,
    network: &'a RawValue,
    chart: Option<&'a RawValue>,
    adjustments: &mut Adjustments,
) -> Result<Graph, ToolError> {
    let network = source.read(network, "network".into())?;
    let chart = chart.map(|chart| source.read(chart, "chart".into())).transpose()?;
    read_network(source, network, chart, adjustments)
}

fn read_network<'a>(
    source: &Source<'a>,
    (place, network): (Place, Network<'a>),
    chart: Option<(Place, Chart<'a>)>,
    adjustments: &mut Adjustments,
) -> Result<Graph, ToolError> {
    let mut graph = read_nodes(source, &place, &network.nodes, adjustments)?;
    graph.name = Some(network.name);
    if network.simulation.is_some() {
        adjustments.note(Kind::Activity, &place, "its simulation");
    }
    match chart {
        Some((place, chart)) => {
            graph.edges = read_channels(source, &place, chart, &graph.nodes, adjustments)?;
        }
        None => adjustments.note(Kind::NoChart, &place, format!("network {}", network.id.0)),
    }
    Ok(graph)
}

fn choose<'a>(
    mut all: Vec<(Place, Network<'a>)>,
    chosen: Option<&str>,
    list: &Place,
) -> Result<(Place, Network<'a>), ToolError> {
    let label =
        |(_, it): &(_, Network<'_>)| format!("{} ({})", it.id.0, suggest::excerpt(&it.name));
    let known = suggest::list(&all.iter().map(label).collect::<Vec<_>>());
    if let Some(chosen) = chosen {
        let has_id = |network: &Network<'_>| network.id.0.to_string() == chosen;
        let is_id = all.iter().any(|(_, network)| has_id(network));
        all.retain(|(_, network)| if is_id { has_id(network) } else { network.name == chosen });
    }
    let cause = match (all.len(), chosen.map(suggest::excerpt)) {
        (1, _) => return Ok(all.remove(0)),
        (0, None) => return Err(list.refusal("the list is empty")),
        (0, Some(chosen)) => format!("no network '{chosen}'"),
        (many, None) => format!("{many} networks"),
        (many, Some(chosen)) => format!("{many} networks named '{chosen}'"),
    };
    Err(ToolError::validation(format!(
        "The list at line {} has {cause}. Known: {known}.",
        list.line
    ))
    .hint("Choose one by its id or name, with `network`, or --network on the command line."))
}

fn read_nodes<'a>(
    source: &Source<'a>,
    network: &Place,
    nodes: &Nodes<'a>,
    adjustments: &mut Adjustments,
) -> Result<Graph, ToolError> {
    let list = |list, kind: &str| -> Result<Vec<(Place, PolarNode)>, ToolError> {
        source.items(list, &format!("{}.nodes.{kind}", network.path))?.collect()
    };
    let describe = |node: &PolarNode| {
        format!("{} was {}", suggest::excerpt(&node.name), suggest::excerpt(&node.implementation))
    };
    let (bitcoin, lightning) =
        (list(nodes.bitcoin, "bitcoin")?, list(nodes.lightning, "lightning")?);
    hawser_nodes::limits::NODES.check(bitcoin.len() + lightning.len())?;
    let mut seen = HashMap::new();
    for (place, node) in bitcoin.iter().chain(&lightning) {
        if let Some(first) = seen.insert(&node.name, place) {
            return Err(place.refusal(format!("its name is also at {first}")));
        }
        adjustments.note(Kind::BuiltIn, place, describe(node));
    }
    for (place, node) in nodes.tap.map(|tap| list(tap, "tap")).transpose()?.unwrap_or_default() {
        adjustments.note(Kind::Assets, &place, describe(&node));
    }

    let backends: Vec<_> = bitcoin.into_iter().map(|(place, node)| (place, node.name)).collect();
    let names = || backends.iter().map(|(_, name)| name.as_str());
    let nodes = lightning.into_iter().map(|(place, PolarNode { name, backend_name, .. })| {
        let wanted = backend_name.ok_or_else(|| place.refusal("missing field `backendName`"))?;
        let backend = (names().position(|name| name == wanted))
            .ok_or_else(|| place.refusal(suggest::unknown("bitcoin node", &wanted, names())))?;
        Ok(Node { place, key: None, alias: name, backend: Some(backend) })
    });
    let nodes = nodes.collect::<Result<_, ToolError>>()?;
    Ok(Graph { backends, nodes, has_ports: true, ..Graph::default() })
}

fn read_channels<'a>(
    source: &Source<'a>,
    chart_place: &Place,
    chart: Chart<'a>,
    nodes: &[Node],
    adjustments: &mut Adjustments,
) -> Result<Vec<Edge>, ToolError> {
    let indexes: HashMap<_, _> = nodes.iter().map(|node| node.alias.as_str()).zip(0..).collect();
    let mut edges = Vec::new();
    for (id, link) in chart.links {
        let path = format!("{}.links.{}", chart_place.path, suggest::excerpt(&id));
        let (_, Link { properties }) = source.read(link, path.clone())?;
        let kind = properties.map(|properties| properties.kind);
        if !matches!(kind, Some(LinkKind::OpenChannel | LinkKind::PendingChannel)) {
            continue;
        }
        let (place, ChannelLink { from, to, properties }) = source.read(link, path)?;
        let ChannelProperties { capacity, to_balance, status, is_private, assets } = properties;
        if !matches!(status.as_str(), "Open" | "Opening") {
            adjustments.note(Kind::NotOpen, &place, suggest::excerpt(&status));
            continue;
        }
        if to_balance.0 > capacity.0 {
            return Err(place.refusal("its toBalance is more than its capacity"));
        }
        if assets.is_some_and(|assets| !assets.is_empty()) {
            adjustments.note(Kind::Assets, &place, "the channel's assets");
        }
        let index_of = |LinkEnd { node_id }| {
            indexes.get(node_id.as_str()).copied().ok_or_else(|| {
                let known = nodes.iter().map(|node| node.alias.as_str());
                place.refusal(suggest::unknown("Lightning node", &node_id, known))
            })
        };
        edges.push(Edge {
            ends: [index_of(from)?, index_of(to)?],
            place,
            capacity_sats: capacity.0,
            second_balance_sats: Some(to_balance.0),
            is_private,
            policies: [None; 2],
        });
    }
    Ok(edges)
}
