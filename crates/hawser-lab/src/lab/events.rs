//! Tells a watcher when to look at the networks again.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::sync::watch;

use super::Lab;

/// Polar's bridge adds and deletes networks unannounced, so the list is also compared.
const ROLL_CALL: Duration = Duration::from_secs(1);
/// Changes this close together are told as one.
const LULL: Duration = Duration::from_millis(40);

pub(crate) struct Changes {
    lab: Arc<Lab>,
    announcements: watch::Sender<()>,
}

impl Changes {
    pub(crate) fn of(lab: Arc<Lab>) -> Self {
        Self { lab, announcements: watch::Sender::new(()) }
    }

    /// For a change that may have come without a commit.
    pub(crate) fn announce(&self) {
        self.announcements.send_replace(());
    }

    /// Resolves after the first change from this call on, even one before it is first polled.
    pub(crate) fn next(&self) -> impl Future<Output = ()> {
        let ids = || Vec::from_iter(self.lab.networks().keys().copied());
        let known = ids();
        let mut bells: Vec<_> = self.lab.networks().values().map(|it| it.commits()).collect();
        bells.push(self.announcements.subscribe());
        async move {
            let roll_call = async {
                while ids() == known {
                    tokio::time::sleep(ROLL_CALL).await;
                }
            };
            tokio::select! {
                _ = select_all(bells.iter_mut().map(|bell| Box::pin(bell.changed()))) => {}
                () = roll_call => {}
            }
            tokio::time::sleep(LULL).await;
        }
    }
}
