//! The unfinished files of a network, and removing those that a killed lab left behind.

use std::fs;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

use super::SCRATCH_PREFIX;
use super::snapshots::SNAPSHOTS_FOLDER;

const EXPORT_PREFIX: &str = ".hawser-export-";
/// A file in a network's folder with the path of its last export's draft, which is outside the lab.
const EXPORT_NOTE: &str = "export-draft";

/// A file in `destination` for an export of the network in `folder`.
pub(crate) fn export_draft(folder: &Path, destination: &Path) -> io::Result<NamedTempFile> {
    let draft = NamedTempFile::with_prefix_in(EXPORT_PREFIX, destination)?;
    // An export is how a network leaves a full disk, so it goes on without its note.
    fs::write(folder.join(EXPORT_NOTE), draft.path().to_string_lossy().as_bytes()).ok();
    Ok(draft)
}

/// Removes the drafts of the network in `folder`. No call may be running on it.
pub(crate) fn remove_drafts(folder: &Path) {
    let has_prefix = |path: &Path, prefix| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    };
    let snapshots = fs::read_dir(folder.join(SNAPSHOTS_FOLDER)).into_iter().flatten().flatten();
    for path in snapshots.map(|entry| entry.path()).filter(|it| has_prefix(it, SCRATCH_PREFIX)) {
        fs::remove_dir_all(path).ok();
    }
    let note = folder.join(EXPORT_NOTE);
    if let Ok(draft) = fs::read_to_string(&note) {
        if has_prefix(Path::new(&draft), EXPORT_PREFIX) {
            fs::remove_file(draft).ok();
        }
        fs::remove_file(note).ok();
    }
}
