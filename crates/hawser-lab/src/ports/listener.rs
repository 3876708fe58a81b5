//! One listening socket and the connections that it has taken.

use std::future::poll_fn;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{Host, electrum, http, lock, peers};
use hawser_nodes::spec::Protocol;

/// Further clients wait until one leaves.
const MOST_CONNECTIONS: usize = 128;
const RETRY_PERIOD: Duration = Duration::from_secs(1);

/// Empty while another program has the port.
type Socket = Mutex<Option<TcpListener>>;

/// Dropping it frees the port at once, since its task holds the socket only weakly.
pub(super) struct Listener {
    socket: Arc<Socket>,
    _task: AbortOnDropHandle<()>,
}

/// Port 0 is any that is free.
pub(crate) fn bind(port: u16) -> io::Result<std::net::TcpListener> {
    let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    socket.set_nonblocking(true).map(|()| socket)
}

impl Listener {
    pub(super) fn start(
        host: Host,
        protocol: Protocol,
        port: u16,
        bound: io::Result<std::net::TcpListener>,
    ) -> Self {
        let bound = (bound.and_then(TcpListener::from_std))
            .inspect_err(|cause| tracing::warn!(port, "the port cannot be opened yet: {cause}"));
        let socket = Arc::new(Mutex::new(bound.ok()));
        let task = tokio::spawn(serve(host, protocol, port, Arc::downgrade(&socket)));
        Self { socket, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn is_bound(&self) -> bool {
        lock(&self.socket).is_some()
    }
}

async fn serve(host: Host, protocol: Protocol, port: u16, socket: Weak<Socket>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok(stream) = accept(&socket, port).await else {
            tokio::time::sleep(RETRY_PERIOD).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let host = host.clone();
        connections.spawn(async move {
            match protocol {
                Protocol::Esplora => http::attend(host, protocol, stream).await,
                Protocol::Electrum => drop(electrum::attend(host, stream).await),
                Protocol::P2p => peers::attend(host, stream).await,
                _ => http::attend(host, Protocol::Rpc, stream).await,
            }
        });
    }
}

async fn accept(socket: &Weak<Socket>, port: u16) -> io::Result<TcpStream> {
    poll_fn(|context| {
        let Some(socket) = socket.upgrade() else { return Poll::Pending };
        let mut socket = lock(&socket);
        let listener = match &mut *socket {
            Some(listener) => listener,
            vacant => vacant.insert(TcpListener::from_std(bind(port)?)?),
        };
        listener.poll_accept(context).map_ok(|(stream, _)| stream)
    })
    .await
}
