//! Alby's SDK uses two built-in nodes through Nostr Wallet Connect.

use std::fs;

use anyhow::Result;

use crate::support::{Programs, Run};

const SCENARIO: &str = "\
version: 1
nodes:
  - { name: alice, ports: true }
  - bob
  - { name: carol, ports: true }
channels:
  - { from: alice, to: bob, capacity: 1000000 }
  - { from: bob, to: carol, capacity: 1000000 }
";

pub(super) fn check(programs: &Programs) -> Result<()> {
    let home = programs.hawser()?.home()?;
    let scenario = home.path().join("nwc.yaml");
    fs::write(&scenario, SCENARIO)?;
    home.hawser()
        .args(["lab", "run"])
        .arg(scenario)
        // Node has WebSocket without this flag from version 22.
        .args(["--", "node", "--experimental-websocket", "scripts/nwc-wallet.js"])
        .current_dir(programs.node()?.path())
        .run()
}
