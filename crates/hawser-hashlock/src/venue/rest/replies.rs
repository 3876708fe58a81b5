//! The replies of `/v1` to the writes that open, quote and accept.

use serde_json::Value;

use super::views::RfqView;
use crate::Result;
use crate::api::rest::assets::assets;
use crate::model::fields::Fields;
use crate::session::TradingSession;
use crate::venue::{Acceptance, Reply};

fn owned(object: &Value, key: &str) -> Option<String> {
    object.optional_text(key).map(str::to_owned)
}

/// The request that a write opened.
pub(crate) async fn opened_rfq(session: &TradingSession, reply: &Reply) -> Result<RfqView> {
    RfqView::new(&assets(session).await?, &reply.body["rfq"])
}

pub(super) fn acceptance(reply: &Reply) -> Acceptance {
    let swap = &reply.body["swap"];
    let trade_id = owned(swap, "id");
    Acceptance {
        status: if trade_id.is_some() { "ACCEPTED" } else { "PENDING" }.to_owned(),
        trade_id,
        deal_url: owned(swap, "dealUrl"),
        hashlock: owned(swap, "hashlock"),
    }
}

/// The quote that a write made, and its thread. Times are as the venue spells them.
pub(crate) struct PlacedQuote {
    pub(crate) id: String,
    pub(crate) maker_id: Option<String>,
    /// Whether the taker has accepted it already.
    pub(crate) is_accepted: bool,
    /// Whether it binds the user as it stands. An initiator's does not, until it is accepted.
    pub(crate) is_binding: bool,
    pub(crate) created_at: Option<String>,
    pub(crate) expires_at: Option<String>,
    pub(crate) thread_id: String,
    pub(crate) deal_url: Option<String>,
}

impl PlacedQuote {
    pub(crate) fn of(reply: &Reply) -> Result<Self> {
        let quote = &reply.body["quote"];
        let thread = &reply.body["thread"];
        Ok(Self {
            id: quote.text("id")?.to_owned(),
            maker_id: owned(quote, "makerId"),
            is_accepted: quote["status"] == "accepted",
            is_binding: thread["makerAccepted"] != false,
            created_at: owned(quote, "createdAt"),
            expires_at: owned(quote, "expiresAt"),
            thread_id: thread.text("id")?.to_owned(),
            deal_url: owned(thread, "dealUrl"),
        })
    }
}
