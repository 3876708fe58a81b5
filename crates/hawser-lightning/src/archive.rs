//! A network as a zip of two entries: `hawser.json`, which gives the format, and `records.bin`,
//! each record's key and value behind their lengths as 32-bit little-endian numbers.
//!
//! An import is read into memory and never unpacked, so no name in it becomes a path.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use hawser_core::{ErrorCode, ToolError, suggest};
use hawser_regtest::Records;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::limits::UNPACKED_SIZE;

const FORMAT: u32 = 1;
const MANIFEST: &str = "hawser.json";
const RECORDS: &str = "records.bin";
const POLAR_MANIFEST: &str = "export.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
}

/// Writes the zip beside `path` and then moves it there, so a failure leaves `path` as it was.
pub(crate) fn write(path: &Path, records: &Records, overwrite: bool) -> Result<(), ToolError> {
    let size: usize = records.iter().map(|(key, value)| 8 + key.len() + value.len()).sum();
    // With room for the manifest, so that what is exported can be imported.
    UNPACKED_SIZE.check(size + 100)?;
    let shown = path.display();
    let Some(folder) = path.parent().filter(|_| !path.is_dir()) else {
        return Err(ToolError::validation(format!("{shown} is a folder. Name a file in it.")));
    };
    if !folder.is_dir() {
        let message = format!("The folder {} does not exist.", folder.display());
        return Err(ToolError::new(ErrorCode::NotFound, message));
    }
    let write = || -> io::Result<()> {
        let draft = NamedTempFile::new_in(folder)?;
        pack(draft.as_file(), records)?;
        draft.as_file().sync_all()?;
        if overwrite {
            draft.persist(path)?
        } else {
            draft.persist_noclobber(path)?
        };
        Ok(())
    };
    write().map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => {
            ToolError::invalid_state(format!("{shown} already exists."))
                .hint("Choose another outputPath, or set overwrite to true.")
        }
        _ => ToolError::invalid_state(format!("Could not write {shown}: {cause}.")),
    })
}

fn pack(file: &File, records: &Records) -> io::Result<()> {
    let mut zip = ZipWriter::new(BufWriter::new(file));
    let options = SimpleFileOptions::default().unix_permissions(0o600);
    zip.start_file(MANIFEST, options)?;
    serde_json::to_writer(&mut zip, &Manifest { version: FORMAT })?;
    zip.start_file(RECORDS, options)?;
    for field in records.iter().flat_map(|(key, value)| [key.as_bytes(), value]) {
        zip.write_all(&u32::try_from(field.len()).map_err(io::Error::other)?.to_le_bytes())?;
        zip.write_all(field)?;
    }
    zip.finish()?.flush()
}

pub(crate) fn read(path: &Path) -> Result<Records, ToolError> {
    // Also keeps out a pipe, which would block on opening.
    if !path.is_file() {
        let message = format!("There is no file at {}.", path.display());
        return Err(ToolError::new(ErrorCode::NotFound, message));
    }
    let file = File::open(path).map_err(|cause| refusal(path, cause))?;
    let mut zip = ZipArchive::new(BufReader::new(file))
        .map_err(|cause| refusal(path, format!("it is not a readable zip ({cause})")))?;
    let names: Vec<String> =
        zip.file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
    if let Some(name) = names.iter().find(|name| leaves_its_folder(name)) {
        let name = suggest::excerpt(name);
        return Err(refusal(path, format!("its entry '{name}' points outside its folder")));
    }
    UNPACKED_SIZE.check(zip.decompressed_size().unwrap_or(0))?;

    // Unpacked and zipped again, an export gains a folder around it.
    let folder_of = |file: &str| {
        let folders = names.iter().filter_map(|name| name.strip_suffix(file));
        folders.filter(|folder| folder.is_empty() || folder.ends_with(['/', '\\'])).min()
    };
    let folder = folder_of(MANIFEST).ok_or_else(|| match folder_of(POLAR_MANIFEST) {
        Some(_) => refusal(path, "it is Polar's export, whose daemons this Hawser cannot run"),
        None => refusal(path, format!("it has no {MANIFEST}, so is not an exported network")),
    })?;
    let mut entry = |name: &str| -> Result<Vec<u8>, ToolError> {
        let failed = |cause| refusal(path, format!("its {name} cannot be read ({cause})"));
        let entry =
            zip.by_name(&format!("{folder}{name}")).map_err(|cause| failed(cause.into()))?;
        // The sizes that a zip declares may be lies.
        let (mut bytes, declared) = (Vec::new(), entry.size());
        UNPACKED_SIZE.check(declared)?;
        entry.take(declared + 1).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() as u64 > declared {
            return Err(failed(io::Error::other("it is larger than it says")));
        }
        Ok(bytes)
    };
    let manifest: Manifest = serde_json::from_slice(&entry(MANIFEST)?)
        .map_err(|cause| refusal(path, format!("its {MANIFEST} is not valid ({cause})")))?;
    if manifest.version > FORMAT {
        return Err(newer(path, manifest.version));
    }
    unpack(&entry(RECORDS)?).ok_or_else(|| refusal(path, format!("its {RECORDS} is not valid")))
}

fn unpack(mut bytes: &[u8]) -> Option<Records> {
    fn field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (length, rest) = bytes.split_first_chunk()?;
        let field;
        (field, *bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(field)
    }
    let mut records = Records::new();
    while !bytes.is_empty() {
        let key = str::from_utf8(field(&mut bytes)?).ok()?.to_owned();
        if records.insert(key, field(&mut bytes)?.to_vec()).is_some() {
            return None;
        }
    }
    Some(records)
}

/// By the rules of any system, not only this one.
fn leaves_its_folder(name: &str) -> bool {
    name.starts_with(['/', '\\'])
        || name.get(1..2) == Some(":")
        || name.split(['/', '\\']).any(|part| part == "..")
}

pub(crate) fn refusal(path: &Path, cause: impl std::fmt::Display) -> ToolError {
    let cause = cause.to_string();
    ToolError::validation(format!(
        "{} was not imported: {}.",
        path.display(),
        cause.trim_end_matches('.')
    ))
    .hint("Import a zip that export_network_to_zip wrote.")
}

pub(crate) fn newer(path: &Path, format: u32) -> ToolError {
    refusal(path, format!("it has format {format}, from a newer Hawser")).hint("Upgrade Hawser.")
}
