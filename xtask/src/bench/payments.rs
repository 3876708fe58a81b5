//! Two-hop payments through MCP, with the lab's state on disk.

use std::time::Instant;

use anyhow::Result;

use super::figure::{Aim, Figure};
use super::pair::{NO_WORSE, Pair};
use super::two_hops::TwoHops;
use super::{Setup, machine};

const FIRST_PAYMENT_RUNS: usize = 21;
const RATE_RUNS: usize = 5;
const PAYMENTS_IN_A_RUN: usize = 1_000;
/// How many of a long run's last payments are compared.
pub(super) const COMPARED_PAYMENTS: usize = 500;

pub(super) fn measure_first(setup: &Setup<'_>) -> Result<Vec<Figure>> {
    let mut binaries = setup.binaries;
    let times = binaries.interleave(FIRST_PAYMENT_RUNS, |hawser| {
        let home = hawser.home()?;
        let start = Instant::now();
        let mut network = TwoHops::build(home)?;
        network.pay()?;
        let took = start.elapsed();
        network.verify()?;
        Ok(took.as_secs_f64() * 1000.0)
    })?;
    let aim = Some(Aim::AtMost(200.0));
    Ok(vec![times.figure("Empty home to first two-hop payment", "ms", aim, |ms| *ms)])
}

pub(super) fn measure_rate(setup: &Setup<'_>) -> Result<Vec<Figure>> {
    let mut rates = setup.binaries.map(|_| Vec::new());
    for _ in 0..RATE_RUNS {
        let mut networks = build_networks(setup)?;
        let times = networks.interleave(PAYMENTS_IN_A_RUN, time_payment)?;
        networks.try_map(TwoHops::verify)?;
        rates.extend(times.map(|ms| [1000.0 * ms.len() as f64 / ms.iter().sum::<f64>()]));
    }
    let aim = Some(Aim::AtLeast(100.0));
    Ok(vec![rates.figure("Two-hop payments, each with its invoice", "a second", aim, |it| *it)])
}

/// The last of a network's many payments, interleaved with the first of a new network's.
pub(super) fn measure_long_run(setup: &Setup<'_>) -> Result<Vec<Figure>> {
    let total = setup.sizes.payments;
    let mut old = build_networks(setup)?;
    let earlier = old.interleave(total.saturating_sub(COMPARED_PAYMENTS), time_payment)?;
    let mut new = TwoHops::build(setup.binaries.own.home()?)?;
    let mut last = setup.binaries.map(|_| Vec::new());
    let mut first = Vec::new();
    // Two rounds at a time, so that each binary goes first equally often.
    for _ in 0..COMPARED_PAYMENTS / 2 {
        last.extend(old.interleave(2, time_payment)?);
        first.extend([time_payment(&mut new)?, time_payment(&mut new)?]);
    }
    let memory = old.interleave(1, |network| machine::resident_mib(network.home.lab_pid()?))?;
    old.try_map(TwoHops::verify)?;
    new.verify()?;

    let what = format!("The last {COMPARED_PAYMENTS} of {total} payments");
    let mut figures = vec![Figure {
        what: format!("{what}, beside the first {COMPARED_PAYMENTS}"),
        unit: "ms",
        hawser: last.own.iter().copied().collect(),
        baseline: Some(first.into_iter().collect()),
        aim: Some(Aim::TimesBelowBaseline(NO_WORSE)),
    }];
    figures.extend(last.other.is_some().then(|| last.figure(&what, "ms", None, |ms| *ms)));
    let mut all = earlier;
    all.extend(last);
    let slowest = all.map(|times| vec![times.into_iter().fold(0.0, f64::max)]);
    // A single worst time depends on the machine too much to have an aim.
    let slowest = slowest.figure(&format!("The slowest of those {total}"), "ms", None, |ms| *ms);
    figures.push(Figure { aim: None, ..slowest });
    figures.push(memory.figure("Lab process after them, resident memory", "MiB", None, |it| *it));
    Ok(figures)
}

fn build_networks(setup: &Setup<'_>) -> Result<Pair<TwoHops>> {
    setup.binaries.try_map(|hawser| TwoHops::build(hawser.home()?))
}

/// The milliseconds that one invoice and its payment take.
fn time_payment(network: &mut TwoHops) -> Result<f64> {
    let start = Instant::now();
    network.pay()?;
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}
