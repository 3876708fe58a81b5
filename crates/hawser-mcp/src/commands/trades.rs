//! `hawser trades`: the record of trades, with totals by token or as CSV.

use hawser_core::http::Http;
use hawser_hashlock::Period;
use jiff::Timestamp;
use serde_json::json;

use super::{Failure, log};
use crate::config::Config;
use crate::services;
use crate::terminal::{self, escape_controls};

#[derive(clap::Args)]
pub(super) struct Trades {
    /// Only those agreed since a time ago (2h, 7d), a date in UTC, or a time with its offset
    #[arg(long, value_name = "WHEN", value_parser = log::since)]
    since: Option<Timestamp>,
    /// Only those agreed before this moment. A date means its start
    #[arg(long, value_name = "WHEN", value_parser = log::since)]
    until: Option<Timestamp>,
    /// Look at the paper market
    #[arg(long)]
    paper: bool,
    /// Print CSV, with a row for each trade
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print JSON, with `trades`, `totals` and `problems`
    #[arg(long)]
    json: bool,
}

impl Trades {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let Self { since, until, .. } = self;
        if since.zip(until).is_some_and(|(since, until)| until <= since) {
            return Err(Failure::usage("--until must be later than --since."));
        }
        let config = Config { paper: self.paper, ..config.clone() };
        let settings = services::hashlock::settings(&config).map_err(Failure::usage)?;
        let guard = config.guard().clone();
        let http = Http::new(config.outbound.clone());
        let period = Period { since, until };
        let report = hawser_hashlock::trade_report(settings, &config.home, guard, http, period);
        let report = report.await.map_err(|error| Failure::Tool { error, as_json: self.json })?;
        let text = if self.json {
            terminal::json(&json!(report))
        } else if self.csv {
            report.to_csv()?
        } else {
            escape_controls(&report.to_string())
        };
        if report.problems().is_empty() {
            return Ok(text);
        }
        // A script must not take an incomplete record for a whole one.
        terminal::print(&text)?;
        for problem in report.problems() {
            terminal::print_to_stderr(&format!("incomplete: {}\n", escape_controls(problem)));
        }
        Err(Failure::Exit(1))
    }
}
