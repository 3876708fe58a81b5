//! The official TypeScript client makes a two-hop payment through `hawser serve lab`.

use anyhow::Result;

use crate::support::{Kit, Run};

pub(super) fn check(kit: &Kit) -> Result<()> {
    let (hawser, client) = (kit.hawser()?, kit.node()?.script("scripts/two-hop-payment.js"));
    let home = hawser.home()?;
    home.confine(client).arg(hawser.program()).args(hawser.tool_names("lab")?).run()
}
