//! An issue's fields as text, for lists, totals, exports and the old values of a change.
//!
//! The names behind ids are fetched for all issues together, so no query is sent per row.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use hawser_core::Id;
use serde_json::json;

use super::custom_values;
use super::fields::Priority;
use crate::Result;
use crate::input::name::{self, Named};
use crate::input::{date, number};
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::tools::show::{self, row};
use crate::workspace::{CustomField, Find, ObjectIds, People, ValueKind, Workflows, Workspace};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Column {
    Identifier,
    Title,
    Project,
    TaskType,
    Status,
    Priority,
    Assignee,
    Labels,
    Component,
    Milestone,
    Parent,
    BlockedBy,
    Related,
    DueDate,
    Estimation,
    Reported,
    Creator,
    Created,
    Modified,
    Url,
    /// The custom fields of one name. Each task type may have its own.
    Custom(Vec<CustomField>),
}

/// Each built-in column with its name and the attribute that it shows.
const BUILT_IN: [(Column, &str, &str); 20] = [
    (Column::Identifier, "identifier", "identifier"),
    (Column::Title, "title", "title"),
    (Column::Project, "project", "space"),
    (Column::TaskType, "taskType", "kind"),
    (Column::Status, "status", "status"),
    (Column::Priority, "priority", "priority"),
    (Column::Assignee, "assignee", "assignee"),
    (Column::Labels, "labels", "labels"),
    (Column::Component, "component", "component"),
    (Column::Milestone, "milestone", "milestone"),
    (Column::Parent, "parent", "attachedTo"),
    (Column::BlockedBy, "blockedBy", "blockedBy"),
    (Column::Related, "related", "relations"),
    (Column::DueDate, "dueDate", "dueDate"),
    (Column::Estimation, "estimation", "estimation"),
    (Column::Reported, "reported", "reportedTime"),
    (Column::Creator, "creator", "createdBy"),
    (Column::Created, "created", "createdOn"),
    (Column::Modified, "modified", "modifiedOn"),
    (Column::Url, "url", "identifier"),
];

/// The columns of a list's usual row.
pub(crate) const ROW: &[Column] = &[
    Column::Identifier,
    Column::Status,
    Column::Priority,
    Column::DueDate,
    Column::Assignee,
    Column::Title,
];

impl Named for Column {
    fn id(&self) -> &str {
        match self {
            Self::Custom(fields) => fields.first().map_or("", Named::id),
            _ => self.name(),
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Custom(fields) => fields.first().map_or("", |field| &field.label),
            _ => self.built_in().0,
        }
    }
}

impl Column {
    /// The built-in columns, then one for each name among `fields`.
    pub(crate) fn all<'a>(fields: impl IntoIterator<Item = &'a CustomField>) -> Vec<Self> {
        BUILT_IN.into_iter().map(|(column, ..)| column).chain(Self::custom(fields)).collect()
    }

    /// One column for each name among `fields`.
    pub(crate) fn custom<'a>(fields: impl IntoIterator<Item = &'a CustomField>) -> Vec<Self> {
        let mut by_name: BTreeMap<String, Vec<CustomField>> = BTreeMap::new();
        for field in fields {
            by_name.entry(name::fold(&field.label)).or_default().push(field.clone());
        }
        by_name.into_values().map(Self::Custom).collect()
    }

    /// The columns that `names` name, each once.
    pub(crate) fn pick(names: &[Id], workflows: &Workflows) -> Result<Vec<Self>> {
        let all = Self::all(&workflows.custom_fields);
        let mut picked = Vec::new();
        for given in names {
            let given = if given.eq_ignore_ascii_case("label") { "labels" } else { given };
            let column = name::pick("column", given, &all)?;
            if !picked.contains(column) {
                picked.push(column.clone());
            }
        }
        Ok(picked)
    }

    fn built_in(&self) -> (&'static str, &'static str) {
        let own = BUILT_IN.into_iter().find(|(column, ..)| column == self);
        own.map(|(_, name, attribute)| (name, attribute)).unwrap_or_default()
    }

    /// The attribute of a built-in column.
    pub(crate) fn attribute(&self) -> &'static str {
        self.built_in().1
    }

    /// The attributes that a query must fetch for `columns`.
    pub(crate) fn attributes(columns: &[Self]) -> Vec<&str> {
        let mut attributes = vec!["number"];
        for column in columns {
            match column {
                Self::Custom(fields) => {
                    attributes.extend(fields.iter().map(CustomField::stored_under))
                }
                _ => attributes.push(column.attribute()),
            }
        }
        attributes
    }

    /// Whether its cells are numbers, which a spreadsheet should read as such.
    pub(crate) fn is_numeric(&self) -> bool {
        match self {
            Self::Custom(fields) => fields.iter().all(|it| it.kind == ValueKind::Number),
            _ => matches!(self, Self::Estimation | Self::Reported),
        }
    }

    /// Whether its cells are dates, which a spreadsheet should read as such.
    pub(crate) fn is_date(&self) -> bool {
        match self {
            Self::Custom(fields) => fields.iter().all(|it| it.kind == ValueKind::Date),
            _ => matches!(self, Self::DueDate | Self::Created | Self::Modified),
        }
    }

    /// The class and id of each object that this column of `issue` points to.
    fn references<'a>(&'a self, issue: &'a Doc) -> Vec<(&'a str, &'a str)> {
        let one = |class| vec![(class, issue.text(self.attribute()))];
        let mut references = match self {
            Self::Project => one(class::PROJECT),
            Self::Component => one(class::COMPONENT),
            Self::Milestone => one(class::MILESTONE),
            Self::Parent => one(class::ISSUE),
            Self::BlockedBy | Self::Related => {
                issue.ids(self.attribute()).into_iter().map(|id| (class::ISSUE, id)).collect()
            }
            Self::Custom(fields) => {
                let of_field = |field: &'a CustomField| {
                    field.items_in(issue).iter().filter_map(|item| match &field.kind {
                        ValueKind::Reference(class) => Some((class.as_str(), item.as_str()?)),
                        _ => None,
                    })
                };
                fields.iter().flat_map(of_field).collect()
            }
            _ => Vec::new(),
        };
        references.retain(|(_, id)| !id.is_empty() && *id != NO_PARENT_ISSUE);
        references
    }
}

/// The names that some columns of some issues need.
pub(crate) struct Table {
    workspace: Workspace,
    pub(crate) workflows: Arc<Workflows>,
    people: Arc<People>,
    /// The identifier or name of each object that a cell points to, by its id.
    names: HashMap<String, String>,
    /// The titles of each issue's labels, by the issue's id.
    labels: HashMap<String, Vec<String>>,
}

impl Table {
    pub(crate) async fn load(
        workspace: &Workspace,
        issues: &[Doc],
        columns: &[Column],
    ) -> Result<Self> {
        let people = async {
            let shown =
                [Column::Assignee, Column::Creator].into_iter().filter(|it| columns.contains(it));
            let ids =
                shown.flat_map(|column| issues.iter().map(move |it| it.text(column.attribute())));
            let ids = Vec::from_iter(BTreeSet::from_iter(ids));
            workspace.people().await?.including(workspace, ids).await
        };
        let labelled = if columns.contains(&Column::Labels) { issues } else { &[] };
        let (workflows, people, names, labels) = tokio::try_join!(
            workspace.workflows(),
            people,
            referenced_names(workspace, issues, columns),
            label_titles(workspace, labelled)
        )?;
        Ok(Self { workspace: workspace.clone(), workflows, people, names, labels })
    }

    /// The items of a cell: none, one, or those of a list. Hours have no unit.
    pub(crate) fn items(&self, column: &Column, issue: &Doc) -> Vec<String> {
        let attribute = column.attribute();
        let text = issue.text(attribute);
        let item = match column {
            Column::Identifier | Column::Title => text.to_owned(),
            Column::TaskType => self.workflows.kind_name(text).to_owned(),
            Column::Status => self.workflows.status(text).map_or(text, |it| &it.name).to_owned(),
            Column::Priority => Priority::name(issue.integer(attribute)),
            Column::Assignee | Column::Creator => self.people.name(text).to_owned(),
            Column::DueDate => date::day_or_minute(issue.get(attribute)),
            Column::Created | Column::Modified => date::minute(issue.get(attribute)),
            Column::Estimation | Column::Reported => {
                number::hours(issue.number(attribute)).trim_end_matches(" h").to_owned()
            }
            Column::Url => self.workspace.web_address(issue),
            Column::Labels => return self.labels.get(issue.id()).cloned().unwrap_or_default(),
            Column::Custom(fields) => {
                return fields.iter().flat_map(|field| self.custom_items(field, issue)).collect();
            }
            Column::Project
            | Column::Component
            | Column::Milestone
            | Column::Parent
            | Column::BlockedBy
            | Column::Related => {
                let references = column.references(issue).into_iter();
                return references.filter_map(|(_, id)| self.names.get(id).cloned()).collect();
            }
        };
        if item.is_empty() { Vec::new() } else { vec![item] }
    }

    fn custom_items(&self, field: &CustomField, issue: &Doc) -> Vec<String> {
        let named = |item| {
            let shown = custom_values::shown(&self.workspace, field, item);
            match field.kind {
                ValueKind::Person => self.people.name(&shown).to_owned(),
                ValueKind::Reference(_) => self.names.get(&shown).cloned().unwrap_or(shown),
                _ => shown,
            }
        };
        field.items_in(issue).iter().map(named).filter(|item| !item.is_empty()).collect()
    }

    pub(crate) fn cell(&self, column: &Column, issue: &Doc) -> String {
        self.items(column, issue).join(", ")
    }

    /// The usual row of a list, from the columns in [`ROW`].
    pub(crate) fn row(&self, issue: &Doc) -> String {
        let cell = |column| self.cell(&column, issue);
        row([
            issue.text("identifier"),
            &cell(Column::Status),
            show::when(issue.integer("priority") != 0, &cell(Column::Priority)),
            &show::tagged("due", &cell(Column::DueDate)),
            &show::tagged("for", &cell(Column::Assignee)),
            issue.text("title"),
        ])
    }

    /// The issue's row in a Markdown table.
    pub(crate) fn table_row(&self, columns: &[Column], issue: &Doc) -> String {
        show::table_row(columns.iter().map(|column| self.cell(column, issue)))
    }
}

/// The usual rows of a list.
pub(crate) async fn rows(workspace: &Workspace, issues: &[Doc]) -> Result<Vec<String>> {
    let table = Table::load(workspace, issues, ROW).await?;
    Ok(issues.iter().map(|issue| table.row(issue)).collect())
}

/// One query for each class that the cells point to.
async fn referenced_names(
    workspace: &Workspace,
    issues: &[Doc],
    columns: &[Column],
) -> Result<HashMap<String, String>> {
    let references =
        columns.iter().flat_map(|column| issues.iter().flat_map(|issue| column.references(issue)));
    let ids = ObjectIds::from_iter(references);
    let found = ids.load_fields(workspace, &["identifier", "name", "label", "title"]).await?;
    let entry = |doc: &Doc| {
        (doc.id().to_owned(), doc.get("identifier").as_str().unwrap_or(doc.name()).to_owned())
    };
    Ok(found.values().map(entry).collect())
}

async fn label_titles(
    workspace: &Workspace,
    issues: &[Doc],
) -> Result<HashMap<String, Vec<String>>> {
    let query = json!({"attachedTo": any_of(issues.iter().map(Doc::id))});
    let find = Find::new(class::LABEL_USE, query).fields(&["attachedTo", "title"]);
    let mut titles: HashMap<String, Vec<String>> = HashMap::new();
    for label in workspace.find(find.ascending("title").with_archived()).await? {
        titles
            .entry(label.text("attachedTo").to_owned())
            .or_default()
            .push(label.text("title").to_owned());
    }
    Ok(titles)
}
