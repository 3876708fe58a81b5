//! The paper market: a simulation that answers as `/v1` does, so that a paper swap runs the same
//! code and meets the same checks as a real one.

mod assets;
mod ledger;
mod market;
mod routes;
mod traders;

use std::path::Path;

pub(crate) use assets::reference_prices;
use jiff::Timestamp;
pub use market::Market;

use crate::{Result, files};

/// Loads the market that is kept in `folder`, sets its clock from `real_time`, runs `work` on it
/// and saves it.
pub(crate) async fn update<T: Send + 'static>(
    folder: &Path,
    real_time: Timestamp,
    work: impl FnOnce(&mut Market) -> T + Send + 'static,
) -> Result<T> {
    files::update(folder.join("market.json"), move |market: &mut Option<Market>| {
        let market = market.get_or_insert_default();
        market.set_time(real_time);
        Ok(work(market))
    })
    .await
}
