//! Connecting to a Lightning node outside the lab.

use std::net::{Ipv4Addr, SocketAddr};

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Success, success};
use super::{PORTS, Tools};
use crate::executor::NetworkHandle;
use crate::operations::peers;

pub(super) fn register(tools: &mut Tools) {
    tools.add(CONNECT_PEER, connect_peer);
}

const CONNECT_PEER: About = About {
    name: "connect_peer",
    toolset: PORTS,
    effect: Effect::Write,
    reach: Reach::DIALS,
    idempotent: true,
    description: "Keeps a node connected to an outside regtest node, whose pubkey can then be \
        open_channel's toNode.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ConnectPeer {
    /// A Lightning node.
    node_name: Id,
    /// pubkey@host:port
    uri: Id,
    /// Allow a host that is not loopback.
    #[serde(default)]
    allow_remote: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ConnectedPeer {
    /// The peer's.
    pubkey: String,
}

async fn connect_peer(
    network: NetworkHandle,
    input: ConnectPeer,
) -> Result<Success<ConnectedPeer>, ToolError> {
    network.require_built_in_chain(CONNECT_PEER.name)?;
    let node = network.node(&input.node_name)?;
    let (key, place) = input.uri.split_once('@').ok_or_else(malformed_uri)?;
    let pubkey = key.to_ascii_lowercase();
    let address = resolve(place, input.allow_remote).await?;
    peers::connect_outside(&network, &*node, &pubkey, address).await?;
    Ok(success(format!("{} is connected to {address}.", node.name()), ConnectedPeer { pubkey }))
}

fn malformed_uri() -> ToolError {
    ToolError::validation("A uri is a public key, @, a host, a colon and a port.")
}

/// The address of `place`. Without `allow_remote` no name is even looked up.
async fn resolve(place: &str, allow_remote: bool) -> Result<SocketAddr, ToolError> {
    let (host, port) = place.rsplit_once(':').ok_or_else(malformed_uri)?;
    let port: u16 = port.parse().map_err(|_| malformed_uri())?;
    let shown = suggest::excerpt(host);
    match place.parse::<SocketAddr>() {
        Ok(address) if allow_remote || address.ip().is_loopback() => Ok(address),
        _ if host.eq_ignore_ascii_case("localhost") => Ok((Ipv4Addr::LOCALHOST, port).into()),
        _ if allow_remote => {
            let found = tokio::net::lookup_host(place).await.ok().and_then(|mut all| all.next());
            let unknown = format!("The host {shown} is unknown.");
            found.ok_or_else(|| ToolError::new(ErrorCode::NotFound, unknown))
        }
        _ => Err(ToolError::validation(format!("{shown} is not a loopback address."))
            .hint("Set allowRemote to true if you mean to reach another machine.")),
    }
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[tokio::test]
    async fn only_loopback_is_resolved_unless_the_caller_allows_more() {
        for place in ["127.0.0.1:9735", "[::1]:9735", "LocalHost:9735"] {
            assert!(resolve(place, false).await.unwrap().ip().is_loopback());
        }
        for place in ["192.0.2.1:9735", "0.0.0.0:9735", "node.invalid:9735"] {
            let error = resolve(place, false).await.unwrap_err();
            assert!(error.message.contains("not a loopback address"));
        }
        assert_eq!(resolve("192.0.2.1:9735", true).await.unwrap().to_string(), "192.0.2.1:9735");
    }
}
