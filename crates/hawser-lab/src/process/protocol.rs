//! What client and lab say to each other, as lines of JSON.
//!
//! A connection carries one request. The lab speaks first, so a client knows that it is alive
//! before sending anything, and a request can be lost only if the lab dies while handling it.
//! [`Greeting`] and [`Request::Stop`] keep their form in every version, so that a newer binary can
//! always replace an older lab.

use std::io;

use futures_util::{SinkExt, StreamExt};
use hawser_core::{JsonObject, Progress, ToolError};
use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LinesCodec};

pub(super) const PROTOCOL: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub(super) protocol: u32,
    pub(super) version: Version,
    pub(super) pid: u32,
    pub(super) bridge_port: Option<u16>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Request {
    Call {
        tool: String,
        arguments: JsonObject,
    },
    /// Follows a call. The call is still answered.
    Cancel,
    /// Do not exit when idle.
    Stay,
    /// Serve Polar's bridge on this port, in place of any other.
    Bridge(u16),
    /// Answered by [`Reply::Changed`] at once and after each change, until either side leaves.
    Watch,
    Stop,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    Progress(Progress),
    Changed,
    Done(Result<JsonObject, ToolError>),
}

pub(super) fn own_version() -> Version {
    env!("CARGO_PKG_VERSION").parse().unwrap_or(Version::new(0, 0, 0))
}

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Connection(Framed<Box<dyn Stream>, LinesCodec>);

impl Connection {
    pub(super) fn new(stream: Box<dyn Stream>) -> Self {
        Self(Framed::new(stream, LinesCodec::new()))
    }

    pub(super) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(serde_json::to_string(message)?).await.map_err(io::Error::other)
    }

    /// Loses nothing if it is cancelled.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(serde_json::from_str(&line.map_err(io::Error::other)?)?)
    }
}
