//! Files on issues, documents and messages: listing, adding and deleting them.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::downloads;
use super::new_file::{FileArguments, Placement};
use crate::Result;
use crate::input::date;
use crate::markup::FILE_PREFIX;
use crate::model::{Doc, any_of, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::target::Target;
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_ATTACHMENTS, list_attachments);
    downloads::register(registry);
    registry.add(ATTACH_FILE, attach_file);
    registry.add(DELETE_ATTACHMENT, delete_attachment);
}

/// An attachment, or a file in Drive with the fields of its current version.
pub(crate) fn file_row(file: &Doc) -> String {
    let is_image = file.text("type").starts_with("image/");
    let is_on_message =
        matches!(file.text("attachedToClass"), class::MESSAGE | class::THREAD_MESSAGE);
    row([
        &show::summary(file.text("name")),
        &format!("{} bytes", file.integer("size")),
        &show::summary(file.text("type")),
        &date::day(file.get("createdOn")),
        &show::tagged("id", file.id()),
        show::when(is_on_message, &format!("on message {}", file.text("attachedTo"))),
        show::when(is_image, &format!("in a text: {FILE_PREFIX}{}", file.text("file"))),
    ])
}

/// The files on `parent`, and on the comments and replies below it.
async fn files_below(workspace: &Workspace, parent: &Doc) -> Result<Find> {
    let mut owners = Vec::new();
    if parent.integer("comments") > 0 {
        let replies = Find::new(class::THREAD_MESSAGE, json!({"objectId": parent.id()}));
        let (comments, replies) = tokio::try_join!(
            workspace.find(Find::attached(class::MESSAGE, parent).fields(&["_id"])),
            workspace.find(replies.with_archived().fields(&["_id"])),
        )?;
        owners = [comments, replies].concat();
    }
    let owners = any_of(owners.iter().chain([parent]).map(Doc::id));
    Ok(Find::new(class::ATTACHMENT, json!({"attachedTo": owners})).with_archived())
}

#[derive(Deserialize, JsonSchema)]
struct List {
    #[serde(flatten)]
    target: Target,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_ATTACHMENTS: About = About {
    name: "list_attachments",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the files on an issue or document, and on its comments.",
};

async fn list_attachments(workspace: Workspace, input: List) -> Result<String> {
    let parent = input.target.require(&workspace).await?;
    let files =
        workspace.find(files_below(&workspace, &parent).await?.ascending("createdOn")).await?;
    input.paged.list(&format!("Attachments on {}", parent.described()), files.iter().map(file_row))
}

/// The arguments that name a stored file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stored {
    /// If given, the file must be on this issue
    identifier: Option<Id>,
    /// Also the id of a file in Drive
    pub(crate) attachment_id: Id,
}

impl Stored {
    /// The attachment, or the file in Drive.
    pub(crate) async fn find(&self, workspace: &Workspace) -> Result<Doc> {
        let id = &*self.attachment_id;
        let by_id = |class| workspace.find_one(Find::by_id(class, id));
        let Some(identifier) = &self.identifier else {
            let (attachment, in_drive) =
                tokio::try_join!(by_id(class::ATTACHMENT), by_id(class::DRIVE_FILE))?;
            return attachment.or(in_drive).ok_or_else(|| {
                let message = format!("No file has the id '{}'.", suggest::excerpt(id));
                ToolError::new(ErrorCode::NotFound, message)
            });
        };
        let (issue, found) =
            tokio::try_join!(workspace.issue(identifier), by_id(class::ATTACHMENT))?;
        if let Some(file) = found.filter(|file| file.text("attachedTo") == issue.id()) {
            return Ok(file);
        }
        let kind = format!("attachment on {}", issue.described());
        workspace.require(&kind, id, files_below(workspace, &issue).await?).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Attach {
    #[serde(flatten)]
    target: Target,
    #[serde(flatten)]
    file: FileArguments,
}

const ATTACH_FILE: About = About {
    name: "attach_file",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Attaches a file of up to 32 MiB to an issue or document. Its text can then show \
        an image as ![alt](file name).",
};

async fn attach_file(writer: Writer, input: Attach) -> Result<String> {
    let file = input.file.load(&writer).await?;
    let parent = input.target.require(&writer).await?;
    let new = file.attachment(&writer, &parent, Placement::Attached);
    writer.may(Action::Create, &new).await?;
    file.upload(&writer).await?;
    let stored = file.attach(&writer, new).await?;
    Ok(format!("Attached to {}:\n{}", parent.described(), file_row(&stored)))
}

const DELETE_ATTACHMENT: About = About {
    name: "delete_attachment",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes an attachment, or a file in Drive. This cannot be undone.",
};

/// Deletes the object. The server then deletes the stored bytes by itself.
async fn delete_attachment(writer: Writer, input: Stored) -> Result<String> {
    let file = input.find(&writer).await?;
    let result = if file.class() == class::DRIVE_FILE {
        let versions = show::count(file.integer("versions"), "version");
        let others = show::also_deleted([versions]);
        format!("Deleted {} · id {}\n{others}", file.described(), file.id())
    } else {
        let warning = broken_image_warning(&writer, &file).await?;
        format!("Deleted the attachment and its stored file:\n{}{warning}", file_row(&file))
    };
    writer.remove(&file, result).await
}

async fn broken_image_warning(workspace: &Workspace, file: &Doc) -> Result<String> {
    if !file.text("type").starts_with("image/") {
        return Ok(String::new());
    }
    let owner = Find::by_id(file.text("attachedToClass"), file.text("attachedTo"));
    let owner = workspace.find_one(owner).await?.unwrap_or_default();
    let warning = format!("\nWarning: the text of {} has a broken image now.", owner.described());
    Ok(show::when(workspace.text_shows(&owner, file).await?, &warning).to_owned())
}
