//! The wording of results: short, paged, and with the ids for the next call.

use hawser_core::{ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::model::Doc;
use crate::workspace::Page;

/// The most bytes in one page, well within what clients pass to a model.
pub(crate) const PAGE_BYTES: usize = 40_000;
const PAGE_ROWS: usize = 200;
const MAX_SUMMARY_LENGTH: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Paged {
    #[serde(default)]
    #[schemars(skip_serializing_if = "is_zero")]
    pub(crate) offset: usize,
}

pub(crate) fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl Paged {
    /// A page of `rows` under a heading with their count.
    pub(crate) fn list(
        &self,
        what: &str,
        rows: impl IntoIterator<Item = String>,
    ) -> Result<String> {
        let rows: Vec<String> = rows.into_iter().collect();
        if rows.is_empty() {
            return Ok(none(what));
        }
        let rest = rows.get(self.offset..).filter(|rest| !rest.is_empty());
        let rest = rest.ok_or_else(|| self.past_the_end(rows.len()))?;
        let shown = &rest[..fitting(rest).min(PAGE_ROWS)];
        let mut text = format!("## {what} ({})\n{}", rows.len(), shown.join("\n"));
        if let more @ 1.. = rest.len() - shown.len() {
            text +=
                &format!("\n\n{more} more: call again with offset {}.", self.offset + shown.len());
        }
        Ok(text)
    }

    /// A page of `text`, and a notice to put before it if that is not the whole.
    pub(crate) fn part<'a>(&self, text: &'a str) -> Result<(&'a str, String)> {
        let rest = text.get(self.offset..).ok_or_else(|| self.past_the_end(text.len()))?;
        let most =
            (0..=PAGE_BYTES.min(rest.len())).rfind(|at| rest.is_char_boundary(*at)).unwrap_or(0);
        let line_end = rest[..most].rfind('\n').filter(|at| most < rest.len() && *at > most / 2);
        let part = &rest[..line_end.map_or(most, |at| at + 1)];
        let end = self.offset + part.len();
        let all = text.len();
        let notice = match (self.offset, end < all) {
            (0, false) => String::new(),
            (start, false) => format!("The last part only: bytes {start} to {end}."),
            (start, true) => {
                format!("A part only: bytes {start} to {end} of {all}. Go on with offset {end}.")
            }
        };
        Ok((part, notice))
    }

    fn past_the_end(&self, length: usize) -> ToolError {
        let offset = self.offset;
        ToolError::validation(format!("No page starts at offset {offset}; the length is {length}."))
    }
}

pub(crate) fn none(what: &str) -> String {
    let mut letters = what.chars();
    let first = letters.next().map(|letter| letter.to_ascii_lowercase());
    format!("No {}.", first.into_iter().chain(letters).collect::<String>())
}

/// How many of `rows` fit on a page: at least one.
pub(crate) fn fitting(rows: &[String]) -> usize {
    let mut size = 0;
    let fits = |row: &&String| {
        size += row.len();
        size <= PAGE_BYTES
    };
    rows.iter().take_while(fits).count().max(1)
}

/// The heading and footer around a page's `body`.
pub(crate) fn page(what: &str, page: &Page, body: &str) -> String {
    let shown = page.rows.len();
    match page.cursor() {
        None if shown == 0 => none(what),
        None => format!("## {what} ({shown})\n{body}"),
        Some(cursor) => format!(
            "## {what} ({shown} of {})\n{body}\n\n{} older: call again with cursor {cursor}",
            page.total,
            page.total - shown
        ),
    }
}

/// `- first · second`, without the parts that are empty.
pub(crate) fn row<const PARTS: usize>(parts: [&str; PARTS]) -> String {
    let parts: Vec<_> = parts.into_iter().map(one_line).filter(|part| !part.is_empty()).collect();
    format!("- {}", parts.join(" · "))
}

/// The first two lines of a Markdown table.
pub(crate) fn table_head<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    format!("{}\n{}|\n", table_row(&names), "|---".repeat(names.len()))
}

/// One row of a Markdown table. No cell can end the row or start another cell.
pub(crate) fn table_row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cell = |text: &str| one_line(text).replace('\\', "\\\\").replace('|', "\\|");
    format!("| {} |", Vec::from_iter(cells.into_iter().map(|it| cell(it.as_ref()))).join(" | "))
}

/// `priority Urgent → Low`, or `dueDate cleared (was 2027-03-04)`.
pub(crate) fn change(name: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|value| summary(&one_line(value)));
    match (old.as_str(), new.as_str()) {
        ("", "") => format!("{name} cleared"),
        (old, "") => format!("{name} cleared (was {old})"),
        ("", new) => format!("{name} none → {new}"),
        (old, new) if old == new => format!("{name} {new}"),
        (old, new) => format!("{name} {old} → {new}"),
    }
}

/// As many of `rows` as fit on a page, and the number of the rest.
pub(crate) fn first_rows(rows: &[String]) -> String {
    let shown = fitting(rows).min(rows.len());
    let rest = format!("\n- And {} more.", rows.len() - shown);
    rows[..shown].join("\n") + when(shown < rows.len(), &rest)
}

/// The first line of a result that only says what would happen.
pub(crate) const DRY_RUN: &str = "Dry run: nothing was changed.\n";

/// A heading, then `- Name: value` for each value that is not empty.
pub(crate) fn record(title: &str, fields: &[(&str, &str)]) -> String {
    let filled = fields.iter().filter(|(_, value)| !value.is_empty());
    let lines: String =
        filled.map(|(name, value)| format!("\n- {name}: {}", one_line(value))).collect();
    format!("# {}{lines}", one_line(title))
}

/// A section to append, or nothing if `body` is empty.
pub(crate) fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("\n\n## {heading}\n{body}") }
}

/// `prefix` and `value`, or nothing if there is no value.
pub(crate) fn tagged(prefix: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!("{prefix} {value}") }
}

pub(crate) fn when(holds: bool, text: &str) -> &str {
    if holds { text } else { "" }
}

/// `2 comments`, or nothing for none.
pub(crate) fn count(number: i64, noun: &str) -> String {
    match number {
        ..=0 => String::new(),
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}

/// `2 sub-issues (A-1, A-2)`, naming each by `field`, or nothing for none.
pub(crate) fn counted_list(docs: &[Doc], noun: &str, field: &str) -> String {
    let names: Vec<_> = docs.iter().map(|doc| doc.text(field)).collect();
    let text = format!("{} ({})", count(docs.len() as i64, noun), suggest::list(&names));
    when(!docs.is_empty(), &text).to_owned()
}

/// The sum of a counter over an object and those below it, as a [`count`].
pub(crate) fn total(root: &Doc, below: &[Doc], counter: &str, noun: &str) -> String {
    count(
        below.iter().chain([root]).map(|doc| doc.integer(counter)).fold(0, i64::saturating_add),
        noun,
    )
}

/// The parts that are not empty, joined by commas.
pub(crate) fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let filled: Vec<_> = parts.into_iter().filter(|part| !part.as_ref().is_empty()).collect();
    filled.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ")
}

/// The start of a description, for a list.
pub(crate) fn summary(text: &str) -> String {
    start_of(text, MAX_SUMMARY_LENGTH)
}

/// The first `length` characters of `text`, and an ellipsis if it has more.
pub(crate) fn start_of(text: &str, length: usize) -> String {
    let start: String = text.chars().take(length).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// A line to append, or nothing if `text` is empty.
pub(crate) fn line(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\n{text}") }
}

/// `Heading: a, b.`, or `None` for no items.
pub(crate) fn remark(heading: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{heading}: {}.", suggest::list(items)))
}

/// The end of a deletion's result.
pub(crate) fn also_deleted(others: impl IntoIterator<Item = String>) -> String {
    match joined(others).as_str() {
        "" => "Nothing else went with it.".to_owned(),
        others => format!("With it went {others}."),
    }
}

fn one_line(text: &str) -> String {
    text.trim().replace(['\n', '\r'], " ")
}

/// The default of a `limit` argument.
pub(crate) fn limit<const ROWS: usize>() -> usize {
    ROWS
}

/// The first line of the result of a create that may have found its object there.
pub(crate) fn created_or_found(kind: &str, is_new: bool) -> String {
    if is_new {
        format!("Created the {kind}:")
    } else {
        format!("Nothing changed: the {kind} already exists.")
    }
}
