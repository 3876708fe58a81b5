//! `cargo xtask lint`: the linters and type checkers of the languages other than Rust.

use anyhow::Result;

use crate::support::{NodeProject, PythonEnvironment, Run, workspace};

/// Stops at the first tool that objects.
pub fn run() -> Result<()> {
    let node = NodeProject::install()?;
    let root = workspace::root();
    node.take_in("page", &root.join("crates/hawser-mcp/src/console/page"))?;
    node.take_in("npm-package", &root.join("packages/npm"))?;
    node.take_in("example", &root.join("examples/paywall"))?;
    node.script("node_modules/eslint/bin/eslint.js").args(["--max-warnings=0", "."]).run()?;
    node.script("node_modules/typescript/bin/tsc").run()?;
    node.script("node_modules/typescript/bin/tsc")
        .args(["--project", "tsconfig.page.json"])
        .run()?;

    let python = PythonEnvironment::install()?;
    let package = root.join("packages/python");
    for task in [&["check"][..], &["format", "--check"]] {
        let mut ruff = python.module("ruff");
        ruff.args(task).args(["--no-cache", "--config", "pyproject.toml", "."]);
        ruff.arg(&package).arg(root.join("examples")).run()?;
    }
    let mut mypy = python.module("mypy");
    mypy.arg("--cache-dir").arg(workspace::scratch("mypy"));
    mypy.arg(".").arg(package.join("hawser")).run()
}
