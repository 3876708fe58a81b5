//! Comments on a passage of a text.
//!
//! The text holds only a mark with the thread's id. The comments are in a map of the editor's Yjs
//! document, which the collaborator's calls do not give, so they are read from its stored copy.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};

use crate::Result;
use crate::input::date;
use crate::markup::{Mark, Node, yjs};
use crate::model::Doc;
use crate::tools::show::{self, Paged};
use crate::workspace::Workspace;

const MARK: &str = "inline-comment";
/// The most characters shown of one comment.
const MAX_COMMENT_LENGTH: usize = 8_000;
/// The most bytes of comments that go beside the first page of a text.
const SECTION_BYTES: usize = 6_000;

/// A thread's id, and the words that it is on.
pub(crate) struct Anchor {
    thread: String,
    passage: String,
}

/// The anchors in `text`, in reading order.
pub(crate) fn anchors(text: &Node) -> Vec<Anchor> {
    let mut anchors: Vec<Anchor> = Vec::new();
    let mut positions = HashMap::new();
    for node in text.descendants() {
        let marks = node.marks.iter().filter(|mark| mark.kind == MARK);
        for thread in marks.filter_map(|mark| mark.attr("thread")) {
            let position = *positions.entry(thread).or_insert(anchors.len());
            match anchors.get_mut(position) {
                Some(anchor) => anchor.passage += &node.text,
                None => {
                    anchors.push(Anchor { thread: thread.to_owned(), passage: node.text.clone() })
                }
            }
        }
    }
    anchors
}

fn lost(before: &Node, after: &Node) -> Vec<Anchor> {
    let kept = anchors(after);
    let mut lost = anchors(before);
    lost.retain(|anchor| kept.iter().all(|other| other.thread != anchor.thread));
    lost
}

/// Puts each anchor that `after` has lost back on its passage, if that occurs there just once.
pub(crate) fn restore_anchors(before: &Node, after: &mut Node) {
    for Anchor { thread, passage } in lost(before, after) {
        let times: usize = after.all("text").map(|node| node.text.matches(&passage).count()).sum();
        if times != 1 || passage.is_empty() {
            continue;
        }
        after.replace_prose(&mut |node| {
            let Some((start, end)) = node.text.split_once(&passage) else { return vec![node] };
            let mut marked = node.with_text(&passage);
            marked.marks.push(Mark::new(MARK).with("thread", &thread));
            vec![node.with_text(start), marked, node.with_text(end)]
        });
    }
    *after = std::mem::take(after).normalized();
}

/// The warning for a change that takes the anchors of comments out of a text.
pub(crate) fn loss_warning(before: &Node, after: &Node) -> Option<String> {
    let quoted = |anchor: &Anchor| format!("'{}'", suggest::excerpt(&anchor.passage));
    let passages: Vec<_> = lost(before, after).iter().map(quoted).collect();
    show::remark("Warning: the editor no longer shows the inline comments that were on", &passages)
}

/// The section with as many inline comments as fit beside a page of text.
pub(crate) async fn section(
    workspace: &Workspace,
    owner: &Doc,
    attribute: &str,
    text: &Node,
) -> String {
    let rows = match rows(workspace, owner, attribute, text).await {
        Ok(rows) => rows,
        Err(error) => return show::section("Inline comments could not be read", &error.message),
    };
    let mut size = 0;
    let fits = |row: &&String| {
        size += row.len();
        size <= SECTION_BYTES
    };
    let mut shown: Vec<_> = rows.iter().take_while(fits).map(String::as_str).collect();
    if shown.len() < rows.len() {
        shown.push("Not all are shown: call again with inlineComments.");
    }
    show::section(&format!("Inline comments ({})", rows.len()), &shown.join("\n"))
}

/// One row for each comment on `text`, in the order of their passages and then of time.
async fn rows(
    workspace: &Workspace,
    owner: &Doc,
    attribute: &str,
    text: &Node,
) -> Result<Vec<String>> {
    let anchors = anchors(text);
    if anchors.is_empty() {
        return Ok(Vec::new());
    }
    let stored = workspace.download(&format!("{}%{attribute}", owner.id())).await?;
    let values = yjs::live_values(&stored)
        .ok_or_else(|| ToolError::invalid_state("The editor's copy of the text is damaged."))?;
    // Nothing else in the document is an object with these two fields.
    let is_comment = |doc: &Doc| doc.get("thread").is_string() && doc.get("message").is_string();
    let mut comments: Vec<_> = values.into_iter().map(Doc::from).filter(is_comment).collect();
    comments.sort_by_key(|comment| comment.integer("createdOn"));
    let authors = comments.iter().map(Doc::creator).collect();
    let people = workspace.people().await?.including(workspace, authors).await?;

    let mut rows = Vec::new();
    for Anchor { thread, passage } in &anchors {
        for comment in comments.iter().filter(|comment| comment.text("thread") == thread) {
            let head = show::row([
                &format!("On '{}'", show::summary(passage)),
                people.name(comment.creator()),
                &date::minute(comment.get("createdOn")),
                &show::tagged("thread", thread),
            ]);
            let words = workspace.inline_text(comment, "message").replace('\n', "\n  ");
            rows.push(format!("{head}\n  {}", show::start_of(&words, MAX_COMMENT_LENGTH)));
        }
    }
    Ok(rows)
}

/// A page of all the comments on the text of `owner`.
pub(crate) async fn list(
    workspace: &Workspace,
    owner: &Doc,
    attribute: &str,
    paged: &Paged,
) -> Result<String> {
    let text = workspace.text(owner, attribute).await?;
    let rows = rows(workspace, owner, attribute, &text).await?;
    paged.list(&format!("Inline comments on {}", owner.described()), rows)
}
