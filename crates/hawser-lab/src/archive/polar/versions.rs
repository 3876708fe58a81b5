//! Whether the versions in Polar's zip can run here, in Docker or as the installed programs.

use hawser_nodes::spec::{Implementation, NetworkSpec, NodeSpec, is_older};
use schemars::JsonSchema;
use serde::Serialize;

/// The format of `channel.db` from LND 0.15.1 on. From 0.19.2 LND adds its buckets to a database
/// before it migrates it, and the migration to this format then fails, since it adds one of them.
const OLDEST_UPGRADABLE_LND_FORMAT: u32 = 28;

/// The files that a node has in the zip.
pub(in crate::archive) struct SavedData {
    /// The format of an LND's `channel.db`. It may be older than the version that the zip names.
    pub(super) lnd_format: Option<u32>,
}

/// What becomes of the nodes of one version, where that is not simply that they run.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VersionNote {
    node_names: Vec<String>,
    implementation: Implementation,
    /// Their version in the zip.
    version: String,
    /// The installed version, if they get that in its place.
    pub(crate) runs_as: Option<String>,
    /// False if they are known not to work.
    pub(crate) can_run: bool,
    pub(crate) message: String,
}

/// The notes on a network's nodes, with one for all that share a fate.
#[derive(Default)]
pub(super) struct Notes(pub(super) Vec<VersionNote>);

impl Notes {
    /// Notes that `node`, as the zip has it, does not work. `cause` follows its version.
    pub(super) fn add_obstacle(&mut self, node: &NodeSpec, runs_as: Option<&str>, cause: &str) {
        self.add(node, runs_as, false, &format!("cannot run. {cause}"));
    }

    pub(super) fn add_remark(&mut self, node: &NodeSpec, runs_as: Option<&str>, remark: &str) {
        self.add(node, runs_as, true, remark);
    }

    fn add(&mut self, node: &NodeSpec, runs_as: Option<&str>, can_run: bool, predicate: &str) {
        let NodeSpec { name, implementation, .. } = node;
        let version = node.version();
        let message = format!("{implementation} {version} {predicate}");
        match self.0.iter_mut().find(|note| note.message == message) {
            Some(note) => note.node_names.push(name.clone()),
            None => self.0.push(VersionNote {
                node_names: vec![name.clone()],
                implementation: *implementation,
                version: version.to_owned(),
                runs_as: runs_as.filter(|it| *it != version).map(str::to_owned),
                can_run,
                message,
            }),
        }
    }
}

/// The notes on a network that runs from Polar's images.
pub(super) fn in_docker(spec: &NetworkSpec) -> Notes {
    let mut notes = Notes::default();
    for node in &spec.nodes {
        let mismatch = || backend_mismatch(spec, node);
        if let Some(cause) = image_obstacle(node).map(str::to_owned).or_else(mismatch) {
            notes.add_obstacle(node, None, &cause);
        } else if node.implementation.image_version(Some(node.version())).is_err() {
            notes.add_remark(node, None, "is not among list_node_versions, and may not work.");
        }
    }
    notes
}

/// Why `node` cannot work with the version of its backend in `spec`.
pub(super) fn backend_mismatch(spec: &NetworkSpec, node: &NodeSpec) -> Option<String> {
    let backend = spec.backend_of(node).ok()?;
    let need = node.implementation.unmet_need(node.version(), backend.version());
    let need = need.filter(|_| is_numbered(node.version()) && is_numbered(backend.version()))?;
    Some(format!("It needs {need}, and {} is {}.", backend.name, backend.version()))
}

/// Why the lab cannot start or drive Polar's image of this version.
fn image_obstacle(node: &NodeSpec) -> Option<&'static str> {
    let (oldest, cause) = match node.implementation {
        Implementation::Bitcoind => ("0.21", "Before 0.21 it refuses the default command."),
        Implementation::Lnd => ("0.13", "Before 0.13 it cannot say when it is ready."),
        Implementation::CoreLightning => ("23.11", "Before 23.11 it refuses the default command."),
        Implementation::Eclair => ("0.9", "Before 0.9 its API describes channels differently."),
        _ => return None,
    };
    (is_numbered(node.version()) && is_older(node.version(), oldest)).then_some(cause)
}

/// Why the `installed` program cannot open the `data` of `node`.
pub(super) fn data_obstacle(node: &NodeSpec, data: &SavedData, installed: &str) -> Option<String> {
    let saved = node.version();
    let is_old_lnd = data.lnd_format.is_some_and(|format| format < OLDEST_UPGRADABLE_LND_FORMAT);
    let cause = match node.implementation {
        Implementation::Lnd if is_old_lnd && !is_older(installed, "0.19.2") => {
            "cannot upgrade its database, which is from before 0.15.1. That needs 0.19.1 or earlier"
        }
        _ if !is_numbered(saved) => return None,
        Implementation::Bitcoind if is_older(installed, "28") && !is_older(saved, "28") => {
            "cannot read the obfuscated block files of 28 and later"
        }
        Implementation::Bitcoind => return None,
        Implementation::Eclair if is_older(saved, "0.13") && !is_older(installed, "0.13.1") => {
            "opens only a database that 0.13.0 has upgraded"
        }
        _ if is_older(&series(installed), &series(saved)) => {
            "is older, and a daemon does not open a newer one's database"
        }
        _ => return None,
    };
    Some(format!("The installed {installed} {cause}."))
}

/// A version's first two numbers. Releases that share them share their databases' formats.
fn series(version: &str) -> String {
    version.split(['.', '-']).take(2).collect::<Vec<_>>().join(".")
}

/// A node of a custom image has a word for its version, which says nothing of its age.
fn is_numbered(version: &str) -> bool {
    version.starts_with(|first: char| first.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use hawser_nodes::spec::{Daemon, Ports, Status};

    use super::*;

    #[test]
    fn an_lnds_database_counts_and_not_the_version_that_the_zip_names() {
        let node = NodeSpec {
            id: 0,
            name: "alice".into(),
            implementation: Implementation::Lnd,
            status: Status::Stopped,
            backend: None,
            ports: Ports::default(),
            daemon: Some(Daemon::of_version("0.15.4-beta")),
        };
        for (format, installed, opens) in [
            (20, "0.20.0-beta", false),
            (27, "0.19.2-beta", false),
            (28, "0.20.0-beta", true),
            (20, "0.19.1-beta", true),
        ] {
            let obstacle = data_obstacle(&node, &SavedData { lnd_format: Some(format) }, installed);
            assert_eq!(obstacle.is_none(), opens, "{format} under {installed}");
        }
    }
}
