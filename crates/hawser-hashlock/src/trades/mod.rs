//! The record of trades that `hawser trades` prints.

mod csv;
mod totals;

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use totals::TokenTotal;

use crate::model::text::format_time;
use crate::model::trade::Trade;
use crate::session::TradingSession;
use crate::venue::{self, Extent, UnreadableSwap};
use crate::{Result, VenueKind};

/// The times between which a trade must have been agreed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    /// The first moment that counts.
    pub since: Option<Timestamp>,
    /// The first moment that no longer counts.
    pub until: Option<Timestamp>,
}

impl Period {
    /// A trade without a date is in every period, so that no export drops it in silence.
    fn holds(self, time: Option<Timestamp>) -> bool {
        time.is_none_or(|time| {
            self.since.is_none_or(|since| since <= time)
                && self.until.is_none_or(|until| time < until)
        })
    }
}

/// The user's trades of a period, oldest first, and what they moved of each token.
#[derive(Debug, Serialize)]
pub struct TradeReport {
    venue: VenueKind,
    trades: Vec<Trade>,
    totals: Vec<TokenTotal>,
    /// What is missing from the trades or the totals.
    problems: Vec<String>,
}

impl TradeReport {
    pub(crate) async fn read(session: &TradingSession, period: Period) -> Result<Self> {
        session.wait_for_rate_limit();
        let extent = period.since.map_or(Extent::ALL, Extent::since);
        let list = venue::swaps(session, extent).await?;
        let mut problems: Vec<_> = list.unreadable.iter().map(describe_unreadable).collect();
        let mut swaps = list.swaps;
        swaps.retain(|swap| period.holds(swap.history.created_at));
        for swap in swaps.iter().filter(|swap| swap.is_initiator.is_none()) {
            problems.push(format!("{} is left out: it is not known which side is yours.", swap.id));
        }
        swaps.retain(|swap| swap.is_initiator.is_some());
        swaps.reverse();
        swaps.sort_by_key(|swap| swap.history.created_at);
        venue::add_taker_sides(session, &mut swaps, usize::MAX).await?;
        Ok(Self {
            venue: session.venue(),
            trades: swaps.iter().map(Trade::of).collect(),
            totals: totals::by_token(&swaps, &mut problems),
            problems,
        })
    }

    /// Why the report is incomplete, in a sentence for each cause.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The trades as CSV, with a header row.
    pub fn to_csv(&self) -> Result<String> {
        csv::write(&self.trades)
    }
}

fn describe_unreadable(swap: &UnreadableSwap) -> String {
    match &swap.id {
        Some(id) => format!("{id} is left out: {}", swap.cause),
        None => swap.cause.clone(),
    }
}

/// The report for a person to read.
impl fmt::Display for TradeReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.venue == VenueKind::Paper {
            writeln!(formatter, "On paper: no funds moved.\n")?;
        }
        if self.trades.is_empty() {
            return writeln!(formatter, "There is no trade.");
        }
        self.trades.iter().try_for_each(|trade| write_trade(formatter, trade))?;
        if !self.totals.is_empty() {
            writeln!(formatter, "\nTotals of what has moved, without network fees:")?;
        }
        self.totals.iter().try_for_each(|total| writeln!(formatter, "  {total}"))
    }
}

fn write_trade(formatter: &mut fmt::Formatter<'_>, trade: &Trade) -> fmt::Result {
    let Trade { id, side, role, status, base_token, quote_token, .. } = trade;
    let [size, total, price] = [&trade.base_amount, &trade.quote_amount, &trade.price]
        .map(|amount| amount.as_ref().map_or("?".to_owned(), ToString::to_string));
    let agreed = trade.created_at.map_or("no date".to_owned(), format_time);
    writeln!(
        formatter,
        "{agreed}  {status}  {side} {size} {base_token} at {price} for {total} {quote_token}, as \
         {role}"
    )?;
    let Some(settlement) = &trade.settlement else { return Ok(()) };
    let chains = settlement.base_chain.as_ref().zip(settlement.quote_chain.as_ref());
    let fee = settlement.fee.as_ref().zip(settlement.fee_token.as_ref());
    let details = [
        ("id", Some(id.clone())),
        ("chains", chains.map(|(base, quote)| format!("{base}, {quote}"))),
        ("fee", fee.map(|(fee, token)| format!("{fee} {token}"))),
        ("funded", settlement.fund_tx.clone()),
        ("claimed", settlement.claim_tx.clone()),
        ("refunded", settlement.refund_tx.clone()),
        ("settled", settlement.settled_at.map(format_time)),
    ];
    let mut known = details.into_iter().filter_map(|(label, text)| Some((label, text?)));
    known.try_for_each(|(label, text)| writeln!(formatter, "  {label:9}{text}"))
}
