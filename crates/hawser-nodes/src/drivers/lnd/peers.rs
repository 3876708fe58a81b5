//! Keeping an LND away from a peer.

use hawser_core::ToolError;
use hawser_core::http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Lnd;
use crate::Poller;
use crate::drivers::fields::hex_argument;
use crate::drivers::rest::Intent;
use crate::node::Node;

/// How long a connection is given to come about or to end.
const WAIT_SECONDS: u64 = 3;

#[derive(Deserialize)]
struct Known {
    node: Announcement,
}

#[derive(Deserialize)]
struct Announcement {
    addresses: Vec<Address>,
}

#[derive(Deserialize)]
struct Address {
    addr: String,
}

/// LND stops dialling a peer only if it is told to while connected. So a connection that the peer
/// has just ended is first made again.
pub(super) async fn disconnect(lnd: &Lnd, peer: &str) -> Result<(), ToolError> {
    let key = hex::encode(hex_argument("A public key", peer, 33)?);
    if !lnd.is_connected(&key).await? && lnd.channels().await?.iter().any(|it| it.peer == key) {
        reconnect(lnd, &key).await?;
    }
    let request = lnd.rest.request(Method::DELETE, &format!("/v1/peers/{key}"))?;
    match lnd.rest.send::<IgnoredAny>(Intent::Write, request).await {
        Err(refusal) if refusal.message.contains("is not connected") => Ok(()),
        // It answers before the connection has ended.
        sent => {
            sent?;
            wait_until_connected_is(lnd, &key, false).await
        }
    }
}

/// Dials the peer's announced address, or else waits for LND to dial one that only it knows. A peer
/// that is away is no fault.
async fn reconnect(lnd: &Lnd, key: &str) -> Result<(), ToolError> {
    let known = lnd.rest.get::<Known>(&format!("/v1/graph/node/{key}")).await.ok();
    match known.and_then(|known| known.node.addresses.into_iter().next()) {
        Some(Address { addr }) if lnd.connect(key, &addr).await.is_err() => Ok(()),
        _ => wait_until_connected_is(lnd, key, true).await,
    }
}

/// Running out of time is no error, since the peer can dial or hang up as it likes.
async fn wait_until_connected_is(lnd: &Lnd, key: &str, wanted: bool) -> Result<(), ToolError> {
    let poller = Poller::seconds(WAIT_SECONDS);
    while lnd.is_connected(key).await? != wanted && poller.tick().await {}
    Ok(())
}
