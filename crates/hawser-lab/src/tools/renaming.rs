//! Renaming a node. A daemon's name is also that of its folder, and in Docker of its host.

use std::fs;
use std::path::Path;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::launcher::docker::Project;
use hawser_nodes::spec::{LauncherKind, NetworkSpec, NodeSpec, check_name};
use schemars::JsonSchema;
use serde::Deserialize;

use super::results::{Nothing, Success, success};
use super::{NETWORK, Tools};
use crate::errors::file_error;
use crate::executor::NetworkHandle;
use crate::operations::supervisor;

pub(super) fn register(tools: &mut Tools) {
    tools.add(RENAME_NODE, rename_node);
}

const RENAME_NODE: About = About {
    name: "rename_node",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Renames a node. Its keys, coins and channels stay. A daemon restarts.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RenameNode {
    /// The node's name now.
    old_name: Id,
    /// An unused name of letters, digits, _ and -.
    new_name: Id,
}

async fn rename_node(network: NetworkHandle, input: RenameNode) -> Result<Success, ToolError> {
    let RenameNode { old_name, new_name } = input;
    let message = format!("Renamed {old_name} to {new_name}.");
    let guard = supervisor::lock_lifecycle(&network).await?;
    let spec = network.spec();
    let node = check(&spec, &old_name, &new_name)?;
    let must_restart = |other: &NodeSpec| {
        let knows_its_name = spec.launcher == LauncherKind::Docker
            || other.name == node.name
            || other.backend.as_ref() == Some(&node.name);
        node.is_daemon() && knows_its_name
    };
    let old = node.clone();
    let renamed = network.step(move |txn| {
        if old_name != new_name && old.is_daemon() {
            move_folder(&txn.network.folder, &old, &new_name)?;
        } else if old_name != new_name {
            txn.state.engine.rename(&old_name, &new_name)?;
        }
        txn.state.spec_mut().rename(&old_name, &new_name);
        Ok(())
    });
    let restarted = supervisor::while_stopped(&network, &guard, must_restart, renamed).await?;
    restarted.or_fail_after(|()| "The node was renamed.".into())?;
    Ok(success(message, Nothing {}))
}

/// The node called `old_name`, if it can be called `new_name`.
fn check<'a>(
    spec: &'a NetworkSpec,
    old_name: &str,
    new_name: &str,
) -> Result<&'a NodeSpec, ToolError> {
    let node = spec.find(None, old_name)?;
    check_name("node", new_name)?;
    if new_name != old_name && spec.find(None, new_name).is_ok() {
        return Err(ToolError::validation(format!("The name {new_name} is taken.")));
    }
    let mut renamed = spec.clone();
    renamed.rename(old_name, new_name);
    renamed.check()?;
    if spec.launcher == LauncherKind::Docker {
        Project::for_export(&renamed).check_host_name(renamed.find(None, new_name)?)?;
    }
    Ok(node)
}

/// Moves a daemon's folder. Its certificates, which name the host, are dropped, so that it makes
/// new ones.
fn move_folder(network: &Path, node: &NodeSpec, new_name: &str) -> Result<(), ToolError> {
    let renamed = NodeSpec { name: new_name.to_owned(), ..node.clone() };
    let old = node.folder(network);
    let new = renamed.folder(network);
    if old.exists() {
        fs::rename(&old, &new).map_err(|cause| file_error(&new, cause))?;
    }
    for path in renamed.host_certificate_files(network) {
        fs::remove_file(path).ok();
    }
    Ok(())
}
