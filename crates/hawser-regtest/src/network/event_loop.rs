//! The event loop, which takes the place of threads: it delivers queued bytes and runs the nodes
//! that they reach, until no node has anything left to do.

use std::collections::BTreeSet;

use lightning::events::Event;
use lightning::ln::peer_handler::SocketDescriptor;

use super::Network;
use crate::records::Slot;
use crate::wire::Signal;

impl Network {
    /// Runs the nodes that a call has changed, and every node that they send to. Returns the events
    /// of them all, for the caller to find its outcome in.
    pub(super) fn run_until_idle(&mut self, changed: impl IntoIterator<Item = Slot>) -> Vec<Event> {
        let awake: BTreeSet<Slot> = changed.into_iter().collect();
        for slot in &awake {
            if let Some(node) = self.nodes.get_mut(slot).filter(|node| node.is_running) {
                node.mark_active();
            }
        }
        self.run_event_loop(awake)
    }

    /// As [`run_until_idle`](Self::run_until_idle), but a node in `awake` is saved again only if
    /// it turns out to have something to do.
    pub(super) fn run_event_loop(&mut self, mut awake: BTreeSet<Slot>) -> Vec<Event> {
        let mut events = Vec::new();
        let mut checked_events = 0;
        loop {
            self.deliver_bytes(&mut awake);
            if awake.is_empty() {
                // Only now has every part of a payment gone as far as it can.
                awake.extend(self.fail_incomplete_payments(&events[checked_events..]));
                checked_events = events.len();
            }
            let Some(slot) = awake.pop_first() else { return events };
            let Some(node) = self.nodes.get_mut(&slot).filter(|node| node.is_running) else {
                continue;
            };
            let earlier_events = events.len();
            node.run(&mut self.chain, &mut events);
            if self.shared.gossip.awaits_announcement(&node.id) {
                node.announce();
                node.peers.process_events();
            }
            for event in &events[earlier_events..] {
                self.follow_payment(slot, event);
                self.record_history(slot, event);
                self.follow_outside_payer(slot, event);
                if self.follow_opening(slot, event) {
                    awake.insert(slot);
                }
            }
        }
    }

    /// Hands each node the bytes that wait for it, and adds it to `awake`.
    fn deliver_bytes(&mut self, awake: &mut BTreeSet<Slot>) {
        while let Some((mut socket, signal)) = self.wire.next_signal() {
            let Some(node) = self.nodes.get_mut(&socket.owner) else { continue };
            match signal {
                Signal::Bytes(bytes) => {
                    if node.peers.read_event(&mut socket, &bytes).is_err() {
                        socket.disconnect_socket();
                    }
                }
                Signal::HangUp => node.peers.socket_disconnected(&socket),
            }
            node.mark_active();
            awake.insert(socket.owner);
        }
    }

    /// Connects two running nodes, unless they are connected or their link is cut.
    pub(super) fn connect(&mut self, caller: Slot, callee: Slot) {
        let (Some(from), Some(to)) = (self.nodes.get(&caller), self.nodes.get(&callee)) else {
            return;
        };
        if from.peers.peer_by_node_id(&to.id).is_some() || self.is_cut(&from.id, &to.id) {
            return;
        }
        let mut socket = self.wire.socket(caller, callee);
        // These fail only for a socket that is already in use.
        if to.peers.new_inbound_connection(socket.other_end(), None).is_ok()
            && let Ok(greeting) = from.peers.new_outbound_connection(to.id, socket.clone(), None)
        {
            socket.send_data(&greeting, true);
            self.run_until_idle([]);
        }
    }

    /// Connects a node to its running peers, and has gossip show their channels as enabled.
    pub(super) fn reconnect(&mut self, slot: Slot) {
        let Some(node) = self.nodes.get(&slot) else { return };
        let id = node.id;
        let open = node.manager.list_channels().into_iter();
        let open = open.map(|channel| (channel.counterparty.node_id, channel.short_channel_id));
        // A peer that was away when a channel closed learns of it on reconnecting.
        let closing = node.closing_channels(&self.chain).into_iter().map(|it| (*it.peer(), None));
        for (caller, callee) in self.peerings.of(&id) {
            let running = |key| self.node_with_key(&key).filter(|(_, node)| node.is_running);
            if let Some(((caller, _), (callee, _))) = running(caller).zip(running(callee)) {
                self.connect(caller, callee);
            }
        }
        for (key, short_id) in open.chain(closing) {
            let peer = self
                .node_with_key(&key)
                .filter(|(_, peer)| peer.is_running && !self.is_cut(&id, &key));
            let Some((peer, _)) = peer else { continue };
            self.connect(slot, peer);
            for (end, end_key) in [(slot, id), (peer, key)] {
                if short_id.is_some_and(|it| self.shared.gossip.shows_disabled(it, &end_key)) {
                    self.announce_enabled_channels(end);
                }
            }
        }
    }

    /// Connects the blocks that one node has missed, and broadcasts what it had queued.
    pub(super) fn catch_up(&mut self, slot: Slot) {
        if let Some(node) = self.nodes.get(&slot).filter(|node| node.follows_chain()) {
            node.catch_up(&self.chain);
            self.run_until_idle([slot]);
            self.retry_claims([slot]);
        }
    }

    /// Has nodes that follow the chain claim what LDK has left to them.
    pub(super) fn retry_claims(&mut self, slots: impl IntoIterator<Item = Slot>) {
        for slot in slots {
            if let Some(node) = self.nodes.get_mut(&slot).filter(|node| node.follows_chain()) {
                node.retry_claims(&mut self.chain);
                self.claim_small_htlcs(slot);
            }
        }
    }

    /// Shows every node that follows the chain its new blocks.
    pub(super) fn catch_up_all(&mut self) {
        let moved = (self.nodes.iter())
            .filter(|(_, node)| node.follows_chain() && node.catch_up(&self.chain))
            .map(|(slot, _)| *slot);
        let moved: Vec<_> = moved.collect();
        self.run_until_idle(moved.iter().copied());
        self.retry_claims(moved);
    }
}
