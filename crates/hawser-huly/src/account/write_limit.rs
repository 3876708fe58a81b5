//! Limits the writes that are in flight at once, over all processes of one home.
//!
//! Each transaction holds one of Huly's ten database connections and may wait for a second, so a
//! burst of them deadlocks the server, for all its users, until it is restarted.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::shared_file;
use crate::Result;

const PER_LOGIN: usize = 2;
/// The limit for all logins and processes at one server, which makes eight with both kinds of write.
const PER_SERVER: usize = 4;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// One login's limit on one kind of write.
pub(crate) struct WriteLimiter {
    own: Semaphore,
    home: PathBuf,
    kind: &'static str,
}

/// A turn to write at a server. It is a file lock, so it ends with its process at the latest.
pub(crate) struct WriteTurn {
    _lock: File,
}

impl WriteLimiter {
    pub(super) fn new(home: &Path, kind: &'static str) -> Self {
        Self { own: Semaphore::new(PER_LOGIN), home: home.to_owned(), kind }
    }

    /// Waits for this login's permit to write. It is held through any wait for the rate limit, which
    /// holds up no other login.
    pub(crate) async fn acquire(&self) -> Option<SemaphorePermit<'_>> {
        // It is never closed.
        self.own.acquire().await.ok()
    }

    /// Waits for a turn at `server`, for one request.
    pub(crate) async fn turn(&self, server: &str, timeout: Duration) -> Result<WriteTurn> {
        let open = |name: &str| shared_file::open(&self.home, server, &format!("{}-{name}", self.kind));
        let wait = async {
            // Only the holder of this lock looks for a turn, so that a process with many writes
            // cannot take its own turn back ahead of those that wait.
            let _first_in_line = self.lock_any(vec![open("queue")?]).await?;
            let turns = (0..PER_SERVER).map(|number| open(&number.to_string()));
            self.lock_any(turns.collect::<Result<_>>()?).await
        };
        let lock = tokio::time::timeout(timeout, wait).await.map_err(|_| {
            let message = format!(
                "Other writes from this HAWSER_HOME have held every turn at Huly for {timeout:?}."
            );
            ToolError::new(ErrorCode::Unavailable, message)
        })?;
        Ok(WriteTurn { _lock: lock? })
    }

    async fn lock_any(&self, mut files: Vec<File>) -> Result<File> {
        loop {
            for index in 0..files.len() {
                match files[index].try_lock() {
                    Ok(()) => return Ok(files.swap_remove(index)),
                    Err(TryLockError::WouldBlock) => {}
                    Err(TryLockError::Error(cause)) => return Err(ToolError::file(&self.home, cause)),
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_limiters_of_one_home_share_each_server_s_turns() {
        let home = tempfile::tempdir().unwrap();
        let turn = async |server| {
            WriteLimiter::new(home.path(), "test").turn(server, Duration::from_millis(20)).await
        };
        let mut taken = Vec::new();
        for _ in 0..4 {
            taken.push(turn("a").await.unwrap());
        }
        assert_eq!(turn("a").await.err().map(|error| error.code), Some(ErrorCode::Unavailable));
        assert!(turn("b").await.is_ok());
        taken.pop();
        assert!(turn("a").await.is_ok());
    }
}
