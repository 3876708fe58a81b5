//! Deciding what will run the nodes that were asked for, and as which versions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use hawser_core::{ErrorCode, ToolError, suggest};

use super::Programs;
use super::{docker, process};
use crate::spec::{Daemon, EMBEDDED, Implementation, LauncherKind, NewNode};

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
        let is_older =
            self.version.as_deref().is_some_and(|it| it != EMBEDDED && Some(it) != latest);
        let round = if is_older { 0 } else { round };
        (self.implementation.kind(), is_older, round, self.implementation)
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
        _ => as_processes(programs, requests).await,
    };
    let has_ldk = requests.iter().any(|request| request.implementation == Implementation::Ldk);
    match as_processes {
        Err(first) if launcher.is_none() && !has_ldk && first.code == ErrorCode::InvalidState => {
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

async fn as_processes(
    programs: &Programs,
    requests: &[NodeRequest],
) -> Result<Vec<NewNode>, ToolError> {
    let mut installed = HashMap::new();
    let mut new_nodes = Vec::new();
    for request in requests {
        let implementation = request.implementation;
        let asked = request.version.as_deref();
        let only_in_docker = |version: &str| {
            ToolError::invalid_state(format!("{implementation} {version} runs only in Docker."))
        };
        match implementation {
            Implementation::Ldk | Implementation::Bitcoind
                if asked.is_none_or(|asked| asked == EMBEDDED) =>
            {
                new_nodes.push(request.resolved(None));
                continue;
            }
            Implementation::Ldk | Implementation::Bitcoind | Implementation::Btcd => {
                return Err(only_in_docker(implementation.image_version(asked)?)
                    .hint("Leave its version out to use the chain built into Hawser."));
            }
            Implementation::Eclair => {
                return Err(only_in_docker(implementation.image_version(asked)?)
                    .hint("Put it in a Docker network, which cannot have ldk nodes."));
            }
            _ => {}
        }
        let version = match installed.entry(implementation) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(process::version(programs, implementation).await?),
        };
        if let Some(asked) = asked.filter(|asked| asked != version) {
            let program = implementation.program();
            let asked = suggest::excerpt(asked);
            let message = format!("The installed {program} is {version}, not {asked}.");
            return Err(ToolError::invalid_state(message).hint("Leave the version out to use it."));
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
