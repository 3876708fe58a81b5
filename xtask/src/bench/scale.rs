//! Networks of several sizes: building one, paying across it, and copying it.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, value_parser};
use serde_json::{Value, json};

use super::figure::{Aim, Figure};
use super::payments::{self, COMPARED_PAYMENTS};
use super::{Setup, machine, two_hops};
use crate::support::{Hawser, Session};

const PAYMENTS: u32 = 50;
const TWO_GB_IN_MIB: f64 = 1_907.0;

/// The options of `scale`.
#[derive(Args)]
pub(super) struct Sizes {
    /// For scale: the numbers of nodes to build
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "3,20,100,1000")]
    #[arg(value_parser = value_parser!(u32).range(3..))]
    nodes: Vec<u32>,
    /// For scale: the number of payments in its long run
    #[arg(long, value_name = "N", default_value_t = two_hops::MAX_PAYMENTS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new()
        .range(COMPARED_PAYMENTS as u64..=two_hops::MAX_PAYMENTS as u64))]
    payments: usize,
}

/// One run. Times are in milliseconds.
struct Readings {
    build: f64,
    mib: f64,
    payment: f64,
    save: f64,
    restore: f64,
    fork: f64,
}

/// A tool's result, and the milliseconds that it took.
struct Timed {
    ms: f64,
    result: Value,
}

pub(super) fn measure(setup: &Setup<'_>) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    let mut binaries = setup.binaries;
    for &nodes in &setup.sizes.nodes {
        let rounds = match nodes {
            ..=20 => 5,
            21..=100 => 3,
            _ => 1,
        };
        let max_build_ms = match nodes {
            100 => Some(3_000.0),
            1_000 => Some(60_000.0),
            _ => None,
        };
        let max_mib = (nodes == 1_000).then_some(TWO_GB_IN_MIB);
        let runs = binaries.interleave(rounds, |hawser| run(hawser, nodes))?;
        let figure = |what: &str, unit, max: Option<f64>, value: fn(&Readings) -> f64| {
            runs.figure(&format!("{nodes} nodes: {what}"), unit, max.map(Aim::AtMost), value)
        };
        figures.extend([
            figure("build", "ms", max_build_ms, |run| run.build),
            figure("resident memory", "MiB", max_mib, |run| run.mib),
            figure("a random payment", "ms", None, |run| run.payment),
            figure("save a snapshot", "ms", None, |run| run.save),
            figure("restore it", "ms", None, |run| run.restore),
            figure("fork, and start the copy", "ms", None, |run| run.fork),
        ]);
    }
    figures.extend(payments::measure_long_run(setup, setup.sizes.payments)?);
    Ok(figures)
}

fn run(hawser: &Hawser, nodes: u32) -> Result<Readings> {
    let home = hawser.home()?;
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    let yaml = format!("version: 1\nshape: {{kind: scale-free, nodes: {nodes}}}");
    let built = time(&mut lab, "run_scenario", json!({"yaml": yaml, "keep": true}))?;
    let id = &built.result["network"]["id"];
    verify_graph(&mut lab, id, nodes)?;
    let payment = time_payment(&mut lab, id)?;
    let mib = machine::resident_mib(home.lab_pid()?)?;

    let snapshot = json!({"networkId": id, "snapshot": "bench"});
    let save = time(&mut lab, "save_snapshot", snapshot.clone())?.ms;
    let restore = time(&mut lab, "restore_snapshot", snapshot)?.ms;
    let forked = time(&mut lab, "fork_network", json!({"networkId": id}))?;
    let copy = &forked.result["network"]["id"];
    // A fork's nodes start at its first call, so that counts too.
    let fork = forked.ms + verify_graph(&mut lab, copy, nodes)?;
    time_payment(&mut lab, copy)?;
    Ok(Readings { build: built.ms, mib, payment, save, restore, fork })
}

/// Fails unless gossip has every channel. Gives the time that asking took.
fn verify_graph(lab: &mut Session, id: &Value, nodes: u32) -> Result<f64> {
    let graph = time(lab, "describe_graph", json!({"networkId": id}))?;
    let known = &graph.result["total"];
    let opened = 2 * nodes - 3;
    ensure!(*known == opened, "the graph has {known} channels, not {opened}");
    Ok(graph.ms)
}

fn time_payment(lab: &mut Session, id: &Value) -> Result<f64> {
    let arguments = json!({"networkId": id, "payments": PAYMENTS, "seed": 1});
    let Timed { ms, result } = time(lab, "simulate_traffic", arguments)?;
    ensure!(result["succeeded"] == PAYMENTS, "some payments failed: {result}");
    Ok(ms / f64::from(PAYMENTS))
}

fn time(lab: &mut Session, tool: &str, arguments: Value) -> Result<Timed> {
    let start = Instant::now();
    let result = lab.call(tool, arguments)?;
    Ok(Timed { ms: start.elapsed().as_secs_f64() * 1000.0, result })
}
