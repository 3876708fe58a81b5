//! The npm package `lightning`, a client of LND's gRPC API, on built-in nodes.

use anyhow::Result;

use crate::support::{Programs, Run};

pub(super) fn check(programs: &Programs) -> Result<()> {
    let (hawser, node) = (programs.hawser()?, programs.node()?);
    let home = hawser.home()?;
    let mut run = home.hawser();
    run.args(["lab", "run", "scripts/lightning-client.yaml", "--"]);
    run.args(["node", "scripts/lightning-client.js"]).arg(hawser.program());
    run.current_dir(node.path()).run()
}
