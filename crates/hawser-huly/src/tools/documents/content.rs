//! Reading and changing the text of a document.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::input::date;
use crate::markup::SyntaxRanges;
use crate::model::{NO_PARENT_DOCUMENT, class};
use crate::tools::show::{self, Paged};
use crate::tools::text::checklist::Checklist;
use crate::tools::text::draft::{Files, Sources};
use crate::tools::text::inline_comments;
use crate::tools::text::rich_text::Revision;
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(GET_DOCUMENT, get_document);
    registry.add(UPDATE_DOCUMENT, update_document);
    registry.add(EDIT_DOCUMENT, edit_document);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Get {
    /// Its id, URL or title
    document_id: Id,
    /// Shows all its inline comments in place of the text
    #[serde(default)]
    inline_comments: bool,
    #[serde(flatten)]
    paged: Paged,
}

const GET_DOCUMENT: About = About {
    name: "get_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows a document with its inline comments and its text.",
};

async fn get_document(workspace: Workspace, input: Get) -> Result<String> {
    let document = workspace.document(&input.document_id).await?;
    if input.inline_comments {
        return inline_comments::list(&workspace, &document, "content", &input.paged).await;
    }
    let (teamspace, text) = tokio::try_join!(
        workspace.find_one(Find::by_id(class::TEAMSPACE, document.space())),
        workspace.text_section("Text", &document, "content", &input.paged),
    )?;
    let locked_by = match document.text("lockedBy") {
        "" => String::new(),
        account => workspace.people().await?.name(account).to_owned(),
    };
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
            ("Locked by", &locked_by),
            ("Changed", &date::day(document.get("modifiedOn"))),
            (
                "Has",
                &show::joined(
                    counts.map(|(counter, noun)| show::count(document.integer(counter), noun)),
                ),
            ),
            ("URL", &workspace.web_address(&document)),
        ],
    );
    Ok(record + if text.is_empty() { "\n\nIt has no text." } else { &text })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    document_id: Id,
    markdown: String,
    #[serde(flatten)]
    files: Files,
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
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let document = writer.document(&input.document_id).await?;
    let revision = writer.revise(&document, "content", &input.markdown, Some(&input.files)).await?;
    let remarks = revision.save(&writer, &document, "content").await?;
    Ok(format!("Replaced the text of {} · id {}{remarks}", document.text("title"), document.id()))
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
    #[serde(flatten)]
    files: Files,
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
    writer.may(Action::Update, &document).await?;
    let done = format!("Edited {} · id {}", document.text("title"), document.id());
    let before = writer.text(&document, "content").await?;
    let digest = writer.text_digest(&before);
    let checklist = Checklist::load(&writer, &document, &[&before]).await?;
    // A replacement can apply twice, so a repeat must know which side of it the text is on.
    match writer.earlier().filter(|note| !note.is_null()) {
        Some(note) if note["after"] == digest => {
            let remarks = checklist.save(&writer, &before, &before).await?;
            return Ok(done + &show::line(&remarks.join("\n")));
        }
        Some(note) if note["before"] != digest => {
            return Err(ToolError::invalid_state(
                "The document has changed since. Read it to see.",
            ));
        }
        _ => {}
    }
    let markdown = input.applied_to(&writer.markdown(&checklist.shown(before.clone())))?;
    let sources =
        Sources { owner: Some(&document), before: Some(&before), files: Some(&input.files) };
    let mut draft = writer.draft(&markdown, sources).await?;
    checklist.relink(&before, &mut draft.markup);
    writer.note(json!({"before": digest, "after": writer.text_digest(&draft.markup)})).await?;
    Ok(done + &Revision { draft, before, checklist }.save(&writer, &document, "content").await?)
}
