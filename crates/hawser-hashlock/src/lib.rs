//! Trading on Hashlock Markets by sealed request for quote, settled by HTLC.
//!
//! One set of tools serves three venues: the GraphQL API, the REST API `/v1`, and a paper market
//! that answers as `/v1` does. Amounts are human decimals everywhere but on the wire. Nothing here
//! holds a wallet key or signs.
//!
//! Each folder imports only from those below it:
//!
//! | Folder | Job |
//! |---|---|
//! | `tools` | The tools, with their inputs and results |
//! | `write` | Takes a planned write through the guard |
//! | `venue` | Converts each API's objects to the model, and finds writes whose reply was lost |
//! | `session` | One call's access to the journal's notes and to the swap secrets |
//! | `api` | Requests, retries and errors of the two APIs |
//! | `paper` | The simulated market |
//! | `escrow` | Builds and checks what a wallet signs, with no I/O |
//! | `model` | Deals, swaps and the safety rules, with no I/O |
//!
//! This crate is internal to Hawser and has no stable API.

mod api;
mod escrow;
mod files;
mod model;
mod paper;
mod session;
mod settings;
mod tools;
mod venue;
mod write;

use std::path::Path;

use hawser_core::guard::Guard;
use hawser_core::http::Http;
use hawser_core::{Call, Service, ToolError};
pub use model::VenueKind;
pub use model::chain::Network;
pub use model::next_step::{Action, OpenSwap};
pub use paper::Market as PaperMarket;
use session::Account;
pub use settings::{Config, Settings, VARIABLES};

type Result<T, E = ToolError> = std::result::Result<T, E>;

/// The tools of the venue that `settings` choose. Nothing is opened before the first call.
/// Secrets and the paper market are kept under `home`.
pub fn service(settings: Settings, home: &Path, guard: Guard, http: Http) -> Service {
    tools::service(Account::new(settings, home, guard, http))
}

/// Every swap of the caller's that still needs something, the most urgent first.
pub async fn open_swaps(
    settings: Settings,
    home: &Path,
    guard: Guard,
    http: Http,
    call: Call,
) -> Result<Vec<OpenSwap>> {
    let session = Account::new(settings, home, guard, http).read_session(call);
    let swaps = venue::swaps_by_urgency(&session).await?;
    Ok(swaps
        .into_iter()
        .filter_map(|(swap, next)| OpenSwap::of(&swap, next, session.venue()))
        .collect())
}
