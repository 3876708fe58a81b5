//! Loopback ports for outside software. The spec says which are open, and the listeners follow it.

mod amounts;
mod electrum;
mod http;
mod listener;
pub(crate) mod peers;

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use hawser_core::{Call, ToolError};
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::amounts::bitcoind_text;
use self::listener::Listener;
pub(crate) use self::listener::bind;
use crate::errors::Failure;
use crate::lab::{NetworkTxn, SavedNetwork};
use hawser_nodes::spec::{Kind, NetworkSpec, NodeSpec, Protocol};

/// A node, in terms that outlast a rename and keep no network alive.
#[derive(Clone)]
struct Host {
    network: Weak<SavedNetwork>,
    kind: Kind,
    id: u32,
}

impl Host {
    fn find<'a>(&self, spec: &'a NetworkSpec) -> Option<&'a NodeSpec> {
        spec.of_kind(self.kind).find(|node| node.id == self.id)
    }

    /// The node as last committed.
    fn node(&self) -> Option<NodeSpec> {
        self.network.upgrade()?.peek(|spec| self.find(spec).cloned())?
    }

    /// Runs `work` with the node's name as one of the network's calls, if the node is running.
    async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut NetworkTxn<'_>, &str) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let stopped = || ToolError::invalid_state("The node is stopped.");
        // Asked first, so that a client that polls does not have a stopped network read from disk.
        let network =
            self.network.upgrade().filter(|_| self.node().is_some_and(|it| it.is_running()));
        let host = self.clone();
        let txn = network.ok_or_else(stopped)?.transact(Call::default(), move |txn| {
            let node = host.find(&txn.state.spec).filter(|node| node.is_running());
            let name = node.ok_or_else(stopped)?.name.clone();
            work(txn, &name)
        });
        txn.await
    }
}

/// The tasks that serve one network's ports.
#[derive(Default)]
pub(crate) struct Servers(Mutex<Tasks>);

#[derive(Default)]
struct Tasks {
    listeners: BTreeMap<(u32, Protocol, u16), Listener>,
    diallers: BTreeMap<(u32, String, SocketAddr), AbortOnDropHandle<()>>,
}

impl Servers {
    /// Opens and closes ports to match `spec`, using those of `bound` that it names.
    pub(crate) fn follow(
        &self,
        network: &Arc<SavedNetwork>,
        spec: &NetworkSpec,
        mut bound: Vec<TcpListener>,
    ) {
        let mut tasks = self.tasks();
        let mut old = std::mem::take(&mut *tasks);
        let mut daemon_peers = peers::daemons_to_dial(spec);
        for node in spec.nodes.iter().filter(|node| !node.is_daemon()) {
            let host = || Host { network: Arc::downgrade(network), kind: node.kind(), id: node.id };
            for (&protocol, port) in &node.ports.numbers {
                let key = (node.id, protocol, port.get());
                let has_port =
                    |it: &TcpListener| it.local_addr().is_ok_and(|it| it.port() == key.2);
                let listener = match bound.iter().position(has_port) {
                    Some(index) => {
                        Listener::start(host(), protocol, key.2, Ok(bound.swap_remove(index)))
                    }
                    None => (old.listeners.remove(&key))
                        .unwrap_or_else(|| Listener::start(host(), protocol, key.2, bind(key.2))),
                };
                tasks.listeners.insert(key, listener);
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
        *self.tasks() = Tasks::default();
    }

    pub(crate) fn are_in_use(&self) -> bool {
        let tasks = self.tasks();
        let is_for_users =
            |(_, protocol, _): &(u32, Protocol, u16)| *protocol != Protocol::DaemonRpc;
        tasks.listeners.keys().any(is_for_users) || !tasks.diallers.is_empty()
    }

    /// The ports that another program took while the lab was away.
    pub(crate) fn blocked(&self) -> Vec<u16> {
        let tasks = self.tasks();
        tasks.listeners.iter().filter(|(_, it)| !it.is_bound()).map(|(key, _)| key.2).collect()
    }

    fn tasks(&self) -> MutexGuard<'_, Tasks> {
        lock(&self.0)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
