//! Finds the objects that a query selects.
//!
//! On PostgreSQL, Huly compares most numbers as text, so that 2.5 is more than 10, and sorts some so. Bounds
//! and order on those are therefore worked out here, from all the objects that meet the rest.

use std::cmp::Ordering;

use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::{Value, json};

use super::condition::{Bound, Condition, Test};
use super::privacy::Privacy;
use super::{Class, Classes, Field, FieldType, Fields};
use crate::Result;
use crate::model::Doc;
use crate::workspace::{Find, Workspace};

/// The most objects that one query fetches. Huly cannot skip rows, so a page costs all before it.
const MAX_OBJECTS: usize = 5000;
/// The times that have a numeric column of their own.
const COLUMNS: [&str; 2] = ["createdOn", "modifiedOn"];
/// The times that have thirteen digits, 2001 to 2286, whose order as text is right.
const THIRTEEN_DIGITS: std::ops::Range<f64> = 1e12..1e13;

pub(crate) struct Selection<'a> {
    workspace: &'a Workspace,
    classes: &'a Classes,
    class: &'a Class,
    find: Find,
    /// The fields of the conditions and of the order.
    used: Vec<&'a Field>,
    bounds: Vec<(&'a Field, Bound)>,
    /// A numeric field to sort by, and whether largest first.
    order: Option<(&'a Field, bool)>,
}

impl<'a> Selection<'a> {
    /// All objects of `class`, the last changed first.
    pub(crate) fn all(workspace: &'a Workspace, classes: &'a Classes, class: &'a Class) -> Self {
        let find = Find::new(&class.id, json!({})).descending("modifiedOn");
        Self { workspace, classes, class, find, used: Vec::new(), bounds: Vec::new(), order: None }
    }

    pub(crate) fn with_id(self, id: &str) -> Self {
        Self { find: self.find.and("_id", id).with_archived(), ..self }
    }

    /// Adds a condition as the caller wrote it.
    pub(crate) async fn narrow(&mut self, text: &'a str, fields: &'a Fields) -> Result<()> {
        let condition = Condition::parse(text, fields)?;
        let field = condition.field;
        self.used.push(field);
        match condition.test(self.workspace, self.classes).await? {
            Test::Query(query) if self.find.query.get(&field.key).is_none() => {
                self.find.query[&field.key] = query;
            }
            Test::Query(_) => {
                return Err(ToolError::validation(format!(
                    "'{}' can have one condition, or else bounds.",
                    suggest::excerpt(&field.name)
                )));
            }
            Test::Bounds(bounds) => self.bounds.extend(bounds.into_iter().map(|it| (field, it))),
        }
        Ok(())
    }

    pub(crate) fn sorted(mut self, field: &'a Field, is_descending: bool) -> Self {
        self.used.push(field);
        if field.kind == FieldType::Number {
            return Self { order: Some((field, is_descending)), ..self };
        }
        let key = &field.key;
        let find = if is_descending { self.find.descending(key) } else { self.find.ascending(key) };
        Self { find, ..self }
    }

    /// The first `most` or more of the objects that the caller may see, and the number of all such.
    pub(crate) async fn fetch(self, most: usize) -> Result<(Vec<Doc>, usize)> {
        let (find, is_exact) = self.for_server();
        let privacy = Privacy::of(self.workspace, self.classes, self.class, &self.used).await?;
        if most > MAX_OBJECTS {
            return Err(too_many(format!("A query reaches its first {MAX_OBJECTS} objects only.")));
        } else if is_exact && self.order.is_none() && privacy.is_none() {
            return self.workspace.find_counted(find.limit(most)).await;
        }
        let mut docs = self.workspace.find(find.limit(MAX_OBJECTS + 1)).await?;
        if docs.len() > MAX_OBJECTS {
            return Err(too_many(format!(
                "That would look through more than {MAX_OBJECTS} objects."
            )));
        }
        docs.retain(|doc| {
            let holds = |(field, bound): &(&Field, Bound)| {
                number(doc, field).is_some_and(|it| bound.holds(it))
            };
            self.bounds.iter().all(holds)
        });
        if let Some(privacy) = privacy {
            docs = docs.into_iter().filter_map(|doc| privacy.visible_part(doc)).collect();
        }
        if let Some((field, is_descending)) = self.order {
            docs.sort_by(|left, right| {
                compare(number(left, field), number(right, field), is_descending)
            });
        }
        let total = docs.len();
        Ok((docs, total))
    }

    /// The query with the bounds by which the server loses no match, and whether it needs no others.
    fn for_server(&self) -> (Find, bool) {
        let mut find = self.find.clone();
        let mut is_exact = true;
        for (field, bound) in &self.bounds {
            let is_safe = is_column(field)
                || field.kind == FieldType::Time
                    && bound.is_lower()
                    && THIRTEEN_DIGITS.contains(&bound.value);
            let is_free = |it: &Value| it.is_object() && it.get(bound.operator()).is_none();
            let is_sent = is_safe && find.query.get(&field.key).is_none_or(is_free);
            if is_sent {
                find.query[&field.key][bound.operator()] = (bound.value as i64).into();
            }
            is_exact &= is_sent && is_column(field);
        }
        (find, is_exact)
    }
}

fn is_column(field: &Field) -> bool {
    COLUMNS.contains(&field.key.as_str())
}

fn number(doc: &Doc, field: &Field) -> Option<f64> {
    doc.get_in(field.mixin.as_deref(), &field.key).as_f64().or(doc.get(&field.key).as_f64())
}

/// Those without a value come last, in either direction.
fn compare(left: Option<f64>, right: Option<f64>, is_descending: bool) -> Ordering {
    match (left, right) {
        (Some(left), Some(right)) if is_descending => right.total_cmp(&left),
        (Some(left), Some(right)) => left.total_cmp(&right),
        _ => left.is_none().cmp(&right.is_none()),
    }
}

fn too_many(message: String) -> ToolError {
    ToolError::new(ErrorCode::LimitExceeded, message).hint("Narrow it with `where`.")
}
