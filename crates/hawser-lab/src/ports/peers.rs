//! Connections between Lightning nodes and outside peers.

use std::collections::{BTreeMap, HashMap};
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
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::spec::{Key, Kind, NetworkSpec, Protocol};

const MOST_LINKS: usize = 256;
/// A peer that leaves this many commits' worth of bytes unread is dropped.
const LONGEST_BACKLOG: usize = 4_096;
const REDIAL_PERIOD: Duration = Duration::from_secs(2);
const DIAL_PATIENCE: Duration = Duration::from_secs(5);

struct Link {
    node_id: u32,
    /// The key that was dialled, unless the peer called.
    callee: Option<String>,
    writer: mpsc::Sender<Vec<u8>>,
}

/// Kept with the engine, so that when a failed call drops it, its sockets close unwritten.
#[derive(Default)]
pub(crate) struct Links(HashMap<Connection, Link>);

impl Links {
    /// For after the commit.
    pub(crate) fn deliver(&mut self, outgoing: Vec<(Connection, Outgoing)>) {
        let (mut bytes, mut ended) = (HashMap::<_, Vec<u8>>::new(), Vec::new());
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

    pub(crate) fn has(&self, connection: Connection) -> bool {
        self.0.contains_key(&connection)
    }

    pub(crate) fn hang_up(&mut self, connection: Connection) {
        self.0.remove(&connection);
    }

    /// A node's connections, but for those that it made to the keys in `except`.
    pub(crate) fn of_node(&self, id: u32, except: &[String]) -> Vec<Connection> {
        let is_kept = |link: &Link| link.callee.as_ref().is_some_and(|key| except.contains(key));
        let own = self.0.iter().filter(|(_, link)| link.node_id == id && !is_kept(link));
        own.map(|(connection, _)| *connection).collect()
    }

    fn is_dialling(&self, id: u32, key: &str) -> bool {
        self.0.values().any(|link| link.node_id == id && link.callee.as_deref() == Some(key))
    }
}

/// By ldk node, the running daemons that it stays connected to. The first dials them all, so that
/// gossip flows between the daemons and the graph that ldk nodes share.
pub(super) fn daemons_to_dial(spec: &NetworkSpec) -> HashMap<Key, BTreeMap<String, SocketAddr>> {
    let first = spec.embedded(Kind::Lightning).find(|node| node.is_running()).map(|it| it.id);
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

/// Blocks until `address` takes the connection.
pub(crate) fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = std::net::TcpStream::connect_timeout(&address, DIAL_PATIENCE)?;
    stream.set_nonblocking(true)?;
    TcpStream::from_std(stream)
}

/// Gives `stream` to a node, which starts the handshake if it is the one calling `callee`.
pub(crate) fn adopt(
    txn: &mut NetworkTxn<'_>,
    name: &str,
    stream: TcpStream,
    callee: Option<&str>,
) -> Result<Connection, Failure> {
    if txn.state.links.0.len() >= MOST_LINKS {
        let cause = format!("A network has at most {MOST_LINKS} outside connections.");
        return Err(ToolError::invalid_state(cause).into());
    }
    let id = txn.state.running(Some(Kind::Lightning), name)?.id;
    let connection = txn.state.engine.attach(name, callee)?;
    let (writer, backlog) = mpsc::channel(LONGEST_BACKLOG);
    let link = Link { node_id: id, callee: callee.map(str::to_owned), writer };
    txn.state.links.0.insert(connection, link);
    let host = Host { network: Arc::downgrade(txn.network), kind: Kind::Lightning, id };
    tokio::spawn(carry(host, connection, stream, backlog));
    Ok(connection)
}

pub(super) async fn attend(host: Host, stream: TcpStream) {
    host.transact(|txn, name| adopt(txn, name, stream, None)).await.ok();
}

pub(super) async fn stay_connected(host: Host, key: String, address: SocketAddr) {
    loop {
        let (id, wanted) = (host.id, key.clone());
        let is_away = host.transact(move |txn, name| {
            Ok(!txn.state.links.is_dialling(id, &wanted)
                && !txn.state.engine.is_connected(name, &wanted)?)
        });
        if is_away.await == Ok(true)
            && let Ok(Ok(stream)) =
                tokio::time::timeout(DIAL_PATIENCE, TcpStream::connect(address)).await
        {
            let key = key.clone();
            host.transact(move |txn, name| adopt(txn, name, stream, Some(&key))).await.ok();
        }
        tokio::time::sleep(REDIAL_PERIOD).await;
    }
}

async fn carry(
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
    tokio::select! {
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
