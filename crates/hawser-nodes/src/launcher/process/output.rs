//! The file in a daemon's folder that keeps what it prints.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

const NAME: &str = "output.log";
const TAIL_BYTES: u64 = 256 << 10;

/// Creates the file for a new run. That of the run before is kept beside it.
pub(super) fn begin(folder: &Path) -> io::Result<File> {
    let path = folder.join(NAME);
    if path.exists() {
        std::fs::rename(&path, path.with_extension("old.log"))?;
    }
    File::options().create(true).append(true).open(path)
}

/// The last `lines` of the present run's file.
pub(super) fn tail(folder: &Path, lines: usize) -> io::Result<Vec<String>> {
    let mut file = File::open(folder.join(NAME))?;
    let mut bytes = Vec::new();
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    // Eclair writes colours even to a file.
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
    // Unless the whole file was read, its first line is only the end of one.
    let whole: Vec<_> = text.lines().skip(usize::from(start > 0)).collect();
    Ok(whole[whole.len().saturating_sub(lines)..].iter().map(|it| (*it).to_owned()).collect())
}
