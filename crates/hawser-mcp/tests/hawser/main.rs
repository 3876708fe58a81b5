//! The built binary, for what only a real process shows.
#![cfg(test)]

mod catalogue;
#[cfg(all(unix, feature = "lab"))]
mod lab;
mod process;

use std::process::Command;

use tempfile::TempDir;

fn hawser(home: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hawser"));
    command.args(arguments).env("HAWSER_HOME", home.path()).env_remove("HAWSER_LOG");
    command
}
