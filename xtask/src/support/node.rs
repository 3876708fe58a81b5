//! The Node project in `xtask/node`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Run, install, workspace};

/// The name of npm's program.
pub const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// A copy of `xtask/node` under `target`, with the packages of its lock file installed.
///
/// To add a package, run `npm install --package-lock-only NAME` in `xtask/node`.
pub struct NodeProject {
    folder: PathBuf,
}

impl NodeProject {
    /// Brings the copy up to date. Node finds packages from a script's own folder, hence the copy.
    pub fn install() -> Result<Self> {
        let source = workspace::root().join("xtask/node");
        let folder = workspace::scratch("node");
        let pins = workspace::read(&source.join("package.json"))?
            + &workspace::read(&source.join("package-lock.json"))?;
        install::unless_current(&folder, &pins, || {
            install::copy_folder(&source, &folder)?;
            let options = ["--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"];
            Command::new(NPM).arg("ci").args(options).current_dir(&folder).read().map(drop)
        })?;
        install::copy_folder(&source, &folder)?;
        let project = Self { folder };
        project.take_in("scripts", &source.join("scripts"))?;
        Ok(project)
    }

    /// Makes the project's folder `name` a copy of the files in `source`.
    pub fn take_in(&self, name: &str, source: &Path) -> Result<()> {
        install::make_empty(&self.folder.join(name))?;
        install::copy_folder(source, &self.folder.join(name))
    }

    /// The copy's folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// `node`, in the project, on a file such as `scripts/NAME.js`.
    pub fn script(&self, path: &str) -> Command {
        let mut node = Command::new("node");
        node.arg(path).current_dir(&self.folder);
        node
    }
}
