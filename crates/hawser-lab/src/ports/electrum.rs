//! The Electrum port: a line of JSON for each request, answer and notification.

use std::io;

use futures_util::StreamExt;
use hawser_regtest::ElectrumSession;
use serde_json::{Value, json};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::Host;

const LONGEST_LINE: usize = 1 << 20;
const INVALID_REQUEST: i32 = -32600;

/// Serves a client until it leaves or the node stops.
pub(super) async fn attend(host: Host, mut stream: TcpStream) -> io::Result<()> {
    let Some(mut commits) = host.network.upgrade().map(|it| it.commits()) else { return Ok(()) };
    let (reader, mut writer) = stream.split();
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LONGEST_LINE);
    let (mut lines, mut session) = (FramedRead::new(reader, codec), ElectrumSession::default());
    loop {
        let line = tokio::select! {
            changed = commits.changed() => changed.map(|()| None).map_err(io::Error::other)?,
            line = lines.next() => match line {
                Some(Ok(line)) if line.trim_ascii().is_empty() => continue,
                // A web page can send HTTP to any port, with a request of its choice in the body.
                Some(Ok(line)) if line.trim_ascii().ends_with(b" HTTP/1.1") => {
                    return refuse(&mut writer, "this port does not speak HTTP").await;
                }
                Some(Ok(line)) => Some(line),
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    refuse(&mut writer, "a request is at most 1 MiB").await?;
                    // The stream pauses once after an error, and then skips the rest of the line.
                    lines.next().await;
                    continue;
                }
                _ => return Ok(()),
            },
        };
        let txn = host.transact(move |txn, _| {
            let engine = &mut txn.state.engine;
            let messages = match line {
                Some(line) => session.answer(engine, &line).into_iter().collect(),
                None => session.news(engine),
            };
            Ok((session, messages))
        });
        let messages;
        (session, messages) = txn.await.map_err(|error| io::Error::other(error.message))?;
        send(&mut writer, &messages).await?;
    }
}

async fn send(writer: &mut (impl AsyncWrite + Unpin), messages: &[Value]) -> io::Result<()> {
    let text: String = messages.iter().map(|message| message.to_string() + "\n").collect();
    writer.write_all(text.as_bytes()).await
}

async fn refuse(writer: &mut (impl AsyncWrite + Unpin), message: &str) -> io::Result<()> {
    let error = json!({"code": INVALID_REQUEST, "message": message});
    send(writer, &[json!({"jsonrpc": "2.0", "id": null, "error": error})]).await
}
