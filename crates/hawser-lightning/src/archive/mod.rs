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
use crate::Lab;
use crate::daemons::assign_ports;
use crate::lab::{Pace, SavedNetwork, State};
use crate::model::{LauncherKind, Node, Status};
use crate::store::puts;

/// Writes a stopped network, whose committed state is `records`.
pub(crate) fn export(
    network: &SavedNetwork,
    records: &Records,
    path: &Path,
    overwrite: bool,
) -> Result<(), ToolError> {
    let layout = network.layout()?;
    writer::write(path, overwrite, |zip| {
        match layout.launcher {
            LauncherKind::Process => own::pack(zip, &layout, records)?,
            LauncherKind::Docker => polar::pack(zip, network.id, &layout)?,
        }
        volumes::pack(zip, &network.folder, &layout)
    })
}

/// Adds the network in a zip of either format, stopped, and lists what it had that is custom.
/// This blocks.
pub(crate) fn import(
    lab: &Lab,
    path: &Path,
    keep_custom: bool,
    pace: &mut Pace,
) -> Result<(Arc<SavedNetwork>, Vec<Custom>), ToolError> {
    pace.expect(2);
    let mut zip = Reader::open(path)?;
    let (mut layout, records) = if zip.enter_folder_of(own::MANIFEST) {
        let (layout, records) = own::unpack(&mut zip)?;
        (layout, puts(records).collect())
    } else if zip.enter_folder_of(polar::MANIFEST) {
        let layout = polar::unpack(&mut zip)?;
        (layout.clone(), State::new(layout).take_changes())
    } else {
        let (own, polar) = (own::MANIFEST, polar::MANIFEST);
        return Err(
            zip.refusal(format!("it has no {own} or {polar}, so is not an exported network"))
        );
    };
    pace.advance(1, "Reading the zip")?;
    layout.set_status(Status::Stopped);
    layout.is_exposed = false;
    let mut custom = custom::vet(&mut layout, keep_custom).map_err(|cause| {
        zip.refusal(cause).hint("Import it without keepCustom, then use update_node_command.")
    })?;
    for key in layout.daemons().map(Node::key).collect::<Vec<_>>() {
        assign_ports(&mut layout, key)?;
    }
    let network = lab.add_with_files(layout.clone(), records, |folder| {
        custom.extend(volumes::unpack(&mut zip, folder, &layout, keep_custom)?);
        pace.advance(1, "Unpacking its files")
    })?;
    Ok((network, custom))
}
