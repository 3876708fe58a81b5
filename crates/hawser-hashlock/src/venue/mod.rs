//! The [`Venue`] interface: requests, bids, swaps and writes in the model's form.
//!
//! It has two implementations, one for each API. The paper market is a transport under the REST
//! one. What only one API has, such as threads, is in that API's module.

pub(crate) mod graphql;
mod remembered;
mod reply;
pub(crate) mod rest;
mod swap_list;

use async_trait::async_trait;
use hawser_core::ToolError;
use hawser_core::guard::Attempt;
use jiff::SignedDuration;
use remembered::with_remembered;
pub(crate) use reply::{Acceptance, Reply};
use serde::de::IgnoredAny;
pub(crate) use swap_list::{Extent, SwapList, UnreadableSwap};

use crate::Result;
use crate::model::chain::Chain;
use crate::model::deal::{Funds, Side};
use crate::model::market::{Book, Rfq};
use crate::model::next_step::NextStep;
use crate::model::swap::Swap;
use crate::model::write::Write;
use crate::session::{TradingSession, WriteSession};

/// How much earlier than its write an object may be dated, since two clocks never quite agree.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(30);

/// What every API can do.
#[async_trait]
trait Venue: Sync {
    /// Finds a token as a person names it.
    async fn resolve(
        &self,
        session: &TradingSession,
        token: &str,
        chain: Option<Chain>,
    ) -> Result<Funds>;

    async fn rfq(&self, session: &TradingSession, id: &str) -> Result<Rfq>;

    /// The quotes on a request, in any order.
    async fn book(&self, session: &TradingSession, rfq: &Rfq) -> Result<Book>;

    async fn swap(&self, session: &TradingSession, id: &str) -> Result<Swap>;

    /// The user's swaps.
    async fn swaps(&self, session: &TradingSession, extent: Extent) -> Result<SwapList>;

    /// Fills in `history.taker_side` where it is missing, with no more than `max_reads` requests.
    async fn add_taker_sides(
        &self,
        session: &TradingSession,
        swaps: &mut [Swap],
        max_reads: usize,
    ) -> Result<()>;

    /// Those of `requests` on which the user's deal is shown to cost nothing any more.
    async fn lapsed(&self, session: &TradingSession, requests: &[String]) -> Result<Vec<String>>;

    /// Reads the reply to the acceptance of a bid.
    fn acceptance(&self, reply: &Reply) -> Result<Acceptance>;

    /// Sends a write so that it takes effect at most once. The error is `OutcomeUnknown` unless the
    /// write is known not to be in effect.
    async fn send(&self, session: &WriteSession, attempt: &Attempt, write: &Write)
    -> Result<Reply>;
}

fn of(session: &TradingSession) -> &'static dyn Venue {
    if session.is_graphql() { &graphql::Graphql } else { &rest::Rest }
}

/// Finds a token as a person names it.
pub(crate) async fn resolve(
    session: &TradingSession,
    token: &str,
    chain: Option<Chain>,
) -> Result<Funds> {
    of(session).resolve(session, token, chain).await
}

pub(crate) async fn rfq(session: &TradingSession, id: &str) -> Result<Rfq> {
    of(session).rfq(session, id).await
}

/// The quotes on a request, with the bids that can be accepted now, best first. A bid that does
/// not bind its maker comes after all that do, whatever its price.
pub(crate) async fn book(session: &TradingSession, rfq: &Rfq) -> Result<Book> {
    let mut book = of(session).book(session, rfq).await?;
    let now = session.now().await?;
    // A bid for another size is another deal, whether smaller or larger.
    book.bids.retain(|bid| {
        bid.size.value() == rfq.size.value() && bid.expires_at.is_none_or(|expiry| now < expiry)
    });
    book.bids.sort_by_key(|bid| {
        let cost = if rfq.side == Side::Sell { -bid.total.value() } else { bid.total.value() };
        (!bid.is_firm, cost, bid.created_at)
    });
    Ok(book)
}

pub(crate) async fn swap(session: &TradingSession, id: &str) -> Result<Swap> {
    of(session).swap(session, id).await
}

pub(crate) async fn swaps(session: &TradingSession, extent: Extent) -> Result<SwapList> {
    of(session).swaps(session, extent).await
}

/// Finds which token of each swap is the base, as far as `max_reads` requests allow.
pub(crate) async fn add_taker_sides(
    session: &TradingSession,
    swaps: &mut [Swap],
    max_reads: usize,
) -> Result<()> {
    of(session).add_taker_sides(session, swaps, max_reads).await
}

/// The swaps with their next steps: the open ones first, by deadline.
pub(crate) async fn swaps_by_urgency(
    session: &TradingSession,
    extent: Extent,
) -> Result<SwapList<(Swap, NextStep)>> {
    let SwapList { swaps, unreadable, unread } =
        Box::pin(with_remembered(session, swaps(session, extent).await)).await?;
    let now = session.now().await?;
    let with_next_step = |swap: Swap| {
        let next = swap.next_step(now);
        (swap, next)
    };
    let mut swaps: Vec<_> = swaps.into_iter().map(with_next_step).collect();
    swaps.sort_by_key(|(_, next)| (!next.is_open(), next.deadline));
    Ok(SwapList { swaps, unreadable, unread })
}

/// Those of `requests` on which the venue shows that the user's deal can no longer cost anything.
/// On `/v1` only so many are read singly, so put the oldest first.
pub(crate) async fn lapsed(session: &TradingSession, requests: &[String]) -> Result<Vec<String>> {
    of(session).lapsed(session, requests).await
}

/// Sends a write. If its outcome is in doubt, reads the venue to find out.
pub(crate) async fn send(
    session: &WriteSession,
    attempt: &Attempt,
    write: &Write,
) -> Result<Reply> {
    of(session).send(session, attempt, write).await
}

/// Reads the reply to the acceptance of a bid.
pub(crate) fn acceptance(session: &TradingSession, reply: &Reply) -> Result<Acceptance> {
    of(session).acceptance(reply)
}

/// Notes that this write made the `kind` of object called `id`, so that no other write whose reply
/// is lost takes the object for its own. It comes before any other note on the object.
pub(crate) async fn note_made(
    session: &WriteSession,
    attempt: &Attempt,
    kind: &str,
    id: &str,
) -> Result<()> {
    session.set_note(format!("made-by:{kind}:{id}"), attempt.id()).await
}

/// Whether a write other than this one is known to have made the object. The first releases noted
/// the object alone.
async fn is_another_writes(
    session: &TradingSession,
    attempt: &Attempt,
    kind: &str,
    id: &str,
) -> Result<bool> {
    Ok(match session.note::<String>(&format!("made-by:{kind}:{id}")).await? {
        Some(write) => write != attempt.id(),
        None => session.note::<IgnoredAny>(&format!("{kind}:{id}")).await?.is_some(),
    })
}

/// The error for a kind of write that the account's API lacks. No listed tool asks for one.
fn unsupported() -> ToolError {
    ToolError::internal("This venue has no such operation.")
}
