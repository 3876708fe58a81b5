//! Listing what each swap needs next.

use hawser_core::{About, Effect, Reach};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{Cursor, DEFAULT_PAGE_SIZE, MAX_ITEM_BYTES, fitting};
use crate::model::quote::LiveQuote;
use crate::session::TradingSession;
use crate::tools::results::SwapView;
use crate::venue::rest::{QuotePaging, live_quotes};
use crate::venue::{Extent, UnreadableSwap};
use crate::{Result, venue};

/// How many finished swaps the first page shows, unless a limit is given.
const RECENT_FINISHED: usize = 3;
const MAX_UNREADABLE: usize = 10;
/// The live quotes that the first page shows.
const QUOTES: QuotePaging = QuotePaging { before: None, limit: 5, depth: 200 };
/// What is left for the swaps, once there is room for those two lists.
const MAX_SWAP_BYTES: usize = MAX_ITEM_BYTES - 8000;

pub(crate) const LIST_SWAPS: About = About {
    name: "list_swaps",
    toolset: "swap",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the user's open swaps, the most urgent first, each with its next action \
                  and deadline, then the latest finished ones and the user's live quotes. Call it \
                  first in a new chat, and after any pause.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListSwaps {
    #[serde(flatten)]
    page: Cursor,
    /// Only the swaps that still need something.
    open: Option<bool>,
}

/// One page of the user's swaps.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SwapPage {
    /// The swaps, the most urgent first. Without a limit, the first page has three finished ones
    /// at most.
    swaps: Vec<SwapView>,
    /// How many still need something, on all pages.
    open: usize,
    /// How many there are, on all pages.
    total: usize,
    /// The cursor of the next page. Null on the last.
    next_cursor: Option<String>,
    /// The time by which the deadlines were judged. RFC 3339.
    #[schemars(with = "String")]
    now: Timestamp,
    /// Up to ten swaps that could not be read. Tell the user: they may have a deadline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<UnreadableSwap>,
    /// On the first page: the user's latest quotes that still stand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    live_quotes: Vec<LiveQuote>,
    /// Says how to list the live quotes, if there may be more.
    #[serde(skip_serializing_if = "Option::is_none")]
    more_quotes: Option<String>,
}

pub(crate) async fn list_swaps(session: TradingSession, input: ListSwaps) -> Result<SwapPage> {
    let skipped = input.page.position(LIST_SWAPS.name)?;
    let only_open = input.open == Some(true);
    let start = skipped.unwrap_or(0);
    let mut size = input.page.limit.unwrap_or(DEFAULT_PAGE_SIZE) as usize;
    let extent = Extent::newest(if only_open { 0 } else { start.saturating_add(size) });
    let mut list = venue::swaps_by_urgency(&session, extent).await?;
    let open = list.swaps.iter().filter(|(_, next)| next.is_open()).count();
    if only_open {
        list.swaps.truncate(open);
        list.unread = 0;
    } else if skipped.is_none() && input.page.limit.is_none() {
        size = size.min(open + RECENT_FINISHED);
    }
    let total = list.swaps.len() + list.unread;
    let page = list.swaps.into_iter().skip(start).take(size);
    let swaps = fitting(page.map(|(swap, next)| SwapView::new(swap, next)), MAX_SWAP_BYTES);
    let end = start.saturating_add(swaps.len());
    list.unreadable.truncate(MAX_UNREADABLE);
    let (live_quotes, more_quotes) = if skipped.is_some() || only_open || session.is_graphql() {
        Default::default()
    } else {
        latest_quotes(&session).await
    };
    Ok(SwapPage {
        swaps,
        open,
        total,
        next_cursor: (end < total).then(|| end.to_string()),
        now: session.now().await?,
        unreadable: list.unreadable,
        live_quotes,
        more_quotes,
    })
}

/// The latest live quotes, and a sentence if there may be others. A failure here must not hide the
/// swaps.
async fn latest_quotes(session: &TradingSession) -> (Vec<LiveQuote>, Option<String>) {
    let advice = "list_my_rfqs with quoted: true lists the user's live quotes.";
    match live_quotes(session, QUOTES).await {
        Ok(page) => {
            let more = page.next.map(|_| format!("There may be more: {advice}"));
            (page.quotes.into_iter().map(|found| found.quote).collect(), more)
        }
        Err(error) => (Vec::new(), Some(format!("The quotes could not be read: {error} {advice}"))),
    }
}
