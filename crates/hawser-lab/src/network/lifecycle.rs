//! The lock under which a network's daemons are started and stopped.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard, watch};

/// Proof that the lifecycle lock is held. A call shares it with the task that goes on starting
/// daemons if the caller gives up.
pub(crate) type LifecycleGuard = Arc<OwnedMutexGuard<()>>;

/// Lets one call at a time start and stop daemons, from before it changes the spec until they
/// have followed. A call that stops them all can end a start that is under way.
#[derive(Default)]
pub(crate) struct LifecycleLock {
    lock: Arc<Mutex<()>>,
    /// How many calls wait to stop everything. While any do, no start goes on.
    stoppers: watch::Sender<usize>,
}

impl LifecycleLock {
    /// Waits until no daemon is starting or stopping.
    pub(crate) async fn lock(&self) -> LifecycleGuard {
        Arc::new(self.lock.clone().lock_owned().await)
    }

    pub(crate) fn try_lock(&self) -> Option<LifecycleGuard> {
        self.lock.clone().try_lock_owned().ok().map(Arc::new)
    }

    /// Takes the lock, ending a start that is under way. That start's daemons stay `Starting`
    /// for the caller to stop, so this must be awaited to its end.
    pub(crate) async fn preempt_start(&self) -> LifecycleGuard {
        self.forbid_starts();
        let guard = self.lock().await;
        self.stoppers.send_modify(|count| *count -= 1);
        guard
    }

    /// Ends the start under way and every later one, as the lab closes.
    pub(crate) fn forbid_starts(&self) {
        self.stoppers.send_modify(|count| *count += 1);
    }

    /// Runs `start`, or gives `None` as soon as it is preempted.
    pub(crate) async fn unless_preempted<T>(&self, start: impl Future<Output = T>) -> Option<T> {
        let mut stoppers = self.stoppers.subscribe();
        tokio::select! {
            biased;
            _ = stoppers.wait_for(|count| *count > 0) => None,
            outcome = start => Some(outcome),
        }
    }
}
