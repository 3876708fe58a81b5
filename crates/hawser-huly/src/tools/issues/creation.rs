//! Creating one issue.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::choices::Choices;
use super::draft::IssueDraft;
use super::fields::{Fields, Priority, Setting};
use super::table::Column;
use crate::Result;
use crate::input::name;
use crate::model::{Doc, class};
use crate::tools::text::draft::{Files, Sources, TextDraft};
use crate::tools::{Registry, show, toolset};
use crate::write::{Action, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(CREATE_ISSUE, create_issue);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewIssue {
    pub(crate) title: Id,
    description: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    labels: Option<Vec<Id>>,
    task_type: Option<Id>,
}

impl NewIssue {
    pub(crate) async fn description(
        &self,
        writer: &Writer,
        files: Option<&Files>,
    ) -> Result<TextDraft> {
        let markdown = self.description.as_deref().unwrap_or_default();
        writer.draft(markdown, Sources { files, ..Sources::default() }).await
    }

    /// Resolves every name, and fills in the project's defaults. `key` tells apart the issues of a call.
    pub(crate) async fn draft(
        &self,
        writer: &Writer,
        key: &str,
        project: &Doc,
        choices: &Choices,
        is_sub_issue: bool,
        description: &TextDraft,
    ) -> Result<IssueDraft> {
        let (workflows, people, labels, mut settings) = tokio::try_join!(
            writer.workflows(),
            writer.people(),
            choices.labels(self.labels.as_deref()),
            self.fields.common(writer, &[]),
        )?;
        let kinds = workflows.kinds_of(Some(project));
        let kind = match &self.task_type {
            Some(given) => name::pick("task type", given, &kinds)?.clone(),
            None => {
                workflows.kind_for(project, is_sub_issue, self.fields.status_name.as_deref())?
            }
        };
        settings.extend(self.fields.local(choices, kind.id()).await?);
        let status = Setting::status(&workflows.first_status(project, kind.id())?);
        let assignee = people.known(project.text("defaultAssignee")).map(Setting::assignee);
        for default in [status, Setting::priority(0)].into_iter().chain(assignee) {
            if settings.iter().all(|setting| setting.column != default.column) {
                settings.push(default);
            }
        }
        if kinds.len() > 1 {
            settings.insert(0, Setting::new(Column::TaskType, kind.id(), kind.text("name")));
        }
        Ok(IssueDraft {
            id: writer.new_object(class::ISSUE, key, project.id()).id().to_owned(),
            title: self.title.to_string(),
            description: description.markup.clone(),
            kind: kind.id().to_owned(),
            settings,
            labels,
            blocked_by: Vec::new(),
            related: Vec::new(),
            comments: Vec::new(),
        })
    }
}

/// `status Todo · priority High · labels bug`.
pub(crate) fn facts(draft: &IssueDraft, parent: &str) -> String {
    let labels = show::joined(draft.labels.iter().map(|label| label.text("title")));
    let extras = [show::tagged("labels", &labels), show::tagged("parent", parent)];
    let facts = draft.settings.iter().map(Setting::described).chain(extras);
    facts.filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ")
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = show_default_priority)]
struct Create {
    project_identifier: Id,
    #[serde(flatten)]
    issue: NewIssue,
    parent_identifier: Option<Id>,
    #[serde(flatten)]
    files: Files,
}

/// Adds the default priority to the schema of `create_issue`. [`Fields`] cannot declare it, since
/// an update has no default.
fn show_default_priority(schema: &mut schemars::Schema) {
    if let Some(Value::Object(priority)) = schema.pointer_mut("/properties/priority") {
        priority.insert("default".to_owned(), Priority::name(0).into());
    }
}

const CREATE_ISSUE: About = About {
    name: "create_issue",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates an issue or sub-issue and gives its identifier. Labels must exist. It \
        goes to the project's default assignee unless `assignee` is a person or `none`.",
};

async fn create_issue(writer: Writer, input: Create) -> Result<String> {
    let parent = async {
        let Some(given) = &input.parent_identifier else { return Ok(None) };
        writer.issue(given).await.map(Some)
    };
    // The caches load at the same time.
    let (project, parent, ..) = tokio::try_join!(
        writer.project(&input.project_identifier),
        parent,
        writer.workflows(),
        writer.people()
    )?;
    may_add_issues(&writer, &project, parent.as_slice()).await?;
    let choices = Choices::new(&writer, project.id());
    let mut text = input.issue.description(&writer, Some(&input.files)).await?;
    let draft = input.issue.draft(&writer, "", &project, &choices, parent.is_some(), &text).await?;
    text.upload(&writer).await?;
    let issue = draft.insert(&writer, &project, parent.as_ref()).await?;
    text.attach(&writer, &issue).await?;
    Ok(format!(
        "Created {}: {}\n{}{}{}",
        issue.text("identifier"),
        draft.title,
        facts(&draft, parent.as_ref().map_or("", |parent| parent.text("identifier"))),
        writer.url_line(&issue),
        text.remarks()
    ))
}

/// Refuses, before any number is taken, issues that this account may not add to `project` or under
/// `parents`.
pub(crate) async fn may_add_issues(writer: &Writer, project: &Doc, parents: &[Doc]) -> Result<()> {
    for space in parents.iter().map(Doc::space).chain([project.id()]) {
        writer.may(Action::Create, &writer.new_object(class::ISSUE, "", space)).await?;
    }
    Ok(())
}
