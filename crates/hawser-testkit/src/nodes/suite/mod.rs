//! What every [`Node`] and [`Chain`] must do, whichever implementation is behind it.
//!
//! Each check panics at the first thing that is wrong. For each [`Capability`] that has a method, a
//! node either does it or refuses with an error that names the node and the capability.

mod chain;
mod channels;
mod holds;
mod invoices;
mod payment_options;
mod payments;
mod routing;

use std::fmt::Debug;

use hawser_core::{ErrorCode, ToolError};
use hawser_nodes::chain::Chain;
use hawser_nodes::node::{Capability, Channel, ChannelTerms, Node};
use hawser_nodes::{CONFIRMATIONS, Poller};

pub use self::chain::check_chain;

/// The capacity of each channel.
const CAPACITY: u64 = 1_000_000;
/// How long anything that a daemon does in its own time may take.
const TIMEOUT_SECONDS: u64 = 120;
/// A valid public key that no node has.
const STRANGER: &str = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";

/// A running node for the suite.
pub struct Member {
    /// Its driver.
    pub node: Box<dyn Node>,
    /// The `host:port` at which the others reach it. A built-in node needs none.
    pub address: String,
}

/// A member whose key is known.
struct Peer {
    node: Box<dyn Node>,
    address: String,
    key: String,
}

/// Three nodes in a line: the one under test, a hub, and one beyond the hub.
struct Line<'a> {
    chain: &'a dyn Chain,
    subject: Peer,
    hub: Peer,
    far: Peer,
}

/// Checks the first of three running nodes that have no coins or channels. The other two are its
/// hub and a node beyond that, and may be of other implementations.
pub async fn check_node(chain: &dyn Chain, [subject, hub, far]: [Member; 3]) {
    let line = Line {
        chain,
        subject: channels::info(subject).await,
        hub: channels::info(hub).await,
        far: channels::info(far).await,
    };
    channels::funding(&line).await;
    channels::opening(&line).await;
    payments::invoices(&line).await;
    payments::failures(&line).await;
    payments::keysend(&line).await;
    payments::offers(&line).await;
    payments::at_once(&line).await;
    invoices::records(&line).await;
    invoices::chosen_terms(&line).await;
    invoices::cancelling(&line).await;
    payment_options::fee_limits(&line).await;
    payment_options::records_and_preimages(&line).await;
    holds::settling(&line).await;
    holds::cancelling(&line).await;
    routing::queries(&line).await;
    routing::chosen_routes(&line).await;
    routing::forwards(&line).await;
    routing::policy(&line).await;
    payments::list(&line).await;
    channels::disconnecting(&line).await;
    channels::sending(&line).await;
    channels::closing(&line).await;
}

/// Polls until `look` gives something, and fails with `what` if that takes too long.
async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let poller = Poller::seconds(TIMEOUT_SECONDS);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(poller.tick().await, "still waiting until {what}");
    }
}

/// Polls until `holds` is true.
async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<T, ToolError>, code: ErrorCode, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code == code && error.message.contains(words), "not '{words}': {error:?}");
}

impl Peer {
    /// What a call that needs `capability` gave. If the node lacks that, it must have said so.
    #[track_caller]
    fn if_able<T: Debug>(
        &self,
        capability: Capability,
        outcome: Result<T, ToolError>,
    ) -> Option<T> {
        if self.node.supports(capability) {
            return Some(outcome.unwrap());
        }
        let error = outcome.unwrap_err();
        assert!(error.message.starts_with(self.node.name()), "{error:?}");
        assert_eq!(error.details["nodeName"], self.node.name());
        assert_eq!(error.details["capability"], serde_json::json!(capability));
        None
    }

    async fn channel_to(&self, other: &Self) -> Option<Channel> {
        self.node.channels().await.unwrap().into_iter().find(|channel| channel.peer == other.key)
    }

    /// Its channel with `other`, once that is active and has no payment under way.
    async fn idle_channel_to(&self, other: &Self) -> Channel {
        let is_idle = |channel: &Channel| channel.is_active && channel.pending_sats == 0;
        eventually("a channel is active and idle", async || {
            self.channel_to(other).await.filter(is_idle)
        })
        .await
    }

    async fn connect_to(&self, other: &Self) {
        if !self.node.is_connected(&other.key).await.unwrap() {
            self.node.connect(&other.key, &other.address).await.unwrap();
        }
    }
}

impl Line<'_> {
    fn peers(&self) -> [&Peer; 3] {
        [&self.subject, &self.hub, &self.far]
    }

    /// Mines enough for a channel to open, and waits until every node has the blocks.
    async fn confirm(&self) {
        self.chain.mine(CONFIRMATIONS).await.unwrap();
        let height = self.chain.tip().await.unwrap().height;
        for peer in self.peers() {
            let has_blocks =
                async || peer.node.info().await.is_ok_and(|it| it.is_synced && it.height == height);
            until("a node has the blocks", has_blocks).await;
        }
    }

    /// Opens and confirms a channel with a fifth of it pushed, and gives it as the opener sees it.
    async fn open(&self, opener: &Peer, peer: &Peer, is_private: bool) -> Channel {
        let feerate = self.chain.tip().await.unwrap().feerate;
        let terms = ChannelTerms {
            peer: peer.key.clone(),
            capacity: CAPACITY,
            push: CAPACITY / 5,
            is_private,
            is_zero_conf: false,
            feerate,
        };
        opener.connect_to(peer).await;
        opener.node.check_open(&terms).await.unwrap();
        peer.node.check_accept(CAPACITY).await.unwrap();
        until("the opener has the coins", async || opener.node.can_afford(&terms).await.unwrap())
            .await;
        let point = opener.node.open_channel(&terms).await.unwrap();
        let (txid, _) = point.split_once(':').unwrap();
        until("the funding is broadcast", async || self.chain.has_transaction(txid).await.unwrap())
            .await;
        self.confirm().await;
        let channel = opener.idle_channel_to(peer).await;
        assert_eq!((&channel.point, channel.is_private), (&point, is_private));
        assert_eq!(peer.idle_channel_to(opener).await.point, point);
        channel
    }
}
