//! A network as a Compose project, with Polar's images, mounts and ports.

use std::path::Path;

use hawser_core::ToolError;
use serde_json::{Map, Value, json};

use crate::command;
use crate::launcher::Deployment;
use crate::spec::daemon::{BITCOIND_PASSWORD, BITCOIND_USER, ECLAIR_PASSWORD, LITD_PASSWORD};
use crate::spec::{Implementation, LauncherKind, NetworkSpec, NodeSpec, Protocol};

/// The name of the Compose file in a network's folder, and in Polar's zips.
pub const COMPOSE_FILE: &str = "docker-compose.yml";
/// A salt, and the HMAC of [`BITCOIND_PASSWORD`] under it.
const RPC_AUTH: &str = "5e5e98c21f5c814568f8b55d83b23c1c$\
    066b03f92df30b11de8e4b1b1cd5b1b4281aa25205bd57df9be82caf97a05526";
/// The user and group that the images run as unless told otherwise.
const USUAL_OWNER: (u32, u32) = (1000, 1000);
const LONGEST_HOST_NAME: usize = 63;

/// A network's Compose project.
pub struct Project<'a> {
    pub(super) name: String,
    spec: &'a NetworkSpec,
    owner: (u32, u32),
}

impl<'a> Project<'a> {
    /// The project of a network here. It is named after the network's folder, so that each home has
    /// names of its own.
    pub(super) fn of(deployment: &'a Deployment) -> Self {
        let folder = deployment.folder.canonicalize().unwrap_or_else(|_| deployment.folder.clone());
        let place = crc32fast::hash(folder.as_os_str().as_encoded_bytes());
        let owner = owner_of(&folder).unwrap_or(USUAL_OWNER);
        Self {
            name: format!("hawser-{place:08x}-n{}", deployment.id),
            spec: &deployment.spec,
            owner,
        }
    }

    /// The project under the name that Polar would give it, for a file that leaves this machine.
    pub fn for_export(spec: &'a NetworkSpec) -> Self {
        Self { name: "hawser-export".to_owned(), spec, owner: USUAL_OWNER }
    }

    pub(super) fn container(&self, node: &NodeSpec) -> String {
        format!("{}-{}", self.name, node.name)
    }

    /// The text of the Compose file. A daemon that cannot run is left out, so that it hinders no
    /// other.
    pub fn file(&self) -> String {
        let service = |node: &NodeSpec| Some((node.name.clone(), self.service(node).ok()?));
        let services: Map<_, _> = self.spec.daemons().filter_map(service).collect();
        // Compose would take a single $ for the start of a variable.
        format!("{:#}\n", json!({"services": services})).replace('$', "$$")
    }

    pub(super) fn service(&self, node: &NodeSpec) -> Result<Value, ToolError> {
        self.check_host_name(node)?;
        let host = if self.spec.is_exposed { "" } else { "127.0.0.1:" };
        let publish = |(protocol, _): &(Protocol, u16)| {
            let inner = inner_port(node.implementation, *protocol)?;
            Some(format!("{host}{}:{inner}", node.port(*protocol).ok()?))
        };
        let ports: Vec<_> = node.implementation.ports().iter().filter_map(publish).collect();
        let mounts = self.mounts(node)?;
        let volumes: Vec<_> = mounts.iter().map(|(from, to)| format!("./{from}:{to}")).collect();
        let is_bitcoind = node.implementation == Implementation::Bitcoind;
        let mut service = json!({
            "image": custom_image(node).map_or_else(|| polar_image(node), str::to_owned),
            "container_name": self.container(node),
            "hostname": node.name,
            "command": self.command(node)?,
            "environment": {"USERID": self.owner.0.to_string(), "GROUPID": self.owner.1.to_string()},
            // Bounded, so that one that keeps failing ends and is reported.
            "restart": "on-failure:3",
            "stop_grace_period": if is_bitcoind { "5m" } else { "30s" },
            "volumes": volumes,
            "ports": ports,
        });
        if custom_image(node).is_some() {
            service["pull_policy"] = "never".into();
        }
        if let Some(alias) = self.name_in_polar(node) {
            service["networks"] = json!({"default": {"aliases": [alias]}});
        }
        Ok(service)
    }

    /// The name that its container had in Polar, which asset addresses and custom commands from
    /// there still have.
    fn name_in_polar(&self, node: &NodeSpec) -> Option<String> {
        let name = format!("polar-n{}-{}", self.spec.polar_id?, node.name);
        Some(name).filter(|name| name.len() <= LONGEST_HOST_NAME)
    }

    /// Each folder, from the network's, with its place in the container.
    pub(super) fn mounts(&self, node: &NodeSpec) -> Result<Vec<(String, &'static str)>, ToolError> {
        let folder = node.volume();
        let within = |part: &str| format!("{folder}/{part}");
        Ok(match node.implementation {
            Implementation::Bitcoind => vec![(folder, "/home/bitcoin/.bitcoin")],
            Implementation::Lnd => vec![(folder, "/home/lnd/.lnd")],
            Implementation::Eclair => vec![(folder, "/home/eclair/.eclair")],
            Implementation::CoreLightning => vec![
                (within("lightningd"), "/home/clightning/.lightning"),
                (within("rest-api"), "/opt/c-lightning-rest/certs"),
            ],
            Implementation::Litd => vec![
                (within("lit"), "/home/litd/.lit"),
                (within("lnd"), "/home/litd/.lnd"),
                (within("tapd"), "/home/litd/.tapd"),
            ],
            Implementation::Tapd => {
                let lnd = self.spec.backend_of(node)?;
                node.check_backend(lnd)?;
                vec![(lnd.volume(), "/home/tap/.lnd"), (folder, "/home/tap/.tapd")]
            }
            Implementation::Ldk | Implementation::Btcd => Vec::new(),
        })
    }

    /// A container's command. Nodes reach each other by their own names, which unlike a container's
    /// stay the same in a copy of the network, and so keep matching the certificates in its
    /// volumes.
    fn command(&self, node: &NodeSpec) -> Result<Vec<String>, ToolError> {
        let flags = command::flags(LauncherKind::Docker, node)?;
        let litd = self.spec.daemons().find(|it| it.implementation == Implementation::Litd);
        let value_of = |placeholder: &str| match placeholder {
            "containerName" => self.container(node),
            "backendName" | "lndName" => node.backend.clone().unwrap_or_default(),
            "proofCourier" => litd.unwrap_or(node).name.clone(),
            "rpcUser" => BITCOIND_USER.to_owned(),
            "rpcPass" => BITCOIND_PASSWORD.to_owned(),
            "rpcAuth" => RPC_AUTH.to_owned(),
            "eclairPass" => ECLAIR_PASSWORD.to_owned(),
            "litdPass" => LITD_PASSWORD.to_owned(),
            _ => node.name.clone(),
        };
        let mut words = vec![node.implementation.program().to_owned()];
        words.extend(flags.iter().map(|flag| flag.filled(value_of)));
        let is_unset = |name: &str| flags.iter().all(|flag| flag.name != name);
        let settings =
            command::eclair_settings(node).into_iter().filter(|(name, _)| is_unset(name));
        words.extend(settings.map(|(name, value)| format!("--{name}={value}")));
        // tapd's default courier is on the internet, so its own universe carries its proofs.
        let (group, universe) = match node.implementation {
            _ if flags.iter().any(|it| it.own_name() == "proofcourieraddr") => return Ok(words),
            Implementation::Tapd => ("", Protocol::Grpc),
            Implementation::Litd => ("taproot-assets.", Protocol::Web),
            _ => return Ok(words),
        };
        words.push(format!("--{group}proofcourieraddr=universerpc://{}", address(node, universe)?));
        Ok(words)
    }

    /// Refuses a node whose name cannot be its container's host name.
    pub fn check_host_name(&self, node: &NodeSpec) -> Result<(), ToolError> {
        let name = &node.name;
        let alike = self.spec.nodes.iter().filter(|it| it.name.eq_ignore_ascii_case(name));
        let fault = if alike.count() > 1 {
            "it differs from another node's only in case"
        } else if !name.starts_with(char::is_alphanumeric) || !name.contains(char::is_alphabetic) {
            "it must have a letter, and cannot start with - or _"
        } else if name.len() > LONGEST_HOST_NAME {
            "it is too long"
        } else if name.eq_ignore_ascii_case("localhost") {
            "every container has that name for itself"
        } else {
            return Ok(());
        };
        Err(ToolError::invalid_state(format!("{name} cannot be a host's name: {fault}."))
            .hint("Change it with rename_node."))
    }
}

pub(super) fn custom_image(node: &NodeSpec) -> Option<&str> {
    node.daemon.as_ref().map(|daemon| daemon.image.as_str()).filter(|image| !image.is_empty())
}

fn polar_image(node: &NodeSpec) -> String {
    let family = node.implementation.to_string().to_lowercase().replace('-', "");
    format!("polarlightning/{family}:{}", node.version())
}

/// The `host:port` at which the network's other containers reach one of a node's ports.
pub(crate) fn address(node: &NodeSpec, protocol: Protocol) -> Result<String, ToolError> {
    let port = inner_port(node.implementation, protocol)
        .ok_or_else(|| ToolError::internal(format!("{} has no {protocol:?} port.", node.name)))?;
    Ok(format!("{}:{port}", node.name))
}

fn inner_port(implementation: Implementation, protocol: Protocol) -> Option<u16> {
    use Implementation::{Bitcoind, CoreLightning, Litd, Lnd, Tapd};
    Some(match (implementation, protocol) {
        (Bitcoind, Protocol::Rpc) => 18443,
        (Bitcoind, Protocol::P2p) => 18444,
        (Bitcoind, Protocol::ZmqBlock) => 28334,
        (Bitcoind, Protocol::ZmqTx) => 28335,
        (Tapd, Protocol::Rest) => 8089,
        (Tapd, Protocol::Grpc) => 10029,
        (Bitcoind | Tapd, _) => return None,
        (Lnd | Litd, Protocol::Grpc) => 10009,
        (CoreLightning, Protocol::Grpc) => 11001,
        (Litd, Protocol::Web) => 8443,
        (_, Protocol::Rest) => 8080,
        (_, Protocol::P2p) => 9735,
        _ => return None,
    })
}

/// On Linux a container's files keep its user's number. The images cannot make a second root, and
/// root reads any user's files.
#[cfg(target_os = "linux")]
fn owner_of(folder: &Path) -> Option<(u32, u32)> {
    use std::os::unix::fs::MetadataExt;
    folder.metadata().ok().map(|it| (it.uid(), it.gid())).filter(|(user, _)| *user != 0)
}

#[cfg(not(target_os = "linux"))]
fn owner_of(_: &Path) -> Option<(u32, u32)> {
    None
}
