//! Which column of a file holds which field of an issue.

use hawser_core::{Id, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{Record, Table};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Field {
    Title,
    Description,
    Key,
    Id,
    Parent,
    TaskType,
    Status,
    StatusCategory,
    Resolution,
    Priority,
    Assignee,
    Labels,
    Component,
    Milestone,
    MilestoneDate,
    DueDate,
    Estimation,
    BlockedBy,
    Blocks,
    Related,
    Comment,
    Creator,
    Created,
    Ignore,
}

/// The headers of each field, in the form of [`simplified`], the most fitting first.
const HEADERS: &[(Field, &str)] = &[
    (Field::Title, "summary title issuetitle taskname subject name task issue"),
    (Field::Description, "description details notes body"),
    (Field::Key, "issuekey workitemkey identifier key id taskid"),
    (Field::Id, "issueid workitemid"),
    (Field::Parent, "parentkey parent parentid parentissue parenttask epiclink parentlink"),
    (Field::TaskType, "issuetype worktype tasktype type"),
    (Field::Status, "status state"),
    (Field::StatusCategory, "statuscategory"),
    (Field::Resolution, "resolution"),
    (Field::Priority, "priority"),
    (Field::Assignee, "assigneeemail assignee assignedto owner"),
    (Field::Labels, "labels label tags tag"),
    (Field::Component, "components component"),
    (Field::Milestone, "milestone sprint cyclename projectmilestone fixversions fixversion"),
    (Field::MilestoneDate, "cycleend"),
    (Field::DueDate, "duedate due deadline dueon"),
    (
        Field::Estimation,
        "originalestimate estimation estimationh estimateh estimatehours estimatedhours hours estimate",
    ),
    (Field::BlockedBy, "blockedby inwardissuelinkblocks inwardissuelinkblocker dependson"),
    (Field::Blocks, "blocks outwardissuelinkblocks outwardissuelinkblocker"),
    (
        Field::Related,
        "related relatedto inwardissuelinkrelates outwardissuelinkrelates inwardissuelinkreference \
         outwardissuelinkreference",
    ),
    (Field::Comment, "comment comments"),
    (Field::Creator, "reporter creator createdby author"),
    (Field::Created, "created createdat createdon"),
];

/// The headers of a Jira that is set to French or Spanish. They rank after the English ones.
const TRANSLATED_HEADERS: &[(Field, &str)] = &[
    (Field::Title, "résumé resumen"),
    (Field::Description, "descripción"),
    (Field::Key, "clédeticket clavedeincidencia"),
    (Field::Id, "iddeticket iddelaincidencia"),
    (Field::TaskType, "typedeticket tipodeincidencia"),
    (Field::Status, "état estado"),
    (Field::StatusCategory, "catégoriedétat"),
    (Field::Resolution, "résolution resolución"),
    (Field::Priority, "priorité prioridad"),
    (Field::Assignee, "personneassignée personaasignada"),
    (Field::Labels, "étiquettes etiquetas"),
    (Field::DueDate, "datedéchéance fechadevencimiento"),
    (Field::Estimation, "estimationoriginale estimaciónoriginal"),
    (Field::BlockedBy, "lienduticketentrantblocks"),
    (Field::Blocks, "liendeticketsortantblocks"),
    (Field::Comment, "commentaire comentario"),
    (Field::Creator, "rapporteur informador"),
    (Field::Created, "création creada"),
];
const TRANSLATED_RANK: usize = 100;

impl Field {
    /// Whether columns of different names add up. For any other field, only the most fitting name
    /// that has values is read.
    fn takes_every_column(self) -> bool {
        use Field::{BlockedBy, Blocks, Comment, Labels, Parent, Related};
        matches!(self, Parent | Labels | BlockedBy | Blocks | Related | Comment)
    }

    /// The name in arguments and results.
    pub(crate) fn name(self) -> String {
        let name = format!("{self:?}");
        name[..1].to_lowercase() + &name[1..]
    }
}

// The caller's word on one column.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ColumnChoice {
    header: Id,
    field: Field,
}

/// The program that wrote a file, which decides how some cells are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    Jira,
    Linear,
    Other,
}

pub(super) struct Columns {
    pub(super) origin: Origin,
    /// The columns in use, the most fitting of each field first.
    used: Vec<(Field, usize)>,
    /// The columns with values that hold no built-in field. They may hold custom ones.
    pub(super) others: Vec<usize>,
}

impl Columns {
    /// How many of `headers` are known, or 0 if none is for titles.
    pub(super) fn score(headers: &[String], choices: &[ColumnChoice]) -> usize {
        let known: Vec<_> = headers.iter().filter_map(|it| meaning(it, choices)).collect();
        if known.iter().any(|(field, _)| *field == Field::Title) { known.len() } else { 0 }
    }

    pub(super) fn of(table: &Table, choices: &[ColumnChoice]) -> Result<Self> {
        let names: Vec<String> = table.headers.iter().map(|header| simplified(header)).collect();
        let has = |name: &str| names.iter().any(|own| own == name);
        if let Some(choice) = choices.iter().find(|choice| !has(&simplified(&choice.header))) {
            let headers = table.headers.iter().map(String::as_str);
            return Err(ToolError::validation(suggest::unknown("column", &choice.header, headers)));
        }
        // In any language, only Jira has an id beside the key, or sums with a Σ.
        let is_jiras = |header: &String| {
            header.starts_with("Σ ")
                || meaning(header, choices).is_some_and(|(field, _)| field == Field::Id)
        };
        let origin = if has("issuekey") || has("workitemkey") || table.headers.iter().any(is_jiras)
        {
            Origin::Jira
        } else if has("team") && has("cyclenumber") {
            Origin::Linear
        } else {
            Origin::Other
        };
        let mut found = Vec::new();
        let mut others = Vec::new();
        let is_filled = |place: &usize| table.records.iter().any(|it| !it.cell(*place).is_empty());
        for place in (0..names.len()).filter(is_filled) {
            match meaning(&table.headers[place], choices) {
                Some((Field::Ignore, _)) => {}
                // Linear's estimates are points, and Huly's are hours.
                Some((Field::Estimation, 1..)) if origin == Origin::Linear => others.push(place),
                Some((field, rank)) => found.push((rank, field, place)),
                None => others.push(place),
            }
        }
        found.sort_by_key(|(rank, ..)| *rank);
        let mut used: Vec<(Field, usize)> = Vec::new();
        for (_, field, place) in found {
            let best = used.iter().find(|(own, _)| *own == field);
            if field.takes_every_column()
                || best.is_none_or(|(_, best)| names[*best] == names[place])
            {
                used.push((field, place));
            } else {
                others.push(place);
            }
        }
        // The end of a cycle is the date of no other kind of milestone.
        if !used
            .iter()
            .any(|(field, place)| *field == Field::Milestone && names[*place] == "cyclename")
        {
            used.retain(|(_, place)| names[*place] != "cycleend");
        }
        others.sort_unstable();
        Ok(Self { origin, used, others })
    }

    /// The cells of `field` in `record` that are not empty.
    pub(super) fn cells<'a>(
        &'a self,
        record: &'a Record,
        field: Field,
    ) -> impl Iterator<Item = &'a str> {
        self.places(field).map(|place| record.cell(place)).filter(|cell| !cell.is_empty())
    }

    pub(super) fn places(&self, field: Field) -> impl Iterator<Item = usize> {
        self.used.iter().filter(move |(own, _)| *own == field).map(|(_, place)| *place)
    }

    /// `Summary → title` for each header in use, in the file's order.
    pub(super) fn described(&self, table: &Table) -> Vec<String> {
        let mut used = self.used.clone();
        used.sort_by_key(|(_, place)| *place);
        let describe = |(field, place): &(Field, usize)| {
            format!("{} → {}", suggest::excerpt(&table.headers[*place]), field.name())
        };
        let mut described: Vec<_> = used.iter().map(describe).collect();
        described.dedup();
        described
    }
}

/// The field that `header` names, and how well: 0 for the caller's choice, then from 1 on.
fn meaning(header: &str, choices: &[ColumnChoice]) -> Option<(Field, usize)> {
    let name = simplified(header);
    if let Some(choice) = choices.iter().find(|choice| simplified(&choice.header) == name) {
        return Some((choice.field, 0));
    }
    let rank = |names: &str| names.split_whitespace().position(|own| own == name);
    let among = |headers: &[(Field, &str)], first: usize| {
        headers.iter().find_map(|(field, names)| Some((*field, first + rank(names)?)))
    };
    among(HEADERS, 1).or_else(|| among(TRANSLATED_HEADERS, TRANSLATED_RANK))
}

/// The name within Jira's `Custom field (Severity)`, or else `header` itself.
pub(super) fn field_name(header: &str) -> &str {
    let starts = ["Custom field (", "Champs personnalisés (", "Campo personalizado ("];
    let rest = starts.into_iter().find_map(|start| header.strip_prefix(start));
    rest.and_then(|rest| rest.strip_suffix(')')).unwrap_or(header)
}

/// A header's letters and digits in lower case. Jira's sums, such as `Σ Original Estimate`, keep
/// their sign and so stay apart.
pub(super) fn simplified(header: &str) -> String {
    let letters = field_name(header).chars().filter(|letter| letter.is_alphanumeric());
    let name: String = letters.flat_map(char::to_lowercase).collect();
    if name.is_empty() { header.to_owned() } else { name }
}
