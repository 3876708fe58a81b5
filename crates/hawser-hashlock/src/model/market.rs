//! Requests and bids in one form, whichever API they came from.

use hawser_core::{Amount, ErrorCode, ToolError};
use jiff::Timestamp;

use super::deal::{Funds, Side, Terms};
use super::status::RfqStatus;
use super::text::sanitize;
use super::thread::Thread;
use crate::Result;

/// A request for quote.
pub(crate) struct Rfq {
    pub(crate) id: String,
    pub(crate) owner: Option<String>,
    pub(crate) side: Side,
    pub(crate) base: Funds,
    pub(crate) quote: Funds,
    pub(crate) size: Amount,
    pub(crate) status: RfqStatus,
    /// Whether it is shared by link only, and so missing from the list of open requests.
    pub(crate) is_private: bool,
    pub(crate) expires_at: Option<Timestamp>,
}

impl Rfq {
    pub(crate) fn is_open(&self, now: Timestamp) -> bool {
        self.status.is_open() && self.expires_at.is_none_or(|expiry| now < expiry)
    }

    /// The status at `now`. The venue may be slow to mark an expiry, so the time is checked here.
    pub(crate) fn status_at(&self, now: Timestamp) -> &RfqStatus {
        if self.status.is_open() && !self.is_open(now) { &RfqStatus::Expired } else { &self.status }
    }

    pub(crate) fn check_open(&self, now: Timestamp) -> Result<()> {
        let code = match self.status_at(now) {
            _ if self.is_open(now) => return Ok(()),
            RfqStatus::Expired => ErrorCode::RfqExpired,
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
    /// The expiry as the venue spells it, where the bid has one of its own.
    pub(crate) expiry_text: Option<String>,
    pub(crate) created_at: Option<Timestamp>,
    /// Whether the maker is bound, so that accepting the bid makes a swap at once.
    pub(crate) is_firm: bool,
    /// The negotiation that it stands in. `None` on GraphQL.
    pub(crate) thread: Option<Thread>,
}

impl Bid {
    /// Whether the taker has accepted it, and the maker has yet to.
    pub(crate) fn awaits_maker(&self) -> bool {
        self.thread.as_ref().is_some_and(|it| it.has_taker_accepted && !it.has_maker_accepted)
    }
}

/// The quotes on one request.
pub(crate) struct Book {
    /// Every quote, eligible or not.
    pub(crate) seen: usize,
    /// Those that can be accepted as they stand: firm first, then best, then oldest.
    pub(crate) bids: Vec<Bid>,
    /// Every thread that the user can see, open or not. GraphQL has none.
    pub(crate) threads: Vec<Thread>,
}

pub(crate) fn not_found(kind: &str, id: &str) -> ToolError {
    ToolError::new(
        ErrorCode::TradeNotFound,
        format!("This account has no {kind} '{}'.", sanitize(id)),
    )
}
