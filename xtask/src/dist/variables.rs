//! The table of Hawser's environment variables.
//!
//! The services declare them, and `xtask/variables.json` is a copy of what the binary prints. A
//! release reads the copy, since a binary for another system cannot be run.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::support::{Hawser, Profile, Run, workspace};

/// An environment variable that Hawser reads.
#[derive(Deserialize)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) meaning: String,
    pub(super) is_secret: bool,
    is_asked: bool,
}

/// Every variable, in the order in which it is shown.
pub(super) fn all() -> Result<Vec<Variable>> {
    serde_json::from_str(&workspace::read(&path())?).context("xtask/variables.json is malformed")
}

/// The variables that a set-up form shows.
pub(super) fn asked() -> Result<Vec<Variable>> {
    Ok(all()?.into_iter().filter(|variable| variable.is_asked).collect())
}

/// Rewrites the copy from this checkout's binary.
pub(super) fn refresh() -> Result<()> {
    let table = Hawser::build(Profile::Dev)?.home()?.hawser().arg("variables").read()?;
    Ok(fs::write(path(), format!("{}\n", table.trim_end()))?)
}

fn path() -> PathBuf {
    workspace::root().join("xtask/variables.json")
}
