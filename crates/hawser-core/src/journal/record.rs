//! What the journal holds. These types are also its stored form: a new field needs a default.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Amount, JsonObject, Output, ToolError, random};

/// The span of a daily limit.
pub(super) const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Where a request id means something.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    /// The service's name.
    pub service: String,
    /// Its venue, account and workspace, as far as it has them. Never a credential.
    pub place: String,
}

impl Scope {
    /// The scope of the journal's own notes.
    pub(super) const JOURNAL: Self = Self { service: String::new(), place: String::new() };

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
    /// It was not sent, since a person or their client said no.
    Denied,
    /// It was not sent, since its approval ran out.
    Expired,
    /// It was not sent, since a limit refused it.
    OverLimit,
}

impl Outcome {
    /// Every outcome.
    pub const ALL: [Self; 8] = [
        Self::Done,
        Self::Failed,
        Self::Unknown,
        Self::Sending,
        Self::Checking,
        Self::Denied,
        Self::Expired,
        Self::OverLimit,
    ];

    /// Whether the write is known not to have happened. It then holds neither its request id nor
    /// a share of the limits.
    pub fn is_void(self) -> bool {
        matches!(self, Self::Failed | Self::Denied | Self::Expired | Self::OverLimit)
    }

    /// The name in `hawser log`, and in the store.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checking => "checking",
            Self::Sending => "sending",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
            Self::Denied => "denied",
            Self::Expired => "expired",
            Self::OverLimit => "over_limit",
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
    /// The approval, or the standing approval, that let it through.
    pub approval_id: Option<String>,
    /// What it counts for against the limits.
    pub hold: Option<Hold>,
    /// When a person said what became of it.
    pub settled_at: Option<Timestamp>,
    /// How long its deal binds.
    #[serde(default)]
    pub binding: Binding,
    /// Whether its time in the daily limits is over.
    #[serde(default)]
    pub has_aged: bool,
    /// Whether its deal is simulated.
    #[serde(default)]
    pub is_rehearsal: bool,
    /// What it takes of the total of the standing approval that let it through.
    pub standing_size: Option<Amount>,
}

impl Record {
    /// A record with a new id, of something that is done and has no arguments or result.
    pub fn new(caller: &str, scope: Scope, tool: &str, at: Timestamp) -> Result<Self, ToolError> {
        Ok(Self {
            id: format!("w-{}", random::hex::<8>()?),
            at,
            caller: caller.to_owned(),
            scope,
            tool: tool.to_owned(),
            request_id: None,
            arguments: JsonObject::new(),
            fingerprint: String::new(),
            outcome: Outcome::Done,
            owner: String::new(),
            memo: Value::Null,
            result: None,
            error: None,
            summary: None,
            approval_id: None,
            hold: None,
            settled_at: None,
            binding: Binding::Agreed,
            has_aged: false,
            is_rehearsal: false,
            standing_size: None,
        })
    }

    /// What the writes of one deal have in common: its name, or until it has one this write's id.
    pub(crate) fn deal_key(&self) -> Option<&str> {
        self.hold.as_ref().map(|hold| hold.deal.as_deref().unwrap_or(&self.id))
    }

    fn may_cost(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| !hold.is_released) && !self.outcome.is_void()
    }

    /// When it stops counting against the daily limits, if it counts now.
    pub(crate) fn held_until(&self) -> Option<Timestamp> {
        let (start, span) = match self.binding {
            Binding::Agreed => (self.at, DAY),
            Binding::OfferUntil(end) | Binding::TakenBy(end) => (end.max(self.at), DAY),
            Binding::RequestFor { seconds } => {
                (self.at, SignedDuration::from_secs(seconds.into()).min(DAY))
            }
        };
        let end = start.checked_add(span).unwrap_or(Timestamp::MAX);
        (self.may_cost() && !self.has_aged).then_some(end)
    }

    /// The standing approval against which it counts, and for how much. Unlike a daily limit, that
    /// never forgets a deal, but only a request that has lapsed.
    pub(crate) fn standing_share(&self) -> Option<(&str, Decimal)> {
        let has_lapsed = self.has_aged && matches!(self.binding, Binding::RequestFor { .. });
        let size = self.standing_size.as_ref().filter(|_| self.may_cost() && !has_lapsed)?;
        Some((self.approval_id.as_deref()?, size.value()))
    }
}

/// How long a write binds its user, which decides how long it counts against a daily limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    /// It makes the deal, and counts for a day.
    #[default]
    Agreed,
    /// The other side can take it until this time. It counts until a day after that.
    OfferUntil(Timestamp),
    /// An offer that was taken no later than this time. It counts until a day after that.
    TakenBy(Timestamp),
    /// It asks for offers, and counts while it is open. Accepting one is a write of its own.
    RequestFor {
        /// How long it is open.
        seconds: u32,
    },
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
