//! The daemons' folders, which lie under `volumes/` in a network's or a snapshot's folder.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::errors::file_error;
use hawser_core::{ToolError, environment};
use hawser_nodes::spec::NetworkSpec;

/// A plain file or a folder of a daemon's.
pub(crate) struct Entry {
    /// Its path from the network's folder, with `/` on any system.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) is_folder: bool,
}

/// Lists what the daemons of `spec` keep under `root`, each folder before its contents.
///
/// Only plain files and folders are listed: a socket cannot be copied, and a link that a container
/// made could lead anywhere on this machine.
pub(crate) fn entries(root: &Path, spec: &NetworkSpec) -> Result<Vec<Entry>, ToolError> {
    let mut waiting: Vec<_> = spec.daemons().map(|it| (it.volume(), it.folder(root))).collect();
    let mut found = Vec::new();
    while let Some((name, path)) = waiting.pop() {
        let failed = |cause| file_error(&path, cause);
        let kind = match fs::symlink_metadata(&path) {
            // A daemon that has never run has no folder.
            Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
            found => found.map_err(failed)?,
        };
        if kind.is_dir() {
            for child in fs::read_dir(&path).map_err(failed)? {
                let child = child.map_err(failed)?;
                waiting.push((format!("{name}/{}", child.file_name().display()), child.path()));
            }
        }
        if kind.is_dir() || kind.is_file() {
            found.push(Entry { name, path, is_folder: kind.is_dir() });
        }
    }
    Ok(found)
}

/// Copies the folders of the daemons of `spec`, which must not be running, from under `from` to
/// under `to`.
pub(crate) fn copy(from: &Path, to: &Path, spec: &NetworkSpec) -> Result<(), ToolError> {
    for entry in entries(from, spec)? {
        let target = to.join(&entry.name);
        let copied = match entry.is_folder {
            true => environment::create_private_folder(&target),
            false => fs::copy(&entry.path, &target).map(drop),
        };
        copied.map_err(|cause| file_error(&target, cause))?;
    }
    Ok(())
}

/// Removes every daemon's folder under `root`.
pub(super) fn remove_all(root: &Path) -> Result<(), ToolError> {
    let folder = root.join("volumes");
    match fs::remove_dir_all(&folder) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(file_error(&folder, cause)),
        _ => Ok(()),
    }
}
