//! The built binary, and throwaway homes to run it in.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

use super::{Profile, Run, cargo, process};

/// The prefixes of the variables that are kept from a check. A developer's own settings and
/// credentials could otherwise point it at a live service.
const SETTINGS: [&str; 5] = ["HAWSER_", "HASHLOCK_", "HULY_", "POLAR_", "NODE_"];

/// A `hawser` binary.
pub struct Hawser {
    program: PathBuf,
}

impl Hawser {
    /// Brings the binary up to date.
    pub fn build(profile: Profile) -> Result<Self> {
        Ok(Self { program: cargo::build("hawser", &cargo::PACKED_HAWSER, profile)? })
    }

    /// A binary that is already built.
    pub fn at(path: &Path) -> Result<Self> {
        anyhow::ensure!(path.is_file(), "there is no binary at {}", path.display());
        Ok(Self { program: std::path::absolute(path)? })
    }

    /// The binary's absolute path, for a client that starts it.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// A new, empty home.
    pub fn home(&self) -> Result<Home> {
        let folder = TempDir::with_prefix("hawser-").context("cannot make a temporary home")?;
        Ok(Home { program: self.program.clone(), folder })
    }

    /// What `hawser tools --json` lists: one service's tools by their bare names, or all tools.
    pub fn tools<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Vec<Value>> {
        let listing = self.home()?.hawser().arg("tools").args(arguments).arg("--json").read()?;
        let mut listing: Value = serde_json::from_str(&listing)?;
        serde_json::from_value(listing["tools"].take()).context("hawser listed no tools")
    }

    /// The names of a service's tools, in listing order.
    pub fn tool_names(&self, service: &str) -> Result<Vec<String>> {
        let name = |tool: &Value| tool["name"].as_str().map(str::to_owned);
        let names: Option<_> = self.tools(Some(service))?.iter().map(name).collect();
        names.context("a tool has no name")
    }
}

/// A temporary `HAWSER_HOME`. Dropping it stops its lab and removes it.
pub struct Home {
    program: PathBuf,
    folder: TempDir,
}

impl Home {
    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// `hawser`, in this home.
    pub fn hawser(&self) -> Command {
        self.isolate(Command::new(&self.program))
    }

    /// `command` with this home as its only setting. Set any others on the result.
    pub fn isolate(&self, mut command: Command) -> Command {
        process::remove_variables(&mut command, &SETTINGS);
        command.env("HAWSER_HOME", self.path());
        command
    }

    /// The id of this home's lab process.
    pub fn lab_pid(&self) -> Result<u32> {
        let status = self.hawser().args(["lab", "status", "--json"]).read()?;
        let pid = serde_json::from_str::<Value>(&status)?["pid"].as_u64();
        Ok(pid.context("the lab is not running")?.try_into()?)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if let Err(error) = self.hawser().args(["lab", "stop"]).read() {
            eprintln!("warning: the lab in {} may still run: {error:#}", self.path().display());
        }
    }
}
