//! Which loopback ports are open for which node. The spec lists them, and `hawser-ports` serves them.

pub(crate) mod credentials;
pub(crate) mod peers;

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Weak};

use hawser_core::ToolError;
pub(crate) use hawser_ports::bind;
use hawser_ports::{Backend, Handler, LightningNode, Listener, Login, Unavailable, ZmqFeed};
use hawser_regtest::Network;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::errors::StepError;
use crate::network::{NetworkTxn, SavedNetwork};
use hawser_nodes::spec::{Kind, NetworkSpec, NodeSpec, Protocol, RPC_USER};

/// The node that a port belongs to. It is known by its id, which a rename does not change, and
/// holds its network weakly, so that a port does not keep a deleted network in memory.
#[derive(Clone)]
pub(crate) struct Host {
    network: Weak<SavedNetwork>,
    kind: Kind,
    id: u32,
}

impl Host {
    fn find<'a>(&self, spec: &'a NetworkSpec) -> Option<&'a NodeSpec> {
        spec.of_kind(self.kind).find(|node| node.id == self.id)
    }

    /// Its network, unless that has been deleted.
    pub(crate) fn network(&self) -> Option<Arc<SavedNetwork>> {
        self.network.upgrade()
    }

    /// The node as last committed.
    pub(crate) fn node(&self) -> Option<NodeSpec> {
        self.network()?.peek(|spec| self.find(spec).cloned())?
    }

    /// Runs `work` with the node's name as one of the network's calls, if the node is running.
    async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut NetworkTxn, &str) -> Result<T, StepError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let stopped = || ToolError::invalid_state("The node is stopped.");
        // Asked first, so that a client that polls does not have a stopped network read from disk.
        let network =
            self.network.upgrade().filter(|_| self.node().is_some_and(|it| it.is_running()));
        let host = self.clone();
        let txn = network.ok_or_else(stopped)?.transact(move |txn| {
            let node = host.find(&txn.state.spec).filter(|node| node.is_running());
            let name = node.ok_or_else(stopped)?.name.clone();
            work(txn, &name)
        });
        txn.await
    }

    /// What serves the port for `protocol` of `node`, which is this one.
    fn handler(
        self,
        network: &SavedNetwork,
        node: &NodeSpec,
        protocol: Protocol,
    ) -> Result<Handler, ToolError> {
        let for_apps = network.servers.node_for_apps;
        let lnd_credentials = || credentials::of(&network.folder, node);
        Ok(match protocol {
            Protocol::Esplora => hawser_ports::esplora(self),
            Protocol::Electrum => hawser_ports::electrum(self),
            Protocol::P2p => Handler::new(move |stream| peers::accept(self.clone(), stream)),
            Protocol::Grpc => hawser_ports::lnd_grpc(for_apps(self), lnd_credentials()?),
            Protocol::Rest => hawser_ports::lnd_rest(for_apps(self), lnd_credentials()?),
            Protocol::Nwc => hawser_ports::nwc::handler(
                for_apps(self),
                credentials::nwc_keys(node)?,
                node.port(protocol)?,
            ),
            Protocol::ZmqBlock | Protocol::DaemonZmqBlock => {
                hawser_ports::zmq(self, ZmqFeed::Blocks)
            }
            Protocol::ZmqTx | Protocol::DaemonZmqTx => {
                hawser_ports::zmq(self, ZmqFeed::Transactions)
            }
            Protocol::DaemonRpc => {
                self.rpc_handler(Protocol::DaemonZmqBlock, Protocol::DaemonZmqTx)
            }
            Protocol::Rpc | Protocol::Web => self.rpc_handler(Protocol::ZmqBlock, Protocol::ZmqTx),
        })
    }

    /// What serves a JSON-RPC port, whose clients are pointed to these two ZMQ ports.
    fn rpc_handler(self, blocks: Protocol, transactions: Protocol) -> Handler {
        let feeds = [(ZmqFeed::Blocks, blocks), (ZmqFeed::Transactions, transactions)];
        hawser_ports::bitcoind_rpc(self.clone(), move || {
            let Some(node) = self.node() else { return Vec::new() };
            let open = |(feed, protocol)| Some((feed, node.port(protocol).ok()?));
            feeds.into_iter().filter_map(open).collect()
        })
    }
}

impl Backend for Host {
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> T + Send + 'static,
    ) -> Result<T, Unavailable> {
        let outcome = self.transact(|txn, name| Ok(work(&mut txn.state.engine, name)));
        outcome.await.map_err(|error| Unavailable(error.message))
    }

    fn login(&self) -> Option<Login> {
        Some(Login { user: RPC_USER, password: self.node()?.ports.rpc_password? })
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.network.upgrade()?.watch_changes())
    }
}

/// The tasks that serve one network's ports.
pub(crate) struct Servers {
    tasks: Mutex<Tasks>,
    node_for_apps: NodeForApps,
}

/// Makes a Lightning node as the ports for apps use it. It is handed in, since such a node needs
/// the executor and the operations, which are built on this module.
pub(crate) type NodeForApps = fn(Host) -> LightningNode;

#[derive(Default)]
struct Tasks {
    listeners: BTreeMap<PortKey, Listener>,
    diallers: BTreeMap<(u32, String, SocketAddr), AbortOnDropHandle<()>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PortKey {
    node: u32,
    protocol: Protocol,
    port: u16,
}

impl Servers {
    pub(crate) fn new(node_for_apps: NodeForApps) -> Self {
        Self { tasks: Mutex::default(), node_for_apps }
    }

    /// Opens and closes ports to match `spec`, using those of `bound` that it names.
    pub(crate) fn follow(
        &self,
        network: &Arc<SavedNetwork>,
        spec: &NetworkSpec,
        mut bound: Vec<TcpListener>,
    ) {
        let mut tasks = self.tasks.lock();
        let mut old = std::mem::take(&mut *tasks);
        credentials::remove_unused(&network.folder, spec);
        let mut daemon_peers = peers::daemons_to_dial(spec);
        for node in spec.nodes.iter().filter(|node| !node.is_daemon()) {
            let host = || Host { network: Arc::downgrade(network), kind: node.kind(), id: node.id };
            for (&protocol, port) in &node.ports.numbers {
                let port = port.get();
                let key = PortKey { node: node.id, protocol, port };
                let has_port = |it: &TcpListener| it.local_addr().is_ok_and(|it| it.port() == port);
                let start = |socket| {
                    let handler = host().handler(network, node, protocol);
                    handler.map(|handler| Listener::start(handler, port, socket))
                };
                let listener = match bound.iter().position(has_port) {
                    Some(index) => start(Ok(bound.swap_remove(index))),
                    None => old.listeners.remove(&key).map_or_else(|| start(bind(port)), Ok),
                };
                match listener {
                    Ok(listener) => drop(tasks.listeners.insert(key, listener)),
                    Err(error) => tracing::warn!(port, "the port cannot be served: {error}"),
                }
            }
            let daemons = daemon_peers.remove(&node.key()).unwrap_or_default();
            let callees = node.ports.peers.iter().chain(&daemons);
            for (peer, &address) in callees.filter(|_| node.is_running()) {
                let key = (node.id, peer.clone(), address);
                let dialler = old.diallers.remove(&key).unwrap_or_else(|| {
                    AbortOnDropHandle::new(tokio::spawn(peers::stay_connected(
                        host(),
                        peer.clone(),
                        address,
                    )))
                });
                tasks.diallers.insert(key, dialler);
            }
        }
    }

    pub(crate) fn close(&self) {
        *self.tasks.lock() = Tasks::default();
    }

    pub(crate) fn are_in_use(&self) -> bool {
        let tasks = self.tasks.lock();
        let is_for_users = |key: &PortKey| !key.protocol.is_for_daemons();
        tasks.listeners.keys().any(is_for_users) || !tasks.diallers.is_empty()
    }

    /// The ports that could not be opened again, because another program has them.
    pub(crate) fn blocked(&self) -> Vec<u16> {
        let tasks = self.tasks.lock();
        tasks.listeners.iter().filter(|(_, it)| !it.is_bound()).map(|(key, _)| key.port).collect()
    }
}
