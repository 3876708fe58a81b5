//! Another program's text file, replaced whole or not at all.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hawser_core::text;

use super::{InstallError, Problem};
use crate::file_fault;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct TextFile {
    path: PathBuf,
    /// `None` if there is no file.
    original: Option<Vec<u8>>,
    text: String,
}

impl TextFile {
    pub(super) fn read(path: PathBuf) -> Result<Self, InstallError> {
        let original = bytes_of(&path)
            .map_err(|cause| InstallError(format!("Cannot read {}: {cause}.", path.display())))?;
        let decoded = text::decode(original.as_deref().unwrap_or_default());
        let damage = if decoded.is_utf8 { decoded.damage } else { Some(0) };
        let file = Self { path, original, text: decoded.text };
        let problem = "The text is not UTF-8, which clients expect. Save the file as UTF-8.";
        match damage {
            Some(offset) => Err(file.at((offset, problem.to_owned()))),
            None => Ok(file),
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn has_mark(&self) -> bool {
        self.original.as_ref().is_some_and(|bytes| bytes.starts_with(BYTE_ORDER_MARK.as_bytes()))
    }

    /// The text as it was read, after any byte order mark.
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn at(&self, (offset, problem): Problem) -> InstallError {
        InstallError(file_fault::describe(&self.path, &self.text, offset, &problem))
    }

    /// Keeps the file's byte order mark and permissions, and writes through a symbolic link.
    pub(super) fn replace(&self, text: &str) -> Result<(), InstallError> {
        let mark = if self.has_mark() { BYTE_ORDER_MARK } else { "" };
        self.write_atomically(&[mark, text].concat()).map_err(|cause| {
            InstallError(format!("Cannot write {}: {cause}.", self.path.display()))
        })
    }

    fn write_atomically(&self, text: &str) -> io::Result<()> {
        let exists = self.original.is_some();
        let target = if exists { self.path.canonicalize()? } else { self.path.clone() };
        let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
        std::fs::create_dir_all(folder)?;
        // A new file is the user's alone, since credentials may be added to it.
        let mut temporary = tempfile::Builder::new().prefix(".hawser-").tempfile_in(folder)?;
        if exists {
            let permissions = target.metadata()?.permissions();
            if permissions.readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            crate::platform::copy_owner(&target.metadata()?, temporary.as_file())?;
            temporary.as_file().set_permissions(permissions)?;
        }
        temporary.write_all(text.as_bytes())?;
        temporary.as_file().sync_all()?;
        // Running clients rewrite these files, and share no lock with anyone.
        if bytes_of(&self.path)? != self.original {
            return Err(io::Error::other("another program has just changed it, so try again"));
        }
        temporary.persist(target).map(drop).map_err(|failure| failure.error)
    }
}

fn bytes_of(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
        Err(_) if path.is_symlink() => Err(io::Error::other("it links to a file that is missing")),
        Err(_) => Ok(None),
    }
}
