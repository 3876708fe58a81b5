//! Changing and deleting issues.

use std::collections::{BTreeSet, HashMap};

use futures_util::{StreamExt, stream};
use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::choices::Choices;
use super::fields::{Clearable, Fields, Setting, set_and_cleared};
use super::links;
use super::table::{Column, Table};
use crate::Result;
use crate::input::{link, name};
use crate::model::{Doc, any_of, class};
use crate::tools::text::draft::Files;
use crate::tools::text::rich_text::Revision;
use crate::tools::tracker::labels;
use crate::tools::{Registry, show, toolset};
use crate::workspace::Find;
use crate::write::{Action, Step, Writer};

const MAX_BULK_ISSUES: usize = 100;
const BULK_CONCURRENCY: usize = 8;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(UPDATE_ISSUE, update_issue);
    registry.add(BULK_UPDATE_ISSUES, bulk_update_issues);
    registry.add(DELETE_ISSUE, delete_issue);
}

/// The arguments that an update and a bulk update share.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Changes {
    #[serde(flatten)]
    fields: Fields,
    add_labels: Option<Vec<Id>>,
    remove_labels: Option<Vec<Id>>,
    /// Labels are cleared before any are added
    clear: Option<Vec<Clearable>>,
}

impl Changes {
    fn cleared(&self) -> &[Clearable] {
        self.clear.as_deref().unwrap_or_default()
    }

    /// A remark on the fields that were sent as `null` and still have a value, or nothing.
    fn remark_on_nulls(&self, writer: &Writer, issues: &[Doc]) -> String {
        let clearable = [
            ("dueDate", "dueDate", Clearable::DueDate),
            ("assignee", "assignee", Clearable::Assignee),
            ("componentLabel", "component", Clearable::ComponentLabel),
            ("milestoneLabel", "milestone", Clearable::MilestoneLabel),
        ];
        let kept = clearable.into_iter().filter(|(argument, attribute, field)| {
            writer.call().sent_null(argument)
                && !self.cleared().contains(field)
                && issues.iter().any(|issue| !issue.get(attribute).is_null())
        });
        match show::joined(kept.map(|(_, attribute, _)| attribute)).as_str() {
            "" => String::new(),
            kept => format!("\nKept: {kept} (null clears nothing; `clear` does)."),
        }
    }
}

/// The labels to put on issues and to take off them.
#[derive(Default)]
struct LabelChange {
    added: Vec<Doc>,
    removed: Vec<Doc>,
    removes_all: bool,
    /// The labels that the issues have now.
    uses: Vec<Doc>,
}

impl LabelChange {
    async fn of(writer: &Writer, changes: &Changes, issues: &[Doc]) -> Result<Self> {
        let choices = Choices::new(writer, "");
        let added = choices.labels(changes.add_labels.as_deref()).await?;
        let removed = choices.labels(changes.remove_labels.as_deref()).await?;
        let removes_all = changes.cleared().contains(&Clearable::Labels);
        if let Some(both) =
            added.iter().find(|label| removed.iter().any(|it| it.id() == label.id()))
        {
            let title = both.text("title");
            return Err(ToolError::validation(format!(
                "The label '{title}' is both added and removed."
            )));
        } else if added.is_empty() && removed.is_empty() && !removes_all {
            return Ok(Self::default());
        }
        let query = json!({"attachedTo": any_of(issues.iter().map(Doc::id))});
        let uses = writer.find(Find::new(class::LABEL_USE, query).with_archived()).await?;
        Ok(Self { added, removed, removes_all, uses })
    }

    /// The steps for one issue, and the change in words if there is any.
    fn steps(&self, writer: &Writer, issue: &Doc) -> (Vec<Step>, Option<String>) {
        let own: Vec<&Doc> =
            self.uses.iter().filter(|it| it.text("attachedTo") == issue.id()).collect();
        let is_among =
            |labels: &[Doc], used: &Doc| labels.iter().any(|it| it.id() == used.text("tag"));
        let (gone, kept): (Vec<&Doc>, Vec<&Doc>) = own.iter().partition(|used| {
            is_among(&self.removed, used) || self.removes_all && !is_among(&self.added, used)
        });
        let is_new = |label: &&Doc| own.iter().all(|used| used.text("tag") != label.id());
        let new: Vec<&Doc> = self.added.iter().filter(is_new).collect();
        let additions = new.iter().map(|label| labels::attach(writer, issue, label));
        let steps: Vec<_> = gone.into_iter().map(Step::remove).chain(additions).collect();
        let titles = |labels: &[&Doc]| {
            show::joined(BTreeSet::from_iter(labels.iter().map(|it| it.text("title"))))
        };
        let change = show::change("labels", &titles(&own), &titles(&[kept, new].concat()));
        let change = Some(change).filter(|_| !steps.is_empty());
        (steps, change)
    }
}

/// What an update does to one issue.
struct Update<'a> {
    issue: &'a Doc,
    settings: Vec<Setting>,
    labels: &'a LabelChange,
    description: Option<Revision>,
    /// Has the names of the issue's old values.
    table: &'a Table,
}

impl Update<'_> {
    /// Writes what differs, and says what it was and is.
    async fn apply(mut self, writer: &Writer, is_dry_run: bool) -> Result<String> {
        let issue = self.issue;
        writer.may(Action::Update, issue).await?;
        // A repeat of a cut-off call reports what the first try has set, too.
        self.settings.retain(|it| writer.earlier().is_some() || it.would_change(issue));
        let mut changes: Vec<_> =
            self.settings.iter().map(|it| it.as_change_of(issue, self.table)).collect();
        let (label_steps, label_change) = self.labels.steps(writer, issue);
        changes.extend(label_change);
        let is_blank = |text: &Revision| text.draft.markup.is_blank();
        let description = self.description.filter(|text| {
            !is_blank(text) || text.draft.has_files() || !issue.get("description").is_null()
        });
        if let Some(text) = &description {
            let done = if is_blank(text) { "cleared" } else { "replaced" };
            changes.push(format!("description {done}"));
        }
        let identifier = issue.text("identifier");
        if changes.is_empty() {
            return Ok(format!("Nothing changed in {identifier}."));
        } else if is_dry_run {
            return Ok(format!("Would update {identifier}: {}", changes.join(" · ")));
        }
        let own = Some(Setting::attributes(&self.settings, None)).filter(|it| !it.is_empty());
        let own = own.map(|attributes| Step::update(issue, attributes.into()));
        for step in
            own.into_iter().chain(Setting::mixin_step(&self.settings, issue)).chain(label_steps)
        {
            writer.apply(step).await?;
        }
        if self.settings.iter().any(|setting| setting.column == Column::Title) {
            links::update_ancestors(writer, issue).await?;
        }
        let remarks = match description {
            Some(text) => text.save(writer, issue, "description").await?,
            None => String::new(),
        };
        Ok(format!("Updated {identifier}: {}{remarks}", changes.join(" · ")))
    }
}

fn columns_of<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> Vec<Column> {
    settings.into_iter().map(|setting| setting.column.clone()).collect()
}

#[derive(Deserialize, JsonSchema)]
struct UpdateOne {
    identifier: Id,
    title: Option<Id>,
    description: Option<String>,
    #[serde(flatten)]
    files: Files,
    #[serde(flatten)]
    changes: Changes,
}

const UPDATE_ISSUE: About = About {
    name: "update_issue",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes the given fields and labels of an issue. A description replaces the old \
        one whole.",
};

async fn update_issue(writer: Writer, input: UpdateOne) -> Result<String> {
    let changes = &input.changes;
    let is_cleared = changes.cleared().contains(&Clearable::Description);
    let markdown = match input.description.as_deref() {
        Some(text) if is_cleared && !text.trim().is_empty() => {
            return Err(set_and_cleared("description"));
        }
        None if !input.files.paths().is_empty() => {
            return Err(ToolError::validation("'files' needs 'description'.")
                .hint("attach_file adds a file alone."));
        }
        text => text.or(is_cleared.then_some("")),
    };
    let (issue, mut settings) = tokio::try_join!(
        writer.issue(&input.identifier),
        changes.fields.common(&writer, changes.cleared())
    )?;
    let issues = std::slice::from_ref(&issue);
    let choices = Choices::new(&writer, issue.space());
    settings.extend(changes.fields.local(&choices, issue.text("kind")).await?);
    settings.extend(
        input.title.map(|title| Setting::new(Column::Title, &*title, &format!("'{title}'"))),
    );
    let columns = columns_of(&settings);
    let (labels, table) = tokio::try_join!(
        LabelChange::of(&writer, changes, issues),
        Table::load(&writer, issues, &columns)
    )?;
    let description = match markdown {
        Some(text) => Some(writer.revise(&issue, "description", text, Some(&input.files)).await?),
        None => None,
    };
    let update = Update { issue: &issue, settings, labels: &labels, description, table: &table };
    Ok(update.apply(&writer, false).await? + &changes.remark_on_nulls(&writer, issues))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BulkUpdate {
    identifiers: Vec<Id>,
    #[serde(flatten)]
    changes: Changes,
    /// Only say what would change
    dry_run: Option<bool>,
}

const BULK_UPDATE_ISSUES: About = About {
    name: "bulk_update_issues",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Makes the same change to up to 100 issues, with the old and new values of each.",
};

async fn bulk_update_issues(writer: Writer, input: BulkUpdate) -> Result<String> {
    let changes = &input.changes;
    let is_dry_run = input.dry_run == Some(true);
    if !(1..=MAX_BULK_ISSUES).contains(&input.identifiers.len()) {
        return Err(ToolError::validation(format!(
            "'identifiers' must name 1 to {MAX_BULK_ISSUES} issues."
        )));
    } else if changes.cleared().contains(&Clearable::Description) {
        return Err(ToolError::validation(
            "Descriptions are cleared one at a time, by update_issue.",
        ));
    }
    let names = input.identifiers.iter().map(|given| link::issue(given, writer.slug()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    let mut seen = BTreeSet::new();
    names.retain(|name| seen.insert(name.clone()));
    let find =
        Find::new(class::ISSUE, json!({"identifier": any_of(names.iter().map(String::as_str))}));
    let (issues, common) = tokio::try_join!(
        writer.find(find.with_archived()),
        changes.fields.common(&writer, changes.cleared())
    )?;
    let mut local = HashMap::new();
    for (project, kind) in
        BTreeSet::from_iter(issues.iter().map(|it| (it.space(), it.text("kind"))))
    {
        let choices = Choices::new(&writer, project);
        local.insert((project, kind), changes.fields.local(&choices, kind).await);
    }
    let columns = columns_of(local.values().flatten().flatten().chain(&common));
    let (labels, table) = tokio::try_join!(
        LabelChange::of(&writer, changes, &issues),
        Table::load(&writer, &issues, &columns)
    )?;
    let one = async |name: &String| {
        let named: Vec<_> = issues.iter().filter(|it| it.text("identifier") == name).collect();
        let issue = match named.as_slice() {
            [only] => *only,
            [] => return Err(writer.no_such_issue(name)),
            several => return Err(name::ambiguous("issue", name, several)),
        };
        let own = local.get(&(issue.space(), issue.text("kind"))).cloned().transpose()?;
        let settings = [common.clone(), own.unwrap_or_default()].concat();
        let update = Update { issue, settings, labels: &labels, description: None, table: &table };
        update.apply(&writer, is_dry_run).await
    };
    let updates: Vec<_> = names.iter().map(one).collect();
    let outcomes: Vec<Result<String>> =
        stream::iter(updates).buffered(BULK_CONCURRENCY).collect().await;
    Ok(bulk_report(&names, &outcomes, is_dry_run)? + &changes.remark_on_nulls(&writer, &issues))
}

fn bulk_report(names: &[String], outcomes: &[Result<String>], is_dry_run: bool) -> Result<String> {
    let line = |(name, outcome): (&String, &Result<String>)| match outcome {
        Ok(done) => format!("- {done}"),
        Err(error) => format!("- Failed {name} ({}): {error}", error.code),
    };
    let lines: Vec<_> = names.iter().zip(outcomes).map(line).collect();
    let report = format!(
        "{}## {} of {} issues {}\n{}",
        show::when(is_dry_run, show::DRY_RUN),
        outcomes.iter().flatten().count(),
        names.len(),
        if is_dry_run { "can be done" } else { "done" },
        show::first_rows(&lines)
    );
    // A stored success would stop a repeat from finishing the rest.
    let errors = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    let passing =
        errors().find(|error| error.is_retryable || error.code == ErrorCode::OutcomeUnknown);
    match passing.or(errors().nth(names.len() - 1)) {
        Some(error) => Err(ToolError { message: report, ..error.clone() }),
        None => Ok(report),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Delete {
    identifier: Id,
}

const DELETE_ISSUE: About = About {
    name: "delete_issue",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes an issue for good, with its sub-issues, comments, files and time \
        reports. This cannot be undone. Only its creator or an owner of the workspace may.",
};

async fn delete_issue(writer: Writer, input: Delete) -> Result<String> {
    let issue = writer.issue(&input.identifier).await?;
    let below = writer.descendants(&issue, class::ISSUE, "attachedTo").await?;
    let others = show::also_deleted([
        show::counted_list(&below, "sub-issue", "identifier"),
        show::total(&issue, &below, "comments", "comment"),
        show::total(&issue, &below, "attachments", "attachment"),
        show::total(&issue, &below, "reports", "time report"),
    ]);
    writer
        .remove(
            &issue,
            format!("Deleted {}: {}\n{others}", issue.text("identifier"), issue.text("title")),
        )
        .await
}
