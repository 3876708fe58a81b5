//! The messages and routes that built-in nodes serve, against LND's own protos and REST mappings.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::support::{Programs, Run, cargo};

/// Only LND's source has its REST mappings. It is downloaded and read, not built.
const MODULE: &str = "github.com/lightningnetwork/lnd@v0.20.0-beta";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Downloaded {
    dir: PathBuf,
}

pub(super) fn check(programs: &Programs) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let declarations = folder.path().join("declarations.json");
    cargo::command()
        .args(["test", "--workspace", "--test", "lab", "no_method_or_route_is_declared_twice"])
        .env("HAWSER_TEST_DECLARATIONS", &declarations)
        .read()?;
    let downloaded = Command::new("go")
        .args(["mod", "download", "-json", MODULE])
        .current_dir(folder.path())
        .read()
        .context("this check needs Go, to download LND's source")?;
    let source = serde_json::from_str::<Downloaded>(&downloaded)?.dir.join("lnrpc");
    programs.node()?.script("scripts/lnd-declarations.js").arg(&declarations).arg(source).run()
}
