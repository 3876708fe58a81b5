//! The GraphQL API as a [`Venue`].

mod encode;
mod lists;
mod read;
mod recover;

use async_trait::async_trait;
pub(crate) use encode::encode;
use hawser_core::ErrorCode;
use hawser_core::guard::Attempt;
pub(crate) use lists::{open_requests, trade_page};
pub(crate) use read::{leg_statuses, legs, quoted_key};

use super::{Acceptance, Extent, Reply, SwapList, Venue};
use crate::model::chain::Chain;
use crate::model::deal::Funds;
use crate::model::fields::Fields;
use crate::model::market::{Book, Rfq};
use crate::model::status::RfqStatus;
use crate::model::swap::Swap;
use crate::model::write::Write;
use crate::session::{TradingSession, WriteSession};
use crate::{Result, api};

pub(super) struct Graphql;

#[async_trait]
impl Venue for Graphql {
    async fn resolve(
        &self,
        _: &TradingSession,
        token: &str,
        chain: Option<Chain>,
    ) -> Result<Funds> {
        read::resolve(token, chain)
    }

    async fn rfq(&self, session: &TradingSession, id: &str) -> Result<Rfq> {
        read::rfq(session, id).await
    }

    async fn book(&self, session: &TradingSession, rfq: &Rfq) -> Result<Book> {
        read::book(session, rfq).await
    }

    async fn swap(&self, session: &TradingSession, id: &str) -> Result<Swap> {
        read::swap(session, id).await
    }

    async fn swaps(&self, session: &TradingSession, _: Extent) -> Result<SwapList> {
        read::swaps(session).await
    }

    /// A trade has its side already.
    async fn add_taker_sides(&self, _: &TradingSession, _: &mut [Swap], _: usize) -> Result<()> {
        Ok(())
    }

    async fn lapsed(&self, session: &TradingSession, requests: &[String]) -> Result<Vec<String>> {
        let mut lapsed = Vec::new();
        for request in requests {
            // A request that cannot be read goes on counting.
            let Ok(rfq) = read::rfq(session, request).await else { continue };
            if matches!(rfq.status, RfqStatus::Cancelled | RfqStatus::Expired)
                && read::quotes(session, request).await?.iter().all(|it| it["status"] != "ACCEPTED")
            {
                lapsed.push(request.clone());
            }
        }
        Ok(lapsed)
    }

    fn acceptance(&self, reply: &Reply) -> Result<Acceptance> {
        Ok(Acceptance {
            trade_id: reply.body["trade"].optional_text("id").map(str::to_owned),
            status: reply.body.text("status")?.to_owned(),
            deal_url: None,
            hashlock: None,
        })
    }

    /// The API cannot recognise a repeat, so a mutation is never sent twice.
    async fn send(
        &self,
        session: &WriteSession,
        attempt: &Attempt,
        write: &Write,
    ) -> Result<Reply> {
        let unknown = match api::graphql::mutate(session, attempt, &encode(write)?).await {
            Err(error) if error.code == ErrorCode::OutcomeUnknown => error,
            outcome => return outcome.map(Reply::answered),
        };
        // Finding nothing proves nothing: the request may still be on its way.
        let found = recover::find(session, attempt, write).await;
        found.ok().flatten().map(Reply::recovered).ok_or(unknown)
    }
}
