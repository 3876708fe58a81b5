//! The HTTP server under every node fake. Each connection has a thread, so a handler may block.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

/// The macaroon of every fake that takes one.
const MACAROON: &[u8] = b"\x02\x01fake";

/// What a fake answers.
#[derive(Clone, Debug)]
pub enum Answer {
    /// A success.
    Json(Value),
    /// The messages of a stream, as gRPC's gateway writes them.
    Stream(Vec<Value>),
    /// A refusal with a code and a message, as gRPC's gateway and Core Lightning write it.
    Refusal(i64, &'static str),
    /// Any status and body.
    Status(u16, Value),
    /// None: it hangs up, having read the request.
    Lost,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

pub(super) struct Request {
    /// The method, the path and the query, as in `GET /v1/peers?x=1`.
    pub(super) target: String,
    /// An object, with the names in lower case.
    pub(super) headers: Value,
    pub(super) text: String,
}

impl Request {
    /// The method and the path.
    pub(super) fn line(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(line, _)| line)
    }

    /// The body, or null if it is not JSON.
    pub(super) fn body(&self) -> Value {
        self.text.parse().unwrap_or_default()
    }
}

type Handler = dyn Fn(&Request) -> Answer + Send + Sync;

/// A port that is listened on until this is dropped.
pub struct Server {
    port: u16,
    connections: Arc<AtomicUsize>,
    is_stopped: Arc<AtomicBool>,
    accepting: Option<JoinHandle<()>>,
}

impl Server {
    /// Serves plain HTTP. Port 0 is any that is free.
    pub(super) fn plain(
        port: u16,
        handler: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self::start(port, None, Arc::new(handler))
    }

    /// Serves as gRPC's gateway does: over TLS, and only with the macaroon. It writes a new
    /// certificate and the macaroons where a daemon would.
    #[allow(deprecated, reason = "rustls steers users from ring to aws-lc")]
    pub(super) fn gateway(
        port: u16,
        certificate: &Path,
        macaroons: &[&Path],
        handler: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        write_file(certificate, identity.cert.pem().as_bytes());
        macaroons.iter().for_each(|path| write_file(path, MACAROON));
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![identity.cert.der().clone()], key.into())
                .unwrap();
        let checked = move |request: &Request| {
            if request.headers["grpc-metadata-macaroon"] == hex::encode(MACAROON) {
                handler(request)
            } else {
                Answer::Refusal(2, "verification failed")
            }
        };
        Self::start(port, Some(Arc::new(config)), Arc::new(checked))
    }

    fn start(port: u16, tls: Option<Arc<ServerConfig>>, handler: Arc<Handler>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        let mut server = Self {
            port: listener.local_addr().unwrap().port(),
            connections: Arc::default(),
            is_stopped: Arc::default(),
            accepting: None,
        };
        let connections = server.connections.clone();
        let is_stopped = server.is_stopped.clone();
        server.accepting = Some(std::thread::spawn(move || {
            let incoming = listener.incoming().flatten();
            for stream in incoming.take_while(|_| !is_stopped.load(Ordering::SeqCst)) {
                connections.fetch_add(1, Ordering::SeqCst);
                stream.set_nodelay(true).ok();
                let session = tls.clone().map(|config| ServerConnection::new(config).unwrap());
                let handler = handler.clone();
                let is_stopped = is_stopped.clone();
                std::thread::spawn(move || {
                    let answer = |request: &Request| match is_stopped.load(Ordering::SeqCst) {
                        true => Answer::Lost,
                        false => handler(request),
                    };
                    match session {
                        Some(session) => serve(StreamOwned::new(session, stream), answer),
                        None => serve(stream, answer),
                    }
                });
            }
        }));
        server
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// How many connections it has accepted.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // A connection wakes the thread, which then frees the port.
        if TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok() {
            self.accepting.take().map(JoinHandle::join);
        }
    }
}

pub(super) fn write_file(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

/// Answers one connection's requests until it ends or an answer is lost.
fn serve(mut stream: impl Read + Write, answer: impl Fn(&Request) -> Answer) -> Option<()> {
    loop {
        let (status, body) = match answer(&read_request(&mut stream)?) {
            Answer::Json(value) => (200, value.to_string()),
            Answer::Stream(all) => {
                (200, all.iter().map(|it| format!("{}\n", json!({"result": it}))).collect())
            }
            Answer::Refusal(code, message) => {
                (500, json!({"code": code, "message": message}).to_string())
            }
            Answer::Status(status, value) => (status, value.to_string()),
            Answer::Lost => return None,
        };
        let response =
            format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(response.as_bytes()).and_then(|()| stream.flush()).ok()?;
    }
}

fn read_request(stream: &mut impl Read) -> Option<Request> {
    let mut bytes = Vec::new();
    loop {
        let mut chunk = [0; 4096];
        let count = stream.read(&mut chunk).ok().filter(|count| *count > 0)?;
        bytes.extend(&chunk[..count]);
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else { continue };
        let pair = |it: &httparse::Header<'_>| {
            (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into_owned())
        };
        let headers: Value = head.headers.iter().map(pair).collect();
        let length = headers["content-length"].as_str().map_or(Some(0), |it| it.parse().ok())?;
        if let Some(body) = bytes.get(start..start + length) {
            let target = format!("{} {}", head.method?, head.path?);
            return Some(Request {
                target,
                headers,
                text: String::from_utf8_lossy(body).into_owned(),
            });
        }
    }
}

/// Notes an exchange with the gRPC method `rpc` for `cargo xtask interop daemon-apis`, which holds
/// each against the daemons' protos.
pub(super) fn transcribe(rpc: &str, request: &Request, answer: &Answer) {
    let Some(path) = std::env::var_os("HAWSER_TEST_TRANSCRIPT") else { return };
    let answers = match answer {
        Answer::Json(value) => vec![value.clone()],
        Answer::Stream(all) => all.clone(),
        _ => Vec::new(),
    };
    let request = json!({"target": request.target, "body": request.body()});
    let line = format!("{}\n", json!({"rpc": rpc, "request": request, "answers": answers}));
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(line.as_bytes()).unwrap();
}
