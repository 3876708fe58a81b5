//! A bare MCP client on stdio, which adds next to nothing to what a benchmark times.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::process;

/// The newest revision that the TypeScript SDK speaks.
const REVISION: &str = "2025-11-25";

/// A running server. Dropping it closes the server's input and waits for it to exit.
pub struct Session {
    server: Child,
    answers: BufReader<ChildStdout>,
    last_id: u64,
    answered_at: Instant,
}

impl Session {
    /// Starts `server` and initializes the session.
    pub fn open(server: &mut Command) -> Result<Self> {
        let spawned = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut server = spawned.with_context(|| process::cannot_start(server))?;
        let answers = BufReader::new(server.stdout.take().context("the server has no output")?);
        let mut session = Self { server, answers, last_id: 0, answered_at: Instant::now() };
        let client = json!({"name": "xtask", "version": "0"});
        let hello = json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client});
        session.request("initialize", hello)?;
        session.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(session)
    }

    /// The server's process id.
    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// When the last answer had arrived in full, before it was parsed.
    pub fn answered_at(&self) -> Instant {
        self.answered_at
    }

    /// The server's tools.
    pub fn list_tools(&mut self) -> Result<Value> {
        Ok(self.request("tools/list", json!({}))?["tools"].take())
    }

    /// A tool's structured result. A tool error is an error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let mut result =
            self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        ensure!(result["isError"] != true, "{tool} failed: {}", result["content"]);
        Ok(result["structuredContent"].take())
    }

    /// The result of any request. Notifications that come before it are passed over.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        loop {
            let mut line = String::new();
            ensure!(self.answers.read_line(&mut line)? > 0, "the server exited during {method}");
            self.answered_at = Instant::now();
            let mut message: Value = serde_json::from_str(&line)?;
            if message.get("id").is_some() {
                let is_result = message["id"] == id && message.get("result").is_some();
                ensure!(is_result, "{method} was answered with {message}");
                return Ok(message["result"].take());
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let input = self.server.stdin.as_mut().context("the server has no input")?;
        input.write_all(format!("{message}\n").as_bytes()).context("the server has exited")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes the input first, at which an MCP server exits.
        drop(self.server.wait());
    }
}
