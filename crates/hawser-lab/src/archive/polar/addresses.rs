//! Making a daemon that ran in a container forget where its peers were.
//!
//! It has saved their addresses on Docker's network, and would dial them from this machine. They
//! may now be anyone's, even those of the original nodes, which would take the copy for a node
//! that has lost its state and close their channels by force. The lab connects the daemons anew.

use std::io::{self, ErrorKind};
use std::path::Path;

use hawser_nodes::databases::lnd;
use hawser_nodes::spec::{Implementation, NodeSpec};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

/// Changes the files of `node` in the folder of its `network`.
pub(in crate::archive) fn forget_addresses(network: &Path, node: &NodeSpec) -> io::Result<()> {
    let folder = node.folder(network);
    match node.implementation {
        Implementation::Lnd => lnd::forget_addresses(&folder),
        Implementation::Litd => lnd::forget_addresses(&folder.join("lnd")),
        Implementation::Eclair => {
            edit(&folder.join("regtest/eclair.sqlite"), |it| delete_rows(it, "peers"))?;
            edit(&folder.join("regtest/network.sqlite"), |it| delete_rows(it, "nodes"))
        }
        Implementation::CoreLightning => {
            let folder = folder.join("lightningd/regtest");
            edit(&folder.join("lightningd.sqlite3"), forget_core_lightnings_peers)?;
            // It has the nodes' announcements, and is filled again from gossip.
            match std::fs::remove_file(folder.join("gossip_store")) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed,
            }
        }
        // A bitcoind that is a process dials only the peers that the lab gives it.
        _ => Ok(()),
    }
}

/// Runs `change` on the SQLite database at `path`, if there is one.
fn edit(path: &Path, change: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> io::Result<()> {
    if !path.exists() {
        return Ok(());
    }
    let edited = Connection::open(path).and_then(|database| {
        // The file came in a zip, so nothing in it is run.
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
        change(&database)
    });
    let name = path.file_name().unwrap_or_default().display();
    edited.map_err(|cause| io::Error::other(format!("its {name} is damaged ({cause})")))
}

fn delete_rows(database: &Connection, table: &str) -> rusqlite::Result<()> {
    database.execute_batch(&format!("DELETE FROM {table}"))
}

/// A peer's row must have an address, so it gets the one that Core Lightning itself puts in place
/// of an address that it cannot use.
fn forget_core_lightnings_peers(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch("UPDATE peers SET address = '127.0.0.1:1'")?;
    if database.column_exists(None, "peers", "last_known_address")? {
        database.execute_batch("UPDATE peers SET last_known_address = NULL")?;
    }
    Ok(())
}
