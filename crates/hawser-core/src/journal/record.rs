//! What the journal holds. These types are also its stored form: a new field needs a default.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Amount, JsonObject, Output, ToolError};

/// Where a request id means something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// The service's name.
    pub service: String,
    /// Its venue, account and workspace, as far as it has them. Never a credential.
    pub place: String,
}

impl Scope {
    /// `Scope::new("huly", [url, account, workspace])`.
    pub fn new<'a>(service: &str, place: impl IntoIterator<Item = &'a str>) -> Self {
        Self { service: service.to_owned(), place: Vec::from_iter(place).join(" ") }
    }
}

/// How far a write has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A running call holds the request id, and has sent nothing.
    Checking,
    /// A running call is waiting for the backend.
    Sending,
    /// It happened.
    Done,
    /// It did not happen.
    Failed,
    /// It may have happened.
    Unknown,
}

impl Outcome {
    /// The name in `hawser log`, and in the store.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checking => "checking",
            Self::Sending => "sending",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

/// One write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What `hawser settle` takes.
    pub id: String,
    /// When it was first sent.
    pub at: Timestamp,
    /// Who called.
    pub caller: String,
    /// Where it went.
    #[serde(flatten)]
    pub scope: Scope,
    /// The tool's name within its service.
    pub tool: String,
    /// The caller's `client_request_id`.
    pub request_id: Option<String>,
    /// The arguments, without secrets and with long texts cut.
    pub arguments: JsonObject,
    /// Equal for calls that ask the same thing.
    pub fingerprint: String,
    /// How far it has come.
    pub outcome: Outcome,
    /// The [`Transaction::owner`](super::Transaction::owner) that last worked on it.
    pub owner: String,
    /// What the service needs to find the write at the backend.
    pub memo: Value,
    /// The answer, unless a person settled it.
    pub result: Option<Output>,
    /// Why it failed, or why its outcome is unknown.
    pub error: Option<ToolError>,
    /// The deal in plain words, if it is one.
    pub summary: Option<String>,
    /// The approval that let it through.
    pub approval_id: Option<String>,
    /// What it counts for against the limits.
    pub hold: Option<Hold>,
    /// When a person said what became of it.
    pub settled_at: Option<Timestamp>,
}

/// A write's share of the limits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    /// The backend's name for the deal, once it has one. Writes of one deal count once.
    pub deal: Option<String>,
    /// By token. A side whose size is not yet known has no amount.
    pub amounts: BTreeMap<String, Option<Amount>>,
    /// Whether the deal was cancelled or has expired.
    pub is_released: bool,
}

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
    /// The deal in plain words.
    pub summary: String,
    /// What the deal would count for against the limits.
    pub hold: Option<Hold>,
    /// How much of each daily limit would be used. The [`Journal`](super::Journal) counts it anew
    /// whenever it gives the approval out.
    #[serde(default)]
    pub limit_shares: Vec<LimitShare>,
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
    /// Each of [`Self::limit_shares`] in words.
    pub fn limit_use(&self) -> Vec<String> {
        self.limit_shares.iter().map(ToString::to_string).collect()
    }

    /// Whether the daily limits have room for the deal.
    pub fn fits(&self) -> bool {
        !self.limit_shares.iter().any(|share| share.is_over)
    }
}

/// Which records to read. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only the record with this id.
    pub id: Option<String>,
    /// Only this caller's.
    pub caller: Option<String>,
    /// Only this service's.
    pub service: Option<String>,
    /// Only those of this [`Scope::place`].
    pub place: Option<String>,
    /// Only this tool's.
    pub tool: Option<String>,
    /// Only those with this request id.
    pub request_id: Option<String>,
    /// Only those with this fingerprint.
    pub fingerprint: Option<String>,
    /// Only those with one of these outcomes, unless empty.
    pub outcomes: Vec<Outcome>,
    /// Only those from this time on.
    pub since: Option<Timestamp>,
    /// Only those with a [`Hold`] that is not released.
    pub only_held: bool,
    /// At most this many, newest first.
    pub limit: Option<u32>,
}

impl Filter {
    /// One caller's records in one scope.
    pub fn within(caller: &str, scope: &Scope) -> Self {
        Self {
            caller: Some(caller.to_owned()),
            service: Some(scope.service.clone()),
            place: Some(scope.place.clone()),
            ..Self::default()
        }
    }

    /// Each column that must hold a given text, with that text.
    pub(super) fn equalities(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let columns = [
            ("id", &self.id),
            ("caller", &self.caller),
            ("service", &self.service),
            ("place", &self.place),
            ("tool", &self.tool),
            ("request_id", &self.request_id),
            ("fingerprint", &self.fingerprint),
        ];
        columns.into_iter().filter_map(|(column, wanted)| Some((column, wanted.as_deref()?)))
    }
}
