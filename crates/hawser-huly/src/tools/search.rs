//! Search. The index is a separate service that may be down or behind, so titles are matched too.

use hawser_core::Id;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show;
use crate::Result;
use crate::input::link;
use crate::input::name::{fold, literal};
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, Workspace};

/// How many titles with the longest word are searched for the other words.
const MAX_CANDIDATES: usize = 500;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    query: Id,
    #[serde(default = "show::limit::<20>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
}

pub(crate) struct Found {
    pub(crate) rows: Vec<Doc>,
    has_more: bool,
    index_answered: bool,
}

impl Found {
    pub(crate) fn shown(&self, what: &str, rows: &[String]) -> String {
        let list = match rows.len() {
            0 => show::none(&format!("{what} match")),
            count => format!("## {what} found ({count})\n{}", rows.join("\n")),
        };
        let more = show::when(self.has_more, "\n\nThere are more: add words, or raise `limit`.");
        let down = show::when(
            !self.index_answered,
            "\n\nHuly's search index is down, so only titles were searched.",
        );
        format!("{list}{more}{down}")
    }
}

/// Searches among `all`. First comes an issue that the query names, then what the index finds, then
/// other matching titles.
pub(crate) async fn run(workspace: &Workspace, search: &Search, all: Find) -> Result<Found> {
    let most = search.limit + 1;
    let is_name = all.class == class::ISSUE && link::is_identifier(&search.query);
    let name = is_name.then(|| search.query.to_uppercase());
    let (named, indexed, titled) = tokio::join!(
        workspace.find(all.clone().and("identifier", any_of(name.as_deref()))),
        in_index(workspace, &search.query, &all, most),
        in_titles(workspace, &search.query, &all, most)
    );
    let indexed = indexed?;
    let index_answered = indexed.is_some();
    let mut rows: Vec<Doc> = Vec::new();
    for row in named?.into_iter().chain(indexed.into_iter().flatten()).chain(titled?) {
        if rows.iter().all(|known| known.id() != row.id()) {
            rows.push(row);
        }
    }
    let has_more = rows.len() > search.limit;
    rows.truncate(search.limit);
    Ok(Found { rows, has_more, index_answered })
}

async fn in_index(
    workspace: &Workspace,
    query: &str,
    all: &Find,
    most: usize,
) -> Result<Option<Vec<Doc>>> {
    let query = format!("{query}{}", show::when(query.ends_with(char::is_alphanumeric), "*"));
    let params = json!([{"query": query, "classes": [all.class]}, {"limit": most}]);
    let reply = Doc::from(workspace.read("searchFulltext", params).await.unwrap_or_default());
    // An index that is down answers with an empty list too, but without a total.
    if reply.list("docs").is_empty() && reply.get("total").is_null() {
        return Ok(None);
    }
    let hits = reply
        .list("docs")
        .iter()
        .filter_map(|hit| hit["id"].as_str().or(hit["doc"]["_id"].as_str()));
    let hits: Vec<_> = hits.collect();
    let mut rows = workspace.find(all.clone().and("_id", any_of(hits.iter().copied()))).await?;
    rows.sort_by_key(|row| hits.iter().position(|id| *id == row.id()));
    Ok(Some(rows))
}

/// Titles with every word. A query can only ask for words in order, so other orders are picked
/// from among the titles with the longest word.
async fn in_titles(
    workspace: &Workspace,
    query: &str,
    all: &Find,
    most: usize,
) -> Result<Vec<Doc>> {
    let words: Vec<_> = query.split_whitespace().collect();
    let containing = |words: &[&str], most| {
        let pattern = format!("%{}%", Vec::from_iter(words.iter().copied().map(literal)).join("%"));
        workspace.find(
            all.clone()
                .and("title", json!({"$like": pattern}))
                .descending("modifiedOn")
                .limit(most),
        )
    };
    let Some(longest) =
        words.iter().copied().max_by_key(|word| word.len()).filter(|_| words.len() > 1)
    else {
        return containing(&words, most).await;
    };
    let (mut rows, mut others) =
        tokio::try_join!(containing(&words, most), containing(&[longest], MAX_CANDIDATES))?;
    others.retain(|row| words.iter().all(|word| fold(row.text("title")).contains(&fold(word))));
    rows.extend(others);
    Ok(rows)
}
