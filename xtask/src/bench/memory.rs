//! Resident memory of idle processes.

use std::time::Duration;

use anyhow::Result;

use super::figure::{Aim, Figure, Samples};
use super::machine;
use super::stdio_server::StdioServer;
use super::two_hops::TwoHops;
use crate::support::Programs;

const RUNS: usize = 7;
/// Long enough for Node to have collected the garbage of its start.
const IDLE: Duration = Duration::from_secs(20);

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let mut hawser = StdioServer::hawser(programs.hawser()?)?;
    let mut typescript = StdioServer::typescript(programs.hawser()?, programs.node()?)?;
    let mut servers = Vec::new();
    let mut baselines = Vec::new();
    let mut networks = Vec::new();
    for _ in 0..RUNS {
        servers.push(hawser.start()?.session);
        baselines.push(typescript.start()?.session);
        let mut network = TwoHops::build(programs.hawser()?.home()?)?;
        network.pay()?;
        networks.push(network);
    }
    std::thread::sleep(IDLE);
    Ok(vec![
        Figure {
            what: "Idle server, resident memory".into(),
            unit: "MiB",
            hawser: resident(servers.iter().map(|server| Ok(server.pid())))?,
            baseline: Some(resident(baselines.iter().map(|server| Ok(server.pid())))?),
            aim: Some(Aim::TimesBelowBaseline(4.0)),
        },
        Figure {
            what: "Lab process with three nodes, resident memory".into(),
            unit: "MiB",
            hawser: resident(networks.iter().map(|network| network.home.lab_pid()))?,
            baseline: None,
            aim: None,
        },
    ])
}

fn resident(pids: impl Iterator<Item = Result<u32>>) -> Result<Samples> {
    pids.map(|pid| machine::resident_mib(pid?)).collect()
}
