//! Sending, tracking and listing payments, and finding routes.

mod requests;
mod routes;
mod sending;
mod tracking;
mod view;

pub(super) use self::view::hints_view;
use crate::lnd::methods::Methods;

/// The type of the custom record that holds a keysend's preimage.
pub(super) const KEYSEND_RECORD: u64 = 5_482_373_484;

pub(super) fn register(methods: &mut Methods) {
    sending::register(methods);
    tracking::register(methods);
    routes::register(methods);
}
