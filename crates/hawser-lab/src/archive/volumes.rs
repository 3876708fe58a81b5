//! The daemons' folders, into a zip and out of it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use hawser_core::{ToolError, environment, suggest};

use super::custom::{Custom, Part};
use super::reader::Reader;
use super::writer::Writer;
use crate::errors::file_error;
use crate::network::volumes;
use hawser_nodes::spec::{LauncherKind, NetworkSpec};

/// bitcoind reads settings from it, but also writes it afresh, so every volume has one.
pub(super) const BITCOIND_SETTINGS: &str = "settings.json";

/// Adds the folders of the spec's daemons, but for the files that are `left_out`.
pub(super) fn pack(
    zip: &mut Writer,
    network: &Path,
    spec: &NetworkSpec,
    left_out: &[PathBuf],
) -> Result<(), ToolError> {
    let entries = volumes::entries(network, spec)?;
    for entry in entries.into_iter().filter(|entry| !left_out.contains(&entry.path)) {
        if entry.is_folder {
            zip.add_folder(&entry.name)?;
        } else {
            let file = File::open(&entry.path);
            zip.add(&entry.name, file.map_err(|cause| file_error(&entry.path, cause))?)?;
        }
    }
    Ok(())
}

/// Writes what lies in the folders of the spec's daemons, private and not executable, and
/// nothing else. Lists the files of settings, which can do whatever a command can.
pub(super) fn unpack(
    zip: &mut Reader,
    network: &Path,
    spec: &NetworkSpec,
    keep_custom: bool,
) -> Result<Vec<Custom>, ToolError> {
    // No rule checks them, so only a container may be given them.
    let keeps_settings = keep_custom && spec.launcher == LauncherKind::Docker;
    let (entries, mut custom) = (zip.entries.clone(), Vec::new());
    for node in spec.daemons() {
        let (prefix, folder) = (node.volume() + "/", node.folder(network));
        for entry in &entries {
            let Some(name) = entry.name.strip_prefix(&prefix) else { continue };
            let path = name.split('/').fold(folder.clone(), |path, part| path.join(part));
            if entry.is_folder {
                environment::create_private_folder(&path)
                    .map_err(|cause| zip.cannot_unpack(entry, &cause))?;
                continue;
            }
            // As the least exacting file system would read it.
            let file = name.rsplit('/').next().unwrap_or(name).trim_end_matches(['.', ' ']);
            let file = file.to_uppercase().to_lowercase();
            let is_settings = file == "config" || file.ends_with(".conf");
            if is_settings {
                custom.push(Custom::new(node, Part::File(suggest::excerpt(name)), keeps_settings));
            }
            if keeps_settings || !(is_settings || file == BITCOIND_SETTINGS) {
                let mut file = create(&path).map_err(|cause| zip.cannot_unpack(entry, &cause))?;
                zip.copy(entry, &mut file)?;
            }
        }
    }
    Ok(custom)
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), environment::create_private_folder)?;
    environment::private_file().create_new(true).open(path)
}
