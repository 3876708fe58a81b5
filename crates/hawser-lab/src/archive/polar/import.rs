//! Reading `export.json`. Paths, statuses and peers are not read, since they are worked out here.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::versions::SavedData;
use super::{ESCAPED_DOLLAR, MANIFEST};
use crate::archive::reader::Reader;
use hawser_nodes::databases::lnd;
use hawser_nodes::spec::{
    Daemon, Implementation, Key, Kind, LauncherKind, NetworkSpec, NodeSpec, Ports, Status,
};

/// Lower ports belong to the system's own services.
const LOWEST_PORT: u16 = 1024;

#[derive(Deserialize)]
struct Export {
    network: Network,
}

#[derive(Deserialize)]
struct Network {
    #[serde(default)]
    id: Value,
    name: String,
    description: Option<String>,
    nodes: Nodes,
    simulation: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Nodes {
    bitcoin: Vec<PolarNode>,
    lightning: Vec<PolarNode>,
    tap: Vec<PolarNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PolarNode {
    id: u32,
    name: String,
    implementation: Implementation,
    version: String,
    backend_name: Option<String>,
    lnd_name: Option<String>,
    #[serde(default)]
    docker: Docker,
    #[serde(default)]
    ports: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
struct Docker {
    image: Option<String>,
    command: Option<String>,
}

/// What Polar's zip says of its network.
pub(in crate::archive) struct Contents {
    /// The network in Docker, in the zip's own versions.
    pub(in crate::archive) spec: NetworkSpec,
    /// The data of each node that has run.
    pub(in crate::archive) data: BTreeMap<Key, SavedData>,
    /// The parts of the network that the lab has no place for.
    pub(in crate::archive) left_out: Vec<&'static str>,
}

pub(in crate::archive) fn unpack(zip: &mut Reader) -> Result<Contents, ToolError> {
    let Export { network } = zip.read_json(MANIFEST)?;
    let Network { id, name, description, nodes, simulation } = network;
    let spec = NetworkSpec::new(&name, &description.unwrap_or_default());
    let mut spec = spec.map_err(|error| zip.refusal(error))?;
    spec.launcher = LauncherKind::Docker;
    spec.polar_id = u32::deserialize(id).ok();
    let nodes = [nodes.bitcoin, nodes.lightning, nodes.tap].into_iter().flatten();
    spec.nodes = nodes.map(NodeSpec::from).collect();
    spec.check().map_err(|error| zip.refusal(error))?;
    let data = spec.daemons().filter_map(|node| Some((node.key(), saved_data(zip, node)?)));
    let data = data.collect();
    Ok(Contents { spec, data, left_out: Vec::from_iter(simulation.map(|_| "simulation")) })
}

/// What the zip has of a node's data, if it has any.
fn saved_data(zip: &mut Reader, node: &NodeSpec) -> Option<SavedData> {
    let folder = node.volume() + "/";
    zip.entries.iter().find(|entry| !entry.is_folder && entry.name.starts_with(&folder))?;
    let database = zip.read(&(folder + lnd::CHANNEL_DATABASE)).ok();
    Some(SavedData { lnd_format: database.and_then(|file| lnd::channel_database_format(&file)) })
}

impl From<PolarNode> for NodeSpec {
    fn from(node: PolarNode) -> Self {
        let PolarNode { id, name, implementation, version, docker, .. } = node;
        // Scripts written for the network may rely on its ports, so it keeps those that are free.
        let numbers = implementation.ports().iter().filter_map(|(protocol, _)| {
            let port = NonZeroU16::deserialize(node.ports.get(json!(protocol).as_str()?)?).ok()?;
            (port.get() >= LOWEST_PORT).then_some((*protocol, port))
        });
        let ports = Ports { numbers: numbers.collect(), ..Ports::default() };
        let backend = match implementation.kind() {
            Kind::Bitcoin => None,
            Kind::Lightning => node.backend_name,
            Kind::Tap => node.lnd_name,
        };
        let daemon = Some(Daemon {
            image: docker.image.unwrap_or_default(),
            command: docker.command.unwrap_or_default().replace(ESCAPED_DOLLAR, "$"),
            ..Daemon::of_version(&version)
        });
        Self { id, name, implementation, status: Status::Stopped, backend, ports, daemon }
    }
}
