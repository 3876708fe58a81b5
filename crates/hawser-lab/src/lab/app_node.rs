//! A built-in Lightning node as its ports for apps use it.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hawser_core::Call;
use hawser_nodes::node::Node;
use hawser_nodes::spec::{NodeSpec, Protocol};
use hawser_ports::{Backend, EngineWork, LightningBackend, LightningNode, Unavailable};
use tokio::sync::watch;

use crate::executor::NetworkHandle;
use crate::network::ports::Host;
use crate::operations::survey::Survey;

pub(super) fn of(host: Host) -> LightningNode {
    LightningNode::new(AppNode(host))
}

struct AppNode(Host);

impl AppNode {
    fn running_node(&self) -> Result<NodeSpec, Unavailable> {
        let node = self.0.node().filter(NodeSpec::is_running);
        node.ok_or_else(|| Unavailable("The node is stopped.".into()))
    }

    /// The network, with each step a transaction of its own.
    fn network(&self) -> Result<NetworkHandle, Unavailable> {
        let saved =
            self.0.network().ok_or_else(|| Unavailable("The network was deleted.".into()))?;
        NetworkHandle::step_by_step(saved, Call::default())
            .map_err(|error| Unavailable(error.message))
    }
}

impl LightningBackend for AppNode {
    fn run(&self, work: EngineWork) -> BoxFuture<'_, Result<(), Unavailable>> {
        self.0.run(work).boxed()
    }

    fn driver(&self) -> Result<Box<dyn Node>, Unavailable> {
        self.network()?.driver(&self.running_node()?).map_err(|error| Unavailable(error.message))
    }

    fn survey_daemons(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            // What makes a survey fail also fails the step that follows it, which reports it.
            if let Ok(network) = self.network() {
                Survey::take(&network).await.ok();
            }
        })
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        self.0.changes()
    }

    fn restores(&self) -> u64 {
        self.0.network().map_or(0, |network| network.restores.load(Ordering::Relaxed))
    }

    fn peer_address(&self) -> Option<SocketAddr> {
        Some((Ipv4Addr::LOCALHOST, self.0.node()?.port(Protocol::P2p).ok()?).into())
    }

    fn check_running(&self) -> Result<(), Unavailable> {
        self.running_node().map(drop)
    }
}
