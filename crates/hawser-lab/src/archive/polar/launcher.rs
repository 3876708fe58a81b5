//! Choosing what runs the daemons of Polar's zip.

use std::collections::{BTreeMap, BTreeSet};

use hawser_nodes::launcher::{Programs, process, resolve_nodes};
use hawser_nodes::spec::{Key, Kind, LauncherKind, NetworkSpec, Protocol};

use super::versions::{self, Notes, SavedData, VersionNote};
use crate::archive::ImportOptions;

/// What follows from the choice of a launcher.
#[derive(Default)]
pub(crate) struct LauncherChoice {
    pub(crate) notes: Vec<VersionNote>,
    /// Why it does not run as processes, if it is left to a Docker that cannot be used.
    pub(crate) why_not_processes: Option<String>,
    /// Whether Lightning nodes that ran in containers become processes, and so forget where their
    /// peers were.
    pub(crate) forgets_addresses: bool,
}

/// Leaves `spec` a Docker network, or makes it one of processes in the installed versions.
///
/// Unless a launcher is asked for, Docker comes first, since it runs the zip's own versions. It
/// also stays where processes could not run every node, so that importing needs nothing installed.
pub(in crate::archive) async fn choose_launcher(
    programs: &Programs,
    spec: &mut NetworkSpec,
    data: &BTreeMap<Key, SavedData>,
    options: ImportOptions,
) -> LauncherChoice {
    let in_docker = |why_not_processes| LauncherChoice {
        notes: versions::in_docker(spec).0,
        why_not_processes,
        forgets_addresses: false,
    };
    let stays_in_docker = match options.launcher {
        Some(launcher) => launcher == LauncherKind::Docker,
        // What is custom was written for a container.
        None if options.keep_custom => true,
        None => resolve_nodes(programs, Some(LauncherKind::Docker), &[]).await.is_ok(),
    };
    if stays_in_docker {
        return in_docker(None);
    }
    let (converted, Notes(notes)) = as_processes(programs, spec, data).await;
    if options.launcher.is_none()
        && let Some(obstacle) = notes.iter().find(|note| !note.can_run)
    {
        return in_docker(Some(obstacle.message.clone()));
    }
    *spec = converted;
    let forgets_addresses = data.keys().any(|(kind, _)| *kind == Kind::Lightning);
    LauncherChoice { notes, why_not_processes: None, forgets_addresses }
}

/// The network of processes that `original` becomes, and the notes on its versions.
async fn as_processes(
    programs: &Programs,
    original: &NetworkSpec,
    data: &BTreeMap<Key, SavedData>,
) -> (NetworkSpec, Notes) {
    let mut installed = BTreeMap::new();
    for implementation in BTreeSet::from_iter(original.nodes.iter().map(|it| it.implementation)) {
        installed.insert(implementation, process::version(programs, implementation).await);
    }
    let mut spec = NetworkSpec { launcher: LauncherKind::Process, ..original.clone() };
    for node in &mut spec.nodes {
        // Polar's own peer ports may be those of the original, or of another copy, whose nodes
        // have the same keys.
        node.ports.numbers.remove(&Protocol::P2p);
        if let (Some(daemon), Ok(version)) = (&mut node.daemon, &installed[&node.implementation]) {
            daemon.version.clone_from(version);
        }
    }

    let mut notes = Notes::default();
    for (old, new) in original.nodes.iter().zip(&spec.nodes) {
        let version = match &installed[&old.implementation] {
            Ok(version) => version.as_str(),
            Err(error) => {
                notes.add_obstacle(old, None, &error.message);
                continue;
            }
        };
        let saved = data.get(&old.key());
        let obstacle = saved.and_then(|saved| versions::data_obstacle(old, saved, version));
        if let Some(cause) = obstacle.or_else(|| versions::backend_mismatch(&spec, new)) {
            notes.add_obstacle(old, Some(version), &cause);
        } else if version != old.version() {
            notes.add_remark(old, Some(version), &format!("will run as the installed {version}."));
        }
    }
    (spec, notes)
}
