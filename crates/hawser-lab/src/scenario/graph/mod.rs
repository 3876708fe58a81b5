//! Graph files: networks that other programs describe, read as scenarios without steps.
//!
//! Each format's reader gives a [`Graph`], which says what the file says. `fit` then makes a
//! scenario of it that LDK accepts, and notes each difference.

mod adjustments;
mod fit;
mod lnd;
mod names;
mod polar;
mod simln;
mod source;

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::value::RawValue;

pub(crate) use self::adjustments::Adjustment;
pub(super) use self::adjustments::Adjustments;
use self::source::{Place, Source};
use super::file::Scenario;
use super::yaml::Lines;

/// Keys of which every graph file has one near its start, whatever order it was saved in.
const TELLING_KEYS: [&str; 11] = [
    "pub_key",
    "pubKey",
    "edges",
    "sim_network",
    "activity",
    "exclude",
    "macaroon",
    "networks",
    "charts",
    "chart",
    "backendName",
];

/// A network as a file describes it.
#[derive(Default)]
struct Graph {
    name: Option<String>,
    /// The names of its bitcoin nodes, if the file has any.
    backends: Vec<(Place, String)>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// Whether apps connect to its nodes, whose ports are then opened.
    has_ports: bool,
}

struct Node {
    place: Place,
    /// Its public key in the file, in lower case. Polar's nodes have none.
    key: Option<String>,
    alias: String,
    /// Its index in [`Graph::backends`].
    backend: Option<usize>,
}

struct Edge {
    place: Place,
    /// Indexes in [`Graph::nodes`].
    ends: [usize; 2],
    capacity_sats: u64,
    /// What the second end holds, if the file says.
    second_balance_sats: Option<u64>,
    is_private: bool,
    /// What each end asks of the payments that it sends into the channel.
    policies: [Option<Policy>; 2],
}

#[derive(Clone, Copy)]
struct Policy {
    base_fee_msat: u64,
    fee_rate_ppm: u64,
    cltv_delta: u64,
    htlc_minimum_msat: u64,
    htlc_maximum_msat: Option<u64>,
    most_in_flight_msat: Option<u64>,
    most_htlcs: Option<u64>,
    is_disabled: bool,
}

/// A graph file, ready to build.
pub(super) struct Converted {
    pub(super) scenario: Scenario,
    pub(super) lines: Lines,
    /// Such as "3 nodes and 2 channels from an LND graph".
    pub(super) summary: String,
    pub(super) adjustments: Adjustments,
}

/// The top of a file in any of the formats.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Document<'a> {
    #[serde(borrow)]
    nodes: Option<&'a RawValue>,
    #[serde(borrow)]
    edges: Option<&'a RawValue>,
    #[serde(borrow)]
    sim_network: Option<&'a RawValue>,
    #[serde(borrow)]
    activity: Option<&'a RawValue>,
    #[serde(borrow)]
    exclude: Option<&'a RawValue>,
    #[serde(borrow)]
    networks: Option<&'a RawValue>,
    #[serde(borrow)]
    charts: Option<&'a RawValue>,
    #[serde(borrow)]
    network: Option<&'a RawValue>,
    #[serde(borrow)]
    chart: Option<&'a RawValue>,
}

/// Whether a file that starts with `start` is meant as a graph and not as a scenario. It need not
/// be valid JSON, so that a damaged graph gets its own reader's message.
pub(super) fn is_graph(start: &str) -> bool {
    let has_key = |key: &str| {
        let quoted = format!("\"{key}\"");
        start.split(&quoted).skip(1).any(|after| after.trim_start().starts_with(':'))
    };
    // Only within its steps could a scenario have one of the keys.
    let has_steps = has_key("steps") || start.lines().any(|line| line.starts_with("steps:"));
    TELLING_KEYS.into_iter().any(has_key) && !has_steps
}

/// Reads a graph file. `network` chooses among those of a `networks.json`, by name or by id.
pub(super) fn convert(text: &str, network: Option<&str>) -> Result<Converted, ToolError> {
    let source = Source::new(text);
    let document: Document<'_> = source.whole()?;
    let mut adjustments = Adjustments::default();
    let (graph, format) = match document {
        Document { networks: Some(networks), edges: None, sim_network: None, charts, .. } => {
            let graph = polar::read_list(&source, networks, charts, network, &mut adjustments)?;
            (graph, "a Polar network")
        }
        _ if network.is_some() => return Err(super::nothing_to_choose()),
        Document { edges: Some(edges), sim_network: None, networks: None, nodes, .. } => {
            (lnd::read(&source, nodes, edges, &mut adjustments)?, "an LND graph")
        }
        Document { sim_network: Some(channels), edges: None, networks: None, .. } => {
            let traffic = [("activity", document.activity), ("exclude", document.exclude)];
            (simln::read(&source, channels, traffic, &mut adjustments)?, "a SimLN network")
        }
        Document {
            network: Some(only), edges: None, sim_network: None, networks: None, ..
        } => {
            let graph = polar::read_export(&source, only, document.chart, &mut adjustments)?;
            (graph, "a Polar network")
        }
        _ => {
            return Err(source::refusal(
                1,
                "it needs exactly one of LND's 'edges', SimLN's 'sim_network' and Polar's \
                 'networks' or 'network'. A SimLN file that lists running nodes describes no \
                 channels",
            ));
        }
    };
    let (nodes, channels) = (graph.nodes.len(), graph.edges.len());
    let summary =
        format!("{} and {} from {format}", count(nodes, "node"), count(channels, "channel"));
    let (scenario, lines) = fit::fit(graph, &mut adjustments)?;
    Ok(Converted { scenario, lines, summary, adjustments })
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
