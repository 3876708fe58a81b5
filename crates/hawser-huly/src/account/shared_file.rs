//! The files through which the processes of one home take turns at a server. They hold nothing that
//! must last.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use hawser_core::environment::{create_private_folder, private_file};
use hawser_core::{ErrorCode, ToolError};
use sha2::{Digest, Sha256};

use crate::Result;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A lock over all processes of one home. It is on a file, so it ends with its process at the latest.
pub(crate) struct HomeLock {
    _file: File,
}

impl HomeLock {
    /// Waits until fewer than `holders` hold the lock for `purpose` about `subject`.
    pub(crate) async fn acquire(
        home: &Path,
        subject: &str,
        purpose: &str,
        holders: usize,
        timeout: Duration,
    ) -> Result<Self> {
        let file = |name: &str| open(home, subject, &format!("{purpose}-{name}"));
        let wait = async {
            // Only the first in line looks for a free place, so that a process with much to do
            // cannot take its own place back ahead of those that wait.
            let _first_in_line = Self::on_any(home, vec![file("queue")?]).await?;
            let places = (0..holders).map(|number| file(&number.to_string()));
            Self::on_any(home, places.collect::<Result<_>>()?).await
        };
        tokio::time::timeout(timeout, wait).await.map_err(|_| {
            let message =
                format!("Other calls from this HAWSER_HOME left no turn for {timeout:?}.");
            ToolError::new(ErrorCode::Unavailable, message)
        })?
    }

    async fn on_any(home: &Path, mut files: Vec<File>) -> Result<Self> {
        loop {
            for index in 0..files.len() {
                match files[index].try_lock() {
                    Ok(()) => return Ok(Self { _file: files.swap_remove(index) }),
                    Err(TryLockError::WouldBlock) => {}
                    Err(TryLockError::Error(cause)) => return Err(ToolError::file(home, cause)),
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

/// Opens the file that is kept for `purpose` about `subject`, creating it if need be.
pub(super) fn open(home: &Path, subject: &str, purpose: &str) -> Result<File> {
    let folder = home.join("huly").join("shared");
    let path = folder.join(format!("{}.{purpose}", hex::encode(&Sha256::digest(subject)[..8])));
    create_private_folder(&folder)
        .and_then(|()| private_file().create(true).truncate(false).open(&path))
        .map_err(|cause| ToolError::file(&path, cause))
}
