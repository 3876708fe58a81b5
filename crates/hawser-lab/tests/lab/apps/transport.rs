//! gRPC, REST and WebSockets themselves, with good requests and bad.

use axum::body::Body;
use axum::http::Request;
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{WebSocketStream, client_async};

use super::client::frame;
use super::*;

const GET_INFO: &str = "lnrpc.Lightning/GetInfo";

async fn alice() -> (Bench, App) {
    let bench = Bench::started(1, 1).await;
    let alice = App::open(&bench, "alice").await;
    (bench, alice)
}

#[tokio::test]
async fn a_node_describes_itself_alike_over_grpc_and_rest() {
    let bench = Bench::line().await;
    bench.on_node("stop_node", "carol").await;
    let bob = App::open(&bench, "bob").await;
    let info = bob.get("/v1/getinfo").await;
    assert_eq!(info, bob.grpc(GET_INFO, json!({})).await.unwrap());
    let counts =
        ["num_active_channels", "num_inactive_channels", "num_pending_channels", "num_peers"];
    assert_eq!(counts.map(|name| info[name].as_u64().unwrap()), [1, 1, 0, 1]);
    assert_eq!(info["block_height"], bench.height().await);
    assert!(info["best_header_timestamp"].is_string());
    assert_eq!(info["chains"], json!([{"chain": "bitcoin", "network": "regtest"}]));
    assert_eq!(
        info["features"]["14"],
        json!({"name": "payment-addr", "is_required": true, "is_known": true})
    );
    let version = bob.get("/v2/versioner/version").await;
    let commit = format!("hawser-v{}", env!("CARGO_PKG_VERSION"));
    assert_eq!(info["version"], format!("0.20.0-beta commit={commit}"));
    assert_eq!((&version["app_minor"], &version["commit"]), (&json!(20), &json!(commit)));
}

#[tokio::test]
async fn what_is_not_served_says_to_use_a_real_lnd() {
    let (_bench, alice) = alice().await;
    let mut answers = alice.send_grpc("lnrpc.Lightning/BakeMacaroon", frame(&[])).await;
    let failure = answers.next().await.unwrap().unwrap_err();
    failure.assert_is(12, "the method lnrpc.Lightning/BakeMacaroon. Use a real LND");
    for (verb, path) in
        [("POST", "/v1/macaroon"), ("POST", "/v1/getinfo"), ("GET", "/v1/getinfo/x")]
    {
        let failure = alice.rest(verb, path, Value::Null).await.unwrap_err();
        failure.assert_is(12, &format!("the route {verb} {path}. Use a real LND"));
        assert_eq!(
            alice.send_rest(alice.rest_request(verb, path, &Value::Null)).await.status(),
            501
        );
    }
}

#[tokio::test]
async fn an_undeclared_field_is_refused_unless_it_is_zero() {
    let (_bench, alice) = alice().await;
    let first = async |message: &[u8]| {
        alice.send_grpc(GET_INFO, frame(message)).await.next().await.unwrap()
    };
    // Field 7 as a number, then field 20 as bytes.
    first(&[0x38, 1]).await.unwrap_err().assert_is(12, "field 7 of Empty. Use a real LND");
    first(&[0xa2, 0x01, 1, 0]).await.unwrap_err().assert_is(12, "field 20 of Empty");
    assert!(first(&[0x38, 0, 0xa2, 0x01, 0]).await.is_ok());
    let failure = alice.rest("GET", "/v1/getinfo?verbose=true", Value::Null).await.unwrap_err();
    failure.assert_is(12, "the field verbose of Empty");
    assert_eq!(alice.get("/v1/getinfo?verbose=false&limit=0").await["alias"], "alice");
}

#[tokio::test]
async fn bad_requests_get_errors_and_the_node_serves_on() {
    let (_bench, alice) = alice().await;
    let longer_than_sent = [0, 0, 0, 0, 9, 1].to_vec();
    let compressed = [1, 0, 0, 0, 0].to_vec();
    for (body, code) in [
        (frame(&[0xff]), 13),
        (Vec::new(), 13),
        (longer_than_sent, 13),
        (compressed, 13),
        (frame(&vec![0; 5 << 20]), 8),
    ] {
        let failure = alice.send_grpc(GET_INFO, body).await.next().await.unwrap().unwrap_err();
        assert_eq!(failure.code, code, "{failure:?}");
    }
    for port in ["grpc", "rest"] {
        let address = format!("127.0.0.1:{}", alice.node["ports"][port]);
        let mut plain = TcpStream::connect(address).await.unwrap();
        plain.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        let mut answer = Vec::new();
        plain.read_to_end(&mut answer).await.ok();
        assert_eq!(answer.first(), Some(&21), "a TLS alert");
        let mut secured = alice.connect(port).await;
        secured.write_all(&[0xff; 64]).await.unwrap();
        secured.read_to_end(&mut Vec::new()).await.ok();
    }
    assert_eq!(alice.grpc(GET_INFO, json!({})).await.unwrap()["alias"], "alice");
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused() {
    let (_bench, alice) = alice().await;
    for (header, value) in [("host", "example.com"), ("origin", "https://example.com")] {
        let mut request = alice.rest_request("GET", "/v1/state", &Value::Null);
        request.headers_mut().insert(header, value.parse().unwrap());
        assert_eq!(alice.send_rest(request).await.status(), 403);
    }
    let request = Request::post("https://example.com/lnrpc.State/GetState");
    let response = alice.send_http2(request.body(Body::from(frame(&[]))).unwrap()).await;
    assert_eq!(response.headers()["grpc-status"], "7");
}

pub(super) async fn websocket(app: &App, target: &str) -> WebSocketStream<TlsStream<TcpStream>> {
    let mut request = format!("wss://localhost{target}").into_client_request().unwrap();
    if let Some(macaroon) = &app.macaroon {
        request.headers_mut().insert("Grpc-Metadata-Macaroon", macaroon.parse().unwrap());
    }
    client_async(request, app.connect("rest").await).await.unwrap().0
}

pub(super) async fn next_json(socket: &mut WebSocketStream<TlsStream<TcpStream>>) -> Value {
    serde_json::from_slice(&socket.next().await.unwrap().unwrap().into_data()).unwrap()
}

#[tokio::test]
async fn a_websocket_carries_a_call_and_closes_with_its_port() {
    let (bench, mut alice) = alice().await;
    let mut unary = websocket(&alice, "/v1/getinfo?method=GET").await;
    assert_eq!(next_json(&mut unary).await["alias"], "alice");
    assert!(unary.next().await.unwrap().unwrap().is_close());

    alice.macaroon = None;
    let refusal = next_json(&mut websocket(&alice, "/v1/getinfo").await).await;
    assert_eq!(refusal["message"], "expected 1 macaroon, got 0");

    let mut states = websocket(&alice, "/v1/state/subscribe").await;
    assert_eq!(next_json(&mut states).await, json!({"result": {"state": "SERVER_ACTIVE"}}));
    states.send(Message::Ping("here?".into())).await.unwrap();
    assert!(states.next().await.unwrap().unwrap().is_pong());
    bench.on_node("close_ports", "alice").await;
    assert!(states.next().await.is_none_or(|message| message.is_err()));
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_holds_up_nobody_and_misses_nothing() {
    let bench = Bench::line().await;
    let bob = App::open(&bench, "bob").await;
    let mut unread = bob.grpc_stream("lnrpc.Lightning/SubscribeInvoices", json!({})).await;
    // Many times what the client's window lets the server send.
    let count = 4 * client::WINDOW_BYTES / 600;
    for _ in 0..count {
        bob.post("/v1/invoices", json!({"value": 1, "memo": "m".repeat(600)})).await;
    }
    assert_eq!(bench.pay("alice", "carol", 1_000).await["status"], "succeeded");
    for index in 1..=count {
        assert_eq!(unread.ok().await["add_index"], index.to_string());
    }
}

#[tokio::test]
async fn a_body_that_never_comes_is_timed_out() {
    let (_bench, alice) = alice().await;
    let mut stream = alice.connect("rest").await;
    let head = format!(
        "POST /v1/invoices HTTP/1.1\r\nHost: localhost\r\nGrpc-Metadata-Macaroon: {}\r\n\
         Expect: 100-continue\r\nContent-Length: 9\r\nConnection: close\r\n\r\n",
        alice.macaroon.as_ref().unwrap()
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut go_on = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
    stream.read_exact(&mut go_on).await.unwrap();
    tokio::time::pause();
    let mut status_line = [0; "HTTP/1.1 504".len()];
    stream.read_exact(&mut status_line).await.unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 504");
}
