//! Polar's HTTP bridge over the lab's tools, so that whatever drives the Polar app drives the lab.

mod admission;
mod routes;
#[cfg(test)]
mod tests;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use hawser_core::{Catalogue, ToolError};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long the last answers may take to leave. A stalled client must not hold up the lab's exit.
const FAREWELL: Duration = Duration::from_secs(5);

/// An open bridge.
/// A listening bridge.
pub struct Bridge {
    port: u16,
    shared: Arc<Shared>,
    servers: JoinSet<io::Result<()>>,
}

struct Shared {
    catalogue: Arc<Catalogue>,
    calls: TaskTracker,
    closing: CancellationToken,
}

impl Bridge {
    /// Serves `catalogue` on a loopback `port`, or on a free one if that is 0.
    pub async fn open(port: u16, catalogue: Arc<Catalogue>) -> Result<Self, ToolError> {
        let (port, listeners) = listen(port).await.map_err(|cause| refusal(port, &cause))?;
        let (calls, closing) = (TaskTracker::new(), CancellationToken::new());
        let shared = Arc::new(Shared { catalogue, calls, closing });
        let router = Router::new().fallback(routes::answer).with_state(shared.clone());
        let serve = |listener: TcpListener| {
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, router.clone())
                .with_graceful_shutdown(shared.closing.clone().cancelled_owned())
                .into_future()
        };
        let servers = listeners.into_iter().map(serve).collect();
        Ok(Self { port, shared, servers })
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Frees the port, and returns when the calls under way have been answered.
    pub(crate) async fn close(self) {
        self.shared.closing.cancel();
        self.shared.calls.close();
        self.shared.calls.wait().await;
        tokio::time::timeout(FAREWELL, self.servers.join_all()).await.ok();
    }
}

/// Clients ask for `localhost`, which may mean either address. If another program had one of
/// them, calls meant for the lab could go there.
async fn listen(wanted: u16) -> io::Result<(u16, Vec<TcpListener>)> {
    loop {
        let first = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted)).await?;
        let port = first.local_addr()?.port();
        match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
            Ok(second) => return Ok((port, vec![first, second])),
            // The machine has no IPv6.
            Err(cause) if cause.kind() != io::ErrorKind::AddrInUse => {
                return Ok((port, vec![first]));
            }
            Err(taken) if wanted != 0 => return Err(taken),
            Err(_) => {}
        }
    }
}

fn refusal(port: u16, cause: &io::Error) -> ToolError {
    let reason = match cause.kind() {
        io::ErrorKind::AddrInUse => "another program is listening there".to_owned(),
        _ => cause.to_string(),
    };
    ToolError::invalid_state(format!("The bridge cannot open port {port}: {reason}."))
        .hint("Choose another port and give it to clients as POLAR_MCP_PORT, or free this one.")
        .detail("port", port)
}
