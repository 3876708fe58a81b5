//! `cargo xtask lint`: the linters and type checkers of the languages other than Rust.

use std::fs;

use anyhow::{Result, ensure};

use crate::support::{NodeProject, PythonEnvironment, Run, workspace};

/// The console's copies of Preact's files, each with its path in that package.
const VENDORED: [(&str, &str); 3] = [
    ("preact.mjs", "dist/preact.mjs"),
    ("hooks.mjs", "hooks/dist/hooks.mjs"),
    ("LICENSE", "LICENSE"),
];

/// Stops at the first tool that objects.
pub fn run() -> Result<()> {
    let node = NodeProject::install()?;
    let root = workspace::root();
    node.take_in("page", &root.join("crates/hawser-mcp/src/console/page"))?;
    check_vendored(&node)?;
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

/// Checks that the page runs the very Preact that the lock file pins and its types describe.
fn check_vendored(node: &NodeProject) -> Result<()> {
    for (name, source) in VENDORED {
        let copy = fs::read(node.path().join("page/vendor").join(name))?;
        let original = fs::read(node.path().join("node_modules/preact").join(source))?;
        ensure!(copy == original, "the page's vendor/{name} differs from preact/{source}");
    }
    Ok(())
}
