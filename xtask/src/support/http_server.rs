//! A server process that listens on a port of its own choosing.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use super::process::cannot_start;

/// A running server. Dropping it ends the process.
pub struct HttpServer {
    process: Child,
    url: String,
}

impl HttpServer {
    /// Starts `command`, whose first line of output must end with its URL.
    pub fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let process = spawned.with_context(|| cannot_start(command))?;
        let mut server = Self { process, url: String::new() };
        let output = server.process.stdout.take().context("the server has no output")?;
        let line = BufReader::new(output).lines().next().context("the server did not start")??;
        server.url = line.rsplit(' ').next().unwrap_or_default().to_owned();
        Ok(server)
    }

    /// `http://HOST:PORT/mcp`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The process's id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}
