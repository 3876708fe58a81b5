//! Installing once for each set of pinned versions, and copying sources into place.

use std::fs;
use std::path::Path;

use anyhow::Result;

/// Runs `install` on an emptied `folder`, unless it last finished there for the same `pins`.
pub(super) fn unless_current(
    folder: &Path,
    pins: &str,
    install: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let stamp = folder.join("installed-from");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == pins) {
        return Ok(());
    }
    eprintln!("Installing {}", folder.display());
    make_empty(folder)?;
    install()?;
    Ok(fs::write(stamp, pins)?)
}

pub(super) fn make_empty(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

/// Copies the files under `from` into `to`, without what a package manager or a tool left there.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let name = entry.file_name();
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), to.join(name))?;
        } else if !name.to_string_lossy().starts_with(['.', '_']) && name != "node_modules" {
            copy_folder(&entry.path(), &to.join(name))?;
        }
    }
    Ok(())
}
