//! A venue's reply to a write.

use serde_json::Value;

use crate::Result;
use crate::model::fields::Fields;
use crate::model::status::RfqStatus;

/// The venue's reply to a write.
pub(crate) struct Reply {
    /// The venue's own object, for the results that pass it on.
    pub(crate) body: Value,
    /// Whether the reply was lost, and `body` is the matching object that a read found.
    pub(crate) is_recovered: bool,
}

impl Reply {
    pub(super) fn answered(body: Value) -> Self {
        Self { body, is_recovered: false }
    }

    pub(super) fn recovered(body: Value) -> Self {
        Self { body, is_recovered: true }
    }

    /// The id of the object that a GraphQL mutation made.
    pub(crate) fn id(&self) -> Result<&str> {
        self.body.text("id")
    }

    /// The status of the request that was cancelled. `/v1` puts the request under `rfq`.
    pub(crate) fn request_status(&self) -> Result<RfqStatus> {
        self.body.get("rfq").unwrap_or(&self.body).text("status").map(RfqStatus::named)
    }

    /// The account's id, from the field that names the object's author. A recovered object could
    /// be a stranger's, so it gives none.
    pub(crate) fn author(&self, key: &str) -> Option<&str> {
        self.body.optional_text(key).filter(|_| !self.is_recovered)
    }
}

/// What accepting a bid came to.
pub(crate) struct Acceptance {
    /// The swap or trade, if the venue has made it.
    pub(crate) trade_id: Option<String>,
    /// The quote's status, under GraphQL's name for it.
    pub(crate) status: String,
    pub(crate) deal_url: Option<String>,
    pub(crate) hashlock: Option<String>,
}
