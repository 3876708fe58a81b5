//! From spawning a server to having its tool list.

use anyhow::Result;

use super::Setup;
use super::figure::{Aim, Figure};
use super::stdio_server::StdioServer;

const WARM_UP_RUNS: usize = 3;
const RUNS: usize = 41;

pub(super) fn measure(setup: &Setup<'_>) -> Result<Vec<Figure>> {
    let mut servers = setup.binaries.try_map(StdioServer::hawser)?;
    if setup.binaries.other.is_none() {
        servers.other = Some(StdioServer::typescript(setup.binaries.own, setup.programs.node()?)?);
    }
    // The session is dropped here, so each server has exited before the next one starts.
    let time = |server: &mut StdioServer| Ok(server.start()?.took.as_secs_f64() * 1000.0);
    servers.interleave(WARM_UP_RUNS, time)?;
    let mut figure =
        servers.interleave(RUNS, time)?.figure("Spawn to `tools/list`", "ms", None, |ms| *ms);
    if setup.binaries.other.is_none() {
        figure.aim = Some(Aim::TimesBelowBaseline(40.0));
    }
    Ok(vec![figure])
}
