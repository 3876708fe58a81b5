//! What the watchers on this machine have told and sent, so that a restart or a second watcher does
//! not repeat it.
//!
//! Nothing here guards funds: losing it costs a repeated notification, or the fee of a repeated
//! claim. A failure is therefore logged, and the watcher goes on. It is a file and not a note, so
//! that it can be read with the venue down.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use hawser_core::environment::{create_private_folder, private_file};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Event, EventKind};
use crate::model::hash;
use crate::session::TradingSession;
use crate::settings::Program;
use crate::{Result, files};

/// How long a pass waits for another watcher's. That one may be frozen, so it then goes ahead.
const TURN_TIMEOUT: Duration = Duration::from_secs(150);
const TURN_POLL: Duration = Duration::from_millis(100);
const NOTIFY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a swap that can no longer be read is followed. Every timelock has ended by then.
const FOLLOW_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default, Serialize, Deserialize)]
struct Content {
    swaps: BTreeMap<String, Progress>,
    /// The keys of the watcher's own problems that have been told, and have not ended since.
    told: BTreeSet<String>,
}

/// What has been done about one swap.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    followed_since: Timestamp,
    /// The keys of its events that `notify` has been given.
    told: BTreeSet<String>,
    pub(super) claim_sent_at: Option<Timestamp>,
    pub(super) refund_sent_at: Option<Timestamp>,
    pub(super) is_presigned: bool,
}

pub(super) struct ProgressFile {
    folder: PathBuf,
}

/// The folder of the watchers' files. Each credential has its own, since the account's id cannot be
/// learnt with the venue down.
pub(super) fn folder(session: &TradingSession) -> PathBuf {
    let settings = session.settings();
    let address = settings.url.as_ref().map(ToString::to_string).unwrap_or_default();
    let name = hash::digest(format!("{address} {}", settings.credential().unwrap_or_default()));
    session.folder().join(format!("watch-{name:.12}"))
}

impl ProgressFile {
    pub(super) fn of(session: &TradingSession) -> Self {
        Self { folder: folder(session) }
    }

    /// Waits until no other watcher is in a pass, and keeps them out until the result is dropped.
    /// This only saves work: no payment depends on it.
    pub(super) async fn wait_for_turn(&self) -> Option<File> {
        create_private_folder(&self.folder).ok()?;
        let lock = private_file().create(true).open(self.folder.join("pass.lock")).ok()?;
        let deadline = Instant::now() + TURN_TIMEOUT;
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline
        {
            tokio::time::sleep(TURN_POLL).await;
        }
        Some(lock)
    }

    async fn update<T: Default + Send + 'static>(
        &self,
        change: impl FnOnce(&mut Content) -> T + Send + 'static,
    ) -> T {
        let change = |content: &mut Option<Content>| Ok(change(content.get_or_insert_default()));
        files::update(self.folder.join("progress.json"), change).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "going on without the watcher's progress");
            T::default()
        })
    }

    /// Notes the swaps that are `open`, and gives the ids of those that were followed before and
    /// are not among them.
    pub(super) async fn follow(
        &self,
        open: impl Iterator<Item = String>,
        now: Timestamp,
    ) -> Vec<String> {
        let open: BTreeSet<_> = open.collect();
        self.update(move |Content { swaps, .. }| {
            swaps.retain(|id, progress| {
                open.contains(id) || now.duration_since(progress.followed_since) < FOLLOW_FOR
            });
            let others = swaps.keys().filter(|id| !open.contains(*id)).cloned().collect();
            for id in open {
                swaps.entry(id).or_insert(Progress { followed_since: now, ..Progress::default() });
            }
            others
        })
        .await
    }

    pub(super) async fn forget(&self, swap: &str) {
        let swap = swap.to_owned();
        self.update(move |content| drop(content.swaps.remove(&swap))).await;
    }

    pub(super) async fn read(&self, swap: &str) -> Progress {
        self.change(swap, |progress| progress.clone()).await
    }

    pub(super) async fn change<T: Default + Send + 'static>(
        &self,
        swap: &str,
        change: impl FnOnce(&mut Progress) -> T + Send + 'static,
    ) -> T {
        let swap = swap.to_owned();
        self.update(move |content| content.swaps.get_mut(&swap).map(change).unwrap_or_default())
            .await
    }

    /// Runs `program` for each of a pass's `events` that it has not been given. An event counts as
    /// told once the program has succeeded, so a kill may repeat one and never loses one.
    pub(super) async fn notify(&self, program: &Program, events: &[Event]) -> Result<()> {
        let keys: Vec<_> = events.iter().map(|it| (it.swap_id.clone(), it.key())).collect();
        let were_told = self.update(move |content| {
            content.told.retain(|told| keys.iter().any(|(_, key)| key == told));
            let is_told = |(swap, key): &(Option<String>, String)| match swap {
                Some(swap) => content.swaps.get(swap).is_some_and(|it| it.told.contains(key)),
                None => content.told.contains(key),
            };
            keys.iter().map(is_told).collect::<Vec<_>>()
        });
        let were_told = were_told.await;
        for (index, event) in events.iter().enumerate() {
            if were_told.get(index) == Some(&true) {
                continue;
            }
            program.run("notify program", event, NOTIFY_TIMEOUT).await?;
            let key = event.key();
            match &event.swap_id {
                Some(swap) if event.event == EventKind::Finished => self.forget(swap).await,
                Some(swap) => self.change(swap, |it| it.told.extend([key])).await,
                None => self.update(|content| content.told.extend([key])).await,
            }
        }
        Ok(())
    }
}
