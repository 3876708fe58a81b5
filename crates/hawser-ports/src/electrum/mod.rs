//! The Electrum protocol, version 1.4: a line of JSON for each request, response and notification.

mod arguments;
mod methods;
mod scripts;
mod session;

use std::io;

use futures_util::StreamExt;
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use self::session::{Session, refusal};
use crate::json_rpc::RpcError;
use crate::{Backend, Handler};

const MAX_LINE_BYTES: usize = 1 << 20;

/// Serves the Electrum protocol. A client is disconnected when the node stops.
pub fn handler(backend: impl Backend) -> Handler {
    Handler::new(move |stream| {
        let backend = backend.clone();
        async move {
            if let Err(cause) = serve(backend, stream).await {
                tracing::debug!(%cause, "an Electrum connection failed");
            }
        }
    })
    .refusing_with(concat!(
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"too many connections"}}"#,
        "\n"
    ))
}

/// What a connection wakes up for.
enum Event {
    Request(Vec<u8>),
    NetworkChanged,
}

async fn serve(backend: impl Backend, mut stream: TcpStream) -> io::Result<()> {
    let Some(mut changes) = backend.changes() else { return Ok(()) };
    let (reader, mut writer) = stream.split();
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
    let mut lines = FramedRead::new(reader, codec);
    let mut session = Session::default();
    loop {
        let event = tokio::select! {
            changed = changes.changed() => {
                changed.map_err(io::Error::other)?;
                Event::NetworkChanged
            }
            line = lines.next() => match line {
                Some(Ok(line)) if line.trim_ascii().is_empty() => continue,
                // A web page can send HTTP to any port, with a request of its choice in the body.
                Some(Ok(line)) if line.trim_ascii().ends_with(b" HTTP/1.1") => {
                    return refuse(&mut writer, "this port does not speak HTTP").await;
                }
                Some(Ok(line)) => Event::Request(line.into()),
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    refuse(&mut writer, "a request is at most 1 MiB").await?;
                    // The stream pauses once after an error, and then skips the rest of the line.
                    lines.next().await;
                    continue;
                }
                _ => return Ok(()),
            },
        };
        // The work may run on another thread, so the session goes with it and comes back.
        let handled = backend.run(move |network, _| {
            let messages = match event {
                Event::Request(line) => session.respond(network, &line).into_iter().collect(),
                Event::NetworkChanged => session.notifications(network),
            };
            (session, messages)
        });
        let messages;
        (session, messages) = handled.await.map_err(io::Error::other)?;
        send(&mut writer, &messages).await?;
    }
}

async fn send(writer: &mut (impl AsyncWrite + Unpin), messages: &[Value]) -> io::Result<()> {
    let text: String = messages.iter().map(|message| message.to_string() + "\n").collect();
    writer.write_all(text.as_bytes()).await
}

async fn refuse(writer: &mut (impl AsyncWrite + Unpin), message: &str) -> io::Result<()> {
    send(writer, &[refusal(RpcError::INVALID_REQUEST, message)]).await
}
