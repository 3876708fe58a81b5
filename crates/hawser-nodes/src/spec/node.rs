//! One node of a spec.

use std::fmt;

use hawser_core::ToolError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::daemon::{BITCOIND_PASSWORD, BITCOIND_USER};
use super::{Daemon, EMBEDDED, Implementation, Ports, Protocol, RPC_USER};

/// Whether a node or a network runs. Only a daemon takes time to start, or can fail to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Status {
    /// It is to run, and is not yet ready.
    Starting,
    /// It runs and answers.
    Started,
    /// It does not run.
    Stopped,
    /// It failed to start, or ended unasked.
    Error,
}

/// The group that a node is listed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// It follows the chain, and can mine.
    Bitcoin,
    /// It has channels.
    Lightning,
    /// It is a tapd, beside an LND.
    Tap,
}

/// A node's kind and id, which identify it even after a rename.
pub type Key = (Kind, u32);

/// How a network's daemons reach a bitcoin node's JSON-RPC on loopback.
pub struct RpcLogin<'a> {
    /// The port's number.
    pub port: u16,
    /// The user's name.
    pub user: &'static str,
    /// That user's password.
    pub password: &'a str,
}

/// A node as it is saved and exported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {
    /// Its number, unique among the nodes of its kind.
    pub id: u32,
    /// Its name, unique in its network.
    pub name: String,
    /// The software that it runs.
    pub implementation: Implementation,
    /// Whether it runs.
    pub status: Status,
    /// The bitcoin node of a Lightning node, or the LND of a tapd.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// Where it listens.
    #[serde(default, skip_serializing_if = "Ports::is_empty")]
    pub ports: Ports,
    /// Its version and command, or `None` for a node that runs inside Hawser.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub daemon: Option<Daemon>,
}

impl NodeSpec {
    /// The group that it is listed under.
    pub fn kind(&self) -> Kind {
        self.implementation.kind()
    }

    /// What identifies it even after a rename.
    pub fn key(&self) -> Key {
        (self.kind(), self.id)
    }

    /// Whether it is a program of its own.
    pub fn is_daemon(&self) -> bool {
        self.daemon.is_some()
    }

    /// Whether it runs and answers.
    pub fn is_running(&self) -> bool {
        self.status == Status::Started
    }

    /// Whether it runs or is about to.
    pub fn is_up(&self) -> bool {
        matches!(self.status, Status::Starting | Status::Started)
    }

    /// A daemon's version, or else [`EMBEDDED`].
    pub fn version(&self) -> &str {
        self.daemon.as_ref().map_or(EMBEDDED, |daemon| &daemon.version)
    }

    /// A Lightning daemon's public key, once it has run.
    pub fn pubkey(&self) -> Option<&str> {
        self.daemon.as_ref()?.pubkey.as_deref()
    }

    /// The number of one of its ports.
    pub fn port(&self, protocol: Protocol) -> Result<u16, ToolError> {
        self.ports
            .numbers
            .get(&protocol)
            .map(|port| port.get())
            .ok_or_else(|| ToolError::internal(format!("{} has no {protocol:?} port.", self.name)))
    }

    /// How daemons reach this bitcoin node, real or built in.
    pub fn rpc_login(&self) -> Result<RpcLogin<'_>, ToolError> {
        Ok(match self.is_daemon() {
            true => RpcLogin {
                port: self.port(Protocol::Rpc)?,
                user: BITCOIND_USER,
                password: BITCOIND_PASSWORD,
            },
            false => RpcLogin {
                port: self.port(Protocol::DaemonRpc)?,
                user: RPC_USER,
                password: self.ports.rpc_password.as_deref().unwrap_or_default(),
            },
        })
    }

    /// Starts or stops it. A daemon that is to run is `Starting` until its launcher has seen it
    /// ready.
    pub fn set_status(&mut self, status: Status) {
        match &mut self.daemon {
            Some(_) if status == Status::Started && self.status == status => {}
            Some(daemon) => {
                daemon.error = None;
                self.status = if status == Status::Started { Status::Starting } else { status };
            }
            None => self.status = status,
        }
    }

    /// Marks a daemon that is up to be stopped and launched again.
    pub fn relaunch(&mut self) {
        if self.is_daemon() && self.is_up() {
            self.status = Status::Starting;
        }
    }

    /// The name of an Eclair's wallet in its bitcoind. Without one it would spend the miner's.
    pub fn eclair_wallet(&self) -> Option<String> {
        (self.implementation == Implementation::Eclair).then(|| format!("eclair-{}", self.id))
    }

    /// The name of the wallet that a bitcoin node mines to.
    pub fn mining_wallet(&self) -> &str {
        self.daemon.as_ref().map_or("", |daemon| &daemon.wallet)
    }

    /// Refuses a backend that its version cannot work with.
    pub fn check_backend(&self, backend: &Self) -> Result<(), ToolError> {
        let implementation = self.implementation;
        let version = self.version();
        let need = match self.kind() {
            Kind::Tap if backend.implementation != Implementation::Lnd => Some("an LND".to_owned()),
            _ => implementation.unmet_need(version, backend.version()),
        };
        need.map_or(Ok(()), |need| {
            Err(ToolError::validation(format!(
                "{implementation} {version} needs {need}, and {} is {} {}.",
                backend.name,
                backend.implementation,
                backend.version()
            ))
            .hint("list_node_versions gives what works together."))
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
