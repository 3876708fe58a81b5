//! Polar's format: `export.json`, with the network and its chart, and `docker-compose.yml`, which
//! both programs make anew and neither reads.

mod chart;
mod export;
mod import;

pub(super) use self::export::pack;
pub(super) use self::import::unpack;

pub(super) const MANIFEST: &str = "export.json";
/// Polar's files have a status as a number.
const STOPPED: u8 = 3;
