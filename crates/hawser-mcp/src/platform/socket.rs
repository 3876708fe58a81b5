//! A standard stream that is a socket, which is what Node gives its child processes.
//!
//! Each operation asks not to wait. Marking the socket itself non-blocking would also change it
//! for whoever shares it, such as stderr after `2>&1`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::net::{RecvFlags, SendFlags, SocketType, recv, send, sockopt};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

use super::{Reader, Writer};

pub(super) fn reader(stream: impl AsFd) -> Option<Reader> {
    Some(Box::new(Socket::new(stream, Interest::READABLE)?))
}

pub(super) fn writer(stream: impl AsFd) -> Option<Writer> {
    Some(Box::new(Socket::new(stream, Interest::WRITABLE)?))
}

struct Socket(AsyncFd<OwnedFd>);

impl Socket {
    #[expect(deprecated, reason = "its successor is unsafe; an `OwnedFd` meets the same terms")]
    fn new(stream: impl AsFd, interest: Interest) -> Option<Self> {
        sockopt::socket_type(&stream).ok().filter(|kind| *kind == SocketType::STREAM)?;
        let own = stream.as_fd().try_clone_to_owned().ok()?;
        AsyncFd::with_interest(own, interest).ok().map(Self)
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut ready = ready!(self.0.poll_read_ready(context))?;
            let space = buffer.initialize_unfilled();
            let attempt = ready.try_io(|socket| Ok(recv(socket, space, RecvFlags::DONTWAIT)?));
            if let Ok(outcome) = attempt {
                return Poll::Ready(outcome.map(|(length, _)| buffer.advance(length)));
            }
        }
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut ready = ready!(self.0.poll_write_ready(context))?;
            let attempt = ready.try_io(|socket| Ok(send(socket, bytes, SendFlags::DONTWAIT)?));
            if let Ok(outcome) = attempt {
                return Poll::Ready(outcome);
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
