//! A network as one call sees it.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ErrorCode, ToolError};
use hawser_nodes::chain::Chain;
use hawser_nodes::drivers::{self, Bitcoind};
use hawser_nodes::launcher::{Deployment, Launcher};
use hawser_nodes::node::Node;
use hawser_nodes::spec::{Kind, LauncherKind, NetworkSpec, NodeSpec};
use hawser_regtest::{Error, Network};
use parking_lot::Mutex;

use super::built_in_chain::BuiltInChain;
use super::built_in_node::BuiltInNode;
use super::wait::Wait;
use crate::errors::{StepError, engine_error};
use crate::network::view::{NetworkView, NodeView};
use crate::network::{NetworkTxn, SavedNetwork};
use crate::progress::ProgressTracker;

/// What operations and tools work with: a network's spec, its nodes and its chain.
#[derive(Clone)]
pub(crate) struct NetworkHandle(Arc<Shared>);

struct Shared {
    saved: Arc<SavedNetwork>,
    call: Call,
    progress: ProgressTracker,
    /// Stands in should the network's file turn out to be unreadable during the call.
    first_spec: Arc<NetworkSpec>,
    /// The call's transaction, for as long as it is one.
    txn: Mutex<Option<NetworkTxn>>,
    /// What the call has done so far that its caller would not expect to stay, as clauses.
    done: Mutex<Vec<String>>,
}

/// The executor's hold on a call's transaction. Dropping it, as a panic does, undoes the call.
pub(super) struct OpenTransaction(NetworkHandle);

impl OpenTransaction {
    /// Takes the transaction away from the call, whose later steps each get their own.
    pub(super) fn take(self) -> Result<NetworkTxn, ToolError> {
        let txn = self.0.0.txn.lock().take();
        txn.ok_or_else(|| ToolError::internal("The call's transaction was taken twice."))
    }
}

impl Drop for OpenTransaction {
    fn drop(&mut self) {
        self.0.0.txn.lock().take();
    }
}

impl NetworkHandle {
    /// A handle whose every step is a transaction of its own.
    pub(crate) fn step_by_step(saved: Arc<SavedNetwork>, call: Call) -> Result<Self, ToolError> {
        let spec = saved.spec()?;
        Ok(Self::new(saved, call, spec, None))
    }

    /// A handle whose steps all belong to `txn`.
    pub(super) fn in_transaction(txn: NetworkTxn, call: Call) -> (Self, OpenTransaction) {
        let handle = Self::new(txn.network.clone(), call, txn.state.spec.clone(), Some(txn));
        (handle.clone(), OpenTransaction(handle))
    }

    fn new(
        saved: Arc<SavedNetwork>,
        call: Call,
        first_spec: Arc<NetworkSpec>,
        txn: Option<NetworkTxn>,
    ) -> Self {
        let progress = ProgressTracker::new(call.clone());
        let txn = Mutex::new(txn);
        Self(Arc::new(Shared { saved, call, progress, first_spec, txn, done: Mutex::default() }))
    }

    pub(crate) fn id(&self) -> u32 {
        self.0.saved.id
    }

    pub(crate) fn saved(&self) -> &Arc<SavedNetwork> {
        &self.0.saved
    }

    pub(crate) fn call(&self) -> &Call {
        &self.0.call
    }

    pub(crate) fn progress(&self) -> &ProgressTracker {
        &self.0.progress
    }

    /// The spec as it now stands, with this call's changes.
    pub(crate) fn spec(&self) -> Arc<NetworkSpec> {
        match &*self.0.txn.lock() {
            Some(txn) => txn.state.spec.clone(),
            None => self.0.saved.spec().unwrap_or_else(|_| self.0.first_spec.clone()),
        }
    }

    /// The network as launchers and daemons' drivers need to know it.
    pub(crate) fn deployment(&self) -> Deployment {
        let SavedNetwork { id, folder, programs, .. } = &*self.0.saved;
        Deployment {
            id: *id,
            folder: folder.clone(),
            spec: self.spec(),
            programs: programs.clone(),
        }
    }

    pub(crate) fn launcher(&self) -> Arc<dyn Launcher> {
        self.0.saved.launcher(self.0.first_spec.launcher)
    }

    /// The network as it now stands, for a result.
    pub(crate) fn view(&self) -> NetworkView {
        self.0.saved.view_of(&self.spec(), 0)
    }

    /// One node as it now stands, for a result.
    pub(crate) fn view_node(&self, name: &str) -> Result<NodeView, ToolError> {
        let spec = self.spec();
        Ok(NodeView::new(self.id(), &self.0.saved.folder, &spec, spec.find(None, name)?))
    }

    /// The running Lightning node called `name`.
    pub(crate) fn node(&self, name: &str) -> Result<Box<dyn Node>, ToolError> {
        self.driver(self.spec().running(Some(Kind::Lightning), name)?)
    }

    /// The driver of a Lightning node, running or not.
    pub(crate) fn driver(&self, node: &NodeSpec) -> Result<Box<dyn Node>, ToolError> {
        match node.is_daemon() {
            true => drivers::node(&self.deployment(), node),
            false => Ok(Box::new(BuiltInNode::new(self.clone(), &node.name))),
        }
    }

    /// The chain, through the running bitcoin node that was asked for, or else the first.
    pub(crate) fn chain(&self, name: Option<&str>) -> Result<Box<dyn Chain>, ToolError> {
        let spec = self.spec();
        let node = spec.miner(name)?;
        Ok(match node.is_daemon() {
            true => Box::new(Bitcoind::new(node)?),
            false => Box::new(BuiltInChain::new(self.clone(), &node.name)),
        })
    }

    /// Refuses a network whose chain is a real bitcoind's. `what` is the subject of the message.
    pub(crate) fn require_built_in_chain(&self, what: &str) -> Result<(), ToolError> {
        let spec = self.spec();
        if !spec.has_built_in_chain() {
            let cause = match spec.launcher {
                LauncherKind::Docker => "runs in Docker",
                LauncherKind::Process => "has a real bitcoind",
            };
            let message =
                format!("{what} needs the chain built into Hawser. This network {cause}.");
            return Err(ToolError::invalid_state(message).hint(
                "Use a network whose launcher is 'process', and whose bitcoind is 'embedded'.",
            ));
        }
        Ok(())
    }

    /// Runs `work` on the network's state. If it fails and the call with it, it is undone.
    ///
    /// `work` must not use this handle, since it runs under the handle's lock.
    pub(crate) async fn step<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut NetworkTxn) -> Result<T, StepError> + Send + 'static,
    ) -> Result<T, ToolError> {
        if let Some(txn) = &mut *self.0.txn.lock() {
            return Ok(work(txn)?);
        }
        self.0.saved.clone().transact(work).await
    }

    /// Runs `work` on the engine. Unlike a [`step`](Self::step) of its own, it is committed even
    /// if it fails: the engine stays consistent, and undoing it would cut its outside connections.
    pub(crate) async fn engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ToolError> {
        self.step(|txn| Ok(work(&mut txn.state.engine))).await?.map_err(engine_error)
    }

    /// Changes the spec in a way that starts and stops nothing.
    pub(crate) async fn edit_spec(
        &self,
        edit: impl FnOnce(&mut NetworkSpec) + Send + 'static,
    ) -> Result<(), ToolError> {
        self.step(|txn| {
            edit(txn.state.spec_mut());
            Ok(())
        })
        .await
    }

    /// Commits what the call has done so far, so that other tasks see it.
    pub(crate) async fn commit(&self) {
        if self.is_in_transaction() {
            // The executor commits whenever the call waits.
            tokio::task::yield_now().await;
        }
    }

    /// Starts a wait of at most `timeout` for a daemon or an outside peer.
    pub(crate) fn wait(&self, timeout: Duration) -> Wait {
        match &*self.0.txn.lock() {
            Some(txn) if txn.state.links.is_empty() => Wait::for_nobody(),
            _ => Wait::for_others(timeout),
        }
    }

    /// Awaits `work`, or gives `None` once `timeout` has passed or the call is cancelled.
    pub(crate) async fn within<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            outcome = work => Some(outcome),
            () = self.0.call.cancelled() => None,
            () = tokio::time::sleep(timeout) => None,
        }
    }

    /// Notes a side effect, such as a deposit, that an error must mention if it stays.
    pub(crate) fn note_done(&self, clause: String) {
        self.0.done.lock().push(clause);
    }

    /// Wraps an error that came after something was `done` that a repeat would do again. While
    /// the call is one transaction that is undone, and the error stays as it is.
    pub(crate) fn unfinished(&self, done: impl Display, error: ToolError) -> ToolError {
        match (self.is_in_transaction(), error.code) {
            (true, _) => error,
            (false, ErrorCode::Cancelled) => {
                hawser_nodes::unfinished(done)(ToolError::invalid_state("The call was cancelled."))
            }
            (false, _) => hawser_nodes::unfinished(done)(error),
        }
    }

    /// Adds to a failed call's error what it has done that stays.
    pub(super) fn with_what_was_done(&self, mut error: ToolError) -> ToolError {
        let done = std::mem::take(&mut *self.0.done.lock());
        if done.is_empty() {
            return error;
        }
        if error.code == ErrorCode::Cancelled {
            "The call was cancelled.".clone_into(&mut error.message);
        }
        error.message = format!("{} Before that, {}.", error.message, done.join(", and "));
        error.detail("done", done)
    }

    fn is_in_transaction(&self) -> bool {
        self.0.txn.lock().is_some()
    }
}
