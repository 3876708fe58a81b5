//! LND's messages, by subject. [`messages!`](super::schema::messages) gives the syntax.

pub(super) mod channel_changes;
pub(super) mod channels;
pub(super) mod features;
pub(super) mod fees;
pub(super) mod graph;
pub(super) mod info;
pub(super) mod invoices;
pub(super) mod outpoints;
pub(super) mod payments;
pub(super) mod peers;
pub(super) mod pending_channels;
pub(super) mod routes;
pub(super) mod wallet;
