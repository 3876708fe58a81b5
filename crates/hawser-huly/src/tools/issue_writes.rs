//! Creating, changing and deleting issues.

use std::collections::{BTreeSet, HashMap};

use futures_util::{StreamExt, stream};
use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{Clearable, Fields, Priority, Setting, set_and_cleared};
use super::{Registry, labels, links, show, spaces, toolset};
use crate::Result;
use crate::input::{date, link, name};
use crate::markup::Node;
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::workspace::Find;
use crate::write::{Step, Writer};

const MAX_BULK_ISSUES: usize = 100;
const BULK_CONCURRENCY: usize = 8;

pub(super) fn register(registry: &mut Registry) {
    registry.add(CREATE_ISSUE, create_issue);
    registry.add(UPDATE_ISSUE, update_issue);
    registry.add(BULK_UPDATE_ISSUES, bulk_update_issues);
    registry.add(DELETE_ISSUE, delete_issue);
    registry.add(LOG_TIME, log_time);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = show_default_priority)]
struct Create {
    project_identifier: Id,
    title: Id,
    description: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    labels: Option<Vec<Id>>,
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
    description: "Creates an issue or sub-issue and gives its identifier. Labels must exist.",
};

async fn create_issue(writer: Writer, input: Create) -> Result<String> {
    let description = writer.markup(input.description.as_deref().unwrap_or_default())?;
    let parent = async {
        let Some(given) = &input.parent_identifier else { return Ok(None) };
        writer.issue(given).await.map(Some)
    };
    let (project, workflows, parent, labels, mut settings) = tokio::try_join!(
        writer.project(&input.project_identifier),
        writer.workflows(),
        parent,
        labels::pick_all(&writer, input.labels.as_deref().unwrap_or_default()),
        input.fields.common(&writer, &[]),
    )?;
    let project = spaces::in_use(project)?;
    let kind = workflows.kind_for(&project, parent.is_some())?.id();
    settings.extend(input.fields.local(&writer, project.id(), kind).await?);
    if settings.iter().all(|setting| setting.attribute != "status") {
        let statuses = workflows.of_kind(kind);
        let default =
            statuses.iter().find(|status| status.id == project.text("defaultIssueStatus"));
        let status = default.or(statuses.first());
        let status =
            status.ok_or_else(|| ToolError::invalid_state("The project has no statuses."))?;
        settings.push(Setting::new("status", status.id.as_str(), &status.name));
    }
    if settings.iter().all(|setting| setting.attribute != "priority") {
        settings.push(Setting::new("priority", 0, &Priority::name(0)));
    }

    let top = Doc::from(json!({"_id": NO_PARENT_ISSUE, "_class": class::ISSUE}));
    let mut new =
        writer.new_attached(class::ISSUE, "", parent.as_ref().unwrap_or(&top), "subIssues");
    new.0.insert("space".to_owned(), project.id().into());
    let identifier = match writer.created_earlier(&new).await? {
        Some(issue) => issue.text("identifier").to_owned(),
        None => {
            let mut attributes = Doc::from(json!({
                "title": *input.title,
                "kind": kind,
                "description": writer.create_text(&new, "description", &description).await?,
                "rank": writer.last_rank(&new).await?,
                "parents": parent.as_ref().map(links::ancestors_of_child).unwrap_or_default(),
                "assignee": null, "component": null, "milestone": null, "dueDate": null,
                "estimation": 0, "reportedTime": 0, "remainingTime": 0,
                "comments": 0, "subIssues": 0, "reports": 0,
                "childInfo": [], "relations": [],
            }));
            attributes.0.extend(Setting::attributes(&settings));
            insert_numbered(&writer, &project, &new, attributes.0.into()).await?
        }
    };
    for label in &labels {
        labels::attach(&writer, &new, label).await.map_err(|error| ToolError {
            message: format!("{identifier} was created, but may lack labels. {error}"),
            ..error
        })?;
    }
    let extras = [
        show::tagged("labels", &show::joined(labels.iter().map(|label| label.text("title")))),
        show::tagged("parent", parent.as_ref().map_or("", |parent| parent.text("identifier"))),
    ];
    let facts = settings.iter().map(Setting::described).chain(extras).filter(|it| !it.is_empty());
    Ok(format!("Created {identifier}: {}\n{}", input.title, facts.collect::<Vec<_>>().join(" · ")))
}

/// Creates the issue under the next number. This comes after every check, because a number that is
/// taken cannot be given back.
async fn insert_numbered(
    writer: &Writer,
    project: &Doc,
    new: &Doc,
    mut attributes: Value,
) -> Result<String> {
    let number = writer.take_number(project, "sequence").await?;
    let identifier = format!("{}-{number}", project.text("identifier"));
    attributes["number"] = number.into();
    attributes["identifier"] = identifier.as_str().into();
    writer.apply(Step::create(new, attributes)).await.map_err(|error| match error.code {
        ErrorCode::OutcomeUnknown => {
            ToolError { message: format!("{error} Look for {identifier}."), ..error }
        }
        _ => error,
    })?;
    // An earlier try may have got there first after all, under its own number.
    let earlier = writer.created_earlier(new).await?;
    Ok(earlier.map_or(identifier, |issue| issue.text("identifier").to_owned()))
}

#[derive(Deserialize, JsonSchema)]
struct Update {
    identifier: Id,
    title: Option<Id>,
    description: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    clear: Option<Vec<Clearable>>,
}

const UPDATE_ISSUE: About = About {
    name: "update_issue",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes the given fields of an issue. A description replaces the old one \
        whole.",
};

async fn update_issue(writer: Writer, input: Update) -> Result<String> {
    let clear = input.clear.unwrap_or_default();
    let description = match (input.description, clear.contains(&Clearable::Description)) {
        (Some(text), true) if !text.trim().is_empty() => {
            return Err(set_and_cleared("description"));
        }
        (_, true) => Some(Node::from_stored("")),
        (text, false) => text.map(|text| writer.markup(&text)).transpose()?,
    };
    let (issue, mut settings) =
        tokio::try_join!(writer.issue(&input.identifier), input.fields.common(&writer, &clear))?;
    settings.extend(input.fields.local(&writer, issue.space(), issue.text("kind")).await?);
    settings.extend(input.title.map(|title| Setting::new("title", &*title, &format!("'{title}'"))));
    // The check has dropped any `null`, so this cannot tell whether one was meant to clear.
    let is_kept = |field: &&str| {
        !issue.get(field).is_null() && settings.iter().all(|it| it.attribute != *field)
    };
    let kept = show::joined(["dueDate", "assignee", "milestone"].into_iter().filter(is_kept));
    let mut result = change(&writer, &issue, settings, description.as_ref()).await?;
    if !kept.is_empty() {
        result += &format!("\nKept: {kept} (null clears nothing; `clear` does).");
    }
    Ok(result)
}

/// Writes those `settings` that differ, and says which they were.
async fn change(
    writer: &Writer,
    issue: &Doc,
    mut settings: Vec<Setting>,
    description: Option<&Node>,
) -> Result<String> {
    let differs =
        |old: &Value, new: &Value| old != new && (old.as_f64() != new.as_f64() || !new.is_number());
    settings.retain(|it| writer.earlier().is_some() || differs(issue.get(it.attribute), &it.value));
    let mut changes: Vec<_> = settings.iter().map(Setting::described).collect();
    if !settings.is_empty() {
        writer.apply(Step::update(issue, Setting::attributes(&settings).into())).await?;
    }
    if issue.integer("subIssues") > 0 && settings.iter().any(|it| it.attribute == "title") {
        links::update_ancestors(writer, issue).await?;
    }
    if let Some(markup) =
        description.filter(|it| !it.is_blank() || !issue.get("description").is_null())
    {
        writer.replace_text(issue, "description", markup).await?;
        changes.push(format!(
            "description {}",
            if markup.is_blank() { "cleared" } else { "replaced" }
        ));
    }
    let identifier = issue.text("identifier");
    Ok(match changes.as_slice() {
        [] => format!("Nothing changed in {identifier}."),
        changes => format!("Updated {identifier}: {}", changes.join(" · ")),
    })
}

#[derive(Deserialize, JsonSchema)]
struct BulkUpdate {
    identifiers: Vec<Id>,
    #[serde(flatten)]
    fields: Fields,
    clear: Option<Vec<Clearable>>,
}

const BULK_UPDATE_ISSUES: About = About {
    name: "bulk_update_issues",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Makes the same change to up to 100 issues, with a result for each.",
};

async fn bulk_update_issues(writer: Writer, input: BulkUpdate) -> Result<String> {
    let clear = input.clear.unwrap_or_default();
    if !(1..=MAX_BULK_ISSUES).contains(&input.identifiers.len()) {
        return Err(ToolError::validation(format!(
            "'identifiers' must name 1 to {MAX_BULK_ISSUES} issues."
        )));
    } else if clear.contains(&Clearable::Description) {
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
    let (issues, common) =
        tokio::try_join!(writer.find(find.with_archived()), input.fields.common(&writer, &clear))?;
    let mut local = HashMap::new();
    for (project, kind) in
        BTreeSet::from_iter(issues.iter().map(|it| (it.space(), it.text("kind"))))
    {
        local.insert((project, kind), input.fields.local(&writer, project, kind).await);
    }
    let one = async |name: &String| {
        let issue = match issues
            .iter()
            .filter(|it| it.text("identifier") == name)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [only] => *only,
            [] => return Err(writer.no_such_issue(name)),
            several => return Err(name::ambiguous("issue", name, several)),
        };
        let own = local.get(&(issue.space(), issue.text("kind"))).cloned().transpose()?;
        change(&writer, issue, [common.clone(), own.unwrap_or_default()].concat(), None).await
    };
    let updates: Vec<_> = names.iter().map(one).collect();
    let outcomes: Vec<Result<String>> =
        stream::iter(updates).buffered(BULK_CONCURRENCY).collect().await;
    let line = |(name, outcome): (&String, &Result<String>)| match outcome {
        Ok(done) => format!("- {done}"),
        Err(error) => format!("- Failed {name} ({}): {error}", error.code),
    };
    let lines: Vec<_> = names.iter().zip(&outcomes).map(line).collect();
    let report = format!(
        "## {} of {} issues done\n{}",
        outcomes.iter().flatten().count(),
        names.len(),
        lines.join("\n")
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
        reports.",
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

#[derive(Deserialize, JsonSchema)]
struct LogTime {
    identifier: Id,
    #[schemars(extend("exclusiveMinimum" = 0))]
    hours: f64,
    description: Option<String>,
    /// Default: now
    date: Option<Id>,
}

const LOG_TIME: About = About {
    name: "log_time",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Records hours that you worked on an issue.",
};

async fn log_time(writer: Writer, input: LogTime) -> Result<String> {
    let moment = input.date.map_or(Ok(date::now()), |text| date::parse("date", &text))?;
    let (issue, people) = tokio::try_join!(writer.issue(&input.identifier), writer.people())?;
    let me = people.me()?;
    let note = input.description.unwrap_or_default();
    let attributes =
        json!({"value": input.hours, "date": moment, "description": note, "employee": me.id});
    writer
        .apply(Step::create(
            &writer.new_attached(class::TIME_REPORT, "", &issue, "reports"),
            attributes,
        ))
        .await?;
    let logged =
        format!("Logged {} h on {} for {}", input.hours, issue.text("identifier"), me.name);
    Ok(if note.is_empty() { logged + "." } else { format!("{logged}: {note}") })
}
