//! The page's calls of the lab's tools. One that has an id can be followed and cancelled.

use std::collections::HashMap;
use std::sync::Arc;

use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Progress, Selection, ToolError};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::config::Config;

/// The tools that the page can call by name. They are the lab's alone: the page approves trades,
/// and makes none.
pub(super) struct LabTools {
    /// A call starts the lab if need be.
    starting: Catalogue,
    /// A call fails unless the lab runs.
    pub(super) if_running: Catalogue,
}

impl LabTools {
    #[cfg(feature = "lab")]
    pub(super) fn new(config: &Config) -> Result<Self, ToolError> {
        use hawser_lab::{Backend, LabClient};

        let tools = |client: LabClient| {
            let lab = hawser_lab::service(Backend::Process(client.into()));
            Catalogue::new(vec![lab], Naming::Bare, &Selection::default())
        };
        Ok(Self {
            starting: tools(crate::services::lab::client(config))?,
            if_running: tools(LabClient::of_running_lab(&config.home))?,
        })
    }

    #[cfg(not(feature = "lab"))]
    pub(super) fn new(_: &Config) -> Result<Self, ToolError> {
        let none = || Catalogue::new(Vec::new(), Naming::Bare, &Selection::default());
        Ok(Self { starting: none()?, if_running: none()? })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct CallTool {
    pub(super) tool: String,
    #[serde(default)]
    pub(super) arguments: Value,
    /// Drawn by the page.
    pub(super) id: Option<String>,
    /// Fail rather than start the lab.
    #[serde(default)]
    pub(super) if_running: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CallId {
    id: String,
}

/// The calls under way, by id.
#[derive(Default)]
pub(super) struct RunningCalls(Mutex<HashMap<String, Arc<Running>>>);

#[derive(Default)]
struct Running {
    cancellation: CancellationToken,
    progress: Mutex<Option<Progress>>,
}

impl Server {
    pub(super) async fn call(&self, request: CallTool) -> Result<Value, ToolError> {
        let CallTool { tool, arguments, id, if_running } = request;
        let catalogue = if if_running { &self.lab.if_running } else { &self.lab.starting };
        let running = Arc::new(Running::default());
        if let Some(id) = &id {
            self.running.0.lock().insert(id.clone(), running.clone());
        }
        let call = Call::new(running.cancellation.clone())
            .on_progress(move |progress| *running.progress.lock() = Some(progress));
        let outcome = catalogue.call(&tool, arguments, call).await;
        if let Some(id) = &id {
            self.running.0.lock().remove(id);
        }
        match outcome {
            Ok(output) => Ok(output.structured().into()),
            Err(CallError::Failed(error)) => Err(error),
            Err(CallError::UnknownTool(problem)) => {
                Err(ToolError::new(ErrorCode::NotFound, problem))
            }
        }
    }
}

impl RunningCalls {
    /// The call's last report, if it is under way and has made one.
    pub(super) fn progress(&self, CallId { id }: &CallId) -> Option<Progress> {
        self.0.lock().get(id)?.progress.lock().clone()
    }

    /// Asks the call to end, and says whether it was under way. Its own answer tells what was done.
    pub(super) fn cancel(&self, CallId { id }: &CallId) -> bool {
        self.0.lock().get(id).inspect(|running| running.cancellation.cancel()).is_some()
    }
}
