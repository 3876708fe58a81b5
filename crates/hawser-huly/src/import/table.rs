//! Splits a CSV text into its header and records, whatever its separator and the lines above it.

use csv::{ReaderBuilder, StringRecord};
use hawser_core::{ToolError, spreadsheet, suggest};

use super::columns::simplified;
use crate::Result;

pub(super) const MAX_ROWS: usize = 20_000;
const MAX_COLUMNS: usize = 5_000;
const SEPARATORS: [u8; 4] = *b",;\t|";
const TOTAL_WORDS: [&str; 5] = ["total", "totals", "subtotal", "grandtotal", "sum"];
/// How many records are searched for the header.
const MAX_TITLE_ROWS: usize = 50;
/// A line that is added after the text. If it is not read as a record, a quote was left open. No
/// text can hold it, since a NUL is refused earlier.
const LAST_LINE: &str = "\0";

pub(super) struct Table {
    pub(super) headers: Vec<String>,
    pub(super) records: Vec<Record>,
}

pub(super) struct Record {
    /// The line of the file on which it starts, counted from 1.
    pub(super) line: u64,
    cells: StringRecord,
}

impl Record {
    /// The cell's text without the spaces around it. A short row's last cells are empty.
    pub(super) fn cell(&self, column: usize) -> &str {
        spreadsheet::unescaped(self.cells.get(column).unwrap_or_default().trim())
    }

    /// Whether it is empty, or only the fence that closes a text copied from Markdown.
    fn is_blank(&self) -> bool {
        matches!(self.cells.as_slice().trim(), "" | "```")
    }

    /// Whether it is a spreadsheet's row of sums: a word for that, and otherwise only numbers.
    pub(super) fn is_total(&self) -> bool {
        let (words, numbers): (Vec<_>, Vec<_>) = (self.cells.iter().map(str::trim))
            .filter(|cell| !cell.is_empty())
            .partition(|cell| cell.contains(char::is_alphabetic));
        let is_sum = |word: &str| TOTAL_WORDS.contains(&simplified(word).as_str());
        matches!(words.as_slice(), [word] if is_sum(word)) && !numbers.is_empty()
    }
}

/// Reads `text`. `score` says how well some cells fit as the header, and gives 0 if they cannot be.
pub(super) fn read(text: &str, score: impl Fn(&[String]) -> usize) -> Result<Table> {
    // With one kind of line end, the reader's line numbers are right for all kinds.
    let text = format!("{}\n{LAST_LINE}", text.replace("\r\n", "\n").replace('\r', "\n"));
    let mut best = (0, b',', 0);
    for separator in SEPARATORS {
        for (place, record) in records(&text, separator).take(MAX_TITLE_ROWS).enumerate() {
            let points = score(&headers_of(&record));
            if points > best.0 {
                best = (points, separator, place);
            }
        }
    }
    let (1.., separator, place) = best else { return Err(no_header(&text)) };
    let mut all = records(&text, separator).skip(place);
    let headers = all.next().as_ref().map(headers_of).unwrap_or_default();
    if headers.len() > MAX_COLUMNS {
        return Err(ToolError::validation(format!("The file has over {MAX_COLUMNS} columns.")));
    }
    let mut table = Table { headers, records: Vec::new() };
    for record in all {
        if record.cells.len() == 1 && record.cells.as_slice() == LAST_LINE {
            return Ok(table);
        }
        table.add(record)?;
    }
    Err(open_quote(table.records.last().map_or(1, |record| record.line)))
}

impl Table {
    fn add(&mut self, record: Record) -> Result<()> {
        let line = record.line;
        if record.cells.as_slice().ends_with(LAST_LINE) {
            return Err(open_quote(line));
        }
        // Jira exports 1,000 issues at a time, so files are often joined, each with its header.
        let is_header = record.cells.len() >= self.headers.len()
            && self.headers.iter().enumerate().all(|(place, it)| cleaned(record.cell(place)) == it);
        if record.is_blank() || is_header {
            return Ok(());
        }
        if let Some(extra) =
            record.cells.iter().skip(self.headers.len()).find(|it| !it.trim().is_empty())
        {
            return Err(ToolError::validation(format!(
                "Line {line} has more cells than the header's {}: '{}' is under no column.",
                self.headers.len(),
                suggest::excerpt(extra)
            ))
            .hint("Put a cell that holds the separator in double quotes."));
        }
        if self.records.len() == MAX_ROWS {
            return Err(ToolError::validation(format!("The file has over {MAX_ROWS} rows."))
                .hint("Split it, and import the parts one after the other."));
        }
        self.records.push(record);
        Ok(())
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Reading a string with rows of any length cannot fail.
    reader.into_records().flatten().map(|cells| {
        // The position is that of the end of the previous record, before any empty lines.
        let start = cells.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let empty_lines = text.bytes().skip(start.0).take_while(|byte| *byte == b'\n').count();
        Record { line: start.1 + empty_lines as u64, cells }
    })
}

fn headers_of(record: &Record) -> Vec<String> {
    record.cells.iter().map(|cell| cleaned(cell).to_owned()).collect()
}

/// A header without spaces around it, or the byte order mark of a file that was joined on.
fn cleaned(header: &str) -> &str {
    header.trim_start_matches('\u{feff}').trim()
}

fn open_quote(line: u64) -> ToolError {
    ToolError::validation(format!(
        "The row at line {line} opens a double quote and never closes it."
    ))
    .hint("The file may have been cut short.")
}

fn no_header(text: &str) -> ToolError {
    let first = text.lines().find(|line| !line.trim().is_empty() && *line != LAST_LINE);
    let Some(first) = first else { return ToolError::validation("The file is empty.") };
    ToolError::validation(format!(
        "No column is named Title or Summary in the first {MAX_TITLE_ROWS} rows. The file starts with '{}'.",
        suggest::excerpt(first)
    ))
    .hint(r#"Name the column of titles, as in "columns": [{"header": "Aufgabe", "field": "title"}]."#)
}
