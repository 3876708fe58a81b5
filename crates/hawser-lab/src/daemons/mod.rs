//! Nodes that are programs of their own: starting and stopping them, and the steps of a call
//! that involves them.

mod embedded_chain;
mod fleet;
mod helm;
pub(crate) mod ldk;
mod startup;
mod supervisor;

pub(crate) use hawser_nodes::launcher::{NodeRequest, Programs, assign_ports, resolve_nodes};
pub(crate) use hawser_nodes::{Poller, command, drivers, launcher, unfinished};

pub(crate) use self::fleet::{Fleet, fee_margin};
pub(crate) use self::supervisor::{Daemons, halt, resume, suspend};
