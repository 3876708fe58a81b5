//! The handlers of LND's methods, by subject.

mod info;

use super::methods::Methods;

/// Adds every method that is served.
pub(super) fn register(methods: &mut Methods) {
    info::register(methods);
}
