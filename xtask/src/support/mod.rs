//! What checks and benchmarks share.

pub mod cargo;
pub mod conda;
mod fake_hashlock;
mod hawser;
mod http_server;
mod install;
mod node;
mod process;
mod python;
mod release;
mod session;
pub mod workspace;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::cargo::Profile;
pub use self::fake_hashlock::FakeHashlock;
pub use self::hawser::{Hawser, Home};
pub use self::http_server::HttpServer;
pub use self::install::copy_folder;
pub use self::node::{NPM, NodeProject};
pub use self::process::Run;
pub use self::python::PythonEnvironment;
pub use self::release::Release;
pub use self::session::Session;

/// The programs of one run, each built or installed when it is first asked for.
pub struct Programs {
    profile: Profile,
    hawser: OnceCell<Hawser>,
    node: OnceCell<NodeProject>,
    python: OnceCell<PythonEnvironment>,
    release: OnceCell<Release>,
}

impl Programs {
    /// Programs are built with `profile`. If `binary` is given, that is used as `hawser`.
    pub fn new(profile: Profile, binary: Option<&Path>) -> Result<Self> {
        let hawser = match binary {
            Some(path) => OnceCell::from(Hawser::at(path)?),
            None => OnceCell::new(),
        };
        let (node, python, release) = Default::default();
        Ok(Self { profile, hawser, node, python, release })
    }

    /// The binary under test.
    pub fn hawser(&self) -> Result<&Hawser> {
        get_or_try_init(&self.hawser, || Hawser::build(self.profile))
    }

    /// The scripts in `xtask/node`, with their packages.
    pub fn node(&self) -> Result<&NodeProject> {
        get_or_try_init(&self.node, NodeProject::install)
    }

    /// The scripts in `xtask/python`, with their packages.
    pub fn python(&self) -> Result<&PythonEnvironment> {
        get_or_try_init(&self.python, PythonEnvironment::install)
    }

    /// The packages of the binary under test.
    pub fn release(&self) -> Result<&Release> {
        get_or_try_init(&self.release, || Release::of(self.hawser()?))
    }

    /// The testkit's example that serves a fake of `service`.
    pub fn fake(&self, service: &str) -> Result<PathBuf> {
        let name = format!("fake_{service}");
        let target = ["--package", "hawser-testkit", "--features", service, "--example", &name];
        cargo::build(&name, &target, self.profile)
    }
}

/// The value in `cell`, which `make` gives the first time. A failure is not remembered.
fn get_or_try_init<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
