//! Versioned JSON files that only the user can read, replaced whole or not at all.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hawser_core::ToolError;
use hawser_core::environment::{create_private_folder, private_file, sync_folder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Result;

const FORMAT: u64 = 1;

/// Runs `change` on the file's content, if any, while no other process does, and stores what it
/// leaves. The change is on the disk when this returns.
pub(crate) async fn update<Content, T>(
    path: PathBuf,
    change: impl FnOnce(&mut Option<Content>) -> Result<T> + Send + 'static,
) -> Result<T>
where
    Content: Serialize + DeserializeOwned,
    T: Send + 'static,
{
    let run = move || {
        let fault = |cause: &dyn Display| {
            ToolError::internal(format!("{} cannot be used: {cause}.", path.display()))
        };
        let folder = path.parent().unwrap_or(&path);
        let lock = create_private_folder(folder)
            .and_then(|()| private_file().create(true).open(folder.join("lock")));
        let lock = lock.map_err(|cause| fault(&cause))?;
        lock.lock().map_err(|cause| fault(&cause))?;
        let before = read(&path).map_err(|cause| fault(&cause))?;
        // The parser's own message could quote a secret.
        let mut content =
            Option::<Content>::deserialize(&before).map_err(|_| fault(&"it is damaged"))?;
        let outcome = change(&mut content)?;
        let after = serde_json::to_value(content).map_err(|cause| fault(&cause))?;
        if after != before {
            replace(&path, &json!({"format": FORMAT, "content": after}))
                .map_err(|cause| fault(&cause))?;
        }
        Ok(outcome)
    };
    tokio::task::spawn_blocking(run)
        .await
        .map_err(|cause| ToolError::internal(cause.to_string()))?
}

/// The content of a file that only saves requests. One that cannot be read counts as missing.
pub(crate) async fn read_cache<Content>(path: PathBuf) -> Option<Content>
where
    Content: DeserializeOwned + Send + 'static,
{
    let load = move || Content::deserialize(read(&path).ok()?).ok();
    tokio::task::spawn_blocking(load).await.ok()?
}

/// Replaces such a file. A failure is logged and no more.
pub(crate) async fn write_cache(path: PathBuf, content: impl Serialize) {
    let content = json!(content);
    let stored = update(path, move |stored: &mut Option<Value>| {
        *stored = Some(content);
        Ok(())
    });
    if let Err(error) = stored.await {
        tracing::warn!(%error, "a cache was not saved");
    }
}

fn read(path: &Path) -> Result<Value, String> {
    let bytes = match std::fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Value::Null),
        bytes => bytes.map_err(|cause| cause.to_string())?,
    };
    let mut file: Value =
        serde_json::from_slice(&bytes).map_err(|cause| format!("it is damaged ({cause})"))?;
    match file["format"].as_u64() {
        Some(FORMAT) if !file["content"].is_null() => Ok(file["content"].take()),
        Some(newer) if newer > FORMAT => Err(format!("it has format {newer}, from a newer Hawser")),
        _ => Err("it is damaged".to_owned()),
    }
}

fn replace(path: &Path, content: &Value) -> std::io::Result<()> {
    hawser_core::files::replace(path, content.to_string().as_bytes())?;
    // The folders above the file's own, up to Hawser's home, may be as new as the file.
    path.ancestors().skip(2).take(3).try_for_each(sync_folder)
}
