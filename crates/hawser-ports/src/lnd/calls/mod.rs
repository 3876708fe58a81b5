//! The handlers of LND's methods, by subject.

mod arguments;
mod blocks;
mod channels;
mod fees;
mod graph;
mod info;
mod invoices;
mod paging;
mod payments;
mod peers;
mod signing;
mod streams;
mod wallet;

use super::methods::Methods;

/// Adds every method that is served.
pub(super) fn register(methods: &mut Methods) {
    info::register(methods);
    wallet::register(methods);
    blocks::register(methods);
    peers::register(methods);
    channels::register(methods);
    fees::register(methods);
    graph::register(methods);
    signing::register(methods);
    invoices::register(methods);
    payments::register(methods);
}
