//! The objects of `/v1` and of the paper market.

mod read;
mod views;

use jiff::Timestamp;
pub(crate) use read::{
    book, has_maker_counter, read_rfq, read_swap, rfq, swap, swaps, threads, total_of,
};
use serde_json::{Value, json};
pub(crate) use views::{RfqView, ThreadView};

use super::was_created_near;
use crate::Result;
use crate::api::WriteRequest;
use crate::api::rest::{build_transaction, pages};
use crate::model::fields::Fields;
use crate::model::single;
use crate::model::swap::LegName;
use crate::session::{ReleasedSecret, TradingSession, WriteSession};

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
    let ask = |step, body| build_transaction(session, swap, leg, step, body);
    match build {
        Build::Fund => ask("fund", json!({})).await,
        Build::Claim(secret) => ask("claim", json!({"secret": secret.expose()})).await,
        Build::Refund => ask("refund", json!({})).await,
    }
}

/// What the reply to a write would have been, for when even its repeat is not answered. Only a new
/// request can be found: the single one of the user's that matches.
pub(super) async fn find(
    session: &TradingSession,
    request: &WriteRequest,
    sent_at: Timestamp,
) -> Result<Option<Value>> {
    if request.target != "POST /rfqs" {
        return Ok(None);
    }
    let keys = ["direction", "baseAssetId", "baseAmount", "quoteAssetId"];
    let mut new = Vec::new();
    for rfq in pages(session, "/rfqs/mine", "rfqs", 0).await? {
        if keys.iter().all(|key| rfq[key] == request.body[key])
            && was_created_near(&rfq, sent_at)
            && session.note::<Value>(&format!("rfq:{}", rfq.text("id")?)).await?.is_none()
        {
            new.push(rfq);
        }
    }
    Ok(single(new).map(|rfq| json!({"rfq": rfq})))
}
