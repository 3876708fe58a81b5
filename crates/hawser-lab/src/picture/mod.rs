//! A network as plain data for drawing. The console, the MCP App, the SVG and the Mermaid diagram
//! all show this one struct.

mod geometry;
mod mermaid;
mod position_cache;
mod snapshot;
mod stress;
mod svg;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use self::geometry::Point;
pub(crate) use self::position_cache::PositionCache;
pub(crate) use self::snapshot::take;
use crate::network::view::NodeView;

/// The nodes' colours. The console's `theme.css` has the same.
const COLOURS: [&str; 8] =
    ["#3d82f0", "#e8862e", "#1fa88a", "#d9559b", "#8b6cf0", "#c2a014", "#22a3c9", "#e0604f"];

#[derive(Debug, Default)]
pub(crate) struct Picture {
    pub(crate) network_id: u32,
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) status: String,
    pub(crate) height: u32,
    pub(crate) nodes: Vec<Node>,
    pub(crate) channels: Vec<Channel>,
    /// The latest, newest first.
    pub(crate) payments: Vec<Payment>,
}

// What a result says of a picture in any format.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Heading {
    network_id: u32,
    name: String,
    status: String,
    height: u32,
}

// The rest of a picture, as data.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Details {
    /// For the format `data`.
    description: String,
    /// For the format `data`.
    nodes: Vec<Node>,
    /// For the format `data`.
    channels: Vec<Channel>,
    /// For the format `data`: the latest, newest first.
    payments: Vec<Payment>,
}

/// A node as it is drawn.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "DrawnNode")]
pub(crate) struct Node {
    /// A peer outside the network goes by its public key.
    pub(crate) name: String,
    /// The record's `type`, or `outside`.
    pub(crate) kind: String,
    pub(crate) implementation: String,
    pub(crate) status: String,
    pub(crate) pubkey: Option<String>,
    /// The node as `list_networks` shows it, with its ports, paths and credentials.
    pub(crate) record: Option<NodeView>,
    /// Which of eight colours it has.
    pub(crate) colour: usize,
    #[serde(flatten)]
    pub(crate) place: Point,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DrawnChannel")]
pub(crate) struct Channel {
    pub(crate) point: String,
    pub(crate) ends: [End; 2],
    pub(crate) capacity: u64,
    /// Satoshis locked in payments, and so at neither end.
    pub(crate) pending: u64,
    pub(crate) state: ChannelState,
    pub(crate) is_private: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct End {
    pub(crate) node: String,
    pub(crate) sats: u64,
}

/// Where the two ends disagree, the later of these is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum ChannelState {
    Active,
    Inactive,
    Opening,
    Closing,
    ForceClosing,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DrawnPayment")]
pub(crate) struct Payment {
    /// Its place among all the network's payments, from 0.
    pub(crate) number: usize,
    /// `succeeded`, `pending` or `failed`.
    pub(crate) status: String,
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) amount_msat: u64,
    pub(crate) fee_msat: u64,
    pub(crate) sent_at: u64,
    /// The channel points of each part, from the payer on.
    pub(crate) route: Vec<Vec<String>>,
    /// The node that each of those channels leads to.
    #[serde(skip)]
    pub(crate) stops: Vec<Vec<String>>,
}

impl Picture {
    pub(crate) fn heading(&self) -> Heading {
        let Self { network_id, name, status, height, .. } = self;
        Heading {
            network_id: *network_id,
            name: name.clone(),
            status: status.clone(),
            height: *height,
        }
    }

    pub(crate) fn into_details(self) -> Details {
        let Self { description, nodes, channels, payments, .. } = self;
        Details { description, nodes, channels, payments }
    }

    /// Each channel with the places of its ends in `nodes`.
    fn links(&self) -> Vec<(&Channel, [usize; 2])> {
        let index: HashMap<_, _> =
            self.nodes.iter().enumerate().map(|(index, node)| (&node.name, index)).collect();
        let ends = |channel: &Channel| {
            let [one, other] = channel.ends.each_ref().map(|end| index.get(&end.node).copied());
            Some([one?, other?])
        };
        self.channels.iter().filter_map(|channel| Some((channel, ends(channel)?))).collect()
    }
}

impl Node {
    fn is_faded(&self) -> bool {
        !matches!(self.status.as_str(), "Started" | "")
    }

    /// Its implementation, or its status when that matters more.
    fn caption(&self) -> String {
        match self.implementation.as_str() {
            _ if self.is_faded() => self.status.to_lowercase(),
            "" => self.kind.clone(),
            implementation => implementation.to_owned(),
        }
    }
}

impl Channel {
    /// What its two balances do not say.
    fn remarks(&self) -> Vec<String> {
        let remarks = [
            (self.pending > 0).then(|| format!("{} pending", grouped(self.pending))),
            self.is_private.then(|| "private".to_owned()),
            self.state.remark().map(str::to_owned),
        ];
        remarks.into_iter().flatten().collect()
    }
}

impl ChannelState {
    /// Nothing for the usual one.
    fn remark(self) -> Option<&'static str> {
        match self {
            Self::Active => None,
            Self::Inactive => Some("inactive"),
            Self::Opening => Some("opening"),
            Self::Closing => Some("closing"),
            Self::ForceClosing => Some("force closing"),
        }
    }
}

/// `1,234,567`.
fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `name` without its middle if it is longer than `most`, since names often differ only at one end.
fn squeezed(name: &str, most: usize) -> String {
    let length = name.chars().count();
    if length <= most {
        return name.to_owned();
    }
    let (head, tail) = (name.chars().take(most / 2), name.chars().skip(length - (most - 1) / 2));
    head.chain(['…']).chain(tail).collect()
}

/// `text` on one line and at most `most` characters long, with nothing that reorders it.
fn clipped(text: &str, most: usize) -> String {
    let is_shown = |character: char| {
        !character.is_control()
            && !matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let is_long = text.chars().count() > most;
    let kept = text.chars().take(most - usize::from(is_long));
    kept.map(|it| if is_shown(it) { it } else { ' ' }).chain(is_long.then_some('…')).collect()
}
