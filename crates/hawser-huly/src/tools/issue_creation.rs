//! Creating one issue, or a tree of them.

use hawser_core::{About, Effect, Id, Progress, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::choices::{Choices, Part};
use super::fields::{Fields, Priority, Setting};
use super::issue_draft::{self, Draft};
use super::issue_table::Column;
use super::{Registry, show, spaces, toolset};
use crate::Result;
use crate::input::{date, link, name};
use crate::model::{Doc, class};
use crate::write::{Action, Writer};

const MAX_TREE_ISSUES: usize = 100;

pub(super) fn register(registry: &mut Registry) {
    registry.add(CREATE_ISSUE, create_issue);
    registry.add(CREATE_ISSUES, create_issues);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewIssue {
    title: Id,
    description: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    labels: Option<Vec<Id>>,
    task_type: Option<Id>,
}

impl NewIssue {
    /// Resolves every name, and fills in the project's defaults. `key` tells apart the issues of a call.
    async fn draft(
        &self,
        writer: &Writer,
        key: &str,
        project: &Doc,
        choices: &Choices,
        is_sub_issue: bool,
    ) -> Result<Draft> {
        let description = writer.markup(self.description.as_deref().unwrap_or_default())?;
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
        Ok(Draft {
            id: writer.new_object(class::ISSUE, key, project.id()).id().to_owned(),
            title: self.title.to_string(),
            description,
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
pub(super) fn facts(draft: &Draft, parent: &str) -> String {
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
    let project = spaces::in_use(project)?;
    let choices = Choices::new(&writer, project.id());
    let draft = input.issue.draft(&writer, "", &project, &choices, parent.is_some()).await?;
    may_add_issues(&writer, &project, parent.as_slice()).await?;
    let issue = draft.insert(&writer, &project, parent.as_ref()).await?;
    Ok(format!(
        "Created {}: {}\n{}{}",
        issue.text("identifier"),
        draft.title,
        facts(&draft, parent.as_ref().map_or("", |parent| parent.text("identifier"))),
        show::tagged("\nURL:", &writer.web_address(&issue))
    ))
}

/// Refuses, before any number is taken, issues that this account may not add to `project` or under
/// `parents`.
pub(super) async fn may_add_issues(writer: &Writer, project: &Doc, parents: &[Doc]) -> Result<()> {
    for space in parents.iter().map(Doc::space).chain([project.id()]) {
        writer.may(Action::Create, &writer.new_object(class::ISSUE, "", space)).await?;
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(flatten)]
    issue: NewIssue,
    /// A short name of your own, for other entries to use
    key: Option<Id>,
    /// Another entry's key or title, or an existing issue
    parent: Option<Id>,
    /// Each as in `parent`
    blocked_by: Option<Vec<Id>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewMilestone {
    label: Id,
    target_date: Id,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateTree {
    project_identifier: Id,
    issues: Vec<Entry>,
    /// Created first, unless they exist
    new_labels: Option<Vec<Id>>,
    new_components: Option<Vec<Id>>,
    new_milestones: Option<Vec<NewMilestone>>,
    /// Only check, and say what would be created
    dry_run: Option<bool>,
}

/// What an entry's `parent` or `blockedBy` names.
enum Target {
    Entry(usize),
    Existing(Doc),
}

impl Target {
    fn entry(&self) -> Option<usize> {
        match self {
            Self::Entry(place) => Some(*place),
            Self::Existing(_) => None,
        }
    }
}

/// An entry with its names resolved.
struct Planned {
    draft: Draft,
    parent: Option<Target>,
    blockers: Vec<Target>,
}

impl CreateTree {
    async fn choices(&self, writer: &Writer, project: &Doc) -> Result<Choices> {
        let mut choices = Choices::new(writer, project.id());
        for (part, names) in
            [(Part::Label, &self.new_labels), (Part::Component, &self.new_components)]
        {
            for name in names.iter().flatten() {
                choices.ensure(part, name, 0).await?;
            }
        }
        for milestone in self.new_milestones.iter().flatten() {
            let target_date = date::parse("targetDate", &milestone.target_date)?;
            choices.ensure(Part::Milestone, &milestone.label, target_date).await?;
        }
        if choices.missing_count() > MAX_TREE_ISSUES {
            return Err(ToolError::validation(format!(
                "One call creates up to {MAX_TREE_ISSUES} labels, components and milestones."
            )));
        }
        Ok(choices)
    }

    async fn target(&self, writer: &Writer, given: &str) -> Result<Target> {
        let places = |name_of: fn(&Entry) -> Option<&str>| -> Vec<usize> {
            let is_meant =
                |entry| name_of(entry).is_some_and(|own| name::fold(own) == name::fold(given));
            (0..self.issues.len()).filter(|place| is_meant(&self.issues[*place])).collect()
        };
        let by_key = places(|entry| entry.key.as_deref());
        let found =
            if by_key.is_empty() { places(|entry| Some(&entry.issue.title)) } else { by_key };
        let shown = suggest::excerpt(given);
        match found.as_slice() {
            [only] => Ok(Target::Entry(*only)),
            [] if link::is_identifier(given) || given.contains("://") => {
                writer.issue(given).await.map(Target::Existing)
            }
            [] => Err(ToolError::validation(format!("No entry has the key or title '{shown}'."))),
            _ => Err(ToolError::validation(format!(
                "Several entries are called '{shown}'. Give each its own key."
            ))),
        }
    }

    async fn plan_entry(
        &self,
        writer: &Writer,
        place: usize,
        project: &Doc,
        choices: &Choices,
    ) -> Result<Planned> {
        let entry = &self.issues[place];
        let parent = match &entry.parent {
            Some(given) => Some(self.target(writer, given).await?),
            None => None,
        };
        let mut blockers = Vec::new();
        for given in entry.blocked_by.iter().flatten() {
            blockers.push(self.target(writer, given).await?);
        }
        let draft = entry
            .issue
            .draft(writer, &place.to_string(), project, choices, parent.is_some())
            .await?;
        Ok(Planned { draft, parent, blockers })
    }

    /// Every entry, or one error that names all that are wrong.
    async fn plan(
        &self,
        writer: &Writer,
        project: &Doc,
        choices: &Choices,
    ) -> Result<Vec<Planned>> {
        let mut planned = Vec::new();
        let mut problems = Vec::new();
        let mut first_error = None;
        for place in 0..self.issues.len() {
            match self.plan_entry(writer, place, project, choices).await {
                Ok(entry) => planned.push(entry),
                Err(error) if error.is_retryable => return Err(error),
                Err(error) => {
                    problems.push(format!("- issues[{place}]: {error}"));
                    first_error.get_or_insert(error);
                }
            }
        }
        if let Some(error) = first_error {
            let message = format!("Nothing was created.\n{}", show::first_rows(&problems));
            return Err(ToolError { message, ..error });
        }
        let ids: Vec<String> = planned.iter().map(|entry| entry.draft.id.clone()).collect();
        for entry in &mut planned {
            let id_of = |target: &Target| match target {
                Target::Entry(place) => ids[*place].clone(),
                Target::Existing(issue) => issue.id().to_owned(),
            };
            entry.draft.blocked_by = entry.blockers.iter().map(id_of).collect();
            entry.draft.blocked_by.sort();
            entry.draft.blocked_by.dedup();
        }
        Ok(planned)
    }
}

/// The entries' places with each parent before its sub-issues. Cycles of either link are refused.
fn creation_order(planned: &[Planned]) -> Result<Vec<usize>> {
    let ordered = |targets: fn(&Planned) -> &[Target], problem: &str| {
        let entries = |entry| targets(entry).iter().filter_map(Target::entry).collect();
        issue_draft::in_order(&planned.iter().map(entries).collect::<Vec<_>>()).map_err(|place| {
            ToolError::validation(format!("Nothing was created: issues[{place}] would {problem}."))
        })
    };
    ordered(|entry| &entry.blockers, "wait for itself")?;
    ordered(|entry| entry.parent.as_slice(), "be below itself")
}

const CREATE_ISSUES: About = About {
    name: "create_issues",
    toolset: toolset::PLANNING,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a plan of up to 100 issues in one call: epics, their sub-issues and what \
        blocks what, with any new labels, components and milestones. All is checked first.",
};

async fn create_issues(writer: Writer, input: CreateTree) -> Result<String> {
    if !(1..=MAX_TREE_ISSUES).contains(&input.issues.len()) {
        return Err(ToolError::validation(format!(
            "'issues' must have 1 to {MAX_TREE_ISSUES} entries."
        ))
        .hint("For more, use import_issues."));
    }
    let project = spaces::in_use(writer.project(&input.project_identifier).await?)?;
    let choices = input.choices(&writer, &project).await?;
    let mut planned = input.plan(&writer, &project, &choices).await?;
    let order = creation_order(&planned)?;
    let existing_parents = planned.iter().filter_map(|entry| match &entry.parent {
        Some(Target::Existing(issue)) => Some(issue.clone()),
        _ => None,
    });
    may_add_issues(&writer, &project, &existing_parents.collect::<Vec<_>>()).await?;

    let is_dry_run = input.dry_run == Some(true);
    if !is_dry_run {
        let created = choices.create_missing(&writer).await?;
        planned.iter_mut().for_each(|entry| entry.draft.adopt(&created));
    }
    let mut stored = vec![Doc::default(); planned.len()];
    let mut rows = Vec::new();
    for place in order {
        let Planned { draft, parent, .. } = &planned[place];
        let parent = parent.as_ref().map(|target| match target {
            Target::Entry(place) => &stored[*place],
            Target::Existing(issue) => issue,
        });
        let parent_name = parent.map_or("", |it| it.text("identifier"));
        let (issue, facts) = if is_dry_run {
            let name = format!("issues[{place}]");
            (serde_json::json!({"identifier": name}).into(), facts(draft, parent_name))
        } else {
            (draft.insert(&writer, &project, parent).await?, show::tagged("parent", parent_name))
        };
        rows.push(show::row([
            Doc::text(&issue, "identifier"),
            &show::summary(&draft.title),
            &facts,
        ]));
        stored[place] = issue;
        let (done, total) = (rows.len() as u64, planned.len() as u64);
        writer.call().report(Progress { done, total, message: "Creating issues".to_owned() });
    }
    Ok(format!(
        "{}## {} {} in {}\n{}{}{}",
        show::when(is_dry_run, show::DRY_RUN),
        if is_dry_run { "Would create" } else { "Created" },
        show::count(rows.len() as i64, "issue"),
        project.text("identifier"),
        show::first_rows(&rows),
        choices.described_missing().iter().map(|line| format!("\n{line}")).collect::<String>(),
        show::tagged("\nURL:", &writer.web_address(&project))
    ))
}
