//! The lab's schemas accept the calls that Polar's do.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::compatibility::Comparison;
use crate::support::{Programs, workspace};

/// The arguments that take a fraction, which are in BTC. Polar's other numbers are ids, counts
/// and satoshis.
const FRACTIONAL: [&str; 1] = ["send_bitcoin.amount"];

pub(super) fn check(programs: &Programs, data: &Path) -> Result<()> {
    let polar = workspace::read_json(&data.join("polar/tools.json"))?;
    let polar = polar["tools"].as_array().context("Polar's file has no list of tools")?;
    let ours = programs.hawser()?.tools(Some("lab"))?;
    let mut comparison = Comparison::new(&FRACTIONAL);
    ensure!(polar.len() == 48, "Polar has {} tools, not 48", polar.len());
    polar.iter().for_each(|tool| comparison.tool(tool, &ours));
    comparison.finish()
}
