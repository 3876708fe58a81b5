//! One saved network: its folder, its state in memory, and the transactions that change both.

pub(crate) mod drafts;
pub(crate) mod footprint;
mod going_back;
mod lifecycle;
pub(crate) mod ports;
pub(crate) mod refusals;
mod snapshots;
mod state;
pub(crate) mod tally;
mod transaction;
pub(crate) mod view;
pub(crate) mod volumes;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hawser_core::{Call, ErrorCode, ToolError};
use hawser_nodes::launcher::docker::Docker;
use hawser_nodes::launcher::process::Processes;
use hawser_nodes::launcher::{Launcher, Programs};
use hawser_nodes::spec::{LauncherKind, NetworkSpec};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

pub(crate) use self::lifecycle::{LifecycleGuard, LifecycleLock};
use self::ports::{NodeForApps, Servers};
use self::refusals::Refusals;
pub(crate) use self::state::{
    State, outside_channels_error, read_spec, spec_record, unusable_copy,
};
use self::tally::Tally;
pub(crate) use self::transaction::NetworkTxn;
use self::view::NetworkView;
use crate::errors::{cancelled, file_error};
use crate::store::{Store, Unreadable};

/// Starts the name of a folder on its way in or out. One that a crash left behind is removed.
pub(crate) const SCRATCH_PREFIX: &str = ".scratch-";

/// A file in the folder of a scenario's network, for as long as its steps run.
pub(crate) const TEMPORARY_MARK: &str = "temporary";

/// The spec as last committed, or why it cannot be read.
pub(crate) type Summary = Result<Arc<NetworkSpec>, ToolError>;

/// Where a network's state is between transactions.
pub(crate) enum LoadState {
    OnDisk,
    InMemory(Box<(Store, State)>),
    /// Deleted, or closed with the lab.
    Gone,
}

/// Exclusive access to a network's state.
pub(crate) type NetworkLock = OwnedMutexGuard<LoadState>;

/// A network of the lab, for as long as the lab runs.
pub(crate) struct SavedNetwork {
    pub(crate) id: u32,
    pub(crate) folder: PathBuf,
    pub(crate) programs: Programs,
    pub(crate) servers: Servers,
    pub(crate) lifecycle: LifecycleLock,
    /// Held by a call that spends on chain and mines, so that two do not choose the same coins.
    pub(crate) onchain_spending: Arc<Mutex<()>>,
    /// Has a receiver for each call that is paying now.
    pub(crate) payers: watch::Sender<()>,
    /// How many snapshots have been restored since the lab started. It changes under the lock.
    pub(crate) restores: AtomicU64,
    /// What has come of the steady traffic since it was set, or since a restore or the lab's start.
    pub(crate) steady_traffic: parking_lot::Mutex<Tally>,
    /// The payments that it has refused since a restore or the lab's start.
    pub(crate) refusals: parking_lot::Mutex<Refusals>,
    processes: Arc<Processes>,
    docker: Arc<Docker>,
    /// Kept outside the lock, so that listing never waits for a busy network.
    summary: watch::Sender<Summary>,
    /// Signalled by each transaction that changed something.
    changes: watch::Sender<()>,
    load_state: Arc<Mutex<LoadState>>,
}

impl SavedNetwork {
    pub(crate) fn new(
        id: u32,
        folder: PathBuf,
        summary: Summary,
        programs: Programs,
        node_for_apps: NodeForApps,
    ) -> Self {
        Self {
            id,
            folder,
            programs,
            servers: Servers::new(node_for_apps),
            lifecycle: LifecycleLock::default(),
            onchain_spending: Arc::default(),
            payers: watch::Sender::new(()),
            restores: AtomicU64::new(0),
            steady_traffic: Default::default(),
            refusals: Default::default(),
            processes: Arc::default(),
            docker: Arc::default(),
            summary: watch::Sender::new(summary),
            changes: watch::Sender::new(()),
            load_state: Arc::new(Mutex::new(LoadState::OnDisk)),
        }
    }

    /// Verifies the network's file and reads its spec. The engine waits for the first call.
    pub(crate) fn discover(
        id: u32,
        folder: PathBuf,
        programs: Programs,
        node_for_apps: NodeForApps,
    ) -> Self {
        let spec = Store::open(&folder).and_then(|(_, records)| read_spec(&records));
        let summary = spec.map(Arc::new).map_err(|problem| problem.report(&folder));
        Self::new(id, folder, summary, programs, node_for_apps)
    }

    /// The spec as last committed.
    pub(crate) fn spec(&self) -> Summary {
        self.summary.borrow().clone()
    }

    /// What `read` finds in the last committed spec, if that is readable.
    pub(crate) fn peek<T>(&self, read: impl FnOnce(&NetworkSpec) -> T) -> Option<T> {
        self.summary.borrow().as_deref().ok().map(read)
    }

    /// Signals each commit of a changed spec.
    pub(crate) fn watch_spec(&self) -> watch::Receiver<Summary> {
        self.summary.subscribe()
    }

    /// Signals each transaction that changed something.
    pub(crate) fn watch_changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// The network as last committed, with its nodes from `node_offset` on.
    pub(crate) fn view(&self, node_offset: usize) -> NetworkView {
        match self.spec() {
            Ok(spec) => self.view_of(&spec, node_offset),
            Err(error) => NetworkView::unreadable(self.id, &self.folder, &error),
        }
    }

    /// The network as `spec` describes it, with its nodes from `node_offset` on.
    pub(crate) fn view_of(&self, spec: &NetworkSpec, node_offset: usize) -> NetworkView {
        NetworkView::new(self.id, &self.folder, spec, node_offset, self.servers.blocked())
    }

    pub(crate) fn launcher(&self, kind: LauncherKind) -> Arc<dyn Launcher> {
        match kind {
            LauncherKind::Process => self.processes.clone(),
            LauncherKind::Docker => self.docker.clone(),
        }
    }

    /// Marks the network to be removed when the lab next starts, should this lab die first.
    /// Containers outlive a lab, so their network is never marked.
    pub(crate) fn set_temporary(&self, is_temporary: bool) -> Result<(), ToolError> {
        let mark = self.folder.join(TEMPORARY_MARK);
        let marked = match is_temporary && self.spec()?.launcher == LauncherKind::Process {
            true => std::fs::write(&mark, ""),
            false if mark.exists() => std::fs::remove_file(&mark),
            false => Ok(()),
        };
        marked.map_err(|cause| file_error(&mark, cause))
    }

    /// Waits for the transactions ahead of this call, unless it is cancelled first.
    pub(crate) async fn lock(&self, call: &Call) -> Result<NetworkLock, ToolError> {
        let lock = tokio::select! {
            biased;
            () = call.cancelled() => return Err(cancelled()),
            lock = self.load_state.clone().lock_owned() => lock,
        };
        if matches!(*lock, LoadState::Gone) {
            let message = format!("Network {} was deleted while this call waited.", self.id);
            return Err(ToolError::new(ErrorCode::NotFound, message));
        }
        Ok(lock)
    }

    /// Keeps a new network's `state` in memory, unless a call has already read it from disk.
    pub(crate) fn keep_loaded(&self, state: State) {
        if let Ok(mut lock) = self.load_state.try_lock()
            && matches!(*lock, LoadState::OnDisk)
            && let Ok(store) = Store::open_verified_before(&self.folder)
            && store.is_as_created()
        {
            *lock = LoadState::InMemory(Box::new((store, state)));
        }
    }

    /// Reads the network from disk, and resumes the built-in nodes that were running.
    fn load(&self) -> Result<(Store, State), ToolError> {
        let report = |problem| self.publish_unreadable(&problem);
        let (store, records) = Store::open(&self.folder).map_err(report)?;
        let mut state = State::open(records).map_err(report)?;
        state.resume()?;
        Ok((store, state))
    }

    /// Makes `spec` the last committed one, and says whether it differs from the one before.
    fn publish(&self, spec: &Arc<NetworkSpec>) -> bool {
        self.summary.send_if_modified(|summary| {
            let is_new = !summary.as_ref().is_ok_and(|old| Arc::ptr_eq(old, spec) || old == spec);
            *summary = Ok(spec.clone());
            is_new
        })
    }

    /// Gives the error for `problem`. Unless that may pass, listings show it from now on.
    fn publish_unreadable(&self, problem: &Unreadable) -> ToolError {
        let error = problem.report(&self.folder);
        if !matches!(problem, Unreadable::Unavailable(_)) {
            self.summary.send_replace(Err(error.clone())).ok();
        }
        error
    }
}
