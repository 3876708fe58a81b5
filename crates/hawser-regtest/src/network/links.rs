//! The connections between a network's own nodes.
//!
//! Connecting a node to its peers would have them all read. So a saved node is started without
//! that, and its links are *deferred*: callers see them as up, and the two ends shake hands only
//! once one of them has something to send. Only the link of a quiet channel is ever deferred.

use std::collections::BTreeSet;

use bitcoin::secp256k1::PublicKey;
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::peer_handler::SocketDescriptor;

use super::Network;
use super::nodes::Member;
use crate::node::Node;
use crate::parallel;
use crate::records::Slot;

/// The node that calls, and the one that answers.
pub(super) type Link = (Slot, Slot);

impl Network {
    /// A node's open channels, in which one whose link is deferred is usable.
    pub(super) fn channels_of(&self, node: &Node) -> Vec<ChannelDetails> {
        self.with_deferred_links(node, node.manager.list_channels())
    }

    /// As [`channels_of`](Self::channels_of), with one peer.
    pub(super) fn channels_between(&self, node: &Node, peer: &PublicKey) -> Vec<ChannelDetails> {
        self.with_deferred_links(node, node.manager.list_channels_with_counterparty(peer))
    }

    fn with_deferred_links(
        &self,
        node: &Node,
        mut channels: Vec<ChannelDetails>,
    ) -> Vec<ChannelDetails> {
        for channel in channels.iter_mut().filter(|channel| !channel.is_usable) {
            channel.is_usable = self.deferred_link(node, &channel.counterparty.node_id).is_some()
                && node.is_quiet_channel(channel, &self.shared.gossip);
        }
        channels
    }

    /// The link to the peer of one of a node's channels, if it is deferred.
    fn deferred_link(&self, node: &Node, peer: &PublicKey) -> Option<Link> {
        if !self.has_deferred_links {
            return None;
        }
        let (own, other) = (self.nodes.with_key(&node.id)?, self.nodes.with_key(peer)?);
        let is_deferred = (own.defers_links || other.defers_links)
            && self.can_connect(own, other)
            && node.peers.peer_by_node_id(peer).is_none();
        is_deferred.then_some((own.slot(), other.slot()))
    }

    /// All of a node's links that are deferred.
    pub(super) fn deferred_links(&self, node: &Node) -> BTreeSet<Link> {
        let channels = self.has_deferred_links.then(|| node.manager.list_channels());
        let peers = channels.into_iter().flatten().map(|channel| channel.counterparty.node_id);
        peers.filter_map(|peer| self.deferred_link(node, &peer)).collect()
    }

    /// The links of the node in `slot` that are connected.
    pub(super) fn live_links(&self, slot: Slot, node: &Node) -> impl Iterator<Item = Link> {
        node.peers.list_peers().into_iter().filter_map(move |peer| {
            let other = self.nodes.with_key(&peer.counterparty_node_id)?.slot();
            Some(if peer.is_inbound_connection { (other, slot) } else { (slot, other) })
        })
    }

    /// Whether a node is connected to this peer, or their link is deferred.
    pub(super) fn is_linked(&self, node: &Node, peer: &PublicKey) -> bool {
        node.peers.peer_by_node_id(peer).is_some()
            || (self.deferred_link(node, peer).is_some()
                && !node.manager.list_channels_with_counterparty(peer).is_empty())
    }

    /// Connects those of these pairs, each the ends of a channel, whose links are deferred.
    pub(super) fn connect_deferred(&mut self, pairs: Vec<(PublicKey, PublicKey)>) {
        if !self.has_deferred_links {
            return;
        }
        self.read_nodes_with(pairs.iter().flat_map(|(one, other)| [one, other]));
        let links = pairs.iter();
        let links =
            links.filter_map(|(one, other)| self.deferred_link(self.node_with_key(one)?.1, other));
        self.connect(links.collect::<Vec<_>>());
    }

    /// Connects every deferred link of these nodes.
    pub(super) fn connect_all_deferred(&mut self, slots: &[Slot]) {
        if !self.has_deferred_links {
            return;
        }
        self.read_nodes_in(slots);
        let nodes = slots.iter().filter_map(|slot| self.nodes.get(slot));
        self.connect(nodes.flat_map(|node| self.deferred_links(node)).collect::<Vec<_>>());
        for slot in slots {
            if let Some(member) = self.nodes.member_mut(*slot) {
                member.defers_links = false;
            }
        }
    }

    /// Reads every node, and connects every link that is deferred.
    pub(super) fn stop_deferring_links(&mut self) {
        let slots: Vec<_> = self.nodes.members().map(Member::slot).collect();
        self.read_nodes_in(&slots);
        self.connect_all_deferred(&slots);
        self.has_deferred_links = false;
    }

    pub(super) fn can_connect(&self, one: &Member, other: &Member) -> bool {
        one.status().is_running && other.status().is_running && !self.is_cut(&one.id, &other.id)
    }

    /// Connects each pair of running nodes, unless they are connected or their link is cut, and has
    /// gossip show their channels as enabled.
    pub(super) fn connect(&mut self, links: impl IntoIterator<Item = Link>) {
        let mut seen = BTreeSet::new();
        let members = links.into_iter().filter_map(|(caller, callee)| {
            let (from, to) = (self.nodes.member(caller)?, self.nodes.member(callee)?);
            let is_new = seen.insert((caller.min(callee), caller.max(callee)));
            (is_new && self.can_connect(from, to)).then_some([from, to])
        });
        let members: Vec<_> = members.collect();
        self.nodes.read_all(members.iter().flatten().copied(), &self.chain);
        let links: Vec<_> = members.iter().map(|[from, to]| (from.slot(), to.slot())).collect();
        let mut calls = Vec::new();
        for mut ends in members {
            if ends[0].in_memory().is_some_and(|node| self.is_linked(node, &ends[1].id)) {
                // Callers have been told that the older node made a deferred link.
                ends.sort_by_key(|member| member.slot());
            }
            let [caller, callee] = ends;
            if let Some((from, to)) = caller.in_memory().zip(callee.in_memory())
                && from.peers.peer_by_node_id(&to.id).is_none()
            {
                calls.push((from, to, self.wire.socket(caller.slot(), callee.slot())));
            }
        }
        parallel::map(calls, |(from, to, mut socket)| {
            // These fail only for a socket that is already in use.
            if to.peers.new_inbound_connection(socket.other_end(), None).is_ok()
                && let Ok(greeting) =
                    from.peers.new_outbound_connection(to.id, socket.clone(), None)
            {
                socket.send_data(&greeting, true);
            }
        });
        self.run_until_idle([]);
        // Only now, since a node without peers holds back its announcements.
        let ends = links.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
        let shown_disabled = ends.filter(|(from, to)| self.is_shown_disabled(*from, *to));
        for slot in shown_disabled.map(|(from, _)| from).collect::<BTreeSet<_>>() {
            self.announce_enabled_channels(slot);
        }
    }

    /// Whether gossip shows a channel from one node to another as disabled.
    fn is_shown_disabled(&self, from: Slot, to: Slot) -> bool {
        self.nodes.get(&from).zip(self.nodes.get(&to)).is_some_and(|(from, to)| {
            let channels = from.manager.list_channels_with_counterparty(&to.id).into_iter();
            let mut short_ids = channels.filter_map(|channel| channel.short_channel_id);
            short_ids.any(|short_id| self.shared.gossip.shows_disabled(short_id, &from.id))
        })
    }

    /// Connects nodes to their running peers.
    pub(super) fn reconnect(&mut self, slots: &[Slot]) {
        self.read_nodes_in(slots);
        let mut pairs = Vec::new();
        for node in slots.iter().filter_map(|slot| self.nodes.get(slot)) {
            pairs.extend(self.peerings.of(&node.id));
            let open = node.manager.list_channels().into_iter();
            pairs.extend(open.map(|channel| (node.id, channel.counterparty.node_id)));
            pairs.extend(self.closing_pairs(node));
        }
        self.connect_pairs(pairs);
    }

    /// Connects the links that cannot stay deferred, once nodes have been started without theirs.
    pub(super) fn connect_busy_links(&mut self) {
        let mut pairs = self.peerings.all();
        for (_, node) in self.nodes.in_memory().filter(|(_, it)| it.is_running && !it.was_quiet) {
            pairs.extend(self.closing_pairs(node));
            let mut busy = node.manager.list_channels();
            busy.retain(|channel| !node.is_quiet_channel(channel, &self.shared.gossip));
            pairs.extend(busy.iter().map(|channel| (node.id, channel.counterparty.node_id)));
        }
        self.connect_pairs(pairs);
        for slot in self.nodes_shown_wrongly(false) {
            self.announce_enabled_channels(slot);
        }
    }

    /// The running nodes with a channel that gossip shows as enabled though its link is down, or
    /// with `is_shown_enabled` false, as disabled though its link is up.
    pub(super) fn nodes_shown_wrongly(&self, is_shown_enabled: bool) -> BTreeSet<Slot> {
        let directions = self.shared.gossip.directions_shown_as(is_shown_enabled).into_iter();
        let wrong = directions.filter_map(|[from, to]| {
            let sender = self.nodes.with_id(&from).filter(|it| it.status().is_running)?;
            let is_up = self.nodes.with_id(&to).is_some_and(|peer| self.can_connect(sender, peer));
            (is_up != is_shown_enabled).then_some(sender.slot())
        });
        wrong.collect()
    }

    /// A node with the peer of each closing channel. A peer that was away when their channel
    /// closed learns of that on reconnecting.
    fn closing_pairs(&self, node: &Node) -> Vec<(PublicKey, PublicKey)> {
        node.closing_channels(&self.chain).iter().map(|it| (node.id, *it.peer())).collect()
    }

    fn connect_pairs(&mut self, pairs: Vec<(PublicKey, PublicKey)>) {
        let slot = |key| self.nodes.with_key(&key).map(Member::slot);
        let links = pairs.into_iter().filter_map(|(caller, callee)| slot(caller).zip(slot(callee)));
        self.connect(links.collect::<Vec<_>>());
    }
}
