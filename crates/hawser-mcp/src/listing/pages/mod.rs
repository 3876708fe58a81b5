//! The rule that no result passes 50 kB. A longer one is given a page at a time.
//!
//! The later pages are kept in memory, so they show the same moment as the first, and asking for
//! one never runs the tool again.

mod split;

use std::collections::VecDeque;

use hawser_core::{ErrorCode, JsonObject, Output, ToolError, random, suggest};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

/// The argument that asks any tool for a later page, in place of running it.
const ARGUMENT: &str = "result_page";
/// The same as a resource: this, then the page's id.
pub(crate) const URI_PREFIX: &str = "hawser://pages/";

/// The longest result that is given whole. Claude Code refuses one of over 25,000 tokens.
const MAX_RESULT_BYTES: usize = 50_000;
/// The content of one page. It leaves room for the note on the next.
const PAGE_BYTES: usize = 40_000;
/// Past this many pages, the oldest results are dropped. The newest stays, whatever its length.
const MAX_KEPT_PAGES: usize = 200;

/// One caller's latest long results, oldest first.
#[derive(Default)]
pub(crate) struct Pages(Mutex<VecDeque<PagedResult>>);

struct PagedResult {
    id: String,
    pages: Vec<Output>,
}

/// What a page says of the next.
#[derive(Serialize)]
struct NextPage {
    message: String,
    result_page: String,
}

/// A result that is being cut into pages.
struct Numbering<'a> {
    id: &'a str,
    /// The tool to ask for the next page, if the server has one that only reads.
    reader: Option<&'a str>,
}

impl Pages {
    /// `output` itself, or its first page if it is too long. That names the next page, and `reader`
    /// as the tool to ask for it.
    pub(crate) fn first(&self, output: Output, reader: Option<&str>) -> Result<Output, ToolError> {
        if fits(&output) {
            return Ok(output);
        }
        let id = random::hex::<6>()?;
        let numbering = Numbering { id: &id, reader };
        let pages = match output {
            Output::Markdown(text) => numbering.markdown(&text),
            structured => numbering.json(structured.structured().unwrap_or_default()),
        };
        let first = numbering.page_id(1);
        let mut kept = self.0.lock();
        while !kept.is_empty() && page_count(&kept) + pages.len() > MAX_KEPT_PAGES {
            kept.pop_front();
        }
        kept.push_back(PagedResult { id, pages });
        find(&kept, &first)
    }

    /// The page that an earlier one named.
    pub(crate) fn get(&self, page_id: &str) -> Result<Output, ToolError> {
        find(&self.0.lock(), page_id)
    }
}

/// The id of the page that a call's arguments ask for. They may be JSON text, as any object may.
pub(super) fn asked_for(arguments: &Value) -> Option<String> {
    let page_id = |arguments: &Value| {
        let id = arguments.get(ARGUMENT)?.as_str()?.trim();
        (!id.is_empty()).then(|| id.to_owned())
    };
    match arguments {
        Value::String(text) => page_id(&serde_json::from_str(text).ok()?),
        _ => page_id(arguments),
    }
}

fn fits(output: &Output) -> bool {
    match output {
        Output::Json(object) => split::size_within(object, MAX_RESULT_BYTES).is_some(),
        Output::List { key, items } => {
            split::size_within(&(key, items), MAX_RESULT_BYTES).is_some()
        }
        Output::Markdown(text) => text.len() <= MAX_RESULT_BYTES,
        // A client counts an image by its pixels, and the tool that reads one limits its bytes.
        Output::Image(_) => true,
    }
}

fn page_count(kept: &VecDeque<PagedResult>) -> usize {
    kept.iter().map(|result| result.pages.len()).sum()
}

fn find(kept: &VecDeque<PagedResult>, page_id: &str) -> Result<Output, ToolError> {
    let found = page_id.rsplit_once('-').and_then(|(id, number)| {
        let result = kept.iter().find(|result| result.id == id)?;
        result.pages.get(number.parse::<usize>().ok()?.checked_sub(1)?)
    });
    found.cloned().ok_or_else(|| {
        let message = format!(
            "There is no page '{}'. A server keeps only its own latest long results.",
            suggest::excerpt(page_id)
        );
        ToolError::new(ErrorCode::NotFound, message)
            .hint("If the result was a read's, make that call again. Do not repeat a write for it.")
    })
}

impl Numbering<'_> {
    fn markdown(&self, text: &str) -> Vec<Output> {
        let parts = split::text(text, PAGE_BYTES);
        let page = |(number, part): (usize, &str)| match self.next_page(number, parts.len()) {
            Some(next) => Output::Markdown(format!("{part}\n[{}]", next.message)),
            None => Output::Markdown(part.to_owned()),
        };
        (1..).zip(parts.iter().copied()).map(page).collect()
    }

    fn json(&self, mut first: JsonObject) -> Vec<Output> {
        let parts = split::json(&mut first, PAGE_BYTES);
        let total = parts.len() + 1;
        let later = parts.into_iter().map(|part| {
            let fields = [("continues", part.continues.into()), ("with", part.with)];
            fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
        });
        let page = |(number, mut fields): (usize, JsonObject)| {
            // First, so that a reader knows of the cut before it takes a list as complete.
            if let Some(next) = self.next_page(number, total) {
                fields.shift_insert(0, "next_page".into(), json!(next));
            }
            Output::Json(fields)
        };
        (1..).zip(std::iter::once(first).chain(later)).map(page).collect()
    }

    fn page_id(&self, number: usize) -> String {
        format!("{}-{number}", self.id)
    }

    fn next_page(&self, number: usize, total: usize) -> Option<NextPage> {
        let result_page = (number < total).then(|| self.page_id(number + 1))?;
        let by_tool = self.reader.map(|tool| {
            format!("call {tool} with the added argument {ARGUMENT} set to {result_page}, or ")
        });
        let message = format!(
            "This is page {number} of {total}: the result is over 50 kB, so its long lists and \
             texts are cut short here. For the next page, {}read the resource \
             {URI_PREFIX}{result_page}.",
            by_tool.unwrap_or_default()
        );
        Some(NextPage { message, result_page })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_id(page: &str) -> Option<&str> {
        page.rsplit_once(URI_PREFIX).map(|(_, id)| id.trim_end_matches(['.', ']']))
    }

    #[test]
    fn a_long_text_is_whole_across_its_pages() {
        let pages = Pages::default();
        let whole = "| a row of a table |\n".repeat(6000);
        let mut page = pages.first(Output::Markdown(whole.clone()), Some("list")).unwrap().text();
        let mut joined = String::new();
        while let Some(id) = next_id(&page) {
            assert!(page.len() <= MAX_RESULT_BYTES && page.contains("call list with"));
            joined += page.rsplit_once("\n[This is page").unwrap().0;
            page = pages.get(id).unwrap().text();
        }
        assert_eq!(joined + &page, whole);
    }

    #[test]
    fn a_result_at_the_limit_is_left_alone() {
        let longest = Output::Markdown("x".repeat(MAX_RESULT_BYTES));
        assert_eq!(Pages::default().first(longest.clone(), None).unwrap(), longest);
    }

    #[test]
    fn old_results_make_room_for_new_ones() {
        let pages = Pages::default();
        let long = || Output::Markdown("x".repeat(PAGE_BYTES * (MAX_KEPT_PAGES / 2 + 1)));
        let [old, new] = [(); 2].map(|()| pages.first(long(), None).unwrap().text());
        assert_eq!(pages.get(next_id(&old).unwrap()).unwrap_err().code, ErrorCode::NotFound);
        assert!(pages.get(next_id(&new).unwrap()).unwrap().text().contains("page 2 of 101"));
    }
}
