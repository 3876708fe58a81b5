//! The market's files, and the migration from format 1.
//!
//! `market.json` states the format. In format 1 it holds the whole market, and in format 2 the
//! market is in `market.sqlite`. It is written last, so a migration that is cut short starts again.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use hawser_core::environment::{create_private_folder, private_file, sync_folder};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Access;
use super::error::{MarketError, Result, damaged};
use super::market::{Event, Market, State, StoredReply};
use super::options::Options;
use super::requests::{Rfq, Thread};
use super::store::Store;
use super::swap::Swap;

const FORMAT: u64 = 2;
const HEADER: &str = "market.json";
const DATABASE: &str = "market.sqlite";
/// Where the migration keeps the file that it has read.
const BACKUP: &str = "market.format-1.json";

#[derive(Deserialize)]
struct Header {
    format: u64,
    #[serde(default)]
    content: Value,
}

/// The market as format 1 has it. Its rows lack only fields that have defaults.
#[derive(Default, Deserialize)]
struct FirstFormat {
    #[serde(flatten)]
    state: State,
    rfqs: Vec<Rfq>,
    threads: Vec<Thread>,
    swaps: Vec<Swap>,
    events: Vec<Event>,
    replies: BTreeMap<String, (Timestamp, u16, Value)>,
}

pub(super) fn exists(folder: &Path) -> bool {
    folder.join(HEADER).exists()
}

/// Runs `work` on the market in `folder` while no other process does. All that it changes is on
/// the disk when this returns, or else none of it is. With [`Access::Look`] none of it is.
pub(super) fn update<T>(
    folder: &Path,
    options: &Options,
    access: Access,
    real_time: Timestamp,
    work: impl FnOnce(&mut Market) -> Result<T>,
) -> Result<T> {
    if access == Access::Look && !exists(folder) {
        return Err(MarketError::Storage("it has been removed".to_owned()));
    }
    let _lock = lock(folder, "lock")?;
    bring_up_to_date(folder, real_time)?;
    let store = begin(folder)?;
    let state = store.state()?.ok_or_else(damaged)?;
    let mut market = Market::new(store, state.clone(), options.clone());
    market.set_time(real_time);
    let outcome = work(&mut market)?;
    if market.state != state {
        market.store.save_state(&market.state)?;
    }
    market.store.run(if access == Access::Trade { "COMMIT" } else { "ROLLBACK" })?;
    Ok(outcome)
}

/// Takes the lock of this name, which is held until the file is dropped.
pub(super) fn lock(folder: &Path, name: &str) -> Result<fs::File> {
    create_private_folder(folder)?;
    let file = private_file().create(true).open(folder.join(name))?;
    file.lock()?;
    Ok(file)
}

/// Opens the database, which must exist, and starts a transaction.
fn begin(folder: &Path) -> Result<Store> {
    let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
    let store = Store::new(Connection::open_with_flags(folder.join(DATABASE), flags)?);
    store.run("BEGIN")?;
    Ok(store)
}

fn bring_up_to_date(folder: &Path, real_time: Timestamp) -> Result<()> {
    let bytes = match fs::read(folder.join(HEADER)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            return create(folder, FirstFormat::default(), real_time);
        }
        bytes => bytes?,
    };
    let header: Header = serde_json::from_slice(&bytes)?;
    match header.format {
        FORMAT if header.content["database"] == DATABASE => Ok(()),
        1 => {
            let market = serde_json::from_value(header.content)?;
            hawser_core::files::replace(&folder.join(BACKUP), &bytes)?;
            create(folder, market, real_time)
        }
        newer if newer > FORMAT => {
            Err(MarketError::Storage(format!("it has format {newer}, from a newer Hawser")))
        }
        _ => Err(damaged()),
    }
}

/// Writes a new database that holds `old`, and then the header.
fn create(folder: &Path, old: FirstFormat, real_time: Timestamp) -> Result<()> {
    // SQLite discards the journal of an empty database, so one that a crash left does no harm.
    private_file().create(true).open(folder.join(DATABASE))?.set_len(0)?;
    let store = begin(folder)?;
    store.create_tables()?;
    let mut market = Market::new(store, old.state, Options::default());
    market.set_time(real_time);
    let now = market.now;
    for rfq in &old.rfqs {
        market.store.save_rfq(rfq, now)?;
    }
    for thread in &old.threads {
        market.store.save_thread(thread, now)?;
    }
    for mut swap in old.swaps {
        market.upgrade_swap(&mut swap)?;
        market.store.save_swap(&swap, now)?;
    }
    for event in &old.events {
        market.store.add_event(event)?;
    }
    for (key, (at, status, body)) in old.replies {
        market.store.save_reply(&key, at, &StoredReply { status, body })?;
    }
    market.store.save_state(&market.state)?;
    market.store.run("COMMIT")?;
    let header = json!({"format": FORMAT, "content": {"database": DATABASE}});
    hawser_core::files::replace(&folder.join(HEADER), header.to_string().as_bytes())?;
    // The folders above, up to Hawser's home, may be as new as the file.
    Ok(folder.ancestors().skip(1).take(3).try_for_each(sync_folder)?)
}
