//! Renaming a node. A daemon's name is also that of its folder, and in Docker of its host.

use std::fs;
use std::path::Path;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NETWORK, NetworkTool, success};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::launcher::docker::Project;
use hawser_nodes::spec::{
    File, Implementation, LauncherKind, NetworkSpec, NodeSpec, Status, check_name,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RenameNode {
    /// The node's name now.
    old_name: Id,
    /// An unused name of letters, digits, _ and -.
    new_name: Id,
}

impl RenameNode {
    fn check(&self, spec: &NetworkSpec) -> Result<NodeSpec, ToolError> {
        let Self { old_name, new_name } = self;
        let node = spec.find(None, old_name)?;
        check_name("node", new_name)?;
        let mut renamed = spec.clone();
        renamed.update(old_name, |node| node.name = new_name.to_string());
        renamed.repoint(old_name, new_name);
        if renamed.nodes.iter().filter(|other| other.name == **new_name).count() > 1 {
            return Err(ToolError::validation(format!("The name {new_name} is taken.")));
        }
        renamed.check()?;
        if spec.launcher == LauncherKind::Docker {
            Project::for_export(&renamed).check_host_name(renamed.find(None, new_name)?)?;
        }
        Ok(node.clone())
    }
}

impl NetworkTool for RenameNode {
    const ABOUT: About = About {
        name: "rename_node",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Renames a node. Its keys, coins and channels stay. A daemon restarts.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (node, state) = (self.check(&txn.state.spec)?, &mut *txn.state);
        let Self { old_name, new_name } = self;
        if old_name != new_name && node.is_daemon() {
            move_folder(&txn.network.folder, &node, &new_name)?;
        } else if old_name != new_name {
            state.engine.rename(&old_name, &new_name)?;
        }
        state.spec.update(&old_name, |node| node.name = new_name.to_string());
        state.spec.repoint(&old_name, &new_name);
        Ok(success(format!("Renamed {old_name} to {new_name}."), json!({})))
    }

    async fn with_daemons(self, mut fleet: Fleet) -> Result<Value, ToolError> {
        let helm = fleet.take_helm().await?;
        let (node, spec) = (self.check(fleet.spec())?, fleet.spec());
        let is_docker = spec.launcher == LauncherKind::Docker;
        let is_affected = |other: &&NodeSpec| {
            node.is_daemon()
                && other.is_up()
                && (is_docker
                    || other.name == node.name
                    || other.backend.as_ref() == Some(&node.name))
        };
        let affected: Vec<_> = spec.daemons().filter(is_affected).map(NodeSpec::key).collect();
        let turn_to = |status| {
            let affected = affected.clone();
            move |txn: &mut NetworkTxn<'_>| {
                let nodes = txn.state.spec.nodes.iter_mut();
                nodes
                    .filter(|it| affected.contains(&it.key()))
                    .for_each(|it| it.set_status(status));
                Ok(())
            }
        };
        // Once begun it is seen through, or the daemons would be left stopped.
        fleet.call = fleet.call.clone().uncancellable();
        fleet.change(&helm, turn_to(Status::Stopped)).await?;
        let renamed = fleet.change(&helm, |txn| self.run(txn)).await;
        let restarted = fleet.change(&helm, turn_to(Status::Started)).await;
        let result = renamed?;
        restarted.map(|()| result).map_err(|mut error| {
            error.message.insert_str(0, "The node was renamed. ");
            error
        })
    }
}

/// Drops the certificates, which name the host, so that the daemon makes new ones.
fn move_folder(network: &Path, node: &NodeSpec, new_name: &str) -> Result<(), ToolError> {
    let renamed = NodeSpec { name: new_name.to_owned(), ..node.clone() };
    let (old, new) = (node.folder(network), renamed.folder(network));
    if old.exists() {
        fs::rename(&old, &new).map_err(|cause| ToolError::file(&new, cause))?;
    }
    for (file, path) in renamed.files(network) {
        if matches!(file, File::TlsCert | File::LitTlsCert)
            && node.implementation != Implementation::CoreLightning
        {
            fs::remove_file(path.with_extension("key")).and(fs::remove_file(&path)).ok();
        }
    }
    Ok(())
}
