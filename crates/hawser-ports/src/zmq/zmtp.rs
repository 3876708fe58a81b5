//! The publisher's side of ZMTP 3.0, ZeroMQ's wire protocol, with the NULL mechanism.
//!
//! The `zeromq` crate is not used because its publisher accepts connections by itself, past the
//! listener's limit, and drops messages when a subscriber's queue is full, as it would be after a
//! call that mines thousands of blocks.

use std::io;

use futures_util::StreamExt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::bytes::{Buf, BytesMut};
use tokio_util::codec::{Decoder, FramedRead};

// The flags of a frame.
const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

/// The longest frame that a subscriber may send. It has only topics and its socket's type to tell.
const MAX_FRAME_BYTES: usize = 4_096;
const GREETING_BYTES: usize = 64;
const MECHANISM: &[u8] = b"NULL\0";
const MECHANISM_OFFSET: usize = 12;

/// A frame from a subscriber.
pub(super) enum Request {
    Ready,
    /// It wants the topics that start with these bytes.
    Subscribe(Vec<u8>),
    Cancel(Vec<u8>),
    /// A heartbeat, with the context that the answer repeats.
    Ping(Vec<u8>),
    Other,
}

pub(super) struct RequestDecoder;

impl Decoder for RequestDecoder {
    type Item = Request;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Request>> {
        let mut rest = &buffer[..];
        let Ok(flags) = rest.try_get_u8() else { return Ok(None) };
        let Ok(size) = rest.try_get_uint(if flags & LONG == 0 { 1 } else { 8 }) else {
            return Ok(None);
        };
        let size = usize::try_from(size).ok().filter(|size| *size <= MAX_FRAME_BYTES);
        let size = size.ok_or_else(|| io::Error::other("a frame is too long"))?;
        let Some((body, later)) = rest.split_at_checked(size) else { return Ok(None) };
        let request = parse(flags & COMMAND != 0, body);
        let used = buffer.len() - later.len();
        buffer.advance(used);
        Ok(Some(request))
    }
}

/// Version 3.0 subscribes with a message, and 3.1 with a command.
fn parse(is_command: bool, body: &[u8]) -> Request {
    let Some((&first, rest)) = body.split_first() else { return Request::Other };
    match (is_command, first, rest.split_at_checked(first.into())) {
        (false, 1, _) => Request::Subscribe(rest.to_vec()),
        (false, 0, _) => Request::Cancel(rest.to_vec()),
        (true, _, Some((b"READY", _))) => Request::Ready,
        (true, _, Some((b"SUBSCRIBE", prefix))) => Request::Subscribe(prefix.to_vec()),
        (true, _, Some((b"CANCEL", prefix))) => Request::Cancel(prefix.to_vec()),
        (true, _, Some((b"PING", [_, _, context @ ..]))) => Request::Ping(context.to_vec()),
        _ => Request::Other,
    }
}

/// Exchanges greetings and `READY` commands, and gives the frames that follow.
pub(super) async fn handshake<Reader: AsyncRead + Unpin>(
    mut reader: Reader,
    writer: &mut (impl AsyncWrite + Unpin),
) -> io::Result<FramedRead<Reader, RequestDecoder>> {
    let mut own = [b"\xff\0\0\0\0\0\0\0\0\x7f\x03\x00", MECHANISM].concat();
    own.resize(GREETING_BYTES, 0);
    writer.write_all(&own).await?;
    let mut theirs = [0; GREETING_BYTES];
    reader.read_exact(&mut theirs).await?;
    let is_understood = matches!(theirs, [0xff, _, _, _, _, _, _, _, _, 0x7f, 3..=u8::MAX, ..])
        && theirs[MECHANISM_OFFSET..].starts_with(MECHANISM);
    if !is_understood {
        return Err(io::Error::other("the client does not speak ZMTP 3 with the NULL mechanism"));
    }
    writer.write_all(&command(b"\x05READY\x0bSocket-Type\0\0\0\x03PUB")).await?;
    let mut requests = FramedRead::new(reader, RequestDecoder);
    match requests.next().await.transpose()? {
        Some(Request::Ready) => Ok(requests),
        _ => Err(io::Error::other("the client did not say READY")),
    }
}

pub(super) fn pong(context: &[u8]) -> Vec<u8> {
    command(&[b"\x04PONG", context].concat())
}

fn command(body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_frame(&mut bytes, COMMAND, body);
    bytes
}

pub(super) fn write_message(bytes: &mut Vec<u8>, parts: &[&[u8]]) {
    for (index, part) in parts.iter().enumerate() {
        write_frame(bytes, if index + 1 < parts.len() { MORE } else { 0 }, part);
    }
}

fn write_frame(bytes: &mut Vec<u8>, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(size) => bytes.extend([flags, size]),
        Err(_) => {
            bytes.push(flags | LONG);
            bytes.extend((body.len() as u64).to_be_bytes());
        }
    }
    bytes.extend_from_slice(body);
}
