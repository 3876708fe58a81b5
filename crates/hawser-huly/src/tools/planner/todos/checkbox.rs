//! The checkbox that stands for a to-do in a text.

use hawser_core::{ToolError, suggest};

use crate::Result;
use crate::input::name::fold;
use crate::markup::Node;
use crate::model::{Doc, class};
use crate::tools::text::checklist::{self, Checklist, ITEM};
use crate::workspace::Find;
use crate::write::{Action, Writer};

pub(super) struct Checkbox {
    /// The document or issue that has the text.
    pub(super) owner: Doc,
    attribute: &'static str,
    /// The text as it is stored.
    text: Node,
    /// The checkbox's place among those of the text. `None` for one that is yet to be added.
    position: Option<usize>,
    is_checked: bool,
}

impl Checkbox {
    /// The checkbox that is linked to `todo`, if this account can see one.
    pub(super) async fn of(writer: &Writer, todo: &Doc) -> Result<Option<Self>> {
        let class = todo.text("attachedToClass");
        let Some(attribute) = class::text_attribute(class) else { return Ok(None) };
        let found = writer.find_one(Find::by_id(class, todo.text("attachedTo"))).await?;
        let Some(owner) = found else { return Ok(None) };
        let text = writer.text(&owner, attribute).await?;
        let position = text.all(ITEM).position(|item| checklist::link(item) == Some(todo.id()));
        let is_checked = checklist::is_done(todo);
        Ok(position.map(|_| Self { owner, attribute, text, position, is_checked }))
    }

    /// The checkbox with these words in a document, or a new one, and its to-do if it has one.
    pub(super) async fn titled(
        writer: &Writer,
        document: &str,
        title: &str,
    ) -> Result<(Option<Doc>, Self)> {
        let owner = writer.document(document).await?;
        let text = writer.text(&owner, "content").await?;
        let checklist = Checklist::load(writer, &owner, &[&text]).await?;
        let wanted = fold(title);
        let found: Vec<_> = text
            .all(ITEM)
            .enumerate()
            .filter(|(_, it)| fold(&checklist::title(it)) == wanted)
            .collect();
        if found.len() > 1 {
            let title = suggest::excerpt(title);
            return Err(ToolError::validation(format!(
                "{} checkboxes say '{title}'.",
                found.len()
            ))
            .hint("Give 'todoId', or make their words differ with edit_document."));
        }
        let item = found.first().map(|(_, item)| *item);
        let todo = item.and_then(|item| checklist.todo(item)).cloned();
        let is_checked =
            todo.as_ref().map_or(item.is_some_and(checklist::is_checked), checklist::is_done);
        let position = found.first().map(|(position, _)| *position);
        Ok((todo, Self { owner, attribute: "content", text, position, is_checked }))
    }

    pub(super) fn is_checked(&self) -> bool {
        self.is_checked
    }

    pub(super) async fn may_edit(&self, writer: &Writer) -> Result<()> {
        writer.may(Action::Update, &self.owner).await
    }

    /// Brings the checkbox in step with `todo`, or unlinks it if that is deleted. Gives a line for
    /// the result.
    pub(super) async fn follow(
        self,
        writer: &Writer,
        todo: Option<&Doc>,
        is_renamed: bool,
    ) -> Result<String> {
        let mut text = self.text.clone();
        let position = self.position.unwrap_or_else(|| append_item(&mut text));
        let mut positions = 0..;
        text.change_all(ITEM, &mut |item| match todo {
            _ if positions.next() != Some(position) => {}
            Some(todo) => {
                checklist::follow(item, todo);
                if let Some(words) = item.content.first_mut()
                    && (is_renamed || self.position.is_none())
                {
                    words.content = vec![Node::text(todo.text("title"))];
                }
            }
            None => item.attrs.retain(|name, _| name != "todoid" && name != "userid"),
        });
        let place = self.owner.described();
        if text == self.text {
            return Ok(String::new());
        } else if self.may_edit(writer).await.is_err() {
            return Ok(format!("Its checkbox in {place} follows when that is next opened."));
        }
        writer.replace_text(&self.owner, self.attribute, &text.normalized()).await?;
        let verb = if self.position.is_some() { "Updated" } else { "Added" };
        Ok(format!("{verb} its checkbox in {place}."))
    }
}

/// Adds an empty checkbox at the end of `text`, and gives its place among the checkboxes.
fn append_item(text: &mut Node) -> usize {
    let position = text.all(ITEM).count();
    let item = Node::of(ITEM, vec![Node::new("paragraph")]);
    if text.is_blank() {
        text.content.clear();
    }
    match text.content.last_mut().filter(|last| last.kind == "todoList") {
        Some(list) => list.content.push(item),
        None => text.content.push(Node::of("todoList", vec![item])),
    }
    position
}
