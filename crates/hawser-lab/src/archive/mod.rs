//! A network as a zip, in Hawser's own format or, if it runs in Docker, in Polar's. Both carry
//! their daemons' folders under `volumes/`.

mod custom;
mod own;
mod polar;
mod reader;
mod volumes;
mod writer;

use std::path::Path;
use std::sync::Arc;

use hawser_core::ToolError;
use hawser_regtest::Records;

pub(crate) use self::custom::Custom;
use self::reader::Reader;
use crate::lab::Lab;
use crate::network::{SavedNetwork, State};
use crate::progress::ProgressTracker;
use crate::store::puts;
use hawser_nodes::launcher::assign_ports;
use hawser_nodes::spec::{LauncherKind, NodeSpec, Status};

/// Writes a stopped network, whose committed state is `records`.
pub(crate) fn export(
    network: &SavedNetwork,
    records: &Records,
    path: &Path,
    overwrite: bool,
) -> Result<(), ToolError> {
    let spec = network.spec()?;
    writer::write(&network.folder, path, overwrite, |zip| {
        match spec.launcher {
            LauncherKind::Process => own::pack(zip, &spec, records)?,
            LauncherKind::Docker => polar::pack(zip, network.id, &spec)?,
        }
        volumes::pack(zip, &network.folder, &spec)
    })
}

/// Adds the network in a zip of either format, stopped, and lists what it had that is custom.
/// This blocks.
pub(crate) fn import(
    lab: &Lab,
    path: &Path,
    keep_custom: bool,
    progress: &ProgressTracker,
) -> Result<(Arc<SavedNetwork>, Vec<Custom>), ToolError> {
    progress.add_steps(2);
    let mut zip = Reader::open(path)?;
    let (mut spec, records) = if zip.enter_folder_of(own::MANIFEST) {
        let (spec, records) = own::unpack(&mut zip)?;
        (spec, puts(records).collect())
    } else if zip.enter_folder_of(polar::MANIFEST) {
        let spec = polar::unpack(&mut zip)?;
        (spec.clone(), State::new(spec, None).take_changes())
    } else {
        let (own, polar) = (own::MANIFEST, polar::MANIFEST);
        return Err(
            zip.refusal(format!("it has no {own} or {polar}, so is not an exported network"))
        );
    };
    progress.advance(1, "Reading the zip")?;
    spec.set_status(Status::Stopped);
    spec.is_exposed = false;
    spec.restoring_from = None;
    let mut custom = custom::collect(&mut spec, keep_custom).map_err(|cause| {
        zip.refusal(cause).hint("Import it without keepCustom, then use update_node_command.")
    })?;
    for key in spec.daemons().map(NodeSpec::key).collect::<Vec<_>>() {
        assign_ports(&mut spec, key)?;
    }
    let network = lab.add_with_files(Arc::new(spec.clone()), records, |folder| {
        custom.extend(volumes::unpack(&mut zip, folder, &spec, keep_custom)?);
        progress.advance(1, "Unpacking its files")
    })?;
    Ok((network, custom))
}
