//! Lets every tool take a node's public key wherever it takes a node's name.

use hawser_core::{Call, JsonObject, ToolError};
use serde::Deserialize;
use serde_json::Value;

use super::contexts::InNetwork;
use crate::executor::execute;
use crate::lab::Lab;
use crate::operations::members;

/// Puts its name in place of the key of any node of the call's network. The key of an outside node
/// stays, for the tools that take one.
pub(super) async fn replace_with_names(
    lab: &Lab,
    arguments: &mut JsonObject,
    call: &Call,
) -> Result<(), ToolError> {
    let keys: Vec<_> = keys_in(arguments).map(|key| key.to_ascii_lowercase()).collect();
    if keys.is_empty() {
        return Ok(());
    }
    let Ok(InNetwork { network_id }) = InNetwork::deserialize(&*arguments) else { return Ok(()) };
    let look_up = |network| async move { members::names(&network, keys).await };
    let names = execute(lab.network(network_id)?, call.clone(), look_up).await?;
    for key in keys_in(arguments) {
        if let Some(name) = names.get(&key.to_ascii_lowercase()) {
            name.clone_into(key);
        }
    }
    Ok(())
}

/// The public keys among the arguments that name nodes.
fn keys_in(arguments: &mut JsonObject) -> impl Iterator<Item = &mut String> {
    let nodes = arguments.iter_mut().filter(|(name, _)| names_nodes(name));
    let values = nodes.flat_map(|(_, value)| match value {
        Value::Array(values) => values.as_mut_slice(),
        value => std::slice::from_mut(value),
    });
    values.filter_map(|value| match value {
        Value::String(text) if members::is_pubkey(text) => Some(text),
        _ => None,
    })
}

/// Whether an argument names nodes that exist. All the lab's tools keep to Polar's names for those.
fn names_nodes(argument: &str) -> bool {
    argument.ends_with("Node")
        || argument.ends_with("NodeName")
        || matches!(argument, "nodeName" | "peerName" | "oldName" | "via")
}
