//! Replaces a file in one step, so that a crash leaves the old contents or the new.

use std::io::{self, Write};
use std::path::Path;

/// Replaces the file at `path` with `contents`, whole or not at all, for the user alone. The
/// contents and the name are both on disk when this returns. The folder must exist.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut draft = tempfile::Builder::new().prefix(".hawser-").tempfile_in(folder)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    crate::environment::sync_folder(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_is_private_and_no_draft_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let obstacle = folder.path().join("folder");
        std::fs::write(&path, "a longer, older text").unwrap();
        std::fs::create_dir(&obstacle).unwrap();

        replace(&path, b"new").unwrap();
        replace(&obstacle, b"new").unwrap_err();

        assert_eq!(std::fs::read(&path).unwrap(), b"new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }
}
