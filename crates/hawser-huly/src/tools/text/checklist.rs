//! The checkboxes in a text that are linked to to-dos in someone's planner.
//!
//! The to-do is the truth. The editor resets a linked box from it whenever the text is opened, so a
//! box is read from its to-do, and ticking one changes the to-do.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::Result;
use crate::input::date;
use crate::input::name::fold;
use crate::markup::Node;
use crate::model::{Doc, class};
use crate::tools::show;
use crate::workspace::{Find, Workspace};
use crate::write::{Step, Writer};

pub(crate) const ITEM: &str = "todoItem";

/// The id of the to-do that `item` is linked to.
pub(crate) fn link(item: &Node) -> Option<&str> {
    item.attr("todoid").filter(|id| !id.is_empty())
}

/// The words of `item` itself, without those of the items below it.
pub(crate) fn title(item: &Node) -> String {
    item.content.first().map(Node::one_line).unwrap_or_default()
}

pub(crate) fn is_checked(item: &Node) -> bool {
    item.attrs.get("checked").is_some_and(|checked| checked == true)
}

pub(crate) fn is_done(todo: &Doc) -> bool {
    !todo.get("doneOn").is_null()
}

pub(crate) fn done_on(is_done: bool) -> Value {
    is_done.then(date::now).into()
}

/// Links `item` to `todo`, and sets its box from it.
pub(crate) fn follow(item: &mut Node, todo: &Doc) {
    item.attrs.insert("checked".to_owned(), is_done(todo).into());
    item.attrs.insert("todoid".to_owned(), todo.id().into());
    item.attrs.insert("userid".to_owned(), todo.get("user").clone());
}

/// The to-dos of one text, by id.
pub(crate) struct Checklist(HashMap<String, Doc>);

impl Checklist {
    /// The to-dos on `owner`. Nothing is asked if none of `texts` has a linked box.
    pub(crate) async fn load(workspace: &Workspace, owner: &Doc, texts: &[&Node]) -> Result<Self> {
        if !texts.iter().flat_map(|text| text.all(ITEM)).any(|item| link(item).is_some()) {
            return Ok(Self(HashMap::new()));
        }
        let todos = workspace.find(Find::attached(class::TODO, owner)).await?;
        Ok(Self(todos.into_iter().map(|todo| (todo.id().to_owned(), todo)).collect()))
    }

    pub(crate) fn todo(&self, item: &Node) -> Option<&Doc> {
        self.0.get(link(item)?)
    }

    /// `text` as the editor would show it.
    pub(crate) fn shown(&self, mut text: Node) -> Node {
        text.change_all(ITEM, &mut |item| {
            if let Some(todo) = self.todo(item) {
                follow(item, todo);
            }
        });
        text
    }

    /// Gives each to-do that `after` has lost to the first unlinked box with the same words.
    pub(crate) fn relink(&self, before: &Node, after: &mut Node) {
        let kept: HashSet<_> = after.all(ITEM).filter_map(link).collect();
        let mut lost: HashMap<String, Vec<&Doc>> = HashMap::new();
        for item in before.all(ITEM) {
            if let Some(todo) = self.todo(item).filter(|todo| !kept.contains(todo.id())) {
                lost.entry(fold(&title(item))).or_default().insert(0, todo);
            }
        }
        after.change_all(ITEM, &mut |item| {
            if link(item).is_none()
                && let Some(todo) = lost.get_mut(&fold(&title(item))).and_then(Vec::pop)
            {
                let checked = is_checked(item);
                follow(item, todo);
                item.attrs.insert("checked".to_owned(), checked.into());
            }
        });
    }

    /// Changes the to-dos whose boxes or words differ in `after`. Gives remarks for the result.
    pub(crate) async fn save(
        &self,
        writer: &Writer,
        before: &Node,
        after: &Node,
    ) -> Result<Vec<String>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let people = writer.people().await?;
        let named = |todo: &Doc| {
            let title = hawser_core::suggest::excerpt(todo.text("title"));
            format!("'{title}' ({}, id {})", people.name(todo.text("user")), todo.id())
        };
        let mut old_titles: HashMap<&str, String> =
            before.all(ITEM).filter_map(|item| Some((link(item)?, title(item)))).collect();
        let mut seen = HashSet::new();
        let [mut ticked, mut reopened, mut renamed] = [const { Vec::new() }; 3];
        let linked: Vec<_> = after.all(ITEM).filter_map(|it| Some((it, self.todo(it)?))).collect();
        for (item, todo) in linked {
            if !seen.insert(todo.id()) {
                continue;
            }
            let mut fields = json!({});
            if is_checked(item) != is_done(todo) {
                fields["doneOn"] = done_on(is_checked(item));
                if is_checked(item) { &mut ticked } else { &mut reopened }.push(named(todo));
            }
            if old_titles.remove(todo.id()).is_some_and(|old| old != title(item)) {
                fields["title"] = title(item).into();
                renamed.push(named(todo));
            }
            if fields != json!({}) {
                writer.apply(Step::update(todo, fields)).await?;
            }
        }
        let mut lost: Vec<_> =
            old_titles.keys().filter_map(|id| self.0.get(*id)).map(named).collect();
        lost.sort();
        let remarks = [
            ("To-dos now done", ticked),
            ("To-dos open again", reopened),
            ("To-dos renamed", renamed),
            (
                "Warning: no longer in the text, but in the planner until save_todo deletes them",
                lost,
            ),
        ];
        Ok(remarks.iter().filter_map(|(heading, todos)| show::remark(heading, todos)).collect())
    }
}
