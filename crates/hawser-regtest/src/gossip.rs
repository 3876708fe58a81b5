//! The channel graph. Nodes sign and broadcast real announcements, but share one graph: the
//! first to hear a message verifies it for all, and the rest drop it as a duplicate.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitcoin::Network;
use bitcoin::constants::ChainHash;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::msgs::{
    BaseMessageHandler, ChannelAnnouncement, ChannelUpdate, GossipTimestampFilter, Init,
    LightningError, MessageSendEvent, NodeAnnouncement, QueryChannelRange, QueryShortChannelIds,
    ReplyChannelRange, ReplyShortChannelIdsEnd, RoutingMessageHandler,
};
use lightning::routing::gossip::{NetworkGraph, NodeId};
use lightning::types::features::{InitFeatures, NodeFeatures};
use lightning::util::ser::{ReadableArgs, Writeable};

use crate::Error;
use crate::node::Log;
use crate::records::{Change, Record, Records};

const KEY: &str = "graph";

pub(crate) type Graph = NetworkGraph<Arc<Log>>;

/// The timestamp of the last update sent, by channel and direction.
pub(crate) type Told = HashMap<(u64, u8), u32>;

pub(crate) fn empty_graph() -> Graph {
    Graph::new(Network::Regtest, Log::named(KEY))
}

pub(crate) struct Gossip {
    pub(crate) graph: Arc<Graph>,
    is_unsaved: AtomicBool,
    outside: Outside,
}

#[derive(Default)]
struct Outside {
    /// Whether the message in hand is from an outside peer.
    is_speaking: AtomicBool,
    /// Sent by the next node that processes its events.
    queued: Mutex<Vec<MessageSendEvent>>,
}

impl Gossip {
    pub(crate) fn new() -> Self {
        Self {
            graph: Arc::new(empty_graph()),
            is_unsaved: true.into(),
            outside: Outside::default(),
        }
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        let record = Record::find(records, KEY)?;
        let graph = Graph::read(&mut &*record.bytes, Log::named(KEY));
        let graph = graph.map_err(|cause| record.damaged(cause))?;
        Ok(Self { graph: Arc::new(graph), is_unsaved: false.into(), outside: Outside::default() })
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

    /// Whether the graph has this channel, but not the policy of its end at `node`.
    pub(crate) fn awaits_policy(&self, short_id: u64, node: &PublicKey) -> bool {
        self.graph.read_only().channel(short_id).is_some_and(|info| {
            let is_first = info.node_one == NodeId::from_pubkey(node);
            if is_first { info.one_to_two.is_none() } else { info.two_to_one.is_none() }
        })
    }

    pub(crate) fn shows_disabled(&self, short_id: u64) -> bool {
        self.graph.read_only().channel(short_id).is_some_and(|info| {
            [&info.one_to_two, &info.two_to_one].into_iter().flatten().any(|side| !side.enabled)
        })
    }

    /// Runs `read`, in which a node reads what an outside peer sent.
    pub(crate) fn hear_outsider<T>(&self, read: impl FnOnce() -> T) -> T {
        self.outside.is_speaking.store(true, Ordering::Relaxed);
        let outcome = read();
        self.outside.is_speaking.store(false, Ordering::Relaxed);
        outcome
    }

    /// Queues what `peer` has not been told, and says whether there was any.
    pub(crate) fn queue_news_for(&self, peer: PublicKey, told: &mut Told) -> bool {
        let (graph, mut queued) = (self.graph.read_only(), self.queued());
        for (short_id, channel) in graph.channels().unordered_iter() {
            let Some(announcement) = &channel.announcement_message else { continue };
            let sides = [&channel.one_to_two, &channel.two_to_one].into_iter().flatten();
            for update in sides.filter_map(|side| side.last_update_message.as_ref()) {
                let (side, time) = (update.contents.channel_flags & 1, update.contents.timestamp);
                if told.insert((*short_id, side), time) != Some(time) {
                    queued.push(MessageSendEvent::SendChannelAnnouncement {
                        node_id: peer,
                        msg: announcement.clone(),
                        update_msg: update.clone(),
                    });
                }
            }
        }
        !queued.is_empty()
    }

    fn queued(&self) -> MutexGuard<'_, Vec<MessageSendEvent>> {
        self.outside.queued.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept(&self, outcome: Result<(), LightningError>) -> Result<bool, LightningError> {
        outcome?;
        self.is_unsaved.store(true, Ordering::Relaxed);
        Ok(true)
    }
}

/// Nodes here have one graph, and outside peers are sent it unasked, so no query finds anything.
/// Queries are still offered to outside peers, since some insist on that.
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
        node_id: PublicKey,
        query: QueryChannelRange,
    ) -> Result<(), LightningError> {
        let msg = ReplyChannelRange {
            chain_hash: query.chain_hash,
            first_blocknum: query.first_blocknum,
            number_of_blocks: query.number_of_blocks,
            sync_complete: true,
            short_channel_ids: Vec::new(),
        };
        self.queued().push(MessageSendEvent::SendReplyChannelRange { node_id, msg });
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
        std::mem::take(&mut self.queued())
    }

    fn peer_connected(&self, node_id: PublicKey, init: &Init, _: bool) -> Result<(), ()> {
        // Such a peer sends no gossip until it is asked to.
        if init.features.supports_gossip_queries() {
            let msg = GossipTimestampFilter {
                chain_hash: ChainHash::REGTEST,
                first_timestamp: 0,
                timestamp_range: u32::MAX,
            };
            self.queued().push(MessageSendEvent::SendGossipTimestampFilter { node_id, msg });
        }
        Ok(())
    }

    fn peer_disconnected(&self, _: PublicKey) {}

    fn provided_node_features(&self) -> NodeFeatures {
        NodeFeatures::empty()
    }

    fn provided_init_features(&self, _: PublicKey) -> InitFeatures {
        let mut features = InitFeatures::empty();
        if self.outside.is_speaking.load(Ordering::Relaxed) {
            features.set_gossip_queries_optional();
        }
        features
    }
}
