//! Programs from conda-forge.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Run, install, workspace};

/// Installs `packages` under `target`, in a folder called `name`, and gives the programs' folder.
pub fn install(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = workspace::scratch(name);
    let prefix = folder.join("prefix");
    // An environment holds absolute paths, so it does not survive a move.
    let pins = format!("{}\n{}", prefix.display(), packages.join("\n"));
    install::unless_current(&folder, &pins, || {
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .args(packages)
            .run()
            .with_context(|| format!("micromamba must be on the PATH, to install {name}"))
    })?;
    Ok(prefix.join("bin"))
}
