//! Nodes that are programs of their own: what they are started with, what runs them, and the
//! drivers through which tools reach any node.

pub(crate) mod command;
pub(crate) mod drivers;
mod enlist;
mod fleet;
mod helm;
pub(crate) mod launcher;
mod patience;
mod ports;
mod programs;
mod startup;
mod supervisor;

pub(crate) use self::enlist::{Wish, enlist};
pub(crate) use self::fleet::{Fleet, fee_margin, unfinished};
pub use self::launcher::{bitcoin_cli, keep};
pub(crate) use self::patience::Patience;
pub(crate) use self::ports::assign_ports;
pub use self::programs::{ProgramPaths, Programs};
pub(crate) use self::supervisor::{Daemons, halt, resume, suspend};
