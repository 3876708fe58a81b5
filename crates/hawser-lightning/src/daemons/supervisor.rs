//! Makes the daemons that run match the layout. A tool changes statuses in its turn, and the
//! supervisor then stops what is `Stopped` or gone and launches what is `Starting`.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ErrorCode, Progress, ToolError, suggest};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use super::launcher::docker::Docker;
use super::launcher::process::Processes;
use super::launcher::{Launcher, Site};
use super::{Fleet, Programs, startup};
use crate::errors::{Failure, file_error};
use crate::lab::{SavedNetwork, Turn, cancelled};
use crate::model::{Kind, LauncherKind, Layout, Node, Status};

const REPORT_PERIOD: Duration = Duration::from_secs(1);

/// While it is held, no daemon of the network is launched or stopped by anyone else.
pub(crate) type Helm = OwnedMutexGuard<()>;

/// What a network keeps for its daemons while the lab runs.
pub(crate) struct Daemons {
    pub(crate) programs: Programs,
    processes: Arc<Processes>,
    docker: Arc<Docker>,
    helm: Arc<Mutex<()>>,
    /// Held by a call that spends on chain and mines, so that two do not choose the same coins.
    pub(super) purse: Arc<Mutex<()>>,
    /// Ends any start when the lab closes.
    closing: CancellationToken,
}

impl Daemons {
    pub(crate) fn new(programs: Programs) -> Self {
        let (processes, docker, helm, purse, closing) = Default::default();
        Self { programs, processes, docker, helm, purse, closing }
    }

    pub(super) fn launcher(&self, kind: LauncherKind) -> Arc<dyn Launcher> {
        match kind {
            LauncherKind::Process => self.processes.clone(),
            LauncherKind::Docker => self.docker.clone(),
        }
    }
}

impl Fleet {
    /// Runs `work` in a turn, and returns once the daemons are as it left the layout.
    pub(crate) async fn change<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Turn<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let turn = self.network.clone().transact(self.call.clone(), |turn| {
            let before = turn.state.layout.clone();
            let result = work(turn)?;
            follow_backends(&mut turn.state.layout);
            Ok((before, result))
        });
        let (before, result) = turn.await?;
        let (network, before) =
            (self.network.clone(), Site { layout: before, ..self.site.clone() });
        // A task of its own, so that it goes on when the caller gives up.
        let task = tokio::spawn(async move {
            let _helm = network.daemons.helm.clone().lock_owned().await;
            converge(Fleet::new(network, Call::default())?, &before).await
        });
        let outcome = self.reporting(task).await.ok_or_else(|| {
            ToolError::new(ErrorCode::OutcomeUnknown, "The daemons go on starting or stopping.")
                .hint("list_networks shows each node's status.")
        })?;
        outcome.map_err(|fault| ToolError::internal(fault.to_string()))??;
        self.refresh().map(|()| result)
    }

    /// Waits until no daemon is starting or stopping, and keeps it so while the helm is held.
    pub(crate) async fn take_helm(&mut self) -> Result<Helm, ToolError> {
        let helm = self.network.daemons.helm.clone().lock_owned();
        let helm = self.reporting(helm).await.ok_or_else(cancelled)?;
        self.refresh().map(|()| helm)
    }

    /// Stops those of the daemons that `is_chosen` picks, users before their backends.
    pub(crate) async fn stop(
        &self,
        site: &Site,
        is_chosen: impl Fn(&Node) -> bool,
    ) -> Result<(), ToolError> {
        for kind in [Kind::Tap, Kind::Lightning, Kind::Bitcoin] {
            let daemons = site.layout.daemons();
            let nodes: Vec<_> = daemons.filter(|it| it.kind() == kind && is_chosen(it)).collect();
            if !nodes.is_empty() {
                self.launcher.stop(site, &nodes).await?;
            }
        }
        Ok(())
    }

    /// Awaits `work` unless the call is cancelled, and tells the caller who is still starting.
    async fn reporting<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let report = async {
            for done in 1.. {
                tokio::time::sleep(REPORT_PERIOD).await;
                let layout = self.network.layout();
                let starting: Vec<_> = (layout.iter().flat_map(Layout::daemons))
                    .filter_map(|node| (node.status == Status::Starting).then_some(&node.name))
                    .collect();
                let message = match starting.is_empty() {
                    true => "Waiting for the daemons".to_owned(),
                    false => format!("Starting {}", suggest::list(&starting)),
                };
                let total = done + 1 + starting.len() as u64;
                self.call.report(Progress { done, total, message });
            }
        };
        tokio::select! {
            biased;
            outcome = work => Some(outcome),
            () = self.call.cancelled() => None,
            () = report => None,
        }
    }
}

/// A tapd exits when its LND does, so it stops and starts again with it.
fn follow_backends(layout: &mut Layout) {
    let taps = layout.of_kind(Kind::Tap).filter(|tap| tap.is_running());
    let statuses: Vec<_> = taps
        .filter_map(|tap| Some((tap.name.clone(), layout.backend_of(tap).ok()?.status)))
        .collect();
    for (name, status) in statuses {
        match status {
            Status::Starting => layout.update(&name, Node::relaunch),
            Status::Stopped => layout.update(&name, |tap| tap.set_status(status)),
            Status::Started | Status::Error => {}
        }
    }
}

/// `before` is the network as it was ahead of the change. The caller holds the helm.
async fn converge(mut fleet: Fleet, before: &Site) -> Result<(), ToolError> {
    let now = &fleet.site.layout;
    let must_end = |node: &Node| {
        node.status != Status::Stopped && now.with_key(node.key()).is_none_or(|it| !it.is_running())
    };
    let stopped = fleet.stop(before, must_end).await;
    for gone in before.layout.daemons().filter(|node| now.with_key(node.key()).is_none()) {
        let folder = gone.folder(&before.folder);
        if stopped.is_ok() && folder.exists() {
            std::fs::remove_dir_all(&folder).map_err(|cause| file_error(&folder, cause))?;
        }
    }
    let has_launched = now.daemons().any(|node| node.status == Status::Starting);
    let closing = fleet.network.daemons.closing.clone();
    let started = closing.run_until_cancelled(async {
        let started = startup::start(&mut fleet).await;
        let runs =
            |layout: &Layout| Vec::from_iter(layout.of_kind(Kind::Lightning).map(Node::is_running));
        if (has_launched || runs(&before.layout) != runs(fleet.layout()))
            && let Err(error) = fleet.await_channels().await
        {
            tracing::warn!(network = before.id, "its channels have not settled: {error}");
        }
        started
    });
    let interrupted = || Err(ToolError::invalid_state("The lab is stopping."));
    started.await.unwrap_or_else(interrupted).and(stopped)
}

/// Launches again, in the background, the daemons that ran when the lab last did.
pub(crate) fn resume(network: &Arc<SavedNetwork>) {
    let Ok(mut fleet) = Fleet::new(network.clone(), Call::default()) else { return };
    if !fleet.site.layout.daemons().any(Node::is_up) {
        return;
    }
    // Taken now, so that no call sees those daemons as running before they are.
    let Ok(helm) = network.daemons.helm.clone().try_lock_owned() else { return };
    tokio::spawn(async move {
        let (id, before) = (fleet.site.id, fleet.site.clone());
        let resumed = async {
            fleet.amend(|layout| layout.nodes.iter_mut().for_each(Node::relaunch)).await?;
            converge(fleet, &before).await
        };
        if let Err(error) = resumed.await {
            tracing::warn!(network = id, "its daemons were not resumed: {error}");
        }
        drop(helm);
    });
}

/// Stops every daemon for good, giving up a start that is under way.
pub(crate) async fn halt(
    network: &Arc<SavedNetwork>,
    call: &Call,
) -> Result<Option<Helm>, ToolError> {
    let Ok(mut fleet) = Fleet::new(network.clone(), call.clone()) else { return Ok(None) };
    let before = fleet.site.clone();
    let is_live = |node: &Node| node.status != Status::Stopped;
    if before.layout.daemons().any(is_live) {
        let stop_all = |layout: &mut Layout| {
            let daemons = layout.nodes.iter_mut().filter(|node| node.is_daemon());
            daemons.for_each(|node| node.set_status(Status::Stopped));
        };
        fleet.amend(stop_all).await?;
    }
    let helm = fleet.take_helm().await?;
    fleet.stop(&before, is_live).await.map(|()| Some(helm))
}

/// Stops every daemon as the lab closes. Their statuses stay, for [`resume`].
pub(crate) async fn suspend(network: &Arc<SavedNetwork>) {
    let Ok(fleet) = Fleet::new(network.clone(), Call::default()) else { return };
    network.daemons.closing.cancel();
    let _helm = network.daemons.helm.lock().await;
    if let Err(error) = fleet.stop(&fleet.site, |node| node.status != Status::Stopped).await {
        tracing::warn!(network = network.id, "its daemons were not stopped: {error}");
    }
}
