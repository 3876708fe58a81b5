//! Importing issues from a CSV file.
//!
//! An imported issue's id is a hash of its project and its key in the file. So any later call, from
//! any machine, can tell which rows are there, and Huly's database refuses a second copy.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use hawser_core::{About, Effect, FilePath, Id, Progress, Reach, ToolError, suggest, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::import_plan::{Plan, PlannedRow, Planner, Replacement};
use super::{Registry, issue_creation, links, show, spaces, toolset};
use crate::Result;
use crate::import::{self, ColumnChoice, Problems};
use crate::input::written_date::DateOrder;
use crate::model::{Doc, class};
use crate::workspace::Find;
use crate::write::Writer;

const MAX_FILE_BYTES: u64 = 32 << 20;
/// How many rows a result shows one by one.
const SHOWN_ROWS: usize = 20;

pub(super) fn register(registry: &mut Registry) {
    registry.add(IMPORT_ISSUES, import_issues);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Import {
    project_identifier: Id,
    /// The CSV file
    path: Option<FilePath>,
    /// Its text, in place of `path`
    csv: Option<String>,
    /// Only check, and say what would be created
    dry_run: Option<bool>,
    /// The meaning of columns whose names are not known
    columns: Option<Vec<ColumnChoice>>,
    /// Values to read as others
    values: Option<Vec<Replacement>>,
    /// For dates such as 03/04/27
    date_order: Option<DateOrder>,
    /// A name for this file, if another with the same keys or titles went into this project
    source: Option<Id>,
    /// Stops after this long, to go on at the next call
    #[serde(default = "show::limit::<45>")]
    #[schemars(range(min = 0, max = 86_400))]
    max_seconds: usize,
}

impl Import {
    fn text(&self) -> Result<String> {
        let bytes = match (&self.path, self.csv.as_deref().filter(|text| !text.is_empty())) {
            (Some(path), None) => read_file(path).map_err(|cause| {
                ToolError::validation(format!("Could not read {}: {cause}.", path.display()))
            })?,
            (None, Some(text)) => text.as_bytes().to_vec(),
            _ => return Err(ToolError::validation("Give either 'path' or 'csv'.")),
        };
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(ToolError::validation(format!(
                "The file is over {} MiB.",
                MAX_FILE_BYTES >> 20
            )));
        } else if bytes.starts_with(b"PK\x03\x04") {
            return Err(ToolError::validation(
                "That is a workbook or a zip file. Save the sheet as CSV UTF-8.",
            ));
        }
        let damaged = |line| ToolError::validation(format!("Line {line}: {}", text::DAMAGE_ADVICE));
        text::decode(&bytes).into_text().map_err(damaged)
    }
}

/// The file's bytes, up to one past the limit.
fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    // Opening a pipe or a device could wait for ever.
    if !path.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

const IMPORT_ISSUES: About = About {
    name: "import_issues",
    toolset: toolset::TRANSFER,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Creates issues from a CSV file of Jira, Linear or a spreadsheet, with their \
        parents, links, labels and comments. The whole file is checked first. Rows that are \
        already there are left alone, so calling it again goes on and duplicates nothing. Start \
        with `dryRun`.",
};

async fn import_issues(writer: Writer, input: Import) -> Result<String> {
    let deadline = Instant::now() + Duration::from_secs(input.max_seconds as u64);
    let mut problems = Problems::default();
    let choices = input.columns.as_deref().unwrap_or_default();
    let sheet = import::read(&input.text()?, choices, input.date_order, &mut problems)?;
    let project = spaces::in_use(writer.project(&input.project_identifier).await?)?;
    issue_creation::may_add_issues(&writer, &project, &[]).await?;
    let replacements = input.values.as_deref().unwrap_or_default();
    let planner = Planner::new(&writer, &project, &sheet, replacements, problems).await?;
    let mut plan = planner.plan(input.source.as_deref().unwrap_or_default()).await?;

    let place = project.text("identifier");
    let rows = show::count(sheet.rows.len() as i64, "row");
    let notes: String = plan.notes.iter().map(|note| format!("\n- {note}")).collect();
    if sheet.rows.is_empty() {
        return Ok(format!("The file has no row with a title, so nothing was imported.{notes}"));
    } else if input.dry_run == Some(true) {
        let first = plan.new.iter().take(SHOWN_ROWS).map(|it| {
            show::row([
                &format!("line {}", it.line),
                &show::summary(&it.draft.title),
                &issue_creation::facts(&it.draft, ""),
            ])
        });
        let first = show::section("The first rows", &first.collect::<Vec<_>>().join("\n"));
        return Ok(format!(
            "{}## Would import {} of {rows} into {place}{notes}{first}",
            show::DRY_RUN,
            plan.new.len()
        ));
    }
    let outcome = store(&writer, &project, &mut plan, deadline).await?;
    let raced = show::tagged(
        "\n- Created by another call meanwhile:",
        &show::count(outcome.raced as i64, "row"),
    );
    let rest = match plan.new.len() - outcome.created.len() - outcome.raced {
        0 => String::new(),
        left => format!(
            "\n\nNot finished: {left} to go. Call again with the same arguments, and no \
             client_request_id or a new one."
        ),
    };
    Ok(format!(
        "## Imported {} of {rows} into {place}{}{raced}{notes}{}{rest}",
        outcome.created.len(),
        show::tagged(
            "\n- Created:",
            show::when(!outcome.created.is_empty(), &suggest::list(&outcome.created))
        ),
        show::tagged("\n- URL:", &writer.web_address(&project))
    ))
}

#[derive(Default)]
struct Outcome {
    /// `SHOP-7 → LAMP-12`, or the identifier alone for a row without a key.
    created: Vec<String>,
    /// How many rows another call has created since the plan was made.
    raced: usize,
}

/// Creates the plan's rows in their order, each in one request, until the time is up.
async fn store(
    writer: &Writer,
    project: &Doc,
    plan: &mut Plan,
    deadline: Instant,
) -> Result<Outcome> {
    let parts = plan.choices.create_missing(writer).await?;
    let mut stored: HashMap<String, Doc> = std::mem::take(&mut plan.stored);
    let mut outcome = Outcome::default();
    let total = plan.new.len() as u64;
    for (done, row) in plan.new.iter_mut().enumerate() {
        if done > 0 && (Instant::now() >= deadline || writer.call().is_cancelled()) {
            break;
        }
        row.draft.adopt(&parts);
        let parent = row.parent.as_ref().and_then(|id| stored.get(id));
        let create = async {
            // Under the lock, two calls with one file take no number for a row that the other has.
            // There are sixteen locks, so calls with different files seldom wait.
            let _lock = writer.lock(&format!("import-{:.1}", row.draft.id)).await?;
            match writer.find_one(Find::by_id(class::ISSUE, &row.draft.id)).await? {
                Some(issue) => Ok((issue, false)),
                None => create_row(writer, project, row, parent).await.map(|issue| (issue, true)),
            }
        };
        let (issue, is_new) = create.await.map_err(|error: ToolError| ToolError {
            message: format!(
                "The import stopped at line {}, with {done} of {total} rows done. {error}",
                row.line
            ),
            ..error
        })?;
        if is_new {
            let from = show::when(!row.key.is_empty(), " → ");
            outcome.created.push(format!(
                "{}{from}{}",
                suggest::excerpt(&row.key),
                issue.text("identifier")
            ));
        } else {
            outcome.raced += 1;
        }
        stored.insert(issue.id().to_owned(), issue);
        writer.call().report(Progress {
            done: done as u64 + 1,
            total,
            message: "Importing".to_owned(),
        });
    }
    Ok(outcome)
}

/// The links to the issue go first, since a row that is there is not looked at again.
async fn create_row(
    writer: &Writer,
    project: &Doc,
    row: &PlannedRow,
    parent: Option<&Doc>,
) -> Result<Doc> {
    let new = Doc::from(json!({"_id": row.draft.id, "_class": class::ISSUE}));
    for link in &row.backlinks {
        links::add(writer, &writer.issue(&link.holder).await?, link.field, &new).await?;
    }
    row.draft.insert(writer, project, parent).await
}
