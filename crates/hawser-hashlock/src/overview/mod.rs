//! What a person is shown of one account: its open swaps with their legs, its quotes and its watcher.
//!
//! It sends no write, and leaves the paper market as it is. No type here holds a secret.

mod checks;

use std::path::Path;

use checks::Check;
use hawser_core::Call;
use hawser_core::guard::Guard;
use hawser_core::http::Http;
use jiff::Timestamp;
use serde::Serialize;

use crate::model::VenueKind;
use crate::model::next_step::OpenSwap;
use crate::model::quote::LiveQuote;
use crate::model::swap::{Leg, LockState};
use crate::paper::Access;
use crate::session::{Account, TradingSession};
use crate::venue::rest::{QuotePaging, live_quotes};
use crate::venue::{self, Extent};
use crate::watch::WatcherStatus;
use crate::{Result, Settings};

/// Each quote that is shown takes a request.
const QUOTES: QuotePaging = QuotePaging { before: None, limit: 10, depth: 200 };

/// Reads one account of the local user's. It is cheap to clone.
#[derive(Clone)]
pub struct Overview(Account);

/// The swaps that still need something, the most urgent first.
#[derive(Clone, Serialize)]
pub struct OpenSwaps {
    swaps: Vec<SwapDetails>,
    /// How far the clock of the deadlines is ahead of the real one. Only paper's is.
    clock_ahead_seconds: i64,
}

/// The user's latest quotes that still stand.
#[derive(Clone, Default, Serialize)]
pub struct Quotes {
    quotes: Vec<LiveQuote>,
    /// Whether there may be older ones.
    has_more: bool,
}

#[derive(Clone, Serialize)]
struct SwapDetails {
    #[serde(flatten)]
    summary: OpenSwap,
    needs_the_user: bool,
    /// This and the legs are `None` for a swap that could not be read.
    stake: Option<Stake>,
    /// The leg that the user funds, and then the one that they claim. Also `None` if it is not
    /// known which is which.
    legs: Option<[LegDetails; 2]>,
    checks: Vec<Check>,
}

/// What kind of funds a swap moves.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stake {
    Mainnet,
    Testnet,
    Paper,
}

#[derive(Clone, Serialize)]
struct LegDetails {
    /// Such as "2 ETH on ethereum".
    funds: String,
    state: LockState,
    /// Whether it is the initiator's, which is funded first.
    is_first: bool,
    /// From when its funder can take it back.
    timelock: Option<Timestamp>,
    escrow: Option<String>,
}

impl LegDetails {
    fn new(leg: &Leg, is_first: bool) -> Self {
        Self {
            funds: leg.funds.to_string(),
            state: leg.lock,
            is_first,
            timelock: leg.timelock,
            escrow: leg.contract.clone(),
        }
    }
}

impl OpenSwaps {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.swaps.len()
    }
}

impl Overview {
    /// For the account that `settings` choose. Nothing is opened before the first read.
    pub fn new(mut settings: Settings, home: &Path, guard: Guard, http: Http) -> Self {
        settings.paper_access = Access::Look;
        Self(Account::new(settings, home, guard, http))
    }

    fn session(&self) -> TradingSession {
        self.0.read_session(Call::default())
    }

    /// Whether there is anything to read: a credential, or a paper market that has been used.
    pub fn has_account(&self) -> bool {
        let session = self.session();
        match session.venue() {
            VenueKind::Paper => session.paper().exists(),
            _ => session.settings().has_credential(),
        }
    }

    /// Reads the open swaps, and their chains where readers are set.
    pub async fn swaps(&self) -> Result<OpenSwaps> {
        // Only this kind of session can read what was approved.
        let session = self.0.write_session("overview", Call::default());
        let venue = session.venue();
        let list = Box::pin(venue::swaps_by_urgency(&session, Extent::default())).await?;
        let mut swaps = Vec::new();
        for (swap, next) in list.swaps {
            let Some(summary) = OpenSwap::of(&swap, next, venue) else { continue };
            let stake = match venue {
                VenueKind::Paper => Stake::Paper,
                _ if session.is_real(&swap.terms()) => Stake::Mainnet,
                _ => Stake::Testnet,
            };
            let legs = swap.is_initiator.map(|initiates| {
                [LegDetails::new(&swap.mine, initiates), LegDetails::new(&swap.theirs, !initiates)]
            });
            swaps.push(SwapDetails {
                needs_the_user: summary.next_action.needs_the_user(),
                summary,
                stake: Some(stake),
                legs,
                checks: Box::pin(checks::of(&session, &swap)).await,
            });
        }
        swaps.extend(list.unreadable.into_iter().map(|swap| SwapDetails {
            summary: swap.into_open_swap(venue),
            needs_the_user: true,
            stake: None,
            legs: None,
            checks: Vec::new(),
        }));
        let clock_ahead_seconds =
            session.now().await?.as_second() - session.real_time().as_second();
        Ok(OpenSwaps { swaps, clock_ahead_seconds: clock_ahead_seconds.max(0) })
    }

    /// Reads the quotes. GraphQL has no way to list them, so there it gives none.
    pub async fn quotes(&self) -> Result<Quotes> {
        let session = self.session();
        if session.is_graphql() {
            return Ok(Quotes::default());
        }
        let page = Box::pin(live_quotes(&session, QUOTES)).await?;
        let quotes = page.quotes.into_iter().map(|found| found.quote).collect();
        Ok(Quotes { quotes, has_more: page.next.is_some() })
    }

    /// Whether a watcher follows the account. The venue is not asked.
    pub async fn watcher(&self) -> WatcherStatus {
        WatcherStatus::read(&self.session()).await
    }
}
