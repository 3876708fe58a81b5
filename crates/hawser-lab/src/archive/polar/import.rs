//! Reading `export.json`. Paths, statuses and peers are not read, since they are worked out here.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::MANIFEST;
use crate::archive::reader::Reader;
use hawser_nodes::spec::{
    Daemon, Implementation, Kind, LauncherKind, NetworkSpec, NodeSpec, Ports, Status,
};

/// Lower ports belong to the system's own services.
const LOWEST_PORT: u16 = 1024;

#[derive(Deserialize)]
struct Export {
    network: Network,
}

#[derive(Deserialize)]
struct Network {
    name: String,
    description: Option<String>,
    nodes: Nodes,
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

pub(in crate::archive) fn unpack(zip: &mut Reader) -> Result<NetworkSpec, ToolError> {
    let Export { network: Network { name, description, nodes } } = zip.read_json(MANIFEST)?;
    let spec = NetworkSpec::new(&name, &description.unwrap_or_default());
    let mut spec = spec.map_err(|error| zip.refusal(error))?;
    spec.launcher = LauncherKind::Docker;
    let nodes = [nodes.bitcoin, nodes.lightning, nodes.tap].into_iter().flatten();
    spec.nodes = nodes.map(NodeSpec::from).collect();
    spec.check().map_err(|error| zip.refusal(error))?;
    Ok(spec)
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
            command: docker.command.unwrap_or_default(),
            ..Daemon::of_version(&version)
        });
        Self { id, name, implementation, status: Status::Stopped, backend, ports, daemon }
    }
}
