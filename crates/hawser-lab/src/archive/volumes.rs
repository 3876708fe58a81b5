//! The daemons' folders, into a zip and out of it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use hawser_core::{ToolError, environment, suggest};

use super::custom::{Custom, Part};
use super::reader::Reader;
use super::writer::Writer;
use hawser_nodes::spec::{LauncherKind, NetworkSpec};

/// bitcoind reads settings from it, but also writes it afresh, so every volume has one.
const BITCOIND_SETTINGS: &str = "settings.json";

/// Takes only plain files and folders: a socket cannot be copied, and a link that a container
/// made could lead anywhere on this machine.
pub(super) fn pack(zip: &mut Writer, network: &Path, spec: &NetworkSpec) -> Result<(), ToolError> {
    let mut waiting: Vec<_> = spec.daemons().map(|it| (it.volume(), it.folder(network))).collect();
    while let Some((name, path)) = waiting.pop() {
        let failed = |cause| ToolError::file(&path, cause);
        let kind = match fs::symlink_metadata(&path) {
            // A daemon that has never run has no folder.
            Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
            found => found.map_err(failed)?,
        };
        if kind.is_file() {
            zip.add(&name, File::open(&path).map_err(failed)?)?;
        } else if kind.is_dir() {
            zip.add_folder(&name)?;
            for child in fs::read_dir(&path).map_err(failed)? {
                let child = child.map_err(failed)?;
                waiting.push((format!("{name}/{}", child.file_name().display()), child.path()));
            }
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
