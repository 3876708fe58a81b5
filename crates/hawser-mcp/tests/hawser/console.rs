//! The console's server, spoken to over a bare socket so that any header can be wrong.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::hawser;

pub(crate) struct Console {
    pub(crate) home: TempDir,
    process: Child,
    address: String,
    token: String,
}

impl Console {
    pub(crate) fn start() -> Self {
        Self::with_variables(&[])
    }

    pub(crate) fn with_variables(variables: &[(&str, String)]) -> Self {
        let home = tempdir().unwrap();
        let mut command = hawser(&home, &["console"]);
        command.envs(variables.iter().cloned());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let greeting = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let greeting = greeting.unwrap().unwrap();
        let [address, token] = [2, 3].map(|part| greeting.split('/').nth(part).unwrap().to_owned());
        Self { home, process, address, token }
    }

    fn send(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let framing = format!("connection: close\r\ncontent-length: {}", body.len());
        let request = format!("{line} HTTP/1.1\r\n{headers}\r\n{framing}\r\n\r\n{body}");
        socket.write_all(request.as_bytes()).unwrap();
        socket
    }

    fn exchange(&self, line: &str, headers: &str, body: &str) -> String {
        let mut response = String::new();
        self.send(line, headers, body).read_to_string(&mut response).unwrap();
        response
    }

    fn host(&self) -> String {
        format!("host: {}", self.address)
    }

    pub(crate) fn ask(&self, action: &str, body: Value) -> Value {
        let line = format!("POST /{}/api/{action}", self.token);
        let response = self.exchange(&line, &self.host(), &body.to_string());
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    pub(crate) fn run(&self, line: &str) -> std::process::Output {
        hawser(&self.home, &line.split(' ').collect::<Vec<_>>()).output().unwrap()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait(), self.run("lab stop")));
    }
}

#[test]
fn only_the_token_on_loopback_from_the_pages_own_origin_gets_in() {
    let console = Console::start();
    let (token, own) = (&*console.token, console.host());
    let from = |origin: &str| format!("{own}\r\norigin: {origin}");
    for (prefix, headers, status) in [
        ("", own.clone(), "401"),
        (&token[1..], own.clone(), "401"),
        (&format!("{token}0"), own.clone(), "401"),
        (token, "host: rebound.example".into(), "403"),
        (token, "host: localhost:1@rebound.example".into(), "403"),
        (token, "accept: */*".into(), "403"),
        (token, from("https://other.example"), "403"),
        (token, from("http://127.0.0.1:1"), "403"),
        (token, from("null"), "403"),
        (token, from(&format!("http://{}", console.address)), "200"),
        (token, "host: localhost:8000\r\norigin: http://localhost:8000".into(), "200"),
    ] {
        for (method, path) in [("GET", ""), ("GET", "main.js"), ("POST", "api/waiting")] {
            let response = console.exchange(&format!("{method} /{prefix}/{path}"), &headers, "");
            assert_eq!(&response[9..12], status, "{prefix}/{path} with {headers}");
            assert!(response.contains("content-security-policy: default-src 'none';"));
            assert!(!response.contains(token));
        }
    }
    assert_eq!(&console.exchange(&format!("GET /{token}/api/decide"), &own, "")[9..12], "405");
    assert_eq!(&console.exchange(&format!("GET /{token}/../config.toml"), &own, "")[9..12], "404");
    assert_eq!(&console.exchange(&format!("POST /{token}/main.js"), &own, "")[9..12], "405");
    let redirect = console.exchange(&format!("GET /{token}"), &own, "");
    assert!(redirect.contains(" 303 ") && redirect.contains(&format!("location: /{token}/\r\n")));
    let long_body = " ".repeat(16 << 20);
    assert_eq!(&console.exchange("POST /wrong/api/call", &own, &long_body)[9..12], "401");
}

#[test]
fn the_page_calls_the_labs_tools_through_the_argument_check_and_no_others() {
    let console = Console::start();
    let call = |tool, arguments| console.ask("call", json!({"tool": tool, "arguments": arguments}));
    assert_eq!(call("create_network", json!({"nam": "a"}))["error"]["code"], "VALIDATION_ERROR");
    assert_eq!(call("create_rfq", json!({}))["error"]["code"], "NOT_FOUND");
    assert_eq!(console.ask("decide", json!({"id": "a-1"}))["error"]["code"], "VALIDATION_ERROR");
    assert_eq!(call("create_network", json!({"name": "<a>"}))["result"]["network"]["id"], 1);

    assert_eq!(call("list_blocks", json!({"networkId": 1}))["result"]["blocks"], json!([]));

    let drawn = |line| String::from_utf8(console.run(line).stdout).unwrap();
    assert!(drawn("lab graph <a>").contains("<title>&lt;a&gt;</title>"));
    assert!(drawn("lab graph 1 --mermaid").starts_with("flowchart LR\n"));
    assert_eq!(console.run("lab graph absent").status.code(), Some(1));
    call("create_network", json!({"name": "<a>"}));
    assert!(String::from_utf8(console.run("lab graph <a>").stderr).unwrap().contains("[1,2]"));
}

#[test]
fn a_call_for_a_running_lab_starts_none() {
    let console = Console::start();
    let list = || console.ask("call", json!({"tool": "list_networks", "ifRunning": true}));
    assert_eq!(list()["error"]["details"]["isStopped"], true);
    assert_eq!(console.run("lab status").stdout, b"The lab is not running.\n");
    console.ask("call", json!({"tool": "list_networks"}));
    assert_eq!(list()["result"]["networks"], json!([]));
}

#[test]
fn an_uploaded_file_cannot_name_a_path() {
    let console = Console::start();
    for name in ["..", "../up.zip", "/tmp/up.zip", ""] {
        let query = format!("%7B%22fileName%22:%22{name}%22,%22arguments%22:%7B%7D%7D");
        let answer = console.ask(&format!("import?{query}"), json!({}));
        assert_eq!(answer["error"]["message"], "That is not a file's name.", "{name}");
    }
}

#[test]
fn the_event_stream_follows_the_lab_and_neither_starts_it_nor_holds_up_its_stop() {
    let console = Console::start();
    let stream = console.send(&format!("GET /{}/api/news", console.token), &console.host(), "");
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut expect_event =
        |word: &str| assert!(lines.any(|line| line == format!("data: \"{word}\"")));
    expect_event("stopped");
    assert!(console.run("lab start").status.success());
    expect_event("changed");
    assert!(console.run("call lab create_network name=a").status.success());
    expect_event("changed");
    assert!(console.run("lab stop").status.success());
    expect_event("stopped");
    assert_eq!(console.run("lab status").stdout, b"The lab is not running.\n");
}
