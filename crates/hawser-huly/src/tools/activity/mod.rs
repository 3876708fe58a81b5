//! Catching up: changes, histories and the inbox.

pub(super) mod changes;
pub(super) mod inbox;
pub(super) mod names;
