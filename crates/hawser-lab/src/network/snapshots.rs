//! Snapshots: whole copies of a network under `snapshots/`, each a store of its own beside a copy
//! of the daemons' folders.

use std::fs;
use std::path::{Path, PathBuf};

use hawser_core::{ErrorCode, ToolError, environment, suggest, time};
use hawser_regtest::Records;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{SCRATCH_PREFIX, SavedNetwork, volumes};
use crate::errors::file_error;
use crate::store::{Store, Unreadable, puts};
use hawser_nodes::spec::{NetworkSpec, check_name};

pub(super) const SNAPSHOTS_FOLDER: &str = "snapshots";

const NOTE_FILE: &str = "snapshot.json";

/// What a listing shows of a snapshot, kept apart so that its store need not be opened.
#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    height: Option<u32>,
}

impl SavedNetwork {
    /// The chain's height in a snapshot, if that was noted when it was saved.
    pub(crate) fn snapshot_height(&self, name: &str) -> Option<u32> {
        let note = fs::read(self.snapshots_folder().join(name).join(NOTE_FILE)).ok()?;
        serde_json::from_slice::<Note>(&note).ok()?.height
    }

    /// Each snapshot's name and when it was saved, in Unix seconds, oldest first.
    pub(crate) fn snapshots(&self) -> Vec<(String, u64)> {
        let entries = fs::read_dir(self.snapshots_folder()).into_iter().flatten().flatten();
        let mut found: Vec<_> = entries
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                check_name("snapshot", &name).ok()?;
                Some((Store::written_at(&entry.path())?, name))
            })
            .collect();
        found.sort();
        found.into_iter().map(|(saved_at, name)| (name, time::unix_seconds(saved_at))).collect()
    }

    /// Fails unless a new snapshot can be called `name`.
    pub(crate) fn check_snapshot_name(&self, name: &str) -> Result<(), ToolError> {
        check_name("snapshot", name)?;
        if self.snapshots_folder().join(name).exists() {
            return Err(ToolError::invalid_state(format!("There is already a snapshot '{name}'."))
                .hint("Choose another name, or remove that one with delete_snapshot."));
        }
        Ok(())
    }

    /// Saves `records` and the folders of the daemons of `spec`, which must not be running. The
    /// snapshot appears whole or not at all.
    pub(crate) fn save_snapshot(
        &self,
        name: &str,
        spec: &NetworkSpec,
        records: Records,
        height: Option<u32>,
    ) -> Result<(), ToolError> {
        self.check_snapshot_name(name)?;
        let place = self.snapshots_folder().join(name);
        let draft = self.scratch()?;
        volumes::copy(&self.folder, draft.path(), spec)?;
        Store::create(draft.path(), puts(records))?;
        let note = draft.path().join(NOTE_FILE);
        // A plain struct always serialises.
        let bytes = serde_json::to_vec(&Note { format: 1, height }).unwrap_or_default();
        fs::write(&note, bytes).map_err(|cause| file_error(&note, cause))?;
        fs::rename(draft.path(), &place).map_err(|cause| file_error(&place, cause))
    }

    /// Replaces the daemons' folders with those in a snapshot. If it is cut short, it can be run
    /// again.
    pub(crate) fn restore_volumes(&self, name: &str, spec: &NetworkSpec) -> Result<(), ToolError> {
        let place = self.find_snapshot(name)?;
        volumes::remove_all(&self.folder)?;
        volumes::copy(&place, &self.folder, spec)
    }

    pub(crate) fn read_snapshot(&self, name: &str) -> Result<Records, ToolError> {
        self.with_snapshot(name, |place| Ok(Store::open(place)?.1))
    }

    /// The records under `prefixes` of a snapshot that this lab has saved or read whole.
    pub(super) fn read_snapshot_under(
        &self,
        name: &str,
        prefixes: &[String],
    ) -> Result<Records, ToolError> {
        self.with_snapshot(name, |place| {
            Store::open_verified_before(place)?.records_under(prefixes)
        })
    }

    fn with_snapshot(
        &self,
        name: &str,
        read: impl FnOnce(&Path) -> Result<Records, Unreadable>,
    ) -> Result<Records, ToolError> {
        let place = self.find_snapshot(name)?;
        let hint = "Use another snapshot, or remove this one with delete_snapshot.";
        read(&place).map_err(|problem| problem.report(&place).hint(hint))
    }

    pub(crate) fn delete_snapshot(&self, name: &str) -> Result<(), ToolError> {
        let place = self.find_snapshot(name)?;
        let bin = self.scratch()?;
        fs::rename(&place, bin.path().join(name)).map_err(|cause| file_error(&place, cause))
    }

    /// The folder of the snapshot called `name`.
    pub(crate) fn find_snapshot(&self, name: &str) -> Result<PathBuf, ToolError> {
        let known = self.snapshots();
        if known.iter().any(|(known, _)| known == name) {
            return Ok(self.snapshots_folder().join(name));
        }
        let known = known.iter().map(|(name, _)| name.as_str());
        Err(ToolError::new(ErrorCode::NotFound, suggest::unknown("snapshot", name, known)))
    }

    fn scratch(&self) -> Result<TempDir, ToolError> {
        let folder = self.snapshots_folder();
        (environment::create_private_folder(&folder))
            .and_then(|()| TempDir::with_prefix_in(SCRATCH_PREFIX, &folder))
            .map_err(|cause| file_error(&folder, cause))
    }

    fn snapshots_folder(&self) -> PathBuf {
        self.folder.join(SNAPSHOTS_FOLDER)
    }
}
