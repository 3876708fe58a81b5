//! Listing and finding issues, and their totals.

use std::collections::HashMap;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::issue_filter::{Filter, Selection};
use super::issue_table::{self, Column, ROW, Table};
use super::search::{self, Search};
use super::{Registry, show, toolset};
use crate::Result;
use crate::input::name::{self, Named};
use crate::input::number;
use crate::model::{Doc, class};
use crate::workspace::{Find, ValueKind, Workspace};

/// The most groups in one table of totals. The rest are summed in one row.
const MAX_GROUPS: usize = 60;
const MAX_TOTALS_TABLES: usize = 4;

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_ISSUES, list_issues);
    registry.add(SEARCH_ISSUES, search_issues);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    #[serde(flatten)]
    filter: Filter,
    /// Gives a table of these: project, taskType, status, priority, assignee, labels, component,
    /// milestone, parent, blockedBy, related, dueDate, estimation, reported, creator, created,
    /// modified, url, or a custom field's name
    columns: Option<Vec<Id>>,
    /// A column: most urgent, earliest or smallest first. A minus before it reverses that
    sort: Option<Id>,
    /// Columns. Gives counts and hours for each of their values, in place of the issues
    totals_by: Option<Vec<Id>>,
    #[serde(default = "show::limit::<50>")]
    #[schemars(range(min = 1, max = 250))]
    limit: usize,
    cursor: Option<Id>,
}

const LIST_ISSUES: About = About {
    name: "list_issues",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists issues that pass every given filter, last changed first, or gives their \
        totals by status, person, milestone or any other column. Closed ones are included unless \
        `state` is open.",
};

async fn list_issues(workspace: Workspace, input: List) -> Result<String> {
    // The caches load at the same time.
    let (selection, workflows, _) = tokio::try_join!(
        input.filter.select(&workspace),
        workspace.workflows(),
        workspace.people()
    )?;
    if let Some(names) = input.totals_by.as_deref().filter(|names| !names.is_empty()) {
        return totals(&workspace, &selection, &Column::pick(names, &workflows)?).await;
    }
    let layout =
        Layout::new(Column::pick(input.columns.as_deref().unwrap_or_default(), &workflows)?);
    let heading = format!("Issues in {}", selection.place());
    match &input.sort {
        Some(given) => {
            let order = Order::parse(given, &workspace).await?;
            sorted_page(&workspace, selection.find, &order, &layout, &input, &heading).await
        }
        None => {
            let attributes = [Column::attributes(layout.columns()), vec!["modifiedOn"]].concat();
            let find = selection.find.fields(&attributes);
            let mut page =
                workspace.page(find, "modifiedOn", input.limit, input.cursor.as_deref()).await?;
            let table = Table::load(&workspace, &page.rows, layout.columns()).await?;
            let (body, count) = layout.body(&table, &page.rows);
            page.rows.truncate(count);
            Ok(show::page(&heading, &page, &body))
        }
    }
}

/// How a page shows its issues.
enum Layout {
    Rows,
    Table(Vec<Column>),
}

impl Layout {
    /// A table starts with the identifier and ends with the title, unless they were given a place.
    fn new(mut columns: Vec<Column>) -> Self {
        if columns.is_empty() {
            return Self::Rows;
        }
        if !columns.contains(&Column::Identifier) {
            columns.insert(0, Column::Identifier);
        }
        if !columns.contains(&Column::Title) {
            columns.push(Column::Title);
        }
        Self::Table(columns)
    }

    fn columns(&self) -> &[Column] {
        match self {
            Self::Rows => ROW,
            Self::Table(columns) => columns,
        }
    }

    /// The text of as many `issues` as fit on a page, and their number.
    fn body(&self, table: &Table, issues: &[Doc]) -> (String, usize) {
        let (head, mut rows): (_, Vec<_>) = match self {
            Self::Rows => (String::new(), issues.iter().map(|it| table.row(it)).collect()),
            Self::Table(columns) => (
                show::table_head(columns.iter().map(Named::name)),
                issues.iter().map(|issue| table.table_row(columns, issue)).collect(),
            ),
        };
        rows.truncate(show::fitting(&rows));
        (head + &rows.join("\n"), rows.len())
    }
}

/// An order of issues by one column. Those without a value come last either way.
pub(super) struct Order {
    pub(super) column: Column,
    is_reversed: bool,
}

/// What a cell is sorted by: a text, then a number.
type SortKey = (String, f64);

impl Order {
    pub(super) const BY_IDENTIFIER: Self = Self { column: Column::Identifier, is_reversed: false };

    pub(super) async fn parse(given: &str, workspace: &Workspace) -> Result<Self> {
        let columns = Column::all(&workspace.workflows().await?.custom_fields);
        let column = name::pick("column", given.trim_start_matches('-'), &columns)?.clone();
        Ok(Self { column, is_reversed: given.starts_with('-') })
    }

    /// Sorts here, since Huly would put no priority first and order statuses and people by id.
    pub(super) fn sort(&self, table: &Table, issues: Vec<Doc>) -> Vec<Doc> {
        let compare =
            |left: &SortKey, right: &SortKey| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1));
        let with_keys = |issue: Doc| {
            let tie = sort_key(table, &Column::Identifier, &issue).unwrap_or_default();
            (sort_key(table, &self.column, &issue), tie, issue)
        };
        let mut keyed: Vec<_> = issues.into_iter().map(with_keys).collect();
        keyed.sort_by(|left, right| {
            let order = match (&left.0, &right.0) {
                (Some(left), Some(right)) if self.is_reversed => compare(right, left),
                (Some(left), Some(right)) => compare(left, right),
                (left, right) => right.is_some().cmp(&left.is_some()),
            };
            order.then_with(|| compare(&left.1, &right.1))
        });
        keyed.into_iter().map(|(.., issue)| issue).collect()
    }
}

fn sort_key(table: &Table, column: &Column, issue: &Doc) -> Option<SortKey> {
    let by_number = |number: Option<f64>| Some((String::new(), number?));
    let by_text = || Some((table.items(column, issue).first()?.to_lowercase(), 0.0));
    match column {
        Column::Identifier | Column::Url => {
            let project = issue.text("identifier").rsplit_once('-').unwrap_or_default().0;
            Some((project.to_owned(), issue.number("number")))
        }
        Column::Status => {
            let status = table.workflows.status(issue.text("status"))?;
            Some((format!("{} {}", status.category as u8, status.name), 0.0))
        }
        Column::Priority
        | Column::DueDate
        | Column::Estimation
        | Column::Reported
        | Column::Created
        | Column::Modified => {
            by_number(Some(issue.number(column.attribute())).filter(|it| *it > 0.0))
        }
        Column::Custom(fields) if column.is_numeric() => {
            by_number(fields.iter().find_map(|field| field.value_in(issue).as_f64()))
        }
        Column::Custom(fields) => {
            let (field, first) =
                fields.iter().find_map(|it| Some((it, it.items_in(issue).first()?)))?;
            match &field.kind {
                ValueKind::Choice(choices) => {
                    by_number(choices.iter().position(|it| first == it).map(|place| place as f64))
                }
                _ => by_text(),
            }
        }
        _ => by_text(),
    }
}

/// A page of all issues in `order`. Its cursor is the number of issues before it.
async fn sorted_page(
    workspace: &Workspace,
    find: Find,
    order: &Order,
    layout: &Layout,
    input: &List,
    heading: &str,
) -> Result<String> {
    let start: usize = input.cursor.as_deref().map_or(Ok(0), str::parse).map_err(|_| {
        ToolError::validation("'cursor' must be one that an earlier page gave, with this `sort`.")
    })?;
    let sorted_by = std::slice::from_ref(&order.column);
    let attributes = [Column::attributes(layout.columns()), Column::attributes(sorted_by)].concat();
    let issues = workspace.find_every(find.fields(&attributes)).await?;
    let issues = order.sort(&Table::load(workspace, &issues, sorted_by).await?, issues);
    let rest = issues.get(start..).unwrap_or_default();
    let page = &rest[..input.limit.min(rest.len())];
    let (body, count) = layout.body(&Table::load(workspace, page, layout.columns()).await?, page);
    Ok(match rest.len() - count {
        _ if count == 0 => show::none(heading),
        0 => format!("## {heading} ({count})\n{body}"),
        more => format!(
            "## {heading} ({count} of {})\n{body}\n\n{more} more: call again with cursor {}",
            rest.len(),
            start + count
        ),
    })
}

/// The sums over some issues.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) issues: usize,
    pub(super) open: usize,
    pub(super) estimated: f64,
    pub(super) reported: f64,
    /// What is left of the estimates of open issues.
    remaining: f64,
}

impl Totals {
    /// The columns that are summed.
    pub(super) const COLUMNS: &[Column] = &[Column::Status, Column::Estimation, Column::Reported];

    pub(super) fn of<'a>(table: &Table, issues: impl IntoIterator<Item = &'a Doc>) -> Self {
        let mut totals = Self::default();
        for issue in issues {
            let estimated = issue.number("estimation");
            let reported = issue.number("reportedTime");
            totals.issues += 1;
            totals.estimated += estimated;
            totals.reported += reported;
            if table.workflows.is_open(issue) {
                totals.open += 1;
                totals.remaining += (estimated - reported).max(0.0);
            }
        }
        totals
    }

    fn row(self, name: &str) -> String {
        let hours = [self.estimated, self.reported, self.remaining].map(number::rounded);
        let counts = [self.issues, self.open].map(|count| count.to_string());
        show::table_row(
            [hawser_core::suggest::excerpt(name)].into_iter().chain(counts).chain(hours),
        )
    }
}

async fn totals(workspace: &Workspace, selection: &Selection, by: &[Column]) -> Result<String> {
    if by.len() > MAX_TOTALS_TABLES {
        return Err(ToolError::validation(format!(
            "'totalsBy' takes up to {MAX_TOTALS_TABLES} columns."
        )));
    }
    let attributes = [Column::attributes(by), Column::attributes(Totals::COLUMNS)].concat();
    let issues = workspace.find_every(selection.find.clone().fields(&attributes)).await?;
    let heading = format!("Issues in {}", selection.place());
    if issues.is_empty() {
        return Ok(show::none(&heading));
    }
    let table = Table::load(workspace, &issues, by).await?;
    let all = Totals::of(&table, &issues).row("All");
    let tables: Vec<_> = by.iter().map(|column| grouped(&table, column, &issues) + &all).collect();
    Ok(format!("## {heading} ({})\n{}", issues.len(), tables.join("\n\n")))
}

/// A table with a row for each value of `column`. An issue with several values counts under each.
fn grouped(table: &Table, column: &Column, issues: &[Doc]) -> String {
    let mut groups: HashMap<String, Vec<&Doc>> = HashMap::new();
    for issue in issues {
        let mut names = table.items(column, issue);
        names.resize(names.len().max(1), "(none)".to_owned());
        names.into_iter().for_each(|name| groups.entry(name).or_default().push(issue));
    }
    let mut groups = Vec::from_iter(groups);
    // Statuses and priorities have an order of their own. Otherwise the largest group comes first.
    groups.sort_by_cached_key(|(name, members)| {
        let own = members.first().filter(|_| matches!(column, Column::Status | Column::Priority));
        let key = own.and_then(|issue| sort_key(table, column, issue));
        let place = key.map(|(text, number)| (text, number as i64));
        (place.is_none(), place, std::cmp::Reverse(members.len()), name.clone())
    });
    let others = groups.split_off(groups.len().min(MAX_GROUPS));
    if !others.is_empty() {
        let name = format!("({} others)", others.len());
        groups.push((name, others.into_iter().flat_map(|(_, members)| members).collect()));
    }
    let head = [column.name(), "issues", "open", "estimated h", "reported h", "remaining h"];
    let rows =
        groups.into_iter().map(|(name, members)| Totals::of(table, members).row(&name) + "\n");
    show::table_head(head) + &rows.collect::<String>()
}

const SEARCH_ISSUES: About = About {
    name: "search_issues",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Finds issues in all projects by words in their title or text.",
};

async fn search_issues(workspace: Workspace, input: Search) -> Result<String> {
    let all = Find::new(class::ISSUE, json!({})).fields(&Column::attributes(ROW));
    let found = search::run(&workspace, &input, all).await?;
    Ok(found.shown("Issues", &issue_table::rows(&workspace, &found.rows).await?))
}
