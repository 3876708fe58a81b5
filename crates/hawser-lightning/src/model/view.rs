//! Networks and nodes as results show them: Polar's objects, field for field.

use std::path::Path;

use hawser_core::ToolError;
use serde_json::{Value, json};

use super::{EMBEDDED, Kind, Layout, Node};

/// About 40 kB, which every client passes on whole.
pub(crate) const NODES_PER_PAGE: usize = 200;

/// The network with the page of its nodes that starts at `offset`.
pub(crate) fn network(id: u32, folder: &Path, layout: &Layout, offset: usize) -> Value {
    let page = layout.nodes.iter().skip(offset).take(NODES_PER_PAGE);
    let of_kind = |kind| -> Value {
        page.clone().filter(|it| it.kind() == kind).map(|it| node(id, layout, it)).collect()
    };
    let mut view = json!({
        "id": id,
        "name": layout.name,
        "description": layout.description,
        "status": layout.status,
        "path": folder.to_string_lossy(),
        "nodes": {"bitcoin": of_kind(Kind::Bitcoin), "lightning": of_kind(Kind::Lightning), "tap": []},
        "autoMineMode": layout.auto_mine_seconds,
        "manualMineCount": 6,
    });
    let next = offset.saturating_add(NODES_PER_PAGE);
    if next < layout.nodes.len() {
        let rest = layout.nodes.len() - next;
        view["omitted"] = format!(
            "{rest} more nodes: call list_networks with networkId {id} and nodeOffset {next}."
        )
        .into();
    }
    view
}

/// A network whose file cannot be used.
pub(crate) fn unreadable_network(id: u32, folder: &Path, error: &ToolError) -> Value {
    json!({
        "id": id,
        "name": "",
        "description": "",
        "status": "Error",
        "errorMsg": error.message,
        "path": folder.to_string_lossy(),
        "nodes": {"bitcoin": [], "lightning": [], "tap": []},
        "autoMineMode": 0,
        "manualMineCount": 6,
    })
}

pub(crate) fn node(network_id: u32, layout: &Layout, node: &Node) -> Value {
    let mut view = json!({
        "id": node.id,
        "networkId": network_id,
        "name": node.name,
        "type": node.kind(),
        "implementation": node.implementation,
        "version": EMBEDDED,
        "status": node.status,
        "docker": {"image": "", "command": ""},
        "ports": {},
    });
    match &node.backend {
        Some(backend) => view["backendName"] = backend.as_str().into(),
        None => view["peers"] = neighbours(layout, node),
    }
    view
}

/// Polar chains its bitcoin nodes in a line. Worked out each time, the line cannot go stale.
fn neighbours(layout: &Layout, node: &Node) -> Value {
    let backends = layout.of_kind(Kind::Bitcoin);
    let before = backends.clone().take_while(|other| other.id != node.id).last();
    let after = backends.skip_while(|other| other.id != node.id).nth(1);
    before.into_iter().chain(after).map(|other| other.name.as_str()).collect()
}
