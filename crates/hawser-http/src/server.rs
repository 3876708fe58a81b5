//! The accept loop, and the way of one connection's requests to the router.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, HOST, ORIGIN};
use axum::http::{HeaderValue, Method, Request, Version};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_service::Service;

use crate::body::DrainOnDrop;
use crate::{Connection, Policy, Shutdown};

/// The time that clients get to take their last responses, once every task has finished.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
/// The time that a connection past the limit gets to send the request that will be refused.
const EXCESS_HEADER_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
/// The calls that one HTTP/2 connection may have open. A gRPC client keeps one for each subscription.
const MAX_HTTP2_STREAMS: u32 = 4_096;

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

/// An HTTP server for one router. Clones share the connection limit.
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
        let connection = Connection::of(&stream);
        let serving = connection.map(|connection| self.serve_http1(stream, connection));
        async move {
            match serving {
                Ok(serving) => serving.await,
                Err(cause) => tracing::debug!(%cause, "a connection failed"),
            }
        }
    }

    /// As [`serve_connection`](Self::serve_connection), over a layer such as TLS.
    pub fn serve_http1<Io: Transport>(
        &self,
        stream: Io,
        connection: Connection,
    ) -> impl Future<Output = ()> + Send + use<Io> {
        let session = self.session(connection);
        async move {
            let _closes_upgraded = session.connection.close_on_drop();
            if let Err(cause) = session.serve_http1(stream).await {
                tracing::debug!(%cause, "a connection failed");
            }
            session.connection.wait_for_upgraded().await;
        }
    }

    /// Serves one connection as HTTP/2. Dropping the future closes it.
    pub async fn serve_http2(&self, stream: impl Transport, connection: Connection) {
        let session = Arc::new(self.session(connection));
        let stopping = session.stopping.clone();
        let service = service_fn(move |request| {
            let session = session.clone();
            async move { session.answer(request).await }
        });
        let serving = http2::Builder::new(TokioExecutor::new())
            .max_concurrent_streams(MAX_HTTP2_STREAMS)
            .serve_connection(TokioIo::new(stream), service);
        if let Some(Err(cause)) = stopping.run_until_cancelled(serving).await {
            tracing::debug!(%cause, "a connection failed");
        }
    }

    fn session(&self, connection: Connection) -> Session {
        Session {
            server: self.0.clone(),
            connection,
            slot: self.0.connection_slots.clone().try_acquire_owned().ok(),
            // A child token, so that connections do not contend for the lock inside the shared one.
            stopping: Arc::new(self.0.shutdown.token().child_token()),
        }
    }
}

/// The bytes of a connection: a socket, or a layer over one.
pub trait Transport: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<Io: AsyncRead + AsyncWrite + Unpin + Send + 'static> Transport for Io {}

/// One connection while it is being served.
struct Session {
    server: Arc<Shared>,
    connection: Connection,
    /// Without a slot, the connection's requests are rejected.
    slot: Option<OwnedSemaphorePermit>,
    stopping: Arc<CancellationToken>,
}

impl Session {
    async fn serve_http1(&self, stream: impl Transport) -> hyper::Result<()> {
        let options = self.server.options;
        let has_slot = self.slot.is_some();
        let header_timeout =
            if has_slot { options.header_timeout } else { Some(EXCESS_HEADER_TIMEOUT) };
        let mut serving = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(header_timeout)
                .keep_alive(has_slot)
                .half_close(options.half_close)
                .title_case_headers(options.title_case_headers)
                .serve_connection(TokioIo::new(stream), service_fn(|request| self.answer(request)))
                .with_upgrades()
        );
        match self.stopping.run_until_cancelled(serving.as_mut()).await {
            Some(outcome) => outcome,
            None => {
                serving.as_mut().graceful_shutdown();
                serving.await
            }
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let request = DrainOnDrop::wrap(request, self.stopping.clone());
        let mut response = match self.slot {
            Some(_) => self.check_and_route(request).await,
            None => self.server.hooks.reject(Rejection::TooManyConnections),
        };
        self.server.hooks.on_response(&mut response);
        Ok(response)
    }

    async fn check_and_route(&self, mut request: Request<DrainOnDrop>) -> Response {
        let Shared { router, policy, options, hooks, .. } = &*self.server;
        // HTTP/2 names the host in `:authority`, which gets the same check as `Host`.
        if request.version() == Version::HTTP_2
            && let Some(authority) = request.uri().authority()
            && let Ok(host) = HeaderValue::from_str(authority.as_str())
        {
            request.headers_mut().append(HOST, host);
        }
        let readable_by = match policy.check(request.headers(), self.connection.local) {
            Ok(()) if options.cors => request.headers().get(ORIGIN).cloned(),
            Ok(()) => None,
            Err(_) if hooks.is_unchecked(request.method(), request.uri().path()) => None,
            Err(rejection) => return hooks.reject(rejection),
        };
        request.extensions_mut().insert(self.connection.clone());
        // A router is always ready, so `poll_ready` is not called.
        let Ok(mut response) = router.clone().call(request).await;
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
