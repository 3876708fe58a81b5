//! Writing a Docker network as Polar would.

use std::path::Path;

use hawser_core::ToolError;
use serde_json::{Value, json};

use super::{MANIFEST, STOPPED, chart};
use crate::archive::writer::Writer;
use crate::network::view::NodeView;
use hawser_nodes::launcher::docker::{COMPOSE_FILE, Project};
use hawser_nodes::spec::{Kind, NetworkSpec, NodeSpec};

/// Of a node's record, what Polar's has too.
const NODE_FIELDS: [&str; 12] = [
    "id",
    "networkId",
    "name",
    "type",
    "implementation",
    "version",
    "docker",
    "ports",
    "peers",
    "backendName",
    "lndName",
    "paths",
];

pub(in crate::archive) fn pack(
    zip: &mut Writer,
    id: u32,
    spec: &NetworkSpec,
) -> Result<(), ToolError> {
    let spec = &NetworkSpec { is_exposed: false, ..spec.clone() };
    // Polar replaces every path as it imports, so the zip need not show this machine's.
    let folder = Path::new(".");
    let record = |node: &NodeSpec| {
        let mut record = json!(NodeView::new(id, folder, spec, node));
        if let Value::Object(fields) = &mut record {
            fields.retain(|name, value| NODE_FIELDS.contains(&name.as_str()) && !value.is_null());
            fields.insert("status".into(), STOPPED.into());
        }
        record
    };
    let of_kind = |kind| spec.of_kind(kind).map(record).collect::<Value>();
    let export = json!({
        "network": {
            "id": id,
            "name": spec.name,
            "description": spec.description,
            "status": STOPPED,
            "path": folder,
            "nodes": {
                "bitcoin": of_kind(Kind::Bitcoin),
                "lightning": of_kind(Kind::Lightning),
                "tap": of_kind(Kind::Tap),
            },
            "autoMineMode": 0,
            "manualMineCount": 6,
        },
        "chart": chart::draw(spec),
    });
    zip.add(MANIFEST, export.to_string().as_bytes())?;
    zip.add(COMPOSE_FILE, Project::for_export(spec).file().as_bytes())
}
