//! Adding, removing, renaming, starting and stopping nodes.

use hawser_core::{About, Effect, Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NETWORK, NetworkTool, Registry, success};
use crate::errors::Failure;
use crate::lab::Turn;
use crate::model::{Implementation, Kind, Status, check_node_name, view};

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<AddNode>();
    tools.on_network::<RemoveNode>();
    tools.on_network::<RenameNode>();
    tools.on_network::<StartNode>();
    tools.on_network::<StopNode>();
    tools.on_network::<RestartNode>();
    tools.on_network::<SetLightningBackend>();
}

#[derive(Deserialize, JsonSchema)]
struct AddNode {
    /// Only ldk and bitcoind can run.
    implementation: Implementation,
    /// One from list_node_versions. Default: the latest.
    version: Option<Id>,
}

impl NetworkTool for AddNode {
    const ABOUT: About = About {
        name: "add_node",
        toolset: NETWORK,
        effect: Effect::Write,
        idempotent: false,
        description: "Adds a node under the next free name. In a running network it is ready on \
            return.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        self.implementation.check_available(self.version.as_deref())?;
        let node = turn.state.add_node(self.implementation)?;
        set_status(turn, &node.name, node.status)?;
        let view = view::node(turn.network.id, &turn.state.layout, &node);
        Ok(success(format!("Added {}.", node.name), json!({"node": view})))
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
        idempotent: false,
        description: "Removes a node with its keys and coins. Its peers keep their channels with \
            it, inactive, so close those first. Users of a removed bitcoin node move to the first \
            one left; the last one cannot be removed.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (state, name) = (&mut *turn.state, &*self.node_name);
        if state.layout.find(None, name)?.kind() == Kind::Bitcoin {
            let heir = state.layout.of_kind(Kind::Bitcoin).find(|node| node.name != name);
            let heir = heir.map(|node| node.name.clone()).ok_or_else(|| {
                ToolError::invalid_state(format!("{name} is the network's only bitcoin node."))
                    .hint("Add another with add_node first.")
            })?;
            state.layout.repoint(name, &heir);
        }
        state.layout.nodes.retain(|node| node.name != name);
        state.engine.remove(name)?;
        state.align()?;
        Ok(success(format!("Removed {name}."), json!({})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RenameNode {
    /// The node's name now.
    old_name: Id,
    /// An unused name of letters, digits, _ and -.
    new_name: Id,
}

impl NetworkTool for RenameNode {
    const ABOUT: About = About {
        name: "rename_node",
        toolset: NETWORK,
        effect: Effect::Write,
        idempotent: true,
        description: "Renames a node without stopping it. Its keys, coins and channels stay.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (state, Self { old_name, new_name }) = (&mut *turn.state, self);
        state.layout.find(None, &old_name)?;
        check_node_name(&new_name)?;
        if old_name != new_name {
            state.engine.rename(&old_name, &new_name)?;
        }
        state.layout.update(&old_name, |node| node.name = new_name.to_string());
        state.layout.repoint(&old_name, &new_name);
        Ok(success(format!("Renamed {old_name} to {new_name}."), json!({})))
    }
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
        idempotent: true,
        description: "Starts one node. A Lightning node has caught up with the chain and \
            reconnected on return. A bitcoin node mines one block.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        change_status(turn, &self.node_name, Status::Started)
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
        idempotent: true,
        description: "Stops one node. A Lightning node's channels stay, inactive until it \
            starts. Lightning nodes that use a stopped bitcoin node see no new blocks.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        change_status(turn, &self.node_name, Status::Stopped)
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
        idempotent: false,
        description: "Stops a running node and starts it again, as stop_node and start_node do.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        turn.state.running(None, &self.node_name)?;
        set_status(turn, &self.node_name, Status::Stopped)?;
        change_status(turn, &self.node_name, Status::Started)
    }
}

fn change_status(turn: &mut Turn<'_>, name: &str, status: Status) -> Result<Value, Failure> {
    let word = if status == Status::Started { "running" } else { "stopped" };
    if turn.state.layout.find(None, name)?.status == status {
        let error = ToolError::invalid_state(format!("{name} is already {word}."));
        return Err(error.hint("There is nothing to do.").into());
    }
    set_status(turn, name, status)?;
    let fields = json!({"networkId": turn.network.id, "nodeName": name, "nodeStatus": status});
    Ok(success(format!("{name} is {word}."), fields))
}

/// A bitcoin node mines a block as it starts, so that heights match those in Polar.
fn set_status(turn: &mut Turn<'_>, name: &str, status: Status) -> Result<(), Failure> {
    turn.state.layout.update(name, |node| node.status = status);
    turn.state.align()?;
    if turn.state.running(Some(Kind::Bitcoin), name).is_ok() {
        turn.state.mine(name, 1, &mut turn.pace)?;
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
        idempotent: true,
        description: "Chooses the bitcoin node through which a Lightning node follows the chain. \
            If that one is running, it mines a block.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (name, backend) = (&*self.lightning_node_name, &*self.bitcoin_node_name);
        let layout = &mut turn.state.layout;
        let current = &layout.find(Some(Kind::Lightning), name)?.backend;
        let backend_status = layout.find(Some(Kind::Bitcoin), backend)?.status;
        if current.as_deref() == Some(backend) {
            let error = ToolError::invalid_state(format!("{name} already uses {backend}."));
            return Err(error.hint("There is nothing to do.").into());
        }
        layout.update(name, |node| node.backend = Some(backend.to_owned()));
        set_status(turn, backend, backend_status)?;
        let fields = json!({
            "networkId": turn.network.id,
            "lightningNodeName": name,
            "bitcoinNodeName": backend,
        });
        Ok(success(format!("{name} now uses {backend}."), fields))
    }
}
