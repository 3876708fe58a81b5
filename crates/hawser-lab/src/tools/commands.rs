//! Versions, and the settings that only a daemon has.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NETWORK, NetworkTool, Registry, success};
use crate::daemons::command::{self, default_command};
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::spec::{EMBEDDED, File, Implementation, Kind};

pub(super) fn register(tools: &mut Registry) {
    tools.fixed(ListNodeVersions::ABOUT, ListNodeVersions::run);
    tools.fixed(GetDefaultNodeCommand::ABOUT, GetDefaultNodeCommand::run);
    tools.on_network::<UpdateNodeCommand>();
    tools.on_network::<SetTapBackend>();
}

fn has_no_command(what: impl std::fmt::Display) -> String {
    format!("{what} runs inside Hawser and has no command: commands apply only to daemons.")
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
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists each implementation's versions, and which work together.",
    };

    fn run(self) -> Result<Value, ToolError> {
        let chosen = Implementation::ALL.into_iter();
        let chosen = chosen.filter(|one| self.implementation.is_none_or(|only| only == *one));
        let by_name = |of: fn(Implementation) -> Option<Value>| -> Value {
            chosen.clone().filter_map(|one| Some((one.to_string(), of(one)?))).collect()
        };
        Ok(json!({
            "versions": by_name(|one| Some(one.versions().collect())),
            "latest": by_name(|one| Some(one.versions().next().unwrap_or_default().into())),
            "compatibility": by_name(|one| {
                let bounds = one.versions().map(|it| Some((it, one.backend_bound(it)?)));
                bounds.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()).map(Value::from_iter)
            }),
            "message": "The version 'embedded' runs inside Hawser, and the others in Docker. A \
                daemon that runs as a process has the version that is installed.",
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetDefaultNodeCommand {
    /// The kind of node.
    implementation: Implementation,
    /// Default: the latest.
    version: Option<Id>,
}

impl GetDefaultNodeCommand {
    const ABOUT: About = About {
        name: "get_default_node_command",
        toolset: NETWORK,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives the command that a daemon starts with, for update_node_command.",
    };

    fn run(self) -> Result<Value, ToolError> {
        let Self { implementation, version } = self;
        let asked = version.as_deref().filter(|version| *version != "latest");
        let is_embedded = implementation.versions().any(|version| version == EMBEDDED)
            && asked.map_or(implementation == Implementation::Ldk, |asked| asked == EMBEDDED);
        let (message, version, command) = if is_embedded {
            (has_no_command(implementation), EMBEDDED, String::new())
        } else {
            let version = asked.unwrap_or(implementation.image_version(None)?);
            let message = format!("The default command of {implementation} {version}.");
            (message, version, default_command(implementation, version))
        };
        let fields =
            json!({"implementation": implementation, "version": version, "command": command});
        Ok(success(message, fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UpdateNodeCommand {
    /// The node.
    node_name: Id,
    /// Its program and flags. Empty means the default.
    command: String,
}

impl NetworkTool for UpdateNodeCommand {
    const ABOUT: About = About {
        name: "update_node_command",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Sets a daemon's command, from its next start on. No shell reads it, and it \
            cannot leave regtest.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (spec, name) = (&mut txn.state.spec, &*self.node_name);
        let mut node = spec.find(None, name)?.clone();
        let text = if self.command.trim().is_empty() { "" } else { &self.command };
        let fields = json!({"networkId": txn.network.id, "nodeName": name, "command": text});
        let Some(daemon) = &mut node.daemon else {
            let message = has_no_command(format_args!("{name} ({})", node.implementation));
            return match text {
                "" => Ok(success(message, fields)),
                _ => Err(ToolError::invalid_state(message).hint("Leave the command unset.").into()),
            };
        };
        text.clone_into(&mut daemon.command);
        command::flags(spec.launcher, &node)?;
        spec.update(name, |old| *old = node);
        Ok(success(format!("{name} has that command from its next start on."), fields))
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
        reach: Reach::NONE,
        idempotent: true,
        description: "Moves a tapd node that has never run to an LND node that has no tapd.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (spec, name, backend) =
            (&mut txn.state.spec, &*self.tap_node_name, &*self.lnd_node_name);
        let tap = spec.find(Some(Kind::Tap), name)?;
        tap.check_backend(spec.find(Some(Kind::Lightning), backend)?)?;
        if let Some(user) = spec.users_of(backend).next() {
            let error = ToolError::invalid_state(format!("{} already uses {backend}.", user.name));
            return Err(error.hint("An LND serves one tapd.").into());
        } else if tap.is_up() || tap.file(&txn.network.folder, File::AdminMacaroon)?.exists() {
            let error =
                ToolError::invalid_state(format!("{name} has run, so its keys are its LND's."));
            return Err(error.hint("Add a new tapd instead.").into());
        }
        spec.update(name, |tap| tap.backend = Some(backend.to_owned()));
        let fields =
            json!({"networkId": txn.network.id, "tapNodeName": name, "lndNodeName": backend});
        Ok(success(format!("{name} now uses {backend}."), fields))
    }
}
