//! Polar's format: `export.json`, with the network and its chart, and `docker-compose.yml`, which
//! both programs make anew and neither reads.

mod addresses;
mod chart;
mod export;
mod import;
mod launcher;
mod versions;

pub(super) use self::addresses::forget_addresses;
pub(super) use self::export::{export_warning, files_left_out, pack};
pub(super) use self::import::{Contents, unpack};
pub(crate) use self::launcher::LauncherChoice;
pub(super) use self::launcher::choose_launcher;
pub(crate) use self::versions::VersionNote;

pub(super) const MANIFEST: &str = "export.json";
/// Polar's files have a status as a number.
const STOPPED: u8 = 3;
/// Polar puts a command into its Compose file as it is, so it stores a `$` as Compose needs it.
const ESCAPED_DOLLAR: &str = "$$";
