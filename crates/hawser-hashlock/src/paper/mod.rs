//! The paper market: a simulation that answers as `/v1` does, so that a rehearsal takes the very
//! path, and meets the very checks, of a real swap.

mod assets;
mod ledger;
mod market;
mod routes;
mod traders;

pub(crate) use assets::reference_prices;
use hawser_core::http::{Response, StatusCode};
pub use market::Market;
pub(crate) use routes::receipt;
use serde_json::Value;

use crate::desk::Desk;
use crate::{Result, files};

/// Runs `work` on the caller's market, which is kept in a file and brought up to the time.
pub(crate) async fn with<T: Send + 'static>(
    desk: &Desk,
    work: impl FnOnce(&mut Market) -> Result<T> + Send + 'static,
) -> Result<T> {
    let now = desk.guard.journal().now();
    files::update(desk.folder().join("market.json"), move |market: &mut Option<Market>| {
        let market = market.get_or_insert_default();
        market.set_time(now);
        work(market)
    })
    .await
}

/// `target` is a method and a path, and `key` an idempotency key.
pub(crate) async fn exchange(
    desk: &Desk,
    target: &str,
    body: Value,
    key: Option<String>,
) -> Result<Response> {
    let target = target.to_owned();
    let (status, reply) = with(desk, move |market| Ok(market.serve(&target, &body, key))).await?;
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    Ok(Response { status, headers: Default::default(), body: reply.to_string().into_bytes() })
}
