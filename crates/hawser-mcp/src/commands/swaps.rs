//! `hawser swaps`: what each open swap needs next, and by when.

use hawser_core::Call;
use hawser_core::http::Http;
use hawser_hashlock::OpenSwap;
use jiff::Timestamp;
use serde_json::json;

use super::Failure;
use crate::config::Config;
use crate::services;
use crate::terminal::{self, FAINT, NAME, STRONG, escape_controls};

#[derive(clap::Args)]
pub(super) struct Swaps {
    /// Look at the paper market
    #[arg(long)]
    paper: bool,
    /// Print JSON, with `swaps`
    #[arg(long)]
    json: bool,
}

impl Swaps {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let config = Config { paper: self.paper, ..config.clone() };
        let settings = services::hashlock::settings(&config).map_err(Failure::usage)?;
        let guard = config.guard().clone();
        let http = Http::new(config.outbound.clone());
        let swaps =
            hawser_hashlock::open_swaps(settings, &config.home, guard, http, Call::default());
        let swaps = swaps.await.map_err(|error| Failure::Tool { error, as_json: self.json })?;
        Ok(if self.json {
            terminal::json(&json!({ "swaps": swaps }))
        } else if swaps.is_empty() {
            "No swap is open.\n".to_owned()
        } else {
            swaps.iter().map(show).collect::<Vec<_>>().join("\n")
        })
    }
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
