//! Counts and hours over issues, in all and by the values of a column.

use std::collections::HashMap;

use hawser_core::ToolError;

use super::filter::Selection;
use super::order::sort_key;
use super::table::{Column, Table};
use crate::Result;
use crate::input::name::Named;
use crate::input::number;
use crate::model::Doc;
use crate::tools::show;
use crate::workspace::Workspace;

/// The most groups in one table of totals. The rest are summed in one row.
const MAX_GROUPS: usize = 60;
const MAX_TOTALS_TABLES: usize = 4;

/// The sums over some issues.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) issues: usize,
    pub(crate) open: usize,
    pub(crate) estimated: f64,
    pub(crate) reported: f64,
    /// What is left of the estimates of open issues.
    remaining: f64,
}

impl Totals {
    /// The columns that are summed.
    pub(crate) const COLUMNS: &[Column] = &[Column::Status, Column::Estimation, Column::Reported];

    pub(crate) fn of<'a>(table: &Table, issues: impl IntoIterator<Item = &'a Doc>) -> Self {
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

/// A table of totals for each of the columns `by`.
pub(crate) async fn tables(
    workspace: &Workspace,
    selection: &Selection,
    by: &[Column],
) -> Result<String> {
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
