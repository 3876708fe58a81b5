//! Networks of several sizes: building one, paying across it, and copying it.

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, value_parser};
use serde_json::json;

use super::figure::{Aim, Figure};
use super::large_network::LargeNetwork;
use super::pair::NO_WORSE;
use super::payments::COMPARED_PAYMENTS;
use super::{Setup, machine, two_hops};
use crate::support::Hawser;

const SINGLE_PAYMENTS: u64 = 40;
const TRAFFIC_PAYMENTS: u32 = 500;
const RESTORES: u64 = 3;
/// The size at which the aims hold.
const AIMED_NODES: u32 = 1_000;
const TWO_GB_IN_MIB: f64 = 1_907.0;

/// The options of the benchmarks that have a size.
#[derive(Args)]
pub(super) struct Sizes {
    /// For scale: the numbers of nodes to build
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "3,20,100,1000")]
    #[arg(value_parser = value_parser!(u32).range(3..))]
    nodes: Vec<u32>,
    /// For long-run: the number of payments
    #[arg(long, value_name = "N", default_value_t = two_hops::MAX_PAYMENTS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new()
        .range(COMPARED_PAYMENTS as u64..=two_hops::MAX_PAYMENTS as u64))]
    pub(super) payments: usize,
    /// For public-graph: the number of nodes, which have 10 channels for every 3 of them
    #[arg(long, value_name = "N", default_value_t = super::public_graph::PUBLIC_NODES)]
    #[arg(value_parser = value_parser!(u32).range(100..25_000))]
    pub(super) graph_nodes: u32,
}

/// One run. Times are in milliseconds.
struct Readings {
    build: f64,
    mib: f64,
    payment: f64,
    payments_a_second: f64,
    save: f64,
    /// With the payment after it.
    restore: f64,
    /// With the copy's first payment.
    fork: f64,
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
        let runs = binaries.interleave(rounds, |hawser| run(hawser, nodes))?;
        let figure = |what: &str, unit, aim: Option<Aim>, value: fn(&Readings) -> f64| {
            let usual = runs.figure(&format!("{nodes} nodes: {what}"), unit, None, value);
            Figure { aim: aim.or(usual.aim), ..usual }
        };
        let is_aimed = nodes == AIMED_NODES;
        let at_most = |most| is_aimed.then_some(Aim::AtMost(most));
        let gain = if is_aimed { 2.0 } else { NO_WORSE };
        let (build_aim, traffic_aim) = match (binaries.other, nodes) {
            (Some(_), _) => {
                (Some(Aim::TimesBelowBaseline(gain)), Some(Aim::TimesAboveBaseline(gain)))
            }
            (None, 100) => (Some(Aim::AtMost(3_000.0)), None),
            (None, _) => (at_most(60_000.0), None),
        };
        figures.extend([
            figure("build", "ms", build_aim, |run| run.build),
            figure("resident memory", "MiB", at_most(TWO_GB_IN_MIB), |run| run.mib),
            figure("one random payment", "ms", None, |run| run.payment),
            figure("traffic", "a second", traffic_aim, |run| run.payments_a_second),
            figure("save a snapshot", "ms", None, |run| run.save),
            figure("restore, and pay", "ms", None, |run| run.restore),
            figure("the same", "payments", at_most(15.0), |run| run.restore / run.payment),
            figure("fork, and pay", "ms", None, |run| run.fork),
            figure("the same", "payments", at_most(30.0), |run| run.fork / run.payment),
        ]);
    }
    Ok(figures)
}

fn run(hawser: &Hawser, nodes: u32) -> Result<Readings> {
    let mut lab = LargeNetwork::start(hawser)?;
    let yaml = format!("version: 1\nshape: {{kind: scale-free, nodes: {nodes}}}");
    let build = lab.build(json!({"yaml": yaml}), 2 * nodes - 3)?;

    let singles = (0..SINGLE_PAYMENTS).map(|seed| pay(&mut lab, 1, seed));
    let payment = singles.sum::<Result<f64>>()? / SINGLE_PAYMENTS as f64;
    // Fewer in a small network, whose channels would otherwise run dry.
    let count = TRAFFIC_PAYMENTS.min(20 * nodes);
    let payments_a_second = 1000.0 * f64::from(count) / pay(&mut lab, count, SINGLE_PAYMENTS)?;
    let mib = machine::resident_mib(lab.pid()?)?;

    let snapshot = json!({"snapshot": "bench"});
    let save = lab.time("save_snapshot", snapshot.clone())?.ms;
    let mut restore = 0.0;
    for round in 0..RESTORES {
        pay(&mut lab, 3, 100 + round)?;
        // A node that a restore has not read yet is read by the payment, so that counts too.
        restore += lab.time("restore_snapshot", snapshot.clone())?.ms + pay(&mut lab, 1, round)?;
        let listed = lab.time("list_payments", json!({}))?.result;
        let expected = SINGLE_PAYMENTS + u64::from(count) + 1;
        ensure!(listed["total"] == expected, "{} payments after a restore", listed["total"]);
    }
    let fork = lab.fork()? + pay(&mut lab, 1, 0)?;
    lab.verify_graph(2 * nodes - 3)?;
    let restore = restore / RESTORES as f64;
    Ok(Readings { build, mib, payment, payments_a_second, save, restore, fork })
}

/// Sends random payments in one call, all of which must succeed. Gives the time that it took.
fn pay(lab: &mut LargeNetwork, payments: u32, seed: u64) -> Result<f64> {
    let sent = lab.time("simulate_traffic", json!({"payments": payments, "seed": seed}))?;
    ensure!(sent.result["succeeded"] == payments, "some payments failed: {}", sent.result);
    Ok(sent.ms)
}
