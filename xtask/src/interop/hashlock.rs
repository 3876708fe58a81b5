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

/// Checks that the watcher settles swaps unattended on a lab chain and on anvil, against a venue
/// whose transactions are built by viem and bitcoinjs-lib.
pub(super) fn check_settlement(programs: &Programs) -> Result<()> {
    settle(programs, "scripts/settlement/run.js")
}

/// Checks that an outside wallet can sign paper's swaps on a lab chain.
pub(super) fn check_paper_wallet(programs: &Programs) -> Result<()> {
    settle(programs, "scripts/settlement/paper.js")
}

fn settle(programs: &Programs, script: &str) -> Result<()> {
    let hawser = programs.hawser()?;
    let home = hawser.home()?;
    home.isolate(programs.node()?.script(script)).arg(hawser.program()).run()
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
