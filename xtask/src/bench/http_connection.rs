//! A minimal HTTP client that can call a tool, so that the load costs little beside the server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

/// One kept-alive connection with a session of its own, at the last revision that both servers
/// speak.
pub(super) struct Connection {
    socket: BufReader<TcpStream>,
    head: String,
    last_id: u64,
}

impl Connection {
    pub(super) fn open(url: &str, token: &str) -> Result<Self> {
        let address = url.split('/').nth(2).context("not a URL")?;
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(120)))?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\
             content-type: application/json\r\naccept: application/json, text/event-stream\r\n\
             mcp-protocol-version: 2025-11-25\r\n"
        );
        let mut connection = Self { socket: BufReader::new(socket), head, last_id: 0 };
        let client = json!({"name": "bench", "version": "0"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let opening = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let (head, _) = connection.post(&opening.to_string())?;
        let session = header(&head, "mcp-session-id").context("the server opened no session")?;
        connection.head += &format!("mcp-session-id: {session}\r\n");
        connection.post(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)?;
        Ok(connection)
    }

    /// The answer to a call of `tool`, which must succeed.
    pub(super) fn call(&mut self, tool: &str) -> Result<String> {
        self.last_id += 1;
        let id = self.last_id;
        let params = format!(r#"{{"name":"{tool}","arguments":{{}}}}"#);
        let call =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
        let (_, answer) = self.post(&call)?;
        ensure!(answer.contains(r#""isError":false"#), "the call failed: {answer}");
        Ok(answer)
    }

    /// The response's head and body.
    fn post(&mut self, body: &str) -> Result<(String, String)> {
        let request = format!("{}content-length: {}\r\n\r\n{body}", self.head, body.len());
        self.socket.get_mut().write_all(request.as_bytes())?;
        let mut head = String::new();
        let mut body = String::new();
        while self.socket.read_line(&mut head)? > 2 {}
        head.make_ascii_lowercase();
        ensure!(head.starts_with("http/1.1 20"), "the server answered: {head}");
        if let Some(length) = header(&head, "content-length") {
            (&mut self.socket).take(length.parse()?).read_to_string(&mut body)?;
            return Ok((head, body));
        }
        loop {
            let mut line = String::new();
            self.socket.read_line(&mut line)?;
            let length = u64::from_str_radix(line.trim(), 16)?;
            (&mut self.socket).take(length).read_to_string(&mut body)?;
            self.socket.read_line(&mut line)?;
            if length == 0 {
                return Ok((head, body));
            }
        }
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}
