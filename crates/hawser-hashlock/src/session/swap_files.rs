//! The remembered swaps, one file for each. They are files and not notes, so that they can be read
//! when neither the venue nor the journal answers.
//!
//! A swap that is not settled also has a file of the same name in the folder `open`, so that
//! finding those costs the same however many have settled.

use std::path::PathBuf;

use hawser_core::ToolError;
use hawser_core::http::origin;
use jiff::Timestamp;

use super::{TradingSession, WriteSession};
use crate::model::hash;
use crate::model::remembered::{Owner, Remembered};
use crate::model::swap::{LegName, Swap};
use crate::{Result, files};

impl TradingSession {
    /// The record of `swap`, if its funding was built here. Which side is the user's is only the
    /// venue's word, so the other side's file is tried too.
    pub(super) async fn remembered(&self, swap: &Swap) -> Option<Box<Remembered>> {
        if !swap.takes_addresses {
            return None;
        }
        match read(self.swap_file(&swap.id, swap.mine.name)).await {
            None => self.own_record(&swap.id, swap.theirs.name).await,
            record => record,
        }
    }

    /// The swap `id` from its record and the chains, without the venue.
    pub(crate) async fn remembered_swap(&self, id: &str) -> Option<Swap> {
        for leg in [LegName::A, LegName::B] {
            if let Some(record) = self.own_record(id, leg).await {
                return self.restore(record).await;
            }
        }
        None
    }

    /// The ids of the remembered swaps that are not settled.
    pub(crate) async fn unsettled_ids(&self) -> Vec<String> {
        self.open_records().await.into_iter().map(|record| record.id).collect()
    }

    /// The account's records of the swaps that are not settled.
    pub(super) async fn open_records(&self) -> Vec<Remembered> {
        let entries = std::fs::read_dir(self.open_folder()).into_iter().flatten().flatten();
        let markers =
            entries.filter(|entry| entry.path().extension().is_some_and(|it| it == "json"));
        let names: Vec<_> = markers.map(|entry| entry.file_name()).collect();
        let owner = self.owner();
        let mut records = Vec::new();
        for name in names {
            let record = read(self.swaps_folder().join(name)).await;
            records.extend(
                record.filter(|it| !it.is_settled && it.owner.may_be(&owner)).map(|it| *it),
            );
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
        let before = serde_json::to_value(&record).ok();
        record.record_progress(swap, now);
        if serde_json::to_value(&record).ok() == before {
            return;
        }
        let progress = Box::new(swap.clone());
        let saved = async {
            if !record.is_settled {
                self.mark_open(swap).await?;
            }
            let change = move |record: &mut Remembered| {
                record.record_progress(&progress, now);
                Ok(())
            };
            self.change_record(&swap.id, swap.mine.name, change).await
        };
        match saved.await {
            Err(error) => tracing::warn!(%error, "going on without saving a swap's progress"),
            Ok(()) if record.is_settled => drop(std::fs::remove_file(self.open_marker(swap))),
            Ok(()) => {}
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

    /// The record of a swap in which this account funds `leg`.
    async fn own_record(&self, id: &str, leg: LegName) -> Option<Box<Remembered>> {
        read(self.swap_file(id, leg)).await.filter(|record| record.owner.may_be(&self.owner()))
    }

    fn owner(&self) -> Owner {
        Owner { user: self.known_user_id(), credential: self.credential_hash() }
    }

    async fn mark_open(&self, swap: &Swap) -> Result<()> {
        let id = swap.id.clone();
        let mark = |marker: &mut Option<String>| {
            *marker = Some(id);
            Ok(())
        };
        files::update(self.open_marker(swap), mark).await
    }

    fn open_marker(&self, swap: &Swap) -> PathBuf {
        self.open_folder().join(file_name(&swap.id, swap.mine.name))
    }

    fn open_folder(&self) -> PathBuf {
        self.swaps_folder().join("open")
    }

    /// Each venue has its own folder, since two may give out the same id.
    fn swaps_folder(&self) -> PathBuf {
        let settings = self.settings();
        let address = settings.url.as_ref().map(origin).unwrap_or_default();
        let venue = hash::digest(format!("{address} {:?}", settings.network()));
        self.folder().join(format!("swaps-{venue:.12}"))
    }

    fn swap_file(&self, id: &str, own_leg: LegName) -> PathBuf {
        self.swaps_folder().join(file_name(id, own_leg))
    }
}

/// The id is hashed, since it is the venue's text and some file systems ignore letter case.
fn file_name(id: &str, own_leg: LegName) -> String {
    format!("{:.32}-{own_leg}.json", hash::digest(id))
}

impl WriteSession {
    /// Stores the terms of `swap`, whose funding has been checked and is about to be given out.
    pub(crate) async fn remember(&self, swap: &Swap) -> Result<()> {
        let record = Remembered::of(swap, self.owner())
            .ok_or_else(|| ToolError::internal("A swap without a hashlock cannot be funded."))?;
        let store = |stored: &mut Option<Remembered>| {
            *stored = Some(record);
            Ok(())
        };
        self.mark_open(swap).await?;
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
        drop(std::fs::remove_file(self.open_marker(swap)));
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
