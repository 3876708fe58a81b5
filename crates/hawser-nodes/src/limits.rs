//! Bounds far above real use, so that a slip is refused at once instead of running for hours.

use hawser_core::{ErrorCode, ToolError};

pub struct Limit {
    pub most: u64,
    of_what: &'static str,
}

pub const BLOCKS_PER_CALL: Limit = Limit { most: 10_000, of_what: "blocks in one call" };
pub const PAYMENTS_PER_CALL: Limit = Limit { most: 10_000, of_what: "payments in one call" };
pub const NODES: Limit = Limit { most: 2_000, of_what: "nodes in one network" };
pub const DAEMONS: Limit = Limit { most: 64, of_what: "daemons in one network" };
pub const COMMAND: Limit = Limit { most: 16_000, of_what: "bytes in a command" };
pub const NAME: Limit = Limit { most: 64, of_what: "bytes in the name of a node or snapshot" };
pub const NETWORK_NAME: Limit = Limit { most: 200, of_what: "bytes in a network's name" };
pub const DESCRIPTION: Limit = Limit { most: 2_000, of_what: "bytes in a description" };
pub const SCENARIO_SIZE: Limit = Limit { most: 8 << 20, of_what: "bytes in a scenario" };
pub const UNPACKED_SIZE: Limit = Limit { most: 1 << 30, of_what: "bytes in an unpacked zip" };
pub const ZIP_ENTRIES: Limit = Limit { most: 100_000, of_what: "entries in a zip" };

impl Limit {
    pub fn check(&self, amount: impl TryInto<u64>) -> Result<(), ToolError> {
        let (Self { most, of_what }, amount) = (self, amount.try_into().unwrap_or(u64::MAX));
        if amount <= *most {
            return Ok(());
        }
        let message = format!("The limit is {most} {of_what}, and this would be {amount}.");
        Err(ToolError::new(ErrorCode::LimitExceeded, message).detail("limit", *most))
    }
}
