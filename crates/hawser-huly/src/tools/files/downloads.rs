//! Getting a stored file: into the conversation, or onto the disk.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::{About, Effect, FilePath, Image, Output, Reach};
use schemars::JsonSchema;
use serde::Deserialize;

use super::attachments::{Stored, file_row};
use super::drive;
use super::local_files::{self, check_size};
use super::new_file::image_type;
use crate::Result;
use crate::markup::FILE_PREFIX;
use crate::model::class;
use crate::tools::show::{self, Paged};
use crate::tools::{Registry, toolset};
use crate::workspace::Workspace;
use crate::write::Writer;

/// The largest image to give as one. As base64 it stays within the 5 MB that model providers take.
const MAX_IMAGE_BYTES: usize = 3 << 20;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(READ_ATTACHMENT, read_attachment);
    registry.add(SAVE_ATTACHMENT, save_attachment);
}

struct Download {
    /// The line that describes the file.
    row: String,
    bytes: Vec<u8>,
}

async fn download(workspace: &Workspace, stored: &Stored) -> Result<Download> {
    if let Some(blob) = stored.attachment_id.strip_prefix(FILE_PREFIX) {
        let bytes = workspace.download(blob).await?;
        let row = show::row([&stored.attachment_id, &format!("{} bytes", bytes.len())]);
        return Ok(Download { row, bytes });
    }
    let mut file = stored.find(workspace).await?;
    if file.class() == class::DRIVE_FILE {
        file = drive::with_current_version(workspace, &file).await?;
    }
    check_size(file.number("size") as usize)?;
    Ok(Download { row: file_row(&file), bytes: workspace.download(file.text("file")).await? })
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    #[serde(flatten)]
    stored: Stored,
    /// Gives an image as base64 text
    #[serde(default)]
    base64: bool,
    #[serde(flatten)]
    paged: Paged,
}

const READ_ATTACHMENT: About = About {
    name: "read_attachment",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives a file as an image, as text, or else as base64. For an image in a text, \
        give its huly://file/ address as the id.",
};

async fn read_attachment(workspace: Workspace, input: Read) -> Result<Output> {
    let Download { mut row, bytes } = download(&workspace, &input.stored).await?;
    let wants_text = input.base64 || input.paged.offset > 0;
    match image_type(&bytes).filter(|_| !wants_text) {
        Some(media_type) if bytes.len() <= MAX_IMAGE_BYTES => {
            let media_type = media_type.to_owned();
            return Ok(Output::Image(Image {
                text: row,
                media_type,
                base64: STANDARD.encode(bytes),
            }));
        }
        Some(_) => {
            row += "\n\nThe image is over 3 MiB, too large to show. save_attachment writes it to a \
                    file, and base64=true gives it in pages.";
            return Ok(Output::Markdown(row));
        }
        None => {}
    }
    let (form, content) = match hawser_core::text::decode(&bytes).into_text() {
        Ok(text) if !input.base64 => ("Text", text),
        _ => ("Base64", STANDARD.encode(bytes)),
    };
    let (part, notice) = input.paged.part(&content)?;
    Ok(Output::Markdown(format!("{row}\n\n{}\n{part}", format!("## {form}\n{notice}").trim_end())))
}

#[derive(Deserialize, JsonSchema)]
struct Save {
    #[serde(flatten)]
    stored: Stored,
    /// The file to create on the server's machine
    path: FilePath,
}

const SAVE_ATTACHMENT: About = About {
    name: "save_attachment",
    toolset: toolset::ATTACHMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Saves what read_attachment would give to a new file. It never overwrites one.",
};

async fn save_attachment(writer: Writer, input: Save) -> Result<String> {
    let Download { row, bytes } = download(&writer, &input.stored).await?;
    local_files::create(&writer, &input.path, bytes).await?;
    Ok(format!("Saved to {}:\n{row}", input.path.display()))
}
