//! Importing a file that the browser sends, and exporting a zip to it. The lab's tools take paths,
//! so each file passes through a temporary folder.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderName, HeaderValue, StatusCode, Uri};
use axum::response::Response;
use hawser_core::environment::create_private_folder;
use hawser_core::{JsonObject, ToolError};
use hawser_http::BodyLimits;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use super::calls::CallTool;
use super::{Server, api};
use crate::response;

/// As much as a zip may hold unpacked.
const FILE_LIMITS: BodyLimits =
    BodyLimits { max_bytes: 1 << 30, timeout: Duration::from_secs(600) };
/// The header of an exported zip that holds the tool's warning, percent-encoded.
const WARNING: HeaderName = HeaderName::from_static("hawser-warning");

/// A call of the import or export tool, less its path.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Transfer {
    id: Option<String>,
    file_name: String,
    arguments: JsonObject,
}

/// `POST api/import?TRANSFER`, with the file as its body.
pub(super) async fn import(State(server): State<Arc<Server>>, uri: Uri, body: Body) -> Response {
    let query: Vec<u8> = percent_decode_str(uri.query().unwrap_or_default()).collect();
    let work = |server: Arc<Server>| async move {
        let transfer: Transfer = api::parse(&query)?;
        let file = TemporaryFile::named(&transfer.file_name)?;
        let content = api::read(body, FILE_LIMITS).await?;
        file.access(move |path| std::fs::write(path, content)).await?;
        file.pass_to(&server, "import_network_from_zip", "path", transfer).await
    };
    api::answer(server.detached(work).await)
}

/// `POST api/export` with a [`Transfer`]. It is answered by the zip, or by an error as JSON.
pub(super) async fn export(State(server): State<Arc<Server>>, body: Body) -> Response {
    let work = |server: Arc<Server>| async move {
        let transfer: Transfer = api::parse(&api::read(body, api::JSON_LIMITS).await?)?;
        let file = TemporaryFile::named(&transfer.file_name)?;
        let result = file.pass_to(&server, "export_network_to_zip", "outputPath", transfer).await?;
        let zip = file.access(std::fs::read).await?;
        let mut response = response::typed(StatusCode::OK, "application/zip", zip);
        if let Some(warning) = result["warning"].as_str() {
            let encoded = utf8_percent_encode(warning, NON_ALPHANUMERIC).to_string();
            response.headers_mut().extend(HeaderValue::try_from(encoded).map(|it| (WARNING, it)));
        }
        Ok(response)
    };
    server.detached(work).await.unwrap_or_else(|error| api::answer(Err(error)))
}

/// A file's path in a folder of its own, which is removed with it. Only the user can open the
/// folder, since a zip holds its nodes' keys and credentials.
struct TemporaryFile {
    _scratch: TempDir,
    folder: PathBuf,
    path: PathBuf,
}

impl TemporaryFile {
    /// The file keeps its name, since messages cite it and a graph's network is named after it.
    fn named(name: &str) -> Result<Self, ToolError> {
        let name = Path::new(name).file_name().filter(|last| *last == name);
        let name = name.ok_or_else(|| ToolError::validation("That is not a file's name."))?;
        let scratch = TempDir::new().map_err(|cause| ToolError::file(&env::temp_dir(), cause))?;
        let folder = scratch.path().join("private");
        create_private_folder(&folder).map_err(|cause| ToolError::file(&folder, cause))?;
        Ok(Self { _scratch: scratch, path: folder.join(name), folder })
    }

    /// Reads or writes it, on a thread that may block.
    async fn access<Output: Send + 'static>(
        &self,
        work: impl FnOnce(PathBuf) -> io::Result<Output> + Send + 'static,
    ) -> Result<Output, ToolError> {
        let path = self.path.clone();
        let outcome = spawn_blocking(move || work(path)).await.map_err(io::Error::from).flatten();
        outcome.map_err(|cause| ToolError::file(&self.path, cause))
    }

    /// Calls `tool` with the path as its `argument`. An error names the file without its folder.
    async fn pass_to(
        &self,
        server: &Server,
        tool: &str,
        argument: &str,
        Transfer { id, mut arguments, .. }: Transfer,
    ) -> Result<Value, ToolError> {
        arguments.insert(argument.into(), self.path.to_string_lossy().into());
        let call =
            CallTool { tool: tool.into(), arguments: arguments.into(), id, if_running: false };
        server.call(call).await.map_err(|mut error| {
            let folder = format!("{}{MAIN_SEPARATOR}", self.folder.display());
            error.message = error.message.replace(&folder, "");
            error
        })
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_files_folder_is_private_and_goes_with_it() {
        let file = TemporaryFile::named("network.zip").unwrap();
        let folder = file.path.parent().unwrap().to_owned();
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        drop(file);
        assert!(!folder.exists());
    }
}
