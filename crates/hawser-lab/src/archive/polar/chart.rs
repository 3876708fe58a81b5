//! The diagram of a network that Polar's window shows. Polar starts no network without one.

use serde_json::{Map, Value, json};

use super::STOPPED;
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, NodeSpec};

/// From the top.
const ROWS: [Kind; 3] = [Kind::Tap, Kind::Lightning, Kind::Bitcoin];
const MARGIN: usize = 50;
const COLUMN_WIDTH: usize = 250;
const ROW_HEIGHT: usize = 200;
/// Every other node sits lower, so that a channel's line passes its neighbour by.
const STAGGER: usize = 80;

pub(super) fn draw(spec: &NetworkSpec) -> Value {
    let (mut nodes, mut links) = (Map::new(), Map::new());
    for (row, kind) in ROWS.into_iter().enumerate() {
        let mut previous: Option<&NodeSpec> = None;
        for (column, node) in spec.of_kind(kind).enumerate() {
            let (x, y) = (column * COLUMN_WIDTH, row * ROW_HEIGHT + column % 2 * STAGGER);
            nodes.insert(node.name.clone(), shape(node, MARGIN + x, MARGIN + y));
            let name = node.name.as_str();
            if let Some(backend) = &node.backend {
                let port = if kind == Kind::Tap { "lndbackend" } else { "backend" };
                links.extend([link(port, [name, port], [backend, port])]);
            } else if let Some(peer) = previous.replace(node) {
                links.extend([link("btcpeer", [&peer.name, "peer-right"], [name, "peer-left"])]);
            }
        }
    }
    json!({
        "offset": {"x": 0, "y": 0},
        "nodes": nodes,
        "links": links,
        "selected": {},
        "hovered": {},
        "scale": 1,
    })
}

fn shape(node: &NodeSpec, x: usize, y: usize) -> Value {
    let mut ports = match node.kind() {
        Kind::Bitcoin => vec![("backend", "top"), ("peer-left", "left"), ("peer-right", "right")],
        Kind::Lightning => {
            vec![("empty-left", "left"), ("empty-right", "right"), ("backend", "bottom")]
        }
        Kind::Tap => vec![("lndbackend", "bottom")],
    };
    if node.implementation == Implementation::Lnd {
        ports.push(("lndbackend", "top"));
    }
    let port = |(id, side): (&str, &str)| (id.to_owned(), json!({"id": id, "type": side}));
    json!({
        "id": node.name,
        "type": node.kind(),
        "position": {"x": x, "y": y},
        "size": {"width": 200, "height": 36},
        "ports": ports.into_iter().map(port).collect::<Map<_, _>>(),
        // An icon is the address of a file within one build of Polar.
        "properties": {"status": STOPPED, "icon": ""},
    })
}

/// Each end is a node's name and one of its ports.
fn link(kind: &str, from: [&str; 2], to: [&str; 2]) -> (String, Value) {
    let id = format!("{}-{}", from[0], to[0]);
    let end = |[node, port]: [&str; 2]| json!({"nodeId": node, "portId": port});
    let link = json!({"id": id, "from": end(from), "to": end(to), "properties": {"type": kind}});
    (id, link)
}
