//! The rules for outbound HTTP: one deadline that covers the body, a cap on its size, no
//! redirects, and a second try only where it can do no harm.

mod message;
mod tls;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use message::{Request, Response, SendError, is_loopback, origin};
use reqwest::Client;
pub use reqwest::{Method, StatusCode, Url};
pub use rustls::ClientConfig;
use tokio::sync::OnceCell;

use crate::retry::Backoff;
use crate::{Amount, ToolError, environment};

/// What the user can set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpSettings {
    /// The time allowed for one request, body included.
    pub timeout: Duration,
    /// A PEM file of roots to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), ca_file: None }
    }
}

impl HttpSettings {
    /// Reads `HAWSER_TIMEOUT`, and `HAWSER_CA_FILE` or else `NODE_EXTRA_CA_CERTS`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, ToolError> {
        let mut settings = Self::default();
        if let Some(text) = variable("HAWSER_TIMEOUT") {
            let seconds =
                Amount::try_from(text).ok().and_then(|seconds| seconds.to_string().parse().ok());
            settings.timeout = seconds
                .filter(|seconds| *seconds <= 86_400.0)
                .map(Duration::from_secs_f64)
                .ok_or_else(|| {
                    ToolError::validation(
                        "HAWSER_TIMEOUT must be a number of seconds above 0 and at most 86400.",
                    )
                })?;
        }
        if let Some(path) = variable("HAWSER_CA_FILE").or_else(|| variable("NODE_EXTRA_CA_CERTS")) {
            settings.ca_file = Some(environment::absolute_path(path.trim()).map_err(|cause| {
                ToolError::validation(format!("The CA file's path is unusable: {cause}."))
            })?);
        }
        Ok(settings)
    }
}

/// An HTTP client, cheap to clone. It builds and reads nothing before its first request.
#[derive(Clone, Default)]
pub struct Http(Arc<Shared>);

#[derive(Default)]
struct Shared {
    settings: HttpSettings,
    /// The file of the only certificate to accept.
    pinned: Option<PathBuf>,
    tls: OnceCell<Arc<ClientConfig>>,
    /// The clients, indexed by whether the host is this machine and then by whether TLS is used.
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Http {
    /// A client under `settings`.
    pub fn new(settings: HttpSettings) -> Self {
        Self(Arc::new(Shared { settings, ..Shared::default() }))
    }

    /// A client that accepts only the server whose own certificate is in the PEM file `pinned`.
    pub fn pinned_to(pinned: PathBuf, settings: HttpSettings) -> Self {
        Self(Arc::new(Shared { settings, pinned: Some(pinned), ..Shared::default() }))
    }

    /// The time allowed for one request.
    pub fn timeout(&self) -> Duration {
        self.0.settings.timeout
    }

    /// The TLS configuration, for a WebSocket to trust what HTTP trusts.
    pub async fn tls(&self) -> Result<Arc<ClientConfig>, SendError> {
        let pinned = self.0.pinned.clone();
        let ca_file = self.0.settings.ca_file.clone();
        let load = || async {
            let loaded = tokio::task::spawn_blocking(move || match pinned {
                Some(pinned) => tls::trusting_only(&pinned),
                None => tls::trusting_system(ca_file.as_deref()),
            });
            loaded.await.map_err(|cause| cause.to_string())?.map(Arc::new)
        };
        self.0.tls.get_or_try_init(load).await.cloned().map_err(unusable)
    }

    /// Sends a request that is harmless to repeat: a read, or a write whose repeat the backend
    /// recognises. A failure, 429 or 5xx is tried twice more, unless the timeout has passed.
    pub async fn read(&self, request: &Request) -> Result<Response, SendError> {
        let mut backoff = Backoff::within(self.timeout());
        let mut may_have_arrived = false;
        loop {
            let outcome = self.once(request).await;
            let retry_after = match &outcome {
                Ok(answer) if !is_temporary(answer.status) => return outcome,
                Ok(answer) => answer.retry_after(),
                Err(_) => None,
            };
            may_have_arrived |= !matches!(outcome, Err(SendError::NotSent(_)));
            if !backoff.wait(retry_after).await {
                return outcome.map_err(|error| match error {
                    SendError::NotSent(cause) if may_have_arrived => {
                        SendError::MayHaveArrived(cause)
                    }
                    error => error,
                });
            }
        }
    }

    /// Sends a write. It is tried again only while no connection could be made.
    pub async fn write(&self, request: &Request) -> Result<Response, SendError> {
        let mut backoff = Backoff::within(self.timeout());
        loop {
            match self.once(request).await {
                Err(SendError::NotSent(_)) if backoff.wait(None).await => {}
                outcome => return outcome,
            }
        }
    }

    /// Sends a request one time, for a caller that paces its own tries.
    pub async fn once(&self, request: &Request) -> Result<Response, SendError> {
        let url = &request.url;
        let mut builder = self.client(url).await?.request(request.method.clone(), url.clone());
        builder = builder.headers(request.headers.clone());
        if let Some(body) = &request.body {
            builder = builder.body(body.clone());
        }
        let lost =
            |problem: String| SendError::MayHaveArrived(format!("{} {problem}.", origin(url)));
        let exchange = async {
            let mut answer = builder.send().await.map_err(|error| SendError::of(url, error))?;
            let mut body = Vec::new();
            while let Some(chunk) =
                answer.chunk().await.map_err(|error| SendError::of(url, error))?
            {
                if body.len() + chunk.len() > request.body_cap {
                    return Err(lost(format!("answered more than {} bytes", request.body_cap)));
                }
                body.extend_from_slice(&chunk);
                if request.is_enough.is_some_and(|is_enough| is_enough(&body)) {
                    break;
                }
            }
            let headers = std::mem::take(answer.headers_mut());
            Ok(Response { status: answer.status(), headers, body })
        };
        tokio::time::timeout(self.timeout(), exchange).await.unwrap_or_else(|_| {
            Err(lost(format!("gave no whole answer within {:?}", self.timeout())))
        })
    }

    async fn client(&self, url: &Url) -> Result<&Client, SendError> {
        let is_local = is_loopback(url);
        let is_secure = url.scheme() == "https";
        let build = || async {
            let tls = match is_secure {
                true => ClientConfig::clone(&*self.tls().await?),
                false => tls::without_roots().map_err(unusable)?,
            };
            let builder = Client::builder()
                .tls_backend_preconfigured(tls)
                .user_agent(concat!("hawser/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                // Runs out before the deadline does, which proves that nothing was sent.
                .connect_timeout(self.timeout() / 2)
                // A write on a connection that the server is just closing has an unknown
                // outcome. Node closes idle ones after five seconds.
                .pool_idle_timeout(Duration::from_secs(4));
            if is_local { builder.no_proxy() } else { builder }.build().map_err(unusable)
        };
        self.0.clients[usize::from(is_local)][usize::from(is_secure)].get_or_try_init(build).await
    }
}

fn is_temporary(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}

fn unusable(cause: impl std::fmt::Display) -> SendError {
    SendError::NotSent(format!("No connection can be made: {cause}."))
}
