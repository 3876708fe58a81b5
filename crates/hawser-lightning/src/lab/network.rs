//! One network of the lab. Its calls take turns, and each is a transaction: committed whole
//! before it is answered, or undone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{Call, ErrorCode, ToolError};
use hawser_regtest::Records;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::blocking;
use super::state::{Pace, State, cancelled, read_layout};
use crate::errors::Failure;
use crate::model::{Layout, view};
use crate::store::{Store, Unreadable};

/// The layout as last committed, or why it cannot be read.
pub(super) type Summary = Result<Layout, ToolError>;

pub(super) enum Residence {
    OnDisk,
    InMemory(Box<(Store, State)>),
    /// Deleted, or closed with the lab.
    Gone,
}

pub(crate) struct SavedNetwork {
    pub(crate) id: u32,
    pub(super) folder: PathBuf,
    /// Apart from the lock, so that listing never waits for a busy network.
    pub(super) summary: watch::Sender<Summary>,
    residence: Arc<Mutex<Residence>>,
}

/// What a tool works on during its turn.
pub(crate) struct Turn<'a> {
    pub(crate) network: &'a SavedNetwork,
    pub(crate) state: &'a mut State,
    pub(crate) pace: Pace,
}

impl Turn<'_> {
    /// The network as it now stands, for a result.
    pub(crate) fn view(&self) -> Value {
        view::network(self.network.id, &self.network.folder, &self.state.layout, 0)
    }
}

impl SavedNetwork {
    pub(super) fn new(id: u32, folder: PathBuf, summary: Summary) -> Self {
        let residence = Arc::new(Mutex::new(Residence::OnDisk));
        Self { id, folder, summary: watch::Sender::new(summary), residence }
    }

    /// Verifies the network's file and reads its layout. The engine waits for the first call.
    pub(super) fn discover(id: u32, folder: PathBuf) -> Self {
        let layout = Store::open(&folder).and_then(|(_, records)| read_layout(&records));
        let summary = layout.map_err(|problem| problem.report(&folder));
        Self::new(id, folder, summary)
    }

    /// The network as last committed, with its nodes from `node_offset` on.
    pub(crate) fn view(&self, node_offset: usize) -> Value {
        match &*self.summary.borrow() {
            Ok(layout) => view::network(self.id, &self.folder, layout, node_offset),
            Err(error) => view::unreadable_network(self.id, &self.folder, error),
        }
    }

    /// What `read` finds in the last committed layout, if there is one.
    pub(crate) fn peek<T>(&self, read: impl FnOnce(&Layout) -> T) -> Option<T> {
        self.summary.borrow().as_ref().ok().map(read)
    }

    /// Every record as last committed.
    pub(crate) async fn records(self: Arc<Self>, call: &Call) -> Result<Records, ToolError> {
        let mut residence = self.wait_for_turn(call).await?;
        blocking(move || {
            // The file has one reader at a time.
            *residence = Residence::OnDisk;
            Ok(Store::open(&self.folder).map_err(|problem| self.note(&problem))?.1)
        })
        .await
    }

    /// Runs `work` when its turn comes, off the threads that serve other networks.
    pub(crate) async fn transact<T: Send + 'static>(
        self: Arc<Self>,
        call: Call,
        work: impl FnOnce(&mut Turn<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let mut residence = self.wait_for_turn(&call).await?;
        blocking(move || {
            // Taken out, so that a panic or an early return leaves the file as the only copy.
            let mut loaded = match std::mem::replace(&mut *residence, Residence::OnDisk) {
                Residence::InMemory(loaded) => loaded,
                _ => self.load()?,
            };
            let (store, state) = &mut *loaded;
            let outcome = work(&mut Turn { network: &self, state, pace: Pace::new(call) });
            let changes = state.take_changes();
            if outcome.is_err() && !changes.is_empty() {
                return Ok(outcome?);
            }
            store.commit(changes)?;
            self.publish(&state.layout);
            if state.layout.is_running() {
                *residence = Residence::InMemory(loaded);
            }
            Ok(outcome?)
        })
        .await
    }

    pub(super) async fn wait_for_turn(
        &self,
        call: &Call,
    ) -> Result<OwnedMutexGuard<Residence>, ToolError> {
        let residence = tokio::select! {
            biased;
            () = call.cancelled() => return Err(cancelled()),
            residence = self.residence.clone().lock_owned() => residence,
        };
        if matches!(*residence, Residence::Gone) {
            let message = format!("Network {} was deleted while this call waited.", self.id);
            return Err(ToolError::new(ErrorCode::NotFound, message));
        }
        Ok(residence)
    }

    /// Reads the network and resumes the nodes that were running.
    fn load(&self) -> Result<Box<(Store, State)>, ToolError> {
        let (mut store, records) =
            Store::open(&self.folder).map_err(|problem| self.note(&problem))?;
        let mut state = restore(&records).map_err(|problem| self.note(&problem))?;
        state.align()?;
        store.commit(state.take_changes())?;
        self.publish(&state.layout);
        Ok(Box::new((store, state)))
    }

    fn publish(&self, layout: &Layout) {
        if self.summary.borrow().as_ref() != Ok(layout) {
            self.summary.send_replace(Ok(layout.clone())).ok();
        }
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
