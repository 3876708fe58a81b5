//! `hawser swaps`: what each open swap needs next, and by when.

use hawser_core::http::Http;
use hawser_core::{Call, ToolError};
use hawser_hashlock::{LiveQuote, OpenSwap, Watcher, live_quotes, open_swaps};
use jiff::Timestamp;
use serde::Serialize;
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

#[derive(Serialize)]
struct Listing {
    swaps: Vec<OpenSwap>,
    quotes: Option<Vec<LiveQuote>>,
    /// How many paper swaps are open and not listed, if any are.
    #[serde(skip_serializing_if = "Option::is_none")]
    hidden_paper_swaps: Option<usize>,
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
        let hidden_paper_swaps = if self.paper { None } else { count_paper_swaps(&config).await };
        let reminder = hidden_paper_swaps.map(paper_reminder);
        let swaps =
            swaps.await.map_err(|error| failure(with_reminder(error, reminder.as_deref())))?;
        // The swaps have deadlines, so they are shown whatever becomes of this.
        let quotes = live_quotes(settings, home, guard.clone(), http, call()).await;
        let quotes =
            quotes.inspect_err(|error| tracing::warn!(%error, "quotes are not listed")).ok();
        let is_due = swaps.iter().any(|swap| swap.next_action.needs_the_user());
        let text = match self.json {
            true => terminal::json(&json!(Listing { swaps, quotes, hidden_paper_swaps })),
            false => show_all(&swaps, &quotes.unwrap_or_default(), reminder),
        };
        if self.exit_code && is_due {
            terminal::print(&text)?;
            return Err(Failure::Exit(STEP_IS_DUE));
        }
        Ok(text)
    }
}

/// How many paper swaps are open, if any are. A paper market that cannot be read must not hide the
/// live swaps, so it counts as empty.
async fn count_paper_swaps(config: &Config) -> Option<usize> {
    let paper = services::hashlock::overview(config, true).ok().filter(|it| it.has_account())?;
    Some(paper.swaps().await.ok()?.count()).filter(|count| *count > 0)
}

fn paper_reminder(count: usize) -> String {
    let swaps = if count == 1 { "paper swap is" } else { "paper swaps are" };
    format!("{count} {swaps} open and not shown: add --paper.")
}

fn with_reminder(error: ToolError, reminder: Option<&str>) -> ToolError {
    let Some(reminder) = reminder else { return error };
    let hint = format!("{} {reminder}", error.recovery_hint);
    error.hint(hint)
}

fn show_all(swaps: &[OpenSwap], quotes: &[LiveQuote], reminder: Option<String>) -> String {
    let mut sections: Vec<_> = swaps.iter().map(show).collect();
    if swaps.is_empty() {
        let kind = if reminder.is_some() { "live swap" } else { "swap" };
        sections.push(format!("No {kind} is open.\n"));
    }
    if !quotes.is_empty() {
        let line = |quote: &LiveQuote| format!("  {}\n", escape_controls(&quote.to_string()));
        let lines: String = quotes.iter().map(line).collect();
        sections.push(format!("{STRONG}Your quotes{STRONG:#}\n{lines}"));
    }
    sections.extend(reminder.map(|reminder| reminder + "\n"));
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
