//! Deciding what will run the nodes that were asked for, and as which versions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use hawser_core::{ErrorCode, ToolError, suggest};

use super::Programs;
use super::launcher::{docker, process};
use crate::model::{Daemon, EMBEDDED, Implementation, LauncherKind, Recruit};

/// A node as it was asked for.
#[derive(Clone, Debug)]
pub(crate) struct Wish {
    pub(crate) implementation: Implementation,
    /// `None` for the latest that can run.
    pub(crate) version: Option<String>,
    pub(crate) name: Option<String>,
}

impl Wish {
    pub(crate) fn new(implementation: Implementation, version: Option<&str>) -> Self {
        let version = version.filter(|version| *version != "latest").map(str::to_owned);
        Self { implementation, version, name: None }
    }

    /// Polar's order, for the `round`th node of its group: Lightning nodes of the latest versions in
    /// rounds, then the others. Here backends always come before their users.
    pub(crate) fn rank(&self, round: u32) -> impl Ord + Copy + use<> {
        let latest = self.implementation.image_version(None).ok();
        let is_older =
            self.version.as_deref().is_some_and(|it| it != EMBEDDED && Some(it) != latest);
        let round = if is_older { 0 } else { round };
        (self.implementation.kind(), is_older, round, self.implementation)
    }

    fn granted(&self, version: Option<&str>) -> Recruit {
        let (implementation, name) = (self.implementation, self.name.clone());
        Recruit { implementation, daemon: version.map(Daemon::of_version), name }
    }
}

/// Processes if they can run every node, and otherwise Docker, unless `launcher` says which.
/// Nothing is ever run in place of what was asked for.
pub(crate) async fn enlist(
    programs: &Programs,
    launcher: Option<LauncherKind>,
    wishes: &[Wish],
) -> Result<(LauncherKind, Vec<Recruit>), ToolError> {
    let as_processes = match launcher {
        Some(LauncherKind::Docker) => {
            return Ok((LauncherKind::Docker, in_docker(programs, wishes).await?));
        }
        _ => as_processes(programs, wishes).await,
    };
    let has_ldk = wishes.iter().any(|wish| wish.implementation == Implementation::Ldk);
    match as_processes {
        Err(first) if launcher.is_none() && !has_ldk && first.code == ErrorCode::InvalidState => {
            let recruits = in_docker(programs, wishes).await.map_err(|second| match second.code {
                ErrorCode::ValidationError => second,
                _ => ToolError::invalid_state(format!("{first} {second}"))
                    .hint(format!("{} Or else: {}", first.recovery_hint, second.recovery_hint)),
            });
            Ok((LauncherKind::Docker, recruits?))
        }
        recruits => Ok((LauncherKind::Process, recruits?)),
    }
}

async fn as_processes(programs: &Programs, wishes: &[Wish]) -> Result<Vec<Recruit>, ToolError> {
    let (mut installed, mut recruits) = (HashMap::new(), Vec::new());
    for wish in wishes {
        let (implementation, asked) = (wish.implementation, wish.version.as_deref());
        let only_in_docker = |version: &str| {
            ToolError::invalid_state(format!("{implementation} {version} runs only in Docker."))
        };
        match implementation {
            Implementation::Ldk | Implementation::Bitcoind
                if asked.is_none_or(|asked| asked == EMBEDDED) =>
            {
                recruits.push(wish.granted(None));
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
            let (program, asked) = (implementation.program(), suggest::excerpt(asked));
            let message = format!("The installed {program} is {version}, not {asked}.");
            return Err(ToolError::invalid_state(message).hint("Leave the version out to use it."));
        }
        recruits.push(wish.granted(Some(version)));
    }
    Ok(recruits)
}

async fn in_docker(programs: &Programs, wishes: &[Wish]) -> Result<Vec<Recruit>, ToolError> {
    let recruit = |wish: &Wish| {
        if wish.implementation == Implementation::Ldk {
            return Err(ToolError::validation("An ldk node cannot join a Docker network.")
                .hint("Use LND, c-lightning, eclair or litd, or the launcher 'process'."));
        }
        Ok(wish.granted(Some(wish.implementation.image_version(wish.version.as_deref())?)))
    };
    let recruits = wishes.iter().map(recruit).collect::<Result<_, _>>()?;
    docker::version(programs).await.map(|_| recruits)
}
