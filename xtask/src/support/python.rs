//! The Python scripts in `xtask/python`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Run, install, workspace};

const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const INTERPRETER: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

/// A virtual environment under `target`, with `xtask/python/requirements.txt` installed.
pub struct PythonEnvironment {
    interpreter: PathBuf,
    source: PathBuf,
}

impl PythonEnvironment {
    /// Brings the environment up to date.
    pub fn install() -> Result<Self> {
        let source = workspace::root().join("xtask/python");
        let folder = workspace::scratch("venv");
        let requirements = source.join("requirements.txt");
        let environment = Self { interpreter: folder.join(INTERPRETER), source };
        // An environment holds absolute paths, so it does not survive a move.
        let pins = format!("{}\n{}", folder.display(), workspace::read(&requirements)?);
        install::unless_current(&folder, &pins, || {
            Command::new(SYSTEM_PYTHON).args(["-m", "venv"]).arg(&folder).run()?;
            environment.module("pip").args(["install", "--quiet", "-r"]).arg(&requirements).run()
        })?;
        Ok(environment)
    }

    /// The environment's `python`.
    pub fn interpreter(&self) -> &Path {
        &self.interpreter
    }

    /// `python -m NAME` in `xtask/python`: one of its scripts, or an installed tool.
    pub fn module(&self, name: &str) -> Command {
        let mut python = Command::new(&self.interpreter);
        // `-E` ignores PYTHONOPTIMIZE, which would turn the scripts' assertions off.
        python.args(["-B", "-E", "-m", name]).current_dir(&self.source);
        python
    }
}
