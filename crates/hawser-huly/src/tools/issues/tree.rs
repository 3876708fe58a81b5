//! Creating a plan of many issues in one call.

use hawser_core::{About, Effect, Id, Progress, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::choices::{Choices, Part};
use super::creation::{NewIssue, facts, may_add_issues};
use super::draft::{self, IssueDraft};
use crate::Result;
use crate::input::{date, link, name};
use crate::model::Doc;
use crate::tools::{Registry, show, toolset};
use crate::write::Writer;

const MAX_TREE_ISSUES: usize = 100;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(CREATE_ISSUES, create_issues);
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
enum Reference {
    Entry(usize),
    Existing(Doc),
}

impl Reference {
    fn entry(&self) -> Option<usize> {
        match self {
            Self::Entry(place) => Some(*place),
            Self::Existing(_) => None,
        }
    }
}

/// An entry with its names resolved.
struct Planned {
    draft: IssueDraft,
    parent: Option<Reference>,
    blockers: Vec<Reference>,
    /// What to say of the description's mentions.
    remarks: String,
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

    async fn reference(&self, writer: &Writer, given: &str) -> Result<Reference> {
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
            [only] => Ok(Reference::Entry(*only)),
            [] if link::is_identifier(given) || given.contains("://") => {
                writer.issue(given).await.map(Reference::Existing)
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
            Some(given) => Some(self.reference(writer, given).await?),
            None => None,
        };
        let mut blockers = Vec::new();
        for given in entry.blocked_by.iter().flatten() {
            blockers.push(self.reference(writer, given).await?);
        }
        let text = entry.issue.description(writer, None).await?;
        let key = place.to_string();
        let draft =
            entry.issue.draft(writer, &key, project, choices, parent.is_some(), &text).await?;
        Ok(Planned { draft, parent, blockers, remarks: text.remarks.join(" ") })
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
            let id_of = |target: &Reference| match target {
                Reference::Entry(place) => ids[*place].clone(),
                Reference::Existing(issue) => issue.id().to_owned(),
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
    let ordered = |targets: fn(&Planned) -> &[Reference], problem: &str| {
        let entries = |entry| targets(entry).iter().filter_map(Reference::entry).collect();
        draft::in_order(&planned.iter().map(entries).collect::<Vec<_>>()).map_err(|place| {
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
    let project = writer.project(&input.project_identifier).await?;
    let choices = input.choices(&writer, &project).await?;
    let mut planned = input.plan(&writer, &project, &choices).await?;
    let order = creation_order(&planned)?;
    let existing_parents = planned.iter().filter_map(|entry| match &entry.parent {
        Some(Reference::Existing(issue)) => Some(issue.clone()),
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
        let Planned { draft, parent, remarks, .. } = &planned[place];
        let parent = parent.as_ref().map(|target| match target {
            Reference::Entry(place) => &stored[*place],
            Reference::Existing(issue) => issue,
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
            remarks,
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
        writer.url_line(&project)
    ))
}
