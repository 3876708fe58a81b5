//! A file on its way into Huly, from a path or from base64.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use hawser_core::{FilePath, Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::local_files::{self, check_size};
use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::write::{Step, Writer};

const ANY_BYTES: &str = "application/octet-stream";

/// The arguments that give one file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FileArguments {
    /// A file on the server's machine
    path: Option<FilePath>,
    /// Needed with `contentBase64`
    filename: Option<Id>,
    content_base64: Option<Id>,
    /// By default, from the file's name
    mime_type: Option<Id>,
}

/// A file that has been read and checked, and is yet to be uploaded.
pub(crate) struct NewFile {
    pub(crate) name: String,
    pub(crate) media_type: String,
    /// The id that its bytes will have in Huly's storage.
    pub(crate) blob: String,
    bytes: Vec<u8>,
}

/// How a file belongs to its object.
#[derive(Clone, Copy)]
pub(crate) enum Placement {
    Attached,
    /// An image within a document's text, which the web app keeps apart from its attachments.
    Embedded,
}

impl FileArguments {
    pub(crate) async fn load(self, writer: &Writer) -> Result<NewFile> {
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
    pub(crate) async fn read(
        writer: &Writer,
        path: &Path,
        name: Option<&str>,
        key: &str,
    ) -> Result<Self> {
        let bytes = local_files::read(writer, path).await?;
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::new(writer, name.unwrap_or(&own_name), bytes, key)
    }

    pub(crate) async fn upload(&self, writer: &Writer) -> Result<()> {
        writer.store_file(&self.blob, &self.media_type, &self.bytes).await
    }

    /// The attributes of an attachment or a version in Drive, which differ in `name_field`.
    pub(crate) fn attributes(&self, name_field: &str) -> Value {
        json!({
            name_field: self.name,
            "file": self.blob,
            "type": self.media_type,
            "size": self.bytes.len(),
            "lastModified": date::now(),
        })
    }

    /// The object that will stand for this file on `parent`.
    pub(crate) fn attachment(&self, writer: &Writer, parent: &Doc, placement: Placement) -> Doc {
        let (class, collection) = match placement {
            Placement::Attached => (class::ATTACHMENT, "attachments"),
            Placement::Embedded => (class::EMBEDDING, "embeddings"),
        };
        writer.new_attached(class, &self.blob, parent, collection)
    }

    /// Creates `attachment` for the uploaded file, and gives it as it is stored.
    pub(crate) async fn attach(&self, writer: &Writer, mut attachment: Doc) -> Result<Doc> {
        let attributes = self.attributes("name");
        writer.apply(Step::create(&attachment, attributes.clone())).await?;
        attachment.0.extend(Doc::from(attributes).0);
        Ok(attachment)
    }
}

/// The media type of `bytes`, if they are one of the four kinds of image that models take.
pub(crate) fn image_type(bytes: &[u8]) -> Option<&'static str> {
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
