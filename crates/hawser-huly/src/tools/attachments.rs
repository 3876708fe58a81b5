//! Files on issues.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Registry, toolset};
use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::workspace::{Find, MAX_FILE_BYTES, Workspace};
use crate::write::{Step, Writer};

const ANY_BYTES: &str = "application/octet-stream";

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_ATTACHMENTS, list_attachments);
    registry.add(READ_ATTACHMENT, read_attachment);
    registry.add(ATTACH_FILE, attach_file);
    registry.add(DELETE_ATTACHMENT, delete_attachment);
}

fn file_row(file: &Doc) -> String {
    let size = format!("{} bytes", file.integer("size"));
    let day = date::day(file.get("createdOn"));
    row([file.text("name"), &size, file.text("type"), &day, &show::tagged("id", file.id())])
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let message = format!("The file has {bytes} bytes, and the most is {MAX_FILE_BYTES}.");
        return Err(
            ToolError::new(ErrorCode::LimitExceeded, message).hint("Use Huly's web app for it.")
        );
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct List {
    identifier: Id,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_ATTACHMENTS: About = About {
    name: "list_attachments",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the files on an issue.",
};

async fn list_attachments(workspace: Workspace, input: List) -> Result<String> {
    let issue = workspace.issue(&input.identifier).await?;
    let files =
        workspace.find(Find::attached(class::ATTACHMENT, &issue).ascending("createdOn")).await?;
    input
        .paged
        .list(&format!("Attachments on {}", issue.text("identifier")), files.iter().map(file_row))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    identifier: Id,
    attachment_id: Id,
}

impl Attachment {
    async fn find(&self, workspace: &Workspace) -> Result<Doc> {
        let issue = workspace.issue(&self.identifier).await?;
        let kind = format!("attachment on {}", issue.text("identifier"));
        workspace
            .require(&kind, &self.attachment_id, Find::attached(class::ATTACHMENT, &issue))
            .await
    }
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    #[serde(flatten)]
    attachment: Attachment,
    #[serde(flatten)]
    paged: Paged,
}

const READ_ATTACHMENT: About = About {
    name: "read_attachment",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives a file on an issue: as text if it is text, otherwise as base64.",
};

async fn read_attachment(workspace: Workspace, input: Read) -> Result<String> {
    let file = input.attachment.find(&workspace).await?;
    check_size(file.number("size") as usize)?;
    let bytes = workspace.download(file.text("file")).await?;
    let (form, content) = match hawser_core::text::decode(&bytes).into_text() {
        Ok(text) => ("Text", text),
        Err(_) => ("Base64", STANDARD.encode(bytes)),
    };
    let (part, notice) = input.paged.part(&content)?;
    Ok(format!("{}\n\n{}\n{part}", file_row(&file), format!("## {form}\n{notice}").trim_end()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Attach {
    identifier: Id,
    filename: Id,
    content_base64: Id,
    #[schemars(extend("default" = ANY_BYTES))]
    mime_type: Option<Id>,
}

/// Decodes base64. It accepts wrapped lines, the URL-safe alphabet, missing padding and a `data:`
/// prefix.
fn decode_base64(text: &str) -> Result<Vec<u8>> {
    let data = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let data = data
        .map_or(text, |(_, data)| data)
        .replace(['\r', '\n'], "")
        .replace('-', "+")
        .replace('_', "/");
    STANDARD_NO_PAD
        .decode(data.trim_end_matches('='))
        .map_err(|cause| ToolError::validation(format!("'contentBase64' is not base64: {cause}")))
}

const ATTACH_FILE: About = About {
    name: "attach_file",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Attaches a file of up to 32 MiB to an issue.",
};

async fn attach_file(writer: Writer, input: Attach) -> Result<String> {
    let bytes = decode_base64(&input.content_base64)?;
    check_size(bytes.len())?;
    let media_type = input.mime_type.as_deref().unwrap_or(ANY_BYTES);
    if !media_type.contains('/') || !media_type.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return Err(ToolError::validation("'mimeType' must be a media type such as text/plain."));
    }
    let issue = writer.issue(&input.identifier).await?;
    let mut new = writer.new_attached(class::ATTACHMENT, "", &issue, "attachments");
    let attributes = json!({
        "name": *input.filename,
        "file": writer.store_file(media_type, &bytes).await?,
        "type": media_type,
        "size": bytes.len(),
        "lastModified": date::now(),
    });
    writer.apply(Step::create(&new, attributes.clone())).await?;
    new.0.extend(Doc::from(attributes).0);
    Ok(format!("Attached to {}:\n{}", issue.text("identifier"), file_row(&new)))
}

const DELETE_ATTACHMENT: About = About {
    name: "delete_attachment",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a file from an issue for good.",
};

/// Deletes the attachment. The server then deletes the stored bytes by itself.
async fn delete_attachment(writer: Writer, input: Attachment) -> Result<String> {
    let file = input.find(&writer).await?;
    writer
        .remove(&file, format!("Deleted the attachment and its stored file:\n{}", file_row(&file)))
        .await
}
