//! Listing and finding issues.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::filter::Filter;
use super::order::Order;
use super::table::{self, Column, ROW, Table};
use super::totals;
use crate::Result;
use crate::input::name::Named;
use crate::model::{Doc, class};
use crate::tools::search::{self, Search};
use crate::tools::{Registry, show, toolset};
use crate::workspace::{Find, Workspace};

pub(crate) fn register(registry: &mut Registry) {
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
        return totals::tables(&workspace, &selection, &Column::pick(names, &workflows)?).await;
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
    Ok(found.shown("Issues", &table::rows(&workspace, &found.rows).await?))
}
