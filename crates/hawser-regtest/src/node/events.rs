//! Running one node: it reads its messages, forwards HTLCs, handles its events and answers.

use std::cell::RefCell;

use lightning::events::{Event, EventsProvider};
use lightning::ln::peer_handler::SocketDescriptor;

use super::Node;
use crate::chain::Chain;
use crate::gossip::Gossip;
use crate::wire::{Delivery, Signal};

impl Node {
    /// Reads `inbox`, and works until only its peers or the chain can move it on. It needs no other
    /// node and no chain, so many can do this at once. Give its events to
    /// [`act_on_chain`](Self::act_on_chain).
    pub(crate) fn run(&mut self, inbox: Vec<Delivery>, gossip: &Gossip) -> Vec<Event> {
        inbox.into_iter().for_each(|delivery| self.read(delivery));
        let mut handled = Vec::new();
        if !self.is_running {
            return handled;
        }
        // LDK's own "work is waiting" flag stays set while a payment is held, so idleness is
        // judged by events. One quiet round can still queue work for the next.
        let mut quiet_rounds = 0;
        while quiet_rounds < 2 {
            let has_htlcs_to_process = self.manager.needs_pending_htlc_processing();
            if has_htlcs_to_process {
                self.manager.process_pending_htlc_forwards();
            }
            let events = self.take_events();
            if events.is_empty() {
                quiet_rounds += 1;
            } else {
                quiet_rounds = 0;
                self.is_unsaved = true;
                self.mark_active();
            }
            events.iter().for_each(|event| self.handle(event));
            handled.extend(events);
            // This visits every channel, and a second quiet round alone leaves nothing to send.
            if quiet_rounds < 2 || has_htlcs_to_process {
                self.peers.process_events();
            }
        }
        if gossip.awaits_announcement(&self.id) {
            self.announce();
            self.peers.process_events();
        }
        handled
    }

    /// Makes the claims that `events` call for, and broadcasts what it has queued.
    pub(crate) fn act_on_chain(&mut self, events: &[Event], chain: &mut Chain) {
        self.broadcast(chain);
        for event in events {
            match event {
                Event::SpendableOutputs { outputs, .. } => self.release(outputs, chain),
                Event::BumpTransaction(request) => self.pay_for_claim(request, chain),
                _ => {}
            }
        }
    }

    fn read(&mut self, (mut socket, signal): Delivery) {
        match signal {
            Signal::Bytes(bytes) => {
                if self.peers.read_event(&mut socket, &bytes).is_err() {
                    socket.disconnect_socket();
                }
            }
            Signal::HangUp => self.peers.socket_disconnected(&socket),
        }
        self.mark_active();
    }

    fn take_events(&self) -> Vec<Event> {
        let events = RefCell::new(Vec::new());
        let collect = |event| {
            events.borrow_mut().push(event);
            Ok(())
        };
        self.manager.process_pending_events(&collect);
        self.components.monitors.process_pending_events(&collect);
        events.into_inner()
    }

    fn handle(&mut self, event: &Event) {
        self.update_channel_records(event);
        match event {
            Event::OpenChannelRequest { .. } => self.accept_channel(event),
            Event::HTLCIntercepted { .. } => self.follow_intercepted(event),
            _ => self.follow_incoming(event),
        }
    }
}
