//! Writing a Docker network as Polar would.

use std::path::Path;

use hawser_core::ToolError;
use serde_json::{Value, json};

use super::{MANIFEST, STOPPED, chart};
use crate::archive::writer::Writer;
use crate::daemons::launcher::docker::{COMPOSE_FILE, Project};
use crate::model::{Kind, Layout, Node, view};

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
    layout: &Layout,
) -> Result<(), ToolError> {
    let layout = &Layout { is_exposed: false, ..layout.clone() };
    // Polar replaces every path as it imports, so the zip need not show this machine's.
    let folder = Path::new(".");
    let record = |node: &Node| {
        let mut record = view::node(id, folder, layout, node);
        if let Value::Object(fields) = &mut record {
            fields.retain(|name, _| NODE_FIELDS.contains(&name.as_str()));
            fields.insert("status".into(), STOPPED.into());
        }
        record
    };
    let of_kind = |kind| layout.of_kind(kind).map(record).collect::<Value>();
    let export = json!({
        "network": {
            "id": id,
            "name": layout.name,
            "description": layout.description,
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
        "chart": chart::draw(layout),
    });
    zip.add(MANIFEST, export.to_string().as_bytes())?;
    zip.add(COMPOSE_FILE, Project::for_export(layout).file().as_bytes())
}
