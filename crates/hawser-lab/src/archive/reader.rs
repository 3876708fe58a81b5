//! Reading a zip whose names and sizes may be lies.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use hawser_core::{ErrorCode, ToolError, suggest, text};
use serde::de::DeserializeOwned;
use zip::ZipArchive;

use hawser_nodes::limits::{UNPACKED_SIZE, ZIP_ENTRIES};

/// What is read into memory may be this large, and as many times the size of the zip more. A
/// network's records are mostly keys and signatures, and shrink far less than that.
const IN_MEMORY_BYTES: u64 = 32 << 20;
const MOST_EXPANSION: u64 = 20;
const MOST_JSON_VALUES: usize = 1_000_000;

#[derive(Clone)]
pub(super) struct Entry {
    index: usize,
    /// Unpacked, as the zip declares it.
    size: u64,
    /// Plain names with `/` between them.
    pub(super) name: String,
    pub(super) is_folder: bool,
}

pub(super) struct Reader {
    path: PathBuf,
    zip: ZipArchive<BufReader<File>>,
    packed_size: u64,
    pub(super) entries: Vec<Entry>,
}

impl Reader {
    /// Refuses the whole zip if any entry is a link or points outside it, or if it is too large.
    pub(super) fn open(path: &Path) -> Result<Self, ToolError> {
        // Also keeps out a pipe, which would block on opening.
        if !path.is_file() {
            let message = format!("There is no file at {}.", path.display());
            return Err(ToolError::new(ErrorCode::NotFound, message));
        }
        let unreadable = |cause| refusal(path, format!("it is not a readable zip ({cause})"));
        let file = File::open(path).map_err(|cause| refusal(path, cause))?;
        let packed_size = file.metadata().map_err(|cause| refusal(path, cause))?.len();
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(unreadable)?;
        ZIP_ENTRIES.check(zip.len())?;
        let (mut entries, mut size) = (Vec::new(), 0_u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(unreadable)?;
            let name = String::from_utf8_lossy(entry.name_raw());
            let refuse =
                |fault| refusal(path, format!("its entry '{}' {fault}", suggest::excerpt(&name)));
            if leaves_its_folder(&name) {
                return Err(refuse("points outside its folder"));
            } else if entry.is_symlink() {
                return Err(refuse("is a link"));
            }
            size = size.saturating_add(entry.size());
            let parts: Vec<_> = parts(&name).collect();
            let is_folder = name.ends_with(['/', '\\']);
            entries.push(Entry { index, size: entry.size(), name: parts.join("/"), is_folder });
        }
        UNPACKED_SIZE.check(size)?;
        Ok(Self { path: path.to_owned(), zip, packed_size, entries })
    }

    /// Makes the outermost folder that has `file` the root, if there is one. Unpacked and zipped
    /// again, an export gains a folder around it.
    pub(super) fn enter_folder_of(&mut self, file: &str) -> bool {
        let folders = self.entries.iter().filter_map(|entry| entry.name.strip_suffix(file));
        let folders = folders.filter(|folder| folder.is_empty() || folder.ends_with('/'));
        let folders = folders.filter(|folder| !folder.starts_with("volumes/"));
        let Some(root) = folders.min_by_key(|it| it.len()).map(str::to_owned) else { return false };
        self.entries.retain(|entry| entry.name.starts_with(&root));
        self.entries.iter_mut().for_each(|entry| entry.name.replace_range(..root.len(), ""));
        true
    }

    pub(super) fn read(&mut self, name: &str) -> Result<Vec<u8>, ToolError> {
        let entry = self.entries.iter().find(|entry| entry.name == name).cloned();
        let entry = entry.ok_or_else(|| self.refusal(format!("it has no {name}")))?;
        if entry.size > IN_MEMORY_BYTES + self.packed_size.saturating_mul(MOST_EXPANSION) {
            return Err(self.refusal(format!(
                "its {name} would unpack to {} bytes, far more than an export of {} bytes has",
                entry.size, self.packed_size
            )));
        }
        let mut bytes = Vec::new();
        self.copy(&entry, &mut bytes).map(|()| bytes)
    }

    pub(super) fn read_text(&mut self, name: &str) -> Result<String, ToolError> {
        let bytes = self.read(name)?;
        text::decode(&bytes).into_text().map_err(|line| {
            self.refusal(format!("its {name}, line {line}: {}", text::DAMAGE_ADVICE))
        })
    }

    pub(super) fn read_json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, ToolError> {
        let text = self.read_text(name)?;
        if hawser_http::has_more_values(text.as_bytes(), MOST_JSON_VALUES) {
            return Err(self.refusal(format!("its {name} has more than {MOST_JSON_VALUES} values")));
        }
        serde_json::from_str(&text).map_err(|cause| {
            self.refusal(format!("its {name} is not valid ({:.200})", cause.to_string()))
        })
    }

    pub(super) fn copy(&mut self, entry: &Entry, to: &mut impl Write) -> Result<(), ToolError> {
        let mut copy = || {
            let content = self.zip.by_index(entry.index)?;
            let declared = content.size();
            if io::copy(&mut content.take(declared + 1), to)? > declared {
                return Err(io::Error::other("it is larger than it says"));
            }
            Ok(())
        };
        copy().map_err(|cause| self.cannot_unpack(entry, &cause))
    }

    pub(super) fn cannot_unpack(&self, entry: &Entry, cause: &io::Error) -> ToolError {
        self.refusal(format!("its {} cannot be unpacked ({cause})", suggest::excerpt(&entry.name)))
    }

    pub(super) fn refusal(&self, cause: impl Display) -> ToolError {
        refusal(&self.path, cause)
    }
}

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))
}

/// By the rules of any system, not only this one. Windows drops the dots and spaces that end a
/// name, and there a colon anywhere names a drive or a stream.
fn leaves_its_folder(name: &str) -> bool {
    name.starts_with(['/', '\\'])
        || name.get(1..2) == Some(":")
        || (cfg!(windows) && name.contains(':'))
        || parts(name).any(|part| part.trim_end_matches(['.', ' ']).is_empty())
}

fn refusal(path: &Path, cause: impl Display) -> ToolError {
    let (path, cause) = (path.display(), cause.to_string());
    ToolError::validation(format!("{path} was not imported: {}.", cause.trim_end_matches('.')))
        .hint(
            "Import a zip that export_network_to_zip or Polar wrote, LND's describegraph output, \
             a SimLN sim_network file or Polar's networks.json.",
        )
}
