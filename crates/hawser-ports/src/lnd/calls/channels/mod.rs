//! The calls that open, close and list channels.

mod closing;
mod events;
mod lists;
mod opening;
mod pending;

use crate::lnd::methods::Methods;

pub(super) fn register(methods: &mut Methods) {
    lists::register(methods);
    pending::register(methods);
    opening::register(methods);
    closing::register(methods);
    events::register(methods);
}
