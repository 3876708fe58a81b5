//! Tells a damaged write-ahead log from a power cut.
//!
//! SQLite silently drops a log from its first bad page on, which is right after a power cut and a
//! loss of reported calls at any other time. So the number of commits is also noted beside the
//! file, with the id of the system's current boot. Only Linux offers that id; elsewhere such a
//! log reads as a power cut.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use super::Unreadable;

/// The file that holds the number of a network's commits.
pub(super) struct CommitMarker {
    path: PathBuf,
    boot: Option<String>,
    file: Option<File>,
}

impl CommitMarker {
    pub(super) fn new(folder: &Path) -> Self {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
        Self { path: folder.join("last-commit"), boot, file: None }
    }

    /// Fails if the database has fewer commits than were saved since the system started.
    pub(super) fn check(&self, commits: i64) -> Result<(), Unreadable> {
        let note = std::fs::read_to_string(&self.path).unwrap_or_default();
        let noted =
            self.boot.as_ref().and_then(|boot| note.strip_prefix(boot)?.parse::<i64>().ok());
        match noted {
            Some(noted) if noted > commits => Err(Unreadable::Damaged(format!(
                "it lacks its last {} commits; to carry on without them, delete {}",
                noted - commits,
                self.path.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Saves the commit count beside the database. A missing or lower count is accepted on
    /// opening, so a failed write here is ignored.
    pub(super) fn save(&mut self, commits: i64) {
        let Some(boot) = &self.boot else { return };
        if self.file.is_none() {
            self.file = File::create(&self.path).ok();
        }
        if let Some(file) = &mut self.file {
            let note = format!("{boot}{commits:019}");
            file.rewind().and_then(|()| file.write_all(note.as_bytes())).ok();
        }
    }
}
