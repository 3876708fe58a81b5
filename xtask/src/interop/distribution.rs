//! Each way of getting Hawser gives a program that runs outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::dist::VERSION;
use crate::support::{Programs, Run, Session, cargo, conda, workspace};

const NPX: &str = if cfg!(windows) { "npx.cmd" } else { "npx" };
const PROGRAM: &str = if cfg!(windows) { "hawser.exe" } else { "hawser" };

/// The archive, the npm package, the wheel and the bundle, made from the development build.
pub(super) fn packages(programs: &Programs) -> Result<()> {
    let home = programs.hawser()?.home()?;
    let release = programs.release()?;
    let folder = release.path();
    let file = |ending| release.file(ending);

    let archive = file(if cfg!(windows) { ".zip" } else { ".tar.gz" })?;
    Command::new("tar").arg("-xf").arg(archive).current_dir(folder).run()?;
    let unpacked = file(".mcpb")?.with_extension("");
    demo("the archive", home.path(), Command::new(unpacked.join(PROGRAM)))?;

    // Offline and with an empty cache, npm has nothing but the file.
    let package = file(".tgz")?;
    let npx = || {
        let mut npx = Command::new(NPX);
        npx.args(["--yes", "--offline", "--no-update-notifier", "--ignore-scripts", "--cache"]);
        npx.arg(folder.join("npm-cache")).arg(format!("file:{}", package.display()));
        npx
    };
    demo("the npm package", home.path(), npx())?;
    let in_home = || {
        let mut npx = home.isolate(npx());
        npx.current_dir(home.path());
        npx
    };
    let misuse = in_home().arg("no-such-command").output()?.status;
    ensure!(misuse.code() == Some(2), "npx did not pass on the exit code 2 ({misuse})");
    Session::open(in_home().args(["serve", "lab"]))?.call("list_networks", json!({}))?;
    // A running lab would keep the next server from showing that it can start one.
    home.hawser().args(["lab", "stop"]).read()?;

    // `uvx` is short for `uv tool run`.
    let python = programs.python()?;
    let mut uvx = python.module("uv");
    uvx.args(["tool", "run", "--offline", "--no-config", "--python"]).arg(python.interpreter());
    uvx.arg("--cache-dir").arg(folder.join("uv-cache")).arg(file(".whl")?);
    uvx.env("UV_TOOL_DIR", folder.join("uv-tools"));
    demo("the wheel", home.path(), uvx)?;

    let mut opener = home.isolate(programs.node()?.script("scripts/open-bundle.js"));
    opener.arg(file(".mcpb")?).arg(folder.join("bundle")).arg(VERSION).run()
}

/// `cargo install --git` of the last commit.
pub(super) fn cargo_install(_: &Programs) -> Result<()> {
    let root = TempDir::with_prefix("hawser-install-")?;
    let checkout = workspace::root().display().to_string().replace('\\', "/");
    let commit = Command::new("git").args(["-C", &checkout, "rev-parse", "HEAD"]).read()?;
    let url = format!("file:///{}", checkout.trim_start_matches('/'));
    cargo::command()
        .args(["install", "--debug", "--locked", "--git", &url, "--rev", commit.trim()])
        .args(["hawser-mcp", "--root"])
        .arg(root.path())
        .env("CARGO_TARGET_DIR", build_folder())
        .current_dir(root.path())
        .run()?;
    demo("cargo install", root.path(), Command::new(root.path().join("bin").join(PROGRAM)))
}

/// `cargo package`, which builds each crate again from nothing but its package.
pub(super) fn cargo_package(_: &Programs) -> Result<()> {
    let options =
        ["--workspace", "--exclude=xtask", "--exclude=hawser-testkit", "--locked", "--allow-dirty"];
    // A new folder, or Cargo would verify against the packages of the last run with this version.
    let target = tempfile::tempdir()?;
    (cargo::command().arg("package").args(options))
        .env("CARGO_TARGET_DIR", target.path())
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .run()
}

/// actionlint on every workflow.
pub(super) fn workflows(_: &Programs) -> Result<()> {
    let files = fs::read_dir(workspace::root().join(".github/workflows"))?;
    let files: Vec<_> = files.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    Command::new(conda::install("actionlint", &["actionlint"])?.join("actionlint"))
        .args(files)
        .run()
}

/// A target folder that is kept between runs. The checkout's own would have its binary replaced.
fn build_folder() -> PathBuf {
    workspace::scratch("packaged")
}

fn demo(source: &str, folder: &Path, mut hawser: Command) -> Result<()> {
    let shown = hawser.arg("demo").env("HAWSER_HOME", folder).current_dir(folder).read()?;
    ensure!(shown.contains("carol"), "the demo from {source} showed no balances:\n{shown}");
    println!("The demo runs from {source}.");
    Ok(())
}
