//! One network of the lab. Its calls take turns, and each is a transaction: committed whole
//! before it is answered, or undone.

use std::net::TcpListener;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{Call, ErrorCode, ToolError};
use hawser_regtest::Records;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::sequel::Sequel;
use super::state::{ProgressTracker, State, cancelled, read_spec, spec_record};
use super::{TEMPORARY_MARK, blocking};
use crate::daemons::{Daemons, Programs};
use crate::errors::Failure;
use crate::picture::PositionCache;
use crate::ports::Servers;
use crate::store::{Store, Unreadable};
use crate::view;
use hawser_nodes::spec::{LauncherKind, NetworkSpec};

/// The spec as last committed, or why it cannot be read.
pub(super) type Summary = Result<NetworkSpec, ToolError>;

pub(super) enum LoadState {
    OnDisk,
    InMemory(Box<(Store, State)>),
    /// Deleted, or closed with the lab.
    Gone,
}

pub(crate) struct SavedNetwork {
    pub(crate) id: u32,
    pub(crate) folder: PathBuf,
    /// Apart from the lock, so that listing never waits for a busy network.
    pub(super) summary: watch::Sender<Summary>,
    pub(crate) servers: Servers,
    pub(crate) position_cache: PositionCache,
    pub(crate) daemons: Daemons,
    /// Rung by each call that changed something.
    commits: watch::Sender<()>,
    load_state: Arc<Mutex<LoadState>>,
}

/// What a tool works on during its turn.
pub(crate) struct NetworkTxn<'a> {
    pub(crate) network: &'a Arc<SavedNetwork>,
    pub(crate) state: &'a mut State,
    pub(crate) tracker: ProgressTracker,
    /// Sockets for the ports that this turn adds to the spec.
    pub(crate) bound: Vec<TcpListener>,
    pub(super) sequel: Option<Sequel>,
    store: &'a Store,
}

impl NetworkTxn<'_> {
    /// Every record as it was when the turn began, for a copy: so without ports.
    pub(crate) fn committed_records(&self) -> Result<Records, ToolError> {
        let report = |problem: Unreadable| problem.report(&self.network.folder);
        let mut records = self.store.records().map_err(report)?;
        let mut spec = read_spec(&records).map_err(report)?;
        spec.take_ports_from(None);
        spec_record(&spec).apply(&mut records);
        Ok(records)
    }

    /// The network as it now stands, for a result.
    pub(crate) fn view(&self) -> Value {
        view::network(self.network.id, &self.network.folder, &self.state.spec, 0)
    }

    /// One node as it now stands, for a result.
    pub(crate) fn view_node(&self, name: &str) -> Result<Value, ToolError> {
        let spec = &self.state.spec;
        Ok(view::node(self.network.id, &self.network.folder, spec, spec.find(None, name)?))
    }
}

impl SavedNetwork {
    pub(super) fn new(id: u32, folder: PathBuf, summary: Summary, programs: Programs) -> Self {
        let load_state = Arc::new(Mutex::new(LoadState::OnDisk));
        let (summary, commits) = (watch::Sender::new(summary), watch::Sender::new(()));
        Self {
            id,
            folder,
            summary,
            servers: Servers::default(),
            position_cache: PositionCache::default(),
            daemons: Daemons::new(programs),
            commits,
            load_state,
        }
    }

    /// Verifies the network's file and reads its spec. The engine waits for the first call.
    pub(super) fn discover(id: u32, folder: PathBuf, programs: Programs) -> Self {
        let spec = Store::open(&folder).and_then(|(_, records)| read_spec(&records));
        let summary = spec.map_err(|problem| problem.report(&folder));
        Self::new(id, folder, summary, programs)
    }

    /// The network as last committed, with its nodes from `node_offset` on.
    pub(crate) fn view(&self, node_offset: usize) -> Value {
        let mut view = match &*self.summary.borrow() {
            Ok(spec) => view::network(self.id, &self.folder, spec, node_offset),
            Err(error) => view::unreadable_network(self.id, &self.folder, error),
        };
        let blocked = self.servers.blocked();
        if !blocked.is_empty() {
            view["blockedPorts"] = blocked.into();
        }
        view
    }

    /// Marks it to be removed when the lab next starts, should this one die first. Containers
    /// outlive a lab, so their network always stays.
    pub(crate) fn set_temporary(&self, is_temporary: bool) -> Result<(), ToolError> {
        let mark = self.folder.join(TEMPORARY_MARK);
        let marked = match is_temporary && self.spec()?.launcher == LauncherKind::Process {
            true => std::fs::write(&mark, ""),
            false if mark.exists() => std::fs::remove_file(&mark),
            false => Ok(()),
        };
        marked.map_err(|cause| ToolError::file(&mark, cause))
    }

    pub(crate) fn commits(&self) -> watch::Receiver<()> {
        self.commits.subscribe()
    }

    /// The spec as last committed.
    pub(crate) fn spec(&self) -> Result<NetworkSpec, ToolError> {
        self.summary.borrow().clone()
    }

    /// What `read` finds in the last committed spec, if there is one.
    pub(crate) fn peek<T>(&self, read: impl FnOnce(&NetworkSpec) -> T) -> Option<T> {
        self.summary.borrow().as_ref().ok().map(read)
    }

    /// Runs `work` when its turn comes, off the threads that serve other networks.
    pub(crate) async fn transact<T: Send + 'static>(
        self: Arc<Self>,
        call: Call,
        work: impl FnOnce(&mut NetworkTxn<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let mut load_state = self.lock(&call).await?;
        blocking(move || {
            // Taken out, so that a panic or an early return leaves the file as the only copy.
            let mut loaded = match std::mem::replace(&mut *load_state, LoadState::OnDisk) {
                LoadState::InMemory(loaded) => loaded,
                _ => self.load()?,
            };
            let (store, state) = &mut *loaded;
            let (tracker, bound) = (ProgressTracker::new(call), Vec::new());
            let mut txn = NetworkTxn { network: &self, state, tracker, bound, sequel: None, store };
            let (outcome, bound) = (work(&mut txn), txn.bound);
            let outgoing = state.engine.take_outgoing();
            let changes = state.take_changes();
            if !changes.is_empty() {
                // Whoever hears this waits for a turn, and so sees how this one ended.
                self.commits.send_replace(());
            }
            if outcome.is_err() && !changes.is_empty() {
                return Ok(outcome?);
            }
            // What an outside peer has seen must outlast even a loss of power.
            if outgoing.is_empty() {
                store.commit(changes)
            } else {
                store.commit_and_sync(changes)
            }?;
            state.links.deliver(outgoing);
            if self.publish(&state.spec) || !bound.is_empty() {
                self.servers.follow(&self, &state.spec, bound);
            }
            if state.spec.is_running() {
                *load_state = LoadState::InMemory(loaded);
            }
            Ok(outcome?)
        })
        .await
    }

    pub(super) async fn lock(&self, call: &Call) -> Result<OwnedMutexGuard<LoadState>, ToolError> {
        let load_state = tokio::select! {
            biased;
            () = call.cancelled() => return Err(cancelled()),
            load_state = self.load_state.clone().lock_owned() => load_state,
        };
        if matches!(*load_state, LoadState::Gone) {
            let message = format!("Network {} was deleted while this call waited.", self.id);
            return Err(ToolError::new(ErrorCode::NotFound, message));
        }
        Ok(load_state)
    }

    /// Spares a new network its first reading from disk, unless a call has got there first.
    pub(super) fn adopt(&self, state: State) {
        if let Ok(mut load_state) = self.load_state.try_lock()
            && matches!(*load_state, LoadState::OnDisk)
            && let Ok((store, _)) = Store::open(&self.folder)
            && store.is_as_created()
        {
            *load_state = LoadState::InMemory(Box::new((store, state)));
        }
    }

    /// Reads the network and resumes the nodes that were running.
    fn load(self: &Arc<Self>) -> Result<Box<(Store, State)>, ToolError> {
        let (mut store, records) =
            Store::open(&self.folder).map_err(|problem| self.note(&problem))?;
        let mut state = restore(&records).map_err(|problem| self.note(&problem))?;
        state.align()?;
        store.commit(state.take_changes())?;
        if self.publish(&state.spec) {
            self.servers.follow(self, &state.spec, Vec::new());
        }
        Ok(Box::new((store, state)))
    }

    /// Says whether the spec is new.
    fn publish(&self, spec: &NetworkSpec) -> bool {
        let is_new = self.summary.borrow().as_ref() != Ok(spec);
        if is_new {
            self.summary.send_replace(Ok(spec.clone())).ok();
        }
        is_new
    }

    fn note(&self, problem: &Unreadable) -> ToolError {
        let error = problem.report(&self.folder);
        if !matches!(problem, Unreadable::Unavailable(_)) {
            self.summary.send_replace(Err(error.clone())).ok();
        }
        error
    }
}

/// LDK asserts what it expects of saved state, so state it cannot accept may also be a panic.
pub(crate) fn restore(records: &Records) -> Result<State, Unreadable> {
    catch_unwind(AssertUnwindSafe(|| State::restore(records)))
        .unwrap_or_else(|_| Err(Unreadable::Damaged("a node's state is not valid".into())))
}
