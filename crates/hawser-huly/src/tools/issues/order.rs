//! Sorting issues by any column.

use super::table::{Column, Table};
use crate::Result;
use crate::input::name;
use crate::model::Doc;
use crate::workspace::{ValueKind, Workspace};

/// An order of issues by one column. Those without a value come last either way.
pub(crate) struct Order {
    pub(crate) column: Column,
    is_reversed: bool,
}

/// What a cell is sorted by: a text, then a number.
type SortKey = (String, f64);

impl Order {
    pub(crate) const BY_IDENTIFIER: Self = Self { column: Column::Identifier, is_reversed: false };

    pub(crate) async fn parse(given: &str, workspace: &Workspace) -> Result<Self> {
        let columns = Column::all(&workspace.workflows().await?.custom_fields);
        let column = name::pick("column", given.trim_start_matches('-'), &columns)?.clone();
        Ok(Self { column, is_reversed: given.starts_with('-') })
    }

    /// Sorts here, since Huly would put no priority first and order statuses and people by id.
    pub(crate) fn sort(&self, table: &Table, issues: Vec<Doc>) -> Vec<Doc> {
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

pub(crate) fn sort_key(table: &Table, column: &Column, issue: &Doc) -> Option<SortKey> {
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
