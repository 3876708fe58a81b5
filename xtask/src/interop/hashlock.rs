//! Hashlock, under the official clients and against the recordings of the server it stands in for.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::support::{FakeHashlock, Programs, Run, cargo};

/// Checks the TypeScript client, which is asked for approval during a call.
pub(super) fn check_typescript(programs: &Programs) -> Result<()> {
    trade(programs, programs.node()?.script("scripts/hashlock-swap.js"))
}

/// Checks the Python client, which is asked for approval in a result and then repeats the call.
pub(super) fn check_python(programs: &Programs) -> Result<()> {
    trade(programs, programs.python()?.module("hashlock_swap"))
}

pub(super) fn check_recordings(_: &Programs, _: &Path) -> Result<()> {
    cargo::run_ignored_tests("recorded::", &[])
}

/// `client` completes a paper swap, then refuses one deal on the fake and approves another.
fn trade(programs: &Programs, client: Command) -> Result<()> {
    let hawser = programs.hawser()?;
    let fake = FakeHashlock::start(programs)?;
    let home = hawser.home()?;
    home.isolate(client).envs(fake.variables()).arg(hawser.program()).run()
}
