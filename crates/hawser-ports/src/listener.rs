//! One listening socket and the connections that it has accepted.

use std::future::poll_fn;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

/// Further clients wait until one leaves.
const MAX_CONNECTIONS: usize = 128;
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// `None` while another program has the port.
type Socket = Mutex<Option<TcpListener>>;

/// Serves the connections of one port.
pub struct Handler(Box<dyn Fn(TcpStream) -> BoxFuture<'static, ()> + Send>);

impl Handler {
    /// A handler that runs `serve` in a task of its own for each connection.
    pub fn new<Serving>(serve: impl Fn(TcpStream) -> Serving + Send + 'static) -> Self
    where
        Serving: Future<Output = ()> + Send + 'static,
    {
        Self(Box::new(move |stream| Box::pin(serve(stream))))
    }
}

/// An open port. Dropping it ends its connections, and frees the port at once, since the task
/// that accepts holds the socket only weakly.
pub struct Listener {
    socket: Arc<Socket>,
    _task: AbortOnDropHandle<()>,
}

/// Binds a loopback port for [`Listener::start`]. Port 0 is any that is free.
pub fn bind(port: u16) -> io::Result<std::net::TcpListener> {
    let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    socket.set_nonblocking(true).map(|()| socket)
}

impl Listener {
    /// Serves the socket `bound`. If binding it failed, `port` is tried again every second.
    pub fn start(handler: Handler, port: u16, bound: io::Result<std::net::TcpListener>) -> Self {
        let bound = (bound.and_then(TcpListener::from_std))
            .inspect_err(|cause| tracing::warn!(port, "the port cannot be opened yet: {cause}"));
        let socket = Arc::new(Mutex::new(bound.ok()));
        let task = tokio::spawn(accept_forever(handler, port, Arc::downgrade(&socket)));
        Self { socket, _task: AbortOnDropHandle::new(task) }
    }

    /// False while another program has the port.
    pub fn is_bound(&self) -> bool {
        self.socket.lock().is_some()
    }
}

async fn accept_forever(Handler(serve): Handler, port: u16, socket: Weak<Socket>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok(stream) = accept(&socket, port).await else {
            tokio::time::sleep(RETRY_DELAY).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        connections.spawn(serve(stream));
    }
}

/// Accepts a connection, after binding the port if it is not bound yet.
async fn accept(socket: &Weak<Socket>, port: u16) -> io::Result<TcpStream> {
    poll_fn(|context| {
        let Some(socket) = socket.upgrade() else { return Poll::Pending };
        let mut socket = socket.lock();
        let listener = match &mut *socket {
            Some(listener) => listener,
            vacant => vacant.insert(TcpListener::from_std(bind(port)?)?),
        };
        listener.poll_accept(context).map_ok(|(stream, _)| stream)
    })
    .await
}
