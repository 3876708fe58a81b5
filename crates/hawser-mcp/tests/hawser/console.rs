//! The console's server, spoken to over a bare socket so that any header can be wrong.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use hawser_testkit::hashlock::{Fake, Fault};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{hawser, json_of};

struct Console {
    home: TempDir,
    process: Child,
    address: String,
    token: String,
}

impl Console {
    fn start() -> Self {
        let home = tempdir().unwrap();
        let mut command = hawser(&home, &["console"]);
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

    fn ask(&self, action: &str, body: Value) -> Value {
        let line = format!("POST /{}/api/{action}", self.token);
        let response = self.exchange(&line, &self.host(), &body.to_string());
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn run(&self, line: &str) -> std::process::Output {
        hawser(&self.home, &line.split(' ').collect::<Vec<_>>()).output().unwrap()
    }

    fn order(&self, fake: &Fake, approval: &str, code: i32) -> Value {
        let line =
            "call hashlock create_rfq side=SELL amount=2 baseToken=ETH quoteToken=USDC --json";
        let mut command = hawser(&self.home, &line.split(' ').collect::<Vec<_>>());
        command
            .env("HASHLOCK_ENDPOINT", fake.graphql_url())
            .env("HASHLOCK_ACCESS_TOKEN", "example");
        command.env("HAWSER_APPROVAL", approval);
        json_of(command, code)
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

#[test]
fn a_deal_is_shown_with_its_share_of_the_limit_and_an_approval_can_be_withdrawn() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    let limits = "[hashlock.limits]\nETH = { per_day = '5' }";
    std::fs::write(console.home.path().join("config.toml"), limits).unwrap();
    let id = console.order(&fake, "outside", 1)["error"]["details"]["approval_id"].take();
    let deal = &console.ask("waiting", json!({}))["result"]["approvals"][0];
    assert_eq!(
        deal["limit_shares"],
        json!([{"token": "ETH", "used": "2", "limit": "5", "is_over": false}])
    );
    assert!(deal["id"] == id && deal.get("ticket").is_none(), "{deal}");
    for (approved, decision) in [(true, "approved"), (false, "denied")] {
        let decided = console.ask("decide", json!({"id": id, "approved": approved}));
        assert_eq!(decided["result"]["decision"], decision);
    }
    assert_eq!(console.order(&fake, "outside", 1)["error"]["code"], "APPROVAL_DENIED");
    assert_eq!(fake.orders(), 0);
}

#[test]
fn a_waiting_deals_share_follows_the_day_and_one_that_no_longer_fits_is_marked() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    let limit = |most: &str| {
        let limits = format!("[hashlock.limits]\nETH = {{ per_day = '{most}' }}");
        std::fs::write(console.home.path().join("config.toml"), limits).unwrap();
    };
    let shown = |words: &str, fits: bool| {
        let deal = console.ask("waiting", json!({}))["result"]["approvals"][0].take();
        assert_eq!([&deal["limit_use"], &deal["fits"]], [&json!([words]), &json!(fits)]);
        assert!(String::from_utf8(console.run("approvals").stdout).unwrap().contains(words));
    };
    limit("5");
    let id = console.order(&fake, "outside", 1)["error"]["details"]["approval_id"].take();
    shown("With it, 2 of the daily limit of 5 ETH is used.", true);
    console.order(&fake, "off", 0);
    shown("With it, 4 of the daily limit of 5 ETH is used.", true);
    console.order(&fake, "off", 0);
    shown("It no longer fits: it would make 6 ETH, over the daily limit of 5.", false);
    limit("6");
    console.order(&fake, "outside", 1);
    shown("With it, 6 of the daily limit of 6 ETH is used.", true);
    console.order(&fake, "off", 0);

    #[cfg(unix)]
    {
        let approve = hawser(&console.home, &["approve", id.as_str().unwrap()]);
        let (_, screen) = crate::terminal::typing(approve, "yes\n");
        let before = screen.split_once("Approve this deal?").unwrap().0;
        assert!(before.contains("it would make 8 ETH"), "{screen}");
    }
    assert_eq!(console.ask("decide", json!({"id": id, "approved": true}))["result"]["fits"], false);
    assert_eq!(console.order(&fake, "outside", 1)["error"]["code"], "LIMIT_EXCEEDED");
    assert_eq!(fake.orders(), 3);
}

#[test]
fn an_unknown_outcome_waits_until_it_is_settled_and_the_log_is_filtered() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    fake.fail_writes([Fault::DropBefore]);
    let id = console.order(&fake, "off", 1)["error"]["details"]["write_id"].take();
    let unknown = || console.ask("waiting", json!({}))["result"]["unknown_outcomes"].take();
    assert_eq!(unknown()[0]["id"], id);
    console.ask("settle", json!({"id": id, "happened": false}));
    assert_eq!(unknown(), json!([]));
    console.order(&fake, "off", 0);
    assert_eq!(console.ask("tools", json!({}))["result"]["tools"], json!(["create_rfq"]));
    for (filter, count, has_more) in [
        (json!({"limit": 9, "service": "hashlock", "tool": "create_rfq"}), 2, false),
        (json!({"limit": 9, "outcome": "failed"}), 1, false),
        (json!({"limit": 9, "service": "huly"}), 0, false),
        (json!({"limit": 1}), 1, true),
    ] {
        let page = &console.ask("log", filter)["result"];
        assert_eq!(
            (page["writes"].as_array().unwrap().len(), &page["has_more"]),
            (count, &json!(has_more))
        );
    }
}
