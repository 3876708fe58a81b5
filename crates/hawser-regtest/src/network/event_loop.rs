//! The event loop. In each round, every node that has been sent something runs, on any core. What
//! they did to the chain and the ledger is then applied in the order of their slots, so the outcome
//! does not depend on the number of cores.

use std::collections::BTreeSet;

use lightning::events::Event;

use super::Network;
use crate::parallel;
use crate::records::Slot;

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
            let mut inboxes = self.wire.take_inboxes();
            if inboxes.is_empty() && awake.is_empty() {
                // Only now has every part of a payment gone as far as it can.
                awake.extend(self.fail_incomplete_payments(&events[checked_events..]));
                checked_events = events.len();
                if awake.is_empty() {
                    return events;
                }
            }
            for slot in std::mem::take(&mut awake) {
                inboxes.entry(slot).or_default();
            }
            let gossip = &self.shared.gossip;
            for (slot, new) in self.nodes.each(inboxes, |node, inbox| node.run(inbox, gossip)) {
                if self.follow_events(slot, &new) {
                    awake.insert(slot);
                }
                events.extend(new);
            }
        }
    }

    /// Applies what a node has done in a round. Returns whether that has given it more to do.
    fn follow_events(&mut self, slot: Slot, events: &[Event]) -> bool {
        if let Some(node) = self.nodes.get_mut(&slot).filter(|node| node.is_running) {
            node.act_on_chain(events, &mut self.chain);
        }
        let mut has_more_to_do = false;
        for event in events {
            self.follow_payment(slot, event);
            self.record_history(slot, event);
            self.follow_outside_payer(slot, event);
            has_more_to_do |= self.follow_opening(slot, event);
        }
        has_more_to_do
    }

    /// Has nodes that follow the chain claim what LDK has left to them.
    pub(super) fn retry_claims(&mut self, slots: impl IntoIterator<Item = Slot>) {
        let nodes = slots.into_iter().filter_map(|slot| Some((slot, self.nodes.get(&slot)?)));
        let following = nodes.filter(|(_, node)| node.follows_chain());
        let with_claims = parallel::map(following.collect(), |(slot, node)| {
            (!node.closed_channels().is_empty()).then_some(slot)
        });
        for slot in with_claims.into_iter().flatten() {
            if let Some(node) = self.nodes.get_mut(&slot) {
                node.retry_claims(&mut self.chain);
            }
            self.claim_small_htlcs(slot);
        }
    }

    /// Shows every node in memory that follows the chain its new blocks.
    pub(super) fn catch_up_all(&mut self) {
        let behind = self.nodes.in_memory().filter(|(_, node)| node.height() < self.chain.height());
        self.catch_up(behind.map(|(slot, _)| slot).collect::<Vec<_>>());
    }

    /// Shows their new blocks to those of these nodes that are in memory and follow the chain, and
    /// has them broadcast what they had queued.
    pub(super) fn catch_up(&mut self, slots: impl IntoIterator<Item = Slot>) {
        let nodes = slots.into_iter().filter_map(|slot| Some((slot, self.nodes.get(&slot)?)));
        let following = nodes.filter(|(_, node)| node.follows_chain());
        let moved = parallel::map(following.collect(), |(slot, node)| {
            node.catch_up(&self.chain);
            slot
        });
        self.run_until_idle(moved.iter().copied());
        self.close_unfunded_channels(&moved);
        self.retry_claims(moved);
    }
}
