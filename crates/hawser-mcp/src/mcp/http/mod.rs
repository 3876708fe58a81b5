//! MCP over Streamable HTTP, for both eras on one endpoint.
//!
//! The SDK's own transport keeps a worker for each session, lets any caller use any session, and
//! refuses a client that accepts only JSON. This one hands each message straight to the handler
//! and keeps nothing for a client between its requests.

mod address;
mod callers;
mod exchange;
mod headers;
mod limits;
mod menus;
mod metrics;
mod oauth;
pub(crate) mod reply;
mod routes;
mod sessions;
mod visit;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hawser_core::{ToolError, environment};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::{Peer, RoleServer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use address::parse_listen_address;
pub(crate) use menus::MenuMaker;
pub(super) use visit::Visit;

use crate::config::Config;

/// For a request's headers to arrive, and so also for a connection to lie idle. It is longer than
/// proxies usually keep one, so that they close it first and lose no request.
const HEADER_PATIENCE: Duration = Duration::from_secs(75);
/// For clients to take their last answers, once every call has ended.
const LAST_WORDS: Duration = Duration::from_secs(5);

pub(crate) struct Server {
    site: address::Site,
    callers: callers::Callers,
    limits: limits::Limits,
    menus: menus::Menus,
    sessions: sessions::Sessions,
    metrics: metrics::Metrics,
    files: Option<Arc<PathBuf>>,
    max_body_bytes: usize,
    connections: Arc<Semaphore>,
    /// The SDK wants one in each request's context. Nothing is sent through it.
    peer: Peer<RoleServer>,
    calls: TaskTracker,
    stopping: CancellationToken,
}

impl Server {
    /// Fails on settings that are wrong or unsafe. With `is_open`, nobody is asked for a token.
    pub(crate) fn new(
        config: &Config,
        address: SocketAddr,
        is_open: bool,
        make_menu: MenuMaker,
    ) -> Result<Self, ToolError> {
        if is_open && !address.ip().is_loopback() {
            return Err(ToolError::validation(format!(
                "--no-auth is for a loopback address only, and {address} is not one."
            )));
        }
        let http = &config.http;
        if is_open && http.public_url.is_some() {
            tracing::warn!("with --no-auth, whoever the proxy lets through is served as `local`");
        }
        let files = http.files.as_deref().map(|path| folder_for_files(path, &config.home));
        Ok(Self {
            site: address::Site::new(http.public_url.as_deref())?,
            callers: callers::Callers::new(config, is_open)?,
            limits: limits::Limits::new(http),
            peer: super::stdio::idle_peer(make_menu(config)?),
            menus: menus::Menus::new(config, make_menu),
            sessions: sessions::Sessions::default(),
            metrics: metrics::Metrics::default(),
            files: files.transpose()?.map(Arc::new),
            max_body_bytes: http.max_body_bytes,
            connections: Arc::new(Semaphore::new(http.connections as usize)),
            calls: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })
    }

    /// Serves until `stop` resolves, and then until every call under way has finished.
    pub(crate) async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (server, connections) = (Arc::new(self), TaskTracker::new());
        let mut stop = std::pin::pin!(stop);
        loop {
            let accepted = tokio::select! {
                () = &mut stop => break,
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, _)) => {
                    let place = server.connections.clone().try_acquire_owned().ok();
                    connections.spawn(server.clone().converse(stream, place));
                }
                // Most likely no file handle is left, and one will be soon.
                Err(cause) => {
                    tracing::warn!(%cause, "a connection was not accepted");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        server.stopping.cancel();
        server.calls.close();
        connections.close();
        server.calls.wait().await;
        drop(tokio::time::timeout(LAST_WORDS, connections.wait()).await);
        // One may have slipped in between its last check and the stop.
        server.calls.wait().await;
    }

    /// A connection that got no `place` is told so, and closed.
    async fn converse(self: Arc<Self>, stream: TcpStream, place: Option<OwnedSemaphorePermit>) {
        // Without this, the second event of a stream waits 40 ms for an acknowledgement.
        let (Ok(()), Ok(local)) = (stream.set_nodelay(true), stream.local_addr()) else { return };
        let has_place = place.is_some();
        let service = service_fn(|request| {
            let server = self.clone();
            async move {
                Ok::<_, Infallible>(match has_place {
                    true => routes::answer(server, request, local).await,
                    false => reply::Refusal::busy("The server has too many connections.").into(),
                })
            }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(if has_place { HEADER_PATIENCE } else { LAST_WORDS })
            .keep_alive(has_place)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = std::pin::pin!(connection);
        let ended = match self.stopping.run_until_cancelled(connection.as_mut()).await {
            Some(ended) => ended,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(cause) = ended {
            tracing::debug!(%cause, "a connection failed");
        }
    }
}

fn folder_for_files(path: &str, home: &Path) -> Result<PathBuf, ToolError> {
    let refuse =
        |problem| ToolError::validation(format!("The folder for files, {path}, {problem}."));
    let home = home.canonicalize().unwrap_or(home.into());
    match environment::absolute_path(path).and_then(|path| path.canonicalize()) {
        Ok(folder) if home.starts_with(&folder) => {
            Err(refuse("holds HAWSER_HOME, with its secrets".to_owned()))
        }
        Ok(folder) if folder.starts_with(&home) && !folder.starts_with(home.join("files")) => Err(
            refuse("is inside HAWSER_HOME, where only a folder named files may serve".to_owned()),
        ),
        Ok(folder) if folder.is_dir() => Ok(folder),
        Ok(_) => Err(refuse("is not a folder".to_owned())),
        Err(cause) => Err(refuse(format!("cannot be used: {cause}"))),
    }
}

/// Nothing kept under these locks is left half-changed by a panic.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
