//! Payments that a node has been told to fail or to stall.
//!
//! LDK lets a node stop a payment that it forwards only if the route names a special channel id
//! for the next hop. So the network's planner diverts such a route, and a payment that an outside
//! node has routed can be stopped only at its payee.

use bitcoin::secp256k1::PublicKey;
use lightning::events::Event;
use lightning::ln::channelmanager::InterceptId;
use lightning::routing::router::RouteHop;
use lightning::types::payment::PaymentHash;
use serde::{Deserialize, Serialize};

use super::Node;
use super::receiving::Arrival;
use crate::Error;
use crate::records::{Record, Records, Slot};

/// What a node does to a payment in place of taking or forwarding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaymentFault {
    /// It gives the payment back.
    Fail,
    /// It keeps the payment pending, until that is released or its time lock nearly ends.
    Stall,
}

/// A hop that was diverted, so that its sender can stop the payment.
#[derive(Clone, Serialize, Deserialize)]
struct Diversion {
    fault: PaymentFault,
    /// The id that the route names in place of `short_id`.
    intercept_short_id: u64,
    short_id: u64,
    peer: String,
}

/// A part of a payment that waits at a node on its route.
#[derive(Clone, Serialize, Deserialize)]
struct StalledForward {
    intercept_id: [u8; 32],
    payment_hash: [u8; 32],
    amount_msat: u64,
    diversion: Diversion,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Faults {
    /// The fault, and how many more payments it applies to.
    next: Option<(PaymentFault, u32)>,
    diversions: Vec<Diversion>,
    stalled_forwards: Vec<StalledForward>,
    stalled_arrivals: Vec<Arrival>,
    #[serde(skip)]
    pub(super) is_unsaved: bool,
}

impl Faults {
    /// The saved faults of the node in `slot`.
    pub(crate) fn restore(slot: Slot, records: &Records) -> Result<Self, Error> {
        let saved = Record::optional_json(records, &(Node::key_prefix(slot) + "faults"))?;
        Ok(saved.unwrap_or_default())
    }

    pub(crate) fn set(&mut self, fault: PaymentFault, payments: u32) {
        self.next = (payments > 0).then_some((fault, payments));
        self.is_unsaved = true;
    }

    pub(crate) fn next(&self) -> Option<PaymentFault> {
        self.next.map(|(fault, _)| fault)
    }

    /// The fault, and how many more payments it applies to.
    pub(crate) fn armed(&self) -> Option<(PaymentFault, u32)> {
        self.next
    }

    /// The hash of each part that waits here, to be forwarded or to be taken.
    pub(crate) fn stalled_hashes(&self) -> impl Iterator<Item = PaymentHash> {
        let arrivals = self.stalled_arrivals.iter().map(|it| PaymentHash(it.payment_hash));
        self.stalled_forward_hashes().chain(arrivals)
    }

    /// The fault for one payment, if any is left.
    pub(crate) fn take_one(&mut self) -> Option<PaymentFault> {
        let (fault, left) = self.next?;
        self.set(fault, left.saturating_sub(1));
        Some(fault)
    }

    /// The hash of each part that waits to be forwarded.
    pub(crate) fn stalled_forward_hashes(&self) -> impl Iterator<Item = PaymentHash> {
        self.stalled_forwards.iter().map(|stalled| PaymentHash(stalled.payment_hash))
    }

    pub(super) fn stall_arrival(&mut self, arrival: Arrival) {
        self.stalled_arrivals.push(arrival);
        self.is_unsaved = true;
    }

    pub(crate) fn forget_arrival(&mut self, payment_hash: &PaymentHash) {
        let stalled = self.stalled_arrivals.len();
        self.stalled_arrivals.retain(|arrival| arrival.payment_hash != payment_hash.0);
        self.is_unsaved |= self.stalled_arrivals.len() != stalled;
    }
}

impl Node {
    /// Changes `hop`, which this node sends, so that the payment stops here with `fault`.
    pub(crate) fn divert(&mut self, hop: &mut RouteHop, fault: PaymentFault) {
        let intercept_short_id = self.manager.get_intercept_scid();
        let short_id = std::mem::replace(&mut hop.short_channel_id, intercept_short_id);
        let peer = hop.pubkey.to_string();
        self.faults.diversions.push(Diversion { fault, intercept_short_id, short_id, peer });
        self.faults.is_unsaved = true;
    }

    /// Fails or stalls a part of a payment whose route was diverted.
    pub(super) fn follow_intercepted(&mut self, event: &Event) {
        let Event::HTLCIntercepted {
            intercept_id,
            requested_next_hop_scid: short_id,
            payment_hash,
            expected_outbound_amount_msat: amount_msat,
            ..
        } = event
        else {
            return;
        };
        let diversions = &mut self.faults.diversions;
        let found = diversions.iter().position(|it| it.intercept_short_id == *short_id);
        self.faults.is_unsaved = true;
        match found.map(|position| diversions.swap_remove(position)) {
            Some(diversion) if diversion.fault == PaymentFault::Stall => {
                self.faults.stalled_forwards.push(StalledForward {
                    intercept_id: intercept_id.0,
                    payment_hash: payment_hash.0,
                    amount_msat: *amount_msat,
                    diversion,
                });
            }
            _ => drop(self.manager.fail_intercepted_htlc(*intercept_id)),
        }
    }

    /// Lets the stalled payments go on, or gives them back, and returns their hashes.
    pub(crate) fn release_stalled(&mut self, should_fail: bool) -> Vec<PaymentHash> {
        self.faults.is_unsaved = true;
        let mut released = Vec::new();
        for arrival in std::mem::take(&mut self.faults.stalled_arrivals) {
            released.push(PaymentHash(arrival.payment_hash));
            if should_fail { self.give_back(&arrival) } else { self.receive(arrival) }
        }
        for stalled in std::mem::take(&mut self.faults.stalled_forwards) {
            let id = InterceptId(stalled.intercept_id);
            // Both fail for a part that LDK has given back meanwhile, near the end of its lock.
            let was_waiting = (!should_fail && self.forward(&stalled).is_some())
                || self.manager.fail_intercepted_htlc(id).is_ok();
            released.extend(was_waiting.then_some(PaymentHash(stalled.payment_hash)));
        }
        released.sort();
        released.dedup();
        released
    }

    fn forward(&self, stalled: &StalledForward) -> Option<()> {
        let peer: PublicKey = stalled.diversion.peer.parse().ok()?;
        let short_id = Some(stalled.diversion.short_id);
        let channel =
            self.manager.list_channels_with_counterparty(&peer).into_iter().find(|it| {
                [it.short_channel_id, it.outbound_scid_alias, it.inbound_scid_alias]
                    .contains(&short_id)
            })?;
        let id = InterceptId(stalled.intercept_id);
        (self.manager.forward_intercepted_htlc(id, &channel.channel_id, peer, stalled.amount_msat))
            .ok()
    }
}
