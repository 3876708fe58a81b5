//! Single nodes: their kinds, their lives and their wiring.

use hawser_core::Id;
use schemars::JsonSchema;

use super::{InNetwork, OnNode, Registry};

pub(super) fn register(tools: &mut Registry) {
    tools.read::<ListNodeVersions>(
        "list_node_versions",
        "Lists the versions that Polar can run of each kind of node, and which bitcoind or LND \
         versions they work with.",
    );
    tools.write::<InNetwork<Kind>>(
        "add_node",
        "Adds a node, which Polar names and ties to a compatible backend. In a running network it \
         is started too, but may not be ready when the call returns.",
    );
    tools.destructive::<OnNode>(
        "remove_node",
        "Removes a node and erases its data. Refused for the only bitcoind, and for an LND that a \
         tapd uses. Removing a bitcoind restarts a running network.",
    );
    tools.write::<InNetwork<RenameNode>>(
        "rename_node",
        "Renames a node. If it is running, the whole network restarts after the call returns.",
    );
    tools.setting::<OnNode>(
        "start_node",
        "Starts a node that is stopped or in error, without waiting for it. list_networks shows \
         when it is Started.",
    );
    tools.setting::<OnNode>("stop_node", "Stops one running node, and keeps its data.");
    tools.write::<OnNode>(
        "restart_node",
        "Stops and starts a node that is running or in error, without waiting for it to be ready.",
    );
    tools.setting::<InNetwork<SetLightningBackend>>(
        "set_lightning_backend",
        "Moves a Lightning node to another bitcoin node, restarting it if the network is running. \
         Polar does not check that their versions fit.",
    );
    tools.setting::<InNetwork<SetTapBackend>>(
        "set_tap_backend",
        "Moves a tapd node to another LND node. Possible only before the tapd's first start.",
    );
    tools.read::<Kind>(
        "get_default_node_command",
        "Gives the command line that Polar starts a kind of node with, placeholders unfilled, as \
         a base for update_node_command.",
    );
    tools.setting::<OnNode<UpdateNodeCommand>>(
        "update_node_command",
        "Sets the command line that a node's container runs from its next start on.",
    );
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Implementation {
    Bitcoind,
    #[serde(rename = "LND")]
    Lnd,
    #[serde(rename = "c-lightning")]
    CoreLightning,
    Eclair,
    Litd,
    Tapd,
    // Two of Polar's schemas name it, though the app can run none.
    Btcd,
}

#[derive(JsonSchema)]
struct ListNodeVersions {
    /// List only this kind.
    implementation: Option<Implementation>,
}

#[derive(JsonSchema)]
struct Kind {
    /// The kind of node.
    implementation: Implementation,
    /// One from list_node_versions. Default: the latest.
    version: Option<Id>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RenameNode {
    /// The node's present name.
    old_name: Id,
    /// An unused name of letters, digits, `_` and `-`.
    new_name: Id,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetLightningBackend {
    /// The Lightning node to move.
    lightning_node_name: Id,
    /// The bitcoin node that it should use.
    bitcoin_node_name: Id,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetTapBackend {
    /// The tapd node to move.
    tap_node_name: Id,
    /// The LND node that it should use.
    lnd_node_name: Id,
}

#[derive(JsonSchema)]
struct UpdateNodeCommand {
    /// The whole command line. Empty restores the default.
    command: String,
}
