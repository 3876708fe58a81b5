//! The page's `swaps` action: the open swaps, quotes and watcher of the live account and of the
//! paper market. It only reads.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_hashlock::{OpenSwaps, Overview, Quotes, WatcherStatus};
use serde::{Deserialize, Serialize};

use super::polled::{Polled, Reading};
use crate::config::Config;
use crate::services;

/// The least time between two reads of the live venue, whose rate limit the agents need.
const LIVE_PAUSE: Duration = Duration::from_secs(30);
/// The same when a person has asked for a read.
const REFRESH_PAUSE: Duration = Duration::from_secs(3);
const PAPER_PAUSE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadSwaps {
    /// Whether to read the quotes too, which takes a request or more for each.
    #[serde(default)]
    quotes: bool,
    /// Whether a person has asked for a read.
    #[serde(default)]
    refresh: bool,
}

#[derive(Serialize)]
pub(super) struct Reports {
    live: Report,
    paper: Report,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum Report {
    /// There is no credential, or no paper market.
    NoAccount,
    /// The settings cannot be used.
    Misconfigured {
        error: ToolError,
    },
    Open(Box<Account>),
}

#[derive(Serialize)]
struct Account {
    swaps: Reading<OpenSwaps>,
    quotes: Option<Reading<Quotes>>,
    watcher: WatcherStatus,
}

pub(super) struct Venues {
    live: Venue,
    paper: Venue,
}

struct Venue {
    overview: Result<Overview, ToolError>,
    pause: Duration,
    swaps: Polled<OpenSwaps>,
    quotes: Polled<Quotes>,
}

impl Venues {
    pub(super) fn new(config: &Config) -> Self {
        let venue = |is_paper, pause| Venue {
            overview: services::hashlock::overview(config, is_paper),
            pause,
            swaps: Polled::default(),
            quotes: Polled::default(),
        };
        Self { live: venue(false, LIVE_PAUSE), paper: venue(true, PAPER_PAUSE) }
    }

    pub(super) async fn read(&self, request: ReadSwaps) -> Reports {
        let (live, paper) = tokio::join!(self.live.read(&request), self.paper.read(&request));
        Reports { live, paper }
    }
}

impl Venue {
    async fn read(&self, request: &ReadSwaps) -> Report {
        let overview = match &self.overview {
            Ok(overview) if overview.has_account() => overview,
            Ok(_) => return Report::NoAccount,
            Err(error) => return Report::Misconfigured { error: error.clone() },
        };
        let pause = if request.refresh { self.pause.min(REFRESH_PAUSE) } else { self.pause };
        let [for_swaps, for_quotes] = [overview.clone(), overview.clone()];
        let swaps = self.swaps.get(pause, async move { for_swaps.swaps().await });
        let quotes = async {
            let read = async move { for_quotes.quotes().await };
            if request.quotes { Some(self.quotes.get(pause, read).await) } else { None }
        };
        let (swaps, quotes, watcher) = tokio::join!(swaps, quotes, overview.watcher());
        Report::Open(Box::new(Account { swaps, quotes, watcher }))
    }
}
