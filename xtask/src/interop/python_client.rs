//! The official Python client makes a two-hop payment through `hawser serve lab`.

use anyhow::Result;

use crate::support::{Programs, Run};

pub(super) fn check(programs: &Programs) -> Result<()> {
    let hawser = programs.hawser()?;
    let client = programs.python()?.module("two_hop_payment");
    let home = hawser.home()?;
    home.isolate(client).arg(hawser.program()).args(hawser.tool_names("lab")?).run()
}
