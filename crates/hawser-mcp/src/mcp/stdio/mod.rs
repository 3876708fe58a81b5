//! MCP over a pair of byte streams, one message a line.

mod lines;
mod transport;

use std::io;
use std::sync::Arc;

use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use crate::menu::Menu;
use crate::platform::{Reader, Writer};
use transport::LineTransport;

#[cfg(test)]
pub(super) use lines::LONGEST_LINE;

/// Serves until the input ends, the output closes or `stop` resolves, and then until every call
/// under way has finished and its answer is written.
pub(crate) async fn serve(
    menu: Menu,
    (reader, writer): (Reader, Writer),
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let stopping = CancellationToken::new();
    let (outbox, queue) = mpsc::unbounded_channel();
    let writing = tokio::spawn({
        let stopping = stopping.clone();
        async move { lines::write_all(queue, writer).await.inspect_err(|_| stopping.cancel()) }
    });
    let handler = Handler::new(Arc::new(menu), stopping.clone());
    let transport = LineTransport::new(reader, outbox, stopping.clone(), handler.deaf.clone());
    // The SDK's own opening would bind the connection to the era of its first request.
    let service = rmcp::service::serve_directly(handler, transport, None);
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
pub(super) fn idle_peer(menu: Menu) -> Peer<RoleServer> {
    let (unused, (outbox, _)) = (CancellationToken::new(), mpsc::unbounded_channel());
    let handler = Handler::new(Arc::new(menu), unused.clone());
    let transport =
        LineTransport::new(Box::new(tokio::io::empty()), outbox, unused.clone(), unused);
    rmcp::service::serve_directly(handler, transport, None).peer().clone()
}

fn client_left(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}
