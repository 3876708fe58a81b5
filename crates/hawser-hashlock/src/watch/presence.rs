//! Tells other processes whether a watcher runs.
//!
//! Each watcher holds a shared lock on one file, which the system releases however the process ends.
//! A second file says when a watcher was last active, so that a suspended one shows too. Nothing here
//! guards funds, so a failure is logged and the watcher goes on.

use std::fs::{File, TryLockError};

use hawser_core::environment::private_file;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::progress::folder;
use super::steps::Steps;
use crate::files;
use crate::session::TradingSession;

const LOCK: &str = "running.lock";
const ACTIVITY: &str = "activity.json";

/// Whether a watcher runs for an account, on this machine and with the same credential.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WatcherStatus {
    is_running: bool,
    /// `None` if no watcher has ever run.
    last_activity: Option<Activity>,
}

/// The last start of a watcher, or end of a pass. This is the stored form of its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Activity {
    at: Timestamp,
    /// Whether that watcher funds, claims and refunds.
    takes_steps: bool,
    /// Whether it has a notify program.
    notifies: bool,
    /// Whether that pass had a problem.
    has_problem: bool,
}

/// One watcher's lock, held until this is dropped.
#[derive(Default)]
pub(super) struct Presence(Option<File>);

impl Presence {
    /// Takes the lock, unless it is held. It does not wait, and is tried again at the next pass.
    pub(super) async fn announce(&mut self, session: &TradingSession) {
        if self.0.is_some() {
            return;
        }
        let activity = Activity::now(session, false);
        let lock = folder(session).join(LOCK);
        // Within the update, no reader holds the lock to test it.
        let taken = files::update(folder(session).join(ACTIVITY), move |stored| {
            *stored = Some(activity);
            let file = private_file().create(true).open(lock).ok();
            Ok(file.filter(|file| file.try_lock_shared().is_ok()))
        });
        match taken.await {
            Ok(lock) => self.0 = lock,
            Err(error) => tracing::warn!(%error, "other processes cannot see this watcher"),
        }
    }
}

pub(super) async fn record_pass(session: &TradingSession, has_problem: bool) {
    files::write_cache(folder(session).join(ACTIVITY), Activity::now(session, has_problem)).await;
}

impl Activity {
    fn now(session: &TradingSession, has_problem: bool) -> Self {
        Self {
            at: session.real_time(),
            takes_steps: Steps::can_act(session),
            notifies: session.settings().policy.notify.is_some(),
            has_problem,
        }
    }
}

impl WatcherStatus {
    /// In doubt no watcher runs, since the user must then keep the deadlines.
    pub(crate) async fn read(session: &TradingSession) -> Self {
        let Ok(lock) = File::open(folder(session).join(LOCK)) else { return Self::default() };
        // Readers take turns within the update, so none takes another's test for a watcher.
        let read = files::update(folder(session).join(ACTIVITY), move |stored| {
            let is_running = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
            drop(lock);
            Ok(Self { is_running, last_activity: Option::clone(stored) })
        });
        read.await.unwrap_or_default()
    }
}
