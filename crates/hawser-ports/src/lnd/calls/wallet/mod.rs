//! The calls about a node's on-chain wallet.

mod coins;
pub(super) mod sending;
mod transactions;

use crate::lnd::methods::Methods;

pub(super) fn register(methods: &mut Methods) {
    coins::register(methods);
    sending::register(methods);
    transactions::register(methods);
}
