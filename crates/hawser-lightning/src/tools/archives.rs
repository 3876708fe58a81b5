//! Exporting and importing networks.

use std::sync::Arc;

use hawser_core::{About, Call, Effect, FilePath, ToolError};
use hawser_regtest::Change;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{InNetwork, LabTool, NETWORK, Registry, success};
use crate::lab::{Pace, blocking, restore};
use crate::model::{Layout, Status};
use crate::store::Unreadable;
use crate::{Lab, archive};

pub(super) fn register(tools: &mut Registry) {
    tools.on_lab::<InNetwork<ExportNetwork>>();
    tools.on_lab::<ImportNetwork>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExportNetwork {
    /// The file to write, in a folder that exists.
    output_path: FilePath,
    /// Replace the file if there is one.
    #[serde(default)]
    overwrite: bool,
}

impl LabTool for InNetwork<ExportNetwork> {
    const ABOUT: About = About {
        name: "export_network_to_zip",
        toolset: NETWORK,
        effect: Effect::Destructive,
        idempotent: true,
        description: "Saves a stopped network as a zip, with its chain, keys and channels. An \
            existing file is replaced only if `overwrite` is set.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let (id, ExportNetwork { output_path, overwrite }) = (self.network_id, self.rest);
        let network = lab.network(id)?;
        if lab.owns(&output_path) {
            return Err(ToolError::validation("outputPath is among the lab's own files."));
        }
        if network.peek(Layout::is_running) == Some(true) {
            return Err(ToolError::invalid_state(format!("Network {id} is running."))
                .hint("Stop it with stop_network, then export it."));
        }
        let records = network.records(&call).await?;
        blocking(move || {
            archive::write(&output_path, &records, overwrite)?;
            Ok(success(format!("Exported network {id}."), json!({"outputPath": output_path})))
        })
        .await
    }
}

#[derive(Deserialize, JsonSchema)]
struct ImportNetwork {
    /// The zip, at most 1 GiB unpacked.
    path: FilePath,
}

impl LabTool for ImportNetwork {
    const ABOUT: About = About {
        name: "import_network_from_zip",
        toolset: NETWORK,
        effect: Effect::Write,
        idempotent: false,
        description: "Adds the network in a zip from export_network_to_zip, stopped and under a \
            new id, with its chain and channels.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let network = blocking(move || {
            let mut pace = Pace::new(call);
            pace.expect(2);
            let records = archive::read(&self.path)?;
            pace.advance(1, "Reading the zip")?;
            let mut state = restore(&records).map_err(|problem| match problem {
                Unreadable::Damaged(cause) | Unreadable::Unavailable(cause) => {
                    archive::refusal(&self.path, cause)
                }
                Unreadable::Newer(format) => archive::newer(&self.path, format),
            })?;
            pace.advance(1, "Validating its chain and nodes")?;
            state.layout.set_status(Status::Stopped);
            let saved = records.into_iter().map(|(key, value)| Change::Put(key, value));
            lab.add(state.layout.clone(), saved.chain(state.take_changes()).collect())
        });
        let network = network.await?;
        let message = format!("Imported as network {}. It is stopped.", network.id);
        Ok(success(message, json!({"network": network.view(0)})))
    }
}
