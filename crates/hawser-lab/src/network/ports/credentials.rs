//! The certificate and macaroons of a built-in node whose ports for apps are open.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use hawser_core::ToolError;
use hawser_nodes::spec::daemon::CREDENTIALS_FOLDER;
use hawser_nodes::spec::{File, Kind, NetworkSpec, NodeSpec};
use hawser_ports::LndCredentials;

/// The credentials of `node`, in the folder of its `network`.
pub(crate) fn of(network: &Path, node: &NodeSpec) -> Result<LndCredentials, ToolError> {
    let apps = node.ports.apps.as_ref();
    let apps = apps.ok_or_else(|| ToolError::internal(format!("{} has no secret.", node.name)))?;
    Ok(LndCredentials {
        root_key: apps.secret.derive("macaroons"),
        tls_cert: node.file(network, File::TlsCert)?,
        admin_macaroon: node.file(network, File::AdminMacaroon)?,
        invoice_macaroon: node.file(network, File::InvoiceMacaroon)?,
        readonly_macaroon: node.file(network, File::ReadonlyMacaroon)?,
    })
}

/// Removes the files of the nodes that are gone, or whose ports have been closed.
pub(super) fn remove_unused(network: &Path, spec: &NetworkSpec) {
    let Ok(folders) = fs::read_dir(network.join(CREDENTIALS_FOLDER)) else { return };
    let opened = spec.embedded(Kind::Lightning).filter(|node| node.ports.apps.is_some());
    let in_use: HashSet<_> = opened.map(|node| node.credentials_folder(network)).collect();
    for folder in folders.flatten().map(|entry| entry.path()) {
        if !in_use.contains(&folder)
            && let Err(cause) = fs::remove_dir_all(&folder)
        {
            tracing::warn!("{} cannot be removed: {cause}", folder.display());
        }
    }
}
