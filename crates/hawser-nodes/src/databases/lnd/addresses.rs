//! The addresses at which an LND dials its peers. No flag keeps it from dialling them as it starts.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use hawser_core::files;

use super::CHANNEL_DATABASE;
use crate::databases::bolt::Reader;

/// The bucket of the peers with which it has channels.
const PEERS: &[u8] = b"nib";
/// In a peer's record, after its chain, its key and a time: how many addresses follow.
const ADDRESS_COUNT: Range<usize> = 45..49;

/// The bucket of the graph's nodes.
const NODES: &[u8] = b"graph-node";
/// The entry among them whose value is the node's own key.
const OWN_KEY: &[u8] = b"source";
/// In a node's record, after a time and its key: whether its announcement follows.
const HAS_ANNOUNCEMENT: Range<usize> = 41..43;

/// Has the stopped LND whose folder is `folder` forget where other nodes are. It keeps its
/// channels, and learns the others' new addresses from gossip.
pub fn forget_addresses(folder: &Path) -> io::Result<()> {
    let path = folder.join(CHANNEL_DATABASE);
    let mut file = match std::fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        read => read?,
    };
    let fields = fields_to_clear(&file);
    for field in fields.ok_or_else(|| io::Error::other("its channel.db is damaged"))? {
        file[field].fill(0);
    }
    files::replace(&path, &file)
}

/// The places in the file that say that addresses follow. LND stops reading a record at a zero
/// there, so no record has to move. An announcement goes as a whole, since it is signed.
fn fields_to_clear(file: &[u8]) -> Option<Vec<Range<usize>>> {
    let database = Reader::open(file)?;
    let peers = database.entries(&[PEERS])?;
    let nodes = database.entries(&[NODES])?;
    let own_key = nodes.iter().find(|it| it.key == OWN_KEY).map(|it| &file[it.value.clone()]);
    let others = nodes.iter().filter(|it| it.key != OWN_KEY && Some(it.key) != own_key);
    let records = (peers.iter().map(|peer| (peer, ADDRESS_COUNT)))
        .chain(others.map(|node| (node, HAS_ANNOUNCEMENT)));
    let locate = records.filter(|(entry, _)| !entry.is_bucket).map(|(entry, field)| {
        let start = entry.value.start;
        (field.end <= entry.value.len()).then(|| start + field.start..start + field.end)
    });
    locate.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::databases::bolt::Bucket;

    fn database(peer: &[u8], other_node: &[u8]) -> Vec<u8> {
        let nodes = Bucket::default()
            .value([2; 33], [1; 90])
            .value([3; 33], other_node)
            .value(OWN_KEY, [2; 33])
            .empty_buckets(&["alias"]);
        let peers = Bucket::default().value([3; 33], peer);
        Bucket::default().bucket(PEERS, peers).bucket(NODES, nodes).to_file()
    }

    #[test]
    fn only_the_addresses_of_other_nodes_are_forgotten() {
        let folder = tempfile::tempdir().unwrap();
        forget_addresses(folder.path()).unwrap();
        let path = folder.path().join("data/graph/regtest/channel.db");
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();

        std::fs::write(&path, database(&[1; 56], &[1; 90])).unwrap();
        forget_addresses(folder.path()).unwrap();
        let peer = [&[1; 45][..], &[0; 4], &[1; 7]].concat();
        let node = [&[1; 41][..], &[0; 2], &[1; 47]].concat();
        assert!(std::fs::read(&path).unwrap() == database(&peer, &node));

        std::fs::write(&path, database(&[1; 48], &[1; 90])).unwrap();
        let error = forget_addresses(folder.path()).unwrap_err();
        assert_eq!(error.to_string(), "its channel.db is damaged");
    }
}
