//! Noticing that a network's files were replaced while they were open, as when a copy of its
//! folder is put back. SQLite would go on writing to the files that are gone.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

/// What tells a database and its log from any others at their paths.
#[derive(PartialEq)]
pub(super) struct Fingerprint([Option<FileState>; 2]);

/// What tells one file from any other at its path.
#[derive(PartialEq)]
pub(crate) struct FileState {
    inode: u64,
    size: u64,
    modified: Option<SystemTime>,
}

impl Fingerprint {
    pub(super) fn of(database: &Path) -> Self {
        Self([database, &database.with_extension("db-wal")].map(FileState::of))
    }
}

impl FileState {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { inode: inode(&file), size: file.len(), modified: file.modified().ok() })
    }
}

#[cfg(unix)]
fn inode(file: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(file)
}

/// Windows lets nobody move or replace a file that is open.
#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}
