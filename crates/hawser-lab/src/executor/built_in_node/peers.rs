//! Connecting a built-in node to a peer.

use std::net::SocketAddr;
use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use hawser_nodes::node::Node;

use super::{BuiltInNode, is_built_in};
use crate::network::ports::peers;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

/// Connects `node` to the node with the key `peer`, and keeps it connected from then on.
pub(super) async fn connect(
    node: &BuiltInNode,
    peer: &str,
    address: &str,
) -> Result<(), ToolError> {
    let key = peer.to_owned();
    let member = node.run(move |engine, name| {
        let Some(member) = engine.name_of_key(&key).map(str::to_owned) else { return Ok(None) };
        if engine.is_link_cut(name, &member) {
            engine.set_link(name, &member, true)?;
        }
        Ok(Some((is_built_in(engine, &member), member)))
    });
    match member.await? {
        // The engine connects two of its own nodes when they need it.
        Some((true, _)) => Ok(()),
        Some((false, daemon)) => connect_to_daemon(node, daemon, peer).await,
        None => connect_to_stranger(node, peer, address).await,
    }
}

/// Notes the node among the daemon's peers. The network's diallers then follow the daemon to
/// whatever port it has.
async fn connect_to_daemon(node: &BuiltInNode, daemon: String, key: &str) -> Result<(), ToolError> {
    let id = node.network.spec().find(None, &node.name)?.id;
    let missing = format!("{} and {daemon} are not connected", node.name);
    let noted = node.network.edit_spec(move |spec| {
        spec.update(&daemon, |it| it.daemon.iter_mut().for_each(|it| it.ldk_peers.extend([id])));
    });
    noted.await?;
    let wait = node.network.wait(HANDSHAKE_TIMEOUT);
    while !node.is_connected(key).await? {
        wait.tick_or_timeout(&missing).await?;
    }
    Ok(())
}

/// Dials once, and saves the address only if the handshake completes.
async fn connect_to_stranger(
    node: &BuiltInNode,
    key: &str,
    address: &str,
) -> Result<(), ToolError> {
    let unreachable = |cause: &dyn std::fmt::Display| {
        ToolError::new(ErrorCode::Unavailable, format!("Could not connect to {address}: {cause}."))
            .hint("Check that the node listens there, on regtest, and has that public key.")
    };
    let socket_address: SocketAddr = address.parse().map_err(|cause| unreachable(&cause))?;
    let stream = peers::dial(socket_address).await.map_err(|cause| unreachable(&cause))?;
    let name = node.name.clone();
    let callee = key.to_owned();
    let attached = node.network.step(move |txn| peers::attach(txn, &name, stream, Some(&callee)));
    let connection = attached.await?;

    let wait = node.network.wait(HANDSHAKE_TIMEOUT);
    while !node.is_connected(key).await? {
        let is_open = node.network.step(move |txn| Ok(txn.state.links.has(connection))).await?;
        if !is_open || node.network.call().is_cancelled() || !wait.tick().await {
            let closed = node.network.step(move |txn| {
                txn.state.links.hang_up(connection);
                Ok(())
            });
            closed.await?;
            return Err(unreachable(&"it did not complete the handshake"));
        }
    }
    let name = node.name.clone();
    let saved = [(key.to_owned(), socket_address)];
    node.network.edit_spec(move |spec| spec.update(&name, |it| it.ports.peers.extend(saved))).await
}
