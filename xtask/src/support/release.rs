//! A release that is packed from the binary under test, outside the checkout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Hawser;
use crate::dist::{Binary, Dist};

/// What `cargo xtask dist` writes, in a temporary folder.
pub struct Release {
    folder: TempDir,
    files: Vec<PathBuf>,
}

impl Release {
    pub(super) fn of(hawser: &Hawser) -> Result<Self> {
        let folder = TempDir::with_prefix("hawser-dist-")?;
        let binaries = vec![Binary::native(hawser.program())?];
        let files = Dist { binaries, out: Some(folder.path().into()), ..Dist::default() }.run()?;
        Ok(Self { folder, files })
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The file whose name has this ending.
    pub fn file(&self, ending: &str) -> Result<&Path> {
        let found = self.files.iter().find(|path| path.to_string_lossy().ends_with(ending));
        Ok(found.with_context(|| format!("the release has no {ending} file"))?)
    }
}
