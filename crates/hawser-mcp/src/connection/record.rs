//! A network's record in `list_networks`, as the commands read it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hawser_core::{Call, Catalogue, ErrorCode, ToolError, suggest};
pub(crate) use hawser_lab::Implementation;
use serde::Deserialize;
use serde_json::json;

use super::{call, call_for};

/// A network with all its nodes.
pub(crate) struct Network {
    pub(crate) id: u32,
    /// Its folder.
    pub(crate) path: PathBuf,
    /// Whether its daemons are containers.
    pub(crate) is_in_docker: bool,
    pub(crate) nodes: Vec<Node>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) implementation: Implementation,
    version: String,
    status: Status,
    /// By protocol, as the record spells it.
    pub(crate) ports: BTreeMap<String, u16>,
    pub(crate) credentials: Option<Login>,
    /// By the kind of file, as the record spells it.
    #[serde(default)]
    pub(crate) paths: BTreeMap<String, String>,
    pub(crate) wallet_url: Option<String>,
    pub(crate) backend_name: Option<String>,
    pub(crate) pubkey: Option<String>,
    pub(crate) nwc_url: Option<String>,
    pub(crate) lightning_address: Option<String>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Login {
    pub(crate) user: String,
    pub(crate) pass: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Status {
    Started,
    #[serde(other)]
    NotRunning,
}

/// A page of `list_networks`.
#[derive(Deserialize)]
struct Listing {
    networks: Vec<Listed>,
    omitted: Option<String>,
}

/// A network with one page of its nodes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    id: u32,
    name: String,
    path: PathBuf,
    launcher: Option<String>,
    error_msg: Option<String>,
    /// By their type.
    nodes: BTreeMap<String, Vec<Node>>,
    omitted: Option<String>,
}

impl Network {
    /// The network with this id or name.
    pub(crate) async fn find(lab: &Catalogue, id_or_name: &str) -> Result<Self, ToolError> {
        Self::read(lab, id_of(lab, id_or_name).await?).await
    }

    pub(crate) async fn read(lab: &Catalogue, id: u32) -> Result<Self, ToolError> {
        let mut nodes = Vec::new();
        loop {
            let arguments = json!({"networkId": id, "nodeOffset": nodes.len()});
            let listing: Listing = call_for(lab, "list_networks", arguments).await?;
            // The id 0 lists every network.
            let page = listing.networks.into_iter().find(|network| network.id == id);
            let page = page.ok_or_else(|| {
                ToolError::new(ErrorCode::NotFound, format!("There is no network {id}."))
            })?;
            if let Some(cause) = page.error_msg {
                return Err(ToolError::invalid_state(cause));
            }
            nodes.extend(page.nodes.into_values().flatten());
            if page.omitted.is_none() {
                let is_in_docker = page.launcher.as_deref() == Some("docker");
                return Ok(Self { id, path: page.path, is_in_docker, nodes });
            }
        }
    }

    pub(crate) fn node(&self, name: &str) -> Result<&Node, ToolError> {
        self.nodes.iter().find(|node| node.name == name).ok_or_else(|| {
            let known = self.nodes.iter().map(|node| node.name.as_str());
            ToolError::new(ErrorCode::NotFound, suggest::unknown("node", name, known))
        })
    }

    /// The names of the built-in nodes that `is_wanted` accepts.
    pub(crate) fn built_in_names(&self, is_wanted: impl Fn(&Node) -> bool) -> Vec<String> {
        let wanted = self.nodes.iter().filter(|node| node.is_built_in() && is_wanted(node));
        wanted.map(|node| node.name.clone()).collect()
    }

    /// A daemon's own folder.
    pub(crate) fn folder_of(&self, node: &Node) -> PathBuf {
        let kind = match node.implementation {
            Implementation::CoreLightning => "c-lightning",
            Implementation::Ldk => "ldk",
            Implementation::Bitcoind => "bitcoind",
            Implementation::Lnd => "lnd",
            Implementation::Eclair => "eclair",
            Implementation::Litd => "litd",
            Implementation::Tapd => "tapd",
            Implementation::Btcd => "btcd",
        };
        self.path.join("volumes").join(kind).join(&node.name)
    }

    /// Opens the ports of the named built-in nodes, and gives the network as it is then.
    pub(crate) async fn open_ports(
        lab: &Catalogue,
        id: u32,
        names: &[String],
    ) -> Result<Self, ToolError> {
        for name in names {
            let arguments = json!({"networkId": id, "nodeName": name});
            call(lab, "open_ports", arguments, Call::default()).await?;
        }
        Self::read(lab, id).await
    }
}

impl Node {
    pub(crate) fn is_built_in(&self) -> bool {
        self.version == "embedded"
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status == Status::Started
    }

    /// Whether it has the port that an app would use. A built-in node has none until it is asked.
    pub(crate) fn has_api_port(&self) -> bool {
        ["grpc", "rest", "rpc"].iter().any(|protocol| self.ports.contains_key(*protocol))
    }

    pub(crate) fn serves_lnd_api(&self) -> bool {
        use Implementation::{Ldk, Litd, Lnd};
        matches!(self.implementation, Ldk | Lnd | Litd)
    }

    /// The `host:port` of one of its ports.
    pub(crate) fn address(&self, protocol: &str) -> Option<String> {
        self.ports.get(protocol).map(|port| format!("127.0.0.1:{port}"))
    }
}

/// The id of the network with this id or name. A number is always an id.
pub(crate) async fn id_of(lab: &Catalogue, id_or_name: &str) -> Result<u32, ToolError> {
    if let Ok(id) = id_or_name.parse() {
        return Ok(id);
    }
    let mut networks = Vec::new();
    loop {
        let page: Listing =
            call_for(lab, "list_networks", json!({"offset": networks.len()})).await?;
        networks.extend(page.networks);
        if page.omitted.is_none() {
            break;
        }
    }
    let named = networks.iter().filter(|network| network.name == id_or_name);
    match Vec::from_iter(named.map(|network| network.id)).as_slice() {
        [id] => Ok(*id),
        [] => {
            let known = networks.iter().map(|network| network.name.as_str());
            Err(ToolError::new(ErrorCode::NotFound, suggest::unknown("network", id_or_name, known)))
        }
        ids => Err(ToolError::validation(format!("The networks {} share that name.", json!(ids)))
            .hint("Give one of those ids.")),
    }
}
