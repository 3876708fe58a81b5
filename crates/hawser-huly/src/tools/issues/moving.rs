//! Moving an issue, with all below it, to another project.

use std::collections::HashSet;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::choices::Part;
use super::table::{Column, Table};
use super::{creation, links};
use crate::Result;
use crate::input::name;
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::tools::{Registry, show, toolset};
use crate::workspace::Find;
use crate::write::{Action, Step, Writer};

/// The classes of what hangs on an issue or on its comments. People who are only in the new project
/// would not see any that stayed behind.
const CONTENTS: [&str; 8] = [
    class::MESSAGE,
    class::THREAD_MESSAGE,
    class::REACTION,
    class::ATTACHMENT,
    class::LABEL_USE,
    class::TIME_REPORT,
    class::COLLABORATOR,
    "activity:class:DocUpdateMessage",
];

pub(crate) fn register(registry: &mut Registry) {
    registry.add(MOVE_ISSUE, move_issue);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Move {
    identifier: Id,
    /// Where to
    project_identifier: Id,
    /// Only say what would change
    dry_run: Option<bool>,
}

const MOVE_ISSUE: About = About {
    name: "move_issue",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Moves an issue with its sub-issues, comments and files to another project. They \
        get new identifiers, and keep a component or milestone only if that project has one of the \
        same name. This cannot be undone: to take it back, move it again.",
};

async fn move_issue(writer: Writer, input: Move) -> Result<String> {
    let _edit_lock = writer.shared.edit_lock.lock().await;
    // A repeat of a cut-off call may find the issue under its new identifier only.
    let noted = writer.earlier().and_then(|note| note["moved"].as_str());
    let (root, target) = tokio::try_join!(
        writer.issue(noted.unwrap_or(&input.identifier)),
        writer.project(&input.project_identifier)
    )?;
    creation::may_add_issues(&writer, &target, &[]).await?;
    let project = target.text("identifier");
    let below = writer.descendants(&root, class::ISSUE, "attachedTo").await?;
    let tree: Vec<Doc> = [root.clone()].into_iter().chain(below).collect();
    let moving: Vec<Doc> = tree.iter().filter(|it| it.space() != target.id()).cloned().collect();
    if root.space() == target.id() && noted.is_none() {
        return Ok(format!("{} is already in {project}.", root.text("identifier")));
    }
    refuse_unfit(&writer, &moving, &target).await?;
    let destination = Destination::load(&writer, &moving, &target).await?;
    if input.dry_run == Some(true) {
        let rows: Vec<_> = moving.iter().map(|it| destination.row(it, &root, project)).collect();
        return Ok(format!(
            "{}## Would move to {project}\n{}",
            show::DRY_RUN,
            show::first_rows(&rows)
        ));
    }

    writer.note(json!({"moved": root.id()})).await?;
    if root.space() != target.id() && root.text("attachedTo") != NO_PARENT_ISSUE {
        links::reattach(&writer, &root, NO_PARENT_ISSUE).await?;
    }
    let mut steps = Vec::new();
    let mut rows = Vec::new();
    let mut rank =
        writer.rank_after(Find::new(class::ISSUE, json!({"space": target.id()}))).await?;
    for issue in &moving {
        let number = writer.take_number(&target, "sequence").await?;
        let identifier = format!("{project}-{number}");
        let fields = json!({
            "space": target.id(),
            "number": number,
            "identifier": identifier,
            "rank": rank,
            "component": destination.twin(Part::Component, issue).map(Doc::id),
            "milestone": destination.twin(Part::Milestone, issue).map(Doc::id),
        });
        steps.push(Step::update(issue, fields));
        rows.push(destination.row(issue, &root, &identifier));
        rank = crate::model::rank::after(&rank);
    }
    // The deepest go first. Otherwise the server would take a parent's sub-issues along under their
    // old numbers, and a call that is cut off could not tell them from those that are done.
    for step in steps.into_iter().rev() {
        writer.apply(step).await?;
    }
    move_leftovers(&writer, &tree, &target).await?;
    links::update_ancestors(&writer, &root).await?;
    let moved = writer.issue(root.id()).await?;
    if rows.is_empty() {
        rows.push(show::row([&format!("{} → {}", input.identifier, moved.text("identifier"))]));
    }
    let address = writer.url_line(&moved);
    Ok(format!("## Moved to {project}\n{}{address}", show::first_rows(&rows)))
}

/// The web app offers only projects of the same type, since another has other workflows.
async fn refuse_unfit(writer: &Writer, issues: &[Doc], target: &Doc) -> Result<()> {
    for issue in issues {
        writer.may(Action::Update, issue).await?;
        let source = Option::clone(&*writer.space(issue.space()).await?).unwrap_or_default();
        if source.text("type") != target.text("type") {
            return Err(ToolError::invalid_state(format!(
                "{} cannot move to {}, which is another type of project with other statuses.",
                issue.text("identifier"),
                target.text("identifier")
            )));
        }
    }
    Ok(())
}

/// The target project's components and milestones, and the names of those that the issues have now.
struct Destination {
    components: Vec<Doc>,
    milestones: Vec<Doc>,
    table: Table,
}

impl Destination {
    async fn load(writer: &Writer, issues: &[Doc], target: &Doc) -> Result<Self> {
        let columns = [Column::Component, Column::Milestone, Column::Parent];
        let (components, milestones, table) = tokio::try_join!(
            writer.parts(class::COMPONENT, target.id()),
            writer.parts(class::MILESTONE, target.id()),
            Table::load(writer, issues, &columns)
        )?;
        Ok(Self { components, milestones, table })
    }

    /// The name of the issue's component or milestone, and those of that kind in the target.
    fn side(&self, part: Part, issue: &Doc) -> (String, &[Doc]) {
        match part {
            Part::Component => (self.table.cell(&Column::Component, issue), &self.components),
            _ => (self.table.cell(&Column::Milestone, issue), &self.milestones),
        }
    }

    /// The target's component or milestone with the name of the issue's.
    fn twin(&self, part: Part, issue: &Doc) -> Option<&Doc> {
        let (own, others) = self.side(part, issue);
        name::existing(&own, others).filter(|_| !own.is_empty())
    }

    /// `LAMP-1 → OPS-7`, and what the issue loses.
    fn row(&self, issue: &Doc, root: &Doc, new_name: &str) -> String {
        let cleared = |name: &str, old: &str| {
            show::when(!old.is_empty(), &show::change(name, old, "")).to_owned()
        };
        let lost = |part: Part| match self.twin(part, issue) {
            Some(_) => String::new(),
            None => cleared(part.noun(), &self.side(part, issue).0),
        };
        let parent = self.table.cell(&Column::Parent, issue);
        show::row([
            &format!("{} → {new_name}", issue.text("identifier")),
            &cleared("parent", show::when(issue.id() == root.id(), &parent)),
            &lost(Part::Component),
            &lost(Part::Milestone),
        ])
    }
}

/// Moves what the server has left in the old project. It takes along only an issue's own collections.
async fn move_leftovers(writer: &Writer, issues: &[Doc], target: &Doc) -> Result<()> {
    let mut seen = HashSet::new();
    let mut owners: Vec<String> = issues.iter().map(|issue| issue.id().to_owned()).collect();
    while !owners.is_empty() {
        let query = json!({"attachedTo": any_of(owners.iter().map(String::as_str))});
        let finds = CONTENTS.map(|class| writer.find(Find::new(class, query.clone())));
        let mut found = futures_util::future::try_join_all(finds).await?.concat();
        // A query for messages finds replies too.
        found.retain(|doc| seen.insert(doc.id().to_owned()));
        let left = found.iter().filter(|doc| doc.space() != target.id());
        writer
            .apply_all(
                left.map(|doc| Step::update(doc, json!({"space": target.id()})).bookkeeping())
                    .collect(),
            )
            .await?;
        let has_contents = |doc: &&Doc| {
            ["replies", "reactions", "attachments"].iter().any(|it| doc.integer(it) > 0)
        };
        owners = found.iter().filter(has_contents).map(|doc| doc.id().to_owned()).collect();
    }
    Ok(())
}
