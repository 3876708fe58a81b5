//! A new issue with every name resolved, and how it is stored.

use std::collections::HashMap;

use hawser_core::{ErrorCode, ToolError};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fields::Setting;
use super::links;
use super::table::Column;
use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, NO_PARENT_ISSUE, class};
use crate::tools::tracker::labels;
use crate::workspace::Find;
use crate::write::{Step, Writer};

pub(crate) struct IssueDraft {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) description: Node,
    /// The task type's id.
    pub(crate) kind: String,
    /// They include the status.
    pub(crate) settings: Vec<Setting>,
    pub(crate) labels: Vec<Doc>,
    /// The ids of issues, which need not exist yet.
    pub(crate) blocked_by: Vec<String>,
    pub(crate) related: Vec<String>,
    pub(crate) comments: Vec<Node>,
}

impl IssueDraft {
    /// Puts stored labels, components and milestones in the place of those with provisional ids.
    pub(crate) fn adopt(&mut self, created: &HashMap<String, Doc>) {
        for label in &mut self.labels {
            if let Some(stored) = created.get(label.id()) {
                *label = stored.clone();
            }
        }
        for setting in &mut self.settings {
            let is_part = matches!(setting.column, Column::Component | Column::Milestone);
            if let Some(stored) =
                setting.value.as_str().and_then(|id| created.get(id)).filter(|_| is_part)
            {
                setting.value = stored.id().into();
            }
        }
    }

    /// The issue's id, class and place.
    fn new_issue(&self, project: &Doc, parent: Option<&Doc>) -> Doc {
        Doc::from(json!({
            "_id": self.id,
            "_class": class::ISSUE,
            "space": project.id(),
            "attachedTo": parent.map_or(NO_PARENT_ISSUE, Doc::id),
            "attachedToClass": class::ISSUE,
            "collection": "subIssues",
        }))
    }

    /// Stores the issue under the project's next number, and gives it as it is stored. This comes
    /// after every check, because a number that is taken cannot be given back.
    pub(crate) async fn insert(
        &self,
        writer: &Writer,
        project: &Doc,
        parent: Option<&Doc>,
    ) -> Result<Doc> {
        let mut issue = self.new_issue(project, parent);
        if let Some(earlier) = writer.created_earlier(&issue).await? {
            return self.complete(writer, earlier).await;
        }
        let references = |ids: &[String]| -> Value {
            ids.iter().map(|id| json!({"_id": id, "_class": class::ISSUE})).collect()
        };
        let mut attributes = Doc::from(json!({
            "title": self.title,
            "kind": self.kind,
            "description": writer.create_text(&issue, "description", &self.description).await?,
            "rank": writer.last_rank(&issue).await?,
            "parents": parent.map(links::ancestors_of_child).unwrap_or_default(),
            "priority": 0, "assignee": null, "component": null, "milestone": null, "dueDate": null,
            "estimation": 0, "reportedTime": 0, "remainingTime": 0,
            "comments": 0, "subIssues": 0, "reports": 0, "childInfo": [],
            "relations": references(&self.related),
        }));
        attributes.0.extend(Setting::attributes(&self.settings, None));
        if !self.blocked_by.is_empty() {
            attributes.0.insert("blockedBy".to_owned(), references(&self.blocked_by));
        }
        let number = writer.take_number(project, "sequence").await?;
        let identifier = format!("{}-{number}", project.text("identifier"));
        attributes.0.insert("number".to_owned(), number.into());
        attributes.0.insert("identifier".to_owned(), identifier.as_str().into());

        let create = Step::create(&issue, attributes.0.clone().into())
            .unless(Find::by_id(class::ISSUE, &self.id));
        issue.0.extend(attributes.0);
        let outcome = writer.apply(create.followed_by(self.contents(writer, &issue))).await;
        let is_stored = outcome.map_err(|error| match error.code {
            ErrorCode::OutcomeUnknown => {
                ToolError { message: format!("{error} Look for {identifier}."), ..error }
            }
            _ => error,
        })?;
        if is_stored && writer.earlier().is_none() {
            return Ok(issue);
        }
        // Another try has got there first after all, under its own number.
        let stored = writer.require("issue", &self.id, Find::new(class::ISSUE, json!({}))).await?;
        if is_stored { Ok(stored) } else { self.complete(writer, stored).await }
    }

    /// Adds what an issue may lack, since Huly keeps the first part of a request that fails.
    async fn complete(&self, writer: &Writer, issue: Doc) -> Result<Doc> {
        writer.apply_all(self.contents(writer, &issue)).await?;
        Ok(issue)
    }

    /// The steps for the issue's custom fields, labels and comments.
    fn contents(&self, writer: &Writer, issue: &Doc) -> Vec<Step> {
        let labels = self.labels.iter().map(|label| labels::attach(writer, issue, label));
        let comments = self.comments.iter().enumerate().map(|(place, text)| {
            let mut new = writer.new_attached(class::MESSAGE, "", issue, "comments");
            // The same in every call, as an imported issue's id is. Comments of one request have
            // one time and are ordered by id.
            let id = format!("{}{place:04x}", &hex::encode(Sha256::digest(&self.id))[..20]);
            new.0.insert("_id".to_owned(), id.as_str().into());
            let attributes = json!({"message": text.to_stored(), "attachments": 0});
            Step::create(&new, attributes).unless(Find::by_id(class::MESSAGE, &id))
        });
        Setting::mixin_step(&self.settings, issue)
            .into_iter()
            .chain(labels)
            .chain(comments)
            .collect()
    }
}

/// The places `0..needs.len()` in their order, except that each comes after those that it `needs`.
/// An `Err` is a place that needs itself, directly or through others.
pub(crate) fn in_order(needs: &[Vec<usize>]) -> std::result::Result<Vec<usize>, usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Done,
    }
    let mut visits = vec![Visit::New; needs.len()];
    let mut order = Vec::new();
    // Each entry is a place and how many of its needs have been seen to.
    let mut stack: Vec<(usize, usize)> = (0..needs.len()).rev().map(|place| (place, 0)).collect();
    while let Some((place, seen)) = stack.pop() {
        match (visits[place], needs[place].get(seen)) {
            (Visit::Done, _) => {}
            (Visit::Open, _) if seen == 0 => return Err(place),
            (_, Some(needed)) => {
                visits[place] = Visit::Open;
                stack.extend([(place, seen + 1), (*needed, 0)]);
            }
            (_, None) => {
                visits[place] = Visit::Done;
                order.push(place);
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_needed_comes_first_and_a_cycle_is_named() {
        assert_eq!(in_order(&[vec![2], vec![], vec![3, 1], vec![]]), Ok(vec![3, 1, 2, 0]));
        assert_eq!(in_order(&[vec![], vec![2], vec![3], vec![2]]), Err(2));
        assert_eq!(in_order(&[vec![0]]), Err(0));
    }
}
