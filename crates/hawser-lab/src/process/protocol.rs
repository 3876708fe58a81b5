//! What client and lab say to each other, as lines of JSON.
//!
//! A connection carries one request. The lab speaks first, so a client knows that it is alive
//! before sending anything, and a request can be lost only if the lab dies while handling it.
//! [`Greeting`] and [`Request::Stop`] keep their form in every version, so that a newer binary can
//! always replace an older lab.

use std::io;

use futures_util::{SinkExt, StreamExt};
use hawser_core::{Grant, JsonObject, Progress, ToolError};
use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LinesCodec};

/// Since version 2 a call carries its caller's grant, which an older lab would ignore.
pub(crate) const PROTOCOL: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    pub(crate) protocol: u32,
    pub(crate) version: Version,
    pub(crate) pid: u32,
    pub(crate) bridge_port: Option<u16>,
    /// Whether it is finishing its calls, and takes no more.
    #[serde(default)]
    pub(crate) is_stopping: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Call {
        tool: String,
        arguments: JsonObject,
        /// What the caller may do, which also holds for the calls that the tool makes.
        grant: Grant,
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
pub(crate) enum Reply {
    Progress(Progress),
    Changed,
    Done(Result<JsonObject, ToolError>),
}

pub(crate) fn own_version() -> Version {
    env!("CARGO_PKG_VERSION").parse().unwrap_or(Version::new(0, 0, 0))
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Connection(Framed<Box<dyn Stream>, LinesCodec>);

impl Connection {
    pub(crate) fn new(stream: Box<dyn Stream>) -> Self {
        Self(Framed::new(stream, LinesCodec::new()))
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(serde_json::to_string(message)?).await.map_err(io::Error::other)
    }

    /// Loses nothing if it is cancelled.
    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(serde_json::from_str(&line.map_err(io::Error::other)?)?)
    }
}
