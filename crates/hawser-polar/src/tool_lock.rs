//! Polar pairs answers with calls by tool name and millisecond, so two calls of one tool at once
//! can both get the first one's result. Calls therefore take turns, across the processes of a home.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hawser_core::{Call, ErrorCode, ToolError, environment};
use tokio::sync::OwnedMutexGuard;

/// With the 30 seconds that the call itself may take, this is less than clients wait for us.
const LONGEST_WAIT: Duration = Duration::from_secs(25);
const POLL: Duration = Duration::from_millis(10);

pub(super) struct Turns {
    folder: PathBuf,
    /// By lock file. They keep this process's calls in order, and spare them the polling.
    queues: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// The right to call one tool, until it is dropped or the process dies.
pub(super) struct Turn {
    _lock: File,
    _head_of_queue: OwnedMutexGuard<()>,
}

impl Turns {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, queues: Mutex::default() }
    }

    pub(super) async fn take(&self, port: u16, tool: &str, call: &Call) -> Result<Turn, ToolError> {
        // The name may be the app's, and is about to become a file's.
        let name: String = tool.chars().filter(char::is_ascii_alphanumeric).take(100).collect();
        tokio::select! {
            biased;
            () = call.cancelled() => {
                Err(ToolError::new(ErrorCode::Cancelled, "The call was cancelled before it was sent."))
            }
            turn = self.wait(format!("{port}-{name}.lock")) => {
                turn.map_err(|cause| ToolError::file(&self.folder, cause))
            }
            () = tokio::time::sleep(LONGEST_WAIT) => {
                let message = format!("Polar is still busy with another {tool}. Nothing was sent.");
                Err(ToolError::new(ErrorCode::Unavailable, message))
            }
        }
    }

    async fn wait(&self, file: String) -> io::Result<Turn> {
        let path = self.folder.join(&file);
        let queue = {
            let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
            queues.entry(file).or_default().clone()
        };
        let head_of_queue = queue.lock_owned().await;
        environment::create_private_folder(&self.folder)?;
        let lock = environment::private_file().create(true).open(path)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Turn { _lock: lock, _head_of_queue: head_of_queue }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
    }
}
