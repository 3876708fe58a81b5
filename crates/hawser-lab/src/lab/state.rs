//! A network in memory, its layout and its engine, and the steps that several tools share.

use hawser_core::{Call, ErrorCode, Progress, ToolError};
use hawser_regtest::{Change, Error, Network, Records};

use crate::daemons::assign_ports;
use crate::errors::Failure;
use crate::ports::peers::Links;
use crate::store::{Unreadable, puts};
use hawser_nodes::spec::{Kind, NetworkSpec, NewNode, NodeSpec, Status};

const SPEC_KEY: &str = "layout";
/// Few enough that a cancellation is soon heard.
const BLOCKS_PER_STEP: u32 = 100;
pub(crate) use hawser_nodes::CONFIRMATIONS;

pub(crate) struct State {
    pub(crate) spec: NetworkSpec,
    pub(crate) engine: Network,
    pub(crate) links: Links,
    saved_spec: Option<NetworkSpec>,
    /// What must be written before the engine's own changes apply.
    unsaved: Vec<Change>,
}

/// Counts one call's steps for its caller, and hears it cancel.
#[derive(Default)]
pub(crate) struct ProgressTracker {
    call: Call,
    done: u64,
    total: u64,
}

impl ProgressTracker {
    pub(crate) fn new(call: Call) -> Self {
        Self { call, ..Self::default() }
    }

    /// A call that is cancelled with this one, and whose progress nobody hears.
    pub(crate) fn quiet_call(&self) -> Call {
        self.call.clone().on_progress(drop)
    }

    pub(crate) fn add_steps(&mut self, steps: u64) {
        self.total += steps;
    }

    pub(crate) fn advance(&mut self, steps: u64, message: &str) -> Result<(), ToolError> {
        if self.call.is_cancelled() {
            return Err(cancelled());
        }
        self.done += steps;
        self.call.report(Progress { done: self.done, total: self.total, message: message.into() });
        Ok(())
    }
}

/// `what` starts a sentence.
pub(crate) fn only_for_ldk(what: &str, node: &NodeSpec) -> ToolError {
    let (name, implementation) = (&node.name, node.implementation);
    ToolError::invalid_state(format!(
        "{what} works only on ldk nodes, and {name} is {implementation}."
    ))
    .hint("Use an ldk node, or the daemon's own API: its record has the ports and credentials.")
}

pub(crate) fn cancelled() -> ToolError {
    ToolError::new(ErrorCode::Cancelled, "The call was cancelled, and changed nothing.")
}

pub(super) fn spec_record(spec: &NetworkSpec) -> Change {
    // A plain struct always serialises.
    Change::Put(SPEC_KEY.into(), serde_json::to_vec(spec).unwrap_or_default())
}

pub(super) fn unusable_copy(problem: Unreadable) -> ToolError {
    ToolError::invalid_state(match problem {
        Unreadable::Newer(format) => format!("That copy has format {format}, from a newer Hawser."),
        Unreadable::Damaged(cause) | Unreadable::Unavailable(cause) => {
            format!("That copy cannot be used: {cause}")
        }
    })
}

pub(super) fn read_spec(records: &Records) -> Result<NetworkSpec, Unreadable> {
    let damaged = |cause: String| Unreadable::Damaged(format!("its layout is not valid: {cause}"));
    let bytes = records.get(SPEC_KEY).ok_or_else(|| damaged("it is missing".into()))?;
    let spec: NetworkSpec =
        serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
    spec.check().map_err(|error| damaged(error.message))?;
    Ok(spec)
}

impl State {
    pub(crate) fn new(spec: NetworkSpec) -> Self {
        Self {
            spec,
            engine: Network::new(),
            links: Links::default(),
            saved_spec: None,
            unsaved: Vec::new(),
        }
    }

    /// The saved network, with the engine's nodes not yet started.
    pub(crate) fn restore(records: &Records) -> Result<Self, Unreadable> {
        let engine = Network::restore(records).map_err(|error| match error {
            Error::NewerFormat(format) => Unreadable::Newer(format),
            other => Unreadable::Damaged(other.to_string()),
        })?;
        let spec = read_spec(records)?;
        let names = |kind| spec.embedded(kind).map(|node| node.name.as_str());
        if !engine.miner_names().eq(names(Kind::Bitcoin))
            || !engine.node_names().eq(names(Kind::Lightning))
        {
            return Err(Unreadable::Damaged("its layout and its nodes disagree".into()));
        }
        Ok(Self {
            saved_spec: Some(spec.clone()),
            spec,
            engine,
            links: Links::default(),
            unsaved: Vec::new(),
        })
    }

    /// Becomes the network that `records` describe, with its present name and ports.
    pub(crate) fn replace_with(&mut self, records: Records) -> Result<(), Failure> {
        let mut restored = super::restore(&records).map_err(unusable_copy)?;
        restored.spec.name.clone_from(&self.spec.name);
        restored.spec.description.clone_from(&self.spec.description);
        restored.spec.take_ports_from(Some(&self.spec));
        restored.unsaved =
            [Change::RemovePrefix(String::new())].into_iter().chain(puts(records)).collect();
        *self = restored;
        self.align()
    }

    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = std::mem::take(&mut self.unsaved);
        changes.extend(self.engine.take_changes());
        if self.saved_spec.as_ref() != Some(&self.spec) {
            changes.push(spec_record(&self.spec));
            self.saved_spec = Some(self.spec.clone());
        }
        changes
    }

    /// Adds a node to the spec and the engine. [`align`](Self::align) then gives it its status.
    pub(crate) fn add_node(&mut self, new_node: NewNode) -> Result<NodeSpec, Failure> {
        let node = self.spec.add(new_node)?.clone();
        match node.kind() {
            _ if node.is_daemon() => assign_ports(&mut self.spec, node.key())?,
            Kind::Bitcoin => self.engine.add_miner(&node.name)?,
            _ => self.engine.add_node(&node.name)?,
        }
        Ok(node)
    }

    /// Makes the engine's nodes run, and reach the chain, as the spec says.
    pub(crate) fn align(&mut self) -> Result<(), Failure> {
        let Self { spec, engine, .. } = self;
        for node in spec.embedded(Kind::Lightning) {
            engine.set_chain_access(&node.name, spec.backend_of(node)?.is_running())?;
            match (engine.is_running(&node.name)?, node.status) {
                (false, Status::Started) => engine.start_node(&node.name)?,
                (true, Status::Stopped) => engine.stop_node(&node.name)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// The running node called `name`.
    pub(crate) fn running(&self, kind: Option<Kind>, name: &str) -> Result<&NodeSpec, ToolError> {
        self.spec.running(kind, name)
    }

    /// `name`, if it is that of a running ldk node.
    pub(crate) fn lightning_node<'a>(&self, name: &'a str) -> Result<&'a str, ToolError> {
        self.ldk_node(name)?;
        self.running(Some(Kind::Lightning), name).map(|_| name)
    }

    /// The ldk node called `name`, running or not.
    pub(crate) fn ldk_node(&self, name: &str) -> Result<&NodeSpec, ToolError> {
        let node = self.spec.find(Some(Kind::Lightning), name)?;
        if node.is_daemon() { Err(only_for_ldk("This", node)) } else { Ok(node) }
    }

    /// Confirms what a Lightning node has broadcast, on its own backend.
    pub(crate) fn confirm_for(
        &mut self,
        node: &str,
        tracker: &mut ProgressTracker,
    ) -> Result<(), Failure> {
        let miner = self.miner(self.spec.find(None, node)?.backend.as_deref())?;
        self.mine(&miner, CONFIRMATIONS, tracker)
    }

    /// The name of the running bitcoin node that was asked for, or else of the first.
    pub(crate) fn miner(&self, name: Option<&str>) -> Result<String, ToolError> {
        Ok(self.spec.miner(name)?.name.clone())
    }

    pub(crate) fn mine(
        &mut self,
        miner: &str,
        blocks: u32,
        tracker: &mut ProgressTracker,
    ) -> Result<(), Failure> {
        tracker.add_steps(blocks.into());
        for mined in (0..blocks).step_by(BLOCKS_PER_STEP as usize) {
            let step = BLOCKS_PER_STEP.min(blocks - mined);
            self.engine.mine(miner, step)?;
            tracker.advance(step.into(), "Mining")?;
        }
        Ok(())
    }

    /// Sends from a bitcoin node, first mining the fewest blocks that let it. Returns the txid.
    pub(crate) fn send(
        &mut self,
        miner: &str,
        address: &str,
        sats: u64,
        tracker: &mut ProgressTracker,
    ) -> Result<String, Failure> {
        Network::check_recipient(address, sats)?;
        let blocks = self.engine.blocks_to_afford(miner, sats)?;
        self.mine(miner, blocks, tracker)?;
        Ok(self.engine.send(miner, address, sats)?)
    }

    /// The first running bitcoin node that has `sats`, or can mine them.
    pub(crate) fn sponsor(&mut self, sats: u64) -> Result<String, Failure> {
        let first = self.miner(None)?;
        let Self { spec, engine, .. } = self;
        let mut running = spec.of_kind(Kind::Bitcoin).filter(|node| node.is_running());
        match running.find(|node| engine.blocks_to_afford(&node.name, sats).is_ok()) {
            Some(node) => Ok(node.name.clone()),
            None => Ok(engine.blocks_to_afford(&first, sats).map(|_| first)?),
        }
    }

    /// Gives a Lightning node confirmed coins. Returns the txid.
    pub(crate) fn deposit(
        &mut self,
        node: &str,
        sats: u64,
        tracker: &mut ProgressTracker,
    ) -> Result<String, Failure> {
        if !self.engine.node_info(node)?.is_synced {
            return Err(Error::NoChainAccess(node.to_owned()).into());
        }
        let (miner, address) = (self.sponsor(sats)?, self.engine.new_address(node)?);
        let txid = self.send(&miner, &address, sats, tracker)?;
        self.mine(&miner, CONFIRMATIONS, tracker)?;
        Ok(txid)
    }
}
