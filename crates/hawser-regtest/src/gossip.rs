//! The channel graph. Nodes sign real announcements, but share one graph, which verifies each
//! message once. They send their channels' gossip to their peers only for outside peers' sake.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bitcoin::Network;
use bitcoin::constants::ChainHash;
use bitcoin::hashes::{Hash, sha256d};
use bitcoin::secp256k1::{Message, PublicKey, Secp256k1};
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::msgs::{
    BaseMessageHandler, ChannelAnnouncement, ChannelUpdate, ErrorAction, GossipTimestampFilter,
    Init, LightningError, MessageSendEvent, NodeAnnouncement, QueryChannelRange,
    QueryShortChannelIds, ReplyChannelRange, ReplyShortChannelIdsEnd, RoutingMessageHandler,
};
use lightning::routing::gossip::{ChannelInfo, ChannelUpdateInfo, NetworkGraph, NodeId};
use lightning::types::features::{InitFeatures, NodeFeatures};
use lightning::util::ser::{ReadableArgs, Writeable};
use parking_lot::Mutex;

use crate::log::Log;
use crate::records::{Change, Record, Records, encoded};
use crate::{Error, clock};

const KEY: &str = "graph";
/// LDK's graph takes a channel update only if it is dated from two weeks before the system's time
/// to a day after it. These keep just inside that.
const OLDEST_UPDATE_SECONDS: u32 = 13 * 24 * 60 * 60;
const NEWEST_UPDATE_SECONDS: u32 = 23 * 60 * 60;

/// The bit of a channel update's flags that disables its direction.
pub(crate) const DISABLED_FLAG: u8 = 1 << 1;

pub(crate) type Graph = NetworkGraph<Arc<Log>>;

/// The timestamp of the last update sent, by channel and direction.
pub(crate) type SentTimestamps = HashMap<(u64, u8), u32>;

pub(crate) fn empty_graph() -> Graph {
    Graph::new(Network::Regtest, Log::named(KEY))
}

pub(crate) struct Gossip {
    pub(crate) graph: Arc<Graph>,
    is_unsaved: AtomicBool,
    /// The updates, as they were signed, that the graph holds under another timestamp. They are
    /// kept by channel and direction, and not saved.
    redated: Mutex<HashMap<(u64, u8), ChannelUpdate>>,
    outside: Outside,
}

/// What gossip with outside peers needs.
#[derive(Default)]
struct Outside {
    /// Whether a node has had an outside peer since the graph was made or read.
    is_listening: AtomicBool,
    /// Whether the message being read is from an outside peer.
    from_external_peer: AtomicBool,
    /// Messages for outside peers. The next node to process its events sends them.
    queued: Mutex<Vec<MessageSendEvent>>,
}

impl Gossip {
    pub(crate) fn new() -> Self {
        Self::with_graph(empty_graph(), true)
    }

    fn with_graph(graph: Graph, is_unsaved: bool) -> Self {
        Self {
            graph: Arc::new(graph),
            is_unsaved: is_unsaved.into(),
            redated: Mutex::default(),
            outside: Outside::default(),
        }
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        let record = Record::find(records, KEY)?;
        let graph = Graph::read(&mut &*record.bytes, Log::named(KEY));
        let graph = graph.map_err(|cause| record.damaged(cause))?;
        Ok(Self::with_graph(graph, false))
    }

    pub(crate) fn save(&self, changes: &mut Vec<Change>) {
        if self.is_unsaved.swap(false, Ordering::Relaxed) {
            changes.push(Change::Put(KEY.into(), encoded(&*self.graph)));
        }
    }

    /// Removes a channel whose funding is spent, since no message announces a close.
    pub(crate) fn forget_channel(&self, short_id: u64) {
        if self.has_channel(short_id) {
            self.graph.channel_failed_permanent(short_id);
            self.redated.lock().retain(|(id, _), _| *id != short_id);
            self.is_unsaved.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn has_channel(&self, short_id: u64) -> bool {
        self.graph.read_only().channel(short_id).is_some()
    }

    /// Whether `node` has a public channel but no announcement of its own.
    pub(crate) fn awaits_announcement(&self, node: &PublicKey) -> bool {
        let graph = self.graph.read_only();
        graph.node(&NodeId::from_pubkey(node)).is_some_and(|info| info.announcement_info.is_none())
    }

    /// Whether the graph has this channel, but not the policy of its end at `node`.
    pub(crate) fn awaits_policy(&self, short_id: u64, node: &PublicKey) -> bool {
        self.graph.read_only().channel(short_id).is_some_and(|info| policy_of(info, node).is_none())
    }

    /// Whether `node` has announced its end of this channel as disabled.
    pub(crate) fn shows_disabled(&self, short_id: u64, node: &PublicKey) -> bool {
        let graph = self.graph.read_only();
        graph.channel(short_id).and_then(|info| policy_of(info, node)).is_some_and(|it| !it.enabled)
    }

    /// Whether the graph has both policies of a channel, and that of `node` is its present one.
    pub(crate) fn is_up_to_date(&self, channel: &ChannelDetails, node: &PublicKey) -> bool {
        let graph = self.graph.read_only();
        let info = channel.short_channel_id.and_then(|short_id| graph.channel(short_id));
        let info = info.filter(|info| info.one_to_two.is_some() && info.two_to_one.is_some());
        let shown = info.and_then(|info| policy_of(info, node));
        shown.zip(channel.config).is_some_and(|(shown, own)| {
            shown.fees.base_msat == own.forwarding_fee_base_msat
                && shown.fees.proportional_millionths == own.forwarding_fee_proportional_millionths
                && shown.cltv_expiry_delta == own.cltv_expiry_delta
        })
    }

    /// The sender and the receiver of each direction that is announced as enabled, or as disabled.
    pub(crate) fn directions_shown_as(&self, is_enabled: bool) -> Vec<[NodeId; 2]> {
        let graph = self.graph.read_only();
        let directions = graph.channels().unordered_iter().flat_map(|(_, it)| {
            [
                ([it.node_one, it.node_two], &it.one_to_two),
                ([it.node_two, it.node_one], &it.two_to_one),
            ]
        });
        let shown =
            directions.filter(|(_, it)| it.as_ref().is_some_and(|it| it.enabled == is_enabled));
        shown.map(|(ends, _)| ends).collect()
    }

    /// Has nodes send their gossip to their peers from now on, since one of those is outside.
    pub(crate) fn relay_to_peers(&self) {
        self.outside.is_listening.store(true, Ordering::Relaxed);
    }

    /// Runs `read`, in which a node reads what an outside peer sent.
    pub(crate) fn read_from_external_peer<T>(&self, read: impl FnOnce() -> T) -> T {
        self.outside.from_external_peer.store(true, Ordering::Relaxed);
        let outcome = read();
        self.outside.from_external_peer.store(false, Ordering::Relaxed);
        outcome
    }

    /// Queues the channel updates that `peer` has not been sent, and says whether there were any.
    pub(crate) fn queue_updates_for(&self, peer: PublicKey, sent: &mut SentTimestamps) -> bool {
        let redated = self.redated.lock();
        let graph = self.graph.read_only();
        let mut queued = self.outside.queued.lock();
        for (short_id, channel) in graph.channels().unordered_iter() {
            let Some(announcement) = &channel.announcement_message else { continue };
            for (side, policy) in [(0, &channel.one_to_two), (1, &channel.two_to_one)] {
                let key = (*short_id, side);
                let Some(update) = signed_update(policy).or(redated.get(&key)) else { continue };
                let timestamp = update.contents.timestamp;
                if sent.insert(key, timestamp) != Some(timestamp) {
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

    /// Verifies a channel update and enters it in the graph.
    ///
    /// Nodes date their updates by the last block, which is far from the system's time once the
    /// network's time has been moved or its chain has been idle for weeks. The graph would refuse
    /// such an update, so it is verified here and entered under the nearest date that it takes.
    fn apply_update(&self, update: &ChannelUpdate) -> Result<(), LightningError> {
        if !self.outside.is_listening.load(Ordering::Relaxed) && self.has_terms_of(update) {
            return Err(ignored("It changes nothing", ErrorAction::IgnoreDuplicateGossip));
        }
        let system_time = clock::system_timestamp();
        let mut contents = update.contents.clone();
        contents.timestamp = contents.timestamp.clamp(
            system_time.saturating_sub(OLDEST_UPDATE_SECONDS),
            system_time.saturating_add(NEWEST_UPDATE_SECONDS),
        );
        if contents.timestamp == update.contents.timestamp {
            return self.graph.update_channel(update);
        }
        let key = (contents.short_channel_id, contents.channel_flags & 1);
        let mut redated = self.redated.lock();
        {
            let graph = self.graph.read_only();
            let channel = graph
                .channel(contents.short_channel_id)
                .ok_or_else(|| ignored("Its channel is unknown", ErrorAction::IgnoreError))?;
            let (signer, policy) = match key {
                (_, 0) => (&channel.node_one, &channel.one_to_two),
                _ => (&channel.node_two, &channel.two_to_one),
            };
            let latest = signed_update(policy).or(redated.get(&key));
            if latest.is_some_and(|it| it.contents.timestamp >= update.contents.timestamp) {
                return Err(ignored("It is not new", ErrorAction::IgnoreDuplicateGossip));
            }
            if !is_signed_by(update, signer) {
                return Err(ignored("Its signature is wrong", ErrorAction::IgnoreError));
            }
            let earliest = policy.as_ref().map_or(0, |it| it.last_update.saturating_add(1));
            contents.timestamp = contents.timestamp.max(earliest);
        }
        self.graph.update_channel_unsigned(&contents)?;
        redated.insert(key, update.clone());
        Ok(())
    }

    /// Whether only its date is new. Peers repeat their policies whenever they connect, which would
    /// otherwise have the whole graph saved again.
    fn has_terms_of(&self, update: &ChannelUpdate) -> bool {
        let new = &update.contents;
        let graph = self.graph.read_only();
        let shown = graph.channel(new.short_channel_id).and_then(|channel| {
            if new.channel_flags & 1 == 0 { &channel.one_to_two } else { &channel.two_to_one }
                .as_ref()
        });
        shown.is_some_and(|shown| {
            shown.enabled == (new.channel_flags & DISABLED_FLAG == 0)
                && shown.cltv_expiry_delta == new.cltv_expiry_delta
                && shown.htlc_minimum_msat == new.htlc_minimum_msat
                && shown.htlc_maximum_msat == new.htlc_maximum_msat
                && shown.fees.base_msat == new.fee_base_msat
                && shown.fees.proportional_millionths == new.fee_proportional_millionths
        })
    }

    /// Notes what came of entering a message, and tells LDK whether to send it on.
    fn accept(&self, outcome: Result<(), LightningError>) -> Result<bool, LightningError> {
        if outcome.is_ok() {
            self.is_unsaved.store(true, Ordering::Relaxed);
        }
        if self.outside.is_listening.load(Ordering::Relaxed) {
            return outcome.map(|()| true);
        }
        // Only an error keeps LDK from sending a node's own message to each of its peers.
        Err(ignored("Every node has this graph", ErrorAction::IgnoreError))
    }
}

fn policy_of<'a>(channel: &'a ChannelInfo, node: &PublicKey) -> Option<&'a ChannelUpdateInfo> {
    let is_first = channel.node_one == NodeId::from_pubkey(node);
    if is_first { channel.one_to_two.as_ref() } else { channel.two_to_one.as_ref() }
}

fn signed_update(policy: &Option<ChannelUpdateInfo>) -> Option<&ChannelUpdate> {
    policy.as_ref()?.last_update_message.as_ref()
}

fn is_signed_by(update: &ChannelUpdate, signer: &NodeId) -> bool {
    let digest = sha256d::Hash::hash(&update.contents.encode()).to_byte_array();
    signer.as_pubkey().is_ok_and(|key| {
        let message = Message::from_digest(digest);
        Secp256k1::verification_only().verify_ecdsa(&message, &update.signature, &key).is_ok()
    })
}

fn ignored(cause: &str, action: ErrorAction) -> LightningError {
    LightningError { err: cause.to_owned(), action }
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
        self.accept(self.apply_update(message))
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
        self.outside.queued.lock().push(MessageSendEvent::SendReplyChannelRange { node_id, msg });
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
        std::mem::take(&mut self.outside.queued.lock())
    }

    fn peer_connected(&self, node_id: PublicKey, init: &Init, _: bool) -> Result<(), ()> {
        // Such a peer sends no gossip until it is asked to.
        if init.features.supports_gossip_queries() {
            let msg = GossipTimestampFilter {
                chain_hash: ChainHash::REGTEST,
                first_timestamp: 0,
                timestamp_range: u32::MAX,
            };
            self.outside
                .queued
                .lock()
                .push(MessageSendEvent::SendGossipTimestampFilter { node_id, msg });
        }
        Ok(())
    }

    fn peer_disconnected(&self, _: PublicKey) {}

    fn provided_node_features(&self) -> NodeFeatures {
        NodeFeatures::empty()
    }

    fn provided_init_features(&self, _: PublicKey) -> InitFeatures {
        let mut features = InitFeatures::empty();
        if self.outside.from_external_peer.load(Ordering::Relaxed) {
            features.set_gossip_queries_optional();
        }
        features
    }
}
