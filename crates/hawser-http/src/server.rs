//! The accept loop, and the way of one connection's requests to the router.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, ORIGIN};
use axum::http::{Method, Request};
use axum::response::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;
use tower_service::Service;

use crate::body::DrainOnDrop;
use crate::{Policy, Shutdown};

/// The time that clients get to take their last responses, once every task has finished.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
/// The time that a connection past the limit gets to send the request that will be refused.
const EXCESS_HEADER_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// How a listener treats its connections. The default sets no limit and switches nothing on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Connections past this number get [`Rejection::TooManyConnections`].
    pub max_connections: Option<usize>,
    /// The time allowed for a request's headers, and so also for a connection to stay idle.
    pub header_timeout: Option<Duration>,
    /// Whether a page of an accepted origin may read responses (`Access-Control-Allow-Origin`).
    pub cors: bool,
    /// Whether a client that shuts down its sending side still gets its response.
    /// Otherwise that counts as a disconnect, which drops the handler.
    pub half_close: bool,
    /// Whether header names are sent as `Content-Length`, for clients that match them by case.
    pub title_case_headers: bool,
}

/// Why the server refused a request before routing it.
#[derive(Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The policy does not accept this `Host`. It is empty if the header is missing or not text.
    ForeignHost(String),
    /// The policy does not accept the `Origin`.
    ForeignOrigin,
    /// The connection is past [`Options::max_connections`], and closes after this response.
    TooManyConnections,
}

/// What a listener adds to the server's handling of every request.
pub trait Hooks: Send + Sync + 'static {
    /// The response to a refused request, in the format that this listener's clients read.
    fn reject(&self, rejection: Rejection) -> Response;

    /// Whether a route is served under any `Host` and `Origin`, as a health check must be.
    fn is_unchecked(&self, _method: &Method, _path: &str) -> bool {
        false
    }

    /// Sees every response before it is sent, rejections included.
    fn on_response(&self, _response: &mut Response) {}
}

/// An HTTP/1 server for one router. Clones share the connection limit.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    router: Router,
    policy: Policy,
    options: Options,
    hooks: Box<dyn Hooks>,
    shutdown: Shutdown,
    connection_slots: Arc<Semaphore>,
}

impl Server {
    /// A server that stops when the token of `shutdown` is cancelled.
    pub fn new(
        router: Router,
        policy: Policy,
        options: Options,
        hooks: impl Hooks,
        shutdown: Shutdown,
    ) -> Self {
        let slots = options.max_connections.unwrap_or(usize::MAX).min(Semaphore::MAX_PERMITS);
        Self(Arc::new(Shared {
            // Builds the routes now. Otherwise axum builds a handler's route for each request.
            router: router.with_state(()),
            policy,
            options,
            hooks: Box::new(hooks),
            shutdown,
            connection_slots: Arc::new(Semaphore::new(slots)),
        }))
    }

    /// Serves `listeners` until `stop` resolves or the shutdown token is cancelled. It then frees
    /// the ports, and returns when every task spawned through [`Shutdown`] has finished.
    pub async fn run(self, listeners: Vec<TcpListener>, stop: impl Future<Output = ()>) {
        let shutdown = &self.0.shutdown;
        let connections = TaskTracker::new();
        tokio::select! {
            () = stop => shutdown.token().cancel(),
            () = shutdown.token().cancelled() => {}
            never = self.accept_forever(listeners, &connections) => match never {},
        }
        connections.close();
        shutdown.wait_for_tasks().await;
        tokio::time::timeout(SHUTDOWN_GRACE, connections.wait()).await.ok();
        // A handler may have spawned a task between its own check of the token and the first wait.
        shutdown.wait_for_tasks().await;
    }

    async fn accept_forever(
        &self,
        listeners: Vec<TcpListener>,
        connections: &TaskTracker,
    ) -> Infallible {
        loop {
            match accept_any(&listeners).await {
                Ok(stream) => drop(connections.spawn(self.serve_connection(stream))),
                // The usual cause is that no file descriptor is left, and one will be soon.
                Err(cause) => {
                    tracing::warn!(%cause, "a connection was not accepted");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    }

    /// Serves one connection, for a caller that has its own accept loop. The connection counts
    /// against the limit from this call on, and dropping the future closes it.
    pub fn serve_connection(&self, stream: TcpStream) -> impl Future<Output = ()> + Send + use<> {
        let slot = self.0.connection_slots.clone().try_acquire_owned().ok();
        let shared = self.0.clone();
        async move {
            if let Err(cause) = shared.serve(stream, slot).await {
                tracing::debug!(%cause, "a connection failed");
            }
        }
    }
}

impl Shared {
    /// Without a `slot`, the connection's first request is rejected and the connection closed.
    async fn serve(&self, stream: TcpStream, slot: Option<OwnedSemaphorePermit>) -> io::Result<()> {
        // With Nagle's algorithm, a stream's second event waits 40 ms for an acknowledgement.
        stream.set_nodelay(true)?;
        let local = stream.local_addr()?.ip();
        let has_slot = slot.is_some();
        // A child token, so that connections do not contend for the lock inside the shared one.
        let stopping = Arc::new(self.shutdown.token().child_token());
        let service = service_fn(|request| {
            let request = DrainOnDrop::wrap(request, stopping.clone());
            async move {
                let mut response = match has_slot {
                    true => self.respond(request, local).await,
                    false => self.hooks.reject(Rejection::TooManyConnections),
                };
                self.hooks.on_response(&mut response);
                Ok::<_, Infallible>(response)
            }
        });
        let header_timeout =
            if has_slot { self.options.header_timeout } else { Some(EXCESS_HEADER_TIMEOUT) };
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(header_timeout)
                .keep_alive(has_slot)
                .half_close(self.options.half_close)
                .title_case_headers(self.options.title_case_headers)
                .serve_connection(TokioIo::new(stream), service)
        );
        let outcome = match stopping.run_until_cancelled(connection.as_mut()).await {
            Some(outcome) => outcome,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        outcome.map_err(io::Error::other)
    }

    async fn respond(&self, request: Request<DrainOnDrop>, local: IpAddr) -> Response {
        let readable_by = match self.policy.check(request.headers(), local) {
            Ok(()) if self.options.cors => request.headers().get(ORIGIN).cloned(),
            Ok(()) => None,
            Err(_) if self.hooks.is_unchecked(request.method(), request.uri().path()) => None,
            Err(rejection) => return self.hooks.reject(rejection),
        };
        // A router is always ready, so `poll_ready` is not called.
        let Ok(mut response) = self.router.clone().call(request).await;
        if let Some(origin) = readable_by {
            response.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        }
        response
    }
}

async fn accept_any(listeners: &[TcpListener]) -> io::Result<TcpStream> {
    let accepted = poll_fn(|context| {
        let mut polls = listeners.iter().map(|listener| listener.poll_accept(context));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    });
    accepted.await.map(|(stream, _)| stream)
}
