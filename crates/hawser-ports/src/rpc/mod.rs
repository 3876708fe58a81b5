//! bitcoind's JSON-RPC, as of Bitcoin Core 30.

mod addresses;
mod amounts;
mod arguments;
mod blocks;
mod broadcast;
pub(crate) mod codes;
mod daemon;
mod decoded;
mod descriptor;
mod mempool;
mod methods;
mod mining;
mod psbt;
mod raw;
mod transactions;
mod wallet;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_regtest::Network;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

pub(crate) use self::amounts::Btc;
use self::amounts::bitcoind_text;
use self::arguments::Arguments;
use self::methods::{Call, Endpoint, HexOr, Methods};
pub(crate) use self::transactions::{NO_TRANSACTION, VerboseTransaction};
use crate::http::{self, Cors, Reply};
use crate::json_rpc::{self, BatchBudget, MAX_BATCH, MAX_VALUES, RpcError};
use crate::{Backend, Handler, Login, ZmqFeed};

static METHODS: LazyLock<Methods> = LazyLock::new(|| {
    let mut methods = Methods::default();
    addresses::register(&mut methods);
    blocks::register(&mut methods);
    broadcast::register(&mut methods);
    daemon::register(&mut methods);
    mempool::register(&mut methods);
    mining::register(&mut methods);
    psbt::register(&mut methods);
    raw::register(&mut methods);
    transactions::register(&mut methods);
    wallet::register(&mut methods);
    methods
});

/// Gives the ZMQ ports that are open now, for `getzmqnotifications`.
type ZmqPorts = Arc<dyn Fn() -> Vec<(ZmqFeed, u16)> + Send + Sync>;

/// Serves bitcoind's JSON-RPC. The path `/wallet/NAME` chooses a wallet.
pub fn handler<B: Backend>(
    backend: B,
    zmq_ports: impl Fn() -> Vec<(ZmqFeed, u16)> + Send + Sync + 'static,
) -> Handler {
    daemon::start_uptime();
    let state: (B, ZmqPorts) = (backend, Arc::new(zmq_ports));
    http::handler(Router::new().fallback(serve::<B>).with_state(state), Cors::Off)
}

async fn serve<B: Backend>(
    State((backend, zmq_ports)): State<(B, ZmqPorts)>,
    request: Request,
) -> Result<Response, Reply> {
    if request.method() != Method::POST {
        return Err(Reply::text(StatusCode::METHOD_NOT_ALLOWED, "JSON-RPC takes only POST."));
    }
    if !backend.login().is_some_and(|login| has_login(request.headers(), &login)) {
        let challenge = [(WWW_AUTHENTICATE, "Basic realm=\"jsonrpc\"")];
        return Ok((challenge, Reply::text(StatusCode::UNAUTHORIZED, "")).into_response());
    }
    let wallet = request.uri().path().strip_prefix("/wallet/");
    let wallet = wallet.map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
    let body = http::read_body(request.into_body()).await?;
    let zmq_ports = zmq_ports();
    let response = backend.run(move |network, node| {
        respond(network, &Endpoint { node: node.to_owned(), wallet, zmq_ports }, &body)
    });
    let response = response.await?;
    Ok(Reply::json(response.status, bitcoind_text(&response.body)).into_response())
}

fn has_login(headers: &HeaderMap, Login { user, password }: &Login) -> bool {
    let given = hawser_http::credentials(headers, "Basic").and_then(|it| STANDARD.decode(it).ok());
    given.is_some_and(|given| given == format!("{user}:{password}").as_bytes())
}

/// The response to one request or one batch.
struct RpcResponse {
    status: StatusCode,
    body: Value,
}

impl RpcResponse {
    /// Under JSON-RPC 2.0 an error has the status 200. Under 1.0 the status shows the error too.
    fn to(request: &Value, outcome: Result<Value, RpcError>) -> Self {
        let id = &request["id"];
        let is_version_2 = request["jsonrpc"] == "2.0";
        let status = match outcome.as_ref().map_err(|error| error.code) {
            Ok(_) => StatusCode::OK,
            Err(_) if is_version_2 => StatusCode::OK,
            Err(RpcError::INVALID_REQUEST) => StatusCode::BAD_REQUEST,
            Err(RpcError::UNKNOWN_METHOD) => StatusCode::NOT_FOUND,
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let body = match outcome {
            Ok(result) if is_version_2 => json!({"jsonrpc": "2.0", "result": result, "id": id}),
            Err(error) if is_version_2 => json!({"jsonrpc": "2.0", "error": error, "id": id}),
            Ok(result) => json!({"result": result, "error": null, "id": id}),
            Err(error) => json!({"result": null, "error": error, "id": id}),
        };
        Self { status, body }
    }
}

fn respond(network: &mut Network, endpoint: &Endpoint, body: &[u8]) -> RpcResponse {
    let refuse = |code, message| RpcResponse::to(&Value::Null, Err(RpcError::new(code, message)));
    if hawser_http::has_more_values(body, MAX_VALUES) {
        return refuse(RpcError::INVALID_REQUEST, "A request holds at most 250000 values");
    }
    let mut budget = BatchBudget::default();
    let mut respond_to = |request: &Value| {
        RpcResponse::to(request, budget.spend(|| call(network, endpoint, request)))
    };
    match serde_json::from_slice(body) {
        Ok(Value::Array(batch)) if batch.len() > MAX_BATCH => {
            refuse(RpcError::INVALID_REQUEST, "A batch holds at most 1000 requests")
        }
        Ok(Value::Array(batch)) => {
            let body = batch.iter().map(|request| respond_to(request).body).collect();
            RpcResponse { status: StatusCode::OK, body }
        }
        Ok(request @ Value::Object(_)) => respond_to(&request),
        _ => refuse(RpcError::PARSE, "Parse error"),
    }
}

fn call(network: &mut Network, endpoint: &Endpoint, request: &Value) -> Result<Value, RpcError> {
    let json_rpc::Call { method, params } = json_rpc::Call::parse(request)?;
    METHODS.call(network, endpoint, method, params.0)
}
