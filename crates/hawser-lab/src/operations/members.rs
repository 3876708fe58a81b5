//! Finding a network's nodes: by name, by key and by what they can do now.

use std::collections::HashMap;

use hawser_core::ToolError;
use hawser_nodes::node::Node;
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, NodeSpec};
use hawser_regtest::Error;

use crate::errors::engine_error;
use crate::executor::NetworkHandle;

/// The running Lightning nodes, built in or not.
pub(crate) fn running(spec: &NetworkSpec) -> impl Iterator<Item = &NodeSpec> + Clone {
    spec.of_kind(Kind::Lightning).filter(|node| node.is_running())
}

/// The running Lightning nodes that are daemons.
pub(crate) fn running_daemons(spec: &NetworkSpec) -> impl Iterator<Item = &NodeSpec> + Clone {
    running(spec).filter(|node| node.is_daemon())
}

/// Whether a node's backend runs, so that it sees new blocks.
pub(crate) fn follows_chain(spec: &NetworkSpec, node: &NodeSpec) -> bool {
    spec.backend_of(node).is_ok_and(NodeSpec::is_running)
}

/// The running Lightning node called `name`, if its backend runs too.
pub(crate) fn with_chain_access<'a>(
    spec: &'a NetworkSpec,
    name: &str,
) -> Result<&'a NodeSpec, ToolError> {
    let node = spec.running(Some(Kind::Lightning), name)?;
    if !follows_chain(spec, node) {
        return Err(engine_error(Error::NoChainAccess(name.to_owned())));
    }
    Ok(node)
}

/// The running node called `name`, if it is one of `wanted`.
pub(crate) fn running_as<'a>(
    spec: &'a NetworkSpec,
    name: &str,
    wanted: &[Implementation],
) -> Result<&'a NodeSpec, ToolError> {
    let implementation = spec.find(None, name)?.implementation;
    if !wanted.contains(&implementation) {
        let wanted: Vec<_> = wanted.iter().map(Implementation::to_string).collect();
        let wanted = wanted.join(" or ");
        let message = format!("{name} is {implementation}, and this needs a {wanted} node.");
        return Err(ToolError::validation(message).hint("add_node adds one."));
    }
    spec.running(None, name)
}

/// One driver for each separate view of gossip among the nodes that follow the chain: each
/// daemon, and one built-in node, since those share a graph.
pub(crate) fn gossip_views(network: &NetworkHandle) -> Result<Vec<Box<dyn Node>>, ToolError> {
    let spec = network.spec();
    let synced = |node: &&NodeSpec| follows_chain(&spec, node);
    let built_in = running(&spec).filter(|node| !node.is_daemon()).find(synced);
    let daemons = running_daemons(&spec).filter(synced);
    built_in.into_iter().chain(daemons).map(|node| network.driver(node)).collect()
}

/// The public key of the Lightning node that has this name or this key, running or not.
pub(crate) async fn pubkey(network: &NetworkHandle, name: &str) -> Result<String, ToolError> {
    let key = name.to_ascii_lowercase();
    if is_pubkey(&key) && name_of(network, &key).await?.is_some() {
        return Ok(key);
    }
    let node = network.spec().find(Some(Kind::Lightning), name)?.clone();
    let key = network.step(move |txn| Ok(txn.state.pubkey_of(&node))).await?;
    key.ok_or_else(|| {
        ToolError::invalid_state(format!("{name} has never run, so it has no public key yet."))
            .hint("Start it with start_node.")
    })
}

/// The names of those of `keys` that belong to nodes of the network.
pub(crate) async fn names(
    network: &NetworkHandle,
    keys: impl IntoIterator<Item = String>,
) -> Result<Names, ToolError> {
    let keys: Vec<_> = keys.into_iter().collect();
    let found = network.engine(move |engine| {
        let named = |key: String| Some((engine.name_of_key(&key)?.to_owned(), key));
        Ok(keys.into_iter().filter_map(named).map(|(name, key)| (key, name)).collect())
    });
    found.await.map(Names)
}

/// The name of the network's node that has this key.
pub(crate) async fn name_of(
    network: &NetworkHandle,
    key: &str,
) -> Result<Option<String>, ToolError> {
    Ok(names(network, [key.to_owned()]).await?.0.remove(key))
}

/// Names of a network's nodes, by public key.
pub(crate) struct Names(HashMap<String, String>);

impl Names {
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// A node's name, or its key if it is not of the network.
    pub(crate) fn or_key(&self, key: &str) -> String {
        self.get(key).unwrap_or(key).to_owned()
    }
}

/// Whether `text` has the form of a public key. No node's name is that long.
pub(crate) fn is_pubkey(text: &str) -> bool {
    text.len() == 66 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
