//! The statuses of requests and trades, under the names that results use for every venue.

use std::fmt;

use schemars::{JsonSchema, Schema};
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::text::sanitize;

/// The state of a request for quote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum RfqStatus {
    Active,
    QuotesReceived,
    Accepted,
    Filled,
    Expired,
    Cancelled,
    /// A status that Hawser does not know, in upper case.
    #[serde(untagged)]
    Other(String),
}

impl RfqStatus {
    /// The status called `name`, in either case.
    pub(crate) fn named(name: &str) -> Self {
        let name = sanitize(name).to_uppercase();
        Self::deserialize(StrDeserializer::<Error>::new(&name)).unwrap_or(Self::Other(name))
    }

    pub(crate) fn is_open(&self) -> bool {
        matches!(self, Self::Active | Self::QuotesReceived)
    }
}

impl fmt::Display for RfqStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

// The state of a trade or swap. This is no doc comment, since tools describe it themselves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[schemars(transform = keep_known_names)]
pub(crate) enum TradeStatus {
    Proposed,
    Accepted,
    Funding,
    Funded,
    InitiatorLocked,
    BothLocked,
    Executing,
    Settling,
    Completed,
    Refunding,
    Refunded,
    Failed,
    Cancelled,
    Expired,
    // A status that Hawser does not know, in upper case.
    #[serde(skip)]
    Other(String),
}

/// Makes a plain list of names of the schema, which the skipped variant turns into a union of one.
fn keep_known_names(schema: &mut Schema) {
    if let Some(names) = schema.pointer("/oneOf/0").cloned().and_then(|it| it.try_into().ok()) {
        *schema = names;
    }
}

impl TradeStatus {
    /// The status called `name`, in either case.
    pub(crate) fn named(name: &str) -> Self {
        let name = sanitize(name).to_uppercase();
        Self::deserialize(StrDeserializer::<Error>::new(&name)).unwrap_or(Self::Other(name))
    }

    /// Whether the venue expects nothing more of the trade.
    pub(crate) fn is_final(&self) -> bool {
        matches!(
            self,
            Self::Completed | Self::Refunded | Self::Failed | Self::Cancelled | Self::Expired
        )
    }
}

impl fmt::Display for TradeStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(name) => formatter.write_str(name),
            known => known.serialize(formatter),
        }
    }
}
