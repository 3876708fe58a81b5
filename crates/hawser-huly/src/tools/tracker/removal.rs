//! Deleting a milestone, component, label, time report, status or project.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{labels, planning_updates, statuses};
use crate::Result;
use crate::input::{date, name, number};
use crate::model::{Doc, class};
use crate::tools::issues::choices::Part;
use crate::tools::{Registry, show, toolset};
use crate::workspace::Find;
use crate::write::{Action, Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(DELETE_FROM_TRACKER, delete_from_tracker);
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Milestone,
    Component,
    Label,
    TimeReport,
    Status,
    Project,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Delete {
    kind: Kind,
    /// Its name or id
    name: Id,
    /// Needed for a milestone or component
    project_identifier: Option<Id>,
    /// Another milestone or component for its issues. Default: none
    move_issues_to: Option<Id>,
    /// Only say what would change
    dry_run: Option<bool>,
}

const DELETE_FROM_TRACKER: About = About {
    name: "delete_from_tracker",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a milestone, component or label, whose issues stay; a time report; a \
        status that no issue has; or an archived project with all its issues. For a status or a \
        project this cannot be undone.",
};

async fn delete_from_tracker(writer: Writer, input: Delete) -> Result<String> {
    let is_in_project = matches!(input.kind, Kind::Milestone | Kind::Component);
    if !is_in_project && (input.project_identifier.is_some() || input.move_issues_to.is_some()) {
        return Err(ToolError::validation(
            "'projectIdentifier' and 'moveIssuesTo' are only for a milestone or component. Labels \
             and statuses belong to all projects.",
        ));
    }
    let deletion = Deletion { writer: &writer, is_dry_run: input.dry_run == Some(true) };
    match input.kind {
        Kind::Milestone => deletion.part(Part::Milestone, &input).await,
        Kind::Component => deletion.part(Part::Component, &input).await,
        Kind::Label => deletion.label(&input.name).await,
        Kind::TimeReport => deletion.time_report(&input.name).await,
        Kind::Status => statuses::remove(&writer, &input.name, deletion.is_dry_run).await,
        Kind::Project => deletion.project(&input.name).await,
    }
}

struct Deletion<'a> {
    writer: &'a Writer,
    is_dry_run: bool,
}

impl Deletion<'_> {
    /// Applies `first`, then deletes `doc`. `effects` says what else changes.
    async fn finish(&self, doc: &Doc, first: Vec<Step>, effects: &str) -> Result<String> {
        self.writer.may(Action::Delete, doc).await?;
        if self.is_dry_run {
            return Ok(format!("{}Would delete {}.{effects}", show::DRY_RUN, doc.described()));
        }
        self.writer.apply_all(first).await?;
        self.writer.remove(doc, format!("Deleted {}.{effects}", doc.described())).await
    }

    /// The issues are changed first, as the web app does. The server would leave a milestone's id in them.
    async fn part(&self, kind: Part, input: &Delete) -> Result<String> {
        let given = input.project_identifier.as_deref().ok_or_else(|| {
            ToolError::validation(format!("A {} needs its 'projectIdentifier'.", kind.noun()))
        })?;
        let project = self.writer.project(given).await?;
        let all = self.writer.parts(kind.class(), project.id()).await?;
        let part = name::pick(kind.noun(), &input.name, &all)?;
        let next = input.move_issues_to.as_deref().unwrap_or("none");
        let next = planning_updates::successor(kind, next, &all, part)?;
        let issues = planning_updates::issues_of(self.writer, kind, part).await?;
        let effects = planning_updates::reassignment(&issues, "issue", kind, next);
        self.finish(part, planning_updates::reassign(&issues, kind, next), &effects).await
    }

    /// Its uses are removed first, since the server would not count them off their issues.
    async fn label(&self, given: &str) -> Result<String> {
        let all = self.writer.find(labels::all()).await?;
        let label = name::pick("label", given, &all)?;
        let uses = labels::uses(self.writer, label).await?;
        let visible = uses.len() as i64;
        let hidden = show::count(label.integer("refCount") - visible, "issue");
        let places = show::joined([
            show::count(visible, "issue"),
            show::when(
                !hidden.is_empty(),
                &format!("{hidden} in archived projects or others' projects"),
            )
            .to_owned(),
        ]);
        let effects = show::tagged("\nIt comes off:", &places);
        self.finish(label, uses.iter().map(Step::remove).collect(), &effects).await
    }

    async fn time_report(&self, id: &str) -> Result<String> {
        let report = self.writer.time_report(id).await?;
        let (issue, people) =
            tokio::try_join!(self.writer.issue(report.text("attachedTo")), self.writer.people())?;
        let row = show::row([
            &date::day(report.get("date")),
            people.name(report.text("employee")),
            issue.text("identifier"),
            &number::hours(report.number("value")),
        ]);
        self.finish(&report, Vec::new(), &format!("\n{row}")).await
    }

    /// The web app deletes only a project that has been archived.
    async fn project(&self, given: &str) -> Result<String> {
        let project = self.writer.any_project(given).await?;
        self.writer.may(Action::Delete, &project).await?;
        if !project.flag("archived") {
            return Err(ToolError::invalid_state(format!(
                "{} is in use. Only an archived project can be deleted.",
                project.text("identifier")
            ))
            .hint("update_project archives it, which hides it and loses nothing."));
        }
        let issues =
            Find::new(class::ISSUE, json!({"space": project.id()})).fields(&["_id"]).limit(1);
        let contents = match self.writer.is_member(&project) {
            true => show::count(self.writer.find_counted(issues).await?.1 as i64, "issue"),
            false => "all its issues, which this account cannot count".to_owned(),
        };
        self.finish(&project, Vec::new(), &show::tagged("\nWith it:", &contents)).await
    }
}
