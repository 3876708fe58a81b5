//! Reaching the lab process. There is one for each home, shared by every client, on a local
//! channel that only its user can open.

mod client;
mod launch;
pub(crate) mod platform;
pub(crate) mod protocol;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hawser_core::environment;

pub use self::client::{LabClient, LabStatus, LabWatch};

/// How long to wait for another lab to finish starting or stopping.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(50);

/// The lab's own files, under `lab/` in the home.
#[derive(Clone)]
pub(crate) struct Files {
    home: PathBuf,
    pub(crate) folder: PathBuf,
}

impl Files {
    pub(crate) fn of(home: &Path) -> Self {
        Self { home: home.to_owned(), folder: home.join("lab") }
    }

    /// Holds the address that the running lab listens on.
    pub(crate) fn address(&self) -> PathBuf {
        self.folder.join("address")
    }

    fn log(&self) -> PathBuf {
        self.folder.join("lab.log")
    }

    /// Held by the lab for its whole life. The system releases it however the lab dies.
    pub(crate) async fn lock_lab(&self) -> io::Result<File> {
        self.lock("lab.lock").await
    }

    /// Held by a client while it starts or stops a lab, so that others wait and then share it.
    async fn lock_launch(&self) -> io::Result<File> {
        self.lock("launch.lock").await
    }

    async fn lock(&self, name: &str) -> io::Result<File> {
        environment::create_private_folder(&self.folder)?;
        let file =
            File::options().create(true).append(true).read(true).open(self.folder.join(name))?;
        let locking = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        let timed_out = |_| io::Error::other(format!("another process does not let go of {name}"));
        tokio::time::timeout(LOCK_TIMEOUT, locking).await.map_err(timed_out)??
    }
}
