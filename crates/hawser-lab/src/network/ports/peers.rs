//! Connections between Lightning nodes and outside peers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hawser_core::ToolError;
use hawser_regtest::{Connection, Outgoing};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::Host;
use crate::errors::StepError;
use crate::network::NetworkTxn;
use hawser_nodes::spec::{Key, Kind, NetworkSpec, Protocol};

const MOST_LINKS: usize = 256;
/// A peer that leaves this many commits' worth of bytes unread is dropped.
const LONGEST_BACKLOG: usize = 4_096;
const REDIAL_PERIOD: Duration = Duration::from_millis(500);
/// How often a connection that is quiet has the network's timers run.
const TIMER_PERIOD: Duration = Duration::from_secs(5);
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);

struct Link {
    node_id: u32,
    /// The key that was dialled, unless the peer called.
    callee: Option<String>,
    writer: mpsc::Sender<Vec<u8>>,
}

/// A network's open connections. They are kept with the engine, so that
/// when a failed call drops it, its sockets close unwritten.
#[derive(Default)]
pub(crate) struct Links(HashMap<Connection, Link>);

impl Links {
    /// Sends what the engine has written. Call it only after the commit.
    pub(crate) fn deliver(&mut self, outgoing: Vec<(Connection, Outgoing)>) {
        let mut bytes = HashMap::<_, Vec<u8>>::new();
        let mut ended = Vec::new();
        for (connection, item) in outgoing {
            match item {
                Outgoing::Bytes(more) => bytes.entry(connection).or_default().extend(more),
                Outgoing::HangUp => ended.push(connection),
            }
        }
        for (connection, bytes) in bytes {
            if self.0.get(&connection).is_some_and(|link| link.writer.try_send(bytes).is_err()) {
                ended.push(connection);
            }
        }
        ended.into_iter().for_each(|connection| self.hang_up(connection));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys of the peers that built-in nodes have dialled and are connected to.
    pub(crate) fn dialled_keys(&self) -> HashSet<String> {
        self.0.values().filter_map(|link| link.callee.clone()).collect()
    }

    pub(crate) fn has(&self, connection: Connection) -> bool {
        self.0.contains_key(&connection)
    }

    pub(crate) fn hang_up(&mut self, connection: Connection) {
        self.0.remove(&connection);
    }

    /// A node's connections, but for those that it made to the keys in `except`.
    pub(crate) fn of_node(&self, id: u32, except: &[&str]) -> Vec<Connection> {
        let is_kept = |link: &Link| link.callee.as_deref().is_some_and(|key| except.contains(&key));
        let own = self.0.iter().filter(|(_, link)| link.node_id == id && !is_kept(link));
        own.map(|(connection, _)| *connection).collect()
    }

    fn is_dialling(&self, id: u32, key: &str) -> bool {
        self.0.values().any(|link| link.node_id == id && link.callee.as_deref() == Some(key))
    }
}

/// By built-in node, the running daemons that it stays connected to. Unless daemons are to be left
/// unconnected, the first dials them all, so that gossip flows between the daemons and the graph
/// that built-in nodes share.
pub(super) fn daemons_to_dial(spec: &NetworkSpec) -> HashMap<Key, BTreeMap<String, SocketAddr>> {
    let first = spec.embedded(Kind::Lightning).find(|node| node.is_running()).map(|it| it.id);
    let first = first.filter(|_| spec.connects_all_daemons);
    let mut callees = HashMap::<_, BTreeMap<_, _>>::new();
    for node in spec.daemons().filter(|node| node.is_running()) {
        let (Some(key), Ok(port)) = (node.pubkey(), node.port(Protocol::P2p)) else { continue };
        for id in node.daemon.iter().flat_map(|daemon| &daemon.ldk_peers).chain(&first) {
            let address = (Ipv4Addr::LOCALHOST, port).into();
            callees.entry((Kind::Lightning, *id)).or_default().insert(key.to_owned(), address);
        }
    }
    callees
}

/// Opens a connection to a peer.
pub(crate) async fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    tokio::time::timeout(DIAL_TIMEOUT, TcpStream::connect(address)).await?
}

/// Gives `stream` to a node, which starts the handshake if it is the one calling `callee`.
pub(crate) fn attach(
    txn: &mut NetworkTxn,
    name: &str,
    stream: TcpStream,
    callee: Option<&str>,
) -> Result<Connection, StepError> {
    if txn.state.links.0.len() >= MOST_LINKS {
        let cause = format!("A network has at most {MOST_LINKS} outside connections.");
        return Err(ToolError::invalid_state(cause).into());
    }
    let id = txn.state.spec.running(Some(Kind::Lightning), name)?.id;
    let connection = txn.state.engine.attach(name, callee)?;
    let (writer, backlog) = mpsc::channel(LONGEST_BACKLOG);
    let link = Link { node_id: id, callee: callee.map(str::to_owned), writer };
    txn.state.links.0.insert(connection, link);
    let host = Host { network: Arc::downgrade(&txn.network), kind: Kind::Lightning, id };
    tokio::spawn(relay(host, connection, stream, backlog));
    Ok(connection)
}

/// Gives a connection that a peer has made to `host`.
pub(super) async fn accept(host: Host, stream: TcpStream) {
    host.transact(|txn, name| attach(txn, name, stream, None)).await.ok();
}

/// Dials the peer whenever `host` is not connected to it and their link is not cut.
pub(super) async fn stay_connected(host: Host, key: String, address: SocketAddr) {
    loop {
        let id = host.id;
        let wanted = key.clone();
        let is_away = host.transact(move |txn, name| {
            Ok(!txn.state.links.is_dialling(id, &wanted)
                && !txn.state.engine.is_link_cut(name, &wanted)
                && !txn.state.engine.is_connected(name, &wanted)?)
        });
        if is_away.await == Ok(true)
            && let Ok(stream) = dial(address).await
        {
            let key = key.clone();
            host.transact(move |txn, name| attach(txn, name, stream, Some(&key))).await.ok();
        }
        tokio::time::sleep(REDIAL_PERIOD).await;
    }
}

/// Passes bytes between a socket and the engine until either ends the connection.
async fn relay(
    host: Host,
    connection: Connection,
    mut stream: TcpStream,
    mut backlog: mpsc::Receiver<Vec<u8>>,
) {
    stream.set_nodelay(true).ok();
    let (mut reader, mut writer) = stream.split();
    let reading = async {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = reader.read(&mut buffer).await {
            let bytes = buffer[..size].to_vec();
            let received = host.transact(move |txn, _| {
                txn.state.engine.receive(connection, &bytes);
                Ok(())
            });
            if received.await.is_err() {
                break;
            }
        }
    };
    let writing = async {
        while let Some(bytes) = backlog.recv().await
            && writer.write_all(&bytes).await.is_ok()
        {}
    };
    // Every transaction runs the timers that are due.
    let ticking = async {
        loop {
            tokio::time::sleep(TIMER_PERIOD).await;
            host.transact(|_, _| Ok(())).await.ok();
        }
    };
    tokio::select! {
        () = ticking => {}
        () = reading => {}
        () = writing => {}
    }
    drop(stream);
    let detached = host.transact(move |txn, _| {
        txn.state.links.hang_up(connection);
        txn.state.engine.detach(connection);
        Ok(())
    });
    detached.await.ok();
}
