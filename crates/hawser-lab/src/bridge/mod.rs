//! Polar's HTTP bridge over the lab's tools, so that whatever drives the Polar app drives the lab.

mod routes;
#[cfg(test)]
mod tests;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use hawser_core::{Catalogue, ToolError};
use hawser_http::{Hosts, Options, Origins, Policy, Server, Shutdown};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

/// The bridge has no token, so this policy is what keeps web pages away from it.
/// Like Polar, it admits the pages on `localhost`.
const POLICY: Policy =
    Policy { hosts: Hosts::Localhost, origins: Origins::HttpLocalhost, public: None };

/// An open bridge. Dropping it frees the port, and stops nothing that is under way.
pub struct Bridge {
    port: u16,
    shutdown: Shutdown,
    server: AbortOnDropHandle<()>,
}

impl Bridge {
    /// Serves `catalogue` on a loopback `port`, or on a free one if that is 0.
    pub async fn open(port: u16, catalogue: Arc<Catalogue>) -> Result<Self, ToolError> {
        let (port, listeners) = listen(port).await.map_err(|cause| listen_error(port, &cause))?;
        let shutdown = Shutdown::default();
        let router = routes::router(catalogue, shutdown.clone());
        let options = Options { cors: true, ..Options::default() };
        let server = Server::new(router, POLICY, options, routes::PolarHooks, shutdown.clone());
        let server = tokio::spawn(server.run(listeners, std::future::pending()));
        Ok(Self { port, shutdown, server: AbortOnDropHandle::new(server) })
    }

    /// The port on which it listens.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Frees the port, and returns when the calls under way have been answered.
    pub async fn close(self) {
        self.shutdown.token().cancel();
        self.server.await.ok();
    }
}

/// Binds one port on both loopback addresses. Clients ask for `localhost`, which may mean either,
/// so a program that had the other address could get calls that were meant for the lab.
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

fn listen_error(port: u16, cause: &io::Error) -> ToolError {
    let reason = match cause.kind() {
        io::ErrorKind::AddrInUse => "another program is listening there".to_owned(),
        _ => cause.to_string(),
    };
    ToolError::invalid_state(format!("The bridge cannot open port {port}: {reason}."))
        .hint("Choose another port and give it to clients as POLAR_MCP_PORT, or free this one.")
        .detail("port", port)
}
