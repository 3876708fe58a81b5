//! What changed: a summary of a period, or the history of one issue or document.

pub(crate) mod fields;
mod log;
pub(crate) mod wording;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use hawser_core::{About, Effect, Id, Reach, ToolError, suggest};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use self::fields::Kind;
use self::log::{Event, Log, Scope, What};
use super::names::Names;
use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::target::Target;
use crate::tools::{Registry, toolset};
use crate::workspace::{Category, ObjectIds, Workspace};

/// The most lines under one object in a summary.
const MAX_LINES: usize = 6;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_CHANGES, list_changes);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Changes {
    /// A date, `yesterday`, or a time ago such as `3d`. By default 24h, and all time for a history
    since: Option<Id>,
    until: Option<Id>,
    project_identifier: Option<Id>,
    /// Only what this person did
    person: Option<Id>,
    #[serde(flatten)]
    target: Target,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_CHANGES: About = About {
    name: "list_changes",
    toolset: toolset::ACTIVITY,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Sums up who changed what in issues, documents and chat since a time, as for a \
        stand-up. Given one issue or document, shows its history.",
};

async fn list_changes(workspace: Workspace, input: Changes) -> Result<String> {
    let subject = input.target.find(&workspace).await?;
    let project = match &input.project_identifier {
        Some(given) if subject.is_none() => Some(workspace.project(given).await?),
        _ => None,
    };
    let since = match (&input.since, &subject) {
        (None, Some(_)) => 0,
        (given, _) => date::parse_since("since", given.as_deref().unwrap_or("24h"))?,
    };
    let until = input.until.as_deref().map(|text| date::parse_until("until", text)).transpose()?;
    if until.is_some_and(|until| until < since) {
        let since = date::minute(&since.into());
        return Err(ToolError::validation(format!("'until' is before 'since', which is {since}.")));
    }
    let people = workspace.people().await?;
    let person = input.person.as_deref().map(|given| people.pick(given)).transpose()?;
    let scope = match (&subject, &project) {
        (Some(doc), _) => Scope::Object(doc),
        (None, Some(project)) => Scope::Space(project),
        (None, None) => Scope::Workspace,
    };

    let mut log = Log::read(&workspace, &scope, since, until).await?;
    if let Some(person) = person {
        log.events.retain(|event| people.known(&event.author).is_some_and(|it| it.id == person.id));
    }
    let mut wanted = ObjectIds::default();
    log.events.iter().for_each(|event| wording::want(event, &mut wanted));
    let authors = log.events.iter().map(|event| event.author.as_str()).collect();
    let names = Names::load(&workspace, &wanted, authors).await?;

    let filters = [
        project.as_ref().map(|project| format!(" in {}", project.text("identifier"))),
        person.map(|person| format!(" by {}", person.name)),
        (since > 0).then(|| format!(" since {}", date::minute(&since.into()))),
        until.map(|until| format!(" until {}", date::minute(&until.into()))),
    ];
    let filters: String = filters.into_iter().flatten().collect();
    let text = match &subject {
        Some(doc) => {
            let heading = format!("Changes to {}{filters}", doc.described());
            input.paged.list(&heading, history(&log.events, &names))?
        }
        None => summary(&log, &names, &format!("Changes{filters}"), &input.paged)?,
    };
    let cut = log.left_out_until.and_then(|time| Timestamp::from_millisecond(time).ok());
    Ok(match cut {
        Some(time) => format!(
            "Only the newest changes are counted and shown. For the rest, call again with until \
             {time}.\n\n{text}"
        ),
        None => text,
    })
}

/// One row for each thing that someone did, oldest first.
fn history(events: &[Event], names: &Names) -> Vec<String> {
    let events: Vec<&Event> = events.iter().collect();
    let at_once =
        |left: &&Event, right: &&Event| (left.time, &left.author) == (right.time, &right.author);
    let describe = |group: &[&Event]| {
        let first = group.first()?;
        let time = date::minute(&first.time.into());
        Some(row([&time, names.people.name(&first.author), &wording::line(group, names)]))
    };
    events.chunk_by(at_once).filter_map(describe).collect()
}

/// The parts of a summary, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Closed,
    Started,
    Created,
    Changed,
    Deleted,
    Other,
    Chat,
}

/// An object, and what happened to it in the period.
struct Entry<'a> {
    doc: &'a Doc,
    exists: bool,
    events: Vec<&'a Event>,
}

impl Entry<'_> {
    fn is_new_issue(&self) -> bool {
        self.doc.class() == class::ISSUE
            && self.events.iter().any(|it| matches!(it.what, What::Created(_)))
    }

    fn group(&self, names: &Names) -> Group {
        let last_status = self.events.iter().rev().find_map(|event| match &event.what {
            What::Set { field, after, .. } if field.kind == Kind::Status => after.as_str(),
            _ => None,
        });
        let category = last_status.and_then(|id| names.workflows.status(id)).map(|it| it.category);
        match (self.doc.class(), category) {
            (class::CHANNEL | class::DIRECT_MESSAGE, _) => Group::Chat,
            (class, _) if class != class::ISSUE => Group::Other,
            _ if !self.exists => Group::Deleted,
            (_, Some(Category::Done | Category::Cancelled)) => Group::Closed,
            (_, Some(Category::InProgress)) => Group::Started,
            _ if self.is_new_issue() => Group::Created,
            _ => Group::Changed,
        }
    }

    fn shown(&self, names: &Names) -> String {
        let is_issue = self.exists && self.doc.class() == class::ISSUE;
        let mut text = row([
            &names.heading(self.doc),
            show::when(is_issue, names.status(self.doc.text("status"))),
            show::when(is_issue, names.people.name(self.doc.text("assignee"))),
            show::when(!self.exists, "no longer there"),
        ]);
        let runs: Vec<_> =
            self.events.chunk_by(|left, right| left.author == right.author).collect();
        let (earlier, latest) = runs.split_at(runs.len().saturating_sub(MAX_LINES));
        if !earlier.is_empty() {
            text +=
                &format!("\n  - {}", show::count(earlier.concat().len() as i64, "earlier change"));
        }
        for run in latest {
            let author = run.first().map_or("", |event| names.people.name(&event.author));
            text += &format!("\n  {}", row([&format!("{author}: {}", wording::line(run, names))]));
        }
        text
    }
}

/// Totals, then each object with what each person did to it.
fn summary(log: &Log, names: &Names, heading: &str, paged: &Paged) -> Result<String> {
    let mut entries: HashMap<&str, Entry<'_>> = HashMap::new();
    for event in &log.events {
        let current = names.objects.get(&event.subject);
        let Some(doc) = current.or(log.replayed.get(&event.subject)) else { continue };
        let new = || Entry { doc, exists: current.is_some(), events: Vec::new() };
        entries.entry(&event.subject).or_insert_with(new).events.push(event);
    }
    let mut entries: Vec<_> = entries.into_values().map(|it| (it.group(names), it)).collect();
    entries.sort_by_key(|(group, entry)| {
        (*group, Reverse(entry.events.last().map(|event| event.time)), entry.doc.id())
    });
    let list = paged.list(heading, entries.iter().map(|(_, entry)| entry.shown(names)))?;
    if entries.is_empty() || paged.offset > 0 {
        return Ok(list);
    }

    let mut totals = Vec::new();
    for (group, label) in [
        (Group::Closed, "Closed"),
        (Group::Started, "Started"),
        (Group::Created, "Created"),
        (Group::Changed, "Otherwise changed"),
        (Group::Deleted, "Deleted"),
    ] {
        // A new issue counts as created whatever happened to it next.
        let issues = (entries.iter()).filter(|(own, entry)| {
            *own == group || group == Group::Created && entry.is_new_issue()
        });
        let issues: Vec<_> = issues.map(|(_, entry)| entry.doc.clone()).collect();
        totals.push((label, show::counted_list(&issues, "issue", "identifier")));
    }
    let mut by_person: BTreeMap<&str, usize> = BTreeMap::new();
    for event in entries.iter().flat_map(|(_, entry)| &entry.events) {
        *by_person.entry(names.people.name(&event.author)).or_default() += 1;
    }
    let by_person: Vec<_> =
        by_person.iter().map(|(name, count)| format!("{name} {count}")).collect();
    totals.push(("Changes and messages by person", suggest::list(&by_person)));
    let totals: Vec<_> = totals.iter().map(|(label, value)| (*label, value.as_str())).collect();
    Ok(format!("{}\n\n{list}", show::record("Summary", &totals)))
}
