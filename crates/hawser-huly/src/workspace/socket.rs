//! The WebSocket to a workspace, shared by concurrent calls.
//!
//! Its URL holds the token, so no message here quotes the URL or what a server echoed of it.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use hawser_core::http::{Response, origin};
use hawser_core::{ErrorCode, ToolError, random};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, connect_async_tls_with_config};

use super::socket_task::{self, Outgoing, Stream};
use crate::Result;
use crate::account::{RateLimit, WorkspaceAccess, join_path, status_error, unexpected_response};

const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub(super) struct Socket {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    socket_task: tokio::task::AbortHandle,
    timeout: Duration,
}

pub(super) struct Reply {
    pub(super) outcome: Result<Value>,
    pub(super) rate_limit: Option<RateLimit>,
}

impl From<Value> for Reply {
    fn from(mut reply: Value) -> Self {
        let outcome = match &reply["error"] {
            Value::Null => Ok(reply["result"].take()),
            status => Err(status_error(status)),
        };
        Self { outcome, rate_limit: serde_json::from_value(reply["rateLimit"].take()).ok() }
    }
}

impl Socket {
    /// Connects and sends `hello`. Gives the server's reply to that too.
    pub(super) async fn open(
        access: &WorkspaceAccess,
        on_broadcast: impl Fn(&Value) + Send + 'static,
    ) -> Result<(Self, Value)> {
        let timeout = access.server.http.timeout();
        let opened = async {
            let mut stream = connect(access).await?;
            handshake(&mut stream).await.map(|hello| (stream, hello))
        };
        let (stream, hello) = tokio::time::timeout(timeout, opened).await.unwrap_or_else(|_| {
            Err(unavailable(format!("{} gave no greeting in time.", origin(&access.transactor))))
        })?;
        let (outgoing, queue) = mpsc::unbounded_channel();
        let socket_task =
            tokio::spawn(socket_task::run(stream, queue, on_broadcast)).abort_handle();
        Ok((Self { outgoing, socket_task, timeout }, hello))
    }

    pub(super) fn is_open(&self) -> bool {
        !self.outgoing.is_closed()
    }

    /// Sends one request. `OutcomeUnknown` means that the reply was lost, and `Unavailable` that
    /// nothing was sent.
    pub(super) async fn exchange(&self, method: &str, params: &Value) -> Result<Reply> {
        tracing::debug!(request = method, class = params[0].as_str());
        let (answer, answered) = oneshot::channel();
        let request = json!({"method": method, "params": params});
        let closed = |_| unavailable("The connection to Huly has closed.".to_owned());
        self.outgoing.send(Outgoing { request, answer }).map_err(closed)?;
        let cause = match tokio::time::timeout(self.timeout, answered).await {
            Ok(Ok(reply)) => return Ok(Reply::from(reply)),
            Ok(Err(_)) => "The connection to Huly closed before it answered.".to_owned(),
            Err(_) => {
                // The connection may be dead without having closed.
                self.socket_task.abort();
                self.outgoing.closed().await;
                format!("Huly gave no answer within {:?}.", self.timeout)
            }
        };
        Err(ToolError::new(ErrorCode::OutcomeUnknown, cause))
    }
}

async fn connect(access: &WorkspaceAccess) -> Result<Stream> {
    let mut url = join_path(&access.transactor, &[access.token.expose_secret()]);
    url.query_pairs_mut().append_pair("sessionId", &random::hex::<12>()?);
    let connector = match url.scheme() {
        "https" => Connector::Rustls(access.server.http.tls().await.map_err(|it| it.of_read())?),
        _ => Connector::Plain,
    };
    let most = Some(MAX_MESSAGE_BYTES);
    let config = WebSocketConfig::default().max_message_size(most).max_frame_size(most);
    let url = url.as_str().replacen("http", "ws", 1);
    tracing::debug!(request = "socket");
    let cause = match connect_async_tls_with_config(url, Some(config), true, Some(connector)).await
    {
        Ok((stream, _)) => return Ok(stream),
        Err(Error::Http(answer)) => {
            let status = answer.status();
            let headers = answer.headers().clone();
            let mut error = unexpected_response(
                &access.transactor,
                &Response { status, headers, body: Vec::new() },
            );
            error.message += " A WebSocket was expected there.";
            return Err(error);
        }
        Err(Error::Io(cause)) => cause.to_string(),
        Err(Error::Tls(cause)) => cause.to_string(),
        Err(_) => "the handshake failed".to_owned(),
    };
    Err(unavailable(format!("Cannot open a WebSocket to {}: {cause}.", origin(&access.transactor))))
}

async fn handshake(stream: &mut Stream) -> Result<Value> {
    let hello =
        json!({"id": -1, "method": "hello", "params": [], "binary": false, "compression": false});
    tracing::debug!(request = "hello");
    // A server that refuses closes at once, and its reason is still there to read.
    stream.send(Message::text(hello.to_string())).await.ok();
    while let Some(Ok(message)) = stream.next().await {
        let reply = socket_task::decode(message);
        if !reply["error"].is_null() {
            return Err(status_error(&reply["error"]));
        } else if reply["result"] == "hello" {
            return Ok(reply);
        } else if reply["result"]["state"] == "upgrading" {
            return Err(unavailable("The workspace is being upgraded.".to_owned()));
        }
    }
    Err(unavailable("Huly closed the connection without a greeting.".to_owned()))
}

fn unavailable(message: String) -> ToolError {
    ToolError::new(ErrorCode::Unavailable, message)
}
