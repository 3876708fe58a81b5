//! A small client of LND's API, over REST and over gRPC. Both take and give REST's JSON.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Request, Response};
use futures_util::stream::{self, BoxStream, StreamExt};
use hawser_core::http::{ClientConfig, Http, HttpSettings};
use hawser_ports::LndMethod;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, SerializeOptions};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::*;

/// How much a server may send on a gRPC stream that is not being read.
pub(super) const WINDOW_BYTES: u32 = 4_096;

static METHODS: LazyLock<Vec<LndMethod>> = LazyLock::new(|| hawser_ports::lnd_methods().unwrap());

/// A call's error: its gRPC code and its message.
#[derive(Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) code: u64,
    pub(crate) message: String,
}

impl Failure {
    fn of_json(error: &Value) -> Self {
        let message = error["message"].as_str().unwrap().to_owned();
        Self { code: error["code"].as_u64().unwrap(), message }
    }

    fn of_trailers(trailers: &HeaderMap) -> Option<Self> {
        let status = tonic::Status::from_header_map(trailers)?;
        let failure = Self { code: status.code() as u64, message: status.message().to_owned() };
        (failure.code != 0).then_some(failure)
    }

    #[track_caller]
    pub(crate) fn assert_is(&self, code: u64, words: &str) {
        assert!(self.code == code && self.message.contains(words), "{self:?}");
    }
}

/// A stream of responses.
pub(crate) struct Responses(pub(crate) BoxStream<'static, Result<Value, Failure>>);

impl Responses {
    /// The next response, or `None` at the end. It panics if nothing comes.
    pub(crate) async fn next(&mut self) -> Option<Result<Value, Failure>> {
        tokio::time::timeout(Duration::from_secs(60), self.0.next()).await.expect("nothing came")
    }

    /// The next response, which must be no error.
    pub(crate) async fn ok(&mut self) -> Value {
        self.next().await.expect("the stream ended").unwrap()
    }
}

/// An app's access to one node.
#[derive(Clone)]
pub(crate) struct App {
    /// The node's record.
    pub(crate) node: Value,
    /// In hex. The admin macaroon at first.
    pub(crate) macaroon: Option<String>,
    tls: Arc<ClientConfig>,
}

impl App {
    /// Opens the ports of a node of network 1.
    pub(crate) async fn open(bench: &Bench, name: &str) -> Self {
        Self::of(bench.on_node("open_ports", name).await["node"].take()).await
    }

    /// Uses the record of a built-in node or of a real LND.
    pub(crate) async fn of(node: Value) -> Self {
        let certificate = node["paths"]["tlsCert"].as_str().unwrap().into();
        let tls = Http::pinned_to(certificate, HttpSettings::default()).tls().await.unwrap();
        Self { node, macaroon: None, tls }.with_macaroon("adminMacaroon")
    }

    /// The same app with the macaroon under this key of the record's `paths`.
    pub(crate) fn with_macaroon(&self, key: &str) -> Self {
        let macaroon = std::fs::read(self.node["paths"][key].as_str().unwrap()).unwrap();
        Self { macaroon: Some(hex::encode(macaroon)), ..self.clone() }
    }

    pub(crate) async fn get(&self, target: &str) -> Value {
        self.rest("GET", target, Value::Null).await.unwrap()
    }

    pub(crate) async fn post(&self, target: &str, body: Value) -> Value {
        self.rest("POST", target, body).await.unwrap()
    }

    /// A REST call that is no stream. A `null` body is not sent.
    pub(crate) async fn rest(
        &self,
        verb: &str,
        target: &str,
        body: Value,
    ) -> Result<Value, Failure> {
        let response = self.send_rest(self.rest_request(verb, target, &body)).await;
        let is_success = response.status().is_success();
        let json = serde_json::from_slice(&response.collect().await.unwrap().to_bytes()).unwrap();
        if is_success { Ok(json) } else { Err(Failure::of_json(&json)) }
    }

    /// A REST stream. A built-in node has subscribed by the time that this returns.
    pub(crate) async fn rest_stream(&self, verb: &str, target: &str, body: Value) -> Responses {
        let body = self.send_rest(self.rest_request(verb, target, &body)).await.into_body();
        let lines = stream::unfold((body, Vec::new()), |(mut body, mut buffer)| async move {
            while !buffer.contains(&b'\n') {
                buffer.extend(body.frame().await?.ok()?.into_data().ok()?);
            }
            let rest = buffer.split_off(buffer.iter().position(|byte| *byte == b'\n')? + 1);
            let mut line: Value = serde_json::from_slice(&buffer).unwrap();
            let item = match line.get("error") {
                Some(error) => Err(Failure::of_json(error)),
                None => Ok(line["result"].take()),
            };
            Some((item, (body, rest)))
        });
        Responses(lines.boxed())
    }

    /// A gRPC call that is no stream, such as `lnrpc.Lightning/GetInfo`.
    pub(crate) async fn grpc(&self, name: &str, request: Value) -> Result<Value, Failure> {
        self.grpc_stream(name, request).await.next().await.unwrap()
    }

    pub(crate) async fn grpc_stream(&self, name: &str, request: Value) -> Responses {
        let method = METHODS.iter().find(|method| method.name == name).unwrap();
        let request = DynamicMessage::deserialize(method.request.clone(), request).unwrap();
        let options = SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false);
        let messages = self.send_grpc(name, frame(&request.encode_to_vec())).await;
        let responses = messages.map(move |bytes| {
            let message = DynamicMessage::decode(method.response.clone(), bytes?).unwrap();
            Ok(message.serialize_with_options(serde_json::value::Serializer, &options).unwrap())
        });
        Responses(responses.boxed())
    }

    /// Sends `body` as it is, and gives the encoded responses.
    pub(crate) async fn send_grpc(
        &self,
        name: &str,
        body: Vec<u8>,
    ) -> BoxStream<'static, Result<Bytes, Failure>> {
        let mut request = Request::post(format!("https://localhost/{name}"))
            .header("content-type", "application/grpc");
        if let Some(macaroon) = &self.macaroon {
            request = request.header("macaroon", macaroon);
        }
        let (head, body) = self.send_http2(request.body(body.into()).unwrap()).await.into_parts();
        if let Some(failure) = Failure::of_trailers(&head.headers) {
            return stream::iter([Err(failure)]).boxed();
        }
        let messages =
            stream::unfold((body, Vec::<u8>::new()), |(mut body, mut buffer)| async move {
                loop {
                    if let Some(([_, length @ ..], rest)) = buffer.split_first_chunk::<5>()
                        && let Some((message, rest)) =
                            rest.split_at_checked(u32::from_be_bytes(*length) as usize)
                    {
                        return Some((Ok(Bytes::copy_from_slice(message)), (body, rest.to_vec())));
                    }
                    match body.frame().await?.ok()?.into_data() {
                        Ok(data) => buffer.extend(data),
                        Err(frame) => {
                            let failure = Failure::of_trailers(frame.trailers_ref()?)?;
                            return Some((Err(failure), (body, buffer)));
                        }
                    }
                }
            });
        messages.boxed()
    }

    pub(crate) async fn send_http2(&self, request: Request<Body>) -> Response<Incoming> {
        let stream = TokioIo::new(self.connect("grpc").await);
        let (mut sender, connection) = http2::Builder::new(TokioExecutor::new())
            .initial_stream_window_size(WINDOW_BYTES)
            .handshake(stream)
            .await
            .unwrap();
        tokio::spawn(connection);
        sender.send_request(request).await.unwrap()
    }

    pub(crate) fn rest_request(&self, verb: &str, target: &str, body: &Value) -> Request<Body> {
        let mut request = Request::builder().method(verb).uri(target).header("host", "localhost");
        if let Some(macaroon) = &self.macaroon {
            request = request.header("Grpc-Metadata-macaroon", macaroon);
        }
        request.body(if body.is_null() { Body::empty() } else { body.to_string().into() }).unwrap()
    }

    pub(crate) async fn send_rest(&self, request: Request<Body>) -> Response<Incoming> {
        let stream = TokioIo::new(self.connect("rest").await);
        let (mut sender, connection) = http1::handshake(stream).await.unwrap();
        tokio::spawn(connection);
        sender.send_request(request).await.unwrap()
    }

    /// A TLS connection to the port under this key of the record's `ports`.
    pub(crate) async fn connect(&self, port: &str) -> TlsStream<TcpStream> {
        let mut tls = ClientConfig::clone(&self.tls);
        tls.alpn_protocols = vec![if port == "grpc" { "h2" } else { "http/1.1" }.into()];
        let address = format!("127.0.0.1:{}", self.node["ports"][port]);
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let name = "localhost".try_into().unwrap();
        TlsConnector::from(Arc::new(tls)).connect(name, stream).await.unwrap()
    }
}

/// A message as gRPC sends it: uncompressed, after its length.
pub(crate) fn frame(message: &[u8]) -> Vec<u8> {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()
}
