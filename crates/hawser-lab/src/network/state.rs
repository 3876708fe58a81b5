//! A network in memory: its spec, its engine, and the engine's connections to the outside.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hawser_core::ToolError;
use hawser_nodes::launcher::assign_ports;
use hawser_nodes::spec::{Kind, NetworkSpec, NewNode, NodeSpec};
use hawser_regtest::detail::NodeStatus;
use hawser_regtest::{Change, Error, Network, NetworkOptions, OutsideNode, Records};

use super::going_back::Baseline;
use super::ports::peers::Links;
use crate::errors::StepError;
use crate::progress::ProgressTracker;
use crate::store::{SPEC_KEY, Unreadable, check_format, format_of_spec};

/// Few enough that a cancellation is soon noticed.
const NODES_PER_STEP: usize = 200;

pub(crate) struct State {
    /// Shared with whoever reads it. Change it through [`spec_mut`](Self::spec_mut).
    pub(crate) spec: Arc<NetworkSpec>,
    pub(crate) engine: Network,
    pub(crate) links: Links,
    pub(super) saved_spec: Option<Arc<NetworkSpec>>,
    /// Changes that are not yet written, and that come before any that the engine still has.
    pub(super) unsaved: Vec<Change>,
    pub(super) baseline: Option<Baseline>,
}

/// The record that stores `spec`.
pub(crate) fn spec_record(spec: &NetworkSpec) -> Change {
    #[derive(serde::Serialize)]
    struct Versioned<'a> {
        format: u32,
        #[serde(flatten)]
        spec: &'a NetworkSpec,
    }
    let record = Versioned { format: spec.format(), spec };
    // A plain struct always serialises.
    Change::Put(SPEC_KEY.into(), serde_json::to_vec(&record).unwrap_or_default())
}

/// The spec among a network's records, once it has been found valid.
pub(crate) fn read_spec(records: &Records) -> Result<NetworkSpec, Unreadable> {
    let damaged = |cause: String| Unreadable::Damaged(format!("its layout is not valid: {cause}"));
    let bytes = records.get(SPEC_KEY).ok_or_else(|| damaged("it is missing".into()))?;
    check_format(format_of_spec(bytes))?;
    let spec: NetworkSpec =
        serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
    spec.check().map_err(|error| damaged(error.message))?;
    Ok(spec)
}

/// The error for a snapshot whose records cannot be restored.
pub(crate) fn unusable_copy(problem: Unreadable) -> ToolError {
    ToolError::invalid_state(match problem {
        Unreadable::Newer(format) => format!("That copy has format {format}, from a newer Hawser."),
        Unreadable::Damaged(cause) | Unreadable::Unavailable(cause) => {
            format!("That copy cannot be used: {cause}")
        }
    })
}

impl State {
    /// A network with no blocks yet. With a `seed`, its built-in nodes' keys follow from that.
    pub(crate) fn new(spec: NetworkSpec, seed: Option<u64>) -> Self {
        let options = seed.into_iter().fold(NetworkOptions::default(), NetworkOptions::seed);
        Self {
            spec: Arc::new(spec),
            engine: Network::with_options(options),
            links: Links::default(),
            saved_spec: None,
            unsaved: Vec::new(),
            baseline: None,
        }
    }

    /// The network that `records` describe, with the engine's nodes not yet started. Every script
    /// and every node is checked, as records from elsewhere need.
    pub(crate) fn restore(records: &Records) -> Result<Self, Unreadable> {
        Self::assemble(read_spec(records), || Network::restore(records))
    }

    /// As [`restore`](Self::restore), for records that this home has saved. A node is read only
    /// when a call needs it.
    pub(crate) fn open(records: Records) -> Result<Self, Unreadable> {
        Self::assemble(read_spec(&records), || Network::open(records))
    }

    fn assemble(
        spec: Result<NetworkSpec, Unreadable>,
        read_engine: impl FnOnce() -> Result<Network, Error>,
    ) -> Result<Self, Unreadable> {
        // LDK asserts what it expects of saved state, so state that it cannot accept may panic.
        let restored = catch_unwind(AssertUnwindSafe(read_engine))
            .map_err(|_| Unreadable::Damaged("a node's state is not valid".into()))?;
        let engine = restored.map_err(|error| match error {
            Error::NewerFormat(format) => Unreadable::Newer(format),
            other => Unreadable::Damaged(other.to_string()),
        })?;
        let spec = Arc::new(spec?);
        let names = |kind| spec.embedded(kind).map(|node| node.name.as_str());
        if !engine.miner_names().eq(names(Kind::Bitcoin))
            || !engine.node_names().eq(names(Kind::Lightning))
        {
            return Err(Unreadable::Damaged("its layout and its nodes disagree".into()));
        }
        let saved_spec = Some(spec.clone());
        Ok(Self {
            spec,
            engine,
            links: Links::default(),
            saved_spec,
            unsaved: Vec::new(),
            baseline: None,
        })
    }

    pub(crate) fn spec_mut(&mut self) -> &mut NetworkSpec {
        Arc::make_mut(&mut self.spec)
    }

    /// Starts the nodes of a network that has just been read, in whole or in part.
    pub(crate) fn resume(&mut self) -> Result<(), StepError> {
        self.apply_spec()?;
        self.engine.discard_reconnections();
        Ok(())
    }

    /// Whether anything differs from what was last saved.
    pub(crate) fn has_changes(&mut self) -> bool {
        self.unsaved = self.take_changes();
        !self.unsaved.is_empty()
    }

    /// Has the wallets of each built-in bitcoin node that was started since the last save follow.
    fn restart_wallets(&mut self) {
        let saved = self.saved_spec.as_ref().filter(|saved| !Arc::ptr_eq(saved, &self.spec));
        let Some(saved) = saved else { return };
        for node in self.spec.embedded(Kind::Bitcoin).filter(|node| node.is_running()) {
            if saved.embedded(Kind::Bitcoin).any(|it| it.key() == node.key() && !it.is_running()) {
                self.engine.restart_served_wallets(&node.name);
            }
        }
    }

    /// What must be written to bring the saved network up to date.
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        self.restart_wallets();
        let mut changes = std::mem::take(&mut self.unsaved);
        let of_engine = self.engine.take_changes();
        self.baseline = self.baseline.take().and_then(|baseline| baseline.with(&of_engine));
        changes.extend(of_engine);
        let saved = self.saved_spec.replace(self.spec.clone());
        if !saved.is_some_and(|saved| Arc::ptr_eq(&saved, &self.spec) || saved == self.spec) {
            changes.push(spec_record(&self.spec));
        }
        changes
    }

    /// The engine's records of a network that has never been saved, a few nodes' at a time. The
    /// caller saves the spec.
    pub(crate) fn drain_first_records(&mut self) -> impl Iterator<Item = Change> {
        self.saved_spec = Some(self.spec.clone());
        self.engine.drain_changes()
    }

    /// Adds a node to the spec and the engine. [`apply_spec`](Self::apply_spec) then starts it.
    pub(crate) fn add_node(&mut self, new_node: NewNode) -> Result<NodeSpec, StepError> {
        let node = self.list_node(new_node)?;
        self.create_listed_nodes(&ProgressTracker::default())?;
        Ok(node)
    }

    /// As [`add_node`](Self::add_node), but leaves a built-in Lightning node to
    /// [`create_listed_nodes`](Self::create_listed_nodes), which makes many on every core.
    pub(crate) fn list_node(&mut self, new_node: NewNode) -> Result<NodeSpec, StepError> {
        let offset = self.engine.time_offset_seconds();
        if new_node.daemon.is_some() && offset > 0 {
            let message = format!(
                "The network's clock is {offset} seconds ahead, and a daemon keeps the system's time."
            );
            let hint = "Add it to another network, or restore a snapshot from before advance_time.";
            return Err(ToolError::invalid_state(message).hint(hint).into());
        }
        if new_node.daemon.is_some() && self.engine.mock_time().is_some() {
            let message = "The network's clock is stopped, and a daemon keeps the system's time.";
            let hint = "Call setmocktime 0 on a bitcoin node's JSON-RPC port.";
            return Err(ToolError::invalid_state(message).hint(hint).into());
        }
        let node = self.spec_mut().add(new_node)?.clone();
        match node.kind() {
            _ if node.is_daemon() => assign_ports(self.spec_mut(), node.key())?,
            Kind::Bitcoin => self.engine.add_miner(&node.name)?,
            _ => {}
        }
        Ok(self.spec.nodes.last().cloned().unwrap_or(node))
    }

    /// Makes the built-in Lightning nodes that only the spec has so far.
    pub(crate) fn create_listed_nodes(
        &mut self,
        progress: &ProgressTracker,
    ) -> Result<(), StepError> {
        let listed = self.spec.embedded(Kind::Lightning).skip(self.engine.node_names().count());
        let names: Vec<_> = listed.map(|node| node.name.as_str()).collect();
        progress.add_steps(names.len() as u64);
        for some in names.chunks(NODES_PER_STEP) {
            self.engine.add_nodes(some)?;
            progress.advance(some.len() as u64, "Creating nodes")?;
        }
        Ok(())
    }

    /// Makes the built-in nodes run, and reach the chain, as the spec says.
    pub(crate) fn apply_spec(&mut self) -> Result<(), StepError> {
        self.describe_daemons_to_engine()?;
        let Self { spec, engine, .. } = self;
        let statuses = spec.embedded(Kind::Lightning).map(|node| {
            let has_chain_access = spec.backend_of(node)?.is_running();
            Ok(NodeStatus { name: &node.name, is_running: node.is_running(), has_chain_access })
        });
        Ok(engine.set_statuses(statuses.collect::<Result<Vec<_>, ToolError>>()?)?)
    }

    /// Gives the engine the daemons' names and statuses, for its routes, records and errors.
    pub(super) fn describe_daemons_to_engine(&mut self) -> Result<(), StepError> {
        let daemons = self.spec.daemons().filter_map(|node| {
            let pubkey = node.pubkey()?.to_owned();
            Some(OutsideNode { name: node.name.clone(), pubkey, is_running: node.is_running() })
        });
        Ok(self.engine.set_outside_nodes(daemons.collect())?)
    }

    /// A Lightning node's public key. A daemon has none until it has run.
    pub(crate) fn pubkey_of(&self, node: &NodeSpec) -> Option<String> {
        match node.is_daemon() {
            true => node.pubkey().map(str::to_owned),
            false => self.engine.pubkey(&node.name).ok(),
        }
    }

    /// Refuses to copy or roll back a network that has a channel with a node outside the lab. An
    /// older copy of such a channel is a revoked state, and using it forfeits the channel's funds.
    pub(crate) fn check_can_be_copied(&self) -> Result<(), ToolError> {
        let daemons: Vec<_> = self.spec.daemons().filter_map(NodeSpec::pubkey).collect();
        let points = self.engine.outside_channels(&daemons);
        if points.is_empty() {
            return Ok(());
        }
        Err(outside_channels_error(points))
    }
}

/// The error for copying a network that has these channels with nodes outside the lab.
pub(crate) fn outside_channels_error(points: Vec<String>) -> ToolError {
    ToolError::invalid_state(
        "The network has a channel with an outside peer, so it cannot be copied or rolled back.",
    )
    .hint("Close the channel, and mine until list_channels no longer shows it.")
    .detail("channelPoints", points)
}
