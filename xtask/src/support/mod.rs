//! What checks and benchmarks share.

pub mod cargo;
mod fake_hashlock;
mod hawser;
mod http_server;
mod install;
mod node;
mod process;
mod python;
mod session;
pub mod workspace;

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;

pub use self::cargo::Profile;
pub use self::fake_hashlock::FakeHashlock;
pub use self::hawser::{Hawser, Home};
pub use self::http_server::HttpServer;
pub use self::node::NodeProject;
pub use self::process::Run;
pub use self::python::PythonEnvironment;
pub use self::session::Session;

/// The programs of one run, each built or installed when it is first asked for.
pub struct Kit {
    profile: Profile,
    hawser: OnceCell<Hawser>,
    node: OnceCell<NodeProject>,
    python: OnceCell<PythonEnvironment>,
}

impl Kit {
    /// A kit whose `hawser` is built with `profile`.
    pub fn new(profile: Profile) -> Self {
        Self { profile, hawser: OnceCell::new(), node: OnceCell::new(), python: OnceCell::new() }
    }

    /// A kit whose `hawser` is already built.
    pub fn with_binary(path: &Path) -> Result<Self> {
        Ok(Self { hawser: Hawser::at(path)?.into(), ..Self::new(Profile::Release) })
    }

    /// The binary of this checkout.
    pub fn hawser(&self) -> Result<&Hawser> {
        once(&self.hawser, || Hawser::build(self.profile))
    }

    /// The scripts in `xtask/node`, with their packages.
    pub fn node(&self) -> Result<&NodeProject> {
        once(&self.node, NodeProject::install)
    }

    /// The scripts in `xtask/python`, with their packages.
    pub fn python(&self) -> Result<&PythonEnvironment> {
        once(&self.python, PythonEnvironment::install)
    }
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
