//! Opening and closing a node's ports.

use std::num::NonZeroU16;

use hawser_core::{About, Effect, Id, Reach, ToolError, random};
use hawser_nodes::spec::{Kind, Protocol};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Nothing, Success, success};
use super::{PORTS, Tools};
use crate::errors::StepError;
use crate::executor::NetworkHandle;
use crate::network::view::NodeView;
use crate::network::{NetworkTxn, ports};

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
    description: "Opens ports on 127.0.0.1 for outside software: a bitcoin node's JSON-RPC, \
        Esplora and Electrum, or a Lightning node's peer port.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenPorts {
    /// A bitcoin or Lightning node.
    node_name: Id,
    /// Pins the JSON-RPC port.
    rpc: Option<NonZeroU16>,
    /// Pins the Esplora port.
    esplora: Option<NonZeroU16>,
    /// Pins the Electrum port.
    electrum: Option<NonZeroU16>,
    /// Pins the peer port.
    p2p: Option<NonZeroU16>,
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
    let uri = network.step(move |txn| open(txn, &input)).await?;
    let fields = OpenedPorts { node: network.view_node(&name)?, uri };
    Ok(success(format!("Opened {name}'s ports on 127.0.0.1."), fields))
}

/// Opens the node's ports, and gives its URI if it is a Lightning node.
fn open(txn: &mut NetworkTxn, input: &OpenPorts) -> Result<Option<String>, StepError> {
    let name = &*input.node_name;
    let mut node = txn.state.spec.find(None, name)?.clone();
    if node.is_daemon() {
        return Err(has_its_own_ports(name).into());
    }
    let mut wanted = [
        (Protocol::Rpc, input.rpc),
        (Protocol::Esplora, input.esplora),
        (Protocol::Electrum, input.electrum),
        (Protocol::P2p, input.p2p),
    ];
    // Pinned numbers first, so that the system does not pick one of them for another port.
    wanted.sort_by_key(|(_, pinned)| pinned.is_none());
    for (protocol, pinned) in wanted {
        if protocol.spoken_by() == node.kind() {
            let number = listen(txn, pinned, node.ports.numbers.get(&protocol).copied())?;
            node.ports.numbers.insert(protocol, number);
        } else if pinned.is_some() {
            return Err(ToolError::validation(format!("{name} has no \"{protocol}\" port."))
                .hint("A bitcoin node has rpc, esplora and electrum; a Lightning node has p2p.")
                .into());
        }
    }
    if node.kind() == Kind::Bitcoin && node.ports.rpc_password.is_none() {
        node.ports.rpc_password = Some(random::hex::<16>()?);
    }
    let uri = match node.ports.numbers.get(&Protocol::P2p) {
        Some(port) => Some(format!("{}@127.0.0.1:{port}", txn.state.engine.pubkey(name)?)),
        None => None,
    };
    txn.state.spec_mut().update(name, |old| *old = node);
    Ok(uri)
}

/// Binds a port now, so that one in use fails the call. It is served once the call is committed.
fn listen(
    txn: &mut NetworkTxn,
    pinned: Option<NonZeroU16>,
    held: Option<NonZeroU16>,
) -> Result<NonZeroU16, ToolError> {
    let is_served = |port: &NonZeroU16| !txn.network.servers.blocked().contains(&port.get());
    if let Some(port) = held.filter(|port| pinned.is_none_or(|it| it == *port) && is_served(port)) {
        return Ok(port);
    }
    let asked = pinned.map_or(0, NonZeroU16::get);
    let refused = |cause| {
        ToolError::invalid_state(format!("Port {asked} cannot be opened: {cause}."))
            .hint("Pin another number, or none. list_networks shows if a network here has it.")
    };
    let socket = ports::bind(asked).map_err(refused)?;
    let port = NonZeroU16::new(socket.local_addr().map_err(refused)?.port());
    txn.bound.push(socket);
    port.ok_or_else(|| ToolError::internal("The system gave no port."))
}

fn has_its_own_ports(name: &str) -> ToolError {
    ToolError::invalid_state(format!("{name} is a daemon, whose ports are open while it runs."))
        .hint("Its record in list_networks has them.")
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
    network.step(move |txn| close(txn, name.as_deref())).await?;
    Ok(success(message, Nothing {}))
}

/// Closes the ports and outside connections of one built-in node, or of all.
fn close(txn: &mut NetworkTxn, name: Option<&str>) -> Result<(), StepError> {
    let state = &mut txn.state;
    let spec = state.spec.clone();
    let chosen = match name.map(|name| spec.find(None, name)).transpose()? {
        Some(daemon) if daemon.is_daemon() => return Err(has_its_own_ports(&daemon.name).into()),
        Some(node) => vec![node],
        None => spec.nodes.iter().filter(|node| !node.is_daemon()).collect(),
    };
    let daemons: Vec<_> = spec.daemons().filter_map(|node| node.pubkey()).collect();
    for node in chosen {
        state.spec_mut().update(&node.name, |node| node.ports.close());
        if node.kind() == Kind::Lightning {
            for connection in state.links.of_node(node.id, &daemons) {
                state.links.hang_up(connection);
                state.engine.detach(connection);
            }
        }
    }
    Ok(())
}
