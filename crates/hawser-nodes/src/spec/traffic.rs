//! Random payments, as a call or a network's spec asks for them.

use std::num::NonZeroU32;

use hawser_core::ToolError;
use serde::{Deserialize, Serialize};

use crate::limits;

/// An endless series of payments between random nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RandomPayments {
    /// The smallest amount.
    pub min_sats: u64,
    /// The largest amount.
    pub max_sats: u64,
    /// The same seed gives the same series.
    pub seed: u64,
    /// Whether payers know only gossip, and so find out by trying.
    pub by_gossip: bool,
}

impl RandomPayments {
    /// Refuses amounts that cannot be paid.
    pub fn check(&self) -> Result<(), ToolError> {
        if self.max_sats < self.min_sats {
            return Err(ToolError::validation("maxAmount is below minAmount."));
        }
        Ok(())
    }
}

/// Payments that a network sends between calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SteadyTraffic {
    /// How many a minute.
    pub per_minute: NonZeroU32,
    /// Which.
    pub payments: RandomPayments,
}

impl SteadyTraffic {
    /// Refuses a rate past the limit, and amounts that cannot be paid.
    pub fn check(&self) -> Result<(), ToolError> {
        limits::PAYMENTS_PER_MINUTE.check(self.per_minute.get())?;
        self.payments.check()
    }
}
