//! The user's quotes that stand now: those of the local log whose thread the venue shows as open.

use std::collections::HashMap;

use hawser_core::ErrorCode;
use serde_json::Value;

use super::read::{read_rfq, read_thread, threads};
use super::views::{RfqView, ThreadView};
use crate::Result;
use crate::api::rest::assets::assets;
use crate::api::rest::{Pages, get_one, user_id};
use crate::model::fields::Fields;
use crate::model::market::Rfq;
use crate::model::quote::LiveQuote;
use crate::model::thread::{Party, Thread};
use crate::session::{QuotedRequest, TradingSession};

/// With more logged requests than this, the list of open ones is the cheaper way to tell which
/// have closed.
const MAX_SINGLE_READS: usize = 3;
/// How far that list is read.
const MAX_LISTED: usize = 999;
/// How many logged requests one page may find closed by reading them singly.
const MAX_MISSES: usize = 10;

/// Which quotes to list.
pub(crate) struct QuotePaging {
    /// Only those that were logged before the entry with this number.
    pub(crate) before: Option<usize>,
    pub(crate) limit: usize,
    /// How many entries of the log to go through.
    pub(crate) depth: usize,
}

/// A live quote, with its request and thread as the tools show them.
pub(crate) struct FoundQuote {
    pub(crate) quote: LiveQuote,
    pub(crate) rfq: RfqView,
    pub(crate) thread: ThreadView,
}

#[derive(Default)]
pub(crate) struct QuotePage {
    pub(crate) quotes: Vec<FoundQuote>,
    /// The `before` of the next page, if there may be more.
    pub(crate) next: Option<usize>,
}

/// One page of live quotes, the newest first.
pub(crate) async fn live_quotes(
    session: &TradingSession,
    paging: QuotePaging,
) -> Result<QuotePage> {
    let mut logged = session.quoted_requests(paging.depth).await?;
    logged.retain(|entry| paging.before.is_none_or(|before| entry.number < before));
    let mut open = HashMap::new();
    if logged.len() > MAX_SINGLE_READS {
        let mut pages = Pages::new(session, "/rfqs", "rfqs");
        let listed = pages.read_more_than(MAX_LISTED).await?;
        open.extend(
            listed.into_iter().filter_map(|it| Some((it.optional_text("id")?.to_owned(), it))),
        );
        if !pages.has_more() {
            logged.retain(|entry| entry.is_private || open.contains_key(&entry.rfq_id));
        }
    }
    let mut page = QuotePage::default();
    let mut misses = 0;
    for entry in &logged {
        if page.quotes.len() >= paging.limit || misses >= MAX_MISSES {
            page.next = Some(entry.number + 1);
            break;
        }
        match find(session, entry, open.remove(&entry.rfq_id)).await? {
            Some(quote) => page.quotes.push(quote),
            None => misses += 1,
        }
    }
    Ok(page)
}

/// The user's open thread on a logged request. `listed` is the request, if it has been read.
async fn find(
    session: &TradingSession,
    entry: &QuotedRequest,
    listed: Option<Value>,
) -> Result<Option<FoundQuote>> {
    let source = match listed {
        Some(source) => source,
        None => match get_one(session, "rfq", &entry.rfq_id).await {
            Err(error) if error.code == ErrorCode::TradeNotFound => return Ok(None),
            found => found?["rfq"].clone(),
        },
    };
    let assets = assets(session).await?;
    let rfq = read_rfq(&assets, &source)?;
    if !rfq.is_open(session.now().await?) {
        return Ok(None);
    }
    let me = user_id(session).await?;
    for thread_source in threads(session, &rfq).await? {
        if let Some(quote) = own_quote(&rfq, &read_thread(&rfq, &thread_source, &me)?) {
            return Ok(Some(FoundQuote {
                quote,
                rfq: RfqView::new(&assets, &source)?,
                thread: ThreadView::new(&rfq, &thread_source),
            }));
        }
    }
    Ok(None)
}

fn own_quote(rfq: &Rfq, thread: &Thread) -> Option<LiveQuote> {
    (thread.user == Party::Maker).then(|| LiveQuote::new(rfq, thread)).flatten()
}
