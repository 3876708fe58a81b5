//! Exporting and importing networks.

use std::sync::Arc;

use hawser_core::{About, Call, Effect, FilePath, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::outside::refuse_channels_beyond_daemons;
use super::{InNetwork, LabTool, NETWORK, Registry, success};
use crate::daemons::Fleet;
use crate::lab::{ProgressTracker, blocking};
use crate::{Lab, archive};

/// An image, a command and a file of settings for each daemon that a network can have.
const CUSTOM_SHOWN: usize = 3 * hawser_nodes::limits::DAEMONS.most as usize;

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
        reach: Reach::NONE,
        idempotent: true,
        description: "Saves a stopped network as a zip, with its chain, keys and channels. A \
            Docker network's is in Polar's format.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let (id, ExportNetwork { output_path, overwrite }) = (self.network_id, self.rest);
        let network = lab.network(id)?;
        if lab.owns(&output_path) {
            return Err(ToolError::validation("outputPath is among the lab's own files."));
        }
        // Daemons may still be writing their files as they stop.
        let _helm = match network.peek(|spec| spec.needs_drivers()) {
            Some(true) => Some(Fleet::new(network.clone(), call.clone())?.take_helm().await?),
            _ => None,
        };
        let export = network.transact(call, move |txn| {
            refuse_channels_beyond_daemons(txn.state)?;
            if txn.state.spec.is_running() {
                let error = ToolError::invalid_state(format!("Network {id} is running."));
                return Err(error.hint("Stop it with stop_network, then export it.").into());
            }
            archive::export(txn.network, &txn.committed_records()?, &output_path, overwrite)?;
            Ok(success(format!("Exported network {id}."), json!({"outputPath": output_path})))
        });
        export.await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ImportNetwork {
    /// The zip, at most 1 GiB unpacked.
    path: FilePath,
    /// Keep its custom images and commands, which then run.
    #[serde(default)]
    keep_custom: bool,
}

impl LabTool for ImportNetwork {
    const ABOUT: About = About {
        name: "import_network_from_zip",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Adds the network in a zip of Hawser's or Polar's, stopped, under a new id.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let Self { path, keep_custom } = self;
        let import =
            move || archive::import(&lab, &path, keep_custom, &mut ProgressTracker::new(call));
        let (network, custom) = blocking(import).await?;
        let caveat = match (custom.iter().all(|it| it.kept), keep_custom) {
            (true, _) => "",
            (false, false) => {
                " What `custom` lists was dropped. If you trust it, import again with keepCustom."
            }
            (false, true) => " Files of settings are kept only in a Docker network.",
        };
        let shown = &custom[..custom.len().min(CUSTOM_SHOWN)];
        let fields = json!({
            "network": network.view(0),
            "custom": (!shown.is_empty()).then_some(shown),
            "omitted": (shown.len() < custom.len())
                .then(|| format!("{} more files of settings.", custom.len() - shown.len())),
        });
        Ok(success(format!("Imported as network {}. It is stopped.{caveat}", network.id), fields))
    }
}
