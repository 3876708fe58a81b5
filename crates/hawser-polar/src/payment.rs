//! Whether a payment that the app calls failed has really ended.
//!
//! Polar follows an Eclair payment for five seconds. It then reports a failure if the payment is
//! still pending, and also if one attempt has failed while another is in flight.

use hawser_core::{Call, JsonObject};
use serde::Deserialize;
use serde_json::Value;

use crate::answer::AppError;
use crate::app::App;

const LIST_NETWORKS: &str = "list_networks";

#[derive(Deserialize)]
struct Listing {
    networks: Vec<Network>,
}

#[derive(Deserialize)]
struct Network {
    id: u64,
    nodes: Nodes,
}

#[derive(Deserialize)]
struct Nodes {
    lightning: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    name: String,
    implementation: String,
}

/// Makes the failure of `pay_invoice` an unknown outcome, unless the app shows that the payer is
/// not an Eclair.
pub(crate) async fn doubt_failure(
    app: &App,
    call: &Call,
    arguments: &JsonObject,
    error: AppError,
) -> AppError {
    let AppError::Failed(failure) = &error else { return error };
    if networks(app, call).await.is_some_and(|networks| !is_from_eclair(&networks, arguments)) {
        return error;
    }
    AppError::Unknown(format!(
        "{}. Polar also says this of an Eclair payment that is still under way.",
        failure.message.trim_end_matches('.')
    ))
}

async fn networks(app: &App, call: &Call) -> Option<Vec<Network>> {
    let request = app.execute_request(LIST_NETWORKS, JsonObject::new()).ok()?;
    let _lock = app.lock_tool(LIST_NETWORKS, call).await.ok()?;
    let listing = app.send(LIST_NETWORKS, &request).await.ok()?;
    Some(Listing::deserialize(listing).ok()?.networks)
}

fn is_from_eclair(networks: &[Network], arguments: &JsonObject) -> bool {
    let id = arguments.get("networkId").and_then(Value::as_u64);
    let payer = arguments.get("fromNode").and_then(Value::as_str);
    let network = networks.iter().filter(|network| Some(network.id) == id);
    let mut nodes = network.flat_map(|network| &network.nodes.lightning);
    nodes.any(|node| Some(node.name.as_str()) == payer && node.implementation == "eclair")
}
