//! Reading and creating files on this machine, for every tool that takes a path.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use hawser_core::{ErrorCode, ToolError};

use crate::Result;
use crate::workspace::{MAX_FILE_BYTES, Workspace};

/// The bytes of the file at `path`, which has some and not too many.
pub(crate) async fn read(workspace: &Workspace, path: &Path) -> Result<Vec<u8>> {
    off_thread(workspace, path, read_bytes).await
}

/// Refuses a path at which [`create`] would fail, before a long job.
pub(crate) async fn check_new(workspace: &Workspace, path: &Path) -> Result<()> {
    off_thread(workspace, path, check_place).await
}

/// Writes a new file. It never replaces one.
pub(crate) async fn create(workspace: &Workspace, path: &Path, bytes: Vec<u8>) -> Result<()> {
    off_thread(workspace, path, move |path, home| {
        check_place(path, home)?;
        let mut file = File::create_new(path).map_err(|cause| cannot_create(path, &cause))?;
        file.write_all(&bytes).map_err(|cause| {
            // Half a file would pass for the whole.
            std::fs::remove_file(path).ok();
            cannot_create(path, &cause)
        })
    })
    .await
}

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let message = format!("The file has {bytes} bytes, and the most is {MAX_FILE_BYTES}.");
        return Err(ToolError::new(ErrorCode::LimitExceeded, message)
            .hint("Split the file, or use Huly's web app for it."));
    }
    Ok(())
}

/// Runs `work` with `path` and Hawser's home, on a thread that may block.
async fn off_thread<T: Send + 'static>(
    workspace: &Workspace,
    path: &Path,
    work: impl FnOnce(&Path, &Path) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (path, home) = (path.to_owned(), workspace.home().to_owned());
    let outcome = tokio::task::spawn_blocking(move || work(&path, &home)).await;
    outcome.map_err(|cause| ToolError::internal(cause.to_string()))?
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

fn check_place(path: &Path, home: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path).canonicalize();
    refuse_private(&folder.map_err(|cause| cannot_create(path, &cause))?, home)?;
    match path.symlink_metadata() {
        Ok(_) => Err(cannot_create(path, &"it exists, and Hawser overwrites nothing")),
        Err(_) => Ok(()),
    }
}

fn cannot_create(path: &Path, cause: &dyn std::fmt::Display) -> ToolError {
    ToolError::invalid_state(format!("Cannot create {}: {cause}.", path.display()))
        .hint("Give the path of a new file in a folder that exists.")
}

/// Refuses a real path among Hawser's own logins, settings and secrets. The folder to which callers
/// from other machines are confined is the one part of the home that holds none.
fn refuse_private(real: &Path, home: &Path) -> Result<()> {
    let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
    if real.starts_with(&home) && !real.starts_with(home.join("files")) {
        return Err(ToolError::validation(format!(
            "{} is in Hawser's home folder, which holds credentials.",
            real.display()
        ))
        .hint("Use a path outside it, or in its folder 'files'."));
    }
    Ok(())
}
