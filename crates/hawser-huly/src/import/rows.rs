//! Turns a file's records into rows with typed values.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};

use super::columns::{self, ColumnChoice, Columns, Field, Origin};
use super::table::{self, Record, Table};
use super::{jira_wiki, values};
use crate::Result;
use crate::input::date;
use crate::input::written_date::{self, DateOrder};

/// The most problems that one message names.
const MAX_PROBLEMS: usize = 30;
/// The days since 1900 that a spreadsheet writes for an unformatted date, from 1982 to 2091.
const SERIAL_DAYS: std::ops::Range<f64> = 30_000.0..70_000.0;
const SERIAL_DAY_OF_1970: f64 = 25_569.0;

/// What a file holds.
pub(crate) struct Sheet {
    pub(crate) rows: Vec<Row>,
    /// `Summary → title`, for each column that holds a built-in field.
    pub(crate) columns_read: Vec<String>,
    /// The names of the other columns that have values.
    pub(crate) other_columns: Vec<String>,
    /// The lines of the rows that were left out for having no title.
    pub(crate) untitled_lines: Vec<u64>,
    /// The lines of the rows that were left out as sums of the others.
    pub(crate) total_lines: Vec<u64>,
    pub(crate) dates: DateReader,
}

/// One issue as the file has it. Texts are Markdown, and what the file lacks is empty.
#[derive(Debug, Default)]
pub(crate) struct Row {
    pub(crate) line: u64,
    pub(crate) title: String,
    pub(crate) description: String,
    /// What people call it in the other tracker, such as `SHOP-7`.
    pub(crate) key: String,
    /// Jira's internal number, by which it names a parent.
    pub(crate) id: String,
    pub(crate) parent: String,
    pub(crate) task_type: String,
    pub(crate) status: String,
    pub(crate) status_category: String,
    pub(crate) resolution: String,
    pub(crate) priority: String,
    pub(crate) assignee: String,
    pub(crate) labels: Vec<String>,
    pub(crate) components: Vec<String>,
    pub(crate) milestone: String,
    pub(crate) milestone_date: Option<i64>,
    pub(crate) due_date: Option<i64>,
    pub(crate) estimation: Option<f64>,
    pub(crate) blocked_by: Vec<String>,
    pub(crate) blocks: Vec<String>,
    pub(crate) related: Vec<String>,
    pub(crate) comments: Vec<Comment>,
    pub(crate) creator: String,
    /// As written, since it is only quoted.
    pub(crate) created: String,
    /// The filled cells of other columns, each with its place in [`Sheet::other_columns`].
    pub(crate) others: Vec<(usize, String)>,
}

#[derive(Debug)]
pub(crate) struct Comment {
    /// Who wrote it and when, as far as the file says.
    pub(crate) byline: String,
    pub(crate) text: String,
}

/// What stands in the way of an import. Each problem is named once, with the first line that has it.
#[derive(Default)]
pub(crate) struct Problems {
    in_order: Vec<(u64, String)>,
    repeats: HashMap<String, usize>,
}

impl Problems {
    pub(crate) fn add(&mut self, line: u64, problem: String) {
        let repeats = self.repeats.entry(problem.clone()).and_modify(|it| *it += 1).or_default();
        if *repeats == 0 {
            self.in_order.push((line, problem));
        }
    }

    /// The value, or nothing after noting the error.
    pub(crate) fn check<T>(&mut self, line: u64, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.add(line, error.message)).ok()
    }

    pub(crate) fn into_result(mut self) -> Result<()> {
        if self.in_order.is_empty() {
            return Ok(());
        }
        self.in_order.sort_by_key(|(line, _)| *line);
        let describe = |(line, problem): &(u64, String)| match self.repeats.get(problem) {
            Some(more @ 1..) => format!("\n- Line {line} and {more} more: {problem}"),
            _ => format!("\n- Line {line}: {problem}"),
        };
        let named: String = self.in_order.iter().take(MAX_PROBLEMS).map(describe).collect();
        let rest = match self.in_order.len().saturating_sub(MAX_PROBLEMS) {
            0 => String::new(),
            more => format!("\n- And {more} more."),
        };
        Err(ToolError::validation(format!("Nothing was imported.{named}{rest}")).hint(
            "Correct the file, or say what it means: `values` replaces a value, `dateOrder` settles \
             dates, and `columns` can ignore a column.",
        ))
    }
}

/// Reads a file's dates, all in the same order of day and month.
pub(crate) struct DateReader {
    /// The orders that fit every date in the file.
    orders: Vec<DateOrder>,
}

impl DateReader {
    fn for_file<'a>(given: Option<DateOrder>, cells: impl Iterator<Item = &'a str>) -> Self {
        if let Some(order) = given {
            return Self { orders: vec![order] };
        }
        let mut orders = vec![DateOrder::Mdy, DateOrder::Dmy, DateOrder::Ymd];
        for cell in cells {
            let own: Vec<_> =
                written_date::readings(cell).iter().filter_map(|it| it.order).collect();
            orders.retain(|order| own.is_empty() || own.contains(order));
        }
        Self { orders }
    }

    pub(crate) fn read(&self, column: &str, text: &str) -> Result<i64> {
        if let Some(days) = text.parse().ok().filter(|days| SERIAL_DAYS.contains(days)) {
            return Ok(((days - SERIAL_DAY_OF_1970) * 86_400.0).round() as i64 * 1000);
        }
        let all = written_date::readings(text);
        let mut fitting = all.clone();
        fitting.retain(|reading| reading.order.is_none_or(|order| self.orders.contains(&order)));
        if fitting.is_empty() && !all.is_empty() {
            return Err(ToolError::validation(format!(
                "'{}' has its day and month in another order than `dateOrder` or the file's other dates.",
                suggest::excerpt(text)
            )));
        }
        date::the_only(column, text, &fitting)
    }
}

/// Reads `text`. A cell that cannot be read goes to `problems`, so that one message names them all.
pub(crate) fn read(
    text: &str,
    choices: &[ColumnChoice],
    order: Option<DateOrder>,
    problems: &mut Problems,
) -> Result<Sheet> {
    let table = table::read(text, |headers| Columns::score(headers, choices))?;
    let columns = Columns::of(&table, choices)?;
    let date_cells = table.records.iter().flat_map(|record| {
        [Field::DueDate, Field::MilestoneDate, Field::Created]
            .map(|field| columns.cells(record, field))
    });
    let dates = DateReader::for_file(order, date_cells.flatten());
    let mut other_columns: Vec<String> = Vec::new();
    let mut others = Vec::new();
    for place in &columns.others {
        let name = match columns::field_name(&table.headers[*place]) {
            "" => format!("column {}", place + 1),
            name => name.to_owned(),
        };
        let known = other_columns.iter().position(|own| *own == name);
        others.push((known.unwrap_or(other_columns.len()), *place));
        other_columns.extend(known.is_none().then_some(name));
    }
    let reader = RowReader {
        table: &table,
        columns: &columns,
        dates: &dates,
        others,
        names: account_names(&table),
    };
    let (totals, issues): (Vec<_>, Vec<_>) = table.records.iter().partition(|it| it.is_total());
    let (titled, untitled): (Vec<_>, Vec<_>) =
        issues.into_iter().partition(|it| columns.cells(it, Field::Title).next().is_some());
    Ok(Sheet {
        rows: titled.into_iter().map(|record| reader.row(record, problems)).collect(),
        columns_read: columns.described(&table),
        other_columns,
        untitled_lines: untitled.iter().map(|record| record.line).collect(),
        total_lines: totals.iter().map(|record| record.line).collect(),
        dates,
    })
}

struct RowReader<'a> {
    table: &'a Table,
    columns: &'a Columns,
    dates: &'a DateReader,
    /// For each other column, its place among their names and its place in the file.
    others: Vec<(usize, usize)>,
    /// People's names by their Jira account id.
    names: HashMap<&'a str, &'a str>,
}

impl RowReader<'_> {
    fn row(&self, record: &Record, problems: &mut Problems) -> Row {
        let line = record.line;
        let cells = |field| self.columns.cells(record, field);
        let first = |field| cells(field).next().map(single_spaced).unwrap_or_default();
        let list = |field| {
            let items = cells(field).flat_map(|cell| cell.split([',', ';', '\n']));
            items.map(single_spaced).filter(|item| !item.is_empty()).collect()
        };
        let mut date = |field| {
            let text = cells(field).next()?;
            problems.check(line, self.dates.read(self.header(field), text))
        };
        let due_date = date(Field::DueDate);
        let milestone_date = date(Field::MilestoneDate);
        let estimation = cells(Field::Estimation).next();
        let others = self.others.iter().map(|(name, place)| (*name, record.cell(*place)));
        Row {
            line,
            title: first(Field::Title),
            description: self.markdown(&cells(Field::Description).collect::<Vec<_>>().join("\n\n")),
            key: first(Field::Key),
            id: first(Field::Id),
            parent: first(Field::Parent),
            task_type: first(Field::TaskType),
            status: first(Field::Status),
            status_category: first(Field::StatusCategory),
            resolution: first(Field::Resolution),
            priority: first(Field::Priority),
            assignee: first(Field::Assignee),
            labels: list(Field::Labels),
            components: cells(Field::Component).map(single_spaced).collect(),
            // Jira has a column for each sprint that the issue has been in, the latest last.
            milestone: cells(Field::Milestone).last().map(single_spaced).unwrap_or_default(),
            milestone_date,
            due_date,
            estimation: estimation.and_then(|text| problems.check(line, self.hours(text))),
            blocked_by: list(Field::BlockedBy),
            blocks: list(Field::Blocks),
            related: list(Field::Related),
            comments: cells(Field::Comment).map(|cell| self.comment(cell)).collect(),
            creator: first(Field::Creator),
            created: first(Field::Created),
            others: others
                .filter(|(_, cell)| !cell.is_empty())
                .map(|(name, cell)| (name, cell.to_owned()))
                .collect(),
        }
    }

    fn header(&self, field: Field) -> &str {
        self.columns.places(field).next().map_or("", |place| &self.table.headers[place])
    }

    fn hours(&self, text: &str) -> Result<f64> {
        let header = self.header(Field::Estimation);
        // A custom field, whose name is in parentheses, holds the number that was typed.
        let is_in_seconds = self.columns.origin == Origin::Jira
            && !header.contains('(')
            && !header.to_lowercase().contains("hours");
        let hours = if is_in_seconds { values::jira_hours(text) } else { values::hours(text) };
        hours.map_err(|problem| {
            ToolError::validation(format!("'{}' under {header} {problem}.", suggest::excerpt(text)))
        })
    }

    fn markdown(&self, text: &str) -> String {
        match self.columns.origin {
            Origin::Jira => jira_wiki::to_markdown(&self.with_names(text)),
            Origin::Linear | Origin::Other => text.to_owned(),
        }
    }

    /// `text` with `@Name` for each mention whose account the file names.
    fn with_names(&self, text: &str) -> String {
        const MENTION: &str = "[~accountid:";
        let mut parts = text.split(MENTION);
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| {
            match part.split_once(']').and_then(|(id, rest)| Some((self.names.get(id)?, rest))) {
                Some((name, rest)) => text + "@" + name + rest,
                None => text + MENTION + part,
            }
        })
    }

    /// Jira writes a comment as `time;author;text`.
    fn comment(&self, cell: &str) -> Comment {
        match cell.splitn(3, ';').collect::<Vec<_>>().as_slice() {
            [time, author, text] if !written_date::readings(time).is_empty() => {
                let author = self.names.get(author).unwrap_or(author);
                Comment { byline: format!("{author}, {time}"), text: self.markdown(text) }
            }
            _ => Comment { byline: String::new(), text: self.markdown(cell) },
        }
    }
}

/// Jira Cloud names the authors of comments by account id alone. Columns such as `Reporter` and
/// `Reporter Id` tell who they are.
fn account_names(table: &Table) -> HashMap<&str, &str> {
    let mut names = HashMap::new();
    for role in ["Assignee", "Reporter", "Creator", "Watchers", "Project lead"] {
        let places = |header: String| {
            (0..table.headers.len())
                .filter(move |place| table.headers[*place].eq_ignore_ascii_case(&header))
        };
        for (id, name) in places(format!("{role} Id")).zip(places(role.to_owned())) {
            let pairs = table.records.iter().map(|record| (record.cell(id), record.cell(name)));
            names.extend(pairs.filter(|(id, name)| !id.is_empty() && !name.is_empty()));
        }
    }
    names
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
