//! Reads issues from a CSV file of Jira, Linear or a spreadsheet. Nothing here knows the workspace:
//! the tool `import_issues` matches the names.

mod columns;
mod jira_wiki;
mod rows;
mod table;
mod values;

pub(crate) use columns::ColumnChoice;
pub(crate) use rows::{Problems, Row, Sheet, read};
pub(crate) use values::{category_named, priority_named};
