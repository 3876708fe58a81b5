//! Lightning nodes outside the lab: connecting to one, and what other tools do when it takes part.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use hawser_regtest::{ChannelState, Opening, Payment, PaymentStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::ports::PORTS;
use super::{NetworkTool, success};
use crate::errors::Failure;
use crate::lab::{NetworkTxn, State};
use crate::ports::peers;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ConnectPeer {
    /// A Lightning node.
    node_name: Id,
    /// pubkey@host:port
    uri: Id,
    /// Allow a host that is not loopback.
    #[serde(default)]
    allow_remote: bool,
}

impl NetworkTool for ConnectPeer {
    const ABOUT: About = About {
        name: "connect_peer",
        toolset: PORTS,
        effect: Effect::Write,
        reach: Reach::DIALS,
        idempotent: true,
        description: "Keeps a node connected to an outside regtest node, whose pubkey can then be \
            open_channel's toNode.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?.to_owned();
        let (key, place) = self.uri.split_once('@').ok_or_else(malformed_uri)?;
        let key = key.to_ascii_lowercase();
        txn.state.engine.check_outside_key(&key)?;
        let address = resolve(place, self.allow_remote)?;
        let result = success(format!("{name} is connected to {address}."), json!({"pubkey": key}));
        if txn.state.engine.is_connected(&name, &key)? {
            return Ok(result);
        }
        let unreachable = move |cause: String| {
            ToolError::new(
                ErrorCode::Unavailable,
                format!("Could not connect to {address}: {cause}."),
            )
            .hint("Check that the node listens there, on regtest, and has that public key.")
        };
        let stream = peers::dial(address).map_err(|cause| unreachable(cause.to_string()))?;
        let connection = peers::adopt(txn, &name, stream, Some(&key))?;
        txn.then_wait(move |txn, wait| {
            let state = &mut *txn.state;
            if state.engine.is_connected(&name, &key)? {
                state.spec.update(&name, |node| node.ports.peers.extend([(key.clone(), address)]));
                Ok(true)
            } else if wait.is_over || !state.links.has(connection) {
                state.links.hang_up(connection);
                Err(unreachable("it did not complete the handshake".into()).into())
            } else {
                Ok(false)
            }
        });
        Ok(result)
    }
}

fn malformed_uri() -> ToolError {
    ToolError::validation("A uri is a public key, @, a host, a colon and a port.")
}

/// Without `allow_remote` no name is even looked up.
fn resolve(place: &str, allow_remote: bool) -> Result<SocketAddr, ToolError> {
    let (host, port) = place.rsplit_once(':').ok_or_else(malformed_uri)?;
    let port: u16 = port.parse().map_err(|_| malformed_uri())?;
    match place.parse::<SocketAddr>() {
        Ok(address) if allow_remote || address.ip().is_loopback() => Ok(address),
        _ if host.eq_ignore_ascii_case("localhost") => Ok((Ipv4Addr::LOCALHOST, port).into()),
        _ if allow_remote => (place.to_socket_addrs().ok().and_then(|mut found| found.next()))
            .ok_or_else(|| {
                ToolError::new(
                    ErrorCode::NotFound,
                    format!("The host {} is unknown.", suggest::excerpt(host)),
                )
            }),
        _ => Err(ToolError::validation(format!(
            "{} is not a loopback address.",
            suggest::excerpt(host)
        ))
        .hint("Set allowRemote to true if you mean to reach another machine.")),
    }
}

/// No node's name is this long.
pub(super) fn is_pubkey(text: &str) -> bool {
    text.len() == 66 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// An older copy of such a channel is a revoked state, and using it forfeits the channel's funds.
pub(super) fn refuse_outside_channels(state: &State) -> Result<(), ToolError> {
    if state.spec.needs_drivers() {
        return Err(ToolError::invalid_state(
            "The network has daemons, whose state Hawser cannot copy or roll back while they run.",
        )
        .hint("Stop it, and copy it with export_network_to_zip and import_network_from_zip."));
    }
    refuse_channels_beyond_daemons(state)
}

/// As [`refuse_outside_channels`], for a copy that takes the network's daemons along.
pub(super) fn refuse_channels_beyond_daemons(state: &State) -> Result<(), ToolError> {
    let own: Vec<_> = state.spec.daemons().filter_map(|node| node.pubkey()).collect();
    let points = state.engine.outside_channels(&own);
    if points.is_empty() {
        return Ok(());
    }
    Err(ToolError::invalid_state(
        "The network has a channel with an outside peer, so it cannot be copied or rolled back.",
    )
    .hint("Close the channel, and mine until list_channels no longer shows it.")
    .detail("channelPoints", points))
}

/// Mines once the peer has agreed, and answers once it has seen those blocks.
pub(super) fn await_opening(txn: &mut NetworkTxn<'_>, name: String, number: u128) {
    let mut funded = None;
    txn.then_wait(move |txn, wait| {
        if funded.is_none() {
            match txn.state.engine.opening(number).cloned() {
                Some(Opening::Proposed) => return Ok(false),
                Some(Opening::Funded(point)) => funded = Some(point),
                Some(Opening::Failed(cause)) => {
                    return Err(ToolError::invalid_state(format!(
                        "The channel was not opened. {cause}"
                    ))
                    .into());
                }
                None => return Ok(true),
            }
            txn.state.confirm_for(&name, &mut txn.tracker)?;
            wait.result["channelPoint"] = json!(funded);
            wait.result["message"] =
                "Funded and mined. The peer has not seen the blocks yet.".into();
        }
        let channels = txn.state.engine.channels(&name)?;
        let channel = channels.iter().find(|channel| Some(&channel.point) == funded.as_ref());
        match channel.map(|channel| channel.state) {
            Some(ChannelState::Opening) => return Ok(false),
            Some(ChannelState::Open) => {}
            _ => {
                return Err(ToolError::invalid_state("The channel closed before it opened.").into());
            }
        }
        (wait.result["message"], wait.result["pending"]) =
            ("Opened the channel.".into(), Value::Null);
        Ok(true)
    });
}

/// Mines once the peer has agreed on the closing transaction.
pub(super) fn await_closing(txn: &mut NetworkTxn<'_>, name: String, point: String) {
    txn.then_wait(move |txn, wait| {
        let is_agreed = txn.state.engine.is_funding_spent(&point);
        if is_agreed {
            txn.state.confirm_for(&name, &mut txn.tracker)?;
            (wait.result["message"], wait.result["pending"]) =
                ("Closed the channel.".into(), Value::Null);
        }
        Ok(is_agreed)
    });
}

/// If the payment just made is to an outside node, waits for its end and then shows its `receipt`.
pub(super) fn await_payment(txn: &mut NetworkTxn<'_>, receipt: fn(u32, &Payment) -> Value) {
    let engine = &txn.state.engine;
    let Some((sent, earlier)) = engine.payments().split_last() else { return };
    if sent.status != PaymentStatus::Pending || engine.check_outside_key(&sent.destination).is_err()
    {
        return;
    }
    let index = earlier.len();
    txn.then_wait(move |txn, wait| match txn.state.engine.payments().get(index) {
        Some(payment) if payment.status == PaymentStatus::Succeeded => {
            if let (Some(result), Value::Object(news)) =
                (wait.result.as_object_mut(), receipt(txn.network.id, payment))
            {
                result.extend(news);
            }
            Ok(true)
        }
        Some(payment) if payment.status == PaymentStatus::Failed => {
            Err(ToolError::invalid_state("The payment came back from the outside node.")
                .hint("Nothing was paid. That node's log says why.")
                .into())
        }
        _ => Ok(false),
    });
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn only_loopback_is_resolved_unless_the_caller_allows_more() {
        for place in ["127.0.0.1:9735", "[::1]:9735", "LocalHost:9735"] {
            assert!(resolve(place, false).unwrap().ip().is_loopback());
        }
        for place in ["192.0.2.1:9735", "0.0.0.0:9735", "node.invalid:9735"] {
            assert!(resolve(place, false).unwrap_err().message.contains("not a loopback address"));
        }
        assert_eq!(resolve("192.0.2.1:9735", true).unwrap().to_string(), "192.0.2.1:9735");
    }
}
