//! Whole networks.

use hawser_core::{FilePath, Id};
use schemars::JsonSchema;

use super::nodes::Implementation;
use super::{InNetwork, Nothing, Registry};

pub(super) fn register(tools: &mut Registry) {
    tools.read::<Nothing>(
        "list_networks",
        "Lists the Polar app's networks with their ids, and each node's status, ports and \
         credential files.",
    );
    tools.write::<CreateNetwork>(
        "create_network",
        "Creates a network in Polar, and leaves it stopped. Without `nodes` it has two LND nodes \
         and one bitcoind. Lightning nodes need a bitcoind, and each tapd needs an LND of its own.",
    );
    tools.write::<ImportNetwork>(
        "import_network_from_zip",
        "Adds the network in a zip that Polar exported, under a new id. Polar will run the images \
         and commands that the zip names, so import only a file that the user trusts.",
    );
    tools.destructive::<InNetwork<ExportNetwork>>(
        "export_network_to_zip",
        "Saves a stopped network as a zip, keys and macaroons included. A file already at that \
         path is overwritten.",
    );
    tools.write::<InNetwork>(
        "start_network",
        "Starts a network's containers, pulling their images if need be, and mines a block. It \
         often outlasts Polar's 30 seconds, and can succeed with nodes in Error, so follow it \
         with list_networks.",
    );
    tools.setting::<InNetwork>(
        "stop_network",
        "Stops a network and turns its auto-mining off. The chain, wallets and channels are kept.",
    );
    tools.destructive::<InNetwork>(
        "delete_network",
        "Stops a network if it is running, and erases it with all its nodes' data.",
    );
    tools.setting::<InNetwork<RenameNetwork>>(
        "rename_network",
        "Gives a network another name and, if one is passed, another description.",
    );
}

#[derive(JsonSchema)]
struct CreateNetwork {
    /// What to call it.
    name: Id,
    /// A note on what it is for.
    description: Option<String>,
    /// The nodes, by kind. An empty list makes an empty network.
    nodes: Option<Vec<NodeGroup>>,
}

#[derive(JsonSchema)]
struct NodeGroup {
    /// The kind of node.
    implementation: Implementation,
    /// One from list_node_versions. Default: the latest.
    version: Option<Id>,
    /// How many. Default: 1.
    #[schemars(range(min = 1))]
    count: Option<u32>,
}

#[derive(JsonSchema)]
struct ImportNetwork {
    /// The zip.
    path: FilePath,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExportNetwork {
    /// The file to write.
    output_path: FilePath,
}

#[derive(JsonSchema)]
struct RenameNetwork {
    /// The new name.
    name: Id,
    /// The new description. Default: unchanged.
    description: Option<String>,
}
