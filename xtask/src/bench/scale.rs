//! Networks of 3 to 1,000 nodes: building one, paying across it, and copying it.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::figure::{Aim, Figure};
use super::{machine, payments};
use crate::support::{Kit, Session};

const PAYMENTS: u32 = 50;

struct Size {
    nodes: u32,
    runs: usize,
    most_ms: Option<f64>,
    most_mib: Option<f64>,
}

const SIZES: [Size; 4] = [
    Size { nodes: 3, runs: 5, most_ms: None, most_mib: None },
    Size { nodes: 20, runs: 5, most_ms: None, most_mib: None },
    Size { nodes: 100, runs: 3, most_ms: Some(3_000.0), most_mib: None },
    // 2 GB.
    Size { nodes: 1_000, runs: 1, most_ms: Some(60_000.0), most_mib: Some(1_907.0) },
];

/// One run. Times are in milliseconds.
struct Readings {
    build: f64,
    mib: f64,
    payment: f64,
    save: f64,
    restore: f64,
    fork: f64,
}

pub(super) fn measure(kit: &Kit) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for Size { nodes, runs, most_ms, most_mib } in SIZES {
        let runs: Vec<_> = (0..runs).map(|_| run(kit, nodes)).collect::<Result<_>>()?;
        let figure = |what: &str, unit, most: Option<f64>, pick: fn(&Readings) -> f64| Figure {
            aim: most.map(Aim::AtMost),
            ..Figure::plain(&format!("{nodes} nodes: {what}"), unit, runs.iter().map(pick))
        };
        figures.extend([
            figure("build", "ms", most_ms, |run| run.build),
            figure("resident memory", "MiB", most_mib, |run| run.mib),
            figure("a random payment", "ms", None, |run| run.payment),
            figure("save a snapshot", "ms", None, |run| run.save),
            figure("restore it", "ms", None, |run| run.restore),
            figure("fork, and start the copy", "ms", None, |run| run.fork),
        ]);
    }
    figures.extend(payments::measure_ageing(kit)?);
    Ok(figures)
}

fn run(kit: &Kit, nodes: u32) -> Result<Readings> {
    let home = kit.hawser()?.home()?;
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    let yaml = format!("version: 1\nshape: {{kind: scale-free, nodes: {nodes}}}");
    let (build, built) = time(&mut lab, "run_scenario", json!({"yaml": yaml, "keep": true}))?;
    let id = &built["network"]["id"];
    verify_graph(&mut lab, id, nodes)?;
    let payment = time_payment(&mut lab, id)?;
    let mib = machine::resident_mib(home.lab_pid()?)?;

    let snapshot = json!({"networkId": id, "snapshot": "bench"});
    let (save, _) = time(&mut lab, "save_snapshot", snapshot.clone())?;
    let (restore, _) = time(&mut lab, "restore_snapshot", snapshot)?;
    let (fork, copy) = time(&mut lab, "fork_network", json!({"networkId": id}))?;
    // A fork's nodes start at its first call, so that counts too.
    let copy = &copy["network"]["id"];
    let fork = fork + verify_graph(&mut lab, copy, nodes)?;
    time_payment(&mut lab, copy)?;
    Ok(Readings { build, mib, payment, save, restore, fork })
}

/// Fails unless gossip has every channel. Gives the time that asking took.
fn verify_graph(lab: &mut Session, id: &Value, nodes: u32) -> Result<f64> {
    let (took, graph) = time(lab, "describe_graph", json!({"networkId": id}))?;
    let (known, opened) = (&graph["total"], 2 * nodes - 3);
    ensure!(*known == opened, "the graph has {known} channels, not {opened}");
    Ok(took)
}

fn time_payment(lab: &mut Session, id: &Value) -> Result<f64> {
    let ask = json!({"networkId": id, "payments": PAYMENTS, "seed": 1});
    let (took, traffic) = time(lab, "simulate_traffic", ask)?;
    ensure!(traffic["succeeded"] == PAYMENTS, "some payments failed: {traffic}");
    Ok(took / f64::from(PAYMENTS))
}

fn time(lab: &mut Session, tool: &str, arguments: Value) -> Result<(f64, Value)> {
    let start = Instant::now();
    let result = lab.call(tool, arguments)?;
    Ok((start.elapsed().as_secs_f64() * 1000.0, result))
}
