//! The npm package. It holds every binary, so installing it runs no script and fetches nothing.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::json;

use super::archive::{self, Member};
use super::{Dist, LICENSE, SUMMARY, Target, USUAL_NAME, VERSION, package_sources, pretty};

const LAUNCHER: &str = "hawser.js";

/// A name that npm accepts, with or without a scope.
pub(super) fn name(text: &str) -> Result<String> {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_' | '.'))
    };
    let is_valid = match text.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(text),
    };
    ensure!(is_valid, "expected NAME or @SCOPE/NAME, in lower case");
    Ok(text.to_owned())
}

/// The file's name, as `npm pack` would give it, and its bytes.
pub(super) fn pack(
    dist: &Dist,
    programs: &[(&Target, Member)],
    documents: &[Member],
) -> Result<(String, Vec<u8>)> {
    let name = dist.npm_name.as_deref().unwrap_or(USUAL_NAME);
    let targets = || programs.iter().map(|(target, _)| target);
    let mut package = json!({
        "name": name,
        "version": VERSION,
        "description": SUMMARY,
        "license": LICENSE,
        "type": "module",
        "bin": {"hawser": LAUNCHER},
        "exports": {
            "./testing": {"types": "./types.d.ts", "default": "./testing.js"},
            "./*": "./*",
        },
        "engines": {"node": ">=18"},
        "os": BTreeSet::from_iter(targets().map(|target| target.platform)),
        "cpu": BTreeSet::from_iter(targets().map(|target| target.processor)),
    });
    if let Some(repository) = &dist.repository {
        package["repository"] =
            json!({"type": "git", "url": format!("git+{}.git", repository.url())});
        package["mcpName"] = repository.server_name().into();
    }
    let mut members = vec![Member::file("package.json", pretty(&package))];
    members.extend(package_sources("npm")?.into_iter().map(|source| match source.path.as_str() {
        LAUNCHER => Member::program(LAUNCHER, source.bytes().into()),
        _ => source,
    }));
    members.extend(programs.iter().map(|(target, it)| it.inside(&target.for_node()).inside("bin")));
    members.extend_from_slice(documents);
    let members: Vec<_> = members.iter().map(|member| member.inside("package")).collect();
    let stem = name.trim_start_matches('@').replace('/', "-");
    Ok((format!("{stem}-{VERSION}.tgz"), archive::tar_gz(&members)?))
}
