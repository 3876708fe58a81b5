//! Networks and nodes as results show them: Polar's objects, field for field.

use std::collections::BTreeMap;
use std::path::Path;

use hawser_core::ToolError;
use serde_json::{Value, json};

use hawser_nodes::spec::daemon::{
    BITCOIND_PASSWORD, BITCOIND_USER, ECLAIR_PASSWORD, LITD_PASSWORD,
};
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, NodeSpec, Protocol, RPC_USER, Status};

/// About 40 kB, which every client passes on whole.
pub(crate) const NODES_PER_PAGE: usize = 200;

/// The network with the page of its nodes that starts at `offset`.
pub(crate) fn network(id: u32, folder: &Path, spec: &NetworkSpec, offset: usize) -> Value {
    let page = spec.nodes.iter().skip(offset).take(NODES_PER_PAGE);
    let of_kind = |kind| -> Value {
        page.clone().filter(|it| it.kind() == kind).map(|it| node(id, folder, spec, it)).collect()
    };
    let is_starting = spec.status == Status::Started
        && spec.daemons().any(|node| node.status == Status::Starting);
    let mut view = json!({
        "id": id,
        "name": spec.name,
        "description": spec.description,
        "status": if is_starting { Status::Starting } else { spec.status },
        "path": folder.to_string_lossy(),
        "nodes": {
            "bitcoin": of_kind(Kind::Bitcoin),
            "lightning": of_kind(Kind::Lightning),
            "tap": of_kind(Kind::Tap),
        },
        "autoMineMode": spec.auto_mine_seconds,
        "manualMineCount": 6,
        "launcher": spec.launcher,
    });
    if spec.is_exposed {
        view["exposePorts"] = true.into();
    }
    let next = offset.saturating_add(NODES_PER_PAGE);
    if next < spec.nodes.len() {
        let rest = spec.nodes.len() - next;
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

pub(crate) fn node(network_id: u32, folder: &Path, spec: &NetworkSpec, node: &NodeSpec) -> Value {
    let daemon = node.daemon.clone().unwrap_or_default();
    let mut ports = node.ports.numbers.clone();
    ports.remove(&Protocol::DaemonRpc);
    let mut view = json!({
        "id": node.id,
        "networkId": network_id,
        "name": node.name,
        "type": node.kind(),
        "implementation": node.implementation,
        "version": node.version(),
        "status": node.status,
        "docker": {"image": daemon.image, "command": daemon.command},
        "ports": ports,
    });
    if let Some((user, password)) = credentials(node) {
        view["credentials"] = json!({"user": user, "pass": password});
    }
    match node.kind() {
        Kind::Bitcoin => view["peers"] = neighbours(spec, node),
        Kind::Lightning => view["backendName"] = json!(node.backend),
        Kind::Tap => view["lndName"] = json!(node.backend),
    }
    if node.implementation == Implementation::Litd {
        view["lndName"] = node.name.as_str().into();
    }
    let files = node.files(folder);
    if !files.is_empty() {
        let paths = files.iter().map(|(file, path)| (file, path.to_string_lossy()));
        view["paths"] = json!(paths.collect::<BTreeMap<_, _>>());
    }
    for (field, value) in [("pubkey", daemon.pubkey), ("errorMsg", daemon.error)] {
        if let Some(value) = value {
            view[field] = value.into();
        }
    }
    view
}

fn credentials(node: &NodeSpec) -> Option<(&str, &str)> {
    match node.implementation {
        Implementation::Bitcoind if node.is_daemon() => Some((BITCOIND_USER, BITCOIND_PASSWORD)),
        Implementation::Eclair => Some(("", ECLAIR_PASSWORD)),
        Implementation::Litd => Some(("", LITD_PASSWORD)),
        _ if !node.ports.numbers.contains_key(&Protocol::Rpc) => None,
        _ => Some((RPC_USER, node.ports.rpc_password.as_deref()?)),
    }
}

/// Polar chains its bitcoin nodes in a line. Worked out each time, the line cannot go stale.
fn neighbours(spec: &NetworkSpec, node: &NodeSpec) -> Value {
    let backends = spec.of_kind(Kind::Bitcoin);
    let before = backends.clone().take_while(|other| other.id != node.id).last();
    let after = backends.skip_while(|other| other.id != node.id).nth(1);
    before.into_iter().chain(after).map(|other| other.name.as_str()).collect()
}
