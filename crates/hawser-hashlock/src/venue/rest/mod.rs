//! `/v1`, and the paper market under it, as a [`Venue`].

pub(crate) mod account;
mod encode;
mod history;
mod lapsed;
mod quotes;
mod read;
mod recover;
mod relay;
mod replies;
mod requests;
mod send;
mod sides;
mod swap;
mod threads;
mod views;

use async_trait::async_trait;
#[cfg(test)]
pub(crate) use encode::encode;
use hawser_core::guard::Attempt;
pub(crate) use quotes::{QuotePaging, live_quotes};
pub(crate) use replies::{PlacedQuote, opened_rfq};
pub(crate) use requests::{RfqFilter, RfqOrder, open_requests, own_requests, rfq_view};
use serde_json::{Value, json};
pub(crate) use swap::read_swap;
pub(crate) use threads::{FoundThread, ThreadState, thread, thread_views};
pub(crate) use views::{MessageView, RfqView, ThreadView};

use super::{Acceptance, Extent, Reply, SwapList, Venue};
use crate::Result;
use crate::api::rest::{assets, build_transaction, get, segment};
use crate::escrow::bitcoin::Branch;
use crate::model::chain::Chain;
use crate::model::deal::Funds;
use crate::model::market::{Book, Rfq};
use crate::model::swap::{LegName, Step, Swap};
use crate::model::write::Write;
use crate::session::{ReleasedSecret, TradingSession, WriteSession};

pub(super) struct Rest;

#[async_trait]
impl Venue for Rest {
    async fn resolve(
        &self,
        session: &TradingSession,
        token: &str,
        chain: Option<Chain>,
    ) -> Result<Funds> {
        assets::resolve(session, token, chain).await
    }

    async fn rfq(&self, session: &TradingSession, id: &str) -> Result<Rfq> {
        read::rfq(session, id).await
    }

    async fn book(&self, session: &TradingSession, rfq: &Rfq) -> Result<Book> {
        read::book(session, rfq).await
    }

    async fn swap(&self, session: &TradingSession, id: &str) -> Result<Swap> {
        swap::swap(session, id).await
    }

    async fn swaps(&self, session: &TradingSession, extent: Extent) -> Result<SwapList> {
        history::swaps(session, extent).await
    }

    async fn add_taker_sides(
        &self,
        session: &TradingSession,
        swaps: &mut [Swap],
        max_reads: usize,
    ) -> Result<()> {
        sides::add_taker_sides(session, swaps, max_reads).await
    }

    fn acceptance(&self, reply: &Reply) -> Result<Acceptance> {
        Ok(replies::acceptance(reply))
    }

    async fn lapsed(&self, session: &TradingSession, requests: &[String]) -> Result<Vec<String>> {
        lapsed::lapsed(session, requests).await
    }

    async fn send(
        &self,
        session: &WriteSession,
        attempt: &Attempt,
        write: &Write,
    ) -> Result<Reply> {
        let outcome = send::send(session, attempt, write).await;
        match write {
            Write::Broadcast { family, signed } => {
                Box::pin(relay::relay(session, *family, signed, outcome)).await
            }
            _ => outcome,
        }
    }
}

/// A transaction that the venue can build for a leg.
pub(crate) enum Build<'a> {
    Fund,
    /// Asking for a claim sends the secret to the venue, even if it is refused.
    Claim(&'a ReleasedSecret),
    Refund,
}

/// What a wallet must sign, as the venue gives it.
pub(crate) async fn signing_material(
    session: &WriteSession,
    swap: &str,
    leg: LegName,
    build: Build<'_>,
) -> Result<Value> {
    if !matches!(build, Build::Fund) {
        session.use_reserved_requests();
    }
    let ask = |step, body| build_transaction(session, swap, leg, step, body);
    match build {
        Build::Fund => ask(Step::Fund, json!({})).await,
        Build::Claim(secret) => ask(Step::Claim, json!({"secret": secret.expose()})).await,
        Build::Refund => ask(Step::Refund, json!({})).await,
    }
}

/// The venue's spends of a Bitcoin leg for signing in advance, as it gives them.
pub(crate) async fn spends_to_presign(
    session: &WriteSession,
    swap: &str,
    leg: LegName,
    branch: Branch,
) -> Result<Value> {
    let path = format!("/swaps/{}/legs/{leg}/presign", segment(swap)?);
    get(session, &path, json!({"kind": branch.step()})).await
}
