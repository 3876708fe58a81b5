//! Who may start and stop a network's daemons: one call at a time, from before it changes the
//! spec until the daemons have followed.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Progress, ToolError, suggest};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::Fleet;
use crate::lab::cancelled;
use hawser_nodes::spec::{NetworkSpec, Status};

const REPORT_PERIOD: Duration = Duration::from_secs(1);

/// Held by the call, and by the task that goes on if its caller gives up.
pub(crate) type Helm = Arc<OwnedMutexGuard<()>>;

#[derive(Default)]
pub(super) struct Wheelhouse {
    helm: Arc<Mutex<()>>,
    /// How many wait to stop everything. While any do, no start goes on.
    stoppers: watch::Sender<usize>,
}

impl Wheelhouse {
    pub(super) fn try_take(&self) -> Option<Helm> {
        self.helm.clone().try_lock_owned().ok().map(Arc::new)
    }

    /// Ends a start that is under way. Its daemons stay `Starting`, for the caller to stop, and so
    /// this must be awaited to its end.
    pub(super) async fn seize(&self) -> Helm {
        self.forbid_starts();
        let helm = self.helm.clone().lock_owned().await;
        self.stoppers.send_modify(|count| *count -= 1);
        Arc::new(helm)
    }

    pub(super) fn forbid_starts(&self) {
        self.stoppers.send_modify(|count| *count += 1);
    }

    pub(super) async fn unless_seized<T>(&self, start: impl Future<Output = T>) -> Option<T> {
        let mut stoppers = self.stoppers.subscribe();
        tokio::select! {
            biased;
            _ = stoppers.wait_for(|count| *count > 0) => None,
            outcome = start => Some(outcome),
        }
    }
}

impl Fleet {
    /// Waits until no daemon is starting or stopping, and keeps it so while the helm is held.
    pub(crate) async fn take_helm(&mut self) -> Result<Helm, ToolError> {
        let helm = self.network.daemons.wheelhouse.helm.clone().lock_owned();
        let helm = self.reporting(helm).await.ok_or_else(cancelled)?;
        self.refresh().map(|()| Arc::new(helm))
    }

    /// Takes the helm without waiting out a start, in order to stop every daemon. From here on the
    /// call cannot be cancelled.
    pub(crate) async fn seize_helm(&mut self) -> Result<Helm, ToolError> {
        if self.call.is_cancelled() {
            return Err(cancelled());
        }
        self.call = self.call.clone().uncancellable();
        let helm = self.network.daemons.wheelhouse.seize().await;
        self.refresh().map(|()| helm)
    }

    /// Awaits `work` unless the call is cancelled, and tells the caller who is still starting.
    pub(super) async fn reporting<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let report = async {
            loop {
                tokio::time::sleep(REPORT_PERIOD).await;
                let spec = self.network.spec();
                let starting: Vec<_> = (spec.iter().flat_map(NetworkSpec::daemons))
                    .filter_map(|node| (node.status == Status::Starting).then_some(&node.name))
                    .collect();
                let message = match starting.is_empty() {
                    true => "Waiting for the daemons".to_owned(),
                    false => format!("Starting {}", suggest::list(&starting)),
                };
                let done = self.since.elapsed().as_secs();
                self.call.report(Progress {
                    done,
                    total: done + 1 + starting.len() as u64,
                    message,
                });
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
