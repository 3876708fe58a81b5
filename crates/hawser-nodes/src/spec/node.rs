//! One node of a spec.

use hawser_core::ToolError;
use serde::{Deserialize, Serialize};

use super::{Daemon, EMBEDDED, Implementation, Ports, Protocol};

/// Only a daemon takes time to start, or can fail to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Starting,
    Started,
    Stopped,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Bitcoin,
    Lightning,
    Tap,
}

/// Names a node through renames.
pub type Key = (Kind, u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {
    /// Unique among the nodes of its kind.
    pub id: u32,
    pub name: String,
    pub implementation: Implementation,
    pub status: Status,
    /// The bitcoin node of a Lightning node, or the LND of a tapd.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    #[serde(default, skip_serializing_if = "Ports::is_empty")]
    pub ports: Ports,
    /// `None` for a node that runs inside Hawser.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub daemon: Option<Daemon>,
}

impl NodeSpec {
    pub fn kind(&self) -> Kind {
        self.implementation.kind()
    }

    pub fn key(&self) -> Key {
        (self.kind(), self.id)
    }

    pub fn is_daemon(&self) -> bool {
        self.daemon.is_some()
    }

    pub fn is_running(&self) -> bool {
        self.status == Status::Started
    }

    /// Whether it runs or is about to.
    pub fn is_up(&self) -> bool {
        matches!(self.status, Status::Starting | Status::Started)
    }

    pub fn version(&self) -> &str {
        self.daemon.as_ref().map_or(EMBEDDED, |daemon| &daemon.version)
    }

    /// A Lightning daemon's public key, once it has run.
    pub fn pubkey(&self) -> Option<&str> {
        self.daemon.as_ref()?.pubkey.as_deref()
    }

    pub fn port(&self, protocol: Protocol) -> Result<u16, ToolError> {
        self.ports
            .numbers
            .get(&protocol)
            .map(|port| port.get())
            .ok_or_else(|| ToolError::internal(format!("{} has no {protocol:?} port.", self.name)))
    }

    /// A daemon that is to run is `Starting` until its launcher has seen it ready.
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

    /// Has a daemon that is up launched afresh.
    pub fn relaunch(&mut self) {
        if self.is_daemon() && self.is_up() {
            self.status = Status::Starting;
        }
    }

    /// Refuses a backend that its version cannot work with.
    pub fn check_backend(&self, backend: &Self) -> Result<(), ToolError> {
        let (implementation, version) = (self.implementation, self.version());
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
