//! What a tool declares about itself. Listing, annotations, filters, grants, the command line and
//! the reference all read this one record, so they cannot disagree.

use serde::{Deserialize, Serialize};

use crate::Reach;

/// What a tool can do to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// Adds or changes something, and loses nothing.
    Write,
    /// Can remove or overwrite something for good.
    Destructive,
    /// Binds its user to a deal. While such a call's outcome is unknown, the guard refuses
    /// the same call even without a request id.
    CommitsFunds,
}

impl Effect {
    /// Whether the effect may be beyond undoing: MCP's `destructiveHint`.
    pub fn is_destructive(self) -> bool {
        matches!(self, Self::Destructive | Self::CommitsFunds)
    }
}

/// Everything about a tool but its arguments and its code.
#[derive(Clone, Copy, Debug)]
pub struct About {
    /// The name within its service.
    pub name: &'static str,
    /// The group that `--toolsets` selects it by.
    pub toolset: &'static str,
    /// What it can do to the world.
    pub effect: Effect,
    /// What it does on the server's machine with targets of the caller's choice, whatever its
    /// arguments. An argument adds reach by its type, as [`Runs`](crate::Runs) does.
    pub reach: Reach,
    /// Whether a repeat with the same arguments changes nothing more.
    pub idempotent: bool,
    /// What a model reads to choose and use it.
    pub description: &'static str,
}
