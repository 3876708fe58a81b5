//! A write that commits funds, as a service describes it to the guard.

use jiff::Timestamp;
use serde_json::Value;

use super::Limits;
use crate::journal::{Binding, Exchange, Hold};

/// What a write would bind its user to.
#[derive(Clone, Debug, Default)]
pub struct Deal {
    /// The deal in plain words, for the person who approves it.
    pub summary: String,
    /// Whatever the deal depends on besides the call's arguments. An approval is for these
    /// terms exactly, so they must not hold the time of day.
    pub terms: Value,
    /// Whether approval and limits apply, as they do where real funds are at stake.
    pub is_real: bool,
    /// Whether it is simulated and only treated as real. It then shares neither limits nor
    /// standing approvals with real deals.
    pub is_rehearsal: bool,
    /// Whether a person has approved it by other means. Limits still hold.
    pub is_preapproved: bool,
    /// What it counts for, if it is a trade.
    pub hold: Option<Hold>,
    /// How long it binds, and so how long it counts.
    pub binding: Binding,
    /// The limits to hold it to.
    pub limits: Limits,
    /// A token without whose limit the deal is refused.
    pub token_to_limit: Option<String>,
    /// What it exchanges, if a standing approval may cover it.
    pub exchange: Option<Exchange>,
    /// When it can no longer be made, by the journal's clock. Its approval ends then too.
    pub expires_at: Option<Timestamp>,
}
