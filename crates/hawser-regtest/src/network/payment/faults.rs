//! Making payments fail or stall at a chosen node.

use std::collections::{BTreeSet, HashMap};

use bitcoin::secp256k1::PublicKey;
use lightning::routing::router::Route;

use super::Hop;
use crate::records::Slot;
use crate::{Error, Network, PaymentFailure, PaymentFault};

/// What a node has been told to do to payments, and the payments that it has stalled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeFaults {
    /// Its fault, and how many more payments that applies to.
    pub armed: Option<(PaymentFault, u32)>,
    /// The hashes of the payments that wait there.
    pub stalled: BTreeSet<String>,
}

impl Network {
    /// A node's payment faults. The node is not read for this.
    #[doc(hidden)]
    pub fn payment_faults(&self, node: &str) -> Result<NodeFaults, Error> {
        let Some(faults) = self.member(node)?.faults() else { return Ok(NodeFaults::default()) };
        // LDK gives a stalled forward back near the end of its lock, and does not say so.
        let is_waiting = |hash: &String| {
            self.ledger.attempts(hash).next().is_none()
                || !self.ledger.pending_attempts(hash).is_empty()
        };
        let stalled = faults.stalled_hashes().map(|hash| hash.to_string()).filter(is_waiting);
        Ok(NodeFaults { armed: faults.armed(), stalled: stalled.collect() })
    }

    /// Has `node` fail or stall the next `payments` payments that it would take or forward. This
    /// replaces an earlier fault, and 0 ends it. A payment from outside the network is affected
    /// only at its payee.
    pub fn set_payment_fault(
        &mut self,
        node: &str,
        fault: PaymentFault,
        payments: u32,
    ) -> Result<(), Error> {
        self.node_mut(node)?.1.faults.set(fault, payments);
        self.require_latest_format();
        Ok(())
    }

    /// Lets the payments that `node` has stalled go on, and returns their hashes.
    pub fn resume_stalled_payments(&mut self, node: &str) -> Result<Vec<String>, Error> {
        self.release_stalled(node, false)
    }

    /// Gives back the payments that `node` has stalled, and returns their hashes.
    pub fn fail_stalled_payments(&mut self, node: &str) -> Result<Vec<String>, Error> {
        self.release_stalled(node, true)
    }

    fn release_stalled(&mut self, name: &str, should_fail: bool) -> Result<Vec<String>, Error> {
        self.running_node(name)?;
        if !should_fail {
            self.connect_deferred(self.links_of_stalled(name)?);
        }
        let (slot, node) = self.node_mut(name)?;
        let released = node.release_stalled(should_fail);
        let hashes: Vec<_> = released.iter().map(ToString::to_string).collect();
        for hash in hashes.iter().filter(|_| should_fail) {
            for index in self.ledger.pending_attempts(hash) {
                self.ledger.set_failure(index, told_to_fail(name));
            }
        }
        self.run_until_idle([slot]);
        Ok(hashes)
    }

    /// The ends of each link on the routes of the payments that `name` has stalled on their way.
    /// Those past it carry nothing yet, so they are deferred when the network is opened.
    fn links_of_stalled(&self, name: &str) -> Result<Vec<(PublicKey, PublicKey)>, Error> {
        let hashes = self.node(name)?.1.faults.stalled_forward_hashes();
        let attempts = hashes.flat_map(|hash| self.ledger.pending_attempts(&hash.to_string()));
        let parts =
            attempts.filter_map(|index| self.payments().get(index)).flat_map(|it| &it.parts);
        let key = |hop: &Hop| hop.pubkey.as_ref()?.parse().ok();
        let legs = parts.flat_map(|hops| hops.iter().zip(hops.iter().skip(1)));
        Ok(legs.filter_map(|(from, to)| key(from).zip(key(to))).collect())
    }

    /// Diverts each part of `route` at the first node on it that has a fault. Returns why the
    /// payment will fail, if it will.
    pub(super) fn apply_faults(&mut self, route: &mut Route) -> Option<PaymentFailure> {
        // A payment counts once at a node, however many of its parts pass there.
        let mut faults: HashMap<Slot, Option<PaymentFault>> = HashMap::new();
        let mut failure = None;
        for path in &mut route.paths {
            for next in 1..path.hops.len() {
                let Some((slot, node)) = self.node_with_key_mut(&path.hops[next - 1].pubkey) else {
                    continue;
                };
                if let Some(fault) = *faults.entry(slot).or_insert_with(|| node.faults.take_one()) {
                    node.divert(&mut path.hops[next], fault);
                    if fault == PaymentFault::Fail {
                        failure = Some(told_to_fail(node.name()));
                    }
                    break;
                }
            }
        }
        let stops_on_the_way = faults.values().any(Option::is_some);
        let (_, payee) = self.node_with_key(&route.paths.first()?.hops.last()?.pubkey)?;
        let fails_at_payee = !stops_on_the_way && payee.faults.next() == Some(PaymentFault::Fail);
        failure.or_else(|| fails_at_payee.then(|| told_to_fail(payee.name())))
    }
}

fn told_to_fail(node: &str) -> PaymentFailure {
    PaymentFailure::TurnedBack(format!("{node} was told to fail it"))
}
