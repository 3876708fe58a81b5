//! The remembered swaps, one file for each. They are files and not notes, so that they can be read
//! when neither the venue nor the journal answers.

use std::path::PathBuf;

use hawser_core::ToolError;
use hawser_core::http::origin;
use jiff::Timestamp;

use super::{TradingSession, WriteSession};
use crate::model::hash;
use crate::model::remembered::Remembered;
use crate::model::safety::check_readable;
use crate::model::swap::{LegName, LockState, Swap};
use crate::{Result, files};

impl TradingSession {
    /// The record of `swap`, if its funding was built here.
    pub(super) async fn remembered(&self, swap: &Swap) -> Option<Box<Remembered>> {
        if !swap.takes_addresses {
            return None;
        }
        read(self.swap_file(&swap.id, swap.mine.name)).await
    }

    /// The swap `id` from its record and the chains, without the venue.
    pub(crate) async fn remembered_swap(&self, id: &str) -> Option<Swap> {
        for leg in [LegName::A, LegName::B] {
            if let Some(record) = read(self.swap_file(id, leg)).await.filter(|it| self.owns(it)) {
                return self.restore(record).await;
            }
        }
        None
    }

    /// The ids of the remembered swaps that are not settled.
    pub(crate) async fn unsettled_ids(&self) -> Vec<String> {
        self.open_records().await.into_iter().map(|record| record.id).collect()
    }

    /// The records of the swaps that are not settled. Those that are long settled are removed.
    pub(super) async fn open_records(&self) -> Vec<Remembered> {
        let mut records = Vec::new();
        for path in self.swap_files() {
            match read(path.clone()).await {
                Some(record) if record.is_settled => self.remove_if_expired(&record, path),
                Some(record) if self.owns(&record) => records.push(*record),
                _ => {}
            }
        }
        records
    }

    /// Saves how far `swap` has got. A failure is logged, since a read must go on without it.
    pub(super) async fn save_progress(
        &self,
        mut record: Box<Remembered>,
        swap: &Swap,
        now: Timestamp,
    ) {
        let is_read = swap.legs().into_iter().all(|leg| check_readable(leg).is_ok());
        let is_over = swap.mine.lock != LockState::Unfunded
            || swap.mine.timelock.is_some_and(|end| now >= end) && !swap.local.is_offline;
        let is_settled = is_read && is_over && !swap.next_step(now).is_open();
        let before = serde_json::to_value(&record).ok();
        record.record_progress(swap, is_settled);
        if serde_json::to_value(&record).ok() == before {
            return;
        }
        let progress = Box::new(swap.clone());
        let saved = self.change_record(&swap.id, swap.mine.name, move |record| {
            record.record_progress(&progress, is_settled);
            Ok(())
        });
        if let Err(error) = saved.await {
            tracing::warn!(%error, "going on without saving a swap's progress");
        }
    }

    /// Changes the record of a swap in which the user funds `leg`, if there is one.
    pub(super) async fn change_record(
        &self,
        id: &str,
        leg: LegName,
        change: impl FnOnce(&mut Remembered) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let path = self.swap_file(id, leg);
        if !path.exists() {
            return Ok(());
        }
        files::update(path, |record: &mut Option<Remembered>| {
            record.as_mut().map_or(Ok(()), change)
        })
        .await
    }

    async fn restore(&self, record: Box<Remembered>) -> Option<Swap> {
        // The journal's notes are found by the account's id, which only the venue can give.
        let session = self.without_notes();
        let mut swap = record.to_swap();
        Box::pin(session.complete(&mut swap, Some(record))).await.ok()?;
        Some(swap)
    }

    /// Whether the record is this account's, as far as that can be told without the venue.
    fn owns(&self, record: &Remembered) -> bool {
        self.known_user_id().zip(record.user.as_ref()).is_none_or(|(me, user)| me == *user)
    }

    fn remove_if_expired(&self, record: &Remembered, path: PathBuf) {
        if record.has_expired(self.real_time()) {
            drop(std::fs::remove_file(path));
        }
    }

    fn swap_files(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.swaps_folder()).into_iter().flatten().flatten();
        let is_record = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "json");
        entries.map(|entry| entry.path()).filter(is_record).collect()
    }

    /// Each venue has its own folder, since two may give out the same id.
    fn swaps_folder(&self) -> PathBuf {
        let settings = self.settings();
        let address = settings.url.as_ref().map(origin).unwrap_or_default();
        let venue = hash::digest(format!("{address} {:?}", settings.network()));
        self.folder().join(format!("swaps-{venue:.12}"))
    }

    /// The id is hashed, since it is the venue's text and some file systems ignore letter case.
    fn swap_file(&self, id: &str, own_leg: LegName) -> PathBuf {
        self.swaps_folder().join(format!("{:.32}-{own_leg}.json", hash::digest(id)))
    }
}

impl WriteSession {
    /// Stores the terms of `swap`, whose funding has been checked and is about to be given out.
    pub(crate) async fn remember(&self, swap: &Swap) -> Result<()> {
        let record = Remembered::of(swap, self.known_user_id())
            .ok_or_else(|| ToolError::internal("A swap without a hashlock cannot be funded."))?;
        let store = |stored: &mut Option<Remembered>| {
            *stored = Some(record);
            Ok(())
        };
        files::update(self.swap_file(&swap.id, swap.mine.name), store).await?;
        match &swap.hashlock {
            Some(hashlock) if swap.initiates() => self.mark_funded(hashlock, true).await,
            _ => Ok(()),
        }
    }

    /// Takes an address that the venue has accepted into the swap's record.
    pub(crate) async fn remember_address(
        &self,
        id: &str,
        leg: LegName,
        address: &str,
    ) -> Result<()> {
        for own_leg in [LegName::A, LegName::B] {
            let address = address.to_owned();
            let change = move |record: &mut Remembered| {
                record.set_address(leg, address);
                Ok(())
            };
            self.change_record(id, own_leg, change).await?;
        }
        Ok(())
    }

    /// Drops the record of a paper swap whose funding has brought its own lock.
    pub(crate) async fn forget(&self, swap: &Swap) -> Result<()> {
        let is_removed = std::fs::remove_file(self.swap_file(&swap.id, swap.mine.name)).is_ok();
        match &swap.hashlock {
            Some(hashlock) if is_removed && swap.initiates() => {
                self.mark_funded(hashlock, false).await
            }
            _ => Ok(()),
        }
    }
}

/// A record that cannot be read is logged and left as it is, so that the venue's swap still shows.
async fn read(path: PathBuf) -> Option<Box<Remembered>> {
    if !path.exists() {
        return None;
    }
    let record =
        files::update(path, |record: &mut Option<Box<Remembered>>| Ok(record.clone())).await;
    record.inspect_err(|error| tracing::warn!(%error, "going on without a swap's record")).ok()?
}
