//! From spawning a server to having its tool list.

use anyhow::Result;

use super::figure::{Aim, Figure};
use super::rivals::{Rivals, Started};
use crate::support::Kit;

const WARM_UP_RUNS: usize = 3;
const RUNS: usize = 41;

pub(super) fn measure(kit: &Kit) -> Result<Vec<Figure>> {
    let rivals = Rivals::new(kit)?;
    // Takes the server, so that it has exited before the other one starts.
    let milliseconds = |started: Started| started.took.as_secs_f64() * 1000.0;
    let pair =
        |_| Ok((milliseconds(rivals.start_hawser()?), milliseconds(rivals.start_baseline()?)));
    let pairs = (0..WARM_UP_RUNS + RUNS).map(pair).collect::<Result<Vec<_>>>()?;
    let counted = || pairs.iter().skip(WARM_UP_RUNS);
    Ok(vec![Figure {
        what: "Spawn to `tools/list`".into(),
        unit: "ms",
        hawser: counted().map(|(hawser, _)| *hawser).collect(),
        baseline: Some(counted().map(|(_, baseline)| *baseline).collect()),
        aim: Some(Aim::TimesBelowBaseline(25.0)),
    }])
}
