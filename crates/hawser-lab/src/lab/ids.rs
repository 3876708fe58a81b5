//! Remembers the highest id of a network that is gone, so that no id is given out twice.
//!
//! A client that repeats a call on a deleted network must get an error, and never reach a network
//! that another client has made since.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hawser_core::{ToolError, files};
use serde::{Deserialize, Serialize};

use crate::errors::file_error;

const FILE_NAME: &str = "retired-network-ids.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(default)]
    highest: u32,
}

/// The file of retired ids. The caller keeps two from changing it at once.
pub(super) struct RetiredIds {
    path: PathBuf,
}

impl RetiredIds {
    pub(super) fn new(home: &Path) -> Self {
        Self { path: home.join(FILE_NAME) }
    }

    /// The highest id that has been retired, or 0.
    pub(super) fn highest(&self) -> Result<u32, ToolError> {
        let shown = self.path.display();
        let bytes = match std::fs::read(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(0),
            read => read.map_err(|cause| file_error(&self.path, cause))?,
        };
        match serde_json::from_slice(&bytes) {
            Ok(Stored { format: ..=FORMAT, highest }) => Ok(highest),
            Ok(Stored { format, .. }) => Err(ToolError::invalid_state(format!(
                "{shown} has format {format}, from a newer Hawser, and has been left as it is."
            ))
            .hint("Upgrade Hawser.")),
            Err(cause) => Err(ToolError::invalid_state(format!("{shown} is damaged: {cause}."))
                .hint("Delete it. The ids of deleted networks may then be given out again.")),
        }
    }

    /// Notes that the network with this id is about to be removed.
    pub(super) fn retire(&self, id: u32) -> Result<(), ToolError> {
        if id <= self.highest()? {
            return Ok(());
        }
        let stored = serde_json::to_vec(&Stored { format: FORMAT, highest: id });
        (stored.map_err(Into::into).and_then(|bytes| files::replace(&self.path, &bytes)))
            .map_err(|cause| file_error(&self.path, cause))
    }
}
