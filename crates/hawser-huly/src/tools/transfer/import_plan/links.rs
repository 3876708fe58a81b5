//! Which issue each row of a file is, and which others it names as its parent or in its links.

use std::collections::HashMap;

use hawser_core::suggest;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::import::{Problems, Row};
use crate::input::{link, name};
use crate::model::{Doc, any_of, class};
use crate::tools::issues::draft;
use crate::workspace::{Find, Workspace};

/// What is read of an issue that is there: enough to be a parent, to be linked, and to be named.
const STORED_FIELDS: &[&str] =
    &["identifier", "title", "space", "parents", "blockedBy", "relations"];

/// The rows' identities, and the issues that stand for them or that they name.
pub(super) struct Identities {
    /// For each row, its issue's id.
    pub(super) ids: Vec<String>,
    /// The issues that are there already, by id.
    pub(super) stored: HashMap<String, Doc>,
    /// The rows that each key, number or title names, in this order of precedence.
    rows_by_name: [HashMap<String, Vec<usize>>; 3],
    /// The ids of issues that an earlier file brought, by their key.
    earlier: HashMap<String, String>,
}

/// What a parent or a link names.
pub(super) enum Target {
    Row(usize),
    /// The id of an issue from an earlier file.
    Earlier(String),
    Missing,
    Ambiguous,
}

/// The id of the issue for `key`. Changing how it is derived would make the next import of an old
/// file duplicate every row.
fn issue_id(project: &Doc, source: &str, key: &str) -> String {
    let named = json!(["import", project.id(), name::fold(source), key]).to_string();
    hex::encode(&Sha256::digest(named)[..12])
}

/// Whether `key` names one issue wherever it appears. A number such as `12` is in every spreadsheet.
fn is_distinctive(key: &str) -> bool {
    key.contains(char::is_alphabetic)
}

impl Identities {
    pub(super) async fn find(
        workspace: &Workspace,
        project: &Doc,
        source: &str,
        rows: &[Row],
        problems: &mut Problems,
    ) -> Result<Self> {
        let mut rows_by_name: [HashMap<String, Vec<usize>>; 3] = Default::default();
        let mut ids = Vec::new();
        for (place, row) in rows.iter().enumerate() {
            let [key, number, title] = [&row.key, &row.id, &row.title].map(|it| name::fold(it));
            let [by_key, _, by_title] = &rows_by_name;
            if let Some(first) =
                by_key.get(&key).and_then(|places| places.first()).filter(|_| !key.is_empty())
            {
                let key = suggest::excerpt(&row.key);
                problems.add(
                    row.line,
                    format!("The key '{key}' is on line {} too.", rows[*first].line),
                );
            }
            let identity = match key.as_str() {
                "" => format!("{title}\n\n{}", by_title.get(&title).map_or(0, Vec::len)),
                key if is_distinctive(key) => key.to_owned(),
                key => format!("{title}\n{key}"),
            };
            ids.push(issue_id(project, source, &identity));
            for (index, name) in rows_by_name.iter_mut().zip([key, number, title]) {
                index.entry(name).or_default().push(place);
            }
        }
        let named = rows.iter().flat_map(|it| {
            [&it.blocked_by, &it.blocks, &it.related].into_iter().flatten().chain([&it.parent])
        });
        let outside = named
            .map(|it| name::fold(it))
            .filter(|it| is_distinctive(it) && !rows_by_name[0].contains_key(it));
        let mut earlier: HashMap<_, _> =
            outside.map(|key| (key.clone(), issue_id(project, source, &key))).collect();

        let wanted = any_of(ids.iter().chain(earlier.values()).map(String::as_str));
        let by_id = Find::new(class::ISSUE, json!({"_id": wanted})).with_archived();
        let own_keys =
            rows.iter().map(|row| row.key.as_str()).filter(|key| link::is_identifier(key));
        let by_key =
            Find::new(class::ISSUE, json!({"space": project.id(), "identifier": any_of(own_keys)}));
        let (imported, namesakes) = tokio::try_join!(
            workspace.find(by_id.fields(STORED_FIELDS)),
            workspace.find(by_key.fields(STORED_FIELDS))
        )?;
        let mut stored: HashMap<_, _> =
            imported.into_iter().map(|it| (it.id().to_owned(), it)).collect();
        earlier.retain(|_, id| stored.contains_key(id));
        // A row of this project's own export is the issue with its identifier and title.
        for issue in namesakes {
            let place = rows_by_name[0]
                .get(&name::fold(issue.text("identifier")))
                .and_then(|it| it.first());
            if let Some(&place) = place.filter(|place| {
                !stored.contains_key(&ids[**place])
                    && name::fold(&rows[**place].title) == name::fold(issue.text("title"))
            }) {
                ids[place] = issue.id().to_owned();
                stored.insert(issue.id().to_owned(), issue);
            }
        }
        Ok(Self { ids, stored, rows_by_name, earlier })
    }

    pub(super) fn target(&self, given: &str) -> Target {
        let wanted = name::fold(given);
        match self.rows_by_name.iter().find_map(|index| index.get(&wanted)).map(Vec::as_slice) {
            Some([only]) => Target::Row(*only),
            Some(_) => Target::Ambiguous,
            None => self.earlier.get(&wanted).cloned().map_or(Target::Missing, Target::Earlier),
        }
    }

    pub(super) fn id_of(&self, target: &Target) -> Option<String> {
        match target {
            Target::Row(place) => Some(self.ids[*place].clone()),
            Target::Earlier(id) => Some(id.clone()),
            Target::Missing | Target::Ambiguous => None,
        }
    }
}

/// The parents and links of all rows, as ids of issues.
#[derive(Default)]
pub(super) struct Links {
    pub(super) parents: Vec<Option<String>>,
    /// The rows' places, each parent before its sub-issues.
    pub(super) order: Vec<usize>,
    /// By the id of the issue that holds them.
    pub(super) blocked_by: HashMap<String, Vec<String>>,
    pub(super) related: HashMap<String, Vec<String>>,
    /// What rows name that is neither in the file nor from an earlier one.
    pub(super) missing: Vec<String>,
}

impl Links {
    pub(super) fn of(rows: &[Row], identities: &Identities, problems: &mut Problems) -> Self {
        let mut links = Self::default();
        let mut parent_rows = Vec::new();
        for (row, own) in rows.iter().zip(&identities.ids) {
            let mut resolve = |given: &String| {
                let target = identities.target(given);
                match target {
                    Target::Missing => links.missing.push(suggest::excerpt(given)),
                    Target::Ambiguous => {
                        problems.add(
                            row.line,
                            format!("'{}' could be several rows.", suggest::excerpt(given)),
                        );
                    }
                    Target::Row(_) | Target::Earlier(_) => {}
                }
                target
            };
            let parent = if row.parent.is_empty() { Target::Missing } else { resolve(&row.parent) };
            let [blockers, blocked, related] =
                [&row.blocked_by, &row.blocks, &row.related].map(|names| {
                    let ids = names.iter().filter_map(|given| identities.id_of(&resolve(given)));
                    ids.filter(|id| id != own).collect::<Vec<_>>()
                });
            links.parents.push(identities.id_of(&parent));
            parent_rows.push(if let Target::Row(place) = parent {
                vec![place]
            } else {
                Vec::new()
            });
            links.blocked_by.entry(own.clone()).or_default().extend(blockers);
            for other in blocked {
                links.blocked_by.entry(other).or_default().push(own.clone());
            }
            for other in related {
                links.related.entry(own.clone()).or_default().push(other.clone());
                links.related.entry(other).or_default().push(own.clone());
            }
        }
        // Jira writes each link on both of its rows.
        for list in links
            .blocked_by
            .values_mut()
            .chain(links.related.values_mut())
            .chain([&mut links.missing])
        {
            list.sort();
            list.dedup();
        }
        match draft::in_order(&parent_rows) {
            Ok(order) => links.order = order,
            Err(place) => {
                problems.add(rows[place].line, "The row would be below itself.".to_owned())
            }
        }
        links
    }

    /// The place of a row that blocks itself through others, if there is one.
    pub(super) fn waiting_for_itself(&self, ids: &[String]) -> Option<usize> {
        let places: HashMap<&String, usize> = ids.iter().zip(0..).collect();
        let blockers = |id| {
            self.blocked_by
                .get(id)
                .into_iter()
                .flatten()
                .filter_map(|it| places.get(it).copied())
                .collect()
        };
        draft::in_order(&ids.iter().map(blockers).collect::<Vec<_>>()).err()
    }

    /// For each issue, the `stored` ones that should link to it and do not: their id and their list.
    pub(super) fn missing_in(
        &self,
        stored: &HashMap<String, Doc>,
    ) -> HashMap<String, Vec<Backlink>> {
        let mut missing: HashMap<String, Vec<Backlink>> = HashMap::new();
        for (field, lists) in [("blockedBy", &self.blocked_by), ("relations", &self.related)] {
            for (holder, targets) in
                lists.iter().filter_map(|(id, targets)| Some((stored.get(id)?, targets)))
            {
                for target in targets.iter().filter(|id| !holder.ids(field).contains(&id.as_str()))
                {
                    missing
                        .entry(target.clone())
                        .or_default()
                        .push(Backlink { holder: holder.id().to_owned(), field });
                }
            }
        }
        missing
    }
}

/// A link to a new issue that an issue from an earlier import must get.
pub(crate) struct Backlink {
    /// That issue's id.
    pub(crate) holder: String,
    pub(crate) field: &'static str,
}
