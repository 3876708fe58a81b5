//! The loop that stands in for threads and timers: move bytes and give nodes turns until
//! nothing moves.

use std::collections::BTreeSet;

use lightning::events::Event;
use lightning::ln::peer_handler::SocketDescriptor;

use super::Network;
use crate::node::Slot;
use crate::wire::Signal;

/// LDK announces a channel as usable again after more than five ticks.
const TICKS_TO_ENABLE: u8 = 7;

impl Network {
    /// Runs `woken` and every node they disturb. Returns what happened, for the caller to find
    /// its outcome in.
    pub(crate) fn settle(&mut self, woken: impl IntoIterator<Item = Slot>) -> Vec<Event> {
        let mut awake: BTreeSet<Slot> = woken.into_iter().collect();
        let mut news = Vec::new();
        loop {
            while let Some((mut socket, signal)) = self.wire.next_signal() {
                let Some(node) = self.nodes.get(&socket.owner) else { continue };
                let is_broken = match signal {
                    Signal::Bytes(bytes) => node.peers.read_event(&mut socket, &bytes).is_err(),
                    Signal::HangUp => {
                        node.peers.socket_disconnected(&socket);
                        false
                    }
                };
                if is_broken {
                    socket.disconnect_socket();
                }
                awake.insert(socket.owner);
            }
            let Some(slot) = awake.pop_first() else { return news };
            let Some(node) = self.nodes.get_mut(&slot).filter(|node| node.is_running) else {
                continue;
            };
            let old = news.len();
            node.run(&mut self.chain, &mut news);
            if self.shared.gossip.awaits_announcement(&node.id) {
                node.announce();
                node.peers.process_events();
            }
            for event in &news[old..] {
                self.ledger.observe(event);
                self.follow_hold(event);
                self.narrate(slot, event);
                if let Event::PaymentClaimable { payment_hash, purpose, .. } = event
                    && purpose.preimage().is_none()
                    && !self.should_hold(payment_hash)
                {
                    self.nodes[&slot].manager.fail_htlc_backwards(payment_hash);
                    awake.insert(slot);
                }
            }
        }
    }

    /// Connects two running nodes, unless they are connected or their link is cut.
    pub(crate) fn connect(&mut self, caller: Slot, callee: Slot) {
        let (Some(from), Some(to)) = (self.nodes.get(&caller), self.nodes.get(&callee)) else {
            return;
        };
        if from.peers.peer_by_node_id(&to.id).is_some() || self.is_link_cut(&from.id, &to.id) {
            return;
        }
        let mut socket = self.wire.socket(caller, callee);
        // These fail only for a socket that is already in use.
        if to.peers.new_inbound_connection(socket.other_end(), None).is_ok()
            && let Ok(greeting) = from.peers.new_outbound_connection(to.id, socket.clone(), None)
        {
            socket.send_data(&greeting, true);
            self.settle([]);
        }
    }

    /// Connects a node to the running peers of its channels, and has gossip show it.
    pub(super) fn reconnect(&mut self, slot: Slot) {
        let Some(node) = self.nodes.get(&slot) else { return };
        let (id, open) = (node.id, node.manager.list_channels().into_iter());
        let open = open.map(|channel| (channel.counterparty.node_id, channel.short_channel_id));
        // A peer that was away when a channel closed learns of it on reconnecting.
        let closing = node.closing_channels().into_iter().map(|channel| (*channel.peer(), None));
        for (key, short_id) in open.chain(closing) {
            let peer = self
                .node_with_key(&key)
                .filter(|(_, peer)| peer.is_running && !self.is_link_cut(&id, &key));
            let Some((peer, _)) = peer else { continue };
            self.connect(slot, peer);
            if short_id.is_some_and(|id| self.shared.gossip.shows_disabled(id)) {
                let ends = [slot, peer].into_iter().filter_map(|end| self.nodes.get(&end));
                ends.for_each(|node| node.tick(TICKS_TO_ENABLE));
                self.settle([slot, peer]);
            }
        }
    }

    /// Lets one node see the blocks it missed, and send what it held back.
    pub(super) fn catch_up(&mut self, slot: Slot) {
        if let Some(node) = self.nodes.get(&slot).filter(|node| node.follows_chain()) {
            node.catch_up(&self.chain);
            self.settle([slot]);
        }
    }

    /// Shows every node that follows the chain its new blocks.
    pub(super) fn catch_up_all(&mut self) {
        let moved = (self.nodes.iter())
            .filter(|(_, node)| node.follows_chain() && node.catch_up(&self.chain))
            .map(|(slot, _)| *slot);
        self.settle(moved.collect::<Vec<_>>());
    }
}
