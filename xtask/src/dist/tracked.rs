//! The files in the checkout that list variables. Each has a marked line, and what follows that
//! line is written from the table.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::variables;
use crate::support::workspace;

const MARK: &str = "The rest is written by `cargo xtask dist --refresh`.";

/// Rewrites the files that are out of date, and gives their paths.
pub(super) fn refresh() -> Result<Vec<PathBuf>> {
    let write = |(path, text): (PathBuf, String)| {
        println!("Writing {}", path.display());
        Ok(fs::write(&path, text).map(|()| path)?)
    };
    outdated()?.into_iter().map(write).collect()
}

pub(super) fn check() -> Result<()> {
    let paths: Vec<_> = outdated()?.iter().map(|(path, _)| path.display().to_string()).collect();
    ensure!(
        paths.is_empty(),
        "out of date: {}. Run `cargo xtask dist --refresh`.",
        paths.join(", ")
    );
    Ok(())
}

fn outdated() -> Result<Vec<(PathBuf, String)>> {
    let mut outdated = Vec::new();
    for (name, rest) in [("llms-install.md", table()?), ("smithery.yaml", smithery_form()?)] {
        let path = workspace::root().join(name);
        let stored = workspace::read(&path)?.replace("\r\n", "\n");
        let end_of_mark = stored.find(MARK).and_then(|at| Some(at + stored[at..].find('\n')?));
        let end_of_mark = end_of_mark.with_context(|| format!("{name} lacks the line '{MARK}'"))?;
        let text = format!("{}\n{rest}", &stored[..end_of_mark]);
        if text != stored {
            outdated.push((path, text));
        }
    }
    Ok(outdated)
}

fn table() -> Result<String> {
    let row = |variable: &variables::Variable| {
        let secret = if variable.is_secret { "yes" } else { "" };
        format!("| `{}` | {secret} | {} |\n", variable.name, variable.meaning)
    };
    let rows: String = variables::all()?.iter().map(row).collect();
    Ok(format!("\n| Variable | Secret | Meaning |\n|---|---|---|\n{rows}"))
}

/// A JSON string is also a YAML one.
fn smithery_form() -> Result<String> {
    let field = |variable: &variables::Variable| {
        let format = if variable.is_secret { "        format: password\n" } else { "" };
        let name = &variable.name;
        let meaning = json!(variable.meaning);
        format!("      {name}:\n        type: string\n{format}        description: {meaning}\n")
    };
    Ok(variables::asked()?.iter().map(field).collect())
}
