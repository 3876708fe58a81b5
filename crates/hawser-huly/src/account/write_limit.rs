//! Limits the writes that are in flight at once, over all processes of one home.
//!
//! Each transaction holds one of Huly's ten database connections and may wait for a second, so a
//! burst of them deadlocks the server, for all its users, until it is restarted.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::HomeLock;
use crate::Result;

const PER_LOGIN: usize = 2;
/// The limit for all logins and processes at one server, which makes eight with both kinds of write.
const PER_SERVER: usize = 4;

/// One login's limit on one kind of write.
pub(crate) struct WriteLimiter {
    own: Semaphore,
    home: PathBuf,
    kind: &'static str,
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
    pub(crate) async fn turn(&self, server: &str, timeout: Duration) -> Result<HomeLock> {
        HomeLock::acquire(&self.home, server, self.kind, PER_SERVER, timeout).await
    }
}

#[cfg(test)]
mod tests {
    use hawser_core::ErrorCode;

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
