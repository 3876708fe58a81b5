//! Keeps the file paths of a caller from another machine inside one folder.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// The files that a call's arguments may name.
#[derive(Clone, Default)]
pub(crate) enum Reach {
    #[default]
    Anywhere,
    /// Under this canonical path.
    Within(Arc<PathBuf>),
    Nowhere,
}

impl Reach {
    /// The path to use for `given`, or the problem, worded to follow the argument's name.
    pub(crate) fn resolve(&self, given: String) -> Result<String, String> {
        match self {
            Self::Anywhere => Ok(given),
            Self::Nowhere => Err("names a file, and this server has no folder for files \
                (whoever runs it sets one with --files)"
                .to_owned()),
            // One message for every cause, so that it tells nothing of what exists outside.
            Self::Within(folder) => inside(folder, Path::new(given.trim()))
                .and_then(|path| path.into_os_string().into_string().ok())
                .ok_or_else(|| {
                    "must be a file inside the server's folder for files: give a relative path, \
                     without '..' or a link that leads out"
                        .to_owned()
                }),
        }
    }
}

/// The file need not exist yet, so links are followed as far as the path does.
fn inside(folder: &Path, given: &Path) -> Option<PathBuf> {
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
        let (folder, twin) = (root.join("files"), root.join("files-too"));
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
