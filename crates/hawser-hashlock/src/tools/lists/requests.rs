//! Listing the open requests, the user's own, and those on which the user has a quote.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::paging::{Cursor, DEFAULT_PAGE_SIZE, Paging};
use crate::model::chain::Chain;
use crate::model::deal::Side;
use crate::model::quote::LiveQuote;
use crate::session::TradingSession;
use crate::tools::results::VenueObject;
use crate::venue::rest::{self, QuotePaging, RfqFilter, RfqOrder, RfqView, ThreadView};
use crate::{Result, venue};

/// The most live quotes on a page. Each takes a request to read, and over a kilobyte to show.
const MAX_QUOTES: u32 = 20;

pub(crate) const LIST_OPEN_RFQS: About = About {
    name: "list_open_rfqs",
    toolset: "rfq",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the requests that a maker can quote on now.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListOpenRfqs {
    #[serde(flatten)]
    paging: Paging,
    /// Only requests to buy or sell this token: a symbol on any chain, SYMBOL/chain, or an address.
    base_token: Option<Id>,
    /// Only requests priced in this token.
    quote_token: Option<Id>,
    /// Only requests in which the requester does this with the base token.
    side: Option<Side>,
    /// Only requests with either token on this chain.
    chain: Option<Chain>,
    /// Only requests in which both tokens are verified.
    verified: Option<bool>,
    /// The start of either token's symbol, or its whole contract address.
    q: Option<Id>,
    /// Newest first, which is the default, or soonest to expire first.
    sort: Option<RfqOrder>,
}

/// One page of open requests.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[serde(rename_all_fields = "camelCase")]
pub(crate) enum OpenRfqs {
    /// On GraphQL.
    Graphql {
        /// The venue's own requests. Hawser changes only their tokens and amount, in which it
        /// puts `?` for spaces and punctuation.
        rfqs: Vec<VenueObject>,
        /// How many are open.
        total: u64,
        /// The page's number, as the venue gives it.
        #[serde(skip_serializing_if = "Option::is_none")]
        page: Option<Value>,
        /// The page's size, as the venue gives it.
        #[serde(skip_serializing_if = "Option::is_none")]
        page_size: Option<Value>,
    },
    /// On /v1 and on paper.
    Rest {
        /// The requests.
        rfqs: Vec<RfqView>,
        /// How many match. Null while hasMore is true.
        total: Option<usize>,
        /// Whether there is a further page.
        has_more: bool,
        /// The page's number.
        page: u32,
        /// The most that a page holds.
        page_size: u32,
        /// How many requests were left out because they cannot be read.
        #[serde(skip_serializing_if = "Option::is_none")]
        unreadable: Option<usize>,
    },
}

pub(crate) async fn list_open_rfqs(
    session: TradingSession,
    input: ListOpenRfqs,
) -> Result<OpenRfqs> {
    let filter = RfqFilter {
        base_token: input.base_token.as_deref(),
        quote_token: input.quote_token.as_deref(),
        search: input.q.as_deref(),
        side: input.side,
        chain: input.chain,
        only_verified: input.verified == Some(true),
        order: input.sort,
    };
    let paging = &input.paging;
    let list = rest::open_requests(&session, &filter, paging.end()).await?;
    let has_more = list.rfqs.len() > paging.end();
    Ok(OpenRfqs::Rest {
        total: (!has_more).then_some(list.rfqs.len()),
        rfqs: paging.select(list.rfqs).collect(),
        has_more,
        page: paging.number(),
        page_size: paging.size(),
        unreadable: (list.unreadable > 0).then_some(list.unreadable),
    })
}

/// The same tool on GraphQL, which has no filters.
pub(crate) async fn list_open_rfqs_on_graphql(
    session: TradingSession,
    paging: Paging,
) -> Result<OpenRfqs> {
    let found = venue::graphql::open_requests(&session, paging.number(), paging.size()).await?;
    Ok(OpenRfqs::Graphql {
        rfqs: found.rfqs.into_iter().map(VenueObject::from).collect(),
        total: found.total,
        page: found.page,
        page_size: found.page_size,
    })
}

pub(crate) const LIST_MY_RFQS: About = About {
    name: "list_my_rfqs",
    toolset: "negotiate",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the user's own requests, open or not. With quoted, lists the user's live \
                  quotes on other people's requests.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListMyRfqs {
    #[serde(flatten)]
    page: Cursor,
    /// List the open requests on which a quote made through Hawser stands, up to 20 to a page.
    quoted: Option<bool>,
}

/// One page of requests.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RfqPage {
    /// The requests.
    rfqs: Vec<ListedRfq>,
    /// The cursor of the next page. Null on the last.
    next_cursor: Option<String>,
    /// How many requests were left out because they cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct ListedRfq {
    #[serde(flatten)]
    rfq: RfqView,
    /// With quoted: the user's quote.
    #[serde(skip_serializing_if = "Option::is_none")]
    quote: Option<LiveQuote>,
    /// With quoted: the user's thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<ThreadView>,
}

pub(crate) async fn list_my_rfqs(session: TradingSession, input: ListMyRfqs) -> Result<RfqPage> {
    let page = &input.page;
    if input.quoted == Some(true) {
        return list_quoted(&session, page).await;
    }
    let (list, next_cursor) =
        rest::own_requests(&session, page.limit, page.cursor.as_deref()).await?;
    let listed = |rfq| ListedRfq { rfq, quote: None, thread: None };
    Ok(RfqPage {
        rfqs: list.rfqs.into_iter().map(listed).collect(),
        next_cursor,
        unreadable: (list.unreadable > 0).then_some(list.unreadable),
    })
}

async fn list_quoted(session: &TradingSession, page: &Cursor) -> Result<RfqPage> {
    let paging = QuotePaging {
        before: page.position(LIST_MY_RFQS.name)?,
        limit: page.limit.unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_QUOTES) as usize,
        depth: usize::MAX,
    };
    let found = rest::live_quotes(session, paging).await?;
    let listed = found.quotes.into_iter().map(|found| ListedRfq {
        rfq: found.rfq,
        quote: Some(found.quote),
        thread: Some(found.thread),
    });
    Ok(RfqPage {
        rfqs: listed.collect(),
        next_cursor: found.next.map(|number| number.to_string()),
        unreadable: None,
    })
}
