//! Keeps the file paths of a caller from another machine inside one folder.

use std::path::{Component, Path, PathBuf};

/// The real path of `given`, if it lies inside `folder`, a canonical path. The file need not
/// exist yet, so links are followed as far as the path does.
pub(super) fn inside(folder: &Path, given: &Path) -> Option<PathBuf> {
    if given.starts_with("~") || given.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    // Rebuilt without a closing slash, behind which a broken link would look like a new file.
    let path: PathBuf = folder.join(given).components().collect();
    // Even looking at another drive or a network share could reach another machine.
    if cfg!(windows) && !path.starts_with(folder) {
        return None;
    }
    // A broken link counts as existing, and then fails to resolve.
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let mut real = existing.canonicalize().ok()?;
    real.extend(path.strip_prefix(existing).ok()?);
    (real.starts_with(folder) && real != folder).then_some(real)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_spelling_and_no_link_leads_out() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let folder = root.join("files");
        let twin = root.join("files-too");
        std::fs::create_dir_all(folder.join("sub")).and(std::fs::create_dir(&twin)).unwrap();
        for (link, target) in [("out", "../files-too"), ("broken", "../new.zip"), ("in", "sub")] {
            symlink(target, folder.join(link)).unwrap();
        }
        for good in [folder.join("sub/a.zip"), "./sub/a.zip".into(), "in/a.zip".into()] {
            assert_eq!(inside(&folder, &good), Some(folder.join("sub/a.zip")));
        }
        let bad = [
            "../a",
            "new/../../a",
            "out/a",
            "out/new/a",
            "broken",
            "broken/",
            "broken/.",
            ".",
            "~/a",
        ];
        for bad in bad.map(PathBuf::from).into_iter().chain([twin.join("a")]) {
            assert_eq!(inside(&folder, &bad), None, "{bad:?}");
        }
    }
}
