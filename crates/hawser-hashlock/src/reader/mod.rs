//! Reads escrows from the user's own chain endpoints, so that the venue's word can be checked.
//!
//! A reader exists only after its endpoint has shown that it is on the right network.

mod esplora;
mod evm;

use std::fmt;

pub(crate) use esplora::Esplora;
pub(crate) use evm::EvmRpc;
use hawser_core::http::{Url, origin};
use hawser_core::{ErrorCode, ToolError};

use crate::escrow::bitcoin::Coin;
use crate::model::swap::LockState;

/// The address of a chain's endpoint. Its path often holds a key, so only its origin is shown.
#[derive(Clone)]
pub(crate) struct Endpoint {
    /// The chain's name in the configuration.
    pub(crate) chain: &'static str,
    pub(crate) url: Url,
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&origin(&self.url))
    }
}

impl Endpoint {
    /// The error for a request that got no usable answer.
    fn failure(&self, cause: impl fmt::Display) -> ToolError {
        let cause = cause.to_string();
        let message = format!(
            "The reader of {} at {self:?} failed: {}.",
            self.chain,
            cause.trim_end_matches('.')
        );
        ToolError::new(ErrorCode::Unavailable, message)
            .hint(format!("Try again, or correct [hashlock.chains.{}] in config.toml.", self.chain))
    }

    /// The error for an endpoint that serves another network.
    fn wrong_network(&self, found: impl fmt::Display, expected: impl fmt::Display) -> ToolError {
        ToolError::invalid_state(format!(
            "The reader of {} at {self:?} is on the wrong network: {found}, not {expected}.",
            self.chain
        ))
        .hint(format!("Correct [hashlock.chains.{}] in config.toml.", self.chain))
    }
}

/// What a chain shows of the escrow that has a leg's terms.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    /// A Bitcoin escrow whose spend has no confirmation yet is `Unconfirmed`.
    pub(crate) lock: LockState,
    /// The escrow's address, if it exists.
    pub(crate) contract: Option<String>,
    /// What a Bitcoin escrow can spend.
    pub(crate) coins: Vec<Coin>,
    /// How the contract that the venue names differs from the leg's terms.
    pub(crate) problems: Vec<String>,
    /// The secret, if a Bitcoin spend shows it.
    pub(crate) secret: Option<[u8; 32]>,
}

impl Observed {
    fn new(lock: LockState, contract: Option<String>) -> Self {
        Self { lock, contract, coins: Vec::new(), problems: Vec::new(), secret: None }
    }

    /// For a leg whose terms make no escrow, because of `problem`.
    pub(crate) fn impossible(problem: String) -> Self {
        Self { problems: vec![problem], ..Self::new(LockState::Unfunded, None) }
    }

    /// Why the escrow cannot be relied on, or `None` if it holds the whole amount.
    pub(crate) fn problem(&self) -> Option<String> {
        let state = match self.lock {
            LockState::Funded => return None,
            _ if !self.problems.is_empty() => &self.problems.join(", and "),
            LockState::Unfunded => "no escrow with the agreed terms holds anything",
            LockState::Unconfirmed => "its funding has too few confirmations, or it is being spent",
            LockState::Short => "it is short of the agreed amount",
            LockState::Claimed => "it has been claimed",
            LockState::Refunded => "it has been refunded",
        };
        Some(state.to_owned())
    }
}
