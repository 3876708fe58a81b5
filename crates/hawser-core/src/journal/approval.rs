//! A deal that is put to a person. These types are also its stored form: a new field needs a
//! default.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Hold, Scope};
use crate::JsonObject;

/// Where an approval stands. Each of these ends at the approval's expiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Nobody has decided.
    Waiting,
    /// The call may go through once.
    Approved,
    /// The call is refused.
    Denied,
    /// The call went through.
    Used,
}

/// How much of one token's daily limit is used, once a deal is counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LimitShare {
    /// The token.
    pub token: String,
    /// The last 24 hours' deals with this one, as a decimal.
    pub used: String,
    /// The limit, as a decimal.
    pub limit: String,
    /// Whether `used` is more than `limit`.
    #[serde(default)]
    pub is_over: bool,
}

impl fmt::Display for LimitShare {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { token, used, limit, is_over } = self;
        if *is_over {
            return write!(
                formatter,
                "It no longer fits: it would make {used} {token}, over the daily limit of {limit}."
            );
        }
        write!(formatter, "With it, {used} of the daily limit of {limit} {token} is used.")
    }
}

/// One deal put to a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// What `hawser approve` takes.
    pub id: String,
    /// Who called.
    pub caller: String,
    /// Where the deal would go.
    #[serde(flatten)]
    pub scope: Scope,
    /// The tool's name within its service.
    pub tool: String,
    /// The call's arguments, as its record would have them.
    #[serde(default)]
    pub arguments: JsonObject,
    /// Whether the deal is simulated.
    #[serde(default)]
    pub is_rehearsal: bool,
    /// The deal in plain words.
    pub summary: String,
    /// What the deal would count for against the limits.
    pub hold: Option<Hold>,
    /// How much of each daily limit would be used. The [`Journal`](super::Journal) counts it anew
    /// whenever it gives the approval out.
    #[serde(default)]
    pub limit_shares: Vec<LimitShare>,
    /// Another limit that has come to refuse the deal since it was first asked about.
    #[serde(default)]
    pub limit_problem: Option<String>,
    /// Equal only for the same caller, call and terms.
    pub fingerprint: String,
    /// Where it stands.
    pub decision: Decision,
    /// When it lapses, decided or not.
    pub expires_at: Timestamp,
    /// See [`Question::ticket`](crate::Question::ticket). Stored beside the rest, never shown.
    #[serde(skip)]
    pub ticket: String,
}

impl Approval {
    /// Each of [`Self::limit_shares`] in words, and then [`Self::limit_problem`].
    pub fn limit_use(&self) -> Vec<String> {
        let shares = self.limit_shares.iter().map(ToString::to_string);
        shares.chain(self.limit_problem.clone()).collect()
    }

    /// Whether the limits have room for the deal.
    pub fn fits(&self) -> bool {
        self.limit_problem.is_none() && !self.limit_shares.iter().any(|share| share.is_over)
    }
}
