//! Writing a zip that appears whole or not at all, and that can be imported again.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use hawser_core::{ErrorCode, ToolError};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::network::drafts;
use hawser_nodes::limits::{UNPACKED_SIZE, ZIP_ENTRIES};

pub(super) struct Writer {
    path: PathBuf,
    zip: ZipWriter<BufWriter<File>>,
    entries: u64,
    size: u64,
}

/// Writes the zip beside `path` and then moves it there, so a failure leaves `path` as it was.
/// `source` is the folder of its network.
pub(super) fn write(
    source: &Path,
    path: &Path,
    overwrite: bool,
    fill: impl FnOnce(&mut Writer) -> Result<(), ToolError>,
) -> Result<(), ToolError> {
    let Some(folder) = path.parent().filter(|_| !path.is_dir()) else {
        let message = format!("{} is a folder. Name a file in it.", path.display());
        return Err(ToolError::validation(message));
    };
    if !folder.is_dir() {
        let message = format!("The folder {} does not exist.", folder.display());
        return Err(ToolError::new(ErrorCode::NotFound, message));
    }
    let failed = |cause| failure(path, cause);
    let draft = drafts::export_draft(source, folder).map_err(failed)?;
    let zip = ZipWriter::new(BufWriter::new(draft.as_file().try_clone().map_err(failed)?));
    let mut writer = Writer { path: path.to_owned(), zip, entries: 0, size: 0 };
    fill(&mut writer)?;
    let finish = || -> io::Result<File> {
        writer.zip.finish()?.flush()?;
        draft.as_file().sync_all()?;
        Ok(if overwrite { draft.persist(path)? } else { draft.persist_noclobber(path)? })
    };
    finish().map(drop).map_err(failed)
}

impl Writer {
    pub(super) fn add(&mut self, name: &str, content: impl Read) -> Result<(), ToolError> {
        let options = self.next_entry(0o600)?;
        let mut content = content.take(UNPACKED_SIZE.most + 1);
        let started = self.zip.start_file(name, options).map_err(io::Error::from);
        let copied = started.and_then(|()| io::copy(&mut content, &mut self.zip));
        self.size += copied.map_err(|cause| failure(&self.path, cause))?;
        UNPACKED_SIZE.check(self.size)
    }

    pub(super) fn add_folder(&mut self, name: &str) -> Result<(), ToolError> {
        let options = self.next_entry(0o700)?;
        self.zip.add_directory(name, options).map_err(|cause| failure(&self.path, cause.into()))
    }

    fn next_entry(&mut self, mode: u32) -> Result<SimpleFileOptions, ToolError> {
        self.entries += 1;
        ZIP_ENTRIES.check(self.entries)?;
        Ok(SimpleFileOptions::default().unix_permissions(mode))
    }
}

fn failure(path: &Path, cause: io::Error) -> ToolError {
    let shown = path.display();
    match cause.kind() {
        io::ErrorKind::AlreadyExists => {
            ToolError::invalid_state(format!("{shown} already exists."))
                .hint("Choose another outputPath, or set overwrite to true.")
        }
        _ => ToolError::invalid_state(format!("Could not write {shown}: {cause}.")),
    }
}
