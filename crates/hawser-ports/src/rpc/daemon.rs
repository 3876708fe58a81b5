//! The methods about the daemon itself and its peers, of which it has none.

use std::sync::LazyLock;
use std::time::Instant;

use serde_json::{Value, json};

use crate::submit::RELAY_FEE;

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Starts the time that `uptime` gives, unless another port of this process has.
pub(super) fn start_uptime() {
    LazyLock::force(&STARTED);
}

pub(super) fn answer(method: &str) -> Option<Value> {
    Some(match method {
        "getnetworkinfo" => json!({
            "version": 300_000,
            // Clients choose their dialect by the first part.
            "subversion": concat!("/Satoshi:30.0.0/Hawser:", env!("CARGO_PKG_VERSION"), "/"),
            "protocolversion": 70_016,
            "localservices": "0000000000000009",
            "localservicesnames": ["NETWORK", "WITNESS"],
            "localrelay": true,
            "timeoffset": 0,
            "networkactive": false,
            "connections": 0,
            "connections_in": 0,
            "connections_out": 0,
            "networks": [],
            "relayfee": RELAY_FEE.to_btc(),
            "incrementalfee": RELAY_FEE.to_btc(),
            "localaddresses": [],
            "warnings": [],
        }),
        // LND calls this as its health check.
        "uptime" => json!(STARTED.elapsed().as_secs()),
        "getconnectioncount" => json!(0),
        "getpeerinfo" | "getzmqnotifications" | "getnodeaddresses" => json!([]),
        "ping" => Value::Null,
        _ => return None,
    })
}
