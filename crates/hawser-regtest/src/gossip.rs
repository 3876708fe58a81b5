//! The channel graph. Nodes sign and broadcast real announcements, but share one graph: the
//! first to hear a message verifies it for all, and the rest drop it as a duplicate.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bitcoin::Network;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::msgs::{
    BaseMessageHandler, ChannelAnnouncement, ChannelUpdate, Init, LightningError, MessageSendEvent,
    NodeAnnouncement, QueryChannelRange, QueryShortChannelIds, ReplyChannelRange,
    ReplyShortChannelIdsEnd, RoutingMessageHandler,
};
use lightning::routing::gossip::{NetworkGraph, NodeId};
use lightning::types::features::{InitFeatures, NodeFeatures};
use lightning::util::ser::{ReadableArgs, Writeable};

use crate::Error;
use crate::node::Log;
use crate::records::{Change, Record, Records};

const KEY: &str = "graph";

pub(crate) type Graph = NetworkGraph<Arc<Log>>;

pub(crate) fn empty_graph() -> Graph {
    Graph::new(Network::Regtest, Log::named(KEY))
}

pub(crate) struct Gossip {
    pub(crate) graph: Arc<Graph>,
    is_unsaved: AtomicBool,
}

impl Gossip {
    pub(crate) fn new() -> Self {
        Self { graph: Arc::new(empty_graph()), is_unsaved: true.into() }
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        let record = Record::find(records, KEY)?;
        let graph = Graph::read(&mut &*record.bytes, Log::named(KEY));
        let graph = graph.map_err(|cause| record.damaged(cause))?;
        Ok(Self { graph: Arc::new(graph), is_unsaved: false.into() })
    }

    pub(crate) fn save(&self, changes: &mut Vec<Change>) {
        if self.is_unsaved.swap(false, Ordering::Relaxed) {
            changes.push(Change::Put(KEY.into(), self.graph.encode()));
        }
    }

    /// No message announces a close: a channel leaves the graph when its funding is spent.
    pub(crate) fn forget_channel(&self, short_id: u64) {
        self.graph.channel_failed_permanent(short_id);
        self.is_unsaved.store(true, Ordering::Relaxed);
    }

    /// Whether `node` has a public channel but no announcement of its own.
    pub(crate) fn awaits_announcement(&self, node: &PublicKey) -> bool {
        let graph = self.graph.read_only();
        graph.node(&NodeId::from_pubkey(node)).is_some_and(|info| info.announcement_info.is_none())
    }

    pub(crate) fn shows_disabled(&self, short_id: u64) -> bool {
        self.graph.read_only().channel(short_id).is_some_and(|info| {
            [&info.one_to_two, &info.two_to_one].into_iter().flatten().any(|side| !side.enabled)
        })
    }

    fn accept(&self, outcome: Result<(), LightningError>) -> Result<bool, LightningError> {
        outcome?;
        self.is_unsaved.store(true, Ordering::Relaxed);
        Ok(true)
    }
}

/// With one graph there is never a backlog to send or to ask for, so queries are not offered.
impl RoutingMessageHandler for Gossip {
    fn handle_node_announcement(
        &self,
        _: Option<PublicKey>,
        message: &NodeAnnouncement,
    ) -> Result<bool, LightningError> {
        self.accept(self.graph.update_node_from_announcement(message))
    }

    fn handle_channel_announcement(
        &self,
        _: Option<PublicKey>,
        message: &ChannelAnnouncement,
    ) -> Result<bool, LightningError> {
        self.accept(self.graph.update_channel_from_announcement_no_lookup(message))
    }

    fn handle_channel_update(
        &self,
        _: Option<PublicKey>,
        message: &ChannelUpdate,
    ) -> Result<bool, LightningError> {
        self.accept(self.graph.update_channel(message))
    }

    fn get_next_channel_announcement(
        &self,
        _: u64,
    ) -> Option<(ChannelAnnouncement, Option<ChannelUpdate>, Option<ChannelUpdate>)> {
        None
    }

    fn get_next_node_announcement(&self, _: Option<&NodeId>) -> Option<NodeAnnouncement> {
        None
    }

    fn handle_reply_channel_range(
        &self,
        _: PublicKey,
        _: ReplyChannelRange,
    ) -> Result<(), LightningError> {
        Ok(())
    }

    fn handle_reply_short_channel_ids_end(
        &self,
        _: PublicKey,
        _: ReplyShortChannelIdsEnd,
    ) -> Result<(), LightningError> {
        Ok(())
    }

    fn handle_query_channel_range(
        &self,
        _: PublicKey,
        _: QueryChannelRange,
    ) -> Result<(), LightningError> {
        Ok(())
    }

    fn handle_query_short_channel_ids(
        &self,
        _: PublicKey,
        _: QueryShortChannelIds,
    ) -> Result<(), LightningError> {
        Ok(())
    }

    fn processing_queue_high(&self) -> bool {
        false
    }
}

impl BaseMessageHandler for Gossip {
    fn get_and_clear_pending_msg_events(&self) -> Vec<MessageSendEvent> {
        Vec::new()
    }

    fn peer_connected(&self, _: PublicKey, _: &Init, _: bool) -> Result<(), ()> {
        Ok(())
    }

    fn peer_disconnected(&self, _: PublicKey) {}

    fn provided_node_features(&self) -> NodeFeatures {
        NodeFeatures::empty()
    }

    fn provided_init_features(&self, _: PublicKey) -> InitFeatures {
        InitFeatures::empty()
    }
}
