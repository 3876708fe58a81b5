//! `hawser log`: the writes in the journal.

use hawser_core::journal::{Filter, Outcome, Record};
use hawser_core::suggest;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, civil};
use serde_json::{Value, json};

use super::Failure;
use crate::config::Config;
use crate::journal_json;
use crate::terminal::{self, FAINT, NAME, escape_controls};

#[derive(clap::Args)]
pub(super) struct Log {
    /// Show this write in full
    id: Option<String>,
    /// Only this service's writes
    #[arg(long)]
    service: Option<String>,
    /// Only this tool's, named without its service
    #[arg(long)]
    tool: Option<String>,
    /// Only this caller's. On stdio and the command line the caller is `local`
    #[arg(long)]
    caller: Option<String>,
    /// Only those with this client_request_id
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// Only those that are done, failed, unknown, sending, checking, denied, expired or over_limit
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = outcome)]
    outcome: Vec<Outcome>,
    /// Only those since a time ago (2h, 7d), a date in UTC, or a time with its offset
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// At most this many, newest first
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print JSON, with `writes` and `has_more`
    #[arg(long)]
    json: bool,
}

impl Log {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let Self { id, service, tool, caller, request_id, outcome: outcomes, since, .. } = self;
        let show = if id.is_some() { in_full } else { in_brief };
        let limit = Some(self.limit.saturating_add(1));
        let filter = Filter { id, service, tool, caller, request_id, ..Filter::default() };
        let filter = Filter { outcomes, since, limit, ..filter };
        let mut records = config.guard().journal().log(filter).await?;
        let has_more = records.len() > self.limit as usize;
        records.truncate(self.limit as usize);
        Ok(if self.json {
            let writes: Value = records.iter().map(journal_json::write).collect();
            terminal::json(&json!({"writes": writes, "has_more": has_more}))
        } else if records.is_empty() {
            "No write matches.\n".to_owned()
        } else {
            let rest = if has_more { "There are older ones: raise --limit.\n" } else { "" };
            records.iter().map(show).collect::<String>() + rest
        })
    }
}

fn outcome(text: &str) -> Result<Outcome, String> {
    let known =
        Outcome::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(text.trim()));
    known.ok_or_else(|| suggest::unknown("outcome", text, Outcome::ALL.map(Outcome::name)))
}

/// Reads a moment as a person types it.
pub(super) fn since(text: &str) -> Result<Timestamp, String> {
    let ago = || {
        let span = text.parse::<Span>().ok()?.abs();
        Timestamp::now()
            .checked_sub(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?)
            .ok()
    };
    // The library would also take a date and time, and drop the time.
    let day = || {
        let date = civil::Date::strptime("%Y-%m-%d", text).ok()?;
        Some(date.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp())
    };
    let moment = text.parse().ok().or_else(day).or_else(ago);
    moment.ok_or_else(|| "write it as 2h, 7d, 2027-03-04 or 2027-03-04T09:30:00Z".to_owned())
}

fn heading(record: &Record) -> String {
    let Record { id, at, caller, scope, tool, outcome, .. } = record;
    let venue = if scope.place == "paper" { " (paper)" } else { "" };
    let what = escape_controls(&format!("{}{venue} {tool} by {caller}", scope.service));
    format!("{NAME}{id}{NAME:#}  {FAINT}{at:.0}{FAINT:#}  {:10}  {what}", outcome.name())
}

fn in_brief(record: &Record) -> String {
    let arguments = suggest::excerpt(&json!(record.arguments).to_string());
    format!("{}  {FAINT}{}{FAINT:#}\n", heading(record), escape_controls(&arguments))
}

pub(super) fn in_full(record: &Record) -> String {
    // Earlier releases kept the error of a write that was then settled.
    let error = record.error.as_ref().filter(|_| record.settled_at.is_none());
    let facts = [
        ("Deal", record.summary.clone()),
        ("Sent to", Some(record.scope.place.clone())),
        ("Arguments", Some(json!(record.arguments).to_string())),
        ("Request id", record.request_id.clone()),
        ("Approval", record.approval_id.clone()),
        ("Result", record.result.as_ref().map(|result| result.text())),
        ("Error", error.map(ToString::to_string)),
        ("Settled by hand", record.settled_at.map(|at| format!("{at:.0}"))),
    ];
    let line = |(label, text): (&str, Option<String>)| {
        Some(format!(
            "  {FAINT}{label}:{FAINT:#} {}\n",
            escape_controls(&text?).replace('\n', "\n    ")
        ))
    };
    format!("{}\n{}", heading(record), facts.into_iter().filter_map(line).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_read_whole_or_refused() {
        assert_eq!(since("2027-03-04").unwrap().to_string(), "2027-03-04T00:00:00Z");
        assert_eq!(since("2027-03-04T09:30+02:00").unwrap().to_string(), "2027-03-04T07:30:00Z");
        assert_eq!(since("7d").unwrap().duration_until(Timestamp::now()).as_hours(), 168);
        for unclear in ["2027-03-04T09:30", "5", "03/04/2027", "yesterday"] {
            assert!(since(unclear).is_err(), "{unclear}");
        }
    }
}
