//! The Rust clients of bitcoind, Esplora and Electrum, against the lab's chain ports.

use anyhow::{Context, Result};
use serde_json::json;

use crate::support::{Programs, Run, Session, cargo, workspace};

pub(super) fn check(programs: &Programs) -> Result<()> {
    let home = programs.hawser()?.home()?;
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    let nodes = json!([{"implementation": "bitcoind", "count": 1}]);
    lab.call("create_network", json!({"name": "clients", "nodes": nodes}))?;
    lab.call("start_network", json!({"networkId": 1}))?;
    let node = &lab.call("open_ports", json!({"networkId": 1, "nodeName": "backend1"}))?["node"];
    let credential = |name| node["credentials"][name].as_str().context("no credentials");
    cargo::command()
        .args(["run", "--locked", "--manifest-path", "xtask/clients/Cargo.toml", "--target-dir"])
        .arg(workspace::scratch("clients"))
        .arg("--")
        .args(["rpc", "esplora", "electrum"].map(|name| node["ports"][name].to_string()))
        .args([credential("user")?, credential("pass")?])
        .run()
}
