//! Showing one issue in full.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::table::{self, Column, Table};
use super::totals::Totals;
use crate::Result;
use crate::input::name::Named;
use crate::input::{date, number};
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::tools::chat::comments;
use crate::tools::show::{self, Paged};
use crate::tools::text::inline_comments;
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};

const LATEST_COMMENTS: usize = 5;
/// The characters shown of a custom field. A column of `list_issues` gives all.
const MAX_FIELD_LENGTH: usize = 1_000;
const MAX_SUB_ISSUES: usize = 50;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(GET_ISSUE, get_issue);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Get {
    identifier: Id,
    /// Shows only the inline comments on its description
    inline_comments: Option<bool>,
    #[serde(flatten)]
    paged: Paged,
}

/// The objects that an issue points to, or that point to it.
struct LinkedObjects {
    /// The parent, and the related and blocking issues.
    linked: Vec<Doc>,
    documents: Vec<Doc>,
    blocks: Vec<Doc>,
}

impl LinkedObjects {
    async fn of(workspace: &Workspace, issue: &Doc) -> Result<Self> {
        let some = |class, ids: Vec<&str>| {
            let ids = any_of(ids.into_iter().filter(|id| !id.is_empty() && *id != NO_PARENT_ISSUE));
            let find = Find::new(class, json!({"_id": ids})).fields(&["identifier", "title"]);
            workspace.find(find.with_archived())
        };
        let linked =
            [issue.ids("relations"), issue.ids("blockedBy"), vec![issue.text("attachedTo")]];
        let documents = issue.list("relations").iter().filter(|it| it["_class"] == class::DOCUMENT);
        let blocked = Find::new(class::ISSUE, json!({"blockedBy": issue.reference()}));
        let (linked, documents, blocks) = tokio::try_join!(
            some(class::ISSUE, linked.concat()),
            some(class::DOCUMENT, documents.filter_map(|it| it["_id"].as_str()).collect()),
            workspace.find(blocked.fields(&["identifier", "title"])),
        )?;
        Ok(Self { linked, documents, blocks })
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
    description: "Shows an issue in full: fields, custom ones too, labels, parent, sub-issues \
        with their totals, links, latest comments, description and web address.",
};

async fn get_issue(workspace: Workspace, input: Get) -> Result<String> {
    let (issue, workflows, _) = tokio::try_join!(
        workspace.issue(&input.identifier),
        workspace.workflows(),
        workspace.people()
    )?;
    if input.inline_comments == Some(true) {
        return inline_comments::list(&workspace, &issue, "description", &input.paged).await;
    }
    let custom = Column::custom(&workflows.fields_of_kind(issue.text("kind")));
    let named_columns =
        [Column::Assignee, Column::Creator, Column::Labels, Column::Component, Column::Milestone];
    let columns = [named_columns.as_slice(), &custom].concat();
    let (around, table, below, project, comments, description) = tokio::try_join!(
        LinkedObjects::of(&workspace, &issue),
        Table::load(&workspace, std::slice::from_ref(&issue), &columns),
        workspace.descendants(&issue, class::ISSUE, "attachedTo"),
        workspace.space(issue.space()),
        comments::latest(&workspace, &issue, LATEST_COMMENTS),
        workspace.text_section("Description", &issue, "description", &input.paged),
    )?;
    let title = format!("{}: {}", issue.text("identifier"), issue.text("title"));
    if input.paged.offset > 0 {
        return Ok(show::record(&title, &[]) + &description);
    }
    let project = Option::clone(&project).unwrap_or_default();
    let has_task_types = workflows.kinds_of(Some(&project)).len() > 1;
    let cell = |column| table.cell(&column, &issue);
    let documents =
        around.documents.iter().map(|it| format!("{} (id {})", it.text("title"), it.id()));
    let archived = "Its project is archived, so it cannot be changed";
    let mut fields = vec![
        ("Note", show::when(project.flag("archived"), archived).to_owned()),
        ("Type", show::when(has_task_types, &cell(Column::TaskType)).to_owned()),
        ("Status", cell(Column::Status)),
        ("Priority", cell(Column::Priority)),
        ("Assignee", cell(Column::Assignee)),
        ("Due", cell(Column::DueDate)),
        ("Labels", cell(Column::Labels)),
        ("Component", cell(Column::Component)),
        ("Milestone", cell(Column::Milestone)),
        ("Estimation", number::hours(issue.number("estimation"))),
        ("Reported", number::hours(issue.number("reportedTime"))),
        ("All sub-issues", summed(Totals::of(&table, &below))),
    ];
    fields.extend(
        custom
            .iter()
            .map(|it| (it.name(), show::start_of(&table.cell(it, &issue), MAX_FIELD_LENGTH))),
    );
    fields.extend([
        ("Parent", around.issues(&[issue.text("attachedTo")])),
        ("Blocked by", around.issues(&issue.ids("blockedBy"))),
        ("Blocks", named(&around.blocks)),
        ("Related", around.issues(&issue.ids("relations"))),
        ("Documents", show::joined(documents)),
        ("Attachments", show::count(issue.integer("attachments"), "file")),
        ("Created", format!("{} by {}", date::day(issue.get("createdOn")), cell(Column::Creator))),
        ("Modified", cell(Column::Modified)),
        ("Id", issue.id().to_owned()),
        ("URL", cell(Column::Url)),
    ]);
    let fields: Vec<_> = fields.iter().map(|(name, value)| (*name, value.as_str())).collect();
    let sub_issues = sub_issues(&workspace, &issue, below).await?;
    Ok(show::record(&title, &fields) + &sub_issues + &comments + &description)
}

/// The sums over the issues at every level below. Huly's own, in `childInfo`, miss a moved issue's
/// sub-issues.
fn summed(totals: Totals) -> String {
    if totals.issues == 0 {
        return String::new();
    }
    show::joined([
        format!("{} of {} open", totals.open, totals.issues),
        show::tagged("estimated", &number::hours(totals.estimated)),
        show::tagged("reported", &number::hours(totals.reported)),
    ])
}

async fn sub_issues(workspace: &Workspace, issue: &Doc, mut below: Vec<Doc>) -> Result<String> {
    below.retain(|child| child.text("attachedTo") == issue.id());
    below.sort_by(|left, right| left.text("rank").cmp(right.text("rank")));
    let count = below.len();
    below.truncate(MAX_SUB_ISSUES);
    let rest = show::when(count > below.len(), "; list_issues with `parent` gives all");
    let rows = table::rows(workspace, &below).await?;
    Ok(show::section(&format!("Sub-issues ({count}{rest})"), &rows.join("\n")))
}
