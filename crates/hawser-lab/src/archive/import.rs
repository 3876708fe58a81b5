//! Adding the network in a zip of either format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hawser_core::ToolError;
use hawser_nodes::launcher::assign_ports;
use hawser_nodes::spec::{LauncherKind, NetworkSpec, NodeSpec, Status};
use hawser_regtest::Records;

use super::custom::{self, Custom};
use super::polar::{self, LauncherChoice};
use super::reader::Reader;
use super::{own, volumes};
use crate::blocking::blocking;
use crate::lab::Lab;
use crate::network::{SavedNetwork, State};
use crate::progress::ProgressTracker;
use crate::store::puts;

/// What the caller chooses.
#[derive(Clone, Copy)]
pub(crate) struct ImportOptions {
    /// Whether custom images, commands and files of settings are kept.
    pub(crate) keep_custom: bool,
    /// What is to run the daemons of Polar's zip, or `None` for what suits this machine.
    pub(crate) launcher: Option<LauncherKind>,
}

/// A network that has been added, stopped.
pub(crate) struct ImportedZip {
    pub(crate) network: Arc<SavedNetwork>,
    pub(crate) custom: Vec<Custom>,
    /// For Polar's zip: how its launcher was chosen, and what follows for its versions.
    pub(crate) choice: LauncherChoice,
    /// The parts of Polar's network that the lab has no place for.
    pub(crate) left_out: Vec<&'static str>,
}

/// What a zip says of its network.
enum Contents {
    Own(NetworkSpec, Records),
    Polar(polar::Contents),
}

/// Adds the network in the zip at `path`, which is only read.
pub(crate) async fn import(
    lab: Arc<Lab>,
    path: PathBuf,
    options: ImportOptions,
    progress: ProgressTracker,
) -> Result<ImportedZip, ToolError> {
    progress.add_steps(2);
    let (mut zip, contents) = blocking(move || open(&path)).await?;
    progress.advance(1, "Reading the zip")?;
    let (spec, records, choice, left_out) = match contents {
        Contents::Own(spec, _) if options.launcher.is_some_and(|it| it != spec.launcher) => {
            let cause = "it is in Hawser's own format, whose networks keep their launcher";
            return Err(zip.refusal(cause).hint("Leave `launcher` out."));
        }
        Contents::Own(spec, records) => {
            (spec, Some(records), LauncherChoice::default(), Vec::new())
        }
        Contents::Polar(polar::Contents { mut spec, data, left_out }) => {
            let choice = polar::choose_launcher(&lab.programs, &mut spec, &data, options).await;
            (spec, None, choice, left_out)
        }
    };
    let added = blocking(move || add(&lab, &mut zip, spec, records, options, &progress));
    let (network, custom) = added.await?;
    Ok(ImportedZip { network, custom, choice, left_out })
}

/// The text of `export.json` in Polar's zip. This blocks.
pub(crate) fn read_polar_manifest(path: &Path) -> Result<String, ToolError> {
    let mut zip = Reader::open(path)?;
    if !zip.enter_folder_of(polar::MANIFEST) {
        let cause = format!("it has no {}, and only Polar's zips are rebuilt", polar::MANIFEST);
        return Err(zip.refusal(cause).hint("Leave `rebuild` out."));
    }
    zip.read_text(polar::MANIFEST)
}

fn open(path: &Path) -> Result<(Reader, Contents), ToolError> {
    let mut zip = Reader::open(path)?;
    let contents = if zip.enter_folder_of(own::MANIFEST) {
        let (spec, records) = own::unpack(&mut zip)?;
        Contents::Own(spec, records)
    } else if zip.enter_folder_of(polar::MANIFEST) {
        Contents::Polar(polar::unpack(&mut zip)?)
    } else {
        let (own, polar) = (own::MANIFEST, polar::MANIFEST);
        return Err(
            zip.refusal(format!("it has no {own} or {polar}, so is not an exported network"))
        );
    };
    Ok((zip, contents))
}

/// Saves the network and unpacks its daemons' folders. Polar's zip has no `records`. This blocks.
fn add(
    lab: &Lab,
    zip: &mut Reader,
    mut spec: NetworkSpec,
    records: Option<Records>,
    ImportOptions { keep_custom, .. }: ImportOptions,
    progress: &ProgressTracker,
) -> Result<(Arc<SavedNetwork>, Vec<Custom>), ToolError> {
    let leaves_containers = records.is_none() && spec.launcher == LauncherKind::Process;
    let changes = match records {
        Some(records) => puts(records).collect(),
        None => State::new(spec.clone(), None).take_changes(),
    };
    spec.set_status(Status::Stopped);
    spec.is_exposed = false;
    spec.restoring_from = None;
    let mut custom = custom::collect(&mut spec, keep_custom).map_err(|cause| {
        zip.refusal(cause).hint("Import it without keepCustom, then use update_node_command.")
    })?;
    for key in spec.daemons().map(NodeSpec::key).collect::<Vec<_>>() {
        assign_ports(&mut spec, key)?;
    }
    let network = lab.add_with_files(Arc::new(spec.clone()), changes, |folder| {
        custom.extend(volumes::unpack(zip, folder, &spec, keep_custom)?);
        for node in spec.daemons().filter(|_| leaves_containers) {
            polar::forget_addresses(folder, node).map_err(|cause| {
                zip.refusal(format!("{} cannot run as a process: {cause}", node.name))
                    .hint("Import it with the launcher docker, or with rebuild.")
            })?;
        }
        progress.advance(1, "Unpacking its files")
    })?;
    Ok((network, custom))
}
