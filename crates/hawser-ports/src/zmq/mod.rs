//! bitcoind's ZMQ notifications.
//!
//! Each subscriber follows the committed chain by itself, and is sent more only as it reads. So
//! nothing is queued or dropped, and a port without subscribers costs nothing.

mod follower;
mod zmtp;

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use futures_util::StreamExt;
use hawser_regtest::view::ChainView;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use self::follower::Follower;
use self::zmtp::Request;
use crate::{Backend, Handler};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

/// What one ZMQ port publishes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feed {
    /// `hashblock` and `rawblock`.
    Blocks,
    /// `hashtx` and `rawtx`.
    Transactions,
}

impl Feed {
    /// The topic for an item's hash, and the one for its bytes.
    pub(crate) fn topics(self) -> [&'static str; 2] {
        match self {
            Self::Blocks => ["hashblock", "rawblock"],
            Self::Transactions => ["hashtx", "rawtx"],
        }
    }
}

/// Publishes `feed`. A subscriber is disconnected when the node stops.
pub fn handler(backend: impl Backend, feed: Feed) -> Handler {
    Handler::new(move |stream| {
        let backend = backend.clone();
        async move {
            if let Err(cause) = serve(backend, feed, stream).await {
                tracing::debug!(%cause, "a ZMQ connection failed");
            }
        }
    })
}

async fn serve(backend: impl Backend, feed: Feed, mut stream: TcpStream) -> io::Result<()> {
    let Some(mut changes) = backend.changes() else { return Ok(()) };
    // Before the handshake, so that a subscriber misses nothing that happens once it is connected.
    let follower = backend.run(move |network, _| Follower::at_tip(ChainView::of(network), feed));
    let mut follower = follower.await.map_err(io::Error::other)?;
    let (reader, mut writer) = stream.split();
    let mut requests = timeout(HANDSHAKE_TIMEOUT, zmtp::handshake(reader, &mut writer)).await??;
    // Only prefixes of the feed's topics are kept, so there are few.
    let mut prefixes = BTreeSet::<Vec<u8>>::new();
    loop {
        tokio::select! {
            biased;
            request = requests.next() => match request.transpose()? {
                None => return Ok(()),
                Some(Request::Subscribe(prefix)) => {
                    if feed.topics().iter().any(|topic| topic.as_bytes().starts_with(&prefix)) {
                        prefixes.insert(prefix);
                    }
                }
                Some(Request::Cancel(prefix)) => drop(prefixes.remove(&prefix)),
                Some(Request::Ping(context)) => writer.write_all(&zmtp::pong(&context)).await?,
                Some(Request::Ready | Request::Other) => {}
            },
            changed = changes.changed(), if !prefixes.is_empty() => {
                changed.map_err(io::Error::other)?;
                let is_wanted = |topic: &str| prefixes.iter().any(|it| topic.as_bytes().starts_with(it));
                let wanted = feed.topics().map(is_wanted);
                // The work may run on another thread, so the follower goes with it and comes back.
                let advanced = backend.run(move |network, _| {
                    let batch = follower.advance(ChainView::of(network), wanted);
                    (follower, batch)
                });
                let batch;
                (follower, batch) = advanced.await.map_err(io::Error::other)?;
                writer.write_all(&batch.bytes).await?;
                if batch.has_more {
                    changes.mark_changed();
                }
            }
        }
    }
}
