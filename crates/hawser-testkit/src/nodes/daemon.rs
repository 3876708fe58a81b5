//! A network's spec and folder without a lab, from which drivers can be made for fakes.

use std::path::PathBuf;

use hawser_nodes::drivers::{self, Bitcoind};
use hawser_nodes::launcher::{Deployment, Programs};
use hawser_nodes::node::Node;
use hawser_nodes::spec::{
    Daemon, File, Implementation, LauncherKind, NetworkSpec, NewNode, NodeSpec, Protocol,
};
use tempfile::TempDir;

use super::server::write_file;

/// A Docker network that nothing launches, in a temporary folder. Its bitcoind is `backend1`.
pub struct FakeDeployment {
    /// Its nodes, each of the latest version.
    pub spec: NetworkSpec,
    folder: TempDir,
}

impl FakeDeployment {
    /// The rune of each of its Core Lightnings.
    pub const RUNE: &str = "sesame";

    /// A bitcoind, and a daemon of `implementation` for each name.
    pub fn new(implementation: Implementation, names: &[&str]) -> Self {
        let mut spec = NetworkSpec::new("fake", "").unwrap();
        spec.launcher = LauncherKind::Docker;
        let named = names.iter().map(|name| (implementation, *name));
        for (implementation, name) in
            [(Implementation::Bitcoind, "backend1")].into_iter().chain(named)
        {
            let daemon = Some(Daemon::of_version(implementation.image_version(None).unwrap()));
            spec.add(NewNode { implementation, daemon, name: Some(name.to_owned()) }).unwrap();
        }
        let deployment = Self { spec, folder: tempfile::tempdir().unwrap() };
        for name in names.iter().filter(|_| implementation == Implementation::CoreLightning) {
            write_file(&deployment.file(name, File::Rune), format!("{}\n", Self::RUNE).as_bytes());
        }
        deployment
    }

    /// The path of one of a node's certificates and credentials.
    pub fn file(&self, name: &str, file: File) -> PathBuf {
        self.named(name).file(self.folder.path(), file).unwrap()
    }

    /// A node's own folder.
    pub fn folder(&self, name: &str) -> PathBuf {
        self.named(name).folder(self.folder.path())
    }

    /// Says where a node's fake listens.
    pub fn set_port(&mut self, name: &str, protocol: Protocol, port: u16) {
        self.spec.update(name, |node| {
            node.ports.numbers.insert(protocol, port.try_into().unwrap());
        });
    }

    /// A new driver of a Lightning node.
    pub fn node(&self, name: &str) -> Box<dyn Node> {
        let deployment = Deployment {
            id: 1,
            folder: self.folder.path().to_owned(),
            spec: self.spec.clone().into(),
            programs: Programs::default(),
        };
        drivers::node(&deployment, self.named(name)).unwrap()
    }

    /// A new driver of its bitcoind.
    pub fn bitcoind(&self) -> Bitcoind {
        Bitcoind::new(self.named("backend1")).unwrap()
    }

    fn named(&self, name: &str) -> &NodeSpec {
        self.spec.find(None, name).unwrap()
    }
}
