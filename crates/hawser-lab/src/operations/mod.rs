//! What can be done to a network, each written once over the `Node` and `Chain` interfaces.
//!
//! An operation returns when its effect can be seen from every node. It knows nothing of
//! transactions, which are the executor's, or of arguments and results, which are the tools'.

pub(crate) mod assets;
pub(crate) mod blocks;
pub(crate) mod channels;
pub(crate) mod closing;
pub(crate) mod coins;
pub(crate) mod copies;
pub(crate) mod graph;
pub(crate) mod holds;
pub(crate) mod invoices;
pub(crate) mod ledger;
pub(crate) mod lnurl;
pub(crate) mod members;
mod order;
pub(crate) mod payments;
pub(crate) mod peers;
pub(crate) mod ports;
pub(crate) mod refusals;
mod startup;
pub(crate) mod supervisor;
pub(crate) mod survey;
pub(crate) mod traffic;
