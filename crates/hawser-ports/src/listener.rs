//! One listening socket and the connections that it has accepted.

use std::future::poll_fn;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

const MAX_CONNECTIONS: usize = 128;
/// How long a further client waits for one of those to leave, so that a burst of short ones passes.
const SLOT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a refused client gets to finish sending and to read the refusal.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// `None` while another program has the port.
type Socket = Mutex<Option<TcpListener>>;

/// Serves the connections of one port.
pub struct Handler {
    serve: Box<dyn Fn(TcpStream) -> BoxFuture<'static, ()> + Send>,
    /// What a client past the limit is sent before its connection is closed.
    refusal: &'static str,
}

impl Handler {
    /// A handler that runs `serve` in a task of its own for each connection.
    pub fn new<Serving>(serve: impl Fn(TcpStream) -> Serving + Send + 'static) -> Self
    where
        Serving: Future<Output = ()> + Send + 'static,
    {
        Self { serve: Box::new(move |stream| Box::pin(serve(stream))), refusal: "" }
    }

    /// Has it tell a client past the limit why, in its protocol's words.
    pub(crate) fn refusing_with(self, refusal: &'static str) -> Self {
        Self { refusal, ..self }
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

async fn accept_forever(Handler { serve, refusal }: Handler, port: u16, socket: Weak<Socket>) {
    let (mut connections, mut refused) = (JoinSet::new(), JoinSet::new());
    // Set once a wait for a slot has been in vain, so that those queued behind do not each wait.
    let mut is_stalled = false;
    loop {
        let Ok(stream) = accept(&socket, port).await else {
            tokio::time::sleep(RETRY_DELAY).await;
            continue;
        };
        while connections.try_join_next().or_else(|| refused.try_join_next()).is_some() {}
        is_stalled = connections.len() >= MAX_CONNECTIONS
            && (is_stalled || timeout(SLOT_TIMEOUT, connections.join_next()).await.is_err());
        if !is_stalled {
            stream.set_nodelay(true).ok();
            connections.spawn(serve(stream));
        } else if refused.len() < MAX_CONNECTIONS {
            tracing::warn!(
                port,
                "a client was refused: the port has {MAX_CONNECTIONS} connections"
            );
            refused.spawn(
                async move { drop(timeout(REFUSAL_TIMEOUT, refuse(stream, refusal)).await) },
            );
        }
    }
}

async fn refuse(mut stream: TcpStream, refusal: &str) -> io::Result<u64> {
    stream.write_all(refusal.as_bytes()).await?;
    stream.shutdown().await?;
    // Closing with its request unread would reset the connection, and lose the refusal.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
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
