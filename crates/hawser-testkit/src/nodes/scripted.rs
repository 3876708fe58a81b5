//! A daemon's API that answers each path as a test has told it to, and keeps no state of its own.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::server::{Answer, Request, Server, transcribe};

struct Route {
    /// A method and a path, which may end in `*`.
    line: String,
    /// The gRPC method behind it, if any.
    rpc: Option<&'static str>,
    /// The last is repeated.
    answers: Vec<Answer>,
    requests: Vec<Value>,
    /// How many of the requests came before these answers were given.
    earlier: usize,
}

/// A scripted API. Once it listens it does so until the process ends, so a test need not keep it.
#[derive(Clone, Default)]
pub struct ScriptedApi {
    routes: Arc<Mutex<Vec<Route>>>,
    servers: Arc<Mutex<Vec<&'static Server>>>,
}

impl ScriptedApi {
    /// From now on, answers `line` with `answers` in order, and forgets its earlier requests. `rpc`
    /// is the gRPC method behind the route.
    pub fn on<A: Into<Answer>>(
        &self,
        line: &str,
        rpc: &'static str,
        answers: impl IntoIterator<Item = A>,
    ) {
        self.script(line, answers, |route| {
            route.rpc = Some(rpc);
            route.requests.clear();
        });
    }

    /// From now on, answers `line` with `answers` in order, for an API that is not gRPC's. Its
    /// earlier requests stay on record.
    pub fn answer<A: Into<Answer>>(&self, line: &str, answers: impl IntoIterator<Item = A>) {
        self.script(line, answers, |_| {});
    }

    fn script<A: Into<Answer>>(
        &self,
        line: &str,
        answers: impl IntoIterator<Item = A>,
        adjust: impl FnOnce(&mut Route),
    ) {
        let mut routes = self.routes.lock();
        let old = routes.iter().position(|route| route.line == line).map(|at| routes.remove(at));
        let mut route = Route {
            line: line.to_owned(),
            rpc: None,
            answers: answers.into_iter().map(Into::into).collect(),
            requests: old.map(|old| old.requests).unwrap_or_default(),
            earlier: 0,
        };
        adjust(&mut route);
        route.earlier = route.requests.len();
        routes.push(route);
    }

    /// The requests that `line` has had, each with its `target`, its `headers`, and its body as
    /// `text` and as JSON in `body`.
    pub fn requests(&self, line: &str) -> Vec<Value> {
        let routes = self.routes.lock();
        routes.iter().find(|route| route.line == line).unwrap().requests.clone()
    }

    /// Listens for plain HTTP, and gives the port.
    pub fn listen(&self) -> u16 {
        self.keep(Server::plain(0, self.handler()))
    }

    /// Listens on `port` as gRPC's gateway does, under a new certificate, and writes the files that
    /// a daemon would. Gives the port, which may be asked for as 0.
    pub fn listen_as_gateway(&self, port: u16, certificate: &Path, macaroons: &[&Path]) -> u16 {
        self.keep(Server::gateway(port, certificate, macaroons, self.handler()))
    }

    /// As [`listen_as_gateway`](Self::listen_as_gateway), with the fields of a node's record.
    pub fn serve(&self, port: &Value, certificate: &Value, macaroons: &[&Value]) {
        fn path(field: &Value) -> &Path {
            Path::new(field.as_str().unwrap())
        }
        let macaroons: Vec<_> = macaroons.iter().copied().map(path).collect();
        self.listen_as_gateway(
            port.as_u64().unwrap().try_into().unwrap(),
            path(certificate),
            &macaroons,
        );
    }

    /// How many connections it has accepted, on all its ports.
    pub fn connections(&self) -> usize {
        self.servers.lock().iter().map(|server| server.connections()).sum()
    }

    fn keep(&self, server: Server) -> u16 {
        let port = server.port();
        self.servers.lock().push(Box::leak(Box::new(server)));
        port
    }

    fn handler(&self) -> impl Fn(&Request) -> Answer + Send + Sync + use<> {
        let routes = self.routes.clone();
        move |request| {
            // tapd's routes are scripted without their common root.
            let line = request.line().replace("/v1/taproot-assets", "");
            let matches = |route: &&mut Route| match route.line.strip_suffix('*') {
                Some(start) => line.starts_with(start),
                None => line == route.line,
            };
            let mut routes = routes.lock();
            let Some(route) = routes.iter_mut().find(matches) else {
                return Answer::Refusal(5, "Not Found");
            };
            let served = route.requests.len() - route.earlier;
            let answer = route.answers[served.min(route.answers.len() - 1)].clone();
            if let Some(rpc) = route.rpc {
                transcribe(rpc, request, &answer);
            }
            route.requests.push(json!({
                "target": request.target,
                "headers": request.headers,
                "text": request.text,
                "body": request.body(),
            }));
            answer
        }
    }
}
