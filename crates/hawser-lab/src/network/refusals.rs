//! The payments that a network has refused. A failed call is undone, so these are only in memory.

use std::collections::VecDeque;

use hawser_regtest::Payment;

use super::SavedNetwork;

const MOST_KEPT: usize = 10;

/// A payment that was asked for and never sent.
pub(crate) struct Refusal {
    /// With the route that it came nearest to taking, and the place that is to blame.
    pub(crate) payment: Payment,
    /// How many payments the network had then.
    pub(crate) after: usize,
    /// Its kind, such as `no_route`.
    pub(crate) reason: String,
    pub(crate) message: String,
}

/// A refusal with its place among all since the lab started, from 0.
pub(crate) struct RefusedPayment {
    pub(crate) number: usize,
    pub(crate) refusal: Refusal,
}

#[derive(Default)]
pub(crate) struct Refusals {
    /// Newest first.
    latest: VecDeque<RefusedPayment>,
    count: usize,
}

impl Refusals {
    /// The latest few, newest first.
    pub(crate) fn latest(&self) -> impl Iterator<Item = &RefusedPayment> {
        self.latest.iter()
    }

    /// Forgets them all. Later ones still get higher numbers.
    pub(crate) fn clear(&mut self) {
        self.latest.clear();
    }
}

impl SavedNetwork {
    /// Keeps a refusal, and tells those who watch for changes, since no commit will.
    pub(crate) fn add_refusal(&self, refusal: Refusal) {
        let Refusals { latest, count } = &mut *self.refusals.lock();
        latest.push_front(RefusedPayment { number: *count, refusal });
        latest.truncate(MOST_KEPT);
        *count += 1;
        self.changes.send_replace(());
    }
}
