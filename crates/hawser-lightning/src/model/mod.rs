//! What the lab knows of a network besides its chain and channels, in Polar's terms.

mod implementation;
mod names;
mod ports;
pub(crate) mod view;

use std::collections::HashSet;

use hawser_core::{ErrorCode, ToolError, suggest};
use serde::{Deserialize, Serialize};

pub(crate) use self::implementation::{EMBEDDED, Implementation};
pub(crate) use self::names::{check_name, lightning_name};
pub(crate) use self::ports::{Ports, Protocol, RPC_USER};
use crate::limits;

/// Starting and stopping take no time that a caller could see, so there are no states between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    Started,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Bitcoin,
    Lightning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    /// Unique among the nodes of its kind.
    pub(crate) id: u32,
    pub(crate) name: String,
    pub(crate) implementation: Implementation,
    pub(crate) status: Status,
    /// The bitcoin node that a Lightning node follows the chain through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) backend: Option<String>,
    #[serde(default, skip_serializing_if = "Ports::is_empty")]
    pub(crate) ports: Ports,
}

impl Node {
    pub(crate) fn kind(&self) -> Kind {
        match self.implementation {
            Implementation::Bitcoind => Kind::Bitcoin,
            _ => Kind::Lightning,
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status == Status::Started
    }
}

/// A network as it is saved and exported. Its id is its folder's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) status: Status,
    /// 0 is off.
    pub(crate) auto_mine_seconds: u32,
    pub(crate) nodes: Vec<Node>,
}

impl Layout {
    pub(crate) fn new(name: &str, description: &str) -> Result<Self, ToolError> {
        let layout = Self {
            name: name.to_owned(),
            description: description.to_owned(),
            status: Status::Stopped,
            auto_mine_seconds: 0,
            nodes: Vec::new(),
        };
        layout.check_labels().map(|()| layout)
    }

    pub(crate) fn check_labels(&self) -> Result<(), ToolError> {
        limits::NETWORK_NAME.check(self.name.len())?;
        limits::DESCRIPTION.check(self.description.len())
    }

    /// The rules that the tools keep, for a layout that was read from a file.
    pub(crate) fn check(&self) -> Result<(), ToolError> {
        self.check_labels()?;
        limits::NODES.check(self.nodes.len())?;
        let (mut names, mut ids) = (HashSet::new(), HashSet::new());
        for node in &self.nodes {
            check_name("node", &node.name)?;
            node.implementation.check_available(None)?;
            if !names.insert(&node.name) || !ids.insert((node.implementation, node.id)) {
                return Err(ToolError::validation(format!("{} is listed twice.", node.name)));
            }
            if node.kind() == Kind::Lightning {
                self.find(Some(Kind::Bitcoin), node.backend.as_deref().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().filter(move |node| node.kind() == kind)
    }

    /// The node called `name`, of `kind` if one is given.
    pub(crate) fn find(&self, kind: Option<Kind>, name: &str) -> Result<&Node, ToolError> {
        let candidates =
            self.nodes.iter().filter(|node| kind.is_none_or(|kind| node.kind() == kind));
        candidates.clone().find(|node| node.name == name).ok_or_else(|| {
            let what = match kind {
                Some(Kind::Bitcoin) => "bitcoin node",
                Some(Kind::Lightning) => "Lightning node",
                None => "node",
            };
            let known = candidates.map(|node| node.name.as_str());
            ToolError::new(ErrorCode::NotFound, suggest::unknown(what, name, known))
        })
    }

    /// Adds a node under the next free id and, unless given one, name. It runs if the network does.
    pub(crate) fn add(
        &mut self,
        implementation: Implementation,
        name: Option<&str>,
    ) -> Result<&Node, ToolError> {
        limits::NODES.check(self.nodes.len() + 1)?;
        let mut node = Node {
            id: 0,
            name: String::new(),
            implementation,
            status: self.status,
            backend: None,
            ports: Ports::default(),
        };
        let last_id = self.of_kind(node.kind()).map(|other| other.id).max();
        node.id = last_id.map_or(0, |id| id.saturating_add(1));
        node.name = name.map_or_else(|| names::free_name(&node, &self.nodes), str::to_owned);
        if node.kind() == Kind::Lightning {
            let backends: Vec<_> = self.of_kind(Kind::Bitcoin).collect();
            let turn = (node.id as usize).checked_rem(backends.len()).ok_or_else(|| {
                ToolError::validation("A Lightning node needs a bitcoind node in its network.")
                    .hint("Add a node whose implementation is bitcoind.")
            })?;
            node.backend = Some(backends[turn].name.clone());
        }
        self.nodes.push(node);
        Ok(&self.nodes[self.nodes.len() - 1])
    }

    /// Points the Lightning nodes that use the backend `old` at `new`.
    pub(crate) fn repoint(&mut self, old: &str, new: &str) {
        let backends = self.nodes.iter_mut().filter_map(|node| node.backend.as_mut());
        backends.filter(|backend| *backend == old).for_each(|backend| *backend = new.to_owned());
    }

    pub(crate) fn update(&mut self, name: &str, change: impl FnOnce(&mut Node)) {
        self.nodes.iter_mut().find(|node| node.name == name).map(change);
    }

    /// Gives each node the ports that it has in `other`, and none if there is no other.
    pub(crate) fn take_ports_from(&mut self, other: Option<&Self>) {
        for node in &mut self.nodes {
            let same = other.and_then(|it| it.of_kind(node.kind()).find(|it| it.id == node.id));
            node.ports = same.map(|it| it.ports.clone()).unwrap_or_default();
        }
    }

    /// Starts or stops the network with all its nodes. Stopping also ends auto-mining.
    pub(crate) fn set_status(&mut self, status: Status) {
        self.status = status;
        self.nodes.iter_mut().for_each(|node| node.status = status);
        if status == Status::Stopped {
            self.auto_mine_seconds = 0;
        }
    }

    /// Whether the network, or any one node of it, is started.
    pub(crate) fn is_running(&self) -> bool {
        self.status == Status::Started || self.nodes.iter().any(Node::is_running)
    }

    /// The first bitcoin node that is running.
    pub(crate) fn default_miner(&self) -> Option<&Node> {
        self.of_kind(Kind::Bitcoin).find(|node| node.is_running())
    }

    /// Seconds between automatic blocks, if any are being mined.
    pub(crate) fn auto_mine_period(&self) -> Option<u32> {
        Some(self.auto_mine_seconds)
            .filter(|seconds| *seconds > 0 && self.default_miner().is_some())
    }
}
