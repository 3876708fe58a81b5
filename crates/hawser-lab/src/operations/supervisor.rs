//! Making the daemons that run match the spec. A call changes their statuses, and the supervisor
//! then stops what is `Stopped` or gone, and launches what is `Starting`.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ErrorCode, ToolError, suggest};
use hawser_nodes::drivers::Bitcoind;
use hawser_nodes::launcher::Deployment;
use hawser_nodes::spec::{Implementation, Key, Kind, NetworkSpec, NodeSpec, Status};

use super::{peers, startup};
use crate::blocking::blocking;
use crate::errors::{StepError, cancelled, file_error};
use crate::executor::NetworkHandle;
use crate::network::{LifecycleGuard, NetworkTxn, SavedNetwork};

const PROGRESS_PERIOD: Duration = Duration::from_secs(1);

/// Waits until no daemon is starting or stopping, and keeps it so while the guard is held.
pub(crate) async fn lock_lifecycle(network: &NetworkHandle) -> Result<LifecycleGuard, ToolError> {
    let locking = network.saved().lifecycle.lock();
    with_progress(network, locking).await.ok_or_else(cancelled)
}

/// Takes the lifecycle lock, runs `edit`, and returns once the daemons are as it left the spec.
pub(crate) async fn reconfigure<T: Send + 'static>(
    network: &NetworkHandle,
    edit: impl FnOnce(&mut NetworkTxn) -> Result<T, StepError> + Send + 'static,
) -> Result<T, ToolError> {
    reconfigure_under(network, &lock_lifecycle(network).await?, edit).await
}

/// As [`reconfigure`], for a caller that already holds the lifecycle lock.
pub(crate) async fn reconfigure_under<T: Send + 'static>(
    network: &NetworkHandle,
    guard: &LifecycleGuard,
    edit: impl FnOnce(&mut NetworkTxn) -> Result<T, StepError> + Send + 'static,
) -> Result<T, ToolError> {
    let (before, result) = edit_with_dependants(network, edit).await?;
    if let Some(task) = spawn_convergence(network, guard, before).await? {
        let outcome = with_progress(network, task).await.ok_or_else(|| {
            ToolError::new(ErrorCode::OutcomeUnknown, "The daemons go on starting or stopping.")
                .hint("list_networks shows each node's status.")
        })?;
        outcome.map_err(|fault| ToolError::internal(fault.to_string()))??;
    }
    Ok(result)
}

/// Runs `edit` and gives the spec from before it.
async fn edit_with_dependants<T: Send + 'static>(
    network: &NetworkHandle,
    edit: impl FnOnce(&mut NetworkTxn) -> Result<T, StepError> + Send + 'static,
) -> Result<(Arc<NetworkSpec>, T), ToolError> {
    let edited = network.step(|txn| {
        let before = txn.state.spec.clone();
        let result = edit(txn)?;
        if txn.state.spec.needs_drivers() {
            follow_dependencies(&before, txn.state.spec_mut());
        }
        Ok((before, result))
    });
    edited.await
}

/// Has the daemons follow the spec, if there are or were any. It is a task of its own, so that
/// it goes on when the caller gives up.
async fn spawn_convergence(
    network: &NetworkHandle,
    guard: &LifecycleGuard,
    before: Arc<NetworkSpec>,
) -> Result<Option<tokio::task::JoinHandle<Result<(), ToolError>>>, ToolError> {
    if !before.needs_drivers() && !network.spec().needs_drivers() {
        return Ok(None);
    }
    network.commit().await;
    let before = Deployment { spec: before, ..network.deployment() };
    let background = in_background(network.saved())?;
    let guard = guard.clone();
    Ok(Some(tokio::spawn(async move {
        let _guard = guard;
        converge(&background, &before).await
    })))
}

/// Stops the daemons that are up and that `is_chosen` picks, runs `work`, and starts again those
/// that the spec still has. Once begun it is seen through, or they would be left stopped.
pub(crate) async fn while_stopped<T>(
    network: &NetworkHandle,
    guard: &LifecycleGuard,
    is_chosen: impl Fn(&NodeSpec) -> bool,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<Restarted<T>, ToolError> {
    let spec = network.spec();
    let chosen = spec.daemons().filter(|node| node.is_up() && is_chosen(node));
    let keys: Vec<_> = chosen.map(NodeSpec::key).collect();
    if keys.is_empty() {
        return Ok(Restarted { result: work.await?, restart: Ok(()) });
    }
    let uncancellable = network.call().clone().uncancellable();
    let steady = NetworkHandle::step_by_step(network.saved().clone(), uncancellable)?;
    reconfigure_under(&steady, guard, set_statuses(keys.clone(), Status::Stopped)).await?;
    let result = work.await;
    let restart = reconfigure_under(&steady, guard, set_statuses(keys, Status::Started)).await;
    Ok(Restarted { result: result?, restart })
}

/// The result of work that was done while daemons were stopped.
pub(crate) struct Restarted<T> {
    result: T,
    restart: Result<(), ToolError>,
}

impl<T> Restarted<T> {
    /// The result, or why the daemons did not start again, after the sentence that `done` gives.
    pub(crate) fn or_fail_after(self, done: impl FnOnce(&T) -> String) -> Result<T, ToolError> {
        match self.restart {
            Ok(()) => Ok(self.result),
            Err(error) => {
                Err(ToolError { message: format!("{} {error}", done(&self.result)), ..error })
            }
        }
    }
}

/// An edit that gives these nodes a status.
pub(crate) fn set_statuses(
    keys: Vec<Key>,
    status: Status,
) -> impl FnOnce(&mut NetworkTxn) -> Result<(), StepError> + Send + 'static {
    move |txn| {
        let nodes = txn.state.spec_mut().nodes.iter_mut();
        nodes.filter(|node| keys.contains(&node.key())).for_each(|node| node.set_status(status));
        Ok(())
    }
}

/// Launches again, in the background, the daemons that ran when the lab last did.
pub(crate) fn resume(saved: &Arc<SavedNetwork>) {
    let Ok(network) = in_background(saved) else { return };
    let spec = network.spec();
    if !spec.daemons().any(NodeSpec::is_up) && spec.restoring_from.is_none() {
        return;
    }
    // Taken now, so that no call sees those daemons as running before they are.
    let Some(guard) = saved.lifecycle.try_lock() else { return };
    tokio::spawn(async move {
        let resumed = reconfigure_under(&network, &guard, |txn| {
            txn.state.spec_mut().nodes.iter_mut().for_each(NodeSpec::relaunch);
            Ok(())
        });
        if let Err(error) = resumed.await {
            tracing::warn!(network = network.id(), "its daemons were not resumed: {error}");
        }
    });
}

/// Stops every daemon for good, ending a start that is under way. Gives the lifecycle lock, if
/// the network has daemons.
pub(crate) async fn halt(
    saved: &Arc<SavedNetwork>,
    call: &Call,
) -> Result<Option<LifecycleGuard>, ToolError> {
    if saved.peek(NetworkSpec::needs_drivers) != Some(true) {
        return Ok(None);
    } else if call.is_cancelled() {
        return Err(cancelled());
    }
    let network = NetworkHandle::step_by_step(saved.clone(), call.clone().uncancellable())?;
    let guard = saved.lifecycle.preempt_start().await;
    let spec = network.spec();
    if spec.daemons().all(|node| node.status == Status::Stopped) {
        // A lab that was killed in the middle of a stop may have left containers.
        stop(&network, &network.deployment(), |_| true).await.ok();
    } else {
        let keys = spec.daemons().map(NodeSpec::key).collect();
        reconfigure_under(&network, &guard, set_statuses(keys, Status::Stopped)).await?;
    }
    Ok(Some(guard))
}

/// Stops every daemon as the lab closes. Their statuses stay, for [`resume`].
pub(crate) async fn suspend(saved: &Arc<SavedNetwork>) {
    let _guard = saved.lifecycle.preempt_start().await;
    let Ok(network) = in_background(saved) else { return };
    let is_up = |node: &NodeSpec| node.status != Status::Stopped;
    if let Err(error) = stop(&network, &network.deployment(), is_up).await {
        tracing::warn!(network = saved.id, "its daemons were not stopped: {error}");
    }
}

/// A handle for work that no caller waits for.
fn in_background(saved: &Arc<SavedNetwork>) -> Result<NetworkHandle, ToolError> {
    NetworkHandle::step_by_step(saved.clone(), Call::default())
}

/// Awaits `work` unless the call is cancelled, and tells the caller who is still starting.
async fn with_progress<T>(network: &NetworkHandle, work: impl Future<Output = T>) -> Option<T> {
    let report = async {
        loop {
            tokio::time::sleep(PROGRESS_PERIOD).await;
            let spec = network.spec();
            let starting = spec.daemons().filter(|node| node.status == Status::Starting);
            let names: Vec<_> = starting.map(|node| &node.name).collect();
            network.progress().report_waiting(&match names.is_empty() {
                true => "Waiting for the daemons".to_owned(),
                false => format!("Starting {}", suggest::list(&names)),
            });
        }
    };
    tokio::select! {
        biased;
        outcome = work => Some(outcome),
        () = network.call().cancelled() => None,
        () = report => None,
    }
}

/// Restarts or stops the daemons that depend on one whose status has changed: a tapd exits when
/// its LND does, and every litd has the first as its proof courier.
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

/// Stops and launches daemons until they match the spec. `before` is the network as it was ahead
/// of the change. The caller holds the lifecycle lock.
async fn converge(network: &NetworkHandle, before: &Deployment) -> Result<(), ToolError> {
    let spec = network.spec();
    let must_end = |node: &NodeSpec| {
        let status = spec.with_key(node.key()).map(|it| it.status);
        node.status != Status::Stopped && !matches!(status, Some(Status::Started | Status::Error))
    };
    if let Err(error) = stop(network, before, must_end).await {
        let unstopped = before.spec.daemons().filter(|node| must_end(node)).cloned().collect();
        let cause = format!("It could not be stopped. {error}");
        network.edit_spec(move |spec| keep_in_error(spec, unstopped, &cause)).await?;
        return Err(error);
    }
    for gone in before.spec.daemons().filter(|node| spec.with_key(node.key()).is_none()) {
        let folder = gone.folder(&before.folder);
        if folder.exists() {
            std::fs::remove_dir_all(&folder).map_err(|cause| file_error(&folder, cause))?;
        }
    }
    if let Err(error) = unload_left_wallets(&before.spec, &spec).await {
        tracing::warn!(network = before.id, "an Eclair's wallet is still loaded: {error}");
    }
    finish_restore(network).await?;

    let running = |spec: &NetworkSpec| -> Vec<_> {
        spec.of_kind(Kind::Lightning).map(NodeSpec::is_running).collect()
    };
    let must_launch = spec.daemons().any(|node| node.status == Status::Starting);
    if !must_launch && running(&before.spec) == running(&spec) {
        return Ok(());
    }
    let started = network.saved().lifecycle.unless_preempted(async {
        let started = startup::start(network).await;
        if let Err(error) = peers::await_daemons_channel_states(network).await {
            tracing::warn!(network = before.id, "its channels have not all come up: {error}");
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

/// Unloads the wallet of each Eclair that has been removed, or moved to another bitcoin node.
async fn unload_left_wallets(before: &NetworkSpec, spec: &NetworkSpec) -> Result<(), ToolError> {
    for eclair in before.daemons().filter(|node| node.implementation == Implementation::Eclair) {
        let old = before.backend_of(eclair)?.key();
        let new = spec.with_key(eclair.key()).and_then(|node| spec.backend_of(node).ok());
        if new.map(NodeSpec::key) != Some(old)
            && let Some(backend) = spec.with_key(old).filter(|backend| backend.is_running())
        {
            Bitcoind::new(backend)?.unload_wallet_of(eclair).await?;
        }
    }
    Ok(())
}

/// Gives the daemons their folders from the snapshot that the rest of the network was restored
/// from. The spec names it until that is done, so that no crash leaves the two apart.
async fn finish_restore(network: &NetworkHandle) -> Result<(), ToolError> {
    let spec = network.spec();
    let Some(snapshot) = spec.restoring_from.clone() else { return Ok(()) };
    let saved = network.saved().clone();
    blocking(move || saved.restore_volumes(&snapshot, &spec)).await?;
    network.edit_spec(|spec| spec.restoring_from = None).await
}

/// Stops those of the daemons that `is_chosen` picks, users before their backends.
async fn stop(
    network: &NetworkHandle,
    deployment: &Deployment,
    is_chosen: impl Fn(&NodeSpec) -> bool,
) -> Result<(), ToolError> {
    for kind in [Kind::Tap, Kind::Lightning, Kind::Bitcoin] {
        let daemons = deployment.spec.daemons();
        let nodes: Vec<_> = daemons.filter(|it| it.kind() == kind && is_chosen(it)).collect();
        if !nodes.is_empty() {
            network.launcher().stop(deployment, &nodes).await?;
        }
    }
    Ok(())
}

/// Marks daemons that may still run. They stay in the spec even if they were removed, so that the
/// next stop tries again, and nothing is launched beside them.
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
