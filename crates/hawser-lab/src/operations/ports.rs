//! Opening and closing a built-in node's ports.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use hawser_core::{ToolError, random};
use hawser_nodes::spec::{AppAccess, Kind, Protocol, Secret};

use crate::errors::StepError;
use crate::network::NetworkTxn;
use crate::network::ports::{self, credentials};

/// Opens all of a node's ports, those in `pinned` on the numbers given. Gives its URI if it is a
/// Lightning node.
pub(crate) fn open(
    txn: &mut NetworkTxn,
    name: &str,
    pinned: &BTreeMap<Protocol, NonZeroU16>,
) -> Result<Option<String>, StepError> {
    let mut node = txn.state.spec.find(None, name)?.clone();
    if node.is_daemon() {
        return Err(has_its_own_ports(name).into());
    }
    let mut protocols = Protocol::built_in(node.kind()).to_vec();
    if let Some(other) = pinned.keys().find(|protocol| !protocols.contains(protocol)) {
        let hint = "A bitcoin node has rpc, zmqBlock, zmqTx, esplora and electrum; a Lightning \
            node has grpc, rest, nwc and p2p.";
        return Err(ToolError::validation(format!("{name} has no \"{other}\" port."))
            .hint(hint)
            .into());
    }
    // Pinned numbers first, so that the system does not pick one of them for another port.
    protocols.sort_by_key(|protocol| !pinned.contains_key(protocol));
    for protocol in protocols {
        let held = node.ports.numbers.get(&protocol).copied();
        let number = listen(txn, pinned.get(&protocol).copied(), held)?;
        node.ports.numbers.insert(protocol, number);
    }
    let mut uri = None;
    if node.kind() == Kind::Lightning {
        let pubkey = txn.state.engine.pubkey(name)?;
        uri = Some(format!("{pubkey}@127.0.0.1:{}", node.port(Protocol::P2p)?));
        if node.ports.apps.is_none() {
            node.ports.apps = Some(AppAccess { secret: Secret::random()?, pubkey });
        }
        credentials::of(&txn.network.folder, &node)?.write()?;
    } else if node.ports.rpc_password.is_none() {
        node.ports.rpc_password = Some(random::hex::<16>()?);
    }
    txn.state.spec_mut().update(name, |old| *old = node);
    Ok(uri)
}

/// Opens the ports through which daemons reach a built-in bitcoin node, unless they are open.
pub(crate) fn open_for_daemons(txn: &mut NetworkTxn, backend: &str) -> Result<(), StepError> {
    let old = txn.state.spec.find(Some(Kind::Bitcoin), backend)?.ports.clone();
    let mut new = old.clone();
    for protocol in Protocol::FOR_DAEMONS {
        new.numbers.insert(protocol, listen(txn, None, old.numbers.get(&protocol).copied())?);
    }
    if new.rpc_password.is_none() {
        new.rpc_password = Some(random::hex::<16>()?);
    }
    if new != old {
        txn.state.spec_mut().update(backend, |node| node.ports = new);
    }
    Ok(())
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

/// Closes the ports and outside connections of one built-in node, or of all.
pub(crate) fn close(txn: &mut NetworkTxn, name: Option<&str>) -> Result<(), StepError> {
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
