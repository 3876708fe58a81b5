//! Finding the programs that the launchers run.

use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{ToolError, environment};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{docker, process};
use crate::spec::{Implementation, LauncherKind};

/// The `[lab.programs]` section. A program that it does not name is looked for on `PATH`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProgramPaths {
    /// Bitcoin Core, for a network that asks for it in place of the built-in chain.
    pub bitcoind: Option<String>,
    /// LND.
    pub lnd: Option<String>,
    /// The Taproot Assets daemon.
    pub tapd: Option<String>,
    /// Lightning Terminal's daemon.
    pub litd: Option<String>,
    /// Core Lightning.
    pub lightningd: Option<String>,
    /// Eclair's start script, `eclair-node.sh`.
    pub eclair: Option<String>,
    /// Docker, with its Compose plugin.
    pub docker: Option<String>,
}

/// Whether a program can be used.
pub enum Availability {
    /// It runs, and has this version.
    Installed(String),
    /// The configuration names a path where it is not.
    Misconfigured(ToolError),
    /// It is not installed, or does not work.
    Unusable(ToolError),
}

type Reader = dyn Fn() -> Result<ProgramPaths, ToolError> + Send + Sync;

/// Where the lab's programs are. The default has none, and so runs no daemons.
#[derive(Clone, Default)]
pub struct Programs(Option<(PathBuf, Arc<Reader>)>);

impl Programs {
    /// The programs that `configured` names or the `PATH` has. It is called at each use, since a
    /// lab outlives edits to its configuration. `hawser` is the path of this binary.
    pub fn new(
        hawser: PathBuf,
        configured: impl Fn() -> Result<ProgramPaths, ToolError> + Send + Sync + 'static,
    ) -> Self {
        Self(Some((hawser, Arc::new(configured))))
    }

    /// Each program that a launcher could use, by name, and whether it can.
    pub async fn availability(&self) -> Vec<(&'static str, Availability)> {
        use Implementation::{Bitcoind, CoreLightning, Eclair, Litd, Lnd, Tapd};
        let mut versions = Vec::new();
        for implementation in [Bitcoind, Lnd, Tapd, Litd, CoreLightning, Eclair] {
            let name = process::program_name(implementation);
            versions.push((name, process::version(self, implementation).await));
        }
        versions.push(("docker", docker::version(self).await));
        let classify = |name, version| match version {
            Ok(version) => Availability::Installed(version),
            Err(error) if self.find(name).is_err() => Availability::Misconfigured(error),
            Err(error) => Availability::Unusable(error),
        };
        versions.into_iter().map(|(name, version)| (name, classify(name, version))).collect()
    }

    /// Whether `launcher` has the program that it needs for a daemon of `implementation`. Nothing is
    /// run to find that out, so the program may still fail, as Docker does without its engine.
    pub fn can_launch(&self, launcher: LauncherKind, implementation: Implementation) -> bool {
        let is_daemon = implementation.image_version(None).is_ok();
        is_daemon
            && match launcher {
                LauncherKind::Process => process::program(self, implementation).is_ok(),
                LauncherKind::Docker => matches!(self.find("docker"), Ok(Some(_))),
            }
    }

    /// The path of this binary, which is each daemon's watchdog and Core Lightning's `bitcoin-cli`.
    pub(super) fn hawser(&self) -> Option<&PathBuf> {
        self.0.as_ref().map(|(hawser, _)| hawser)
    }

    /// What the program called `name` is looked for as on the `PATH`.
    pub(super) fn file_name(name: &str) -> &str {
        if name == "eclair" { "eclair-node.sh" } else { name }
    }

    /// The program called `name`, if it is installed. A configured path that is wrong is an error.
    pub(super) fn find(&self, name: &str) -> Result<Option<PathBuf>, ToolError> {
        let Some((_, configured)) = &self.0 else { return Ok(None) };
        let ProgramPaths { bitcoind, lnd, tapd, litd, lightningd, eclair, docker } = configured()?;
        let path = match name {
            "bitcoind" => bitcoind,
            "eclair" => eclair,
            "lnd" => lnd,
            "tapd" => tapd,
            "litd" => litd,
            "lightningd" => lightningd,
            "docker" => docker,
            _ => None,
        };
        let Some(path) = path.filter(|path| environment::is_set(path)) else {
            return Ok(which::which_global(Self::file_name(name)).ok());
        };
        let found =
            environment::absolute_path(path.trim()).ok().and_then(|it| which::which(it).ok());
        found.map(Some).ok_or_else(|| {
            ToolError::invalid_state(format!("There is no program at {path}."))
                .hint(format!("Correct {name} under [lab.programs] in config.toml."))
        })
    }
}
