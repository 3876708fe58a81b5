//! A text that a caller wrote, with its mentions and images resolved, before it is stored.

mod images;
mod mentions;
mod references;

use hawser_core::{FilePath, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, class};
use crate::tools::files::new_file::{NewFile, Placement};
use crate::workspace::Workspace;
use crate::write::Writer;

/// The argument of the tools that take files along with a text.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Files {
    /// Paths to upload. Show an image as ![alt](its file name)
    #[schemars(length(max = 10))]
    files: Option<Vec<FilePath>>,
}

impl Files {
    pub(crate) fn paths(&self) -> &[FilePath] {
        self.files.as_deref().unwrap_or_default()
    }
}

/// What a text can refer to besides the workspace's people and objects.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sources<'a> {
    /// The object that has the text, if it exists. An image may name one of its attachments.
    pub(crate) owner: Option<&'a Doc>,
    /// The text that is replaced. What was there already stays as it is, even if it names nothing.
    pub(crate) before: Option<&'a Node>,
    pub(crate) files: Option<&'a Files>,
}

pub(crate) struct TextDraft {
    pub(crate) markup: Node,
    /// Sentences for the result: who was mentioned, and what was left as it was written.
    pub(crate) remarks: Vec<String>,
    files: Vec<NewFile>,
}

impl Writer {
    /// Reads the files of `sources`, converts `markdown` and resolves what it names. Nothing is
    /// changed yet.
    pub(crate) async fn draft(&self, markdown: &str, sources: Sources<'_>) -> Result<TextDraft> {
        let mut files: Vec<NewFile> = Vec::new();
        for (index, path) in sources.files.map(Files::paths).unwrap_or_default().iter().enumerate()
        {
            let file = NewFile::read(self, path, None, &index.to_string()).await?;
            if files.iter().any(|other| other.name == file.name) {
                let name = file.name;
                return Err(ToolError::validation(format!("Two files are called '{name}'.")));
            }
            files.push(file);
        }
        TextDraft::new(self, markdown, sources, files).await
    }
}

impl TextDraft {
    /// The draft of a text that comes with no files and replaces none.
    pub(crate) async fn plain(workspace: &Workspace, markdown: &str) -> Result<Self> {
        Self::new(workspace, markdown, Sources::default(), Vec::new()).await
    }

    async fn new(
        workspace: &Workspace,
        markdown: &str,
        sources: Sources<'_>,
        files: Vec<NewFile>,
    ) -> Result<Self> {
        let mut draft = Self { markup: workspace.markup(markdown)?, remarks: Vec::new(), files };
        let blank = Node::default();
        let before = sources.before.unwrap_or(&blank);
        references::resolve(workspace, &mut draft, before).await?;
        mentions::resolve(workspace, &mut draft, markdown, before).await?;
        images::resolve(workspace, &mut draft, sources.owner, before).await?;
        draft.markup = draft.markup.normalized();
        Ok(draft)
    }

    pub(crate) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// The remarks, each on a line of its own, to append to a result.
    pub(crate) fn remarks(&self) -> String {
        self.remarks.iter().flat_map(|remark| ["\n", remark]).collect()
    }

    /// Stores the files' bytes. Nobody sees them until [`Self::attach`].
    pub(crate) async fn upload(&self, writer: &Writer) -> Result<()> {
        for file in &self.files {
            file.upload(writer).await?;
        }
        Ok(())
    }

    /// Attaches the uploaded files to `owner`.
    pub(crate) async fn attach(&mut self, writer: &Writer, owner: &Doc) -> Result<()> {
        for file in &self.files {
            let is_shown =
                self.markup.all("image").any(|it| it.attr("file-id") == Some(&file.blob));
            let is_embedded = is_shown && owner.class() == class::DOCUMENT;
            let placement = if is_embedded { Placement::Embedded } else { Placement::Attached };
            let stored = file.attach(writer, file.attachment(writer, owner, placement)).await?;
            self.remarks.push(format!("Attached {} · id {}", file.name, stored.id()));
        }
        Ok(())
    }

    /// Fits the text to a message. The web app shows no stored image within one, but previews its
    /// attachments below it.
    pub(crate) fn fit_to_message(&mut self) {
        let mut has_others = false;
        self.markup.change_all("image", &mut |image| {
            let Some(blob) = image.attr("file-id") else { return };
            match self.files.iter().find(|file| file.blob == blob) {
                Some(file) => *image = image.with_text(image.attr("alt").unwrap_or(&file.name)),
                None => has_others = true,
            }
        });
        self.markup = std::mem::take(&mut self.markup).normalized();
        if has_others {
            let remark = "Huly shows no stored image within a message. Give it in 'files'.";
            self.remarks.push(remark.to_owned());
        }
    }
}
