//! Opening and closing a node's ports.

use std::num::NonZeroU16;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::spec::Protocol;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Nothing, Success, success};
use super::{PORTS, Tools};
use crate::executor::NetworkHandle;
use crate::network::view::NodeView;
use crate::operations::ports;

pub(super) fn register(tools: &mut Tools) {
    tools.add(OPEN_PORTS, open_ports);
    tools.add(CLOSE_PORTS, close_ports);
}

// Its reach is none, since it listens on loopback alone.
const OPEN_PORTS: About = About {
    name: "open_ports",
    toolset: PORTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Opens ports on 127.0.0.1 for outside software: a bitcoin node's JSON-RPC, ZMQ, \
        Esplora and Electrum, or a Lightning node's LND API (gRPC, REST), Nostr Wallet Connect \
        and peer port.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenPorts {
    /// A bitcoin or Lightning node.
    node_name: Id,
    /// Pins the JSON-RPC port.
    rpc: Option<NonZeroU16>,
    /// Pins the ZMQ port for blocks.
    zmq_block: Option<NonZeroU16>,
    /// Pins the ZMQ port for transactions.
    zmq_tx: Option<NonZeroU16>,
    /// Pins the Esplora port.
    esplora: Option<NonZeroU16>,
    /// Pins the Electrum port.
    electrum: Option<NonZeroU16>,
    /// Pins the peer port.
    p2p: Option<NonZeroU16>,
    /// Pins the port of LND's gRPC API.
    grpc: Option<NonZeroU16>,
    /// Pins the port of LND's REST API.
    rest: Option<NonZeroU16>,
    /// Pins the Nostr Wallet Connect port.
    nwc: Option<NonZeroU16>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenedPorts {
    node: NodeView,
    /// `pubkey@host:port`, for a Lightning node.
    uri: Option<String>,
}

async fn open_ports(
    network: NetworkHandle,
    input: OpenPorts,
) -> Result<Success<OpenedPorts>, ToolError> {
    network.require_built_in_chain(OPEN_PORTS.name)?;
    let name = input.node_name.to_string();
    let pinned = [
        (Protocol::Rpc, input.rpc),
        (Protocol::ZmqBlock, input.zmq_block),
        (Protocol::ZmqTx, input.zmq_tx),
        (Protocol::Esplora, input.esplora),
        (Protocol::Electrum, input.electrum),
        (Protocol::P2p, input.p2p),
        (Protocol::Grpc, input.grpc),
        (Protocol::Rest, input.rest),
        (Protocol::Nwc, input.nwc),
    ];
    let pinned =
        pinned.into_iter().filter_map(|(protocol, port)| Some((protocol, port?))).collect();
    let uri = network.step(move |txn| ports::open(txn, &input.node_name, &pinned)).await?;
    let fields = OpenedPorts { node: network.view_node(&name)?, uri };
    Ok(success(format!("Opened {name}'s ports on 127.0.0.1."), fields))
}

const CLOSE_PORTS: About = About {
    name: "close_ports",
    toolset: PORTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Closes a node's ports and outside connections. Channels stay, inactive.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClosePorts {
    /// Default: every node.
    node_name: Option<Id>,
}

async fn close_ports(network: NetworkHandle, input: ClosePorts) -> Result<Success, ToolError> {
    network.require_built_in_chain(CLOSE_PORTS.name)?;
    let name = input.node_name;
    let message = format!("Closed {}'s ports.", name.as_deref().unwrap_or("every node"));
    network.step(move |txn| ports::close(txn, name.as_deref())).await?;
    Ok(success(message, Nothing {}))
}
