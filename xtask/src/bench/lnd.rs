//! From nothing to a two-hop payment over three LND processes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::figure::Figure;
use super::two_hops::TwoHops;
use crate::support::Programs;

const RUNS: usize = 3;

/// When each step of a run had finished, counted from its start.
struct Times {
    started: Duration,
    opened: Duration,
    paid: Duration,
}

/// The path of the real LND.
pub(super) fn program() -> Result<String> {
    std::env::var("HAWSER_TEST_LND").context("HAWSER_TEST_LND must be the path of lnd")
}

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let lnd = program()?;
    let run = |_| {
        let home = programs.hawser()?.home()?;
        std::fs::write(home.path().join("config.toml"), format!("lab.programs.lnd = '{lnd}'"))?;
        let start = Instant::now();
        let mut network = TwoHops::build_of("LND", home)?;
        let opened = start.elapsed();
        network.pay()?;
        let times = Times { started: network.started_at - start, opened, paid: start.elapsed() };
        network.verify().map(|()| times)
    };
    let runs: Vec<_> = (0..RUNS).map(run).collect::<Result<_>>()?;
    let whole = runs.iter().map(|run| run.paid.as_secs_f64());
    let starts = runs.iter().map(|run| run.started.as_secs_f64());
    let opens = runs.iter().map(|run| (run.opened - run.started).as_secs_f64());
    Ok(vec![
        Figure::plain("Empty home to a two-hop payment over three LNDs", "s", whole),
        Figure::plain("Of that, starting them", "s", starts),
        Figure::plain("Of that, funding and opening two channels", "s", opens),
    ])
}
