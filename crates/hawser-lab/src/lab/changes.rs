//! Tells a watcher when to look at the networks again.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::sync::watch;

use super::Lab;

/// How often the list of networks is compared, since Polar's bridge adds and deletes them
/// unannounced.
const LIST_CHECK_PERIOD: Duration = Duration::from_secs(1);
/// Changes this close together are told as one.
const DEBOUNCE: Duration = Duration::from_millis(40);

/// The changes to any of a lab's networks.
pub(crate) struct Changes {
    lab: Arc<Lab>,
    announcements: watch::Sender<()>,
}

impl Changes {
    pub(crate) fn of(lab: Arc<Lab>) -> Self {
        Self { lab, announcements: watch::Sender::new(()) }
    }

    /// Signals a change that may have come without a commit.
    pub(crate) fn announce(&self) {
        self.announcements.send_replace(());
    }

    /// Resolves after the first change from this call on, even one before it is first polled.
    pub(crate) fn next(&self) -> impl Future<Output = ()> {
        let ids = || Vec::from_iter(self.lab.networks().keys().copied());
        let known = ids();
        let mut signals: Vec<_> =
            self.lab.networks().values().map(|it| it.watch_changes()).collect();
        signals.push(self.announcements.subscribe());
        async move {
            let list_changed = async {
                while ids() == known {
                    tokio::time::sleep(LIST_CHECK_PERIOD).await;
                }
            };
            tokio::select! {
                _ = select_all(signals.iter_mut().map(|signal| Box::pin(signal.changed()))) => {}
                () = list_changed => {}
            }
            tokio::time::sleep(DEBOUNCE).await;
        }
    }
}
