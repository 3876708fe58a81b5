//! LND's messages, by subject. [`messages!`](super::schema::messages) gives the syntax.

pub(super) mod features;
pub(super) mod info;
pub(super) mod invoices;
pub(super) mod payments;
pub(super) mod routes;
