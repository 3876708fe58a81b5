//! Builds and tests.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::{Run, process, workspace};

/// What selects the binary that is packed.
pub const PACKED_HAWSER: [&str; 3] =
    ["--package=hawser-mcp", "--bin=hawser", "--features=quick-start"];

/// A build profile.
#[derive(Clone, Copy)]
pub enum Profile {
    /// For checks.
    Dev,
    /// For packages and benchmarks.
    Packed,
}

/// Cargo, in the checkout.
pub fn command() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` sets these for xtask, and a build script that watches them would run again.
    process::remove_variables(&mut cargo, &["CARGO_MANIFEST_", "CARGO_PKG_"]);
    cargo.current_dir(workspace::root());
    cargo
}

/// Builds the program `name` and gives its path. `target` selects it for a packed build.
///
/// A dev build takes what `cargo test --workspace` does. Asking for less would change the
/// dependencies' features, and so compile most of them again.
pub fn build(name: &str, target: &[&str], profile: Profile) -> Result<PathBuf> {
    let selection = match profile {
        Profile::Dev => vec!["test", "--workspace", "--no-run"],
        Profile::Packed => [&["build", "--profile=packed"], target].concat(),
    };
    built_program(name, &selection)
}

/// Builds the packed binary without stripping it, and gives its path.
pub fn build_packed_with_symbols() -> Result<PathBuf> {
    let (profile, symbols) = (["rustc", "--profile=packed"], ["--", "-Cstrip=none"]);
    built_program("hawser", &[&profile[..], &PACKED_HAWSER, &symbols].concat())
}

/// Runs a cargo command that builds the program `name`, and gives its path.
fn built_program(name: &str, arguments: &[&str]) -> Result<PathBuf> {
    let (subcommand, options) = arguments.split_first().context("no cargo command")?;
    let messages = command()
        .args([subcommand, "--message-format=json-render-diagnostics"])
        .args(options)
        .read()
        // The compiler has shown what is wrong; the output is only a list of artifacts.
        .map_err(|_| anyhow!("{name} does not build"))?;
    let executable = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let is_wanted = message["target"]["name"] == name && message["profile"]["test"] == false;
        message["executable"].as_str().filter(|_| is_wanted).map(PathBuf::from)
    };
    messages.lines().rev().find_map(executable).with_context(|| format!("cargo built no {name}"))
}

/// Runs the `#[ignore]`d tests whose names contain `filter`, with `variables` set.
///
/// They also get `HAWSER_SHARED_DATA` where that folder exists. Matching no test is an error, so
/// that a renamed test cannot drop out unnoticed.
pub fn run_ignored_tests(filter: &str, variables: &[(&str, &OsStr)]) -> Result<()> {
    let report = command()
        .args(["test", "--workspace", "--tests", "--", "--ignored", filter])
        .envs(workspace::shared_data().map(|folder| ("HAWSER_SHARED_DATA", folder)))
        .envs(variables.iter().copied())
        .read()?;
    let passed = passed_tests(&report);
    ensure!(passed > 0, "no ignored test has '{filter}' in its name");
    println!("Tests passed: {passed}.");
    Ok(())
}

fn passed_tests(report: &str) -> usize {
    let count =
        |line: &str| line.strip_prefix("test result: ok. ")?.split(' ').next()?.parse().ok();
    report.lines().filter_map::<usize, _>(count).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_are_summed_over_test_binaries() {
        let none = "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 7 filtered out\n";
        let some = "test a ... ok\ntest result: ok. 12 passed; 0 failed; 0 filtered out\n";
        assert_eq!(passed_tests(none), 0);
        assert_eq!(passed_tests(&[some, none, some].concat()), 24);
    }
}
