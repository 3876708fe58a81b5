//! A network as plain data for drawing. The console, the MCP App, the SVG and the Mermaid diagram
//! all show this one struct.

mod chosen_places;
mod folding;
mod geometry;
mod mermaid;
mod payments;
mod position_cache;
mod snapshot;
mod stress;
mod svg;

use std::collections::HashMap;

use hawser_nodes::node::ChannelAsset;
use hawser_nodes::spec::LauncherKind;
use hawser_regtest::PaymentFault;
use hawser_regtest::detail::grouped;
use schemars::JsonSchema;
use serde::Serialize;

use self::geometry::Point;
use self::payments::Payment;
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
    payments: Vec<Payment>,
    /// The latest, newest first.
    refused_payments: Vec<Payment>,
    conditions: Conditions,
}

// What a network runs under.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Conditions {
    /// For the format `data`: the network's clock, in Unix seconds.
    time: u64,
    /// For the format `data`: the feerate needed to confirm.
    sats_per_vbyte: u64,
    /// For the format `data`: the two names of each link that set_link has cut.
    cut_links: Vec<[String; 2]>,
    /// For the format `data`: seconds between automatic blocks. 0 is off.
    auto_mine_mode: u32,
    /// How many random payments it sends a minute, if it sends any.
    traffic_per_minute: Option<u32>,
    /// The ports that another program took while the lab was away.
    blocked_ports: Option<Vec<u16>>,
    /// For the format `data`: what runs its daemons.
    launcher: LauncherKind,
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
#[serde(rename_all = "camelCase")]
pub(crate) struct Details {
    /// For the format `data`.
    description: String,
    #[serde(flatten)]
    conditions: Conditions,
    /// For the format `data`.
    nodes: Vec<Node>,
    /// For the format `data`.
    channels: Vec<Channel>,
    /// For the format `data`: the latest, newest first.
    payments: Vec<Payment>,
    /// For the format `data`: the latest that pay_invoice and send_keysend refused, newest first.
    refused_payments: Vec<Payment>,
}

/// A node as it is drawn.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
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
    /// Whether a person has put it there, in the console.
    pub(crate) is_placed: bool,
    /// What set_payment_fault has it do.
    pub(crate) fault: Option<Fault>,
    /// How many stalled payments wait there, if any do.
    pub(crate) stalled: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Fault {
    /// `fail` or `stall`.
    #[schemars(with = "String")]
    kind: PaymentFault,
    /// How many more payments it applies to.
    count: u32,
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
    #[serde(flatten)]
    pub(crate) wait: Wait,
    /// Its Taproot assets, if it has any, from the first end's side.
    pub(crate) assets: Option<Vec<ChannelAsset>>,
}

// What a closed channel's coins wait for, at the end that waits longest.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Wait {
    /// Once it is closed: the end whose coins wait longest.
    waiting_node: Option<String>,
    /// What those wait for, if it is a built-in node.
    waiting_for: Option<String>,
    /// How many more blocks end their last time lock.
    blocks_left: Option<u32>,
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
        let Self { description, conditions, nodes, channels, payments, refused_payments, .. } =
            self;
        Details { description, conditions, nodes, channels, payments, refused_payments }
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
