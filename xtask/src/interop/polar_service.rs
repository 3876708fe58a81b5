//! The `polar` service lists all of Polar's tools, and passes on nothing that Polar would not know.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::compatibility::Comparison;
use crate::support::{Programs, workspace};

const OUR_OWN_TOOLS: [&str; 2] = ["list_app_tools", "call_app_tool"];

pub(super) fn check(programs: &Programs, data: &Path) -> Result<()> {
    let polar = workspace::read_json(&data.join("polar/tools.json"))?;
    let polar = polar["tools"].as_array().context("Polar's file has no list of tools")?;
    let ours = programs.hawser()?.tools(Some("polar"))?;
    let mut comparison = Comparison::new(&["send_bitcoin.amount"]);
    polar.iter().for_each(|tool| comparison.tool(tool, &ours));
    comparison.finish()?;

    // The app ignores an unknown argument, and does not notice a missing one until it needs it.
    for tool in ours.iter().filter(|tool| !OUR_OWN_TOOLS.iter().any(|name| tool["name"] == *name)) {
        let name = &tool["name"];
        let theirs = polar.iter().find(|theirs| theirs["name"] == *name);
        let theirs = arguments(theirs.with_context(|| format!("Polar has no {name}"))?);
        let ours = arguments(tool);
        ensure!(ours == theirs, "{name} takes {ours:?}, but Polar's takes {theirs:?}");
    }
    Ok(())
}

/// The names that reach the app, each with whether it is required.
fn arguments(tool: &Value) -> Vec<(&str, bool)> {
    let schema = &tool["inputSchema"];
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let names = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name);
    let passed_on = names.filter(|name| *name != "client_request_id");
    let mut arguments: Vec<_> = passed_on.map(|name| (name.as_str(), is_required(name))).collect();
    arguments.sort_unstable();
    arguments
}
