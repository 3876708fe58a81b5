//! Two-hop payments beside ldk-node, which follows the lab's chain through its JSON-RPC port.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;

use super::figure::{Aim, Figure};
use super::two_hops::TwoHops;
use crate::support::{Programs, Run, Session, cargo, workspace};

const RUNS: usize = 5;
const PAYMENTS_IN_A_RUN: u32 = 100;

struct Timings {
    seconds_to_first: f64,
    payments_a_second: f64,
}

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let manifest = ["--locked", "--manifest-path", "xtask/ldk-node/Cargo.toml", "--target-dir"];
    let folder = workspace::scratch("ldk-node");
    cargo::command().args(["build", "--release"]).args(manifest).arg(&folder).run()?;
    let program = folder.join("release/ldk-node-payments");
    let runs = (0..RUNS).map(|_| Ok((time_hawser(programs)?, time_ldk_node(programs, &program)?)));
    let (ours, theirs): (Vec<Timings>, Vec<Timings>) = runs.collect::<Result<_>>()?;
    let firsts = |runs: &[Timings]| runs.iter().map(|run| run.seconds_to_first * 1000.0).collect();
    let rates = |runs: &[Timings]| runs.iter().map(|run| run.payments_a_second).collect();
    Ok(vec![
        Figure {
            what: "First two-hop payment, beside ldk-node".into(),
            unit: "ms",
            hawser: firsts(&ours),
            baseline: Some(firsts(&theirs)),
            aim: Some(Aim::TimesBelowBaseline(10.0)),
        },
        Figure {
            what: "Two-hop payments, beside ldk-node".into(),
            unit: "a second",
            hawser: rates(&ours),
            baseline: Some(rates(&theirs)),
            aim: Some(Aim::TimesAboveBaseline(25.0)),
        },
    ])
}

fn time_hawser(programs: &Programs) -> Result<Timings> {
    let home = programs.hawser()?.home()?;
    let start = Instant::now();
    let mut network = TwoHops::build(home)?;
    network.pay()?;
    let seconds_to_first = start.elapsed().as_secs_f64();
    let start = Instant::now();
    (0..PAYMENTS_IN_A_RUN).try_for_each(|_| network.pay())?;
    let payments_a_second = f64::from(PAYMENTS_IN_A_RUN) / start.elapsed().as_secs_f64();
    network.verify().map(|()| Timings { seconds_to_first, payments_a_second })
}

fn time_ldk_node(programs: &Programs, program: &Path) -> Result<Timings> {
    let home = programs.hawser()?.home()?;
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    lab.call(
        "create_network",
        json!({"name": "chain", "nodes": [{"implementation": "bitcoind"}]}),
    )?;
    lab.call("start_network", json!({"networkId": 1}))?;
    let node = &lab.call("open_ports", json!({"networkId": 1, "nodeName": "backend1"}))?["node"];
    let credential = |name| node["credentials"][name].as_str().context("no credentials");
    let report = Command::new(program)
        .args([&node["ports"]["rpc"].to_string(), credential("user")?, credential("pass")?])
        .arg(PAYMENTS_IN_A_RUN.to_string())
        .read()?;
    let (first, rate) = report.trim().split_once(' ').context("ldk-node gave no figures")?;
    Ok(Timings { seconds_to_first: first.parse()?, payments_a_second: rate.parse()? })
}
