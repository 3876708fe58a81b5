//! The listings that name an owner: the MCP Registry's and Glama's.

use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde_json::{Value, json};

use super::{SUMMARY, VERSION, variables};

/// A repository on GitHub.
#[derive(Clone)]
pub struct Repository {
    owner: String,
    name: String,
}

impl FromStr for Repository {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_name = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts = text.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name));
        let (owner, name) = parts.context("expected OWNER/NAME, as on GitHub")?;
        Ok(Self { owner: owner.to_owned(), name: name.to_owned() })
    }
}

impl Repository {
    pub(super) fn url(&self) -> String {
        format!("https://github.com/{}/{}", self.owner, self.name)
    }

    /// The name in the MCP Registry, which gives `io.github.OWNER` to that GitHub account.
    pub(super) fn server_name(&self) -> String {
        format!("io.github.{}/{}", self.owner, self.name)
    }
}

/// `server.json`. Each of `bundles` is a file's name and its SHA-256.
pub(super) fn server(
    repository: &Repository,
    npm_name: Option<&str>,
    bundles: &[(String, String)],
) -> Result<Value> {
    let variables: Value = variables::asked()?
        .iter()
        .map(|it| json!({"name": it.name, "description": it.meaning, "isSecret": it.is_secret}))
        .collect();
    let on_npm = npm_name.map(|name| {
        json!({
            "registryType": "npm",
            "identifier": name,
            "version": VERSION,
            "transport": {"type": "stdio"},
            "packageArguments": [{"type": "positional", "value": "serve"}],
            "environmentVariables": variables,
        })
    });
    let bundled = bundles.iter().map(|(file, sha256)| {
        json!({
            "registryType": "mcpb",
            "identifier": format!("{}/releases/download/v{VERSION}/{file}", repository.url()),
            "fileSha256": sha256,
            "transport": {"type": "stdio"},
        })
    });
    Ok(json!({
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": repository.server_name(),
        "title": "Hawser",
        "description": SUMMARY,
        "version": VERSION,
        "repository": {"url": repository.url(), "source": "github"},
        "packages": on_npm.into_iter().chain(bundled).collect::<Value>(),
    }))
}

/// `glama.json`.
pub(super) fn glama(repository: &Repository, maintainers: &[String]) -> Value {
    let owner = std::slice::from_ref(&repository.owner);
    json!({
        "$schema": "https://glama.ai/mcp/schemas/server.json",
        "maintainers": if maintainers.is_empty() { owner } else { maintainers },
    })
}
