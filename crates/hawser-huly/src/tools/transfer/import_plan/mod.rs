//! Matches the rows of a file with a project's statuses, people and fields.
//!
//! A value with one plain meaning is used, and the result says how. One with several stops the import.

mod links;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use hawser_core::{Id, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use self::links::{Backlink, Identities, Links};
use crate::Result;
use crate::import::{Problems, Row, Sheet};
use crate::input::name;
use crate::markup::Node;
use crate::model::Doc;
use crate::tools::issues::choices::{Choices, Part};
use crate::tools::issues::draft::IssueDraft;
use crate::tools::issues::fields::Setting;
use crate::tools::show;
use crate::workspace::{CustomField, People, Workflows, Workspace};

/// The types of other trackers that say no more than "an issue".
const PLAIN_TYPES: [&str; 4] = ["task", "sub-task", "subtask", "issue"];

/// How many rows are created under one lock, after one query for those that are there.
const BATCH_ROWS: usize = 20;

// A value of the file, and what to read in its place.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Replacement {
    /// status, priority, assignee, taskType, labels, component, milestone, or a custom field
    field: Id,
    from: Id,
    /// Empty for no value
    to: String,
}

pub(crate) struct Plan {
    /// The rows that are not there yet, each parent before its sub-issues.
    pub(crate) new: Vec<PlannedRow>,
    /// The issues that are there already, by id.
    pub(crate) stored: HashMap<String, Doc>,
    pub(crate) choices: Choices,
    /// What the caller should know of how the file was read.
    pub(crate) notes: Vec<String>,
}

pub(crate) struct PlannedRow {
    pub(crate) line: u64,
    pub(crate) key: String,
    /// The id of the first issue in its batch, which is the same in every call with the file.
    pub(crate) batch: String,
    pub(crate) draft: IssueDraft,
    /// The parent's id.
    pub(crate) parent: Option<String>,
    pub(crate) backlinks: Vec<Backlink>,
}

pub(crate) struct Planner<'a> {
    workspace: &'a Workspace,
    project: &'a Doc,
    sheet: &'a Sheet,
    workflows: Arc<Workflows>,
    people: Arc<People>,
    choices: Choices,
    /// The custom fields of all the project's task types.
    project_fields: Vec<CustomField>,
    /// By folded field and value.
    replacements: HashMap<(String, String), &'a str>,
    /// The settings of custom fields by attribute and text, since a reference takes a query.
    custom_settings: HashMap<(String, String), Result<Setting>>,
    problems: Problems,
    /// The items of each note, by its heading.
    notes: BTreeMap<&'static str, BTreeSet<String>>,
}

impl<'a> Planner<'a> {
    pub(crate) async fn new(
        workspace: &'a Workspace,
        project: &'a Doc,
        sheet: &'a Sheet,
        replacements: &'a [Replacement],
        problems: Problems,
    ) -> Result<Self> {
        let (workflows, people) = tokio::try_join!(workspace.workflows(), workspace.people())?;
        let built_in =
            ["status", "priority", "assignee", "taskType", "labels", "component", "milestone"];
        let custom = workflows.custom_fields.iter().map(|field| field.label.as_str());
        let fields: Vec<String> = BTreeSet::from_iter(built_in.into_iter().chain(custom))
            .into_iter()
            .map(str::to_owned)
            .collect();
        let entry = |it: &'a Replacement| {
            let field = name::pick("field", &it.field, &fields)?;
            Ok(((name::fold(field), name::fold(&it.from)), it.to.trim()))
        };
        Ok(Self {
            replacements: replacements.iter().map(entry).collect::<Result<_>>()?,
            choices: Choices::new(workspace, project.id()),
            project_fields: workflows.fields_of(&workflows.kinds_of(Some(project))),
            custom_settings: HashMap::new(),
            notes: BTreeMap::new(),
            workspace,
            project,
            sheet,
            workflows,
            people,
            problems,
        })
    }

    pub(crate) async fn plan(mut self, source: &str) -> Result<Plan> {
        let rows = &self.sheet.rows;
        let identities =
            Identities::find(self.workspace, self.project, source, rows, &mut self.problems)
                .await?;
        let mut links = Links::of(rows, &identities, &mut self.problems);
        if let Some(place) = links.waiting_for_itself(&identities.ids) {
            self.note(
                "Links by which issues wait for each other, as in the file, at line",
                &rows[place].line.to_string(),
            );
        }
        let mut backlinks = links.missing_in(&identities.stored);
        let milestone_dates = self.milestone_dates();
        let mut new = Vec::new();
        for (position, &place) in links.order.iter().enumerate() {
            let (row, id) = (&rows[place], &identities.ids[place]);
            if let Some(issue) = identities.stored.get(id) {
                self.note_stored(row, issue);
                continue;
            }
            let parent = links.parents[place].take();
            let Some(mut draft) = self.draft(row, id, parent.is_some(), &milestone_dates).await?
            else {
                continue;
            };
            draft.blocked_by = links.blocked_by.remove(id).unwrap_or_default();
            draft.related = links.related.remove(id).unwrap_or_default();
            let backlinks = backlinks.remove(id).unwrap_or_default();
            let batch = identities.ids[links.order[position - position % BATCH_ROWS]].clone();
            new.push(PlannedRow {
                line: row.line,
                key: row.key.clone(),
                batch,
                draft,
                parent,
                backlinks,
            });
        }
        std::mem::take(&mut self.problems).into_result()?;
        let notes = self.all_notes(rows.len() - new.len(), &links.missing);
        Ok(Plan { new, stored: identities.stored, choices: self.choices, notes })
    }

    fn note(&mut self, heading: &'static str, item: &str) {
        self.notes.entry(heading).or_default().insert(suggest::excerpt(item));
    }

    /// Names a row whose issue has another title: it has been renamed, or two files share a key.
    fn note_stored(&mut self, row: &Row, issue: &Doc) {
        if name::fold(&row.title) != name::fold(issue.text("title")) {
            let heading = "Already there under another title (if they are other issues, give this file a `source`)";
            self.note(heading, &format!("line {} is {}", row.line, issue.text("identifier")));
        }
    }

    fn all_notes(&self, stored: usize, missing: &[String]) -> Vec<String> {
        let sheet = self.sheet;
        let is_field = |header: &&String| {
            name::existing(header, &self.project_fields).is_some_and(|it| !it.is_read_only)
        };
        let (custom, unread): (Vec<_>, Vec<_>) = sheet.other_columns.iter().partition(is_field);
        let custom = custom.into_iter().map(|header| format!("{header} → custom field"));
        let lists: [(&str, Vec<String>); 5] = [
            ("Columns read", sheet.columns_read.iter().cloned().chain(custom).collect()),
            (
                "Columns left out",
                unread.into_iter().map(|header| suggest::excerpt(header)).collect(),
            ),
            (
                "Lines left out for having no title",
                sheet.untitled_lines.iter().map(u64::to_string).collect(),
            ),
            ("Lines left out as sums", sheet.total_lines.iter().map(u64::to_string).collect()),
            ("Parents and links left out, since they are not in the file", missing.to_vec()),
        ];
        let own =
            self.notes.iter().map(|(heading, items)| (*heading, items.iter().cloned().collect()));
        let lists = lists.into_iter().chain(own).filter(|(_, items)| !items.is_empty());
        let stored =
            Some(format!("Already there, and left alone: {}", show::count(stored as i64, "row")))
                .filter(|_| stored > 0);
        let lists = lists.map(|(heading, items)| {
            format!("{heading}: {}", suggest::list(&items).replace('\n', " "))
        });
        stored.into_iter().chain(self.choices.described_missing()).chain(lists).collect()
    }

    /// What the caller wants read for `text`, if anything.
    fn replacement(&self, field: &str, text: &str) -> Option<&'a str> {
        self.replacements.get(&(name::fold(field), name::fold(text))).copied()
    }

    fn replaced<'b>(&self, field: &str, text: &'b str) -> &'b str
    where
        'a: 'b,
    {
        self.replacement(field, text).unwrap_or(text)
    }

    /// The target date of each milestone, by its folded name: the file's, or its rows' last due date.
    fn milestone_dates(&self) -> HashMap<String, i64> {
        let mut dates: HashMap<String, i64> = HashMap::new();
        for row in &self.sheet.rows {
            if let Some(moment) = row.milestone_date.or(row.due_date) {
                let latest = dates
                    .entry(name::fold(self.replaced("milestone", &row.milestone)))
                    .or_default();
                *latest = moment.max(*latest);
            }
        }
        dates
    }

    /// The row's issue, or `None` if it has no task type. Its other problems are only noted.
    async fn draft(
        &mut self,
        row: &'a Row,
        id: &str,
        is_sub_issue: bool,
        milestone_dates: &HashMap<String, i64>,
    ) -> Result<Option<IssueDraft>> {
        let type_name = self.replaced("taskType", &row.task_type);
        let kinds = self.workflows.kinds_of(Some(self.project));
        let named_kind = name::existing(type_name, &kinds).cloned();
        let mut label_names: Vec<&str> =
            row.labels.iter().map(|it| self.replaced("labels", it)).collect();
        if named_kind.is_none()
            && !type_name.is_empty()
            && !PLAIN_TYPES.contains(&name::fold(type_name).as_str())
        {
            self.note("Types that became labels", type_name);
            label_names.push(type_name);
        }
        let kind = named_kind.map_or_else(|| self.kind_by_status(row, is_sub_issue), Ok);
        let Some(kind) = self.problems.check(row.line, kind) else { return Ok(None) };

        let mut settings = Vec::new();
        let status = self.status(row, kind.id()).map(|status| Some(Setting::status(&status)));
        let priority = self.priority(row);
        let assignee = self.assignee(row).map(|person| person.as_ref().map(Setting::assignee));
        let is_unassigned = matches!(assignee, Ok(None));
        for outcome in [status, priority, assignee] {
            settings.extend(self.problems.check(row.line, outcome).flatten());
        }
        settings.extend(row.due_date.map(Setting::due_date));
        settings.extend(row.estimation.map(Setting::estimation));
        settings.extend(self.parts(row, milestone_dates).await?);
        settings.extend(self.custom_fields(row, kind.id()).await?);
        let mut labels: Vec<Doc> = Vec::new();
        for name in label_names.into_iter().filter(|name| !name.is_empty()) {
            let label = self.choices.ensure(Part::Label, name, 0).await?;
            labels.extend(labels.iter().all(|known| known.id() != label.id()).then_some(label));
        }
        Ok(Some(IssueDraft {
            id: id.to_owned(),
            title: row.title.clone(),
            description: self.markup(row, &row.description),
            kind: kind.id().to_owned(),
            settings,
            labels,
            blocked_by: Vec::new(),
            related: Vec::new(),
            comments: self.comments(row, is_unassigned),
        }))
    }

    /// A text that Huly's editor could not hold is kept literally, and does not stop the import.
    fn markup(&mut self, row: &Row, markdown: &str) -> Node {
        self.workspace.markup(markdown).unwrap_or_else(|_| {
            self.note("Lines with a text that was kept as plain text", &row.line.to_string());
            Node::from_stored(markdown)
        })
    }

    /// Huly dates and signs everything itself, so the file's authors and dates are kept as words.
    fn comments(&mut self, row: &Row, is_unassigned: bool) -> Vec<Node> {
        let origin = show::joined([
            show::tagged("was", show::when(row.key.contains(char::is_alphabetic), &row.key)),
            show::tagged("created", &row.created),
            show::tagged("by", &row.creator),
            show::tagged("assigned to", show::when(is_unassigned, &row.assignee)),
        ]);
        let mut comments = Vec::new();
        comments.extend(
            (!origin.is_empty()).then(|| Node::from_stored(&format!("Imported: {origin}."))),
        );
        for comment in &row.comments {
            let mut text = self.markup(row, &comment.text);
            if !comment.byline.is_empty() {
                text.content
                    .splice(0..0, Node::from_stored(&format!("{}:", comment.byline)).content);
            }
            comments.extend((!text.is_blank()).then_some(text));
        }
        comments
    }
}
