//! The page's `log` action: one page of the journal's writes, filtered and searched.

use hawser_core::ToolError;
use hawser_core::journal::{Filter, Outcome, Record};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Server;
use crate::journal_json;

/// The most writes in a page, and the most that one search looks through.
const MAX_WRITES: u32 = 2_000;
const MAX_SEARCH_CHARACTERS: usize = 200;
/// The place of the paper market's writes.
const PAPER: &str = "paper";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Log {
    service: Option<String>,
    tool: Option<String>,
    outcome: Option<Outcome>,
    /// Only the paper market's writes, or none of them.
    paper: Option<bool>,
    /// Words that a write must all have, in any letter case.
    #[serde(default)]
    search: String,
    /// An earlier page's `older`.
    until: Option<Timestamp>,
    limit: u32,
}

#[derive(Serialize)]
pub(super) struct LogPage {
    writes: Vec<Value>,
    has_more: bool,
    /// Where the next page starts. Writes of that very moment may be on both.
    older: Option<Timestamp>,
}

impl Server {
    pub(super) async fn log(&self, query: Log) -> Result<LogPage, ToolError> {
        let Log { service, tool, outcome, paper, search, until, limit } = query;
        if search.chars().count() > MAX_SEARCH_CHARACTERS {
            let problem = format!("A search has at most {MAX_SEARCH_CHARACTERS} characters.");
            return Err(ToolError::validation(problem));
        }
        let words: Vec<_> = search.split_whitespace().map(str::to_lowercase).collect();
        let filter = Filter {
            service,
            tool,
            outcomes: Vec::from_iter(outcome),
            place: (paper == Some(true)).then(|| PAPER.to_owned()),
            other_than_place: (paper == Some(false)).then(|| PAPER.to_owned()),
            until,
            may_mention: search,
            ..Filter::default()
        };
        let page_size = limit.min(MAX_WRITES);
        let mut found = self.find_writes(&filter, &words, page_size + 1).await?;
        if found.records.len() <= page_size as usize && found.stopped_at.is_some() {
            found = self.find_writes(&filter, &words, MAX_WRITES + 1).await?;
        }
        let Found { records, stopped_at } = found;
        let older = records.get(page_size as usize).map(|record| record.at).or(stopped_at);
        // More than a page of writes at one moment must not bar the way to those before them.
        let older = older.map(|at| match until == Some(at) {
            true => at.checked_sub(SignedDuration::from_micros(1)).unwrap_or(at),
            false => at,
        });
        let writes = records.iter().take(page_size as usize).map(journal_json::write).collect();
        Ok(LogPage { writes, has_more: older.is_some(), older })
    }

    /// The writes that have all of `words`, among the first `depth` that `filter` selects.
    async fn find_writes(
        &self,
        filter: &Filter,
        words: &[String],
        depth: u32,
    ) -> Result<Found, ToolError> {
        let filter = Filter { limit: Some(depth), ..filter.clone() };
        let mut records = self.config.guard().journal().log(filter).await?;
        let stopped_at = records.get(depth as usize - 1).map(|record| record.at);
        if !words.is_empty() {
            records.retain(|record| {
                let text = searched_text(record);
                words.iter().all(|word| text.contains(word))
            });
        }
        Ok(Found { records, stopped_at })
    }
}

struct Found {
    records: Vec<Record>,
    /// The time of the last write that was looked at, if there may be older ones.
    stopped_at: Option<Timestamp>,
}

/// What the page shows of a write, in lower case.
fn searched_text(record: &Record) -> String {
    let Record { id, caller, scope, tool, .. } = record;
    let argument = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    };
    let mut parts = Vec::from([id, caller, &scope.service, &scope.place, tool].map(String::clone));
    parts.push(record.outcome.name().to_owned());
    parts.extend(record.arguments.iter().map(argument));
    parts.extend(
        [&record.summary, &record.request_id, &record.approval_id].into_iter().flatten().cloned(),
    );
    parts.extend(record.result.as_ref().map(|result| result.text()));
    parts.extend(record.error.as_ref().map(ToString::to_string));
    parts.join("\n").to_lowercase()
}
