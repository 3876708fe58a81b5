//! Docker Compose's own `config` command reads the files that the lab writes. No engine is needed.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::support::{Programs, Run, cargo, workspace};

/// Where Docker's installers put the plugin, which also runs by itself.
const PLUGINS: [&str; 3] = [
    "/usr/libexec/docker/cli-plugins/docker-compose",
    "/usr/local/lib/docker/cli-plugins/docker-compose",
    "/Applications/Docker.app/Contents/Resources/cli-plugins/docker-compose",
];

pub(super) fn check(_: &Programs) -> Result<()> {
    let installed = workspace::scratch("compose").join("bin/docker-compose");
    let plugins = PLUGINS.into_iter().map(PathBuf::from);
    let found = std::iter::once(installed).chain(plugins).find(|path| path.exists());
    let program = found.unwrap_or_else(|| "docker-compose".into());
    Command::new(&program).arg("version").run().context("Docker Compose must be installed")?;
    cargo::run_ignored_tests("compose_itself", &[("HAWSER_TEST_COMPOSE", program.as_os_str())])
}
