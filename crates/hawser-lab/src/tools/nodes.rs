//! Adding, removing, starting and stopping nodes.

use std::sync::Arc;

use hawser_core::{About, Call, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{InNetwork, LabTool, NETWORK, NetworkTool, Registry, success};
use crate::Lab;
use crate::daemons::{Fleet, NodeRequest, resolve_nodes};
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use crate::view;
use hawser_nodes::launcher::Deployment;
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, NodeSpec, Status};

pub(super) fn register(tools: &mut Registry) {
    tools.on_lab::<InNetwork<AddNode>>();
    tools.on_network::<RemoveNode>();
    tools.on_network::<super::renaming::RenameNode>();
    tools.on_network::<StartNode>();
    tools.on_network::<StopNode>();
    tools.on_network::<RestartNode>();
    tools.on_network::<SetLightningBackend>();
}

#[derive(Deserialize, JsonSchema)]
struct AddNode {
    /// The kind of node.
    implementation: Implementation,
    /// Default: the latest that can run.
    version: Option<Id>,
}

impl LabTool for InNetwork<AddNode> {
    const ABOUT: About = About {
        name: "add_node",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Adds a node under the next free name. In a running network it is ready on \
            return.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let mut fleet = Fleet::new(lab.network(self.network_id)?, call)?;
        let request = [NodeRequest::new(self.rest.implementation, self.rest.version.as_deref())];
        let (_, mut new_nodes) =
            resolve_nodes(&lab.programs, Some(fleet.spec().launcher), &request).await?;
        let helm = fleet.take_helm().await?;
        let added = fleet.change(&helm, move |txn| {
            let NodeSpec { name, .. } = txn.state.add_node(new_nodes.remove(0))?;
            set_status(txn, &name, txn.state.spec.status)?;
            Ok(name)
        });
        let name =
            added.await.map_err(|error| match error.details.contains_key("failedNodes") {
                true => {
                    error.hint("The node was added. Mend it and call start_node, or remove it.")
                }
                false => error,
            })?;
        let Deployment { id, folder, spec, .. } = &fleet.deployment;
        let view = view::node(*id, folder, spec, spec.find(None, &name)?);
        Ok(success(format!("Added {name}."), json!({"node": view})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RemoveNode {
    /// The node to remove.
    node_name: Id,
}

impl NetworkTool for RemoveNode {
    const ABOUT: About = About {
        name: "remove_node",
        toolset: NETWORK,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: false,
        description: "Removes a node with its keys and coins. Its peers keep their channels with \
            it, inactive, so close those first.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (state, name) = (&mut *txn.state, &*self.node_name);
        let node = state.spec.find(None, name)?.clone();
        if node.kind() == Kind::Bitcoin {
            hand_over_users(&mut state.spec, name)?;
        } else if let Some(tap) = state.spec.users_of(name).next() {
            let error = ToolError::invalid_state(format!("{} uses {name}.", tap.name));
            return Err(error.hint("Remove that node first.").into());
        }
        state.spec.nodes.retain(|node| node.name != name);
        if !node.is_daemon() {
            state.engine.remove(name)?;
        }
        state.align()?;
        Ok(success(format!("Removed {name}."), json!({})))
    }
}

/// Moves each user of the bitcoin node `name` to the first other one that it can work with.
fn hand_over_users(spec: &mut NetworkSpec, name: &str) -> Result<(), ToolError> {
    let heirs = spec.of_kind(Kind::Bitcoin).filter(|node| node.name != name);
    let heirs: Vec<_> = heirs.cloned().collect();
    let refuse =
        |cause: String| ToolError::invalid_state(cause).hint("Add another with add_node first.");
    if heirs.is_empty() {
        return Err(refuse(format!("{name} is the network's only bitcoin node.")));
    }
    for user in spec.nodes.iter_mut().filter(|node| node.backend.as_deref() == Some(name)) {
        let heir = heirs.iter().find(|heir| user.check_backend(heir).is_ok());
        let heir =
            heir.ok_or_else(|| refuse(format!("{} works with no other bitcoin node.", user.name)))?;
        user.backend = Some(heir.name.clone());
        user.relaunch();
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StartNode {
    /// A stopped node.
    node_name: Id,
}

impl NetworkTool for StartNode {
    const ABOUT: About = About {
        name: "start_node",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Starts one node, which is ready on return. A bitcoin node mines one block.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        change_status(txn, &self.node_name, Status::Started)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StopNode {
    /// A running node.
    node_name: Id,
}

impl NetworkTool for StopNode {
    const ABOUT: About = About {
        name: "stop_node",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Stops one node. Its channels stay, inactive. Users of a stopped bitcoin node \
            see no new blocks.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        change_status(txn, &self.node_name, Status::Stopped)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RestartNode {
    /// A running node.
    node_name: Id,
}

impl NetworkTool for RestartNode {
    const ABOUT: About = About {
        name: "restart_node",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Stops a running node and starts it again, as stop_node and start_node do.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        if txn.state.spec.find(None, &self.node_name)?.status != Status::Error {
            txn.state.running(None, &self.node_name)?;
        }
        set_status(txn, &self.node_name, Status::Stopped)?;
        change_status(txn, &self.node_name, Status::Started)
    }
}

fn change_status(txn: &mut NetworkTxn<'_>, name: &str, status: Status) -> Result<Value, Failure> {
    let word = if status == Status::Started { "running" } else { "stopped" };
    if txn.state.spec.find(None, name)?.status == status {
        let error = ToolError::invalid_state(format!("{name} is already {word}."));
        return Err(error.hint("There is nothing to do.").into());
    }
    set_status(txn, name, status)?;
    let fields = json!({"networkId": txn.network.id, "nodeName": name, "nodeStatus": status});
    Ok(success(format!("{name} is {word}."), fields))
}

/// A bitcoin node mines a block as it starts, so that heights match those in Polar.
fn set_status(txn: &mut NetworkTxn<'_>, name: &str, status: Status) -> Result<(), Failure> {
    txn.state.spec.update(name, |node| node.set_status(status));
    txn.state.align()?;
    if txn.state.running(Some(Kind::Bitcoin), name).is_ok_and(|node| !node.is_daemon()) {
        txn.state.mine(name, 1, &mut txn.tracker)?;
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetLightningBackend {
    /// The Lightning node to move.
    lightning_node_name: Id,
    /// The bitcoin node that it should use.
    bitcoin_node_name: Id,
}

impl NetworkTool for SetLightningBackend {
    const ABOUT: About = About {
        name: "set_lightning_backend",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Chooses the bitcoin node through which a Lightning node follows the chain. \
            A daemon restarts.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (name, backend) = (&*self.lightning_node_name, &*self.bitcoin_node_name);
        let spec = &mut txn.state.spec;
        let node = spec.find(Some(Kind::Lightning), name)?;
        let chosen = spec.find(Some(Kind::Bitcoin), backend)?.clone();
        if node.backend.as_deref() == Some(backend) {
            let error = ToolError::invalid_state(format!("{name} already uses {backend}."));
            return Err(error.hint("There is nothing to do.").into());
        }
        node.check_backend(&chosen)?;
        spec.update(name, |node| {
            node.backend = Some(backend.to_owned());
            node.relaunch();
        });
        if !chosen.is_daemon() {
            set_status(txn, backend, chosen.status)?;
        }
        let fields = json!({
            "networkId": txn.network.id,
            "lightningNodeName": name,
            "bitcoinNodeName": backend,
        });
        Ok(success(format!("{name} now uses {backend}."), fields))
    }
}
