//! Versions, and the settings that only a daemon has.

use std::fmt::Display;
use std::sync::LazyLock;

use hawser_core::{About, Effect, Id, Reach, Runs, ToolError};
use hawser_nodes::command::{self, default_command};
use hawser_nodes::launcher::Programs;
use hawser_nodes::spec::{EMBEDDED, File, INSTALLED, Implementation, Kind, LauncherKind};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::{NoLab, ProgramsIfAsked};
use super::results::{AboutNode, Success, success};
use super::{NETWORK, Tools};
use crate::executor::NetworkHandle;
use crate::operations::supervisor::reconfigure;

pub(super) fn register(tools: &mut Tools) {
    tools.add(LIST_NODE_VERSIONS, list_node_versions);
    tools.add(GET_DEFAULT_NODE_COMMAND, get_default_node_command);
    tools.add(UPDATE_NODE_COMMAND, update_node_command);
    tools.add(SET_TAP_BACKEND, set_tap_backend);
}

fn has_no_command(what: impl Display) -> String {
    format!("{what} runs inside Hawser and has no command: commands apply only to daemons.")
}

const LIST_NODE_VERSIONS: About = About {
    name: "list_node_versions",
    toolset: NETWORK,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists each implementation's versions, and which work together.",
};

#[derive(Deserialize, JsonSchema)]
struct ListNodeVersions {
    /// List only this one.
    implementation: Option<Implementation>,
}

/// A backend's version, by implementation and version.
type BoundTable = IndexMap<Implementation, IndexMap<&'static str, &'static str>>;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VersionTable {
    /// By implementation, newest first.
    versions: IndexMap<Implementation, Vec<&'static str>>,
    /// By implementation.
    latest: IndexMap<Implementation, &'static str>,
    /// By implementation and version: the newest bitcoind, or for tapd the oldest LND.
    compatibility: BoundTable,
    /// By implementation and version: the oldest bitcoind that it starts on.
    oldest_bitcoind: BoundTable,
    message: &'static str,
}

impl VersionTable {
    fn of(implementations: &[Implementation]) -> Self {
        let each = || implementations.iter().copied();
        let table = |bound: fn(Implementation, &str) -> Option<&'static str>| {
            let row = |one: Implementation| {
                let bounds = one.versions().filter_map(|it| Some((it, bound(one, it)?)));
                (one, bounds.collect::<IndexMap<_, _>>())
            };
            each().map(row).filter(|(_, bounds)| !bounds.is_empty()).collect()
        };
        Self {
            versions: each().map(|one| (one, one.versions().collect())).collect(),
            latest: each().map(|one| (one, one.versions().next().unwrap_or_default())).collect(),
            compatibility: table(Implementation::backend_bound),
            oldest_bitcoind: table(Implementation::oldest_bitcoind),
            message: "The version 'embedded' runs inside Hawser, and the others in Docker. A \
                daemon that runs as a process has the version that is installed. Ask for the \
                version 'installed' to have a real bitcoind as a process.",
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Versions {
    #[serde(flatten)]
    table: &'static VersionTable,
    /// With `checkInstalled`: what can run each implementation here. No program is run to tell.
    runnable: Option<IndexMap<Implementation, Vec<Runner>>>,
}

/// What runs a node: Hawser itself, or a launcher.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Runner {
    Embedded,
    Process,
    Docker,
}

fn runners_of(programs: &Programs, implementation: Implementation) -> Vec<Runner> {
    let runners = [
        implementation.versions().any(|version| version == EMBEDDED).then_some(Runner::Embedded),
        programs.can_launch(LauncherKind::Process, implementation).then_some(Runner::Process),
        programs.can_launch(LauncherKind::Docker, implementation).then_some(Runner::Docker),
    ];
    runners.into_iter().flatten().collect()
}

async fn list_node_versions(
    ProgramsIfAsked(programs): ProgramsIfAsked,
    input: ListNodeVersions,
) -> Result<Versions, ToolError> {
    // The tables never change, and comparing versions for each call would be most of its cost.
    static OF_ALL: LazyLock<VersionTable> =
        LazyLock::new(|| VersionTable::of(&Implementation::ALL));
    static OF_EACH: LazyLock<IndexMap<Implementation, VersionTable>> =
        LazyLock::new(|| Implementation::ALL.map(|one| (one, VersionTable::of(&[one]))).into());
    let table = input.implementation.and_then(|one| OF_EACH.get(&one)).unwrap_or_else(|| &OF_ALL);
    let runnable = programs.map(|programs| {
        let each = table.versions.keys().map(|one| (*one, runners_of(&programs, *one)));
        each.filter(|(_, runners)| !runners.is_empty()).collect()
    });
    Ok(Versions { table, runnable })
}

const GET_DEFAULT_NODE_COMMAND: About = About {
    name: "get_default_node_command",
    toolset: NETWORK,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives the command that a daemon starts with, for update_node_command.",
};

#[derive(Deserialize, JsonSchema)]
struct GetDefaultNodeCommand {
    /// The kind of node.
    implementation: Implementation,
    /// Default: the latest.
    version: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DefaultCommand {
    implementation: Implementation,
    version: String,
    /// Empty for a node that runs inside Hawser.
    command: String,
}

async fn get_default_node_command(
    _: NoLab,
    input: GetDefaultNodeCommand,
) -> Result<Success<DefaultCommand>, ToolError> {
    let implementation = input.implementation;
    let asked = input.version.as_deref().filter(|version| !["latest", INSTALLED].contains(version));
    let is_built_in = implementation.versions().any(|version| version == EMBEDDED)
        && asked.map_or(implementation == Implementation::Ldk, |asked| asked == EMBEDDED);
    if is_built_in {
        let none = DefaultCommand { implementation, version: EMBEDDED.into(), command: "".into() };
        return Ok(success(has_no_command(implementation), none));
    }
    let version = asked.unwrap_or(implementation.image_version(None)?).to_owned();
    let message = format!("The default command of {implementation} {version}.");
    let command = default_command(implementation, &version);
    Ok(success(message, DefaultCommand { implementation, version, command }))
}

const UPDATE_NODE_COMMAND: About = About {
    name: "update_node_command",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Sets a daemon's command, from its next start on. No shell reads it, and it \
        cannot leave regtest.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UpdateNodeCommand {
    /// The node.
    node_name: Id,
    /// Its program and flags. Empty means the default.
    command: Runs<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodeCommand {
    #[serde(flatten)]
    node: AboutNode,
    /// Empty for the default.
    command: String,
}

async fn update_node_command(
    network: NetworkHandle,
    input: UpdateNodeCommand,
) -> Result<Success<NodeCommand>, ToolError> {
    let UpdateNodeCommand { node_name: name, command: Runs(given) } = input;
    let text = if given.trim().is_empty() { String::new() } else { given };
    let fields = NodeCommand { node: AboutNode::new(&network, &name), command: text.clone() };
    let updated = reconfigure(&network, move |txn| {
        let mut node = txn.state.spec.find(None, &name)?.clone();
        let Some(daemon) = &mut node.daemon else {
            let message = has_no_command(format_args!("{name} ({})", node.implementation));
            return match text.is_empty() {
                true => Ok(message),
                false => {
                    Err(ToolError::invalid_state(message).hint("Leave the command unset.").into())
                }
            };
        };
        daemon.command = text;
        command::flags(txn.state.spec.launcher, &node)?;
        txn.state.spec_mut().update(&name, |old| *old = node);
        Ok(format!("{name} has that command from its next start on."))
    });
    Ok(success(updated.await?, fields))
}

const SET_TAP_BACKEND: About = About {
    name: "set_tap_backend",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Moves a tapd node that has never run to an LND node that has no tapd.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetTapBackend {
    /// The tapd node to move.
    tap_node_name: Id,
    /// The LND node that it should use.
    lnd_node_name: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TapBackend {
    network_id: u32,
    tap_node_name: String,
    lnd_node_name: String,
}

async fn set_tap_backend(
    network: NetworkHandle,
    input: SetTapBackend,
) -> Result<Success<TapBackend>, ToolError> {
    let SetTapBackend { tap_node_name: name, lnd_node_name: backend } = input;
    let message = format!("{name} now uses {backend}.");
    let fields = TapBackend {
        network_id: network.id(),
        tap_node_name: name.to_string(),
        lnd_node_name: backend.to_string(),
    };
    let moved = reconfigure(&network, move |txn| {
        let spec = txn.state.spec_mut();
        let tap = spec.find(Some(Kind::Tap), &name)?;
        tap.check_backend(spec.find(Some(Kind::Lightning), &backend)?)?;
        if let Some(user) = spec.users_of(&backend).next() {
            let error = ToolError::invalid_state(format!("{} already uses {backend}.", user.name));
            return Err(error.hint("An LND serves one tapd.").into());
        } else if tap.is_up() || tap.file(&txn.network.folder, File::AdminMacaroon)?.exists() {
            let error =
                ToolError::invalid_state(format!("{name} has run, so its keys are its LND's."));
            return Err(error.hint("Add a new tapd instead.").into());
        }
        spec.update(&name, |tap| tap.backend = Some(backend.to_string()));
        Ok(())
    });
    moved.await?;
    Ok(success(message, fields))
}
