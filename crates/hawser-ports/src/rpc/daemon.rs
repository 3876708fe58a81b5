//! The methods about the daemon itself and its peers, of which it has none.

use std::sync::LazyLock;
use std::time::Instant;

use hawser_regtest::view::{self, RELAY_FEE};
use serde::Serialize;
use serde_json::{Value, json};

use super::codes::{INVALID_PARAMETER, MISCELLANEOUS};
use super::{Call, METHODS, Methods};
use crate::json_rpc::RpcError;

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Starts the time that `uptime` gives, unless another port of this process has.
pub(super) fn start_uptime() {
    LazyLock::force(&STARTED);
}

pub(super) fn register(methods: &mut Methods) {
    methods.add("getnetworkinfo", &[], |_| {
        Ok(json!({
            "version": 300_000,
            // Clients choose their dialect by the first part.
            "subversion": concat!("/Satoshi:30.0.0/Hawser:", env!("CARGO_PKG_VERSION"), "/"),
            "protocolversion": 70_016,
            "localservices": "0000000000000009",
            "localservicesnames": ["NETWORK", "WITNESS"],
            "localrelay": true,
            "timeoffset": 0,
            "networkactive": true,
            "connections": 0,
            "connections_in": 0,
            "connections_out": 0,
            "networks": [],
            "relayfee": RELAY_FEE.to_btc(),
            "incrementalfee": RELAY_FEE.to_btc(),
            "localaddresses": [],
            "warnings": [],
        }))
    });
    // LND calls this as its health check.
    methods.add("uptime", &[], |_| Ok(STARTED.elapsed().as_secs()));
    methods.add("getconnectioncount", &[], |_| Ok(0));
    methods.add("getpeerinfo", &[], |_| Ok(json!([])));
    methods.add("getzmqnotifications", &[], zmq_notifications);
    methods.add("getnodeaddresses", &["count", "network"], node_addresses);
    methods.add("addnode", &["node", "command", "v2transport"], add_node);
    methods.add("ping", &[], |_| Ok(Value::Null));
    methods.add("help", &["command"], help);
}

/// No peer's address is known, on any network.
fn node_addresses(call: Call<'_>) -> Result<[Value; 0], RpcError> {
    let invalid = |message: String| Err(RpcError::new(INVALID_PARAMETER, message));
    if call.arguments.optional::<i64>("count")?.is_some_and(|count| count < 0) {
        return invalid("Address count out of range".into());
    }
    let network = call.arguments.optional("network")?.unwrap_or("ipv4");
    match ["ipv4", "ipv6", "onion", "i2p", "cjdns"]
        .iter()
        .any(|it| network.eq_ignore_ascii_case(it))
    {
        true => Ok([]),
        false => invalid(format!("Network not recognized: {network:.64}")),
    }
}

/// The bitcoin nodes of a network share one chain, so each is always joined to the others, and to
/// no other program.
fn add_node(call: Call<'_>) -> Result<(), RpcError> {
    let address: &str = call.arguments.required("node")?;
    let command: &str = call.arguments.required("command")?;
    let host = address.split(':').next().unwrap_or_default();
    let refusal = if !matches!(command, "add" | "onetry") {
        "The command must be add or onetry: the nodes of this network share one chain, and cannot be parted"
    } else if !view::is_miner(call.network, host) {
        "Only a bitcoin node of this network can be added, by its name: there is no Bitcoin peer port"
    } else if call.arguments.optional("v2transport")? == Some(true) {
        "v2transport is not supported: there is no Bitcoin peer port"
    } else {
        return Ok(());
    };
    Err(RpcError::new(MISCELLANEOUS, refusal))
}

/// One line for each method, or for the one that is asked about: its name and its parameters.
fn help(call: Call<'_>) -> Result<String, RpcError> {
    let command = call.arguments.optional("command")?.unwrap_or("");
    let wanted = METHODS.signatures().filter(|it| command.is_empty() || it.method == command);
    let lines: Vec<_> = wanted.map(ToString::to_string).collect();
    Ok(if lines.is_empty() {
        format!("help: unknown command: {command:.64}")
    } else {
        lines.join("\n")
    })
}

#[derive(Serialize)]
struct ZmqNotification {
    r#type: String,
    address: String,
    /// The most messages that are queued. Zero is ZMQ's value for a socket that drops none.
    hwm: u32,
}

fn zmq_notifications(call: Call<'_>) -> Result<Vec<ZmqNotification>, RpcError> {
    let all = call.endpoint.zmq_ports.iter().flat_map(|(feed, port)| {
        feed.topics().map(|topic| ZmqNotification {
            r#type: format!("pub{topic}"),
            address: format!("tcp://127.0.0.1:{port}"),
            hwm: 0,
        })
    });
    Ok(all.collect())
}
