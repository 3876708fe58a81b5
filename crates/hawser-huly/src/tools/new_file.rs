//! A file on its way into Huly, from a path or from base64.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use hawser_core::{ErrorCode, FilePath, Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::workspace::MAX_FILE_BYTES;
use crate::write::{Step, Writer};

const ANY_BYTES: &str = "application/octet-stream";

/// The arguments that give one file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileArguments {
    /// A file on the server's machine
    path: Option<FilePath>,
    /// Needed with `contentBase64`
    filename: Option<Id>,
    content_base64: Option<Id>,
    /// By default, from the file's name
    mime_type: Option<Id>,
}

/// A file that has been read and checked, and is yet to be uploaded.
pub(super) struct NewFile {
    pub(super) name: String,
    pub(super) media_type: String,
    /// The id that its bytes will have in Huly's storage.
    pub(super) blob: String,
    bytes: Vec<u8>,
}

/// How a file belongs to its object.
#[derive(Clone, Copy)]
pub(super) enum Placement {
    Attached,
    /// An image within a document's text, which the web app keeps apart from its attachments.
    Embedded,
}

impl FileArguments {
    pub(super) async fn load(self, writer: &Writer) -> Result<NewFile> {
        let mut file = match (self.path, self.content_base64, self.filename.as_deref()) {
            (Some(path), None, name) => NewFile::read(writer, &path, name, "").await?,
            (None, Some(content), Some(name)) => {
                NewFile::new(writer, name, decode_base64(&content)?, "")?
            }
            _ => {
                return Err(ToolError::validation(
                    "Give either 'path', or 'contentBase64' with 'filename'.",
                ));
            }
        };
        if let Some(media_type) = self.mime_type {
            let is_printable = media_type.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            if !media_type.contains('/') || !is_printable {
                return Err(ToolError::validation(
                    "'mimeType' must be a media type such as text/plain.",
                ));
            }
            file.media_type = media_type.to_string();
        }
        Ok(file)
    }
}

impl NewFile {
    /// `key` tells apart the files of one call.
    fn new(writer: &Writer, name: &str, bytes: Vec<u8>, key: &str) -> Result<Self> {
        check_size(bytes.len())?;
        let guess = mime_guess::from_path(name).first_raw();
        let media_type = image_type(&bytes).or(guess).unwrap_or(ANY_BYTES).to_owned();
        let blob = writer.id(&format!("blob{key}"));
        Ok(Self { name: name.to_owned(), media_type, blob, bytes })
    }

    /// The file at `path`, under `name` or else its own.
    pub(super) async fn read(
        writer: &Writer,
        path: &Path,
        name: Option<&str>,
        key: &str,
    ) -> Result<Self> {
        let (owned, home) = (path.to_owned(), writer.home().to_owned());
        let bytes = tokio::task::spawn_blocking(move || read_bytes(&owned, &home)).await;
        let bytes = bytes.map_err(|cause| ToolError::internal(cause.to_string()))??;
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::new(writer, name.unwrap_or(&own_name), bytes, key)
    }

    pub(super) async fn upload(&self, writer: &Writer) -> Result<()> {
        writer.store_file(&self.blob, &self.media_type, &self.bytes).await
    }

    /// The attributes of an attachment or a version in Drive, which differ in `name_field`.
    pub(super) fn attributes(&self, name_field: &str) -> Value {
        json!({
            name_field: self.name,
            "file": self.blob,
            "type": self.media_type,
            "size": self.bytes.len(),
            "lastModified": date::now(),
        })
    }

    /// The object that will stand for this file on `parent`.
    pub(super) fn attachment(&self, writer: &Writer, parent: &Doc, placement: Placement) -> Doc {
        let (class, collection) = match placement {
            Placement::Attached => (class::ATTACHMENT, "attachments"),
            Placement::Embedded => (class::EMBEDDING, "embeddings"),
        };
        writer.new_attached(class, &self.blob, parent, collection)
    }

    /// Creates `attachment` for the uploaded file, and gives it as it is stored.
    pub(super) async fn attach(&self, writer: &Writer, mut attachment: Doc) -> Result<Doc> {
        let attributes = self.attributes("name");
        writer.apply(Step::create(&attachment, attributes.clone())).await?;
        attachment.0.extend(Doc::from(attributes).0);
        Ok(attachment)
    }
}

fn read_bytes(path: &Path, home: &Path) -> Result<Vec<u8>> {
    let shown = path.display();
    let unreadable = |cause: io::Error| {
        let is_missing = cause.kind() == io::ErrorKind::NotFound;
        let code = if is_missing { ErrorCode::NotFound } else { ErrorCode::InvalidState };
        ToolError::new(code, format!("Cannot read {shown}: {cause}."))
    };
    let real = path.canonicalize().map_err(unreadable)?;
    refuse_private(&real, home)?;
    // Looked at before it is opened, since opening a pipe would wait for ever.
    let metadata = real.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(ToolError::validation(format!("{shown} is not a file.")));
    } else if metadata.len() == 0 {
        return Err(ToolError::validation(format!("{shown} is empty.")));
    }
    check_size(metadata.len().try_into().unwrap_or(usize::MAX))?;
    let mut bytes = Vec::new();
    let file = File::open(real).map_err(unreadable)?;
    file.take(metadata.len()).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// Refuses a real path among Hawser's own logins, settings and secrets. The folder to which callers
/// from other machines are confined is the one part of the home that holds none.
pub(super) fn refuse_private(real: &Path, home: &Path) -> Result<()> {
    let home = home.canonicalize().unwrap_or_else(|_| PathBuf::from(home));
    if real.starts_with(&home) && !real.starts_with(home.join("files")) {
        return Err(ToolError::validation(format!(
            "{} is in Hawser's home folder, which holds credentials.",
            real.display()
        ))
        .hint("Use a path outside it, or in its folder 'files'."));
    }
    Ok(())
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let message = format!("The file has {bytes} bytes, and the most is {MAX_FILE_BYTES}.");
        return Err(
            ToolError::new(ErrorCode::LimitExceeded, message).hint("Use Huly's web app for it.")
        );
    }
    Ok(())
}

/// The media type of `bytes`, if they are one of the four kinds of image that models take.
pub(super) fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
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
