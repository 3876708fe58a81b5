//! Networks and nodes as results show them: Polar's objects, field for field.

use std::collections::BTreeMap;
use std::path::Path;

use hawser_core::ToolError;
use hawser_nodes::spec::daemon::{
    BITCOIND_PASSWORD, BITCOIND_USER, ECLAIR_PASSWORD, LITD_PASSWORD,
};
use hawser_nodes::spec::{
    File, Implementation, Kind, LauncherKind, NetworkSpec, NodeSpec, Protocol, RPC_USER, Status,
};
use hawser_ports::lnurl::lightning_address;
use schemars::JsonSchema;
use serde::Serialize;

use super::ports::credentials::nwc_keys;

/// How many nodes a result shows: about 40 kB, which every client passes on whole.
pub(crate) const NODES_PER_PAGE: usize = 200;

/// How much of a page `node` takes. Open ports for apps add its paths and URL to its record.
pub(crate) fn page_weight(node: &NodeSpec) -> usize {
    if node.ports.apps.is_some() { 6 } else { 1 }
}

/// What Polar's window offers to mine.
const MANUAL_MINE_COUNT: u32 = 6;

/// A network.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Network")]
pub(crate) struct NetworkView {
    /// Its id, which no other network of this home has had.
    id: u32,
    name: String,
    description: String,
    status: Status,
    /// Why its file cannot be used.
    error_msg: Option<String>,
    /// Its folder.
    path: String,
    nodes: NodesByKind,
    /// Seconds between automatic blocks. 0 is off.
    auto_mine_mode: u32,
    /// How many random payments it sends a minute, if it sends any.
    traffic_per_minute: Option<u32>,
    /// Always 6.
    manual_mine_count: u32,
    /// What runs its daemons.
    launcher: Option<LauncherKind>,
    /// True while its daemons listen on every interface.
    expose_ports: Option<bool>,
    /// How to get the nodes that were left out.
    omitted: Option<String>,
    /// The ports that another program took while the lab was away.
    blocked_ports: Option<Vec<u16>>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(inline)]
struct NodesByKind {
    bitcoin: Vec<NodeView>,
    lightning: Vec<NodeView>,
    tap: Vec<NodeView>,
}

/// A node.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Node")]
pub(crate) struct NodeView {
    /// Unique among the network's nodes of its type.
    id: u32,
    network_id: u32,
    name: String,
    #[serde(rename = "type")]
    kind: Kind,
    implementation: Implementation,
    /// `embedded` for a node that runs inside Hawser.
    version: String,
    status: Status,
    docker: Customisation,
    /// Its ports on 127.0.0.1, by protocol.
    ports: BTreeMap<Protocol, u16>,
    credentials: Option<Credentials>,
    /// Where JSON-RPC reaches its wallet, for an Eclair and for a bitcoin node that serves one.
    /// That has several wallets, so a call must name one.
    wallet_url: Option<String>,
    /// A bitcoin node's neighbours.
    peers: Option<Vec<String>>,
    /// A Lightning node's bitcoin node.
    backend_name: Option<String>,
    /// The LND that a tapd or litd uses.
    lnd_name: Option<String>,
    /// Its certificates and macaroons.
    paths: Option<BTreeMap<File, String>>,
    /// A Lightning node's public key, once a daemon has run or a built-in node's ports are open.
    pubkey: Option<String>,
    /// What an app needs for Nostr Wallet Connect, once a built-in node's ports are open.
    nwc_url: Option<String>,
    /// Where LNURL-pay reaches a built-in node whose ports are open.
    lightning_address: Option<String>,
    /// Why its status is `Error`.
    error_msg: Option<String>,
}

/// A daemon's own image and command. Each is empty for the default.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
struct Customisation {
    image: String,
    command: String,
}

/// The login for a node's API.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
struct Credentials {
    user: String,
    pass: String,
}

impl NetworkView {
    /// The network with the page of its nodes that starts at `offset`.
    pub(super) fn new(
        id: u32,
        folder: &Path,
        spec: &NetworkSpec,
        offset: usize,
        blocked_ports: Vec<u16>,
    ) -> Self {
        let mut weight = 0;
        let fits = |node: &&NodeSpec| {
            weight += page_weight(node);
            weight <= NODES_PER_PAGE
        };
        let shown = spec.nodes.iter().skip(offset).take_while(fits).count();
        let page = spec.nodes.iter().skip(offset).take(shown);
        let of_kind = |kind| {
            let nodes = page.clone().filter(|node| node.kind() == kind);
            nodes.map(|node| NodeView::new(id, folder, spec, node)).collect()
        };
        let is_starting = spec.status == Status::Started
            && spec.daemons().any(|node| node.status == Status::Starting);
        let next = offset.saturating_add(shown);
        let omitted = spec.nodes.len().checked_sub(next).filter(|rest| *rest > 0).map(|rest| {
            format!(
                "{rest} more nodes: call list_networks with networkId {id} and nodeOffset {next}."
            )
        });
        Self {
            id,
            name: spec.name.clone(),
            description: spec.description.clone(),
            status: if is_starting { Status::Starting } else { spec.status },
            error_msg: None,
            path: folder.to_string_lossy().into_owned(),
            nodes: NodesByKind {
                bitcoin: of_kind(Kind::Bitcoin),
                lightning: of_kind(Kind::Lightning),
                tap: of_kind(Kind::Tap),
            },
            auto_mine_mode: spec.auto_mine_seconds,
            traffic_per_minute: spec.traffic.as_ref().map(|it| it.per_minute.get()),
            manual_mine_count: MANUAL_MINE_COUNT,
            launcher: Some(spec.launcher),
            expose_ports: spec.is_exposed.then_some(true),
            omitted,
            blocked_ports: Some(blocked_ports).filter(|ports| !ports.is_empty()),
        }
    }

    /// A network whose file cannot be used.
    pub(super) fn unreadable(id: u32, folder: &Path, error: &ToolError) -> Self {
        Self {
            id,
            name: String::new(),
            description: String::new(),
            status: Status::Error,
            error_msg: Some(error.message.clone()),
            path: folder.to_string_lossy().into_owned(),
            nodes: NodesByKind::default(),
            auto_mine_mode: 0,
            traffic_per_minute: None,
            manual_mine_count: MANUAL_MINE_COUNT,
            launcher: None,
            expose_ports: None,
            omitted: None,
            blocked_ports: None,
        }
    }
}

impl NodeView {
    pub(crate) fn new(network_id: u32, folder: &Path, spec: &NetworkSpec, node: &NodeSpec) -> Self {
        let daemon = node.daemon.clone().unwrap_or_default();
        let ports = node.ports.numbers.iter().map(|(protocol, port)| (*protocol, port.get()));
        let files = node.files(folder).into_iter();
        let paths: BTreeMap<_, _> =
            files.map(|(file, path)| (file, path.to_string_lossy().into_owned())).collect();
        let nwc_port = node.ports.numbers.get(&Protocol::Nwc).map(|port| port.get());
        let lnd_name = match node.implementation {
            Implementation::Litd => Some(node.name.clone()),
            Implementation::Tapd => node.backend.clone(),
            _ => None,
        };
        Self {
            id: node.id,
            network_id,
            name: node.name.clone(),
            kind: node.kind(),
            implementation: node.implementation,
            version: node.version().to_owned(),
            status: node.status,
            docker: Customisation { image: daemon.image, command: daemon.command },
            ports: ports.filter(|(protocol, _)| !protocol.is_for_daemons()).collect(),
            credentials: credentials(node),
            wallet_url: wallet_url(spec, node),
            peers: (node.kind() == Kind::Bitcoin).then(|| neighbours(spec, node)),
            backend_name: node.backend.clone().filter(|_| node.kind() == Kind::Lightning),
            lnd_name,
            paths: Some(paths).filter(|paths| !paths.is_empty()),
            pubkey: daemon.pubkey.or_else(|| Some(node.ports.apps.as_ref()?.pubkey.clone())),
            nwc_url: nwc_port.and_then(|port| Some(nwc_keys(node).ok()?.url(&node.name, port))),
            lightning_address: nwc_port.map(|port| lightning_address(&node.name, port)),
            error_msg: daemon.error,
        }
    }
}

fn credentials(node: &NodeSpec) -> Option<Credentials> {
    let (user, pass) = match node.implementation {
        Implementation::Bitcoind if node.is_daemon() => (BITCOIND_USER, BITCOIND_PASSWORD),
        Implementation::Eclair => ("", ECLAIR_PASSWORD),
        Implementation::Litd => ("", LITD_PASSWORD),
        _ if !node.ports.numbers.contains_key(&Protocol::Rpc) => return None,
        _ => (RPC_USER, node.ports.rpc_password.as_deref()?),
    };
    Some(Credentials { user: user.to_owned(), pass: pass.to_owned() })
}

fn wallet_url(spec: &NetworkSpec, node: &NodeSpec) -> Option<String> {
    let (host, wallet) = match node.eclair_wallet() {
        Some(wallet) => (spec.backend_of(node).ok()?, wallet),
        None => (node, node.mining_wallet().to_owned()),
    };
    let port = host.ports.numbers.get(&Protocol::Rpc)?;
    let has_several = spec.users_of(&host.name).any(|it| it.eclair_wallet().is_some());
    has_several.then(|| format!("http://127.0.0.1:{port}/wallet/{wallet}"))
}

/// The bitcoin nodes before and after `node`, since Polar joins them in a line.
fn neighbours(spec: &NetworkSpec, node: &NodeSpec) -> Vec<String> {
    let backends = spec.of_kind(Kind::Bitcoin);
    let before = backends.clone().take_while(|other| other.id != node.id).last();
    let after = backends.skip_while(|other| other.id != node.id).nth(1);
    before.into_iter().chain(after).map(|other| other.name.clone()).collect()
}
