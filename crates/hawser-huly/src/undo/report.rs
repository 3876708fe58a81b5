//! What an undo did, and what it left alone.

use std::collections::HashMap;

use crate::model::{Doc, class};

/// The most bytes in each of the two lists.
const MAX_LIST_BYTES: usize = 16_000;

#[derive(Default)]
pub(crate) struct Report {
    pub(super) undone: Vec<String>,
    pub(super) left: Vec<String>,
    /// The changed objects of which others keep a copy: an issue's title and place in those below it,
    /// and a label's title and colour in its uses.
    pub(crate) copied: Vec<Doc>,
}

impl Report {
    /// The result for the undo of a call of `tool`.
    pub(crate) fn shown(&self, tool: &str) -> String {
        let headline = match (self.undone.is_empty(), self.left.is_empty()) {
            (true, true) => format!("Nothing changed: all that {tool} did is already undone."),
            (true, false) => format!("Nothing of {tool} was undone."),
            (false, true) => format!("Undid {tool}."),
            (false, false) => format!("Undid {tool} in part."),
        };
        headline + &list("Left alone", &self.left) + &list("Undone", &self.undone)
    }
}

fn list(heading: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let mut text = format!("\n\n## {heading} ({})", lines.len());
    for (number, line) in lines.iter().enumerate() {
        if text.len() + line.len() > MAX_LIST_BYTES {
            return format!("{text}\n… and {} more.", lines.len() - number);
        }
        text += &format!("\n- {line}");
    }
    text
}

/// `doc` in words, with what it is on if that is among `parents`: `the comment on LAMP-1`.
pub(crate) fn named(doc: &Doc, parents: &HashMap<String, Doc>) -> String {
    match parents.get(doc.text("attachedTo")).filter(|_| doc.class() != class::ISSUE) {
        Some(parent) => format!("{} on {}", doc.described(), parent.described()),
        None => doc.described(),
    }
}
