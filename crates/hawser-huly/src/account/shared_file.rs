//! The files through which the processes of one home take turns at a server. They hold nothing that
//! must last.

use std::fs::File;
use std::path::Path;

use hawser_core::ToolError;
use hawser_core::environment::{create_private_folder, private_file};
use sha2::{Digest, Sha256};

use crate::Result;

/// Opens the file that is kept for `purpose` about `subject`, creating it if need be.
pub(super) fn open(home: &Path, subject: &str, purpose: &str) -> Result<File> {
    let folder = home.join("huly").join("shared");
    let path = folder.join(format!("{}.{purpose}", hex::encode(&Sha256::digest(subject)[..8])));
    create_private_folder(&folder)
        .and_then(|()| private_file().create(true).truncate(false).open(&path))
        .map_err(|cause| ToolError::file(&path, cause))
}
