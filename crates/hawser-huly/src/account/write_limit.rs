//! How many writes may be on their way at once.
//!
//! Each transaction holds one of Huly's ten database connections and may wait for a second, so a
//! burst of them deadlocks the server, for all its users, until it is restarted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::cached::lock;

const PER_LOGIN: usize = 2;
/// With both kinds of write that makes eight. It is more than one login's share, so that a login
/// that waits out its rate limit holds up no other.
const PER_SERVER: usize = 4;

static SERVERS: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());

/// One login's turns at one kind of write.
pub(crate) struct Turns {
    own: Semaphore,
    shared: Arc<Semaphore>,
}

impl Turns {
    /// All logins of this process at `server` draw on one stock for each `kind`.
    pub(super) fn new(server: &str, kind: &str) -> Self {
        let mut servers = lock(&SERVERS);
        servers.retain(|_, stock| stock.strong_count() > 0);
        let stock = servers.entry(format!("{kind} {server}")).or_default();
        let shared = stock.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(PER_SERVER)));
        *stock = Arc::downgrade(&shared);
        Self { own: Semaphore::new(PER_LOGIN), shared }
    }

    /// Waits for a turn, which lasts until the result is dropped.
    pub(crate) async fn take(&self) -> [Option<SemaphorePermit<'_>>; 2] {
        // Neither is ever closed.
        [self.own.acquire().await.ok(), self.shared.acquire().await.ok()]
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn logins_at_one_server_share_its_turns() {
        let logins = ["a", "a", "a", "b"].map(|server| Turns::new(server, "test"));
        let taken = logins.each_ref().map(|it| [(); 3].map(|()| it.take().now_or_never()));
        assert_eq!(taken.each_ref().map(|turns| turns.iter().flatten().count()), [2, 2, 0, 2]);
        drop(taken);
        assert!(logins[2].take().now_or_never().is_some());
    }
}
