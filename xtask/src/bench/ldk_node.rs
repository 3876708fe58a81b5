//! Two-hop payments beside ldk-node, which follows the lab's chain through its JSON-RPC port.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;

use super::figure::{Aim, Figure};
use super::two_hops::TwoHops;
use crate::support::{Kit, Run, Session, cargo, workspace};

const RUNS: usize = 5;
const PAYMENTS_IN_A_RUN: u32 = 100;

/// The seconds to a first payment, and then the payments a second.
type Timings = (f64, f64);

pub(super) fn measure(kit: &Kit) -> Result<Vec<Figure>> {
    let run = |_| {
        let (theirs, ours) = (time_ldk_node(kit)?, time_hawser(kit)?);
        eprintln!("First payment and rate: Hawser {ours:.3?}, ldk-node {theirs:.3?}");
        Ok((theirs.0 / ours.0, ours.1 / theirs.1))
    };
    let ratios: Vec<_> = (0..RUNS).map(run).collect::<Result<_>>()?;
    Ok(vec![
        Figure {
            what: "First two-hop payment, beside ldk-node 0.7.1",
            unit: "times sooner",
            hawser: ratios.iter().map(|ratio| ratio.0).collect(),
            baseline: None,
            aim: Some(Aim::AtLeast(10.0)),
        },
        Figure {
            what: "Two-hop payments a second, beside ldk-node 0.7.1",
            unit: "times as many",
            hawser: ratios.iter().map(|ratio| ratio.1).collect(),
            baseline: None,
            aim: Some(Aim::AtLeast(25.0)),
        },
    ])
}

fn time_hawser(kit: &Kit) -> Result<Timings> {
    let (home, start) = (kit.hawser()?.home()?, Instant::now());
    let mut network = TwoHops::build(home)?;
    network.pay()?;
    let (first, start) = (start.elapsed(), Instant::now());
    (0..PAYMENTS_IN_A_RUN).try_for_each(|_| network.pay())?;
    let rate = f64::from(PAYMENTS_IN_A_RUN) / start.elapsed().as_secs_f64();
    network.verify().map(|()| (first.as_secs_f64(), rate))
}

fn time_ldk_node(kit: &Kit) -> Result<Timings> {
    let home = kit.hawser()?.home()?;
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    lab.call(
        "create_network",
        json!({"name": "chain", "nodes": [{"implementation": "bitcoind"}]}),
    )?;
    lab.call("start_network", json!({"networkId": 1}))?;
    let node = &lab.call("open_ports", json!({"networkId": 1, "nodeName": "backend1"}))?["node"];
    let credential = |name| node["credentials"][name].as_str().context("no credentials");
    let report = cargo::command()
        .args(["run", "--release", "--locked", "--manifest-path", "xtask/ldk-node/Cargo.toml"])
        .arg("--target-dir")
        .arg(workspace::scratch("ldk-node"))
        .args(["--", &node["ports"]["rpc"].to_string(), credential("user")?, credential("pass")?])
        .arg(PAYMENTS_IN_A_RUN.to_string())
        .read()?;
    let (first, rate) = report.trim().split_once(' ').context("ldk-node gave no figures")?;
    Ok((first.parse()?, rate.parse()?))
}
