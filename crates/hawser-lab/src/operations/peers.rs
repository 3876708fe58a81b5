//! Connecting a network's Lightning nodes with one another, and cutting the links between them.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::try_join_all;
use hawser_core::ToolError;
use hawser_nodes::node::{Capability, ChannelStatus, Node};
use hawser_nodes::spec::{Kind, NodeSpec, Protocol};
use hawser_regtest::Error;

use super::members;
use crate::errors::engine_error;
use crate::executor::NetworkHandle;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Connects two running Lightning nodes, unless their link is cut.
pub(super) async fn connect(
    network: &NetworkHandle,
    one: &NodeSpec,
    other: &NodeSpec,
) -> Result<(), ToolError> {
    if is_link_cut(network, &one.name, &other.name).await? {
        return Err(engine_error(Error::LinkCut(one.name.clone(), other.name.clone())));
    }
    // A built-in node has no port unless one is opened, so it is always the one that dials.
    match (one.is_daemon(), other.is_daemon()) {
        (_, true) => dial(network, one, other).await,
        (true, false) => dial(network, other, one).await,
        (false, false) => Ok(()),
    }
}

/// Has `caller` connect to the daemon `callee`, and waits until both ends say so.
async fn dial(
    network: &NetworkHandle,
    caller: &NodeSpec,
    callee: &NodeSpec,
) -> Result<(), ToolError> {
    let near = network.driver(caller)?;
    let far = network.driver(callee)?;
    let near_key = members::pubkey(network, &caller.name).await?;
    let far_key = members::pubkey(network, &callee.name).await?;
    let address = network.launcher().address(callee, Protocol::P2p)?;
    let wait = network.wait(CONNECT_TIMEOUT);
    // A built-in node is told even if it is connected, so that it stays so after a restart.
    while !caller.is_daemon() || !near.is_connected(&far_key).await? {
        match near.connect(&far_key, &address).await {
            Ok(()) => break,
            Err(_) if wait.tick().await => {}
            Err(error) => return Err(error),
        }
    }
    let wait = network.wait(CONNECT_TIMEOUT);
    while !(near.is_connected(&far_key).await? && far.is_connected(&near_key).await?) {
        let missing = format!("{} and {} are not connected", caller.name, callee.name);
        wait.tick_or_timeout(&missing).await?;
    }
    Ok(())
}

/// Connects a node to one outside the network.
pub(crate) async fn connect_outside(
    network: &NetworkHandle,
    node: &dyn Node,
    key: &str,
    address: SocketAddr,
) -> Result<(), ToolError> {
    let checked = key.to_owned();
    network.engine(move |engine| engine.check_outside_key(&checked)).await?;
    if node.is_connected(key).await? {
        return Ok(());
    }
    node.connect(key, &address.to_string()).await
}

/// Connects daemons that have just started to the others, as the spec asks: to all of them or
/// only to their channels' peers, and never over a link that is cut.
pub(super) async fn connect_started(
    network: &NetworkHandle,
    started: &[&NodeSpec],
) -> Result<(), ToolError> {
    let spec = network.spec();
    let daemons: Vec<_> = members::running_daemons(&spec).collect();
    let is_new = |node: &NodeSpec| started.iter().any(|it| it.key() == node.key());
    // One at a time, since two nodes that dial each other at once may drop both connections.
    for (index, &caller) in daemons.iter().enumerate() {
        let channels = match spec.connects_all_daemons {
            true => Vec::new(),
            false => network.driver(caller)?.channels().await?,
        };
        for &callee in &daemons[..index] {
            let shares_channel = channels.iter().any(|it| Some(&*it.peer) == callee.pubkey());
            if !is_new(caller) && !is_new(callee) {
                continue;
            } else if spec.is_link_cut(caller, callee) {
                disconnect_daemons(network, caller, callee).await?;
            } else if spec.connects_all_daemons || shares_channel {
                dial(network, caller, callee).await?;
            }
        }
    }
    Ok(())
}

/// One driver for each view of gossip that news from `source` can be expected to reach.
///
/// Normally all nodes are connected. Where daemons are left unconnected or links are cut, gossip
/// is followed over the connections that exist.
pub(super) async fn gossip_listeners(
    network: &NetworkHandle,
    source: &NodeSpec,
) -> Result<Vec<Box<dyn Node>>, ToolError> {
    let spec = network.spec();
    let mut views = members::gossip_views(network)?;
    if views.len() < 2 {
        return Ok(views);
    }
    // The built-in nodes share one graph, so together they are one listener, without a key.
    let key_of = |name: &str| spec.find(None, name).ok().and_then(NodeSpec::pubkey);
    let connected = network.step(|txn| Ok(txn.state.links.dialled_keys())).await?;
    let is_source = |view: &dyn Node| key_of(view.name()) == source.pubkey();
    let mut reached: Vec<_> = views.extract_if(.., |view| is_source(&**view)).collect();
    let mut next = 0;
    while next < reached.len() {
        let mut unreached = Vec::new();
        for view in views {
            let is_joined = match (key_of(reached[next].name()), key_of(view.name())) {
                (Some(_), Some(key)) => reached[next].is_connected(key).await?,
                (Some(key), None) | (None, Some(key)) => connected.contains(key),
                (None, None) => true,
            };
            match is_joined && view.asks_for_gossip().await? {
                true => reached.push(view),
                false => unreached.push(view),
            }
        }
        views = unreached;
        next += 1;
    }
    Ok(reached)
}

/// Whether the link between two of the network's Lightning nodes is cut.
pub(super) async fn is_link_cut(
    network: &NetworkHandle,
    one: &str,
    other: &str,
) -> Result<bool, ToolError> {
    let spec = network.spec();
    let ends = [spec.find(Some(Kind::Lightning), one)?, spec.find(Some(Kind::Lightning), other)?];
    let Some([built_in, peer]) = with_built_in_first(ends) else {
        return Ok(spec.is_link_cut(ends[0], ends[1]));
    };
    network.engine(move |engine| Ok(engine.is_link_cut(&built_in, &peer))).await
}

/// The names of a link's ends, with a built-in one first. `None` if both are daemons.
fn with_built_in_first([one, other]: [&NodeSpec; 2]) -> Option<[String; 2]> {
    let ends = if one.is_daemon() { [other, one] } else { [one, other] };
    (!ends[0].is_daemon()).then(|| ends.map(|end| end.name.clone()))
}

/// Cuts or mends the link between two Lightning nodes, running or not, and waits until their
/// channels show it. A built-in end can keep the link cut alone. Two daemons must both stay away.
pub(crate) async fn set_link(
    network: &NetworkHandle,
    one: &str,
    other: &str,
    is_online: bool,
) -> Result<(), ToolError> {
    let spec = network.spec();
    let ends = [spec.find(Some(Kind::Lightning), one)?, spec.find(Some(Kind::Lightning), other)?];
    if one == other {
        return Err(ToolError::validation(format!("{one} has no link to itself.")));
    }
    for end in ends {
        members::pubkey(network, &end.name).await?;
    }
    match with_built_in_first(ends) {
        Some([built_in, peer]) => {
            network.engine(move |engine| engine.set_link(&built_in, &peer, is_online)).await?;
        }
        None => set_link_between_daemons(network, ends, is_online).await?,
    }
    let is_visible = ends.iter().all(|end| end.is_running());
    let waited = async {
        for end in ends.into_iter().filter(|_| is_visible && spec.needs_drivers()) {
            await_channel_states(network, &*network.driver(end)?).await?;
        }
        Ok(())
    };
    waited.await.map_err(|error| network.unfinished("The link was set", error))
}

async fn set_link_between_daemons(
    network: &NetworkHandle,
    [one, other]: [&NodeSpec; 2],
    is_online: bool,
) -> Result<(), ToolError> {
    if !is_online {
        for end in [one, other] {
            network.driver(end)?.require(Capability::StayDisconnected)?;
        }
    }
    let ids = [one.id, other.id];
    network.edit_spec(move |spec| spec.set_link_cut(ids, !is_online)).await?;
    match (one.is_running() && other.is_running(), is_online) {
        (false, _) => Ok(()),
        (true, true) => dial(network, one, other).await,
        (true, false) => disconnect_daemons(network, one, other).await,
    }
}

/// Has each of two daemons hang up on the other. A daemon redials a peer that hung up on it, and
/// can only hang up on one that is connected, so each is connected first.
async fn disconnect_daemons(
    network: &NetworkHandle,
    one: &NodeSpec,
    other: &NodeSpec,
) -> Result<(), ToolError> {
    for (near, far) in [(one, other), (other, one)] {
        dial(network, near, far).await?;
        let node = network.driver(near)?;
        let far_key = members::pubkey(network, &far.name).await?;
        node.disconnect(&far_key).await?;
        let far_node = network.driver(far)?;
        let near_key = members::pubkey(network, &near.name).await?;
        // The far end may dial again at once, which the next round takes care of.
        let wait = network.wait(Duration::from_secs(1));
        while far_node.is_connected(&near_key).await? && wait.tick().await {}
    }
    Ok(())
}

/// Waits until every running daemon's channels show which of their peers can be reached.
pub(super) async fn await_daemons_channel_states(network: &NetworkHandle) -> Result<(), ToolError> {
    let spec = network.spec();
    let daemons = members::running_daemons(&spec).map(|node| network.driver(node));
    let daemons = daemons.collect::<Result<Vec<_>, _>>()?;
    let waits: Vec<_> = daemons.iter().map(|it| await_channel_states(network, &**it)).collect();
    try_join_all(waits).await.map(drop)
}

/// Waits until `node` calls an open channel active if its peer runs and their link is whole, and
/// only then.
async fn await_channel_states(network: &NetworkHandle, node: &dyn Node) -> Result<(), ToolError> {
    let wait = network.wait(CONNECT_TIMEOUT);
    while let Some(peer) = peer_of_stale_channel(network, node).await? {
        let missing = format!("{}'s channel with {peer} has not followed its peer", node.name());
        wait.tick_or_timeout(&missing).await?;
    }
    Ok(())
}

async fn peer_of_stale_channel(
    network: &NetworkHandle,
    node: &dyn Node,
) -> Result<Option<String>, ToolError> {
    for channel in node.channels().await? {
        let Some(peer) = members::name_of(network, &channel.peer).await? else { continue };
        let is_reachable = network.spec().running(None, &peer).is_ok()
            && !is_link_cut(network, node.name(), &peer).await?;
        if channel.status == ChannelStatus::Open && channel.is_active != is_reachable {
            return Ok(Some(peer));
        }
    }
    Ok(None)
}
