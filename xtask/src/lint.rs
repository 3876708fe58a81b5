//! `cargo xtask lint`: the linters and type checkers of the languages other than Rust.

use anyhow::Result;

use crate::support::{NodeProject, PythonEnvironment, Run, workspace};

/// Stops at the first tool that objects.
pub fn run() -> Result<()> {
    let node = NodeProject::install()?;
    node.take_in("page", &workspace::root().join("crates/hawser-mcp/src/console/page"))?;
    node.script("node_modules/eslint/bin/eslint.js").args(["--max-warnings=0", "."]).run()?;
    node.script("node_modules/typescript/bin/tsc").run()?;
    node.script("node_modules/typescript/bin/tsc")
        .args(["--project", "tsconfig.page.json"])
        .run()?;

    let python = PythonEnvironment::install()?;
    python.module("ruff").args(["check", "--no-cache"]).run()?;
    python.module("ruff").args(["format", "--check", "--no-cache"]).run()?;
    python.module("mypy").arg("--cache-dir").arg(workspace::scratch("mypy")).arg(".").run()
}
