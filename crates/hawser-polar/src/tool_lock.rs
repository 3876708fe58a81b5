//! One lock for each tool of the app, across all processes of a home. Polar pairs answers with
//! calls by tool name and millisecond, so two calls of one tool at once could both get the first
//! one's result.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ErrorCode, ToolError, environment};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

/// How long a call waits for its lock. With the 30 seconds that the call itself may take, this is
/// less than clients wait for an answer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(25);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct ToolLocks {
    folder: PathBuf,
    /// A lock within this process for each lock file. It keeps this process's calls in order, and
    /// spares them the polling.
    local_locks: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// The lock on one tool, held until it is dropped or the process dies.
pub(crate) struct ToolLock {
    _lock: File,
    _local_lock: OwnedMutexGuard<()>,
}

impl ToolLocks {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, local_locks: Mutex::default() }
    }

    pub(crate) async fn acquire(
        &self,
        port: u16,
        tool: &str,
        call: &Call,
    ) -> Result<ToolLock, ToolError> {
        // The name may come from the app, so only its letters and digits go into the file's name.
        let name: String = tool.chars().filter(char::is_ascii_alphanumeric).take(100).collect();
        tokio::select! {
            biased;
            () = call.cancelled() => {
                Err(ToolError::new(ErrorCode::Cancelled, "The call was cancelled before it was sent."))
            }
            lock = self.wait(format!("{port}-{name}.lock")) => {
                lock.map_err(|cause| ToolError::file(&self.folder, cause))
            }
            () = tokio::time::sleep(LOCK_TIMEOUT) => {
                let message = format!("Polar is still busy with another {tool}. Nothing was sent.");
                Err(ToolError::new(ErrorCode::Unavailable, message))
            }
        }
    }

    async fn wait(&self, file: String) -> io::Result<ToolLock> {
        let path = self.folder.join(&file);
        let local = self.local_locks.lock().entry(file).or_default().clone();
        let local_lock = local.lock_owned().await;
        environment::create_private_folder(&self.folder)?;
        let lock = environment::private_file().create(true).open(path)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(ToolLock { _lock: lock, _local_lock: local_lock }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL_INTERVAL).await,
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
    }
}
