//! Connecting the Lightning nodes of a network with one another.

use futures_util::future::try_join_all;
use hawser_core::ToolError;

use super::Fleet;
use crate::daemons::Poller;
use hawser_nodes::node::{Channel, ChannelStatus};
use hawser_nodes::spec::{Kind, NodeSpec, Protocol};

const RECONNECT_SECONDS: u64 = 15;

impl Fleet {
    /// Connects daemons that have just started to every other.
    pub(in crate::daemons) async fn connect_all(&self, new: &[&NodeSpec]) -> Result<(), ToolError> {
        let daemons = self.running_lightning().filter(|node| node.is_daemon());
        let is_new = |node: &NodeSpec| new.iter().any(|it| it.key() == node.key());
        // One at a time, since two nodes that dial each other at once may drop both calls.
        for (index, caller) in daemons.clone().enumerate() {
            for callee in daemons.clone().take(index).filter(|it| is_new(it) || is_new(caller)) {
                self.dial(caller, callee).await?;
            }
        }
        Ok(())
    }

    /// Waits until the daemons call a channel active if its other end runs, and only then.
    pub(crate) async fn await_channels(&self) -> Result<(), ToolError> {
        let (names, poller) = (&self.names_by_key().await?, &Poller::seconds(RECONNECT_SECONDS));
        let is_awaited = |channel: &Channel| {
            let peer = names.get(&channel.peer);
            let runs = peer.map(|peer| self.spec().running(None, peer).is_ok());
            channel.status == ChannelStatus::Open && runs.is_some_and(|it| it != channel.is_active)
        };
        let activate = |node| async move {
            let driver = self.driver(node)?;
            while driver.channels().await?.iter().any(is_awaited) {
                poller
                    .tick_or_timeout(&format!(
                        "a channel of {} has not followed its peer",
                        node.name
                    ))
                    .await?;
            }
            Ok::<_, ToolError>(())
        };
        let daemons = self.running_lightning().filter(|node| node.is_daemon());
        try_join_all(daemons.map(activate)).await.map(drop)
    }

    /// Connects two running Lightning nodes. Two ldk nodes need nothing.
    pub(crate) async fn connect(&self, one: &NodeSpec, other: &NodeSpec) -> Result<(), ToolError> {
        let (ldk, daemon) = match (one.is_daemon(), other.is_daemon()) {
            (true, true) => return self.dial(one, other).await,
            (false, false) => return Ok(()),
            (false, true) => (one, other),
            (true, false) => (other, one),
        };
        // An ldk node has no port unless one is opened, so it is the one that dials.
        let (id, key) = (ldk.id, (Kind::Lightning, daemon.id));
        let mut fleet = self.clone();
        let amended = fleet.amend(move |spec| {
            let nodes = spec.nodes.iter_mut().filter(|node| node.key() == key);
            nodes.filter_map(|it| it.daemon.as_mut()).for_each(|it| it.ldk_peers.extend([id]));
        });
        amended.await?;
        self.await_connection(ldk, daemon).await
    }

    async fn dial(&self, caller: &NodeSpec, callee: &NodeSpec) -> Result<(), ToolError> {
        let (driver, key) = (self.driver(caller)?, callee.pubkey().unwrap_or_default());
        let (address, poller) =
            (self.launcher.address(callee, Protocol::P2p)?, Poller::seconds(RECONNECT_SECONDS));
        while !driver.is_connected(key).await? {
            match driver.connect(key, &address).await {
                Ok(()) => break,
                Err(_) if poller.tick().await => {}
                Err(error) => return Err(error),
            }
        }
        self.await_connection(caller, callee).await
    }

    async fn await_connection(&self, one: &NodeSpec, other: &NodeSpec) -> Result<(), ToolError> {
        let (ends, poller) =
            ([self.driver(one)?, self.driver(other)?], Poller::seconds(RECONNECT_SECONDS));
        for (near, far) in [(&ends[0], &ends[1]), (&ends[1], &ends[0])] {
            let key = far.info().await?.pubkey;
            while !near.is_connected(&key).await? {
                poller
                    .tick_or_timeout(&format!("{} and {} are not connected", one.name, other.name))
                    .await?;
            }
        }
        Ok(())
    }
}
