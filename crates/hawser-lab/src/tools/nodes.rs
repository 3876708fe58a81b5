//! Adding, removing, starting and stopping nodes.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::launcher::{NodeRequest, resolve_addition};
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{AboutNode, Nothing, Success, success};
use super::{NETWORK, Tools, renaming};
use crate::errors::StepError;
use crate::executor::NetworkHandle;
use crate::network::State;
use crate::network::view::NodeView;
use crate::operations::supervisor::reconfigure;

pub(super) fn register(tools: &mut Tools) {
    tools.add(ADD_NODE, add_node);
    tools.add(REMOVE_NODE, remove_node);
    renaming::register(tools);
    tools.add(START_NODE, start_node);
    tools.add(STOP_NODE, stop_node);
    tools.add(RESTART_NODE, restart_node);
    tools.add(SET_LIGHTNING_BACKEND, set_lightning_backend);
}

const ADD_NODE: About = About {
    name: "add_node",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Adds a node under the next free name. In a running network it is ready on \
        return.",
};

#[derive(Deserialize, JsonSchema)]
struct AddNode {
    /// The kind of node.
    implementation: Implementation,
    /// Default: the latest that can run.
    version: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AddedNode {
    node: NodeView,
}

async fn add_node(network: NetworkHandle, input: AddNode) -> Result<Success<AddedNode>, ToolError> {
    let request = NodeRequest::new(input.implementation, input.version.as_deref());
    let node = resolve_addition(&network.saved().programs, &network.spec(), request).await?;
    let added = reconfigure(&network, move |txn| {
        let name = txn.state.add_node(node)?.name;
        let status = txn.state.spec.status;
        set_status(&mut txn.state, &name, status)?;
        Ok(name)
    });
    let name = added.await.map_err(|error| match error.details.contains_key("failedNodes") {
        true => error.hint("The node was added. Mend it and call start_node, or remove it."),
        false => error,
    })?;
    Ok(success(format!("Added {name}."), AddedNode { node: network.view_node(&name)? }))
}

const REMOVE_NODE: About = About {
    name: "remove_node",
    toolset: NETWORK,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Removes a node with its keys and coins. Its peers keep their channels with \
        it, inactive, so close those first.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RemoveNode {
    /// The node to remove.
    node_name: Id,
}

async fn remove_node(network: NetworkHandle, input: RemoveNode) -> Result<Success, ToolError> {
    let name = input.node_name;
    let message = format!("Removed {name}.");
    let removed = reconfigure(&network, move |txn| {
        let spec = txn.state.spec_mut();
        let node = spec.find(None, &name)?.clone();
        if node.kind() == Kind::Bitcoin {
            move_users_away(spec, &name)?;
        } else if let Some(tap) = spec.users_of(&name).next() {
            let error = ToolError::invalid_state(format!("{} uses {name}.", tap.name));
            return Err(error.hint("Remove that node first.").into());
        }
        spec.remove(&name);
        if !node.is_daemon() {
            txn.state.engine.remove(&name)?;
        }
        txn.state.apply_spec()
    });
    removed.await?;
    Ok(success(message, Nothing {}))
}

/// Moves each user of the bitcoin node `name` to the first other one that it can work with.
fn move_users_away(spec: &mut NetworkSpec, name: &str) -> Result<(), ToolError> {
    let others = spec.of_kind(Kind::Bitcoin).filter(|node| node.name != name);
    let others: Vec<_> = others.cloned().collect();
    let refuse =
        |cause: String| ToolError::invalid_state(cause).hint("Add another with add_node first.");
    if others.is_empty() {
        return Err(refuse(format!("{name} is the network's only bitcoin node.")));
    }
    for user in spec.nodes.iter_mut().filter(|node| node.backend.as_deref() == Some(name)) {
        let backend = (others.iter().find(|other| user.check_backend(other).is_ok()))
            .ok_or_else(|| refuse(format!("{} works with no other bitcoin node.", user.name)))?;
        user.backend = Some(backend.name.clone());
        user.relaunch();
    }
    Ok(())
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodeStatus {
    #[serde(flatten)]
    node: AboutNode,
    node_status: Status,
}

const START_NODE: About = About {
    name: "start_node",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Starts one node, which is ready on return. A bitcoin node mines one block.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StartNode {
    /// A stopped node.
    node_name: Id,
}

async fn start_node(
    network: NetworkHandle,
    input: StartNode,
) -> Result<Success<NodeStatus>, ToolError> {
    let name = input.node_name.to_string();
    reconfigure(&network, move |txn| change_status(&mut txn.state, &name, Status::Started)).await?;
    Ok(status_result(&network, &input.node_name, Status::Started))
}

const STOP_NODE: About = About {
    name: "stop_node",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Stops one node. Its channels stay, inactive. Users of a stopped bitcoin node \
        see no new blocks.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StopNode {
    /// A running node.
    node_name: Id,
}

async fn stop_node(
    network: NetworkHandle,
    input: StopNode,
) -> Result<Success<NodeStatus>, ToolError> {
    let name = input.node_name.to_string();
    reconfigure(&network, move |txn| change_status(&mut txn.state, &name, Status::Stopped)).await?;
    Ok(status_result(&network, &input.node_name, Status::Stopped))
}

const RESTART_NODE: About = About {
    name: "restart_node",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Stops a running node and starts it again, as stop_node and start_node do.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RestartNode {
    /// A running node.
    node_name: Id,
}

async fn restart_node(
    network: NetworkHandle,
    input: RestartNode,
) -> Result<Success<NodeStatus>, ToolError> {
    let name = input.node_name.to_string();
    let restarted = reconfigure(&network, move |txn| {
        if txn.state.spec.find(None, &name)?.status != Status::Error {
            txn.state.spec.running(None, &name)?;
        }
        set_status(&mut txn.state, &name, Status::Stopped)?;
        set_status(&mut txn.state, &name, Status::Started)
    });
    restarted.await?;
    Ok(status_result(&network, &input.node_name, Status::Started))
}

fn status_word(status: Status) -> &'static str {
    if status == Status::Started { "running" } else { "stopped" }
}

fn status_result(network: &NetworkHandle, name: &str, status: Status) -> Success<NodeStatus> {
    let fields = NodeStatus { node: AboutNode::new(network, name), node_status: status };
    success(format!("{name} is {}.", status_word(status)), fields)
}

/// As [`set_status`], but refuses a node that already has that status.
fn change_status(state: &mut State, name: &str, status: Status) -> Result<(), StepError> {
    if state.spec.find(None, name)?.status == status {
        let error = ToolError::invalid_state(format!("{name} is already {}.", status_word(status)));
        return Err(error.hint("There is nothing to do.").into());
    }
    set_status(state, name, status)
}

/// Gives a node a status. A built-in bitcoin node mines a block as it starts, so that heights
/// match those in Polar.
fn set_status(state: &mut State, name: &str, status: Status) -> Result<(), StepError> {
    state.spec_mut().update(name, |node| node.set_status(status));
    state.apply_spec()?;
    if state.spec.running(Some(Kind::Bitcoin), name).is_ok_and(|node| !node.is_daemon()) {
        state.engine.mine(name, 1)?;
    }
    Ok(())
}

const SET_LIGHTNING_BACKEND: About = About {
    name: "set_lightning_backend",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Chooses the bitcoin node through which a Lightning node follows the chain. \
        A daemon restarts.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetLightningBackend {
    /// The Lightning node to move.
    lightning_node_name: Id,
    /// The bitcoin node that it should use.
    bitcoin_node_name: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LightningBackend {
    network_id: u32,
    lightning_node_name: String,
    bitcoin_node_name: String,
}

async fn set_lightning_backend(
    network: NetworkHandle,
    input: SetLightningBackend,
) -> Result<Success<LightningBackend>, ToolError> {
    let SetLightningBackend { lightning_node_name: name, bitcoin_node_name: backend } = input;
    let message = format!("{name} now uses {backend}.");
    let fields = LightningBackend {
        network_id: network.id(),
        lightning_node_name: name.to_string(),
        bitcoin_node_name: backend.to_string(),
    };
    let moved = reconfigure(&network, move |txn| {
        let spec = txn.state.spec_mut();
        let node = spec.find(Some(Kind::Lightning), &name)?;
        let chosen = spec.find(Some(Kind::Bitcoin), &backend)?.clone();
        if node.backend.as_ref() == Some(&chosen.name) {
            let error = ToolError::invalid_state(format!("{name} already uses {backend}."));
            return Err(error.hint("There is nothing to do.").into());
        }
        node.check_backend(&chosen)?;
        spec.update(&name, |node| {
            node.backend = Some(chosen.name.clone());
            node.relaunch();
        });
        if !chosen.is_daemon() {
            set_status(&mut txn.state, &backend, chosen.status)?;
        }
        Ok(())
    });
    moved.await?;
    Ok(success(message, fields))
}
