//! MCP over a pair of byte streams, one message a line.

mod client;
mod lines;
mod transport;

use std::io;
use std::sync::Arc;

use rmcp::service::RunningService;
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use crate::listing::ToolListing;
use crate::platform::{Reader, Writer};
use client::StdioClient;
use transport::LineTransport;

#[cfg(test)]
pub(super) use lines::MAX_LINE_BYTES;

/// Serves until the input ends, the output closes or `stop` resolves, and then until every call
/// under way has finished and its answer is written.
pub(crate) async fn serve(
    listing: ToolListing,
    (reader, writer): (Reader, Writer),
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let stopping = CancellationToken::new();
    let (outbox, queue) = mpsc::unbounded_channel();
    let writing = tokio::spawn({
        let stopping = stopping.clone();
        async move { lines::write_all(queue, writer).await.inspect_err(|_| stopping.cancel()) }
    });
    let service = connect(listing, reader, outbox, stopping.clone());
    let mut serving = std::pin::pin!(service.waiting());
    tokio::select! {
        ended = &mut serving => ended?,
        () = stop => {
            stopping.cancel();
            serving.await?
        }
    };
    match writing.await? {
        Err(cause) if !client_left(&cause) => Err(cause),
        _ => Ok(()),
    }
}

/// The peer of a connection that is already over. The SDK makes a peer in no other way.
pub(super) fn idle_peer(listing: ToolListing) -> Peer<RoleServer> {
    let (outbox, _) = mpsc::unbounded_channel();
    connect(listing, Box::new(tokio::io::empty()), outbox, CancellationToken::new()).peer().clone()
}

/// Starts the SDK's message loop on the lines of `reader`. Its own lines go to `outbox`.
fn connect(
    listing: ToolListing,
    reader: Reader,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    stopping: CancellationToken,
) -> RunningService<RoleServer, Handler> {
    let cancel_elicitation = stopping.child_token();
    let transport =
        LineTransport::new(reader, outbox, stopping.clone(), cancel_elicitation.clone());
    let client = Arc::new(StdioClient { cancel_elicitation });
    let handler = Handler { listing: Arc::new(listing), stopping, client };
    // The SDK's own handshake would bind the connection to the revision of its first request.
    rmcp::service::serve_directly(handler, transport, None)
}

fn client_left(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}
