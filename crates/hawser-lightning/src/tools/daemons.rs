//! Versions, and the settings that only an outside daemon has.

use hawser_core::{About, Effect, ErrorCode, Id, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NETWORK, NetworkTool, Registry, success};
use crate::errors::Failure;
use crate::lab::Turn;
use crate::model::{EMBEDDED, Implementation};

pub(super) fn register(tools: &mut Registry) {
    tools.fixed(ListNodeVersions::ABOUT, ListNodeVersions::run);
    tools.fixed(GetDefaultNodeCommand::ABOUT, GetDefaultNodeCommand::run);
    tools.on_network::<UpdateNodeCommand>();
    tools.on_network::<SetTapBackend>();
}

fn has_no_command(what: impl std::fmt::Display) -> String {
    format!("{what} runs inside Hawser and has no command: commands apply only to outside daemons.")
}

#[derive(Deserialize, JsonSchema)]
struct ListNodeVersions {
    /// List only this one.
    implementation: Option<Implementation>,
}

impl ListNodeVersions {
    const ABOUT: About = About {
        name: "list_node_versions",
        toolset: NETWORK,
        effect: Effect::Read,
        idempotent: true,
        description: "Lists the versions that each implementation can run as. One with an empty \
            list cannot be added to a network.",
    };

    fn run(self) -> Result<Value, ToolError> {
        let chosen = Implementation::ALL.into_iter();
        let chosen = chosen.filter(|one| self.implementation.is_none_or(|only| only == *one));
        let latest = |one: Implementation| one.versions().first().copied().unwrap_or_default();
        Ok(json!({
            "versions": chosen.clone().map(|one| (one.to_string(), one.versions())).collect::<Value>(),
            "latest": chosen.map(|one| (one.to_string(), latest(one))).collect::<Value>(),
            "compatibility": {},
            "message": "ldk and bitcoind run inside Hawser. The others are outside daemons, which \
                this version cannot run.",
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetDefaultNodeCommand {
    /// The kind of node.
    implementation: Implementation,
    /// One from list_node_versions. Default: the latest.
    version: Option<Id>,
}

impl GetDefaultNodeCommand {
    const ABOUT: About = About {
        name: "get_default_node_command",
        toolset: NETWORK,
        effect: Effect::Read,
        idempotent: true,
        description: "Gives the command line that an outside daemon starts with. It is empty for \
            ldk and the built-in bitcoind, which are not separate programs.",
    };

    fn run(self) -> Result<Value, ToolError> {
        let Self { implementation, version } = self;
        implementation.check_available(version.as_deref())?;
        let fields = json!({"implementation": implementation, "version": EMBEDDED, "command": ""});
        Ok(success(has_no_command(implementation), fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UpdateNodeCommand {
    /// The node.
    node_name: Id,
    /// The command line. Empty means the default.
    command: String,
}

impl NetworkTool for UpdateNodeCommand {
    const ABOUT: About = About {
        name: "update_node_command",
        toolset: NETWORK,
        effect: Effect::Write,
        idempotent: true,
        description: "Sets the command line of an outside daemon. Refused for ldk and the \
            built-in bitcoind, which are not separate programs.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let node = turn.state.layout.find(None, &self.node_name)?;
        let message = has_no_command(format_args!("{} ({})", node.name, node.implementation));
        if !self.command.trim().is_empty() {
            return Err(ToolError::invalid_state(message).hint("Leave the command unset.").into());
        }
        let fields = json!({"networkId": turn.network.id, "nodeName": node.name, "command": ""});
        Ok(success(message, fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetTapBackend {
    /// The tapd node to move.
    tap_node_name: Id,
    /// The LND node that it should use.
    lnd_node_name: Id,
}

impl NetworkTool for SetTapBackend {
    const ABOUT: About = About {
        name: "set_tap_backend",
        toolset: NETWORK,
        effect: Effect::Write,
        idempotent: true,
        description: "Chooses the LND node that a tapd node uses. Both are outside daemons, so \
            a network of ldk nodes has neither.",
    };

    fn run(self, _: &mut Turn<'_>) -> Result<Value, Failure> {
        let [tap, lnd] =
            [self.tap_node_name, self.lnd_node_name].map(|name| suggest::excerpt(&name));
        let message = format!(
            "The network has no tapd node '{tap}' to move to '{lnd}': tapd and LND are outside \
             daemons, which this version of Hawser cannot run."
        );
        let hint = "For an ldk node, set_lightning_backend chooses the bitcoin node.";
        Err(ToolError::new(ErrorCode::NotFound, message).hint(hint).into())
    }
}
