//! A network as a zip, in Hawser's own format or, if it runs in Docker, in Polar's. Both carry
//! their daemons' folders under `volumes/`.

mod custom;
mod import;
mod own;
mod polar;
mod reader;
mod volumes;
mod writer;

use std::path::Path;

use hawser_core::ToolError;
use hawser_nodes::spec::LauncherKind;
use hawser_regtest::Records;

pub(crate) use self::custom::Custom;
pub(crate) use self::import::{ImportOptions, ImportedZip, import, read_polar_manifest};
pub(crate) use self::polar::{LauncherChoice, VersionNote};
use crate::network::SavedNetwork;

/// Writes a stopped network, whose committed state is `records`. Gives what Polar will lack of it.
pub(crate) fn export(
    network: &SavedNetwork,
    records: &Records,
    path: &Path,
    overwrite: bool,
) -> Result<Option<String>, ToolError> {
    let spec = network.spec()?;
    let folder = &network.folder;
    match spec.launcher {
        LauncherKind::Process => writer::write(folder, path, overwrite, |zip| {
            own::pack(zip, &spec, records)?;
            volumes::pack(zip, folder, &spec, &[])
        })
        .map(|()| None),
        LauncherKind::Docker => writer::write(folder, path, overwrite, |zip| {
            polar::pack(zip, network.id, &spec)?;
            volumes::pack(zip, folder, &spec, &polar::files_left_out(folder, &spec))
        })
        .map(|()| polar::export_warning(&spec)),
    }
}
