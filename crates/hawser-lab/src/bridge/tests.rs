use hawser_core::{ErrorCode, Naming, Selection};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::{Backend, Lab, service};

const EXECUTE: &str = "POST /api/mcp/execute";
const LOCAL: &str = "Host: localhost";
const JSON: &str = "Content-Type: application/json";
const CREATE: &str = r#"{"tool": "create_network", "arguments": {"name": "one"}}"#;

struct Fixture {
    bridge: Bridge,
    catalogue: Arc<Catalogue>,
    _home: TempDir,
}

struct Response {
    status: u16,
    head: String,
    body: Value,
}

impl Fixture {
    async fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let tools = vec![service(Backend::Here(Lab::open(home.path()).unwrap()))];
        let catalogue = Catalogue::new(tools, Naming::Bare, &Selection::default()).unwrap();
        let catalogue = Arc::new(catalogue);
        Self { bridge: Bridge::open(0, catalogue.clone()).await.unwrap(), catalogue, _home: home }
    }

    async fn connect(&self) -> TcpStream {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.bridge.port())).await.unwrap()
    }

    /// Sends the body in chunks, as Polar's stdio server does.
    async fn send(&self, line: &str, headers: &[&str], body: &str) -> Response {
        let mut request = format!("{line} HTTP/1.1\r\n{}\r\n", headers.join("\r\n"));
        request += "Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
        for chunk in body.as_bytes().chunks(4000) {
            request += &format!("{:x}\r\n{}\r\n", chunk.len(), str::from_utf8(chunk).unwrap());
        }
        request += "0\r\n\r\n";
        let mut stream = self.connect().await;
        let mut answer = String::new();
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let body = if body.is_empty() { Value::Null } else { body.parse().unwrap() };
        Response { status: head[9..12].parse().unwrap(), head: head.to_owned(), body }
    }

    async fn execute(&self, body: &str) -> (u16, Value) {
        let answer = self.send(EXECUTE, &[LOCAL, JSON], body).await;
        (answer.status, answer.body)
    }

    async fn networks(&self) -> usize {
        let (_, result) = self.execute(r#"{"tool": "list_networks"}"#).await;
        result["networks"].as_array().unwrap().len()
    }
}

#[tokio::test]
async fn the_routes_answer_as_polars_do() {
    let fixture = Fixture::new().await;
    let not_found = json!({"error": "Not found"});
    for (line, status, body) in [
        ("GET /health", 200, json!({"status": "ok", "service": "polar-mcp-bridge"})),
        ("OPTIONS /anything", 200, Value::Null),
        ("GET /api/mcp/execute", 404, not_found.clone()),
        ("POST /health", 404, not_found.clone()),
        ("HEAD /health", 404, Value::Null),
        ("OPTIONS /api/mcp/execute", 200, Value::Null),
        ("GET /", 404, not_found),
        (EXECUTE, 400, json!({"error": "Missing tool name"})),
    ] {
        let answer = fixture.send(line, &[LOCAL], "").await;
        assert_eq!((answer.status, answer.body), (status, body), "{line}");
        assert!(answer.head.contains("access-control-allow-methods: GET, POST, OPTIONS"));
        assert!(answer.head.contains("access-control-allow-headers: Content-Type"));
        assert!(answer.head.contains("content-type: application/json"));
    }
    let listed = fixture.send("GET /api/mcp/tools", &[LOCAL], "").await.body;
    assert_eq!(listed["tools"][0]["name"], "list_networks");
    assert_eq!(listed["tools"][0]["inputSchema"]["type"], "object");
    let (status, created) = fixture.execute(CREATE).await;
    assert_eq!((status, &created["network"]["id"]), (200, &json!(1)));
}

#[tokio::test]
async fn a_faulty_call_gets_polars_status_and_its_cause() {
    let fixture = Fixture::new().await;
    for (body, status, start) in [
        ("{}", 400, "Missing tool name"),
        ("[1]", 400, "Missing tool name"),
        (r#"{"tool": ""}"#, 400, "Missing tool name"),
        ("{", 500, "The body is not JSON"),
        (r#"{"tool": "fly"}"#, 500, "Unknown tool: fly"),
        (r#"{"tool": "start_network", "arguments": {}}"#, 500, "Invalid arguments"),
        (r#"{"tool": "start_network", "arguments": {"networkId": 9}}"#, 500, "Unknown network 9"),
    ] {
        let answer = fixture.execute(body).await;
        assert_eq!(answer.0, status, "{body}");
        assert!(answer.1["error"].as_str().unwrap().starts_with(start), "{answer:?}");
    }
}

#[tokio::test]
async fn a_body_may_be_one_mebibyte_and_no_more() {
    let fixture = Fixture::new().await;
    let padded = |length: usize| CREATE.to_owned() + &" ".repeat(length - CREATE.len());
    assert_eq!(fixture.execute(&padded(1_048_576)).await.0, 200);
    for length in [1_048_577, 5_000_000] {
        let refusal = json!({"error": "Request body too large"});
        assert_eq!(fixture.execute(&padded(length)).await, (500, refusal));
    }
    assert_eq!(fixture.networks().await, 1);
}

#[tokio::test]
async fn what_a_foreign_page_can_send_runs_nothing() {
    let fixture = Fixture::new().await;
    for (headers, status) in [
        (&[LOCAL, JSON, "Origin: https://example.com"][..], 403),
        (&[LOCAL, JSON, "Origin: http://localhost.example.com"], 403),
        (&[LOCAL, JSON, "Origin: null"], 403),
        (&["Host: example.com", JSON], 403),
        (&["Host: localhost:80@example.com", JSON], 403),
        (&[JSON], 403),
        (&[LOCAL, "Content-Type: text/plain"], 415),
        (&[LOCAL], 415),
    ] {
        let answer = fixture.send(EXECUTE, headers, CREATE).await;
        assert_eq!(answer.status, status, "{headers:?}");
        assert!(!answer.head.contains("allow-origin"));
    }
    assert_eq!(fixture.networks().await, 0);

    let kind = "Content-Type: Application/JSON; charset=utf-8";
    let page = ["Host: [::1]:8", kind, "Origin: http://localhost:3000"];
    let answer = fixture.send(EXECUTE, &page, CREATE).await;
    assert_eq!(answer.status, 200);
    assert!(answer.head.contains("access-control-allow-origin: http://localhost:3000"));
}

#[tokio::test]
async fn a_foreign_client_can_finish_a_long_body_and_read_its_refusal() {
    let fixture = Fixture::new().await;
    let body = " ".repeat(16 << 20);
    for (headers, error) in [
        (&["Host: example.com"][..], "The Host must be localhost"),
        (&[LOCAL, "Origin: https://example.com"], "The Origin must be http://localhost"),
    ] {
        let answer = fixture.send(EXECUTE, headers, &body).await;
        assert_eq!((answer.status, answer.body), (403, json!({ "error": error })));
    }
}

#[tokio::test]
async fn a_taken_port_is_refused_on_either_address() {
    let catalogue = Fixture::new().await.catalogue;
    let others = [TcpListener::bind("127.0.0.1:0").await, TcpListener::bind("[::1]:0").await];
    for other in others.iter().flatten() {
        let port = other.local_addr().unwrap().port();
        let error = Bridge::open(port, catalogue.clone()).await.err().unwrap();
        assert_eq!(error.code, ErrorCode::InvalidState);
        assert!(error.message.contains(&format!("port {port}: another program")));
    }
}

#[tokio::test]
async fn a_stalled_client_does_not_keep_the_bridge_open() {
    let fixture = Fixture::new().await;
    let mut stalled = fixture.connect().await;
    let head = format!("{EXECUTE} HTTP/1.1\r\n{LOCAL}\r\nExpect: 100-continue\r\n");
    stalled.write_all(format!("{head}Content-Length: 9\r\n\r\n").as_bytes()).await.unwrap();
    // The start of "100 Continue", which shows that the body is being waited for.
    stalled.read_u8().await.unwrap();
    fixture.bridge.close().await;
    let mut answer = String::new();
    stalled.read_to_string(&mut answer).await.unwrap();
    assert!(answer.ends_with(r#"{"error":"The bridge is closing"}"#), "{answer}");
}
