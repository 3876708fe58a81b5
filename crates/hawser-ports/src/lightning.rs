//! What the ports for apps need from the built-in Lightning node that they belong to.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use hawser_nodes::node::Node;
use hawser_regtest::Network;
use tokio::sync::{oneshot, watch};

use crate::Unavailable;

/// Work on a network's engine, which is also given the name of the port's node.
pub type EngineWork = Box<dyn FnOnce(&mut Network, &str) + Send>;

/// The lab's side of a [`LightningNode`].
pub trait LightningBackend: Send + Sync + 'static {
    /// Runs `work` if the node is running. What it changes is saved before this returns, so no
    /// client hears of a lost change.
    fn run(&self, work: EngineWork) -> BoxFuture<'_, Result<(), Unavailable>>;

    /// The driver through which the lab's tools use the node.
    fn driver(&self) -> Result<Box<dyn Node>, Unavailable>;

    /// Tells the engine the balances of the network's daemons, if it has any, for planning routes.
    fn survey_daemons(&self) -> BoxFuture<'_, ()>;

    /// A receiver that is marked whenever the network changes, or `None` if the network is gone.
    fn changes(&self) -> Option<watch::Receiver<()>>;

    /// How many times a snapshot has been restored since the lab started.
    fn restores(&self) -> u64;

    /// Where the node listens for Lightning peers, if it does.
    fn peer_address(&self) -> Option<SocketAddr>;

    /// Fails unless the node is running. This does not wait for the network's lock.
    fn check_running(&self) -> Result<(), Unavailable>;
}

/// A built-in Lightning node, as LND's API, Nostr Wallet Connect and LNURL see it.
#[derive(Clone)]
pub struct LightningNode(Arc<dyn LightningBackend>);

impl LightningNode {
    /// The node behind `backend`.
    pub fn new(backend: impl LightningBackend) -> Self {
        Self(Arc::new(backend))
    }

    /// Runs `work` with the engine and the node's name, as one transaction.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> T + Send + 'static,
    ) -> Result<T, Unavailable> {
        let (sender, outcome) = oneshot::channel();
        self.0.run(Box::new(move |engine, name| drop(sender.send(work(engine, name))))).await?;
        outcome.await.map_err(|_| Unavailable("The lab did not run the request.".into()))
    }

    /// The driver through which the lab's tools use the node. It also waits for outside peers.
    pub(crate) fn driver(&self) -> Result<Box<dyn Node>, Unavailable> {
        self.0.driver()
    }

    /// Where the node listens for Lightning peers, if it does.
    pub(crate) fn peer_address(&self) -> Option<SocketAddr> {
        self.0.peer_address()
    }

    /// Fails unless the node is running. This does not wait for the network's lock.
    pub(crate) fn check_running(&self) -> Result<(), Unavailable> {
        self.0.check_running()
    }

    /// Brings the engine's knowledge of the daemons up to date. Call it before planning a route.
    pub(crate) async fn survey_daemons(&self) {
        self.0.survey_daemons().await;
    }

    /// How many times a snapshot has been restored since the lab started.
    pub(crate) fn restores(&self) -> u64 {
        self.0.restores()
    }

    /// Resolves with the cause once a snapshot is restored after this call, or the network is
    /// deleted. Unlike a subscription, it never takes the network's lock.
    pub(crate) fn until_restored(&self) -> impl Future<Output = Unavailable> + use<> {
        let (node, restores, changes) = (self.clone(), self.restores(), self.0.changes());
        async move {
            let Some(mut changes) = changes else { return deleted() };
            let is_restored = changes.wait_for(|()| node.restores() != restores).await.is_ok();
            if is_restored { restored() } else { deleted() }
        }
    }

    /// A stream of what `look` finds, now and after each change of the network.
    ///
    /// `look` keeps its own place, such as the last index that it gave. It runs only when the
    /// stream is polled, so a subscriber that stops reading holds no lock and no queue. It runs
    /// again at once after finding anything, so it may give a long backlog in pages. The stream
    /// ends with an error when the node stops or a snapshot is restored.
    pub(crate) fn subscribe<T: Send + 'static>(
        &self,
        look: impl FnMut(&mut Network, &str) -> Vec<T> + Send + 'static,
    ) -> BoxStream<'static, Result<T, Unavailable>> {
        self.subscribe_and_poll(None, look)
    }

    /// As [`subscribe`](Self::subscribe), and it also looks whenever `interval` has passed, for
    /// what time alone brings about.
    pub(crate) fn subscribe_and_poll<T: Send + 'static>(
        &self,
        interval: Option<Duration>,
        look: impl FnMut(&mut Network, &str) -> Vec<T> + Send + 'static,
    ) -> BoxStream<'static, Result<T, Unavailable>> {
        let subscription = Subscription {
            node: self.clone(),
            changes: self.0.changes(),
            restores: self.0.restores(),
            interval,
            look: Box::new(look),
        };
        let pages = stream::try_unfold(subscription, |subscription| async {
            subscription.next_page().await.map(Some)
        });
        let items = pages.flat_map(|page| {
            stream::iter(match page {
                Ok(items) => items.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            })
        });
        items.boxed()
    }
}

fn deleted() -> Unavailable {
    Unavailable("The network was deleted.".into())
}

fn restored() -> Unavailable {
    Unavailable("The network was restored to a snapshot. Subscribe again.".into())
}

type Look<T> = Box<dyn FnMut(&mut Network, &str) -> Vec<T> + Send>;

struct Subscription<T> {
    node: LightningNode,
    changes: Option<watch::Receiver<()>>,
    /// The network's count of restores when the subscription began.
    restores: u64,
    interval: Option<Duration>,
    look: Look<T>,
}

impl<T: Send + 'static> Subscription<T> {
    /// Looks until there is something to give.
    async fn next_page(mut self) -> Result<(Vec<T>, Self), Unavailable> {
        loop {
            self.changes.as_mut().ok_or_else(deleted)?.mark_unchanged();
            let node = self.node.clone();
            let looked = node.run(move |engine, name| {
                // Checked under the network's lock, so that nothing of the restored state is given.
                let is_current = self.node.0.restores() == self.restores;
                (is_current.then(|| (self.look)(engine, name)), self)
            });
            let found;
            (found, self) = looked.await?;
            let items = found.ok_or_else(restored)?;
            if !items.is_empty() {
                return Ok((items, self));
            }
            let changed = self.changes.as_mut().ok_or_else(deleted)?.changed();
            let woken = match self.interval {
                Some(interval) => tokio::time::timeout(interval, changed).await.unwrap_or(Ok(())),
                None => changed.await,
            };
            woken.map_err(|_| deleted())?;
        }
    }
}
