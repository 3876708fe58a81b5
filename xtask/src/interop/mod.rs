//! `cargo xtask interop`: checks against outside software and data.
//!
//! A check is a module with a `check` function, and a row in `CHECKS`.

mod chain_clients;
mod compatibility;
mod compose;
mod conformance;
mod console;
mod daemon_apis;
mod distribution;
mod electrum_wallet;
mod hashlock;
mod http_clients;
mod huly;
mod kernel;
mod polar_schemas;
mod polar_service;
mod postgresql;
mod python_client;
mod tool_reference;
mod typescript_client;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::support::{Kit, Profile, workspace};

const CHECKS: &[(&str, Check)] = &[
    ("tool-reference", Check::Always(tool_reference::check)),
    ("typescript-client", Check::Always(typescript_client::check)),
    ("python-client", Check::Always(python_client::check)),
    ("chain-clients", Check::Always(chain_clients::check)),
    ("electrum-wallet", Check::Always(electrum_wallet::check)),
    ("daemon-apis", Check::Always(daemon_apis::check)),
    ("typescript-client-http", Check::Always(http_clients::check_typescript)),
    ("python-client-http", Check::Always(http_clients::check_python)),
    ("conformance", Check::Always(conformance::check)),
    ("console", Check::Always(console::check_page)),
    ("mcp-app", Check::Always(console::check_app)),
    ("packages", Check::Always(distribution::packages)),
    ("cargo-install", Check::OnRequest(distribution::cargo_install)),
    ("cargo-package", Check::OnRequest(distribution::cargo_package)),
    ("workflows", Check::OnRequest(distribution::workflows)),
    ("bitcoinkernel", Check::OnRequest(kernel::check)),
    ("polar-schemas", Check::WithSharedData(polar_schemas::check)),
    ("hashlock-typescript", Check::Always(hashlock::check_typescript)),
    ("hashlock-python", Check::Always(hashlock::check_python)),
    ("hashlock-recordings", Check::WithSharedData(hashlock::check_recordings)),
    ("huly-recordings", Check::WithSharedData(huly::check_recordings)),
    ("polar-service", Check::WithSharedData(polar_service::check)),
    ("compose", Check::Always(compose::check)),
    ("postgresql", Check::Always(postgresql::check)),
];

/// Missing data is the only reason to skip. A missing program fails its check.
enum Check {
    Always(fn(&Kit) -> Result<()>),
    /// Runs only when named: it builds everything again, or needs a program that few have.
    OnRequest(fn(&Kit) -> Result<()>),
    /// Gets the folder `../shared/data`, and is skipped where there is none.
    WithSharedData(fn(&Kit, &Path) -> Result<()>),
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

/// Runs the `chosen` checks, or all when none is. A failure does not stop the rest.
pub fn run(chosen: &[String]) -> ExitCode {
    let kit = Kit::new(Profile::Dev);
    let (mut outcomes, mut summary) = (Vec::new(), String::new());
    for (name, check) in CHECKS {
        let is_usual = chosen.is_empty() && !matches!(check, Check::OnRequest(_));
        if !is_usual && !chosen.iter().any(|choice| choice == name) {
            continue;
        }
        println!("== {name}");
        let start = Instant::now();
        let outcome = check.perform(&kit);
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
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Check {
    fn perform(&self, kit: &Kit) -> Outcome {
        let result = match (self, workspace::shared_data()) {
            (Self::Always(check) | Self::OnRequest(check), _) => check(kit),
            (Self::WithSharedData(check), Some(data)) => check(kit, &data),
            (Self::WithSharedData(_), None) => {
                println!("There is no ../shared/data.");
                return Outcome::Skipped;
            }
        };
        match result {
            Ok(()) => Outcome::Passed,
            Err(error) => {
                println!("error: {error:#}");
                Outcome::Failed
            }
        }
    }
}
