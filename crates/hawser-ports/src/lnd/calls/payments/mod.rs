//! Sending, tracking and listing payments, and finding routes.

mod requests;
mod routes;
mod sending;
mod tracking;
mod view;

pub(super) use self::view::hints_view;
use crate::lnd::methods::Methods;

pub(super) fn register(methods: &mut Methods) {
    sending::register(methods);
    tracking::register(methods);
    routes::register(methods);
}
