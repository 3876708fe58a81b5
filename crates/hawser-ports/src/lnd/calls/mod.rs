//! The handlers of LND's methods, by subject.

mod arguments;
mod info;
mod invoices;
mod paging;
mod payments;
mod streams;

use super::methods::Methods;

/// Adds every method that is served.
pub(super) fn register(methods: &mut Methods) {
    info::register(methods);
    invoices::register(methods);
    payments::register(methods);
}
