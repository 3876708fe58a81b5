//! The official conformance suite, in both protocol revisions: every scenario that needs no fixture tools.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::support::{HttpServer, Programs, Run, workspace};

const SUITE: &str = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
const OLDEST_NODE: u32 = 22;

const IN_BOTH: [&str; 5] = [
    "tools-list",
    "resources-list",
    "prompts-list",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
];
const REVISIONS: [(&str, &[&str]); 2] = [
    ("2025-11-25", &["server-initialize", "ping", "server-session-lifecycle"]),
    (
        "2026-07-28",
        &[
            "server-stateless",
            "http-header-validation",
            "caching",
            "sep-2164-resource-not-found",
            "input-required-result-unsupported-methods",
        ],
    ),
];

pub(super) fn check(programs: &Programs) -> Result<()> {
    let project = programs.node()?;
    let node = recent_node()?;
    let home = programs.hawser()?.home()?;
    let server =
        HttpServer::start(home.hawser().args(["serve", "lab", "--http", "0", "--no-auth"]))?;
    let mut failures = 0;
    for (revision, own) in REVISIONS {
        for scenario in IN_BOTH.iter().chain(own) {
            let mut suite = home.isolate(Command::new(&node));
            suite.current_dir(project.path()).args([SUITE, "server", "--url", server.url()]);
            suite.args(["--scenario", scenario, "--spec-version", revision]);
            // Against such a file a warning fails too, and so does an entry that has gone stale.
            match suite.args(["--expected-failures", "conformance-fixtures.yml"]).read() {
                Ok(report) => {
                    let score = report.lines().find(|line| line.starts_with("Passed:"));
                    println!(
                        "{revision} {scenario}: {}",
                        score.context("the suite gave no score")?
                    );
                }
                Err(error) => {
                    println!("{revision} {scenario}: {error:#}");
                    failures += 1;
                }
            }
        }
    }
    ensure!(failures == 0, "{failures} scenarios failed");
    Ok(())
}

/// The machine's own Node if it is recent enough, and otherwise conda-forge's, installed under `target`.
fn recent_node() -> Result<PathBuf> {
    let version =
        Command::new("node").args(["-p", "parseInt(process.versions.node) + ''"]).read()?;
    if version.trim().parse::<u32>()? >= OLDEST_NODE {
        return Ok("node".into());
    }
    let folder = workspace::scratch("recent-node");
    let node = folder.join(if cfg!(windows) { "node.exe" } else { "bin/node" });
    if !node.exists() {
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(&folder)
            .arg(format!("nodejs={OLDEST_NODE}"))
            .run()
            .with_context(|| {
                format!("the suite needs Node {OLDEST_NODE}, or micromamba to get it")
            })?;
    }
    Ok(node)
}
