//! Listing the user's trades.

use hawser_core::{About, Effect, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{MAX_ITEM_BYTES, Paging, fitting};
use crate::model::status::TradeStatus;
use crate::model::trade::Trade;
use crate::session::TradingSession;
use crate::tools::results::VenueObject;
use crate::venue::{Extent, UnreadableSwap};
use crate::{Result, venue};

/// The most requests that one page spends on finding its trades' base tokens.
const MAX_SIDE_READS: usize = 10;
const MAX_UNREADABLE: usize = 5;

pub(crate) const LIST_MY_TRADES: About = About {
    name: "list_my_trades",
    toolset: "swap",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the user's trades with their side, amounts, price and status. For totals \
                  or CSV, the user runs `hawser trades`.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListMyTrades {
    /// Only trades in this state.
    status: Option<TradeStatus>,
    #[serde(flatten)]
    paging: Paging,
}

/// One page of the user's trades.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Trades {
    /// On GraphQL: the venue's own page, passed on as it is, with trades and total. A trade's side
    /// there is its initiator's.
    Graphql(VenueObject),
    /// On /v1 and on paper.
    Rest {
        /// The trades.
        trades: Vec<Trade>,
        /// How many match, on all pages.
        total: usize,
        /// Up to five swaps that could not be read, and are not counted.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unreadable: Vec<UnreadableSwap>,
        /// Says what was left out to keep the page short.
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
}

pub(crate) async fn list_my_trades(session: TradingSession, input: ListMyTrades) -> Result<Trades> {
    let ListMyTrades { status, paging } = input;
    if session.is_graphql() {
        if status == Some(TradeStatus::Refunding) {
            return Err(ToolError::validation("The GraphQL API has no status REFUNDING."));
        }
        let page = venue::graphql::trade_page(&session, status, paging.number(), paging.size());
        return Ok(Trades::Graphql(page.await?.into()));
    }
    let extent = if status.is_some() { Extent::ALL } else { Extent::newest(paging.end()) };
    let mut list = venue::swaps(&session, extent).await?;
    list.swaps.retain(|swap| status.as_ref().is_none_or(|status| *status == swap.status));
    let total = list.swaps.len() + list.unread;
    let mut swaps: Vec<_> = paging.select(list.swaps).collect();
    venue::add_taker_sides(&session, &mut swaps, MAX_SIDE_READS).await?;
    let mut trades = fitting(swaps.iter().map(Trade::of), MAX_ITEM_BYTES);
    let mut note = None;
    if trades.len() < swaps.len() {
        note = Some(format!(
            "Chains, fees and transactions are left out of so long a page. A pageSize of {} has \
             them.",
            trades.len()
        ));
        trades = swaps.iter().map(|swap| Trade { settlement: None, ..Trade::of(swap) }).collect();
    }
    list.unreadable.truncate(MAX_UNREADABLE);
    Ok(Trades::Rest { trades, total, unreadable: list.unreadable, note })
}
