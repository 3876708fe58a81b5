//! What the lab knows of a network besides its chain and channels, in Polar's terms.

mod certificates;
pub mod daemon;
mod implementation;
mod names;
mod node;
mod places;
mod ports;
mod traffic;
mod versions;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hawser_core::{ErrorCode, ToolError, suggest};
use serde::{Deserialize, Serialize};

pub use self::daemon::{Daemon, File, LauncherKind};
pub use self::implementation::Implementation;
pub use self::names::{check_name, lightning_name};
pub use self::node::{Key, Kind, NodeSpec, RpcLogin, Status};
pub use self::places::Place;
pub use self::ports::{AppAccess, Ports, Protocol, RPC_USER, Secret};
pub use self::traffic::{RandomPayments, SteadyTraffic};
pub use self::versions::{EMBEDDED, INSTALLED, is_older};
use crate::START_IT;
use crate::limits;

/// A node to add.
#[derive(Clone, Debug, PartialEq)]
pub struct NewNode {
    /// The software that it runs.
    pub implementation: Implementation,
    /// Its version and command, or `None` for a node that runs inside Hawser.
    pub daemon: Option<Daemon>,
    /// Its name, or `None` for the next free one.
    pub name: Option<String>,
}

/// A network as it is saved and exported. Its id is its folder's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkSpec {
    /// Its name, which need not be unique.
    pub name: String,
    /// The user's own words on it.
    pub description: String,
    /// Whether it was last started or stopped as a whole.
    pub status: Status,
    /// The seconds between automatic blocks, or 0 for none.
    pub auto_mine_seconds: u32,
    /// What runs its daemons.
    #[serde(default)]
    pub launcher: LauncherKind,
    /// Whether its daemons listen on every interface, and not only on loopback.
    #[serde(default)]
    pub is_exposed: bool,
    /// Its nodes, in the order in which they were added.
    pub nodes: Vec<NodeSpec>,
    /// Whether a daemon that starts is connected to every other, as in Polar, or only to its
    /// channels' peers.
    #[serde(default = "connects_all_by_default")]
    pub connects_all_daemons: bool,
    /// The pairs of Lightning daemons that are kept apart, by id, the lower first. The engine
    /// keeps the links that have a built-in end.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub cut_links: BTreeSet<[u32; 2]>,
    /// The snapshot whose daemons' folders have yet to replace the network's, during a restore.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restoring_from: Option<String>,
    /// The payments that it sends between calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<SteadyTraffic>,
    /// The id that it had in Polar, if it came from Polar's zip. Containers' names there had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub polar_id: Option<u32>,
    /// Where a person has put nodes in its picture, by name. An outside peer goes by its key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: BTreeMap<String, Place>,
}

fn connects_all_by_default() -> bool {
    true
}

fn link(one: u32, other: u32) -> [u32; 2] {
    [one.min(other), one.max(other)]
}

impl NetworkSpec {
    /// A stopped network without nodes.
    pub fn new(name: &str, description: &str) -> Result<Self, ToolError> {
        let spec = Self {
            name: name.to_owned(),
            description: description.to_owned(),
            status: Status::Stopped,
            auto_mine_seconds: 0,
            launcher: LauncherKind::default(),
            is_exposed: false,
            nodes: Vec::new(),
            connects_all_daemons: connects_all_by_default(),
            cut_links: BTreeSet::new(),
            restoring_from: None,
            traffic: None,
            polar_id: None,
            places: BTreeMap::new(),
        };
        spec.check_labels().map(|()| spec)
    }

    /// Refuses a name or a description that is too long.
    pub fn check_labels(&self) -> Result<(), ToolError> {
        limits::NETWORK_NAME.check(self.name.len())?;
        limits::DESCRIPTION.check(self.description.len())
    }

    /// Checks a spec that was read from a file against the rules that the tools keep.
    pub fn check(&self) -> Result<(), ToolError> {
        self.check_labels()?;
        limits::NODES.check(self.nodes.len())?;
        limits::DAEMONS.check(self.daemons().count())?;
        limits::PLACES.check(self.places.len())?;
        if let Some(snapshot) = &self.restoring_from {
            check_name("snapshot", snapshot)?;
        }
        self.traffic.iter().try_for_each(SteadyTraffic::check)?;
        let mut names = HashSet::new();
        let mut keys = HashSet::new();
        for node in &self.nodes {
            check_name("node", &node.name)?;
            self.check_hosting(node)?;
            if !names.insert(&node.name) || !keys.insert(node.key()) {
                return Err(ToolError::validation(format!("{} is listed twice.", node.name)));
            }
            if node.kind() != Kind::Bitcoin {
                self.backend_of(node)?;
            }
        }
        Ok(())
    }

    /// Refuses a node that this network cannot run. Docker runs only daemons, and the bitcoin
    /// nodes and ldk nodes that run inside Hawser cannot share a network with a real bitcoind.
    fn check_hosting(&self, node: &NodeSpec) -> Result<(), ToolError> {
        use Implementation::{Bitcoind, Btcd, Ldk};
        let is_first = || self.of_kind(Kind::Bitcoin).next().is_none();
        let is_possible = match node.implementation {
            Btcd => false,
            Ldk => !node.is_daemon() && self.has_built_in_chain(),
            Bitcoind if node.is_daemon() => is_first() || !self.has_built_in_chain(),
            Bitcoind => self.has_built_in_chain(),
            _ => node.is_daemon(),
        };
        if !is_possible {
            let NodeSpec { name, implementation, .. } = node;
            let message = format!("{name} ({implementation}) cannot run in this network.");
            return Err(ToolError::validation(message));
        }
        // Some file systems would give the two one folder.
        let is_twin =
            |it: &&NodeSpec| it.name != node.name && it.name.eq_ignore_ascii_case(&node.name);
        if node.is_daemon()
            && let Some(twin) = self.daemons().find(is_twin)
        {
            let message = format!("{} and {} differ only in case.", node.name, twin.name);
            return Err(ToolError::validation(message));
        }
        node.daemon.as_ref().map_or(Ok(()), Daemon::check)
    }

    /// Whether its chain runs inside Hawser, and not in real bitcoinds. The first bitcoin node
    /// that is added settles that.
    pub fn has_built_in_chain(&self) -> bool {
        self.launcher == LauncherKind::Process
            && self.of_kind(Kind::Bitcoin).next().is_none_or(|first| !first.is_daemon())
    }

    /// The oldest version of the saved format that can describe it. Version 2 adds bitcoind and
    /// Eclair as processes.
    pub fn format(&self) -> u32 {
        use Implementation::{Bitcoind, Eclair};
        let is_newer = |node: &NodeSpec| matches!(node.implementation, Bitcoind | Eclair);
        if self.launcher == LauncherKind::Process && self.daemons().any(is_newer) { 2 } else { 1 }
    }

    /// The nodes that are programs of their own.
    pub fn daemons(&self) -> impl Iterator<Item = &NodeSpec> + Clone {
        self.nodes.iter().filter(|node| node.is_daemon())
    }

    /// The nodes of `kind` that run inside Hawser.
    pub fn embedded(&self, kind: Kind) -> impl Iterator<Item = &NodeSpec> + Clone {
        self.of_kind(kind).filter(|node| !node.is_daemon())
    }

    /// Whether its tools must talk to other programs.
    pub fn needs_drivers(&self) -> bool {
        self.launcher == LauncherKind::Docker || self.daemons().next().is_some()
    }

    /// The node with this key, whatever it is called now.
    pub fn with_key(&self, key: Key) -> Option<&NodeSpec> {
        self.nodes.iter().find(|node| node.key() == key)
    }

    /// The bitcoin node of a Lightning node, or the LND of a tapd.
    pub fn backend_of(&self, node: &NodeSpec) -> Result<&NodeSpec, ToolError> {
        let kind = if node.kind() == Kind::Tap { Kind::Lightning } else { Kind::Bitcoin };
        self.find(Some(kind), node.backend.as_deref().unwrap_or_default())
    }

    /// The nodes whose backend is `name`.
    pub fn users_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a NodeSpec> {
        self.nodes.iter().filter(move |node| node.backend.as_deref() == Some(name))
    }

    /// The nodes of `kind`, running or not.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &NodeSpec> + Clone {
        self.nodes.iter().filter(move |node| node.kind() == kind)
    }

    /// The node called `name`, of `kind` if one is given.
    pub fn find(&self, kind: Option<Kind>, name: &str) -> Result<&NodeSpec, ToolError> {
        let candidates =
            self.nodes.iter().filter(|node| kind.is_none_or(|kind| node.kind() == kind));
        candidates.clone().find(|node| node.name == name).ok_or_else(|| {
            let what = match kind {
                Some(Kind::Bitcoin) => "bitcoin node",
                Some(Kind::Lightning) => "Lightning node",
                Some(Kind::Tap) => "tapd node",
                None => "node",
            };
            let known = candidates.map(|node| node.name.as_str());
            ToolError::new(ErrorCode::NotFound, suggest::unknown(what, name, known))
        })
    }

    /// The running node called `name`.
    pub fn running(&self, kind: Option<Kind>, name: &str) -> Result<&NodeSpec, ToolError> {
        let node = self.find(kind, name)?;
        let refuse = |state: &str, hint: &str| {
            Err(ToolError::invalid_state(format!("{name} {state}")).hint(hint))
        };
        match (node.status, self.status) {
            (Status::Started, _) => Ok(node),
            (Status::Starting, _) => {
                refuse("is still starting.", "list_networks shows when it runs.")
            }
            (Status::Error, _) => {
                let cause = node.daemon.as_ref().and_then(|daemon| daemon.error.as_deref());
                refuse(&format!("is down. {}", cause.unwrap_or_default()), START_IT)
            }
            (_, Status::Stopped) => {
                refuse("is stopped, as is its network.", "Start it with start_network.")
            }
            _ => refuse("is stopped.", START_IT),
        }
    }

    /// The running bitcoin node that was asked for, or else the first.
    pub fn miner(&self, name: Option<&str>) -> Result<&NodeSpec, ToolError> {
        let first = self.default_miner().or(self.of_kind(Kind::Bitcoin).next());
        let name = name.or(first.map(|node| node.name.as_str())).ok_or_else(|| {
            ToolError::invalid_state("The network has no bitcoin node.")
                .hint("Add a bitcoind node with add_node.")
        })?;
        self.running(Some(Kind::Bitcoin), name)
    }

    /// Adds a node under the next free id. It runs if the network does.
    pub fn add(&mut self, new_node: NewNode) -> Result<&NodeSpec, ToolError> {
        limits::NODES.check(self.nodes.len() + 1)?;
        let NewNode { implementation, daemon, name } = new_node;
        if daemon.is_some() {
            limits::DAEMONS.check(self.daemons().count() + 1)?;
        }
        let last_id = self.of_kind(implementation.kind()).map(|other| other.id).max();
        let mut node = NodeSpec {
            id: last_id.map_or(0, |id| id.saturating_add(1)),
            name: String::new(),
            implementation,
            status: Status::Stopped,
            backend: None,
            ports: Ports::default(),
            daemon,
        };
        node.set_status(self.status);
        if node.kind() != Kind::Bitcoin {
            node.backend = Some(self.backend_for(&node)?.name.clone());
        }
        node.name = name.unwrap_or_else(|| names::free_name(&node, &self.nodes));
        self.check_hosting(&node)?;
        self.nodes.push(node);
        Ok(&self.nodes[self.nodes.len() - 1])
    }

    /// Chooses a new node's backend. Lightning nodes take the bitcoin nodes in rotation, and a tapd
    /// the first LND that has none.
    fn backend_for(&self, node: &NodeSpec) -> Result<&NodeSpec, ToolError> {
        let is_tap = node.kind() == Kind::Tap;
        let is_candidate = |other: &&NodeSpec| match other.implementation {
            Implementation::Lnd => is_tap && self.users_of(&other.name).next().is_none(),
            Implementation::Bitcoind => !is_tap,
            _ => false,
        };
        let mut candidates = self.nodes.iter().filter(is_candidate);
        let fit: Vec<_> = candidates.clone().filter(|it| node.check_backend(it).is_ok()).collect();
        let index = if is_tap { 0 } else { node.id as usize % fit.len().max(1) };
        fit.get(index).copied().ok_or_else(|| {
            match candidates.find_map(|other| node.check_backend(other).err()) {
                Some(mismatch) => mismatch,
                None if is_tap => ToolError::validation("Each tapd needs an LND node of its own.")
                    .hint("Add a node whose implementation is LND."),
                None => {
                    ToolError::validation("A Lightning node needs a bitcoind node in its network.")
                        .hint("Add a node whose implementation is bitcoind.")
                }
            }
        })
    }

    /// Removes the node called `name`, with what refers to its id, which a later node may get.
    pub fn remove(&mut self, name: &str) {
        self.places.remove(name);
        let removed = self.nodes.extract_if(.., |node| node.name == name).next();
        let Some(NodeSpec { id, .. }) = removed.filter(|it| it.kind() == Kind::Lightning) else {
            return;
        };
        self.cut_links.retain(|ends| !ends.contains(&id));
        for daemon in self.nodes.iter_mut().filter_map(|node| node.daemon.as_mut()) {
            daemon.ldk_peers.remove(&id);
        }
    }

    /// Renames a node, wherever its name is kept.
    pub fn rename(&mut self, old: &str, new: &str) {
        self.update(old, |node| new.clone_into(&mut node.name));
        self.repoint(old, new);
        if let Some(place) = self.places.remove(old) {
            self.places.insert(new.to_owned(), place);
        }
    }

    /// Whether two Lightning daemons are kept apart.
    pub fn is_link_cut(&self, one: &NodeSpec, other: &NodeSpec) -> bool {
        self.cut_links.contains(&link(one.id, other.id))
    }

    /// Keeps the two Lightning daemons with these ids apart, or stops doing so.
    pub fn set_link_cut(&mut self, [one, other]: [u32; 2], is_cut: bool) {
        if is_cut {
            self.cut_links.insert(link(one, other));
        } else {
            self.cut_links.remove(&link(one, other));
        }
    }

    /// Has the daemons listen on every interface, restarting those that do not yet.
    pub fn expose(&mut self) {
        if !std::mem::replace(&mut self.is_exposed, true) {
            self.nodes.iter_mut().for_each(NodeSpec::relaunch);
        }
    }

    /// Points the nodes that use the backend `old` at `new`.
    pub fn repoint(&mut self, old: &str, new: &str) {
        let backends = self.nodes.iter_mut().filter_map(|node| node.backend.as_mut());
        backends.filter(|backend| *backend == old).for_each(|backend| *backend = new.to_owned());
    }

    /// Applies `change` to the node called `name`, if there is one.
    pub fn update(&mut self, name: &str, change: impl FnOnce(&mut NodeSpec)) {
        self.nodes.iter_mut().find(|node| node.name == name).map(change);
    }

    /// Gives each node the ports that it has in `other`. One that is not there has none, unless
    /// it is a daemon: that keeps its own for as long as they are free, since its asset addresses
    /// name one.
    pub fn take_ports_from(&mut self, other: Option<&Self>) {
        let others = other.iter().flat_map(|other| &other.nodes);
        let others: HashMap<_, _> = others.map(|node| (node.key(), node)).collect();
        for node in &mut self.nodes {
            let same = others.get(&node.key());
            match same.filter(|same| same.implementation == node.implementation) {
                Some(same) => node.ports = same.ports.clone(),
                None if node.is_daemon() => node.ports.pinned.clear(),
                None => node.ports = Ports::default(),
            }
        }
    }

    /// Starts or stops the network with all its nodes. Stopping ends auto-mining, traffic and exposure.
    pub fn set_status(&mut self, status: Status) {
        self.status = status;
        self.nodes.iter_mut().for_each(|node| node.set_status(status));
        if status == Status::Stopped {
            self.auto_mine_seconds = 0;
            self.traffic = None;
            self.is_exposed = false;
        }
    }

    /// Whether the network, or any one node of it, is started.
    pub fn is_running(&self) -> bool {
        self.status == Status::Started
            || self.nodes.iter().any(|node| node.status != Status::Stopped)
    }

    /// The first bitcoin node that is running.
    pub fn default_miner(&self) -> Option<&NodeSpec> {
        self.of_kind(Kind::Bitcoin).find(|node| node.is_running())
    }

    /// The payments to send between calls, if two Lightning nodes run to send them.
    pub fn steady_traffic(&self) -> Option<&SteadyTraffic> {
        let mut running = self.of_kind(Kind::Lightning).filter(|node| node.is_running());
        self.traffic.as_ref().filter(|_| running.nth(1).is_some())
    }

    /// Seconds between automatic blocks, if any are being mined.
    pub fn auto_mine_period(&self) -> Option<u32> {
        Some(self.auto_mine_seconds)
            .filter(|seconds| *seconds > 0 && self.default_miner().is_some())
    }
}
