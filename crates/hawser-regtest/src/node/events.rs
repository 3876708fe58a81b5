//! Running one node: it forwards HTLCs, handles its own events and sends its messages.

use std::cell::RefCell;

use lightning::events::{Event, EventsProvider};

use super::Node;
use crate::chain::Chain;

impl Node {
    /// Works until only its peers or the chain can move it on. Its events are added to `handled`.
    pub(crate) fn run(&mut self, chain: &mut Chain, handled: &mut Vec<Event>) {
        // LDK's own "work is waiting" flag stays set while a payment is held, so idleness is
        // judged by events. One quiet round can still queue work for the next.
        let mut quiet_rounds = 0;
        while quiet_rounds < 2 {
            if self.manager.needs_pending_htlc_processing() {
                self.manager.process_pending_htlc_forwards();
            }
            let events = self.take_events();
            if events.is_empty() {
                quiet_rounds += 1;
            } else {
                quiet_rounds = 0;
                self.mark_active();
            }
            events.iter().for_each(|event| self.handle(event, chain));
            handled.extend(events);
            self.peers.process_events();
            self.broadcast(chain);
        }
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

    fn handle(&mut self, event: &Event, chain: &mut Chain) {
        self.update_channel_records(event);
        match event {
            Event::OpenChannelRequest { .. } => self.accept_channel(event),
            Event::HTLCIntercepted { .. } => self.follow_intercepted(event),
            Event::SpendableOutputs { outputs, .. } => self.release(outputs, chain),
            Event::BumpTransaction(request) => self.pay_for_claim(request, chain),
            _ => self.follow_incoming(event),
        }
    }
}
