//! LND's REST gateway over the model.

mod channels;
mod invoices;
mod payments;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::MutexGuard;
use serde_json::{Value, json};

use super::model::{Model, Shared};
use crate::nodes::server::{Answer, Request, transcribe};

/// gRPC's codes.
const UNKNOWN: i64 = 2;
const NOT_FOUND: i64 = 5;
const ALREADY_EXISTS: i64 = 6;

/// One request to one node.
struct Call<'a> {
    shared: &'a Shared,
    model: MutexGuard<'a, Model>,
    node: usize,
    /// What follows the route's fixed start in the path.
    tail: &'a str,
    query: &'a str,
    body: Value,
}

impl Call<'_> {
    /// A parameter of the query.
    fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// A number that the query must have.
    fn count(&self, name: &str) -> usize {
        self.parameter(name).unwrap().parse().unwrap()
    }
}

type Handler = fn(&mut Call<'_>) -> Answer;

/// Each route's method and path, its gRPC method, and its handler. A path that ends in a slash is
/// the start of several.
const ROUTES: &[(&str, &str, Handler)] = &[
    ("GET /v1/state", "lnrpc.State.GetState", |_| json!({"state": "SERVER_ACTIVE"}).into()),
    ("GET /v1/getinfo", "lnrpc.Lightning.GetInfo", info),
    ("GET /v1/balance/blockchain", "lnrpc.Lightning.WalletBalance", balance),
    ("GET /v1/newaddress", "lnrpc.Lightning.NewAddress", new_address),
    ("POST /v1/transactions", "lnrpc.Lightning.SendCoins", send_coins),
    ("GET /v1/peers", "lnrpc.Lightning.ListPeers", peers),
    ("POST /v1/peers", "lnrpc.Lightning.ConnectPeer", connect),
    ("DELETE /v1/peers/", "lnrpc.Lightning.DisconnectPeer", disconnect),
    ("GET /v1/graph/node/", "lnrpc.Lightning.GetNodeInfo", announcement),
    ("GET /v1/channels", "lnrpc.Lightning.ListChannels", channels::list),
    ("GET /v1/channels/pending", "lnrpc.Lightning.PendingChannels", channels::pending),
    ("POST /v1/channels", "lnrpc.Lightning.OpenChannelSync", channels::open),
    ("DELETE /v1/channels/", "lnrpc.Lightning.CloseChannel", channels::close),
    ("GET /v1/graph", "lnrpc.Lightning.DescribeGraph", channels::graph),
    ("GET /v1/graph/edge/", "lnrpc.Lightning.GetChanInfo", channels::edge),
    ("POST /v1/chanpolicy", "lnrpc.Lightning.UpdateChannelPolicy", channels::set_policy),
    ("POST /v1/switch", "lnrpc.Lightning.ForwardingHistory", channels::forwards),
    ("POST /v1/invoices", "lnrpc.Lightning.AddInvoice", invoices::add),
    ("POST /v2/invoices/hodl", "invoicesrpc.Invoices.AddHoldInvoice", invoices::add),
    ("GET /v1/invoice/", "lnrpc.Lightning.LookupInvoice", invoices::look_up),
    ("GET /v1/invoices", "lnrpc.Lightning.ListInvoices", invoices::list),
    ("POST /v2/invoices/settle", "invoicesrpc.Invoices.SettleInvoice", invoices::settle),
    ("POST /v2/invoices/cancel", "invoicesrpc.Invoices.CancelInvoice", invoices::cancel),
    ("POST /v2/router/send", "routerrpc.Router.SendPaymentV2", payments::send),
    ("GET /v2/router/track/", "routerrpc.Router.TrackPaymentV2", payments::track),
    ("GET /v1/payments", "lnrpc.Lightning.ListPayments", payments::list),
    ("GET /v1/graph/routes/", "lnrpc.Lightning.QueryRoutes", payments::query_routes),
    ("POST /v2/router/route", "routerrpc.Router.BuildRoute", payments::build_route),
    ("POST /v2/router/route/send", "routerrpc.Router.SendToRouteV2", payments::send_to_route),
    ("POST /v2/router/mc/reset", "routerrpc.Router.ResetMissionControl", |_| json!({}).into()),
];

pub(super) fn answer(shared: &Shared, node: usize, request: &Request) -> Answer {
    let found = ROUTES.iter().find_map(|(start, rpc, handler)| {
        let tail = request.line().strip_prefix(start)?;
        (tail.is_empty() || start.ends_with('/')).then_some((tail, rpc, handler))
    });
    let Some((tail, rpc, handler)) = found else { return Answer::Refusal(NOT_FOUND, "Not Found") };
    let query = request.target.split_once('?').unwrap_or_default().1;
    let model = shared.model.lock();
    let answer = handler(&mut Call { shared, model, node, tail, query, body: request.body() });
    shared.changed.notify_all();
    transcribe(rpc, request, &answer);
    answer
}

/// A field of 64 bits, which is a string. A missing one is 0.
fn number(field: &Value) -> u64 {
    field.as_str().map_or(0, |text| text.parse().unwrap())
}

/// A field of bytes, in hex.
fn bytes(field: &Value) -> Option<String> {
    field.as_str().map(|text| hex::encode(STANDARD.decode(text).unwrap()))
}

fn base64(hex: &str) -> String {
    STANDARD.encode(hex::decode(hex).unwrap())
}

fn info(call: &mut Call<'_>) -> Answer {
    let node = &call.model.nodes[call.node];
    // As under Polar's command, it lacks the feature for large channels.
    let features = json!({"9": {"name": "tlv-onion", "is_required": false, "is_known": true}});
    Answer::Json(json!({
        "identity_pubkey": node.key, "alias": node.name, "synced_to_chain": true,
        "block_height": call.model.height, "features": features,
    }))
}

fn balance(call: &mut Call<'_>) -> Answer {
    let coins = |is_confirmed| call.model.coins(call.node, is_confirmed).to_string();
    json!({"confirmed_balance": coins(true), "unconfirmed_balance": coins(false)}).into()
}

fn new_address(call: &mut Call<'_>) -> Answer {
    json!({"address": Model::address(call.node)}).into()
}

fn send_coins(call: &mut Call<'_>) -> Answer {
    let address = call.body["addr"].as_str().unwrap();
    match call.model.send_coins(call.node, address, number(&call.body["amount"])) {
        Some(txid) => json!({"txid": txid}).into(),
        None => Answer::Refusal(UNKNOWN, "insufficient funds available to construct transaction"),
    }
}

fn peers(call: &mut Call<'_>) -> Answer {
    let model = &call.model;
    let connected = (0..model.nodes.len()).filter(|peer| model.is_connected(call.node, *peer));
    json!({"peers": Value::from_iter(connected.map(|peer| json!({"pub_key": model.key(peer)})))})
        .into()
}

fn connect(call: &mut Call<'_>) -> Answer {
    let peer = call.model.with_key(call.body["addr"]["pubkey"].as_str().unwrap()).unwrap();
    match call.model.set_connected(call.node, peer, true) {
        true => json!({}).into(),
        false => Answer::Refusal(UNKNOWN, "already connected to peer"),
    }
}

fn disconnect(call: &mut Call<'_>) -> Answer {
    let peer = call.model.with_key(call.tail).unwrap();
    match call.model.set_connected(call.node, peer, false) {
        true => json!({}).into(),
        false => Answer::Refusal(UNKNOWN, "unable to disconnect peer: peer is not connected"),
    }
}

fn announcement(call: &mut Call<'_>) -> Answer {
    let name = &call.model.nodes[call.model.with_key(call.tail).unwrap()].name;
    json!({"node": {"addresses": [{"network": "tcp", "addr": format!("{name}:9735")}]}}).into()
}
