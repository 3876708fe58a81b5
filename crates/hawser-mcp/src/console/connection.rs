//! What the Connect panel shows of a node: the same settings as `hawser lab env` gives.

use hawser_core::ToolError;
use serde::{Deserialize, Serialize};

use super::Server;
use crate::connection::record::Network;
use crate::connection::variables::{self, Settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct NodeName {
    network_id: u32,
    node_name: String,
}

#[derive(Serialize)]
pub(super) struct Connection {
    settings: Settings,
    /// The same as a shell's `export` lines.
    exports: String,
}

impl Server {
    pub(super) async fn connection(&self, wanted: NodeName) -> Result<Connection, ToolError> {
        let network = Network::read(&self.lab.if_running, wanted.network_id).await?;
        let settings = variables::settings(network.node(&wanted.node_name)?);
        let nodes = [(wanted.node_name, settings.clone())].into();
        let variables = variables::of_settings(network.id, &nodes, &self.config.home);
        Ok(Connection { settings, exports: variables::exports(&variables) })
    }
}
