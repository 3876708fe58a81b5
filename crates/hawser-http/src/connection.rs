//! What a handler can know of its connection, and keeping one that it upgrades.

use std::io;
use std::net::IpAddr;

use tokio::net::TcpStream;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// An accepted connection. Every request carries its own as an extension.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The client's address.
    pub peer: IpAddr,
    pub(crate) local: IpAddr,
    closed: CancellationToken,
    holds: TaskTracker,
}

/// Keeps an upgraded connection, such as a WebSocket, under its server's limit and lifetime.
pub struct UpgradeHold {
    closed: CancellationToken,
    _held: TaskTrackerToken,
}

impl Connection {
    /// Describes `stream`, and has it send without delay.
    pub fn of(stream: &TcpStream) -> io::Result<Self> {
        // With Nagle's algorithm, a stream's second event waits 40 ms for an acknowledgement.
        stream.set_nodelay(true)?;
        Ok(Self {
            peer: stream.peer_addr()?.ip(),
            local: stream.local_addr()?.ip(),
            closed: CancellationToken::new(),
            holds: TaskTracker::new(),
        })
    }

    /// A hold for a handler to take before it agrees to an upgrade.
    pub fn hold(&self) -> UpgradeHold {
        UpgradeHold { closed: self.closed.clone(), _held: self.holds.token() }
    }

    pub(crate) fn close_on_drop(&self) -> DropGuard {
        self.closed.clone().drop_guard()
    }

    pub(crate) async fn wait_for_upgraded(&self) {
        self.holds.close();
        self.holds.wait().await;
    }
}

impl UpgradeHold {
    /// Runs the upgraded protocol until it ends, or until the server closes the connection.
    pub async fn run(self, protocol: impl Future<Output = ()>) {
        self.closed.run_until_cancelled(protocol).await;
    }
}
