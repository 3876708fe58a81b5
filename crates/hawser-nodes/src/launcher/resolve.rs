//! Deciding what will run the nodes that were asked for, and as which versions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use hawser_core::{ErrorCode, ToolError, suggest};

use super::Programs;
use super::{docker, process};
use crate::spec::{
    Daemon, EMBEDDED, INSTALLED, Implementation, Kind, LauncherKind, NetworkSpec, NewNode,
};

/// A node as it was asked for.
#[derive(Clone, Debug)]
pub struct NodeRequest {
    /// The software to run.
    pub implementation: Implementation,
    /// Its version, or `None` for the latest that can run.
    pub version: Option<String>,
    /// Its name, or `None` for the next free one.
    pub name: Option<String>,
}

impl NodeRequest {
    /// A request without a name. The version `latest` is the same as none.
    pub fn new(implementation: Implementation, version: Option<&str>) -> Self {
        let version = version.filter(|version| *version != "latest").map(str::to_owned);
        Self { implementation, version, name: None }
    }

    /// A sort key that gives Polar's order, for the `round`th node of its group: Lightning nodes of
    /// the latest versions in rounds, then the others. Here backends always come before their
    /// users.
    pub fn rank(&self, round: u32) -> impl Ord + Copy + use<> {
        let latest = self.implementation.image_version(None).ok();
        let is_older = (self.version.as_deref())
            .is_some_and(|it| ![EMBEDDED, INSTALLED].contains(&it) && Some(it) != latest);
        let round = if is_older { 0 } else { round };
        (self.implementation.kind(), is_older, round, self.implementation)
    }

    /// Whether it is for a real bitcoind, and not for a wallet on the built-in chain.
    fn is_for_real_bitcoind(&self) -> bool {
        self.implementation == Implementation::Bitcoind
            && self.version.as_deref().is_some_and(|version| version != EMBEDDED)
    }

    fn resolved(&self, version: Option<&str>) -> NewNode {
        NewNode {
            implementation: self.implementation,
            daemon: version.map(Daemon::of_version),
            name: self.name.clone(),
        }
    }
}

/// Chooses the launcher and each node's version: processes if they can run every node, and
/// otherwise Docker, unless `launcher` says which. Nothing is ever run in place of what was asked
/// for.
pub async fn resolve_nodes(
    programs: &Programs,
    launcher: Option<LauncherKind>,
    requests: &[NodeRequest],
) -> Result<(LauncherKind, Vec<NewNode>), ToolError> {
    let as_processes = match launcher {
        Some(LauncherKind::Docker) => {
            return Ok((LauncherKind::Docker, in_docker(programs, requests).await?));
        }
        _ => {
            let has_real_chain = requests.iter().any(NodeRequest::is_for_real_bitcoind);
            as_processes(programs, has_real_chain, requests).await
        }
    };
    let needs_processes = requests.iter().any(|request| {
        request.implementation == Implementation::Ldk
            || request.version.as_deref() == Some(INSTALLED)
    });
    match as_processes {
        Err(first)
            if launcher.is_none() && !needs_processes && first.code == ErrorCode::InvalidState =>
        {
            let new_nodes =
                in_docker(programs, requests).await.map_err(|second| match second.code {
                    ErrorCode::ValidationError => second,
                    _ => ToolError::invalid_state(format!("{first} {second}"))
                        .hint(format!("{} Or else: {}", first.recovery_hint, second.recovery_hint)),
                });
            Ok((LauncherKind::Docker, new_nodes?))
        }
        new_nodes => Ok((LauncherKind::Process, new_nodes?)),
    }
}

/// Chooses the version of a node that is to join the network of `spec`.
pub async fn resolve_addition(
    programs: &Programs,
    spec: &NetworkSpec,
    request: NodeRequest,
) -> Result<NewNode, ToolError> {
    let is_first = spec.of_kind(Kind::Bitcoin).next().is_none();
    let has_real_chain = !spec.has_built_in_chain() || (is_first && request.is_for_real_bitcoind());
    let mut nodes = match spec.launcher {
        LauncherKind::Docker => in_docker(programs, &[request]).await?,
        LauncherKind::Process => as_processes(programs, has_real_chain, &[request]).await?,
    };
    nodes.pop().ok_or_else(|| ToolError::internal("The node was not resolved."))
}

/// Whether a request is for a node inside Hawser. It is refused if it cannot run as that or as a
/// process, on the network's chain.
fn is_built_in(request: &NodeRequest, has_real_chain: bool) -> Result<bool, ToolError> {
    let implementation = request.implementation;
    let asked = request.version.as_deref();
    match implementation {
        Implementation::Btcd => implementation.image_version(asked).map(|_| false),
        Implementation::Ldk if asked.is_some_and(|asked| asked != EMBEDDED) => {
            implementation.image_version(asked).map(|_| false)
        }
        Implementation::Ldk if has_real_chain => {
            Err(ToolError::invalid_state("An ldk node cannot run on a real bitcoind.")
                .hint("Use a network whose bitcoind is given no version: that one is built in."))
        }
        Implementation::Bitcoind if has_real_chain && asked == Some(EMBEDDED) => {
            Err(ToolError::validation("The built-in bitcoind cannot join a real one.")
                .hint("Leave its version out to use the installed one."))
        }
        Implementation::Bitcoind if !has_real_chain && request.is_for_real_bitcoind() => {
            if asked != Some(INSTALLED) {
                implementation.image_version(asked)?;
            }
            Err(ToolError::invalid_state("A real bitcoind cannot join the built-in chain.")
                .hint("Leave its version out, or ask for it in a new network."))
        }
        Implementation::Ldk | Implementation::Bitcoind => Ok(!has_real_chain),
        _ => Ok(false),
    }
}

async fn as_processes(
    programs: &Programs,
    has_real_chain: bool,
    requests: &[NodeRequest],
) -> Result<Vec<NewNode>, ToolError> {
    // First, so that nobody installs a program for a network that cannot be made.
    let built_in = requests.iter().map(|request| is_built_in(request, has_real_chain));
    let built_in = built_in.collect::<Result<Vec<_>, _>>()?;
    let mut installed = HashMap::new();
    let mut new_nodes = Vec::new();
    for (request, is_built_in) in requests.iter().zip(built_in) {
        if is_built_in {
            new_nodes.push(request.resolved(None));
            continue;
        }
        let implementation = request.implementation;
        let asked = request.version.as_deref().filter(|asked| *asked != INSTALLED);
        let version = match installed.entry(implementation) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(process::version(programs, implementation).await?),
        };
        if let Some(asked) = asked.filter(|asked| asked != version) {
            let program = process::program_name(implementation);
            let asked = suggest::excerpt(asked);
            let message = format!("The installed {program} is {version}, not {asked}.");
            let hint = format!("Give the version '{INSTALLED}' to use it.");
            return Err(ToolError::invalid_state(message).hint(hint));
        }
        new_nodes.push(request.resolved(Some(version)));
    }
    Ok(new_nodes)
}

async fn in_docker(
    programs: &Programs,
    requests: &[NodeRequest],
) -> Result<Vec<NewNode>, ToolError> {
    let new_node = |request: &NodeRequest| {
        if request.implementation == Implementation::Ldk {
            return Err(ToolError::validation("An ldk node cannot join a Docker network.")
                .hint("Use LND, c-lightning, eclair or litd, or the launcher 'process'."));
        }
        Ok(request
            .resolved(Some(request.implementation.image_version(request.version.as_deref())?)))
    };
    let new_nodes = requests.iter().map(new_node).collect::<Result<_, _>>()?;
    docker::version(programs).await.map(|_| new_nodes)
}
