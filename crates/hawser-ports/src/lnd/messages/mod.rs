//! LND's messages, by subject. [`messages!`](super::schema::messages) gives the syntax.

pub(super) mod features;
pub(super) mod info;
