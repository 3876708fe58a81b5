//! Bitcoin Core's validation library, on the chains that failures leave behind.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::support::{Programs, Run, Session, cargo, workspace};

/// A scenario that ends with a channel just closed by force, with coins on both sides.
const FORCED_CLOSE: &str = "
version: 1
nodes: [alice, bob]
channels: [{from: alice, to: bob, capacity: 500000, push: 200000, as: channel}]
steps:
  - {call: close_channel, with: {nodeName: alice, channelPoint: '${channel}', force: true}}
";
/// Enough for the closer's coins to be swept too.
const BLOCKS_TO_SWEEP: u32 = 160;

pub(super) fn check(programs: &Programs) -> Result<()> {
    let kernel = build()?;
    let home = programs.hawser()?.home()?;
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    let example = |name| workspace::read(&workspace::root().join("examples").join(name));
    // Each case is a name, a scenario, and the depth of the reorg that follows it, if any.
    for (name, yaml, depth) in [
        ("A breach", example("breach.yaml")?, None),
        ("A payment that times out on chain", example("stuck-payment.yaml")?, None),
        ("A forced close", FORCED_CLOSE.to_owned(), None),
        ("A forced close that a reorg mines again", FORCED_CLOSE.to_owned(), Some(6)),
    ] {
        println!("{name}");
        let report = lab.call("run_scenario", json!({"yaml": yaml, "keep": true}))?;
        ensure!(report["passed"] == true, "the scenario did not pass: {}", report["message"]);
        let mut call = |tool, mut arguments: Value| {
            arguments["networkId"] = report["network"]["id"].clone();
            lab.call(tool, arguments)
        };
        let reorg = depth.map(|depth| call("reorg_chain", json!({"depth": depth}))).transpose()?;
        call("mine_blocks", json!({"blocks": BLOCKS_TO_SWEEP}))?;
        let node = &call("open_ports", json!({"nodeName": "backend1"}))?["node"];
        let credential = |name| node["credentials"][name].as_str().context("no credentials");
        let replaced = reorg.as_ref().map(|it| it["replacedblockhash"].as_str().context("no hash"));
        Command::new(&kernel)
            .args([&node["ports"]["rpc"].to_string(), credential("user")?, credential("pass")?])
            .args(replaced.transpose()?)
            .run()?;
    }
    Ok(())
}

fn build() -> Result<PathBuf> {
    let package = workspace::root().join("xtask/kernel");
    let folder = workspace::scratch("kernel");
    cargo::command()
        .args(["build", "--locked", "--target-dir"])
        .arg(&folder)
        .env("CMAKE_TOOLCHAIN_FILE", package.join("unoptimised.cmake"))
        .current_dir(package)
        .run()
        .context("bitcoinkernel needs CMake and Boost's headers")?;
    Ok(folder.join("debug/kernel-check"))
}
