//! Request bodies: reading one within limits, and discarding what a handler leaves unread.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::Request;
use axum::http::header::EXPECT;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// The most that is discarded of one body. Past either limit the connection is closed.
const MAX_DRAINED_BYTES: usize = 64 << 20;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

/// How large a body may be, and how long it may take to arrive.
#[derive(Clone, Copy, Debug)]
pub struct BodyLimits {
    /// The largest size that is accepted.
    pub max_bytes: usize,
    /// The time allowed for the whole body.
    pub timeout: Duration,
}

/// Why a body was not read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BodyError {
    /// It is larger than [`BodyLimits::max_bytes`].
    #[error("A body may be {max_bytes} bytes at most.")]
    TooLarge {
        /// The limit that it passed.
        max_bytes: usize,
    },
    /// It took longer than [`BodyLimits::timeout`].
    #[error("The body did not arrive in time.")]
    TimedOut,
    /// The connection ended before the body did, or its chunks are malformed.
    #[error("The body was cut off.")]
    Incomplete,
}

/// Reads a whole body. One whose `Content-Length` is too large is refused before any of it is read.
pub async fn read_body(body: Body, limits: BodyLimits) -> Result<Bytes, BodyError> {
    let max_bytes = limits.max_bytes;
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(BodyError::TooLarge { max_bytes });
    }
    match timeout(limits.timeout, Limited::new(body, max_bytes).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(BodyError::TooLarge { max_bytes }),
        Ok(Err(_)) => Err(BodyError::Incomplete),
        Err(_) => Err(BodyError::TimedOut),
    }
}

/// A request body whose unread rest is discarded in the background when it is dropped.
///
/// hyper closes a connection whose body is dropped unread. A client that is still sending then
/// gets a TCP reset in place of the response.
pub(crate) struct DrainOnDrop {
    /// `None` once the body has ended or failed.
    rest: Option<Incoming>,
    /// Whether the client still waits for `100 Continue`, and so is sending nothing.
    awaits_continue: bool,
    stopping: Arc<CancellationToken>,
}

impl DrainOnDrop {
    /// Wraps the body of `request`. Draining ends early when `stopping` is cancelled.
    pub(crate) fn wrap(
        request: Request<Incoming>,
        stopping: Arc<CancellationToken>,
    ) -> Request<Self> {
        let awaits_continue = request.headers().contains_key(EXPECT);
        request.map(|body| Self { rest: Some(body), awaits_continue, stopping })
    }
}

impl HttpBody for DrainOnDrop {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, hyper::Error>>> {
        // hyper sends `100 Continue` at the first poll.
        self.awaits_continue = false;
        let Some(rest) = &mut self.rest else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(rest).poll_frame(context));
        if !matches!(frame, Some(Ok(_))) {
            self.rest = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.rest.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.rest.as_ref().map_or_else(|| SizeHint::with_exact(0), Incoming::size_hint)
    }
}

impl Drop for DrainOnDrop {
    fn drop(&mut self) {
        if !self.is_end_stream()
            && !self.awaits_continue
            && let Some(rest) = self.rest.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(drain(rest, self.stopping.clone()));
        }
    }
}

async fn drain(body: Incoming, stopping: Arc<CancellationToken>) {
    let mut body = Limited::new(body, MAX_DRAINED_BYTES);
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    stopping.run_until_cancelled(timeout(DRAIN_TIMEOUT, discard)).await;
}
