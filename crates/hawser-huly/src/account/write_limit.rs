//! Limits the writes that are in flight at once.
//!
//! Each transaction holds one of Huly's ten database connections and may wait for a second, so a
//! burst of them deadlocks the server, for all its users, until it is restarted.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

const PER_LOGIN: usize = 2;
/// The limit for all logins at one server, which makes eight with both kinds of write. It is more
/// than one login's limit, so that a login that waits out its rate limit holds up no other.
const PER_SERVER: usize = 4;

static SERVERS: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());

/// One login's limit on one kind of write.
pub(crate) struct WriteLimiter {
    own: Semaphore,
    shared: Arc<Semaphore>,
}

impl WriteLimiter {
    /// A limiter for one login. All logins of this process at `server` share one semaphore for each
    /// `kind`.
    pub(super) fn new(server: &str, kind: &str) -> Self {
        let mut servers = SERVERS.lock();
        servers.retain(|_, semaphore| semaphore.strong_count() > 0);
        let semaphore = servers.entry(format!("{kind} {server}")).or_default();
        let shared = semaphore.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(PER_SERVER)));
        *semaphore = Arc::downgrade(&shared);
        Self { own: Semaphore::new(PER_LOGIN), shared }
    }

    /// Waits for the permits to write, which are held until the result is dropped.
    pub(crate) async fn acquire(&self) -> [Option<SemaphorePermit<'_>>; 2] {
        // Neither is ever closed.
        [self.own.acquire().await.ok(), self.shared.acquire().await.ok()]
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn logins_at_one_server_share_its_limit() {
        let logins = ["a", "a", "a", "b"].map(|server| WriteLimiter::new(server, "test"));
        let taken = logins.each_ref().map(|it| [(); 3].map(|()| it.acquire().now_or_never()));
        assert_eq!(taken.each_ref().map(|permits| permits.iter().flatten().count()), [2, 2, 0, 2]);
        drop(taken);
        assert!(logins[2].acquire().now_or_never().is_some());
    }
}
