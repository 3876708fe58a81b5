//! The lab's schemas accept the calls that Polar's do.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::compatibility::Comparison;
use crate::support::{Kit, workspace};

/// Polar's categories that the lab covers, and how many tools of each.
const COVERED: [(&str, usize); 3] = [("network", 19), ("bitcoin", 6), ("lightning", 8)];
/// These are filed under `lightning`, but are about assets.
const NOT_COVERED: [&str; 2] = ["fund_tap_channel", "close_tap_channel"];
/// In BTC. Polar's other numbers are ids, counts and satoshis.
const FRACTIONAL: [&str; 1] = ["send_bitcoin.amount"];

pub(super) fn check(kit: &Kit, data: &Path) -> Result<()> {
    let polar = workspace::read_json(&data.join("polar/tools.json"))?;
    let polar = polar["tools"].as_array().context("Polar's file has no list of tools")?;
    let ours = kit.hawser()?.tools(Some("lab"))?;
    let mut comparison = Comparison::new(&FRACTIONAL);
    for (category, count) in COVERED {
        let is_covered = |tool: &&Value| {
            tool["category"] == category && !NOT_COVERED.iter().any(|name| tool["name"] == *name)
        };
        let theirs: Vec<_> = polar.iter().filter(is_covered).collect();
        ensure!(theirs.len() == count, "Polar has {} {category} tools, not {count}", theirs.len());
        theirs.into_iter().for_each(|tool| comparison.tool(tool, &ours));
    }
    comparison.finish()
}
