//! `cargo xtask interop`: checks against outside software and data.
//!
//! A check is a module with a `check` function, and a row in `CHECKS`.

mod bolt12;
mod chain_clients;
mod compatibility;
mod compose;
mod conformance;
mod console;
mod daemon_apis;
mod distribution;
mod electrum_wallet;
mod fixtures;
mod hashlock;
mod http_clients;
mod huly;
mod kernel;
mod lightning_client;
mod lnd_declarations;
mod nwc;
mod other_systems;
mod polar_schemas;
mod polar_service;
mod postgresql;
mod python_client;
mod released;
mod tool_reference;
mod typescript_client;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::support::{Profile, Programs, workspace};

const CHECKS: &[(&str, Check)] = &[
    ("tool-reference", Check::Always(tool_reference::check)),
    ("typescript-client", Check::Always(typescript_client::check)),
    ("python-client", Check::Always(python_client::check)),
    ("chain-clients", Check::Always(chain_clients::check)),
    ("electrum-wallet", Check::Always(electrum_wallet::check)),
    ("lightning-client", Check::Always(lightning_client::check)),
    ("daemon-apis", Check::Always(daemon_apis::check)),
    ("lnd-declarations", Check::Always(lnd_declarations::check)),
    ("nwc", Check::Always(nwc::check)),
    ("typescript-client-http", Check::Always(http_clients::check_typescript)),
    ("python-client-http", Check::Always(http_clients::check_python)),
    ("conformance", Check::Always(conformance::check)),
    ("console", Check::Always(console::check_page)),
    ("mcp-app", Check::Always(console::check_app)),
    ("packages", Check::Always(distribution::packages)),
    ("fixtures", Check::Always(fixtures::check)),
    ("cargo-install", Check::OnRequest(distribution::cargo_install)),
    ("cargo-package", Check::OnRequest(distribution::cargo_package)),
    ("workflows", Check::Always(distribution::workflows)),
    ("other-systems", Check::OnRequest(other_systems::check)),
    ("bitcoinkernel", Check::OnRequest(kernel::check)),
    ("bolt12", Check::WithSharedData(bolt12::check)),
    ("polar-schemas", Check::WithSharedData(polar_schemas::check)),
    ("hashlock-typescript", Check::Always(hashlock::check_typescript)),
    ("hashlock-python", Check::Always(hashlock::check_python)),
    ("hashlock-settlement", Check::Always(hashlock::check_settlement)),
    ("hashlock-paper-wallet", Check::Always(hashlock::check_paper_wallet)),
    ("hashlock-recordings", Check::WithSharedData(hashlock::check_recordings)),
    ("huly-recordings", Check::WithSharedData(huly::check_recordings)),
    ("polar-service", Check::WithSharedData(polar_service::check)),
    ("released", Check::WithReleases(released::check)),
    ("compose", Check::Always(compose::check)),
    ("postgresql", Check::Always(postgresql::check)),
];

/// A check, and when it runs. Only missing data or `--skip` skips one: a missing program fails it.
enum Check {
    Always(fn(&Programs) -> Result<()>),
    /// Runs only when named, since it builds everything again.
    OnRequest(fn(&Programs) -> Result<()>),
    /// Gets the folder `../shared/data`, and is skipped where there is none.
    WithSharedData(fn(&Programs, &Path) -> Result<()>),
    /// Gets the folder `../shared/data/released`, and is skipped where there is none.
    WithReleases(fn(&Programs, &Path) -> Result<()>),
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Failed,
    Skipped,
}

/// The checks' names, for the command line.
pub fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(CHECKS.iter().map(|(name, _)| name))
}

/// Runs the `chosen` checks, or all when none is, but not the `skipped`. A failure does not stop
/// the rest.
pub fn run(chosen: &[String], skipped: &[String], binary: Option<&Path>) -> Result<()> {
    let programs = Programs::new(Profile::Dev, binary)?;
    let mut outcomes = Vec::new();
    let mut summary = String::new();
    for (name, check) in CHECKS {
        let is_usual = chosen.is_empty() && !matches!(check, Check::OnRequest(_));
        if !is_usual && !chosen.iter().any(|choice| choice == name) {
            continue;
        }
        println!("== {name}");
        let start = Instant::now();
        let outcome = if skipped.iter().any(|skip| skip == name) {
            println!("Skipped: --skip names it");
            Outcome::Skipped
        } else {
            check.perform(&programs)
        };
        let word = match outcome {
            Outcome::Passed => "passed",
            Outcome::Failed => "FAILED",
            Outcome::Skipped => "skipped",
        };
        summary += &format!("{word:8}{name} ({:.1} s)\n", start.elapsed().as_secs_f64());
        outcomes.push(outcome);
    }
    let [passed, failed, skipped] = [Outcome::Passed, Outcome::Failed, Outcome::Skipped]
        .map(|wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count());
    println!("\n{summary}interop: {passed} passed, {failed} failed, {skipped} skipped");
    ensure!(failed == 0, "not every check passed");
    Ok(())
}

impl Check {
    fn perform(&self, programs: &Programs) -> Outcome {
        let with_data = |folder: &str, check: &fn(&Programs, &Path) -> Result<()>| {
            let data = workspace::shared_data().map(|data| data.join(folder));
            let data = data.filter(|data| data.is_dir());
            if data.is_none() {
                println!("Skipped: there is no ../shared/data/{folder}");
            }
            data.map(|data| check(programs, &data))
        };
        let result = match self {
            Self::Always(check) | Self::OnRequest(check) => Some(check(programs)),
            Self::WithSharedData(check) => with_data("", check),
            Self::WithReleases(check) => with_data("released", check),
        };
        match result {
            None => Outcome::Skipped,
            Some(Ok(())) => Outcome::Passed,
            Some(Err(error)) => {
                println!("error: {error:#}");
                Outcome::Failed
            }
        }
    }
}
