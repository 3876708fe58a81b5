//! Trading on Hashlock Markets by sealed request for quote, settled by HTLC.
//!
//! One set of tools serves three venues: the GraphQL API, the REST API `/v1`, and a paper market
//! that answers as `/v1` does. Amounts are human decimals everywhere but on the wire. Nothing here
//! holds a wallet key or signs.
//!
//! This crate is internal to Hawser and has no stable API.

mod chain;
mod deal;
mod desk;
mod fields;
mod files;
mod graphql;
mod hash;
mod market;
mod money;
mod next;
mod paper;
mod recall;
mod rest;
mod safety;
mod settings;
mod swap;
mod tools;
mod vault;
mod write;

use std::path::Path;

pub use chain::Network;
use hawser_core::guard::Guard;
use hawser_core::http::Http;
use hawser_core::{Call, Service, ToolError};
pub use next::{Action, OpenSwap};
pub use paper::Market as PaperMarket;
pub use settings::{Config, Settings, VARIABLES, Venue};

type Result<T, E = ToolError> = std::result::Result<T, E>;

/// The tools of the venue that `settings` choose. Nothing is opened before the first call.
/// Secrets and the paper market are kept under `home`.
pub fn service(settings: Settings, home: &Path, guard: Guard, http: Http) -> Service {
    tools::service(desk::Desk::new(settings, home, guard, http))
}

/// Every swap of the caller's that still needs something, the most urgent first.
pub async fn open_swaps(
    settings: Settings,
    home: &Path,
    guard: Guard,
    http: Http,
    call: Call,
) -> Result<Vec<OpenSwap>> {
    let desk = desk::Desk::new(settings, home, guard, http).serving(call);
    let swaps = desk.swaps_by_urgency().await?;
    Ok(swaps
        .into_iter()
        .filter_map(|(swap, next)| OpenSwap::of(&swap, next, desk.venue()))
        .collect())
}
