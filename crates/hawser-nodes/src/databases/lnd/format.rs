//! The version of the format of LND's `channel.db`.

use crate::databases::bolt::Reader;

/// The path of `channel.db` in an LND's folder, with `/` on any system.
pub const CHANNEL_DATABASE: &str = "data/graph/regtest/channel.db";

/// The number of the last migration that was applied to this `channel.db`, unless it is damaged.
pub fn channel_database_format(file: &[u8]) -> Option<u32> {
    let entries = Reader::open(file)?.entries(&[b"metadata"])?;
    let entry = entries.into_iter().find(|entry| entry.key == b"dbp")?;
    Some(u32::from_be_bytes(file[entry.value].try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::databases::bolt::Bucket;

    #[test]
    fn the_format_is_read_from_the_metadata() {
        let metadata = Bucket::default().value("dbp", [0, 0, 0, 22]);
        let file = Bucket::default().bucket("metadata", metadata).to_file();
        assert_eq!(channel_database_format(&file), Some(22));
        assert_eq!(channel_database_format(&Bucket::default().to_file()), None);
    }
}
