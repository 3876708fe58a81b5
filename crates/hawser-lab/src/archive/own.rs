//! Hawser's own format: `hawser.json`, which gives the version, and `records.bin`, each record's
//! key and value behind their lengths as 32-bit little-endian numbers.

use std::sync::Arc;

use hawser_core::ToolError;
use hawser_regtest::Records;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reader::Reader;
use super::writer::Writer;
use crate::network::State;
use crate::store::Unreadable;
use hawser_nodes::limits::UNPACKED_SIZE;
use hawser_nodes::spec::NetworkSpec;

pub(super) const MANIFEST: &str = "hawser.json";
const RECORDS: &str = "records.bin";
const WITHOUT_DAEMONS: u32 = 1;
/// Adds `volumes/`, which a reader of the first format would lose.
const WITH_DAEMONS: u32 = 2;
/// Adds bitcoind and Eclair as processes.
const WITH_ALL_DAEMONS: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
}

pub(super) fn pack(
    zip: &mut Writer,
    spec: &NetworkSpec,
    records: &Records,
) -> Result<(), ToolError> {
    let version = match spec.needs_drivers() {
        false => WITHOUT_DAEMONS,
        true if spec.format() == 1 => WITH_DAEMONS,
        true => WITH_ALL_DAEMONS,
    };
    zip.add(MANIFEST, json!(Manifest { version }).to_string().as_bytes())?;
    let mut bytes = Vec::new();
    for field in records.iter().flat_map(|(key, value)| [key.as_bytes(), value]) {
        // Which also keeps a length within 32 bits.
        UNPACKED_SIZE.check(bytes.len() + field.len())?;
        bytes.extend((field.len() as u32).to_le_bytes());
        bytes.extend(field);
    }
    zip.add(RECORDS, bytes.as_slice())
}

/// The records, once their chain and nodes have been found valid, and their spec without ports.
pub(super) fn unpack(zip: &mut Reader) -> Result<(NetworkSpec, Records), ToolError> {
    let newer = |zip: &Reader, format| {
        zip.refusal(format!("it has format {format}, from a newer Hawser")).hint("Upgrade Hawser.")
    };
    let Manifest { version } = zip.read_json(MANIFEST)?;
    if version > WITH_ALL_DAEMONS {
        return Err(newer(zip, version));
    }
    let records = parse(&zip.read(RECORDS)?);
    let records = records.ok_or_else(|| zip.refusal(format!("its {RECORDS} is not valid")))?;
    let state = State::restore(&records).map_err(|problem| match problem {
        Unreadable::Damaged(cause) | Unreadable::Unavailable(cause) => zip.refusal(cause),
        Unreadable::Newer(format) => newer(zip, format),
    });
    let mut spec = Arc::unwrap_or_clone(state?.spec);
    spec.take_ports_from(None);
    Ok((spec, records))
}

fn parse(mut bytes: &[u8]) -> Option<Records> {
    fn field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (length, rest) = bytes.split_first_chunk()?;
        let field;
        (field, *bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(field)
    }
    let mut records = Records::new();
    while !bytes.is_empty() {
        let key = str::from_utf8(field(&mut bytes)?).ok()?.to_owned();
        if records.insert(key, field(&mut bytes)?.to_vec()).is_some() {
            return None;
        }
    }
    Some(records)
}
