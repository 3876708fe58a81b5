//! The console: one web page on loopback, with the lab's networks, the deals that wait for a
//! person, and the journal. Its source is in `page/`.

mod access;
mod api;
mod assets;
mod news;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Catalogue, Naming, Selection, ToolError};
use hyper::body::Incoming;
use hyper::header::{HeaderValue, LOCATION};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::TaskTracker;

use self::access::{Access, Admission};
pub(crate) use self::assets::app;
use crate::config::Config;
use crate::mcp::http::reply::{self, Reply};
use crate::services::{self, Offer};

/// On every reply. The page loads nothing from elsewhere, cannot turn text into markup, and
/// cannot be framed, so nothing can be laid over its Approve button.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub(crate) struct Server {
    pub(crate) access: Access,
    config: Config,
    /// The lab's tools alone: the page approves trades, and makes none.
    catalogue: Catalogue,
    calls: TaskTracker,
}

impl Server {
    pub(crate) fn new(offers: &[Offer], config: &Config, port: u16) -> Result<Self, ToolError> {
        let lab = services::build(offers, &[], |offer| offer.name == "lab", config)?;
        Ok(Self {
            access: Access::new(port)?,
            config: config.clone(),
            catalogue: Catalogue::new(lab, Naming::Bare, &Selection::default())?,
            calls: TaskTracker::new(),
        })
    }

    /// Serves until `stop` resolves, and then until every call under way has finished.
    pub(crate) async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (server, mut stop) = (Arc::new(self), std::pin::pin!(stop));
        loop {
            tokio::select! {
                () = &mut stop => break,
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => drop(tokio::spawn(server.clone().converse(stream))),
                    // Most likely no file handle is left, and one will be soon.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
            }
        }
        drop(listener);
        server.calls.close();
        server.calls.wait().await;
    }

    async fn converse(self: Arc<Self>, stream: TcpStream) {
        drop(stream.set_nodelay(true));
        let service = service_fn(|request| {
            let server = self.clone();
            async move {
                let mut reply = server.route(request).await;
                for (name, value) in HEADERS {
                    reply.headers_mut().insert(name, HeaderValue::from_static(value));
                }
                Ok::<_, Infallible>(reply)
            }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), service);
        if let Err(cause) = connection.await {
            tracing::debug!(%cause, "a connection failed");
        }
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let (head, body) = request.into_parts();
        let path = match self.access.admit(&head) {
            Admission::To(path) => path,
            Admission::Refused(status, reason) => return plain(status, reason),
            Admission::Redirect(url) => {
                let mut reply = reply::empty(StatusCode::SEE_OTHER);
                reply.headers_mut().extend(url.parse().ok().map(|url| (LOCATION, url)));
                return reply;
            }
        };
        match (head.method, path.strip_prefix("api/")) {
            (Method::GET, Some("news")) => reply::events(news::follow(&self.config)),
            (Method::POST, Some(action)) => api::answer(self, action.to_owned(), body).await,
            (Method::GET, None) => match assets::find(&path) {
                Some((kind, text)) => reply::whole(StatusCode::OK, kind, text),
                None => plain(StatusCode::NOT_FOUND, "Nothing is here."),
            },
            _ => plain(StatusCode::METHOD_NOT_ALLOWED, "That method is not taken here."),
        }
    }
}

fn plain(status: StatusCode, text: &'static str) -> Reply {
    reply::whole(status, "text/plain; charset=utf-8", text)
}
