//! Writing a Docker network as Polar would.

use std::path::{Path, PathBuf};

use hawser_core::{ToolError, suggest};
use serde_json::{Value, json};

use super::{ESCAPED_DOLLAR, MANIFEST, STOPPED, chart};
use crate::archive::volumes::BITCOIND_SETTINGS;
use crate::archive::writer::Writer;
use crate::network::view::NodeView;
use hawser_nodes::launcher::docker::{COMPOSE_FILE, Project};
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, NodeSpec};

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
    // Its nodes' data and commands may have the names that its containers had under that id.
    let id = spec.polar_id.unwrap_or(id);
    // Polar replaces every path as it imports, so the zip need not show this machine's.
    let folder = Path::new(".");
    let record = |node: &NodeSpec| {
        let mut node = node.clone();
        if let Some(daemon) = &mut node.daemon {
            daemon.command = daemon.command.replace('$', ESCAPED_DOLLAR);
        }
        let mut record = json!(NodeView::new(id, folder, spec, &node));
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

/// The files under the `network`'s folder that would keep it from starting in Polar, and that its
/// daemons make anew: certificates that lack the names of Polar's containers, and bitcoind's list
/// of wallets to load, since Polar can use only one.
pub(in crate::archive) fn files_left_out(network: &Path, spec: &NetworkSpec) -> Vec<PathBuf> {
    let certificates = spec.daemons().flat_map(|node| node.host_certificate_files(network));
    let settings = |node: &NodeSpec| node.folder(network).join("regtest").join(BITCOIND_SETTINGS);
    certificates.chain(spec.of_kind(Kind::Bitcoin).map(settings)).collect()
}

/// What of the network is in its zip, but out of Polar's reach.
pub(in crate::archive) fn export_warning(spec: &NetworkSpec) -> Option<String> {
    let eclairs = spec.daemons().filter(|node| node.implementation == Implementation::Eclair);
    let names: Vec<_> = eclairs.map(|node| &node.name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Polar will not see the on-chain coins of {}: each Eclair here has a wallet of its \
             own in its bitcoind, which Polar does not load.",
            suggest::list(&names)
        )
    })
}
