//! Makes the daemons that run match the spec. A tool changes statuses in its turn, and the
//! supervisor then stops what is `Stopped` or gone and launches what is `Starting`.

use std::sync::Arc;

use hawser_core::{Call, ErrorCode, ToolError};
use tokio::sync::Mutex;

use super::helm::{Helm, Wheelhouse};
use super::launcher::docker::Docker;
use super::launcher::process::Processes;
use super::launcher::{Deployment, Launcher};
use super::{Fleet, Programs, startup};
use crate::errors::Failure;
use crate::lab::{NetworkTxn, SavedNetwork};
use hawser_nodes::spec::{Implementation, Kind, LauncherKind, NetworkSpec, NodeSpec, Status};

/// What a network keeps for its daemons while the lab runs.
pub(crate) struct Daemons {
    pub(crate) programs: Programs,
    processes: Arc<Processes>,
    docker: Arc<Docker>,
    pub(super) wheelhouse: Wheelhouse,
    /// Held by a call that spends on chain and mines, so that two do not choose the same coins.
    pub(super) purse: Arc<Mutex<()>>,
}

impl Daemons {
    pub(crate) fn new(programs: Programs) -> Self {
        let (processes, docker, wheelhouse, purse) = Default::default();
        Self { programs, processes, docker, wheelhouse, purse }
    }

    /// For good, as the lab closes.
    pub(crate) fn give_up_starts(&self) {
        self.wheelhouse.forbid_starts();
    }

    pub(super) fn launcher(&self, kind: LauncherKind) -> Arc<dyn Launcher> {
        match kind {
            LauncherKind::Process => self.processes.clone(),
            LauncherKind::Docker => self.docker.clone(),
        }
    }
}

impl Fleet {
    /// Runs `work` in a turn, and returns once the daemons are as it left the spec.
    pub(crate) async fn change<T: Send + 'static>(
        &mut self,
        helm: &Helm,
        work: impl FnOnce(&mut NetworkTxn<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let txn = self.network.clone().transact(self.call.clone(), |txn| {
            let before = txn.state.spec.clone();
            let result = work(txn)?;
            follow_dependencies(&before, &mut txn.state.spec);
            Ok((before, result))
        });
        let (spec, result) = txn.await?;
        let (fleet, before) =
            (Self::new(self.network.clone(), Call::default())?, self.deployment.clone());
        let helm = helm.clone();
        // A task of its own, so that it goes on when the caller gives up.
        let task = tokio::spawn(async move {
            let _helm = helm;
            converge(fleet, &Deployment { spec: spec.into(), ..before }).await
        });
        let outcome = self.reporting(task).await.ok_or_else(|| {
            ToolError::new(ErrorCode::OutcomeUnknown, "The daemons go on starting or stopping.")
                .hint("list_networks shows each node's status.")
        })?;
        outcome.map_err(|fault| ToolError::internal(fault.to_string()))??;
        self.refresh().map(|()| result)
    }

    /// Stops those of the daemons that `is_chosen` picks, users before their backends.
    async fn stop(
        &self,
        deployment: &Deployment,
        is_chosen: impl Fn(&NodeSpec) -> bool,
    ) -> Result<(), ToolError> {
        for kind in [Kind::Tap, Kind::Lightning, Kind::Bitcoin] {
            let daemons = deployment.spec.daemons();
            let nodes: Vec<_> = daemons.filter(|it| it.kind() == kind && is_chosen(it)).collect();
            if !nodes.is_empty() {
                self.launcher.stop(deployment, &nodes).await?;
            }
        }
        Ok(())
    }
}

/// A tapd exits when its LND does. Every litd has the first as its proof courier.
fn follow_dependencies(before: &NetworkSpec, spec: &mut NetworkSpec) {
    let taps = spec.of_kind(Kind::Tap).filter(|tap| tap.is_running());
    let statuses: Vec<_> = taps
        .filter_map(|tap| Some((tap.name.clone(), spec.backend_of(tap).ok()?.status)))
        .collect();
    for (name, status) in statuses {
        match status {
            Status::Starting => spec.update(&name, NodeSpec::relaunch),
            Status::Stopped => spec.update(&name, |tap| tap.set_status(status)),
            Status::Started | Status::Error => {}
        }
    }
    let is_litd = |node: &NodeSpec| node.implementation == Implementation::Litd;
    let courier = before.daemons().find(|node| is_litd(node));
    if courier.is_some_and(|courier| spec.with_key(courier.key()).is_none()) {
        spec.nodes.iter_mut().filter(|node| is_litd(node)).for_each(NodeSpec::relaunch);
    }
}

/// `before` is the network as it was ahead of the change. The caller holds the helm.
async fn converge(mut fleet: Fleet, before: &Deployment) -> Result<(), ToolError> {
    let now = fleet.spec().clone();
    let must_end = |node: &NodeSpec| {
        let status = now.with_key(node.key()).map(|it| it.status);
        node.status != Status::Stopped && !matches!(status, Some(Status::Started | Status::Error))
    };
    if let Err(error) = fleet.stop(before, must_end).await {
        let unstopped = before.spec.daemons().filter(|node| must_end(node)).cloned().collect();
        let cause = format!("It could not be stopped. {error}");
        fleet.amend(move |spec| keep_in_error(spec, unstopped, &cause)).await?;
        return Err(error);
    }
    for gone in before.spec.daemons().filter(|node| now.with_key(node.key()).is_none()) {
        let folder = gone.folder(&before.folder);
        if folder.exists() {
            std::fs::remove_dir_all(&folder).map_err(|cause| ToolError::file(&folder, cause))?;
        }
    }
    let runs = |spec: &NetworkSpec| {
        Vec::from_iter(spec.of_kind(Kind::Lightning).map(NodeSpec::is_running))
    };
    let must_launch = now.daemons().any(|node| node.status == Status::Starting);
    if !must_launch && runs(&before.spec) == runs(&now) {
        return Ok(());
    }
    let network = fleet.network.clone();
    let started = network.daemons.wheelhouse.unless_seized(async {
        let started = startup::start(&mut fleet).await;
        if let Err(error) = fleet.await_channels().await {
            tracing::warn!(network = before.id, "its channels have not settled: {error}");
        }
        started
    });
    match started.await {
        None if must_launch => Err(ToolError::invalid_state(
            "The start was given up for a stop of the network or the lab.",
        )),
        started => started.unwrap_or(Ok(())),
    }
}

/// A daemon that may still run stays in the spec, even if it was removed, so that the next stop
/// tries again. Nothing is launched beside it.
fn keep_in_error(spec: &mut NetworkSpec, unstopped: Vec<NodeSpec>, cause: &str) {
    for node in &unstopped {
        if spec.with_key(node.key()).is_none() {
            spec.nodes.push(node.clone());
        }
    }
    for node in &mut spec.nodes {
        if node.status == Status::Starting || unstopped.iter().any(|it| it.key() == node.key()) {
            node.status = Status::Error;
            node.daemon.iter_mut().for_each(|daemon| daemon.error = Some(cause.to_owned()));
        }
    }
}

/// Launches again, in the background, the daemons that ran when the lab last did.
pub(crate) fn resume(network: &Arc<SavedNetwork>) {
    let Ok(mut fleet) = Fleet::new(network.clone(), Call::default()) else { return };
    if !fleet.deployment.spec.daemons().any(NodeSpec::is_up) {
        return;
    }
    // Taken now, so that no call sees those daemons as running before they are.
    let Some(helm) = network.daemons.wheelhouse.try_take() else { return };
    tokio::spawn(async move {
        let resumed = fleet.change(&helm, |txn| {
            txn.state.spec.nodes.iter_mut().for_each(NodeSpec::relaunch);
            Ok(())
        });
        if let Err(error) = resumed.await {
            tracing::warn!(network = fleet.deployment.id, "its daemons were not resumed: {error}");
        }
    });
}

/// Stops every daemon for good, giving up a start that is under way.
pub(crate) async fn halt(
    network: &Arc<SavedNetwork>,
    call: &Call,
) -> Result<Option<Helm>, ToolError> {
    let Ok(mut fleet) = Fleet::new(network.clone(), call.clone()) else { return Ok(None) };
    if !fleet.spec().needs_drivers() {
        return Ok(None);
    }
    let helm = fleet.seize_helm().await?;
    if fleet.spec().daemons().all(|node| node.status == Status::Stopped) {
        // A lab that was killed in the middle of a stop may have left containers.
        fleet.stop(&fleet.deployment, |_| true).await.ok();
        return Ok(Some(helm));
    }
    let stopped = fleet.change(&helm, |txn| {
        let daemons = txn.state.spec.nodes.iter_mut().filter(|node| node.is_daemon());
        daemons.for_each(|node| node.set_status(Status::Stopped));
        Ok(())
    });
    stopped.await?;
    Ok(Some(helm))
}

/// Stops every daemon as the lab closes. Their statuses stay, for [`resume`].
pub(crate) async fn suspend(network: &Arc<SavedNetwork>) {
    let _helm = network.daemons.wheelhouse.seize().await;
    let Ok(fleet) = Fleet::new(network.clone(), Call::default()) else { return };
    if let Err(error) = fleet.stop(&fleet.deployment, |node| node.status != Status::Stopped).await {
        tracing::warn!(network = network.id, "its daemons were not stopped: {error}");
    }
}
