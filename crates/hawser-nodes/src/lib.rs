//! The interfaces through which the lab reaches any node, and what runs real daemons behind them.
//!
//! Each folder uses only those before it: [`spec`] says what a network has, [`node`] and [`chain`]
//! are the interfaces, [`command`] checks a daemon's flags, [`databases`] writes to a stopped
//! daemon's files, [`launcher`] runs daemons, and [`drivers`] talk to them.
//!
//! This crate is internal to Hawser and has no stable API.

pub mod chain;
pub mod command;
pub mod databases;
pub mod drivers;
pub mod launcher;
pub mod limits;
pub mod node;
mod poller;
pub mod spec;

use std::fmt::Display;

use hawser_core::{ErrorCode, ToolError};

pub use self::poller::Poller;

/// What Polar mines after a deposit, an open or a close, and what a channel needs to open.
pub const CONFIRMATIONS: u32 = 6;

/// The hint for a node that is stopped.
pub const START_IT: &str = "Start it with start_node, or every node with start_network.";

/// Turns an error into `OUTCOME_UNKNOWN`, for a failure that came after something was `done` that a
/// second call would do again.
pub fn unfinished(done: impl Display) -> impl FnOnce(ToolError) -> ToolError {
    move |error| {
        ToolError::new(ErrorCode::OutcomeUnknown, format!("{done}, but the rest failed. {error}"))
    }
}
