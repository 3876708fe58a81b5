//! Opening and closing a node's ports.

use std::num::NonZeroU16;

use hawser_core::{About, Effect, Id, Reach, ToolError, random};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NetworkTool, Registry, success};
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use crate::ports;
use hawser_nodes::spec::{Kind, Protocol};

pub(super) const PORTS: &str = "ports";

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<OpenPorts>();
    tools.on_network::<ClosePorts>();
    tools.on_network::<super::outside::ConnectPeer>();
}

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

impl NetworkTool for OpenPorts {
    const ABOUT: About = About {
        name: "open_ports",
        toolset: PORTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Opens ports on 127.0.0.1 for outside software: a bitcoin node's JSON-RPC, \
            Esplora and Electrum, or a Lightning node's peer port.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = &*self.node_name;
        let mut node = txn.state.spec.find(None, name)?.clone();
        if node.is_daemon() {
            return Err(has_its_own_ports(name).into());
        }
        let mut wanted = [
            (Protocol::Rpc, self.rpc),
            (Protocol::Esplora, self.esplora),
            (Protocol::Electrum, self.electrum),
            (Protocol::P2p, self.p2p),
        ];
        // Pinned numbers first, so that the system does not pick one of them for another port.
        wanted.sort_by_key(|(_, pinned)| pinned.is_none());
        for (protocol, pinned) in wanted {
            if protocol.spoken_by() == node.kind() {
                let number = listen(txn, pinned, node.ports.numbers.get(&protocol).copied())?;
                node.ports.numbers.insert(protocol, number);
            } else if pinned.is_some() {
                return Err(ToolError::validation(format!(
                    "{name} has no {} port.",
                    json!(protocol)
                ))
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
        txn.state.spec.update(name, |old| *old = node);
        Ok(success(
            format!("Opened {name}'s ports on 127.0.0.1."),
            json!({"node": txn.view_node(name)?, "uri": uri}),
        ))
    }
}

/// Binds now, so that a port in use fails the call. It is served once the call is committed.
fn listen(
    txn: &mut NetworkTxn<'_>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClosePorts {
    /// Default: every node.
    node_name: Option<Id>,
}

impl NetworkTool for ClosePorts {
    const ABOUT: About = About {
        name: "close_ports",
        toolset: PORTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Closes a node's ports and outside connections. Channels stay, inactive.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (state, name) = (&mut *txn.state, self.node_name.as_deref());
        let named = name.map(|name| state.spec.find(None, name)).transpose()?;
        if let Some(daemon) = named.filter(|node| node.is_daemon()) {
            return Err(has_its_own_ports(&daemon.name).into());
        }
        let daemons: Vec<_> =
            state.spec.daemons().filter_map(|it| it.pubkey()).map(str::to_owned).collect();
        for node in state.spec.nodes.iter_mut().filter(|node| !node.is_daemon()) {
            if name.is_some_and(|name| name != node.name) {
                continue;
            }
            node.ports.close();
            if node.kind() == Kind::Lightning {
                for connection in state.links.of_node(node.id, &daemons) {
                    state.links.hang_up(connection);
                    state.engine.detach(connection);
                }
            }
        }
        Ok(success(format!("Closed {}'s ports.", name.unwrap_or("every node")), json!({})))
    }
}
