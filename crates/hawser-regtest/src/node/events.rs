//! A node's turn: forward, answer its own events, and send what it has to say.

use std::cell::RefCell;

use lightning::events::{Event, EventsProvider};

use super::Node;
use crate::chain::Chain;

impl Node {
    /// Works until only its peers or the chain can move it on. Events that are no concern of the
    /// node's own are added to `news`.
    pub(crate) fn run(&mut self, chain: &mut Chain, news: &mut Vec<Event>) {
        self.has_run = true;
        // LDK's own "work is waiting" flag stays set while a payment is held, so idleness is
        // judged by events. One quiet round can still queue work for the next.
        let mut quiet_rounds = 0;
        while quiet_rounds < 2 {
            if self.manager.needs_pending_htlc_processing() {
                self.manager.process_pending_htlc_forwards();
            }
            let events = self.take_events();
            quiet_rounds = if events.is_empty() { quiet_rounds + 1 } else { 0 };
            news.extend(events.into_iter().filter_map(|event| self.handle(event, chain)));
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
        self.base.monitors.process_pending_events(&collect);
        events.into_inner()
    }

    fn handle(&mut self, event: Event, chain: &mut Chain) -> Option<Event> {
        match event {
            Event::OpenChannelRequest {
                temporary_channel_id: id, counterparty_node_id, ..
            } => {
                // On failure LDK tells the opener, whose call reports it.
                self.manager.accept_inbound_channel(&id, &counterparty_node_id, 0, None).ok();
            }
            Event::PaymentClaimable { purpose, payment_hash, .. } => match purpose.preimage() {
                Some(preimage) => self.manager.claim_funds(preimage),
                None => self.manager.fail_htlc_backwards(&payment_hash),
            },
            Event::SpendableOutputs { outputs, .. } => self.sweep(outputs, chain),
            Event::BumpTransaction(request) => self.pay_for_claim(&request, chain),
            other => return Some(other),
        }
        None
    }
}
