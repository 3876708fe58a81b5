//! MCP over Streamable HTTP, for every protocol revision on one endpoint.
//!
//! The SDK's own transport keeps a worker for each session, lets any caller use any session, and
//! refuses a client that accepts only JSON. This one hands each message straight to the handler
//! and keeps nothing for a client between its requests.

mod address;
mod caller_tools;
mod callers;
mod context;
mod error;
mod exchange;
mod headers;
mod limits;
mod metrics;
mod oauth;
mod routes;
mod sessions;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Grant, ToolError, environment};
use hawser_http::{BodyLimits, Options, Shutdown};
use rmcp::{Peer, RoleServer};
use tokio::net::TcpListener;

pub(crate) use self::address::parse_listen_address;
pub(crate) use self::callers::Authentication;
use crate::config::Config;
use crate::services::ServiceDescriptor;

/// The time allowed for a request's headers, and so also for a connection to stay idle. Proxies
/// usually keep an idle one for less, so they close it first and lose no request.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// An MCP server that is ready to listen.
pub(crate) struct Server(hawser_http::Server);

/// What every request of one server shares.
struct ServerState {
    public_url: address::PublicUrl,
    callers: callers::Callers,
    limits: limits::Limits,
    tools: caller_tools::CallerToolsCache,
    sessions: sessions::Sessions,
    metrics: metrics::Metrics,
    /// What any caller may do on this machine.
    grant: Grant,
    body_limits: BodyLimits,
    /// The SDK requires a peer in each request's context. Nothing is sent through this one.
    peer: Peer<RoleServer>,
    shutdown: Shutdown,
}

impl Server {
    /// A server of the services in `named`. Fails on settings that are wrong or unsafe.
    pub(crate) fn new(
        descriptors: &'static [ServiceDescriptor],
        named: Vec<String>,
        config: &Config,
        address: SocketAddr,
        authentication: Authentication,
    ) -> Result<Self, ToolError> {
        let http = &config.http;
        if authentication == Authentication::Off {
            if !address.ip().is_loopback() {
                return Err(ToolError::validation(format!(
                    "--no-auth is for a loopback address only, and {address} is not one."
                )));
            }
            if http.public_url.is_some() {
                tracing::warn!(
                    "with --no-auth, whoever the proxy lets through is served as `local`"
                );
            }
        }
        let files = http.files.as_deref().map(|path| folder_for_files(path, &config.home));
        let tools = caller_tools::CallerToolsCache::new(descriptors, named, config);
        let state = Arc::new(ServerState {
            public_url: address::PublicUrl::parse(http.public_url.as_deref())?,
            callers: callers::Callers::new(config, authentication)?,
            limits: limits::Limits::new(http),
            peer: super::stdio::idle_peer(tools.build_listing(config)?),
            tools,
            sessions: sessions::Sessions::default(),
            metrics: metrics::Metrics::default(),
            grant: Grant::over_http(files.transpose()?),
            body_limits: BodyLimits { max_bytes: http.max_body_bytes, timeout: BODY_TIMEOUT },
            shutdown: Shutdown::default(),
        });
        let options = Options {
            max_connections: Some(http.connections as usize),
            header_timeout: Some(HEADER_TIMEOUT),
            ..Options::default()
        };
        Ok(Self(hawser_http::Server::new(
            routes::router(state.clone()),
            state.public_url.policy(),
            options,
            routes::McpHooks(state.clone()),
            state.shutdown.clone(),
        )))
    }

    /// Serves until `stop` resolves, and then until every call under way has finished.
    pub(crate) async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        self.0.run(vec![listener], stop).await;
    }
}

/// The canonical path of `--files`, unless that folder would expose the secrets in `home`.
fn folder_for_files(path: &str, home: &Path) -> Result<PathBuf, ToolError> {
    let home = home.canonicalize().unwrap_or(home.into());
    let problem = match environment::absolute_path(path).and_then(|path| path.canonicalize()) {
        Ok(folder) if home.starts_with(&folder) => "holds HAWSER_HOME, with its secrets".to_owned(),
        Ok(folder) if folder.starts_with(&home) && !folder.starts_with(home.join("files")) => {
            "is inside HAWSER_HOME, where only a folder named files may serve".to_owned()
        }
        Ok(folder) if folder.is_dir() => return Ok(folder),
        Ok(_) => "is not a folder".to_owned(),
        Err(cause) => format!("cannot be used: {cause}"),
    };
    Err(ToolError::validation(format!("The folder for files, {path}, {problem}.")))
}
