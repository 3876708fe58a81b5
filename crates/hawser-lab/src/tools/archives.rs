//! Exporting and importing networks.

use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{About, Call, Effect, FilePath, Id, Reach, Runs, ToolError};
use hawser_nodes::limits;
use hawser_nodes::spec::LauncherKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::{InNetwork, LabHandle};
use super::results::{Success, success};
use super::{NETWORK, Tools};
use crate::archive::{self, Custom, ImportOptions, ImportedZip, LauncherChoice, VersionNote};
use crate::blocking::blocking;
use crate::executor::execute;
use crate::lab::Lab;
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
    /// What Polar will lack of the network.
    warning: Option<String>,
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
            let records = txn.committed_records()?;
            let warning = archive::export(&txn.network, &records, &output_path, overwrite)?;
            Ok(Exported { output_path: output_path.to_path_buf(), warning })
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
    description: "Adds the network in a zip of Hawser's or Polar's, stopped, under a new id, \
        and names the versions that differ or cannot run. Also builds one from LND's \
        describegraph output, a SimLN sim_network file or Polar's networks.json, \
        and says what it adjusted.",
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
    /// What runs Polar's daemons. Default: docker, or without it process if all are installed.
    launcher: Option<LauncherKind>,
    /// Rebuild Polar's nodes and channel balances on built-in nodes, with new keys.
    #[serde(default)]
    rebuild: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Imported {
    /// The versions in Polar's zip that are replaced, are not listed, or cannot run.
    versions: Option<Vec<VersionNote>>,
    /// The parts of Polar's network that were not imported.
    left_out: Option<Vec<&'static str>>,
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
    let ImportNetwork { path, network: chosen, keep_custom: Runs(keep_custom), launcher, rebuild } =
        input;
    let path = path.to_path_buf();
    let file = path.clone();
    let graph = blocking(move || match scenario::is_graph_file(&file) {
        true => Text::read(&file).map(Some),
        false if rebuild => archive::read_polar_manifest(&file).map(Text::Graph).map(Some),
        false => Ok(None),
    });
    match graph.await? {
        Some(Text::Graph(_)) if launcher == Some(LauncherKind::Docker) => {
            Err(ToolError::validation("A graph file or a rebuilt zip gets built-in nodes.")
                .hint("Leave `launcher` out."))
        }
        Some(Text::Graph(text)) => {
            build_from_graph(lab, text, chosen.map(|it| it.to_string()), call).await
        }
        _ if chosen.is_some() => Err(scenario::nothing_to_choose()),
        _ => {
            let options = ImportOptions { keep_custom, launcher };
            let imported = archive::import(lab, path, options, ProgressTracker::new(call)).await?;
            Ok(report_zip(imported, keep_custom))
        }
    }
}

async fn build_from_graph(
    lab: Arc<Lab>,
    text: String,
    chosen: Option<String>,
    call: Call,
) -> Result<Success<Imported>, ToolError> {
    let ImportedGraph { network, summary, report } =
        scenario::import_graph(lab, text, chosen, call).await?;
    let fields = Imported {
        versions: None,
        left_out: None,
        network: network.view(0),
        custom: None,
        omitted: None,
        graph: report,
    };
    Ok(success(format!("Imported {summary} as network {}. It is stopped.", network.id), fields))
}

fn report_zip(imported: ImportedZip, keep_custom: bool) -> Success<Imported> {
    let ImportedZip { network, mut custom, choice, left_out } = imported;
    let mut sentences = vec![format!("Imported as network {}. It is stopped.", network.id)];
    if choice.forgets_addresses {
        sentences.push(
            "Its daemons will be processes, so their peers' addresses in Docker were removed from \
             its copy of their data."
                .into(),
        );
    }
    sentences.extend(version_sentences(&choice));
    sentences.extend(left_out.iter().map(|part| format!("Its {part} was left out.")));
    if custom.iter().any(|it| !it.kept) {
        sentences.push(String::from(match keep_custom {
            true => "Images and files of settings are kept only in a Docker network.",
            false => {
                "What `custom` lists was dropped. If you trust it, import again with keepCustom."
            }
        }));
    }
    let rest = custom.len().saturating_sub(CUSTOM_SHOWN);
    custom.truncate(CUSTOM_SHOWN);
    let fields = Imported {
        versions: unless_empty(choice.notes),
        left_out: unless_empty(left_out),
        network: network.view(0),
        custom: unless_empty(custom),
        omitted: (rest > 0).then(|| format!("{rest} more files of settings.")),
        graph: GraphReport::default(),
    };
    success(sentences.join(" "), fields)
}

/// What the caller should know of the versions before starting the network.
fn version_sentences(choice: &LauncherChoice) -> Vec<String> {
    let LauncherChoice { notes, why_not_processes, .. } = choice;
    let mut sentences: Vec<_> = notes.iter().map(|note| note.message.clone()).collect();
    if notes.iter().any(|note| note.can_run && note.runs_as.is_some()) {
        sentences.push(
            "Starting it converts its copy of their data for good. The zip stays as it is.".into(),
        );
    }
    sentences.extend(why_not_processes.iter().map(|cause| {
        format!(
            "It needs Docker, which cannot be used here. As a process, {cause} To run the other \
             nodes, import it with the launcher process."
        )
    }));
    if why_not_processes.is_some() || notes.iter().any(|note| !note.can_run) {
        sentences.push(
            "With rebuild, its channels are built on built-in nodes, which need no program.".into(),
        );
    }
    sentences
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    Some(list).filter(|list| !list.is_empty())
}
