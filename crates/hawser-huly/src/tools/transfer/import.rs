//! Importing issues from a CSV file.
//!
//! An imported issue's id is a hash of its project and its key in the file. So any later call, from
//! any machine, can tell which rows are there, and Huly's database refuses a second copy.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hawser_core::{About, Effect, FilePath, Id, Progress, Reach, ToolError, suggest, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::import_plan::{Plan, PlannedRow, Planner, Replacement};
use crate::Result;
use crate::account::HomeLock;
use crate::import::{self, ColumnChoice, Problems};
use crate::input::written_date::DateOrder;
use crate::model::{Doc, class};
use crate::tools::files::local_files;
use crate::tools::issues::{creation, links};
use crate::tools::{Registry, show, toolset};
use crate::workspace::ObjectIds;
use crate::write::Writer;

/// How many rows a result shows one by one.
const SHOWN_ROWS: usize = 20;

pub(crate) fn register(registry: &mut Registry) {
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
    async fn text(&self, writer: &Writer) -> Result<String> {
        let bytes = match (&self.path, self.csv.as_deref().filter(|text| !text.is_empty())) {
            (Some(path), None) => local_files::read(writer, path).await?,
            (None, Some(text)) => text.as_bytes().to_vec(),
            _ => return Err(ToolError::validation("Give either 'path' or 'csv'.")),
        };
        local_files::check_size(bytes.len())?;
        if bytes.starts_with(b"PK\x03\x04") {
            return Err(ToolError::validation(
                "That is a workbook or a zip file. Save the sheet as CSV UTF-8.",
            ));
        }
        let damaged = |line| ToolError::validation(format!("Line {line}: {}", text::DAMAGE_ADVICE));
        text::decode(&bytes).into_text().map_err(damaged)
    }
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
    let sheet =
        import::read(&input.text(&writer).await?, choices, input.date_order, &mut problems)?;
    let project = writer.project(&input.project_identifier).await?;
    creation::may_add_issues(&writer, &project, &[]).await?;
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
                &creation::facts(&it.draft, ""),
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
    let rest = match plan.new.len() - outcome.done() {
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

impl Outcome {
    fn done(&self) -> usize {
        self.created.len() + self.raced
    }
}

/// Creates the plan's rows in their order, each in one request, until the time is up.
async fn store(
    writer: &Writer,
    project: &Doc,
    plan: &mut Plan,
    deadline: Instant,
) -> Result<Outcome> {
    let parts = plan.choices.create_missing(writer).await?;
    plan.new.iter_mut().for_each(|row| row.draft.adopt(&parts));
    let total = plan.new.len();
    let mut outcome = Outcome::default();
    let stopped = |row: &PlannedRow, done: usize, error: ToolError| {
        let line = row.line;
        let message =
            format!("The import stopped at line {line}, with {done} of {total} rows done. {error}");
        ToolError { message, ..error }
    };
    for batch in plan.new.chunk_by(|left, right| left.batch == right.batch) {
        let claimed = claim(writer, batch).await;
        let (_lock, raced) = claimed.map_err(|error| stopped(&batch[0], outcome.done(), error))?;
        plan.stored.extend(raced);
        for row in batch {
            let done = outcome.done();
            if plan.stored.contains_key(&row.draft.id) {
                outcome.raced += 1;
                continue;
            } else if done > 0 && (Instant::now() >= deadline || writer.call().is_cancelled()) {
                return Ok(outcome);
            }
            let parent = row.parent.as_ref().and_then(|id| plan.stored.get(id));
            let created = create_row(writer, project, row, parent).await;
            let issue = created.map_err(|error| stopped(row, done, error))?;
            let arrow = show::when(!row.key.is_empty(), " → ");
            let key = suggest::excerpt(&row.key);
            outcome.created.push(format!("{key}{arrow}{}", issue.text("identifier")));
            plan.stored.insert(issue.id().to_owned(), issue);
            let message = "Importing".to_owned();
            writer.call().report(Progress { done: done as u64 + 1, total: total as u64, message });
        }
    }
    Ok(outcome)
}

/// Locks a batch, and gives those of its issues that another call has created. Two calls with one
/// file then take no number for the same row. There are sixteen locks, so calls with different files
/// seldom wait.
async fn claim(writer: &Writer, batch: &[PlannedRow]) -> Result<(HomeLock, HashMap<String, Doc>)> {
    let name = batch.first().map_or("", |row| &row.batch);
    let lock = writer.lock(&format!("import-{name:.1}")).await?;
    let ids = ObjectIds::from_iter(batch.iter().map(|row| (class::ISSUE, &*row.draft.id)));
    Ok((lock, ids.load(writer).await?))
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
