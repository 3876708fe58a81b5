//! Hashlock, under the official clients and against the recordings of the server it stands in for.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::support::{FakeHashlock, Kit, Run, cargo};

/// The TypeScript client is asked for approval in mid-call.
pub(super) fn check_typescript(kit: &Kit) -> Result<()> {
    trade(kit, kit.node()?.script("scripts/hashlock-swap.js"))
}

/// The Python client is asked by a result, and repeats the call with its answer.
pub(super) fn check_python(kit: &Kit) -> Result<()> {
    trade(kit, kit.python()?.module("hashlock_swap"))
}

pub(super) fn check_recordings(_: &Kit, _: &Path) -> Result<()> {
    cargo::run_ignored_tests("recorded::", &[])
}

/// `client` completes a paper swap, then refuses one deal on the fake and approves another.
fn trade(kit: &Kit, client: Command) -> Result<()> {
    let (hawser, fake) = (kit.hawser()?, FakeHashlock::start(kit)?);
    let home = hawser.home()?;
    home.confine(client).envs(fake.variables()).arg(hawser.program()).run()
}
