//! Two-hop payments through MCP, with the lab's state on disk.

use std::time::Instant;

use anyhow::Result;

use super::figure::{Aim, Figure};
use super::two_hops::TwoHops;
use crate::support::Kit;

const FIRST_PAYMENT_RUNS: usize = 21;
const RATE_RUNS: usize = 5;
const PAYMENTS_IN_A_RUN: u32 = 1_000;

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
        what: "Empty home to first two-hop payment",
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
        what: "Two-hop payments, each with its invoice",
        unit: "a second",
        hawser: (0..RATE_RUNS).map(run).collect::<Result<_>>()?,
        baseline: None,
        aim: Some(Aim::AtLeast(100.0)),
    }])
}
