//! Teamspaces and documents.

pub(super) mod content;
pub(super) mod tree;
