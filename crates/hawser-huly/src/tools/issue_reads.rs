//! Listing, finding and showing issues.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::fields::{self, Priority};
use super::search::{self, Search};
use super::show::{self, Paged, row};
use super::{Registry, comments, labels, toolset};
use crate::Result;
use crate::input::{date, name};
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::workspace::{Category, Find, Workspace};

const ROW_FIELDS: &[&str] =
    &["identifier", "title", "status", "priority", "dueDate", "assignee", "modifiedOn"];
const LATEST_COMMENTS: usize = 5;
const MAX_SUB_ISSUES: usize = 50;
/// The range of dates that a query can compare. PostgreSQL compares a stored date as text, which
/// works among numbers of 13 digits.
const COMPARABLE_DATES: (i64, i64) = (1_000_000_000_000, 9_999_999_999_999);

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_ISSUES, list_issues);
    registry.add(GET_ISSUE, get_issue);
    registry.add(SEARCH_ISSUES, search_issues);
}

async fn rows(workspace: &Workspace, issues: &[Doc]) -> Result<Vec<String>> {
    let (workflows, people) = tokio::try_join!(workspace.workflows(), workspace.people())?;
    let people =
        people.including(workspace, issues.iter().map(|it| it.text("assignee")).collect()).await?;
    let describe = |issue: &Doc| {
        let status = issue.text("status");
        let priority = issue.integer("priority");
        row([
            issue.text("identifier"),
            workflows.status(status).map_or(status, |status| &status.name),
            show::when(priority != 0, &Priority::name(priority)),
            &show::tagged("due", &date::day(issue.get("dueDate"))),
            &show::tagged("for", people.name(issue.text("assignee"))),
            issue.text("title"),
        ])
    };
    Ok(issues.iter().map(describe).collect())
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    /// Omit for all your projects
    project_identifier: Option<Id>,
    status: Option<Id>,
    state: Option<State>,
    priority: Option<Priority>,
    /// A person, or `none`
    assignee: Option<Id>,
    label: Option<Id>,
    milestone: Option<Id>,
    component: Option<Id>,
    /// An issue, or `none` for the top level
    parent: Option<Id>,
    /// Inclusive
    due_before: Option<Id>,
    /// Inclusive
    due_after: Option<Id>,
    #[serde(default = "show::limit::<50>")]
    #[schemars(range(min = 1, max = 250))]
    limit: usize,
    cursor: Option<Id>,
}

impl List {
    async fn find(&self, workspace: &Workspace, project: Option<&Doc>) -> Result<Find> {
        let mut find = Find::new(class::ISSUE, json!({})).fields(ROW_FIELDS);
        if let Some(project) = project {
            find = find.and("space", project.id());
        }
        if let Some(priority) = self.priority {
            find = find.and("priority", priority as i64);
        }
        let (earliest, latest) = COMPARABLE_DATES;
        if let Some(text) = &self.due_after {
            find.query["dueDate"]["$gte"] =
                date::parse("dueAfter", text)?.clamp(earliest, latest).into();
        }
        if let Some(text) = &self.due_before {
            find.query["dueDate"]["$lte"] =
                date::parse_end("dueBefore", text)?.clamp(earliest, latest).into();
        }
        if self.status.is_some() || self.state.is_some() {
            find = find.and("status", self.statuses(workspace, project).await?);
        }
        let is_none = |given: &Id| given.eq_ignore_ascii_case("none");
        find = match &self.assignee {
            Some(given) if is_none(given) => find.and("assignee", ()),
            Some(given) => find.and("assignee", workspace.people().await?.pick(given)?.id.as_str()),
            None => find,
        };
        find = match &self.parent {
            Some(given) if is_none(given) => find.and("attachedTo", NO_PARENT_ISSUE),
            Some(given) => find.and("attachedTo", workspace.issue(given).await?.id()),
            None => find,
        };
        for (attribute, given) in [("milestone", &self.milestone), ("component", &self.component)] {
            if given.is_some() && project.is_none() {
                return Err(ToolError::validation(format!(
                    "'{attribute}' needs 'projectIdentifier'."
                )));
            }
            let space = project.map_or("", Doc::id);
            if let Some(part) = fields::part(workspace, space, attribute, given.as_deref()).await? {
                find = find.and(attribute, part.value);
            }
        }
        if let Some(given) = &self.label {
            let uses = labels::uses(workspace, given, project).await?;
            find = find.and("_id", any_of(uses.iter().map(|it| it.text("attachedTo"))));
        }
        Ok(find)
    }

    async fn statuses(
        &self,
        workspace: &Workspace,
        project: Option<&Doc>,
    ) -> Result<serde_json::Value> {
        let workflows = workspace.workflows().await?;
        let mut statuses = match (&self.status, project) {
            (Some(given), Some(project)) => {
                name::all("status", given, &workflows.of_project(project))?
                    .into_iter()
                    .cloned()
                    .collect()
            }
            (Some(given), None) => {
                name::all("status", given, &workflows.statuses)?.into_iter().cloned().collect()
            }
            (None, _) => workflows.statuses.clone(),
        };
        let state_of =
            |category| if category >= Category::Done { State::Closed } else { State::Open };
        statuses.retain(|status| self.state.is_none_or(|state| state == state_of(status.category)));
        Ok(any_of(statuses.iter().map(|status| status.id.as_str())))
    }
}

const LIST_ISSUES: About = About {
    name: "list_issues",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists issues that pass every given filter, last changed first. Closed ones are \
        included unless `state` is open.",
};

async fn list_issues(workspace: Workspace, input: List) -> Result<String> {
    let listed = async {
        let project = match &input.project_identifier {
            Some(given) => Some(workspace.project(given).await?),
            None => None,
        };
        let find = input.find(&workspace, project.as_ref()).await?;
        Ok((
            project,
            workspace.page(find, "modifiedOn", input.limit, input.cursor.as_deref()).await?,
        ))
    };
    // The caches load at the same time.
    let ((project, mut page), ..) =
        tokio::try_join!(listed, workspace.workflows(), workspace.people())?;
    let mut rows = rows(&workspace, &page.rows).await?;
    rows.truncate(show::fitting(&rows));
    page.rows.truncate(rows.len());
    let place = project.as_ref().map_or("your projects", |project| project.text("identifier"));
    Ok(show::page(&format!("Issues in {place}"), &page, &rows.join("\n")))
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
    let found =
        search::run(&workspace, &input, Find::new(class::ISSUE, json!({})).fields(ROW_FIELDS))
            .await?;
    Ok(found.shown("Issues", &rows(&workspace, &found.rows).await?))
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    identifier: Id,
    #[serde(flatten)]
    paged: Paged,
}

/// The objects that an issue points to, or that point to it.
struct LinkedObjects {
    /// The parent, and the related and blocking issues.
    linked: Vec<Doc>,
    documents: Vec<Doc>,
    blocks: Vec<Doc>,
    labels: Vec<Doc>,
    parts: [Vec<Doc>; 2],
}

impl LinkedObjects {
    async fn of(workspace: &Workspace, issue: &Doc) -> Result<Self> {
        let some = |class, ids: Vec<&str>| {
            let ids = any_of(ids.into_iter().filter(|id| !id.is_empty() && *id != NO_PARENT_ISSUE));
            let find =
                Find::new(class, json!({"_id": ids})).fields(&["identifier", "title", "label"]);
            workspace.find(find.with_archived())
        };
        let linked =
            [issue.ids("relations"), issue.ids("blockedBy"), vec![issue.text("attachedTo")]];
        let documents = issue.list("relations").iter().filter(|it| it["_class"] == class::DOCUMENT);
        let blocked =
            Find::new(class::ISSUE, json!({"blockedBy": issue.reference()})).fields(ROW_FIELDS);
        let (linked, documents, blocks, labels, component, milestone) = tokio::try_join!(
            some(class::ISSUE, linked.concat()),
            some(class::DOCUMENT, documents.filter_map(|it| it["_id"].as_str()).collect()),
            workspace.find(blocked),
            workspace.find(Find::attached(class::LABEL_USE, issue).ascending("title")),
            some(class::COMPONENT, vec![issue.text("component")]),
            some(class::MILESTONE, vec![issue.text("milestone")]),
        )?;
        Ok(Self { linked, documents, blocks, labels, parts: [component, milestone] })
    }

    fn issues(&self, ids: &[&str]) -> String {
        named(self.linked.iter().filter(|issue| ids.contains(&issue.id())))
    }
}

fn named<'a>(issues: impl IntoIterator<Item = &'a Doc>) -> String {
    show::joined(
        issues.into_iter().map(|it| format!("{} ({})", it.text("identifier"), it.text("title"))),
    )
}

const GET_ISSUE: About = About {
    name: "get_issue",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows an issue in full: fields, labels, parent, sub-issues, links, latest \
        comments and description.",
};

async fn get_issue(workspace: Workspace, input: Get) -> Result<String> {
    let (issue, workflows, people) = tokio::try_join!(
        workspace.issue(&input.identifier),
        workspace.workflows(),
        workspace.people()
    )?;
    let children = Find::attached(class::ISSUE, &issue).fields(ROW_FIELDS).ascending("rank");
    let (around, (children, child_count), comments, description, people) = tokio::try_join!(
        LinkedObjects::of(&workspace, &issue),
        workspace.find_counted(children.limit(MAX_SUB_ISSUES)),
        comments::latest(&workspace, &issue, LATEST_COMMENTS),
        workspace.text_section("Description", &issue, "description", &input.paged),
        people.including(&workspace, vec![issue.text("assignee"), issue.text("createdBy")]),
    )?;
    let title = format!("{}: {}", issue.text("identifier"), issue.text("title"));
    if input.paged.offset > 0 {
        return Ok(show::record(&title, &[]) + &description);
    }
    let hours = |field| {
        Some(issue.number(field))
            .filter(|it| *it > 0.0)
            .map(|it| format!("{it} h"))
            .unwrap_or_default()
    };
    let [component, milestone] =
        around.parts.each_ref().map(|part| part.first().map_or("", |it| it.text("label")));
    let documents =
        around.documents.iter().map(|it| format!("{} (id {})", it.text("title"), it.id()));
    let status = issue.text("status");
    let record = show::record(
        &title,
        &[
            ("Status", workflows.status(status).map_or(status, |status| &status.name)),
            ("Priority", &Priority::name(issue.integer("priority"))),
            ("Assignee", people.name(issue.text("assignee"))),
            ("Due", &date::day(issue.get("dueDate"))),
            ("Labels", &show::joined(around.labels.iter().map(|label| label.text("title")))),
            ("Component", component),
            ("Milestone", milestone),
            ("Estimation", &hours("estimation")),
            ("Reported", &hours("reportedTime")),
            ("Parent", &around.issues(&[issue.text("attachedTo")])),
            ("Blocked by", &around.issues(&issue.ids("blockedBy"))),
            ("Blocks", &named(&around.blocks)),
            ("Related", &around.issues(&issue.ids("relations"))),
            ("Documents", &show::joined(documents)),
            ("Attachments", &show::count(issue.integer("attachments"), "file")),
            (
                "Created",
                &format!(
                    "{} by {}",
                    date::day(issue.get("createdOn")),
                    people.name(issue.text("createdBy"))
                ),
            ),
            ("Id", issue.id()),
        ],
    );
    let rest = show::when(child_count > children.len(), "; list_issues with `parent` gives all");
    let sub_issues = show::section(
        &format!("Sub-issues ({child_count}{rest})"),
        &rows(&workspace, &children).await?.join("\n"),
    );
    Ok(record + &sub_issues + &comments + &description)
}
