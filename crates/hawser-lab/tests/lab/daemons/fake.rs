//! A scripted REST gateway over TLS. Its answers have the shapes that real daemons gave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

const MACAROON: &[u8] = b"\x02\x01fake";

#[derive(Clone)]
pub(super) enum Answer {
    Json(Value),
    /// The messages of a streamed answer.
    Stream(Vec<Value>),
    Refusal(u32, &'static str),
    /// Hangs up, having read the request.
    Lost,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

struct Route {
    /// A method and a path, which may end in `*`.
    line: &'static str,
    rpc: &'static str,
    /// The last is repeated.
    answers: Vec<Answer>,
    requests: Vec<Value>,
}

#[derive(Clone, Default)]
pub(super) struct Fake(Arc<Mutex<Vec<Route>>>);

impl Fake {
    /// From now on, answers `line` with `answers` in turn. `rpc` is the method behind the route.
    pub(super) fn on<A: Into<Answer>>(
        &self,
        line: &'static str,
        rpc: &'static str,
        answers: impl IntoIterator<Item = A>,
    ) {
        let mut routes = self.0.lock().unwrap();
        routes.retain(|route| route.line != line);
        let answers = answers.into_iter().map(Into::into).collect();
        routes.push(Route { line, rpc, answers, requests: Vec::new() });
    }

    /// The requests that `line` has had since it was scripted, each with its `target` and `body`.
    pub(super) fn requests(&self, line: &str) -> Vec<Value> {
        self.0.lock().unwrap().iter().find(|route| route.line == line).unwrap().requests.clone()
    }

    /// Listens on `port` under a new certificate, and writes the files that a daemon would.
    #[allow(deprecated, reason = "rustls steers users from ring to aws-lc")]
    pub(super) fn serve(&self, port: &Value, certificate: &Value, macaroons: &[&Value]) {
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let write = |path: &Value, bytes: &[u8]| {
            let path = Path::new(path.as_str().unwrap());
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        };
        write(certificate, identity.cert.pem().as_bytes());
        macaroons.iter().for_each(|path| write(path, MACAROON));
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(
            config.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap(),
        );
        let listener = TcpListener::bind(("127.0.0.1", port.as_u64().unwrap() as u16)).unwrap();
        let fake = self.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let stream =
                    StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
                fake.attend(BufReader::new(stream));
            }
        });
    }

    fn attend(
        &self,
        mut stream: BufReader<StreamOwned<ServerConnection, TcpStream>>,
    ) -> Option<()> {
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ").map_or(0, |size| size.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        let target = head.first()?.trim_end_matches(" HTTP/1.1");
        let answer = match header("grpc-metadata-macaroon: ") {
            Some(given) if given == hex::encode(MACAROON) => self.answer(target, &body),
            _ => Answer::Refusal(2, "verification failed"),
        };
        let (status, text) = match answer {
            Answer::Json(value) => (200, value.to_string()),
            Answer::Stream(all) => {
                (200, all.iter().map(|it| format!("{}\n", json!({"result": it}))).collect())
            }
            Answer::Refusal(code, message) => {
                (500, json!({"code": code, "message": message}).to_string())
            }
            Answer::Lost => return None,
        };
        let (stream, size) = (stream.get_mut(), text.len());
        write!(
            stream,
            "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {size}\r\n\r\n{text}"
        )
        .ok()?;
        stream.flush().ok()
    }

    fn answer(&self, target: &str, body: &[u8]) -> Answer {
        let line = target.split('?').next().unwrap().replace("/v1/taproot-assets", "");
        let matches = |route: &&mut Route| match route.line.strip_suffix('*') {
            Some(start) => line.starts_with(start),
            None => line == route.line,
        };
        let mut routes = self.0.lock().unwrap();
        let Some(route) = routes.iter_mut().find(matches) else {
            return Answer::Refusal(5, "Not Found");
        };
        let request = json!({"target": target, "body": serde_json::from_slice::<Value>(body).ok()});
        let answer = route.answers[route.requests.len().min(route.answers.len() - 1)].clone();
        transcribe(route.rpc, &request, &answer);
        route.requests.push(request);
        answer
    }
}

/// For `cargo xtask interop`, which holds each exchange against the daemons' API definitions.
fn transcribe(rpc: &str, request: &Value, answer: &Answer) {
    let Some(path) = std::env::var_os("HAWSER_TEST_TRANSCRIPT") else { return };
    let answers = match answer {
        Answer::Json(value) => vec![value.clone()],
        Answer::Stream(all) => all.clone(),
        _ => Vec::new(),
    };
    let line = format!("{}\n", json!({"rpc": rpc, "request": request, "answers": answers}));
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(line.as_bytes()).unwrap();
}
