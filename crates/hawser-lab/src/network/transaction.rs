//! A transaction on one network: committed whole, or undone.

use std::net::TcpListener;
use std::sync::Arc;

use hawser_core::{Call, ToolError};
use hawser_regtest::Records;

use super::{LoadState, NetworkLock, SavedNetwork, State, read_spec, spec_record};
use crate::blocking::blocking;
use crate::errors::StepError;
use crate::store::{Store, Unreadable};

/// An open transaction. It owns the only copy of the state in memory, so dropping it, as a panic
/// does, undoes it: the next transaction reads the network from disk.
pub(crate) struct NetworkTxn {
    pub(crate) network: Arc<SavedNetwork>,
    pub(crate) state: State,
    /// Sockets for the ports that this transaction adds to the spec.
    pub(crate) bound: Vec<TcpListener>,
    pub(super) store: Store,
    /// Whether the state may be neither what is saved nor that with its unsaved changes.
    pub(super) is_spoilt: bool,
    // Last, so that the file is closed before the next transaction can open it.
    lock: NetworkLock,
}

/// What brought about the changes that are saved.
enum Cause {
    Call,
    /// Loading the network, or its timers.
    Upkeep,
}

impl NetworkTxn {
    /// Opens a transaction, reading the network from disk if it is not in memory. This blocks.
    pub(crate) fn begin(
        network: Arc<SavedNetwork>,
        mut lock: NetworkLock,
    ) -> Result<Self, ToolError> {
        let (store, state, was_on_disk) = match std::mem::replace(&mut *lock, LoadState::OnDisk) {
            LoadState::InMemory(loaded) if !loaded.0.is_replaced() => (loaded.0, loaded.1, false),
            stale => {
                // Its lock on the file must go before the file is opened again.
                drop(stale);
                network.load().map(|(store, state)| (store, state, true))?
            }
        };
        let mut txn = Self { network, state, bound: Vec::new(), store, is_spoilt: false, lock };
        // What loading and the clock bring about is not the caller's to undo.
        if txn.state.engine.run_timers() | was_on_disk {
            txn.save(Cause::Upkeep)?;
        }
        Ok(txn)
    }

    /// Saves every change. This blocks.
    pub(crate) fn commit(mut self) -> Result<(), ToolError> {
        self.save(Cause::Call)?;
        self.release();
        Ok(())
    }

    /// Undoes every change. A network that has none stays in memory, with its connections, and so
    /// does one in which only some nodes must be put back.
    pub(crate) fn roll_back(mut self) {
        if self.is_spoilt {
            return;
        }
        if !self.state.has_changes() {
            self.state.links.deliver(self.state.engine.take_outgoing());
            self.release();
        } else if self.state.spec.is_running()
            && !self.store.has_deferred()
            && let Ok(true) = self.undo()
            && self.save(Cause::Upkeep).is_ok()
        {
            self.release();
        }
    }

    /// Every record as last committed, for a copy: so without the built-in nodes' ports.
    pub(crate) fn committed_records(&self) -> Result<Records, ToolError> {
        let report = |problem: Unreadable| problem.report(&self.network.folder);
        let mut records = self.store.records().map_err(report)?;
        let mut spec = read_spec(&records).map_err(report)?;
        spec.take_ports_from(None);
        spec_record(&spec).apply(&mut records);
        Ok(records)
    }

    /// Writes the changes, and only then lets anything outside see them.
    fn save(&mut self, cause: Cause) -> Result<(), ToolError> {
        let outgoing = self.state.engine.take_outgoing();
        let changes = self.state.take_changes();
        if !changes.is_empty() {
            // A watcher needs the lock to look, and so sees the outcome of this commit.
            self.network.changes.send_replace(());
        }
        // What an outside peer has seen must outlast even a loss of power.
        match cause {
            _ if !outgoing.is_empty() => self.store.commit_and_sync(changes)?,
            Cause::Call => self.store.commit(changes)?,
            Cause::Upkeep => self.store.commit_when_possible(changes),
        }
        self.state.links.deliver(outgoing);
        let bound = std::mem::take(&mut self.bound);
        if self.network.publish(&self.state.spec) || !bound.is_empty() {
            self.state.describe_daemons_to_engine()?;
            self.network.servers.follow(&self.network, &self.state.spec, bound);
        }
        Ok(())
    }

    /// Ends the transaction, keeping a running network in memory for the next.
    fn release(mut self) {
        if self.state.spec.is_running() {
            *self.lock = LoadState::InMemory(Box::new((self.store, self.state)));
        }
    }
}

impl SavedNetwork {
    /// Runs `work` as a transaction of its own, off the threads that serve other networks.
    pub(crate) async fn transact<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&mut NetworkTxn) -> Result<T, StepError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let lock = self.lock(&Call::default()).await?;
        blocking(move || {
            let mut txn = NetworkTxn::begin(self, lock)?;
            match work(&mut txn) {
                Ok(result) => txn.commit().map(|()| result),
                Err(error) => {
                    txn.roll_back();
                    Err(error.into())
                }
            }
        })
        .await
    }
}
