//! `hawser serve --http`, spoken to over a bare socket so that any header can be wrong.

mod access;
mod oauth;
mod protocol;
mod team;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use hawser_testkit::hashlock::Fake;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{hawser, stateless};

const TEAM: &str = r#"
[[http.users]]
name = "ada"
token = "ada-token"
hashlock_token = "ada-hashlock"
[[http.users]]
name = "ben"
token = "ben-token"
[[http.users]]
name = "cy"
token = "cy-token"
read_only = true
hashlock_token = "cy-hashlock"
"#;

struct Server {
    home: TempDir,
    process: Child,
    address: String,
}

impl Server {
    fn start(line: &str, config: &str, variables: &[(&str, &str)]) -> Self {
        let home = tempdir().unwrap();
        std::fs::write(home.path().join("config.toml"), config).unwrap();
        let mut command = hawser(&home, &["serve", "--http", "127.0.0.1:0"]);
        command.args(line.split(' ')).envs(variables.iter().copied());
        command.stderr(std::fs::File::create(home.path().join("stderr")).unwrap());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let greeting = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let mut server = Self { home, process, address: String::new() };
        let greeting = greeting.unwrap_or_else(|| panic!("{}", server.log())).unwrap();
        server.address = greeting.split('/').nth(2).unwrap().to_owned();
        server
    }

    fn on_paper(config: &str) -> Self {
        Self::start("hashlock --paper --no-auth", config, &[])
    }

    /// With a credential of its own, on the fake's GraphQL.
    fn trading(fake: &Fake, line: &str, config: &str, more: &[(&str, &str)]) -> Self {
        let url = fake.graphql_url();
        let own = [("HASHLOCK_ENDPOINT", &*url), ("HASHLOCK_ACCESS_TOKEN", "the-servers-own")];
        Self::start(line, config, &[&own, more].concat())
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("stderr")).unwrap()
    }

    fn request(&self, line: &str) -> Request {
        let (address, headers) =
            (self.address.clone(), vec![("host".into(), self.address.clone())]);
        Request { address, line: line.to_owned(), headers, body: String::new() }
    }

    fn post(&self, body: impl ToString) -> Request {
        Request { body: body.to_string(), ..self.request("POST /mcp") }
            .with("content-type", "application/json")
            .with("accept", "application/json, text/event-stream")
    }

    fn stateless(&self, message: &Value) -> Request {
        self.post(message)
            .with("mcp-protocol-version", "2026-07-28")
            .with("mcp-method", message["method"].as_str().unwrap())
            .with("mcp-name", message["params"]["name"].as_str().unwrap_or("none"))
    }

    fn call(&self, tool: &str, arguments: Value) -> Request {
        self.stateless(&stateless("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    /// The id of a new session whose client shows forms.
    fn open_session(&self, token: &str) -> String {
        let params = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"elicitation": {}},
            "clientInfo": {"name": "test", "version": "1"},
        });
        self.post(legacy("initialize", params)).by(token).send().header("mcp-session-id")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
        drop(hawser(&self.home, &["lab", "stop"]).output());
    }
}

fn legacy(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn order() -> Value {
    json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"})
}

#[derive(Clone)]
struct Request {
    address: String,
    line: String,
    headers: Vec<(String, String)>,
    body: String,
}

impl Request {
    /// Replaces a header. An empty value removes it.
    fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(known, _)| known != name);
        self.headers.extend((!value.is_empty()).then(|| (name.into(), value.into())));
        self
    }

    fn by(self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// Returns when the response's headers have come.
    fn send(self) -> Response {
        let Self { address, line, headers, body } = self;
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let framing = format!("connection: close\r\ncontent-length: {}", body.len());
        let mut socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        socket
            .write_all(format!("{line} HTTP/1.1\r\n{headers}{framing}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut rest = BufReader::new(socket);
        let head: Vec<_> =
            (&mut rest).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        Response { status: head[0][9..12].parse().unwrap(), head, rest }
    }

    /// The structured result of a call, or its error's envelope.
    fn outcome(self) -> Value {
        let answer = self.send().next();
        let text =
            answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"));
        serde_json::from_str(text).unwrap_or_else(|_| text.into())
    }
}

struct Response {
    status: u16,
    head: Vec<String>,
    rest: BufReader<TcpStream>,
}

impl Response {
    fn header(&self, name: &str) -> String {
        let value = self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_default().to_owned()
    }

    fn text(&mut self) -> String {
        let mut text = String::new();
        self.rest.read_to_string(&mut text).unwrap();
        text
    }

    /// The body, or the stream's next message.
    fn next(&mut self) -> Value {
        if self.header("content-type") == "application/json" {
            return serde_json::from_str(&self.text()).unwrap();
        }
        let data =
            (&mut self.rest).lines().map(Result::unwrap).find(|line| line.starts_with("data: "));
        serde_json::from_str(&data.unwrap()[6..]).unwrap()
    }
}
