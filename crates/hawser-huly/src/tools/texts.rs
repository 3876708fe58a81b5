//! Reading and changing the text of a document.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::show::{self, Paged};
use super::{Registry, toolset};
use crate::Result;
use crate::input::date;
use crate::markup::{Node, SyntaxRanges};
use crate::model::{Doc, NO_PARENT_DOCUMENT, class};
use crate::workspace::{Find, Workspace};
use crate::write::Writer;

pub(super) fn register(registry: &mut Registry) {
    registry.add(GET_DOCUMENT, get_document);
    registry.add(UPDATE_DOCUMENT, update_document);
    registry.add(EDIT_DOCUMENT, edit_document);
}

impl Workspace {
    /// A rich text as the last section of a result. Trouble in reading it is stated there, since
    /// the rest of the result is still of use.
    pub(super) async fn text_section(
        &self,
        heading: &str,
        doc: &Doc,
        attribute: &str,
        paged: &Paged,
    ) -> Result<String> {
        let (markup, warning) = match self.text(doc, attribute).await {
            Ok(markup) => (markup, String::new()),
            Err(error) => match self.download(doc.text(attribute)).await.map(String::from_utf8) {
                Ok(Ok(saved)) => (
                    Node::from_stored(&saved),
                    format!("The last saved copy, which may be behind. {error}"),
                ),
                _ => {
                    return Ok(show::section(
                        &format!("{heading} could not be read"),
                        &error.message,
                    ));
                }
            },
        };
        let markdown = self.markdown(&markup);
        let (part, notice) = paged.part(&markdown)?;
        Ok(match format!("{warning} {notice}").trim() {
            "" => show::section(heading, part),
            notes => show::section(&format!("{heading} ({notes})"), part),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Get {
    document_id: Id,
    #[serde(flatten)]
    paged: Paged,
}

const GET_DOCUMENT: About = About {
    name: "get_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows a document and its text.",
};

async fn get_document(workspace: Workspace, input: Get) -> Result<String> {
    let document = workspace.document(&input.document_id).await?;
    let (teamspace, text) = tokio::try_join!(
        workspace.find_one(Find::by_id(class::TEAMSPACE, document.space())),
        workspace.text_section("Text", &document, "content", &input.paged),
    )?;
    let counts =
        [("comments", "comment"), ("attachments", "attachment"), ("snapshots", "snapshot")];
    let parent = document.text("parent");
    let record = show::record(
        document.text("title"),
        &[
            ("Id", document.id()),
            (
                "Teamspace",
                &format!(
                    "{} (id {})",
                    teamspace.unwrap_or_default().text("name"),
                    document.space()
                ),
            ),
            ("Parent", show::when(parent != NO_PARENT_DOCUMENT, parent)),
            ("Changed", &date::day(document.get("modifiedOn"))),
            (
                "Has",
                &show::joined(
                    counts.map(|(counter, noun)| show::count(document.integer(counter), noun)),
                ),
            ),
        ],
    );
    Ok(record + if text.is_empty() { "\n\nIt has no text." } else { &text })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    document_id: Id,
    markdown: String,
}

const UPDATE_DOCUMENT: About = About {
    name: "update_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Replaces a document's whole text. For a small change, use edit_document.",
};

async fn update_document(writer: Writer, input: Update) -> Result<String> {
    if input.markdown.trim().is_empty() {
        return Err(ToolError::validation("'markdown' must not be empty.")
            .hint("To empty the document on purpose, send <p></p>."));
    }
    let markup = writer.markup(&input.markdown)?;
    let document = writer.document(&input.document_id).await?;
    let _edit_lock = writer.shared.edit_lock.lock().await;
    writer.replace_text(&document, "content", &markup).await?;
    Ok(format!("Replaced the text of {} · id {}", document.text("title"), document.id()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Edit {
    document_id: Id,
    old_text: String,
    new_text: String,
    /// Otherwise `oldText` must occur once
    #[serde(default)]
    replace_all: bool,
}

impl Edit {
    fn applied_to(&self, markdown: &str) -> Result<String> {
        let old = self.old_text.replace("\r\n", "\n");
        let mut edited = String::new();
        let mut end = 0;
        for start in self.occurrences(markdown, &old)? {
            if let Some(between) = markdown.get(end..start) {
                edited.extend([between, &self.new_text]);
                end = start + old.len();
            }
        }
        Ok(edited + &markdown[end..])
    }

    /// Where `old` starts, overlaps included. The "Issue" in a mention's address does not count.
    fn occurrences(&self, markdown: &str, old: &str) -> Result<Vec<usize>> {
        let first = old.chars().next();
        let first = first.ok_or_else(|| ToolError::validation("'oldText' must not be empty."))?;
        let next = |from: usize| markdown[from..].find(old).map(|at| from + at);
        let mut occurrences: Vec<_> =
            std::iter::successors(next(0), |last| next(last + first.len_utf8())).collect();
        if occurrences.is_empty() {
            return Err(ToolError::new(ErrorCode::NotFound, "'oldText' is not in the document.")
                .hint("Copy the passage from get_document, with its Markdown signs."));
        }
        let syntax = SyntaxRanges::of(markdown);
        occurrences.retain(|start| !syntax.strictly_contains(&(*start..start + old.len())));
        match occurrences.len() {
            0 => Err(ToolError::invalid_state("'oldText' occurs only within tags or addresses.")
                .hint("To change one of those, give the whole tag or link.")),
            times @ 2.. if !self.replace_all => {
                Err(ToolError::validation(format!("'oldText' occurs {times} times."))
                    .hint("Include more of the text around it, or set replaceAll."))
            }
            _ => Ok(occurrences),
        }
    }
}

const EDIT_DOCUMENT: About = About {
    name: "edit_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Replaces a passage of a document, given exactly as get_document shows it, and \
        keeps the rest.",
};

async fn edit_document(writer: Writer, input: Edit) -> Result<String> {
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let document = writer.document(&input.document_id).await?;
    let done = format!("Edited {} · id {}", document.text("title"), document.id());
    let digest = |markdown: &str| hex::encode(Sha256::digest(markdown));
    let before = writer.markdown(&writer.text(&document, "content").await?);
    // A replacement can apply twice, so a repeat must know which side of it the text is on.
    match writer.earlier().filter(|note| !note.is_null()) {
        Some(note) if note["after"] == digest(&before) => return Ok(done),
        Some(note) if note["before"] != digest(&before) => {
            return Err(ToolError::invalid_state(
                "The document has changed since. Read it to see.",
            ));
        }
        _ => {}
    }
    let markup = writer.markup(&input.applied_to(&before)?)?;
    writer
        .note(json!({"before": digest(&before), "after": digest(&writer.markdown(&markup))}))
        .await?;
    writer.replace_text(&document, "content", &markup).await?;
    Ok(done)
}
