//! Tells whether the process that owns a write still runs. Each process holds a lock on a file of
//! its own, which the system releases however the process ends.
//!
//! Everything here runs inside a write transaction, so no file is seen before it is locked.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::environment::{create_private_folder, private_file};

/// This process's locked file, whose name is its name in the journal.
pub(super) struct ProcessLock {
    pub(super) name: String,
    folder: PathBuf,
    _lock: File,
}

impl ProcessLock {
    /// Creates and locks this process's file, and removes those of dead processes.
    pub(super) fn acquire(folder: PathBuf, name: String) -> io::Result<Self> {
        create_private_folder(&folder)?;
        for entry in fs::read_dir(&folder)?.flatten().filter(|entry| !is_locked(&entry.path())) {
            // A file that stays is only untidy.
            let _ = fs::remove_file(entry.path());
        }
        let lock = private_file().create_new(true).open(folder.join(&name))?;
        lock.lock()?;
        Ok(Self { name, folder, _lock: lock })
    }

    pub(super) fn is_alive(&self, name: &str) -> bool {
        name == self.name || is_locked(&self.folder.join(name))
    }
}

fn is_locked(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock_shared().is_err(),
        Err(cause) => cause.kind() != io::ErrorKind::NotFound,
    }
}
