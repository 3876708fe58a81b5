//! Requests and bids in one form, whichever API they came from.

use hawser_core::{Amount, ErrorCode, ToolError};
use jiff::Timestamp;
use serde_json::Value;

use super::deal::{Funds, Side, Terms};
use super::text::sanitize;
use crate::Result;

/// A request for quote.
pub(crate) struct Rfq {
    pub(crate) id: String,
    pub(crate) owner: Option<String>,
    pub(crate) side: Side,
    pub(crate) base: Funds,
    pub(crate) quote: Funds,
    pub(crate) size: Amount,
    /// One of GraphQL's statuses, such as `ACTIVE`, or an unknown one as the venue spells it.
    pub(crate) status: String,
    pub(crate) expires_at: Option<Timestamp>,
}

impl Rfq {
    fn has_open_status(&self) -> bool {
        matches!(self.status.as_str(), "ACTIVE" | "QUOTES_RECEIVED")
    }

    pub(crate) fn is_open(&self, now: Timestamp) -> bool {
        self.has_open_status() && self.expires_at.is_none_or(|expiry| now < expiry)
    }

    /// The status at `now`. The venue may be slow to mark an expiry, so the time is checked here.
    pub(crate) fn status_at(&self, now: Timestamp) -> &str {
        if self.has_open_status() && !self.is_open(now) { "EXPIRED" } else { &self.status }
    }

    pub(crate) fn check_open(&self, now: Timestamp) -> Result<()> {
        let code = match self.status_at(now) {
            _ if self.is_open(now) => return Ok(()),
            "EXPIRED" => ErrorCode::RfqExpired,
            _ => ErrorCode::InvalidState,
        };
        Err(ToolError::new(
            code,
            format!("Request {} is {}. Nothing was sent.", self.id, self.status_at(now)),
        ))
    }

    pub(crate) fn terms(&self, size: &Amount, total: &Amount, is_taker: bool) -> Terms {
        Terms::new(self.side, self.base.with_amount(size), self.quote.with_amount(total), is_taker)
    }
}

/// A maker's standing offer.
pub(crate) struct Bid {
    /// A quote's id, or on `/v1` a thread's.
    pub(crate) id: String,
    pub(crate) price: Amount,
    pub(crate) size: Amount,
    pub(crate) total: Amount,
    pub(crate) expires_at: Option<Timestamp>,
    /// The quote or thread, as the backend gave it.
    pub(crate) source: Value,
}

/// The quotes on one request.
pub(crate) struct Book {
    /// Every quote, eligible or not.
    pub(crate) seen: usize,
    /// Those that can be accepted as they stand, best first and then oldest first.
    pub(crate) bids: Vec<Bid>,
}

pub(crate) fn not_found(kind: &str, id: &str) -> ToolError {
    ToolError::new(
        ErrorCode::TradeNotFound,
        format!("This account has no {kind} '{}'.", sanitize(id)),
    )
}
