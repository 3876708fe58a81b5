//! Where things are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

/// The checkout's top folder.
pub fn root() -> PathBuf {
    // The value at run time comes first, since checkouts can share one build folder.
    let built_in = || env!("CARGO_MANIFEST_DIR").into();
    let mut folder = std::env::var_os("CARGO_MANIFEST_DIR").map_or_else(built_in, PathBuf::from);
    folder.pop();
    folder
}

/// A place under `target` for what a task installs or caches. It may not exist yet.
pub fn scratch(name: &str) -> PathBuf {
    root().join("target/xtask").join(name)
}

/// Reference data that is kept beside the checkout, where there is any.
pub fn shared_data() -> Option<PathBuf> {
    Some(root().parent()?.join("shared/data")).filter(|folder| folder.is_dir())
}

/// A file's text. An error names the file.
pub fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// A file's JSON. An error names the file.
pub fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read(path)?).with_context(|| format!("{} is not JSON", path.display()))
}
