//! The server's guarantees, checked over bare sockets.
#![expect(clippy::unwrap_used, reason = "the helpers of tests")]

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use hawser_http::{
    BodyError, BodyLimits, Hooks, Hosts, Options, Origins, Policy, Rejection, Server, Shutdown,
    read_body,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

const LIMITS: BodyLimits = BodyLimits { max_bytes: 1000, timeout: Duration::from_secs(600) };
/// More than the socket buffers hold, so that sending it ends only if the server reads it.
const LARGE: usize = 16 << 20;
const LOCAL: &str = "Host: localhost";

struct TestHooks;

impl Hooks for TestHooks {
    fn reject(&self, rejection: Rejection) -> Response {
        let status = match rejection {
            Rejection::TooManyConnections => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::FORBIDDEN,
        };
        (status, format!("{rejection:?}")).into_response()
    }

    fn is_unchecked(&self, method: &Method, path: &str) -> bool {
        method == Method::GET && path == "/health"
    }

    fn on_response(&self, response: &mut Response) {
        response.headers_mut().insert("x-seen", HeaderValue::from_static("yes"));
    }
}

struct Fixture {
    address: SocketAddr,
    shutdown: Shutdown,
    /// `/slow` adds a permit to `started`, and answers when it gets one from `release`.
    started: Arc<Semaphore>,
    release: Arc<Semaphore>,
    running: JoinHandle<()>,
}

impl Fixture {
    async fn start(options: Options) -> Self {
        let shutdown = Shutdown::default();
        let started = Arc::new(Semaphore::new(0));
        let release = Arc::new(Semaphore::new(0));
        let slow = {
            let (shutdown, started, release) = (shutdown.clone(), started.clone(), release.clone());
            async move || {
                let work = async move {
                    started.add_permits(1);
                    release.acquire().await.unwrap().forget();
                    "finished"
                };
                shutdown.spawn(work).await.unwrap()
            }
        };
        let echo = async |body: Body| {
            let body = read_body(body, LIMITS).await;
            body.map_err(|error| (StatusCode::PAYLOAD_TOO_LARGE, error.to_string()))
        };
        let router = Router::new()
            .route("/health", get("ok"))
            .route("/echo", post(echo))
            .route("/slow", get(slow))
            .route("/private", any(StatusCode::UNAUTHORIZED));
        let policy = Policy { hosts: Hosts::Localhost, origins: Origins::Loopback, public: None };
        let server = Server::new(router, policy, options, TestHooks, shutdown.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let running = tokio::spawn(server.run(vec![listener], std::future::pending()));
        Self { address, shutdown, started, release, running }
    }

    async fn connect(&self) -> Connection {
        Connection(BufReader::new(TcpStream::connect(self.address).await.unwrap()))
    }
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    async fn send_head(&mut self, line: &str, headers: &[&str]) {
        let head = format!("{line} HTTP/1.1\r\n{}\r\n\r\n", headers.join("\r\n"));
        self.0.write_all(head.as_bytes()).await.unwrap();
    }

    /// Sends the whole body before it reads anything, as most clients do.
    async fn post_chunked(&mut self, path: &str, headers: &[&str], length: usize) -> String {
        let headers = [headers, &["Transfer-Encoding: chunked"]].concat();
        self.send_head(&format!("POST {path}"), &headers).await;
        for chunk in "x".repeat(length).as_bytes().chunks(1 << 16) {
            let framed = [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat();
            self.0.write_all(&framed).await.unwrap();
        }
        self.0.write_all(b"0\r\n\r\n").await.unwrap();
        self.response().await
    }

    async fn get(&mut self, path: &str, headers: &[&str]) -> String {
        self.send_head(&format!("GET {path}"), headers).await;
        self.response().await
    }

    async fn response(&mut self) -> String {
        let mut text = String::new();
        while !text.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut text).await.unwrap(), 0, "closed after {text:?}");
        }
        let head = text.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        (&mut self.0).take(length.parse().unwrap()).read_to_string(&mut text).await.unwrap();
        text
    }

    async fn is_closed(&mut self) -> bool {
        self.0.read(&mut [0]).await.unwrap() == 0
    }
}

fn status(response: &str) -> &str {
    &response[9..12]
}

#[tokio::test]
async fn a_client_that_is_still_sending_gets_its_refusal_and_keeps_its_connection() {
    let fixture = Fixture::start(Options::default()).await;
    let mut connection = fixture.connect().await;
    for (path, headers, expected, ending) in [
        ("/echo", &["Host: example.com"][..], "403", "ForeignHost(\"example.com\")"),
        ("/echo", &[LOCAL, "Origin: https://example.com"], "403", "ForeignOrigin"),
        ("/echo", &[LOCAL], "413", "1000 bytes at most."),
        ("/private", &[LOCAL], "401", ""),
        ("/nowhere", &[LOCAL], "404", ""),
    ] {
        let response = connection.post_chunked(path, headers, LARGE).await;
        assert_eq!(status(&response), expected, "{response}");
        assert!(response.ends_with(ending) && response.contains("x-seen: yes"), "{response}");
    }
    let closing = ["Host: example.com", "Connection: close"];
    assert_eq!(status(&connection.post_chunked("/echo", &closing, LARGE).await), "403");
    assert!(connection.is_closed().await);
}

#[tokio::test]
async fn a_body_may_reach_the_limit_and_no_more() {
    let fixture = Fixture::start(Options::default()).await;
    let mut connection = fixture.connect().await;
    assert!(connection.post_chunked("/echo", &[LOCAL], 1000).await.ends_with(&"x".repeat(1000)));
    assert_eq!(status(&connection.post_chunked("/echo", &[LOCAL], 1001).await), "413");
}

#[tokio::test]
async fn a_length_that_is_too_large_is_refused_before_the_body_is_sent() {
    let fixture = Fixture::start(Options::default()).await;
    for extra in ["Accept: */*", "Expect: 100-continue"] {
        let mut connection = fixture.connect().await;
        connection.send_head("POST /echo", &[LOCAL, "Content-Length: 1001", extra]).await;
        assert_eq!(status(&connection.response().await), "413");
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_never_ends_times_out() {
    let body = Body::from_stream(futures_util::stream::pending::<std::io::Result<String>>());
    assert_eq!(read_body(body, LIMITS).await, Err(BodyError::TimedOut));
}

#[tokio::test]
async fn a_connection_past_the_limit_is_refused_and_closed() {
    let fixture = Fixture::start(Options { max_connections: Some(1), ..Options::default() }).await;
    let mut first = fixture.connect().await;
    let mut second = fixture.connect().await;
    assert_eq!(status(&second.post_chunked("/echo", &[LOCAL], LARGE).await), "503");
    assert!(second.is_closed().await);

    assert_eq!(status(&first.get("/health", &[LOCAL, "Connection: close"]).await), "200");
    assert!(first.is_closed().await);
    assert_eq!(status(&fixture.connect().await.get("/health", &[LOCAL]).await), "200");
}

#[tokio::test]
async fn only_an_accepted_origin_may_read_a_response() {
    let page = [LOCAL, "Origin: http://localhost:3000"];
    let mut connection = Fixture::start(Options::default()).await.connect().await;
    assert!(!connection.get("/health", &page).await.contains("allow-origin"));

    let fixture = Fixture::start(Options { cors: true, ..Options::default() }).await;
    let mut connection = fixture.connect().await;
    let response = connection.get("/health", &page).await;
    assert!(response.contains("access-control-allow-origin: http://localhost:3000"));
    let unchecked = connection.get("/health", &[LOCAL, "Origin: https://example.com"]).await;
    assert!(unchecked.ends_with("ok") && !unchecked.contains("allow-origin"), "{unchecked}");
}

#[tokio::test]
async fn a_client_of_bitcoind_may_half_close_and_match_headers_by_case() {
    let options = Options { half_close: true, title_case_headers: true, ..Options::default() };
    let fixture = Fixture::start(options).await;
    let mut connection = fixture.connect().await;
    connection.send_head("GET /slow", &[LOCAL]).await;
    connection.0.shutdown().await.unwrap();
    fixture.started.acquire().await.unwrap().forget();
    fixture.release.add_permits(1);
    let response = connection.response().await;
    assert!(response.contains("Content-Length: 8") && response.ends_with("finished"), "{response}");
}

#[tokio::test]
async fn shutdown_closes_idle_connections_and_answers_the_request_under_way() {
    let fixture = Fixture::start(Options::default()).await;
    let mut idle = fixture.connect().await;
    idle.get("/health", &[LOCAL]).await;
    let mut busy = fixture.connect().await;
    busy.send_head("GET /slow", &[LOCAL]).await;
    fixture.started.acquire().await.unwrap().forget();

    fixture.shutdown.token().cancel();
    assert!(idle.is_closed().await);
    assert!(!fixture.running.is_finished());
    fixture.release.add_permits(1);
    assert!(busy.response().await.ends_with("finished"));
    fixture.running.await.unwrap();
}
