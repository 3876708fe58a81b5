//! The network's time, and LDK's timers.
//!
//! LDK has no clock of its own: it counts calls of `timer_tick_occurred`, each of which stands for
//! a minute. Two ticks without an answer disconnect a peer, and three fail the parts of an
//! incomplete payment. So ticks follow the clock, and run ahead of it only at a node where
//! neither can happen.

use std::collections::HashSet;

use lightning::ln::channel_state::{
    ChannelDetails, ChannelShutdownState, InboundHTLCStateDetails, OutboundHTLCStateDetails,
};
use lightning::ln::channelmanager::RecentPaymentDetails;

use super::Network;
use crate::Error;
use crate::clock::LATEST_TIME;
use crate::node::{Node, TICKS_UNTIL_IDLE, has_anchors};
use crate::records::Slot;

const TICK_SECONDS: u64 = 60;
/// LDK forgets a successful payment after this many ticks.
const TICKS_TO_FORGET_PAYMENT: u8 = 8;
/// LDK announces a channel as enabled again within this many ticks of its peer's return.
const TICKS_TO_ENABLE: u8 = 7;
const MOST_REMEMBERED_PAYMENTS: usize = 16;

impl Network {
    /// The network's time, in Unix seconds: its clock's, plus all that
    /// [`advance_time`](Self::advance_time) has added.
    pub fn now(&self) -> u64 {
        self.shared.clock.now().as_secs()
    }

    /// How far [`advance_time`](Self::advance_time) has moved the network ahead of its clock.
    pub fn time_offset_seconds(&self) -> u64 {
        self.shared.clock.offset_seconds()
    }

    /// Moves the network's time forwards, and fires the timers that fall due. Invoices and offers
    /// expire, and later blocks have the new time. No block is mined.
    ///
    /// It is refused while a node has a peer or a channel outside the network.
    pub fn advance_time(&mut self, seconds: u64) -> Result<(), Error> {
        let most_seconds = LATEST_TIME.saturating_sub(self.now());
        if seconds > most_seconds {
            return Err(Error::InvalidInput(format!(
                "The time can move by at most {most_seconds} seconds: a block header holds no \
                 time past the year 2106."
            )));
        }
        require_own_time(self.outside_dependency())?;
        self.shared.clock.advance(seconds);
        self.save_clock();
        self.run_timers();
        Ok(())
    }

    /// The time at which [`set_mock_time`](Self::set_mock_time) has stopped the clock.
    #[doc(hidden)]
    pub fn mock_time(&self) -> Option<u64> {
        self.shared.clock.mock_time()
    }

    /// Stops the network's clock at a time in Unix seconds, later or earlier, or with `None` lets it
    /// follow its source again. The timers that fall due are fired.
    #[doc(hidden)]
    pub fn set_mock_time(&mut self, unix_seconds: Option<u64>) -> Result<(), Error> {
        if unix_seconds == self.mock_time() {
            return Ok(());
        }
        if let Some(time) = unix_seconds {
            if time > LATEST_TIME {
                return Err(Error::InvalidInput(format!(
                    "The time can be at most {LATEST_TIME}: a block header holds no time past the \
                     year 2106."
                )));
            }
            let daemon =
                self.outside.nodes.first_name().map(|name| format!("the network has {name}"));
            require_own_time(self.outside_dependency().or(daemon))?;
        }
        self.shared.clock.set_mock_time(unix_seconds);
        self.save_clock();
        self.run_timers();
        Ok(())
    }

    /// Fires the timers that are due by the clock, and costs next to nothing when none is. Call it
    /// now and then on a network that lives for minutes.
    ///
    /// Timers fail an incomplete multi-part payment after 3 minutes, end a channel's old policy 5
    /// minutes after a change, and announce a channel as disabled when its peer has been away for
    /// 11. They count from when the network was made or restored. Returns whether any were due.
    pub fn run_timers(&mut self) -> bool {
        let now = self.now();
        // The clock may have been set back.
        self.last_tick_at = self.last_tick_at.min(now);
        let due_ticks = (now - self.last_tick_at) / TICK_SECONDS;
        if due_ticks == 0 {
            return false;
        }
        let connected: HashSet<Slot> = self.outside.connected_slots().collect();
        // An outside peer gets a whole minute between two ticks, however late the first was.
        self.last_tick_at =
            if connected.is_empty() { self.last_tick_at + due_ticks * TICK_SECONDS } else { now };
        self.prepare_timers();
        for round in 0..due_ticks.min(TICKS_UNTIL_IDLE.into()) {
            let due = self.nodes.in_memory().filter(|(slot, node)| {
                node.is_running
                    && (node.has_running_timers() || connected.contains(slot))
                    && (round == 0 || self.can_tick_ahead(node))
            });
            let mut due: Vec<Slot> = due.map(|(slot, _)| slot).collect();
            due.retain(|slot| !self.stop_timers_if_deferring(*slot));
            due.retain(|slot| !connected.contains(slot) || self.allow_tick_while_connected(*slot));
            self.nodes.each(due.iter().map(|slot| (*slot, ())), |node, ()| node.tick());
            self.run_event_loop(due.into_iter().collect());
        }
        true
    }

    /// Connects the deferred links of the nodes that need their timers. The others get no tick
    /// while they have such a link, since LDK would announce its channel as disabled.
    fn prepare_timers(&mut self) {
        if !self.has_deferred_links {
            return;
        }
        // Across a deferred link, a node has not noticed that its peer has gone.
        let unaware = self.nodes_shown_wrongly(true);
        let busy = self.nodes.in_memory().filter(|(_, node)| {
            node.has_running_timers()
                && !node.is_quiet(&node.manager.list_channels(), &self.shared.gossip)
        });
        let ticking: Vec<_> = busy.map(|(slot, _)| slot).chain(unaware.iter().copied()).collect();
        self.connect_all_deferred(&ticking);
        self.nodes.each(unaware.into_iter().map(|slot| (slot, ())), |node, ()| node.start_timers());
    }

    /// Stops the timers of a node that has a deferred link, and says whether it has one.
    fn stop_timers_if_deferring(&mut self, slot: Slot) -> bool {
        let defers = self.nodes.get(&slot).is_some_and(|it| !self.deferred_links(it).is_empty());
        self.nodes.get_mut(&slot).filter(|_| defers).map(Node::stop_timers).is_some()
    }

    /// Makes LDK forget a node's successful payments once it holds many. They are part of its
    /// channel manager, which is saved whole, so each payment would cost more than the last.
    pub(super) fn prune_successful_payments(&mut self, slot: Slot) {
        let Some(node) = self.nodes.get(&slot) else { return };
        let mut remembered = node.manager.list_recent_payments();
        remembered.retain(|payment| matches!(payment, RecentPaymentDetails::Fulfilled { .. }));
        if remembered.len() >= MOST_REMEMBERED_PAYMENTS {
            self.tick_ahead(&[slot], TICKS_TO_FORGET_PAYMENT);
        }
    }

    /// Has a node announce at once, and not minutes later, that its channels are enabled again.
    pub(super) fn announce_enabled_channels(&mut self, slot: Slot) {
        self.tick_ahead(&[slot], TICKS_TO_ENABLE);
    }

    /// Has nodes announce at once that their channels whose links are down are disabled.
    pub(super) fn announce_disabled_channels(&mut self, slots: &[Slot]) {
        self.tick_ahead(slots, TICKS_UNTIL_IDLE);
    }

    /// Ticks each node ahead of the clock if that can time nothing out. If it could, the clock's
    /// own ticks do the same work later.
    fn tick_ahead(&mut self, slots: &[Slot], ticks: u8) {
        self.connect_all_deferred(slots);
        let mut slots = slots.to_vec();
        slots.retain(|slot| self.nodes.get(slot).is_some_and(|node| self.can_tick_ahead(node)));
        let ticks = slots.iter().map(|slot| (*slot, ticks));
        self.nodes.each(ticks, |node, ticks| (0..ticks).for_each(|_| node.tick()));
        self.run_until_idle(slots);
    }

    /// Whether several ticks in a row can neither disconnect an outside peer nor fail the parts of
    /// a payment whose rest is on its way. Nodes of this network have always answered already.
    fn can_tick_ahead(&self, node: &Node) -> bool {
        if self.outside.connected_slots().next().is_none() {
            return true;
        }
        node.manager.list_channels().iter().all(|channel| {
            // Without anchors, a tick can itself send a fee update that awaits an answer.
            let is_quiet = channel.is_usable && has_anchors(channel) && !awaits_answer(channel);
            let may_await_parts =
                !channel.pending_inbound_htlcs.is_empty() && self.has_had_outside_channel;
            !may_await_parts && (is_quiet || !self.has_connected_outside_peer(node, channel))
        })
    }

    /// Allows a node one tick while it awaits an outside peer's answer, and no second until it has
    /// been handed some bytes: the answer may have been waiting in the caller's socket.
    fn allow_tick_while_connected(&mut self, slot: Slot) -> bool {
        let is_waiting = self.nodes.get(&slot).is_some_and(|node| {
            let mut channels = node.manager.list_channels().into_iter();
            channels.any(|it| awaits_answer(&it) && self.has_connected_outside_peer(node, &it))
        });
        !is_waiting || self.outside.ticked_while_waiting.insert(slot)
    }

    fn has_connected_outside_peer(&self, node: &Node, channel: &ChannelDetails) -> bool {
        let peer = &channel.counterparty.node_id;
        !self.is_own(peer) && node.peers.peer_by_node_id(peer).is_some()
    }
}

/// Refuses to move the time if the network deals with another program's node, as `dependency` says.
fn require_own_time(dependency: Option<String>) -> Result<(), Error> {
    let Some(dependency) = dependency else { return Ok(()) };
    Err(Error::Refused(format!(
        "The time cannot be moved: {dependency}, which keeps the system's time."
    )))
}

/// Whether a channel with a connected peer is being updated, re-established or closed.
fn awaits_answer(channel: &ChannelDetails) -> bool {
    let mut inbound = channel.pending_inbound_htlcs.iter();
    let mut outbound = channel.pending_outbound_htlcs.iter();
    inbound.any(|htlc| htlc.state != Some(InboundHTLCStateDetails::Committed))
        || outbound.any(|htlc| htlc.state != Some(OutboundHTLCStateDetails::Committed))
        || (channel.is_channel_ready && !channel.is_usable)
        || channel.channel_shutdown_state != Some(ChannelShutdownState::NotShuttingDown)
}
