//! The certificate, macaroons and Nostr keys of a built-in node whose ports for apps are open.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use hawser_core::ToolError;
use hawser_nodes::spec::daemon::CREDENTIALS_FOLDER;
use hawser_nodes::spec::{File, Kind, NetworkSpec, NodeSpec};
use hawser_ports::LndCredentials;
use hawser_ports::nwc::NwcKeys;

/// The credentials of `node`, in the folder of its `network`.
pub(crate) fn of(network: &Path, node: &NodeSpec) -> Result<LndCredentials, ToolError> {
    Ok(LndCredentials {
        root_key: key_for(node, "macaroons")?,
        tls_cert: node.file(network, File::TlsCert)?,
        admin_macaroon: node.file(network, File::AdminMacaroon)?,
        invoice_macaroon: node.file(network, File::InvoiceMacaroon)?,
        readonly_macaroon: node.file(network, File::ReadonlyMacaroon)?,
    })
}

/// The keys of `node`'s Nostr Wallet Connect connection.
pub(crate) fn nwc_keys(node: &NodeSpec) -> Result<NwcKeys, ToolError> {
    Ok(NwcKeys::derive(&key_for(node, "nwc")?))
}

fn key_for(node: &NodeSpec, purpose: &str) -> Result<[u8; 32], ToolError> {
    let apps = node.ports.apps.as_ref();
    let apps = apps.ok_or_else(|| ToolError::internal(format!("{} has no secret.", node.name)))?;
    Ok(apps.secret.derive(purpose))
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
