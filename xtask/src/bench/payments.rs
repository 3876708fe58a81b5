//! Two-hop payments through MCP, with the lab's state on disk.

use std::time::Instant;

use anyhow::Result;

use super::figure::{Aim, Figure};
use super::machine;
use super::two_hops::TwoHops;
use crate::support::Kit;

const FIRST_PAYMENT_RUNS: usize = 21;
const RATE_RUNS: usize = 5;
const PAYMENTS_IN_A_RUN: u32 = 1_000;
const AGED_PAYMENTS: usize = 10_000;
const COMPARED_PAYMENTS: usize = 500;

pub(super) fn measure_first(kit: &Kit) -> Result<Vec<Figure>> {
    let run = |_| {
        let home = kit.hawser()?.home()?;
        let start = Instant::now();
        let mut network = TwoHops::build(home)?;
        network.pay()?;
        let took = start.elapsed();
        network.verify()?;
        Ok(took.as_secs_f64() * 1000.0)
    };
    Ok(vec![Figure {
        what: "Empty home to first two-hop payment".into(),
        unit: "ms",
        hawser: (0..FIRST_PAYMENT_RUNS).map(run).collect::<Result<_>>()?,
        baseline: None,
        aim: Some(Aim::AtMost(200.0)),
    }])
}

pub(super) fn measure_rate(kit: &Kit) -> Result<Vec<Figure>> {
    let run = |_| {
        let mut network = TwoHops::build(kit.hawser()?.home()?)?;
        let start = Instant::now();
        (0..PAYMENTS_IN_A_RUN).try_for_each(|_| network.pay())?;
        let took = start.elapsed();
        network.verify()?;
        Ok(f64::from(PAYMENTS_IN_A_RUN) / took.as_secs_f64())
    };
    Ok(vec![Figure {
        what: "Two-hop payments, each with its invoice".into(),
        unit: "a second",
        hawser: (0..RATE_RUNS).map(run).collect::<Result<_>>()?,
        baseline: None,
        aim: Some(Aim::AtLeast(100.0)),
    }])
}

/// A network's last payments beside a new network's first. The two take turns, so that a change
/// in the machine's load falls on both.
pub(super) fn measure_ageing(kit: &Kit) -> Result<Vec<Figure>> {
    let time = |network: &mut TwoHops| -> Result<f64> {
        let start = Instant::now();
        network.pay()?;
        Ok(start.elapsed().as_secs_f64() * 1000.0)
    };
    let mut old = TwoHops::build(kit.hawser()?.home()?)?;
    let earlier = (COMPARED_PAYMENTS..AGED_PAYMENTS).map(|_| time(&mut old));
    let earlier: Vec<_> = earlier.collect::<Result<_>>()?;
    let mut new = TwoHops::build(kit.hawser()?.home()?)?;
    let pairs = (0..COMPARED_PAYMENTS).map(|_| Ok((time(&mut old)?, time(&mut new)?)));
    let (last, first): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
    let slowest = earlier.iter().chain(&last).copied().fold(0.0, f64::max);
    let memory = machine::resident_mib(old.home.lab_pid()?)?;
    old.verify()?;
    new.verify()?;
    Ok(vec![
        Figure {
            what: "The last 500 of 10,000 payments, beside the first 500".into(),
            unit: "ms",
            hawser: last.into_iter().collect(),
            baseline: Some(first.into_iter().collect()),
            // No slower, to within what two equal networks differ by.
            aim: Some(Aim::TimesBelowBaseline(0.95)),
        },
        Figure::plain("The slowest of those 10,000", "ms", [slowest]),
        Figure::plain("Lab process after them, resident memory", "MiB", [memory]),
    ])
}
