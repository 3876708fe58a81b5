//! `hawser swaps`: what each open swap needs next, and by when.

use hawser_core::Call;
use hawser_core::http::Http;
use hawser_hashlock::{Action, LiveQuote, OpenSwap, Watcher, live_quotes, open_swaps};
use jiff::Timestamp;
use serde_json::json;

use super::Failure;
use super::watch::Watch;
use crate::config::Config;
use crate::services;
use crate::terminal::{self, FAINT, NAME, STRONG, escape_controls};

/// The exit code of `--exit-code`. It is neither a failure's nor a wrong command line's.
const STEP_IS_DUE: u8 = 3;

#[derive(clap::Args)]
pub(super) struct Swaps {
    /// Look at the paper market
    #[arg(long)]
    paper: bool,
    /// Print JSON, with `swaps` and `quotes`. With --watch, one event a line
    #[arg(long)]
    json: bool,
    /// Exit with 3 if a swap needs you now
    #[arg(long, conflicts_with = "watch")]
    exit_code: bool,
    /// Keep following the swaps: run `notify` before each deadline, and with a `signer` fund, claim
    /// and refund
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    watching: Watch,
}

impl Swaps {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let config = Config { paper: self.paper, ..config.clone() };
        let settings = services::hashlock::settings(&config).map_err(Failure::usage)?;
        let home = &config.home;
        let guard = config.guard();
        let http = Http::new(config.outbound.clone());
        let failure = |error| Failure::Tool { error, as_json: self.json };
        if self.watch {
            let watcher = Watcher::new(settings, home, guard, http).map_err(failure)?;
            return self.watching.run(watcher, self.json).await;
        }
        let call = Call::default;
        let swaps = open_swaps(settings.clone(), home, guard.clone(), http.clone(), call());
        let swaps = swaps.await.map_err(failure)?;
        // The swaps have deadlines, so they are shown whatever becomes of this.
        let quotes = live_quotes(settings, home, guard.clone(), http, call()).await;
        let quotes =
            quotes.inspect_err(|error| tracing::warn!(%error, "quotes are not listed")).ok();
        let text = match self.json {
            true => terminal::json(&json!({"swaps": swaps, "quotes": quotes})),
            false => show_all(&swaps, &quotes.unwrap_or_default()),
        };
        if self.exit_code && swaps.iter().any(needs_the_user) {
            terminal::print(&text)?;
            return Err(Failure::Exit(STEP_IS_DUE));
        }
        Ok(text)
    }
}

fn needs_the_user(swap: &OpenSwap) -> bool {
    use Action::{Claim, Fund, Inspect, Refund, SetAddress};
    matches!(swap.next_action, SetAddress | Fund | Claim | Refund | Inspect)
}

fn show_all(swaps: &[OpenSwap], quotes: &[LiveQuote]) -> String {
    let mut sections: Vec<_> = swaps.iter().map(show).collect();
    if swaps.is_empty() {
        sections.push("No swap is open.\n".to_owned());
    }
    if !quotes.is_empty() {
        let line = |quote: &LiveQuote| format!("  {}\n", escape_controls(&quote.to_string()));
        let lines: String = quotes.iter().map(line).collect();
        sections.push(format!("{STRONG}Your quotes{STRONG:#}\n{lines}"));
    }
    sections.join("\n")
}

fn show(swap: &OpenSwap) -> String {
    let word = |value: serde_json::Value| value.as_str().unwrap_or_default().replace('_', " ");
    let id = escape_controls(&swap.id);
    let venue = word(json!(swap.venue));
    let action = word(json!(swap.next_action));
    let deadline =
        swap.deadline.map(|at: Timestamp| format!(", deadline {at:.0}")).unwrap_or_default();
    let lines = [
        Some(format!("Give {}, get {}.", swap.give, swap.get)),
        Some(swap.next.clone()),
        swap.deal_url.clone(),
    ];
    let details: String =
        lines.iter().flatten().map(|line| format!("  {}\n", escape_controls(line))).collect();
    format!(
        "{NAME}{id}{NAME:#}  {FAINT}{venue}{FAINT:#}  {STRONG}{action}{deadline}{STRONG:#}\n{details}"
    )
}
