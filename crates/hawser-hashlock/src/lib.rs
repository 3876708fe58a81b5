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
//! | `overview` | What a person is shown of the open swaps, and of what has been verified |
//! | `watch` | The watcher, which calls the tools unattended |
//! | `tools` | The tools, with their inputs and results |
//! | `trades` | The record of trades, its totals and its CSV |
//! | `approval` | What a person is asked and has approved, and what counts against their limits |
//! | `write` | Takes a planned write through the guard |
//! | `venue` | The `Venue` interface: each API's objects and writes in the model's types |
//! | `session` | One call's access to the journal's notes and to the swap secrets |
//! | `api` | Requests, retries and errors of the two APIs |
//! | `paper` | The simulated market |
//! | `reader` | Reads escrows from the user's own chain endpoints |
//! | `escrow` | Builds and checks what a wallet signs, with no I/O |
//! | `model` | Deals, swaps and the safety rules, with no I/O |
//!
//! This crate is internal to Hawser and has no stable API.

mod api;
mod approval;
mod escrow;
mod files;
mod model;
mod overview;
mod paper;
mod reader;
mod session;
mod settings;
mod tools;
mod trades;
mod venue;
mod watch;
mod write;

use std::path::Path;

use hawser_core::guard::Guard;
use hawser_core::http::Http;
use hawser_core::{Call, Service, ToolError, suggest};
pub use model::VenueKind;
use model::chain::Chain;
pub use model::chain::Network;
pub use model::next_step::{Action, OpenSwap};
pub use model::quote::LiveQuote;
pub use overview::{OpenSwaps, Overview, Quotes};
pub use paper::Market as PaperMarket;
use session::Account;
pub use settings::{Config, ConfigFault, Settings, VARIABLES};
pub use trades::{Period, TradeReport};
use venue::Extent;
use venue::rest::QuotePaging;
pub use watch::{Event, EventKind, Pass, Watcher, WatcherStatus};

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
    let list = venue::swaps_by_urgency(&session, Extent::default()).await?;
    let venue = session.venue();
    let readable =
        list.swaps.into_iter().filter_map(|(swap, next)| OpenSwap::of(&swap, next, venue));
    Ok(readable.chain(list.unreadable.into_iter().map(|swap| swap.into_open_swap(venue))).collect())
}

/// The caller's quotes that stand now, the newest first. GraphQL has no way to list them.
pub async fn live_quotes(
    settings: Settings,
    home: &Path,
    guard: Guard,
    http: Http,
    call: Call,
) -> Result<Vec<LiveQuote>> {
    let session = Account::new(settings, home, guard, http).read_session(call);
    session.wait_for_rate_limit();
    let mut quotes = Vec::new();
    let mut before = None;
    while !session.is_graphql() {
        let paging = QuotePaging { before, limit: usize::MAX, depth: usize::MAX };
        let page = venue::rest::live_quotes(&session, paging).await?;
        quotes.extend(page.quotes.into_iter().map(|found| found.quote));
        before = page.next;
        if before.is_none() {
            break;
        }
    }
    Ok(quotes)
}

/// The caller's trades that were agreed in `period`, with totals by token.
pub async fn trade_report(
    settings: Settings,
    home: &Path,
    guard: Guard,
    http: Http,
    period: Period,
) -> Result<TradeReport> {
    let session = Account::new(settings, home, guard, http).read_session(Call::default());
    TradeReport::read(&session, period).await
}

/// The name of the chain that a person means by `text`, or what is wrong with it.
pub fn chain_name(text: &str) -> Result<&'static str, String> {
    let chain = Chain::named(&text.trim().to_lowercase()).map(|chain| chain.name);
    chain.ok_or_else(|| suggest::unknown("chain", text, Chain::names()))
}
