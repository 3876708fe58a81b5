//! Reading and replacing the text of a document, issue or organization, together with the to-dos
//! and inline comments that hang on it.

use hawser_core::ErrorCode;

use super::checklist::Checklist;
use super::draft::{Files, Sources, TextDraft};
use super::inline_comments;
use crate::Result;
use crate::markup::Node;
use crate::model::Doc;
use crate::tools::show::{self, Paged};
use crate::workspace::Workspace;
use crate::write::{Action, Writer};

/// A text as the editor shows it, or as near to that as could be read.
struct Shown {
    markup: Node,
    /// Why it may be behind. Empty if it is not.
    warning: String,
}

impl Workspace {
    async fn shown_text(&self, doc: &Doc, attribute: &str) -> Result<Shown> {
        let (markup, warning) = match self.text(doc, attribute).await {
            Ok(markup) => (markup, String::new()),
            Err(error) => match self.download(doc.text(attribute)).await.map(String::from_utf8) {
                Ok(Ok(saved)) => (
                    Node::from_stored(&saved),
                    format!("The last saved copy, which may be behind. {error}"),
                ),
                _ => return Err(error),
            },
        };
        let markup = Checklist::load(self, doc, &[&markup]).await?.shown(markup);
        Ok(Shown { markup, warning })
    }

    /// A page of a rich text as the last section of a result, the first one after its inline
    /// comments. Trouble in reading it is stated there, since the rest of the result is still of use.
    pub(crate) async fn text_section(
        &self,
        heading: &str,
        doc: &Doc,
        attribute: &str,
        paged: &Paged,
    ) -> Result<String> {
        let Shown { markup, warning } = match self.shown_text(doc, attribute).await {
            Ok(shown) => shown,
            Err(error) => {
                return Ok(show::section(&format!("{heading} could not be read"), &error.message));
            }
        };
        let markdown = self.markdown(&markup);
        let (part, notice) = paged.part(&markdown)?;
        let comments = match paged.offset {
            0 => inline_comments::section(self, doc, attribute, &markup).await,
            _ => String::new(),
        };
        let text = match format!("{warning} {notice}").trim() {
            "" => show::section(heading, part),
            notes => show::section(&format!("{heading} ({notes})"), part),
        };
        Ok(comments + &text)
    }
}

/// A new text for an existing object, checked and ready to be saved.
pub(crate) struct Revision {
    pub(crate) draft: TextDraft,
    pub(crate) before: Node,
    pub(crate) checklist: Checklist,
}

impl Writer {
    /// Prepares to replace a whole text. Fresh Markdown has no tags for to-dos and inline comments,
    /// so those are put back wherever their words still stand.
    pub(crate) async fn revise(
        &self,
        doc: &Doc,
        attribute: &str,
        markdown: &str,
        files: Option<&Files>,
    ) -> Result<Revision> {
        self.may(Action::Update, doc).await?;
        self.may_edit_text(doc)?;
        let before = match self.text(doc, attribute).await {
            // A text whose blob is gone can still be replaced.
            Err(error) if error.code == ErrorCode::NotFound => Node::default(),
            read => read?,
        };
        let sources = Sources { owner: Some(doc), before: Some(&before), files };
        let mut draft = self.draft(markdown, sources).await?;
        let checklist = Checklist::load(self, doc, &[&before, &draft.markup]).await?;
        checklist.relink(&before, &mut draft.markup);
        inline_comments::restore_anchors(&before, &mut draft.markup);
        Ok(Revision { draft, before, checklist })
    }
}

impl Revision {
    /// Replaces the text, and gives the remarks to append to the result.
    pub(crate) async fn save(self, writer: &Writer, doc: &Doc, attribute: &str) -> Result<String> {
        let Self { mut draft, before, checklist } = self;
        draft.upload(writer).await?;
        draft.attach(writer, doc).await?;
        writer.replace_text(doc, attribute, &draft.markup).await?;
        draft.remarks.extend(checklist.save(writer, &before, &draft.markup).await?);
        draft.remarks.extend(inline_comments::loss_warning(&before, &draft.markup));
        Ok(draft.remarks())
    }
}
