//! Listing, connecting and disconnecting peers.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use bitcoin::secp256k1::PublicKey;
use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::Network;
use hawser_regtest::detail::OpenChannel;

use super::arguments::parse_hex_key;
use crate::LightningNode;
use crate::lnd::messages::features::features_of;
use crate::lnd::messages::info::Empty;
use crate::lnd::messages::peers::{
    ConnectPeerRequest, DisconnectPeerRequest, ListPeersRequest, ListPeersResponse, Peer,
    PeerEvent, PeerEventType, PeerStatus, SyncType,
};
use crate::lnd::methods::Route::{Delete, Get, Post};
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::{PEERS_READ, PEERS_WRITE};
use crate::lnd::status::Status;

/// What is given as each peer's address. The engine has no sockets, and clients want the form of one.
const NO_ADDRESS: &str = "127.0.0.1:0";
const DEFAULT_PORT: u16 = 9735;
const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

pub(super) fn register(methods: &mut Methods) {
    methods.unary("lnrpc.Lightning/ListPeers", &[Get("/v1/peers")], &[PEERS_READ], list_peers);
    methods.unary(
        "lnrpc.Lightning/ConnectPeer",
        &[Post("/v1/peers")],
        &[PEERS_WRITE],
        connect_peer,
    );
    methods.unary(
        "lnrpc.Lightning/DisconnectPeer",
        &[Delete("/v1/peers/{pub_key}")],
        &[PEERS_WRITE],
        disconnect_peer,
    );
    methods.stream(
        "lnrpc.Lightning/SubscribePeerEvents",
        &[Get("/v1/peers/subscribe")],
        &[PEERS_READ],
        subscribe_peer_events,
    );
}

/// The name of the built-in node that has this key.
fn built_in_name(engine: &Network, key: &str) -> Option<String> {
    engine.name_of_key(key).filter(|name| engine.is_running(name).is_ok()).map(str::to_owned)
}

async fn list_peers(node: LightningNode, _: ListPeersRequest) -> Result<ListPeersResponse, Status> {
    let listed = node.run(|engine, name| (engine.peers(name), engine.open_channels(name)));
    let (peers, channels) = listed.await?;
    let channels = channels?;
    let peers = peers?.into_iter().map(|peer| {
        let total_sats = |msat: fn(&OpenChannel) -> u64| {
            let shared = channels.iter().filter(|channel| channel.peer == peer.pubkey);
            (shared.map(msat).sum::<u64>() / 1000) as i64
        };
        Peer {
            pub_key: peer.pubkey.to_string(),
            address: NO_ADDRESS.to_owned(),
            sat_sent: total_sats(|channel| channel.sent_msat),
            sat_recv: total_sats(|channel| channel.received_msat),
            inbound: peer.is_inbound,
            // LND's value until it has timed a ping.
            ping_time: -1,
            sync_type: SyncType::ActiveSync,
            features: features_of(&peer.feature_flags),
            ..Peer::default()
        }
    });
    Ok(ListPeersResponse { peers: peers.collect() })
}

/// What is left to do for a connection once the engine has done its part.
enum Dial {
    /// Nothing: the peer is a built-in node, and is connected.
    Done,
    /// The peer is a daemon of the network, whose port the lab knows.
    Daemon,
    Stranger,
}

/// A node of the network is found by its key alone. Every connection is kept up, as with `perm`.
async fn connect_peer(
    node: LightningNode,
    request: ConnectPeerRequest,
) -> Result<PeerStatus, Status> {
    let address = request.addr.ok_or_else(|| Status::unknown("need: lnc pubkeyhash@hostname"))?;
    let key = parse_hex_key(&address.pubkey)?.to_string();
    let status = format!("connection to {key}@{} initiated", address.host);
    let peer = key.clone();
    let host = match node.run(move |engine, name| connect_within(engine, name, &peer)).await?? {
        Dial::Done => return Ok(PeerStatus { status }),
        Dial::Daemon => address.host,
        Dial::Stranger => loopback_address(&address.host)?.to_string(),
    };
    let seconds = if request.timeout == 0 { DEFAULT_TIMEOUT_SECONDS } else { request.timeout };
    let driver = node.driver()?;
    let dialled = tokio::time::timeout(Duration::from_secs(seconds), driver.connect(&key, &host));
    let timed_out = |_| Status::unknown(format!("dial tcp {host}: i/o timeout"));
    dialled.await.map_err(timed_out)?.map_err(|error| Status::unknown(error.message))?;
    Ok(PeerStatus { status })
}

fn connect_within(engine: &mut Network, name: &str, key: &str) -> Result<Dial, Status> {
    if engine.pubkey(name)? == key {
        return Err(Status::unknown("cannot make connection to self"));
    }
    if engine.is_connected(name, key)? {
        return Err(Status::unknown(format!("already connected to peer: {key}@{NO_ADDRESS}")));
    }
    match built_in_name(engine, key) {
        Some(peer) => Ok(engine.connect_nodes(name, &peer).map(|()| Dial::Done)?),
        None if engine.name_of_key(key).is_some() => Ok(Dial::Daemon),
        None => Ok(Dial::Stranger),
    }
}

/// The address that `host` names, if it is on this machine. No name is looked up.
fn loopback_address(host: &str) -> Result<SocketAddr, Status> {
    let numeric =
        host.to_ascii_lowercase().replacen("localhost", &Ipv4Addr::LOCALHOST.to_string(), 1);
    let without_port = || numeric.parse().ok().map(|ip: IpAddr| SocketAddr::new(ip, DEFAULT_PORT));
    let address = numeric.parse().ok().or_else(without_port);
    address.filter(|address| address.ip().is_loopback()).ok_or_else(|| {
        Status::unknown(
            "Hawser's built-in node dials only loopback addresses. The lab's connect_peer with \
             allowRemote reaches another machine.",
        )
    })
}

async fn disconnect_peer(
    node: LightningNode,
    request: DisconnectPeerRequest,
) -> Result<PeerStatus, Status> {
    let key = parse_hex_key(&request.pub_key)
        .map_err(|error| Status::unknown(format!("unable to parse pubkey: {}", error.message)))?
        .to_string();
    let disconnected = node.run(move |engine, name| {
        if !engine.is_connected(name, &key)? {
            let message = format!("unable to disconnect peer: peer {key} is not connected");
            return Err(Status::unknown(message));
        }
        match built_in_name(engine, &key) {
            Some(peer) => Ok(engine.disconnect_nodes(name, &peer)?),
            // The lab would dial an outside peer again at once, unless their link is cut.
            None => Ok(engine.set_link(name, &key, false)?),
        }
    });
    disconnected.await??;
    Ok(PeerStatus { status: "disconnect initiated".into() })
}

fn peer_keys(engine: &mut Network, name: &str) -> BTreeSet<PublicKey> {
    engine.peers(name).into_iter().flatten().map(|peer| peer.pubkey).collect()
}

async fn subscribe_peer_events(node: LightningNode, _: Empty) -> Result<Stream<PeerEvent>, Status> {
    let mut known = node.run(peer_keys).await?;
    let events = node.subscribe(move |engine, name| {
        let before = std::mem::replace(&mut known, peer_keys(engine, name));
        let changed = known.symmetric_difference(&before).map(|key| PeerEvent {
            pub_key: key.to_string(),
            r#type: match known.contains(key) {
                true => PeerEventType::PeerOnline,
                false => PeerEventType::PeerOffline,
            },
        });
        changed.collect()
    });
    Ok(events.err_into().boxed())
}

#[cfg(test)]
mod tests {
    use super::loopback_address;

    #[test]
    fn only_this_machine_is_dialled() {
        for (host, address) in [
            ("LocalHost", "127.0.0.1:9735"),
            ("localhost:1", "127.0.0.1:1"),
            ("[::1]:2", "[::1]:2"),
        ] {
            assert_eq!(loopback_address(host).unwrap().to_string(), address);
        }
        for host in ["192.0.2.1:9735", "0.0.0.0", "localhost.invalid:9735", ""] {
            assert!(loopback_address(host).is_err(), "{host}");
        }
    }
}
