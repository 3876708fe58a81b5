//! Exporting and importing networks.

use std::path::PathBuf;

use hawser_core::{About, Effect, FilePath, Id, Reach, Runs, ToolError};
use hawser_nodes::limits;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::{InNetwork, LabHandle};
use super::results::{Success, success};
use super::{NETWORK, Tools};
use crate::archive::{self, Custom};
use crate::blocking::blocking;
use crate::executor::execute;
use crate::network::view::NetworkView;
use crate::operations::supervisor;
use crate::progress::ProgressTracker;
use crate::scenario::{self, GraphReport, ImportedGraph, Text};

/// An image, a command and a file of settings for each daemon that a network can have.
const CUSTOM_SHOWN: usize = 3 * limits::DAEMONS.most as usize;

pub(super) fn register(tools: &mut Tools) {
    tools.add(EXPORT_NETWORK_TO_ZIP, export_network_to_zip);
    tools.add(IMPORT_NETWORK_FROM_ZIP, import_network_from_zip);
}

const EXPORT_NETWORK_TO_ZIP: About = About {
    name: "export_network_to_zip",
    toolset: NETWORK,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Saves a stopped network as a zip, with its chain, keys and channels. A \
        Docker network's is in Polar's format.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExportNetwork {
    #[serde(flatten)]
    network: InNetwork,
    /// The file to write, in a folder that exists.
    output_path: FilePath,
    /// Replace the file if there is one.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Exported {
    output_path: PathBuf,
}

async fn export_network_to_zip(
    LabHandle { lab, call }: LabHandle,
    input: ExportNetwork,
) -> Result<Success<Exported>, ToolError> {
    let ExportNetwork { network: InNetwork { network_id: id }, output_path, overwrite } = input;
    let network = lab.network(id)?;
    if lab.owns(&output_path) {
        return Err(ToolError::validation("outputPath is among the lab's own files."));
    }
    execute(network, call, move |network| async move {
        // Daemons may still be writing their files as they stop.
        let _guard = supervisor::lock_lifecycle(&network).await?;
        let exported = network.step(move |txn| {
            txn.state.check_can_be_copied()?;
            if txn.state.spec.is_running() {
                let error = ToolError::invalid_state(format!("Network {id} is running."));
                return Err(error.hint("Stop it with stop_network, then export it.").into());
            }
            archive::export(&txn.network, &txn.committed_records()?, &output_path, overwrite)?;
            Ok(Exported { output_path: output_path.to_path_buf() })
        });
        Ok(success(format!("Exported network {id}."), exported.await?))
    })
    .await
}

const IMPORT_NETWORK_FROM_ZIP: About = About {
    name: "import_network_from_zip",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Adds the network in a zip of Hawser's or Polar's, stopped, under a new id. \
        Also builds one from LND's describegraph output, a SimLN sim_network file or Polar's \
        networks.json, and says what it adjusted.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ImportNetwork {
    /// The zip, at most 1 GiB unpacked, or the JSON file.
    path: FilePath,
    /// Which network of a networks.json, by name or id.
    network: Option<Id>,
    /// Keep its custom images and commands, which then run.
    #[serde(default)]
    keep_custom: Runs<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Imported {
    network: NetworkView,
    /// What in the zip would decide what runs on this machine.
    custom: Option<Vec<Custom>>,
    /// How many more such things there are.
    omitted: Option<String>,
    #[serde(flatten)]
    graph: GraphReport,
}

async fn import_network_from_zip(
    LabHandle { lab, call }: LabHandle,
    input: ImportNetwork,
) -> Result<Success<Imported>, ToolError> {
    let ImportNetwork { path, network: chosen, keep_custom: Runs(keep_custom) } = input;
    let file = path.to_path_buf();
    let read = move || scenario::is_graph_file(&file).then(|| Text::read(&file)).transpose();
    if let Some(Text::Graph(text)) = blocking(read).await? {
        let chosen = chosen.map(|chosen| chosen.to_string());
        let ImportedGraph { network, summary, report } =
            scenario::import_graph(lab, text, chosen, call).await?;
        let message = format!("Imported {summary} as network {}. It is stopped.", network.id);
        let network = network.view(0);
        return Ok(success(
            message,
            Imported { network, custom: None, omitted: None, graph: report },
        ));
    } else if chosen.is_some() {
        return Err(scenario::nothing_to_choose());
    }
    let import = move || archive::import(&lab, &path, keep_custom, &ProgressTracker::new(call));
    let (network, mut custom) = blocking(import).await?;
    let caveat = match (custom.iter().all(|it| it.kept), keep_custom) {
        (true, _) => "",
        (false, false) => {
            " What `custom` lists was dropped. If you trust it, import again with keepCustom."
        }
        (false, true) => " Files of settings are kept only in a Docker network.",
    };
    let rest = custom.len().saturating_sub(CUSTOM_SHOWN);
    custom.truncate(CUSTOM_SHOWN);
    let fields = Imported {
        network: network.view(0),
        custom: Some(custom).filter(|custom| !custom.is_empty()),
        omitted: (rest > 0).then(|| format!("{rest} more files of settings.")),
        graph: GraphReport::default(),
    };
    Ok(success(format!("Imported as network {}. It is stopped.{caveat}", network.id), fields))
}
