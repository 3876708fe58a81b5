//! Bounds far above real use, so that a slip is refused at once instead of running for hours.

use hawser_core::{ErrorCode, ToolError};

/// An upper bound on one quantity.
pub struct Limit {
    /// The largest amount that is allowed.
    pub most: u64,
    of_what: &'static str,
}

/// How many blocks one call may mine.
pub const BLOCKS_PER_CALL: Limit = Limit { most: 10_000, of_what: "blocks in one call" };
/// How many payments one call may send.
pub const PAYMENTS_PER_CALL: Limit = Limit { most: 10_000, of_what: "payments in one call" };
/// The highest rate of steady traffic.
pub const PAYMENTS_PER_MINUTE: Limit = Limit { most: 6_000, of_what: "payments a minute" };
/// How many nodes a network may have.
pub const NODES: Limit = Limit { most: 25_000, of_what: "nodes in one network" };
/// How many nodes and outside peers may have a chosen place in a network's picture.
pub const PLACES: Limit = Limit { most: 50_000, of_what: "places in one network" };
/// How many of a network's nodes may be daemons.
pub const DAEMONS: Limit = Limit { most: 64, of_what: "daemons in one network" };
/// The length of a daemon's command.
pub const COMMAND: Limit = Limit { most: 16_000, of_what: "bytes in a command" };
/// The length of the name of a node or a snapshot.
pub const NAME: Limit = Limit { most: 64, of_what: "bytes in the name of a node or snapshot" };
/// The length of a network's name.
pub const NETWORK_NAME: Limit = Limit { most: 200, of_what: "bytes in a network's name" };
/// The length of a network's description.
pub const DESCRIPTION: Limit = Limit { most: 2_000, of_what: "bytes in a description" };
/// The size of a scenario file.
pub const SCENARIO_SIZE: Limit = Limit { most: 8 << 20, of_what: "bytes in a scenario" };
/// The size of a graph file.
pub const GRAPH_SIZE: Limit = Limit { most: 256 << 20, of_what: "bytes in a graph file" };
/// How many channels a graph file may have.
pub const GRAPH_CHANNELS: Limit = Limit { most: 100_000, of_what: "channels in a graph file" };
/// The size of an imported zip's contents.
pub const UNPACKED_SIZE: Limit = Limit { most: 1 << 30, of_what: "bytes in an unpacked zip" };
/// How many files and folders an imported zip may have.
pub const ZIP_ENTRIES: Limit = Limit { most: 100_000, of_what: "entries in a zip" };

impl Limit {
    /// Fails with `LIMIT_EXCEEDED` if `amount` is over the limit.
    pub fn check(&self, amount: impl TryInto<u64>) -> Result<(), ToolError> {
        let Self { most, of_what } = self;
        let amount = amount.try_into().unwrap_or(u64::MAX);
        if amount <= *most {
            return Ok(());
        }
        let message = format!("The limit is {most} {of_what}, and this would be {amount}.");
        Err(ToolError::new(ErrorCode::LimitExceeded, message).detail("limit", *most))
    }
}
