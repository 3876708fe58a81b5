//! The store on PostgreSQL, for servers on several hosts.
//!
//! Transactions run one at a time under one advisory lock, as SQLite's do under its write lock.
//! Each connection holds another lock for as long as it lasts, by which the others know that it is
//! alive.

mod address;
mod schema;
mod session;
mod statements;

use parking_lot::Mutex;

use self::address::Address;
use self::session::Session;
use super::{Durability, Store, Work};
use crate::ToolError;
use crate::http::HttpSettings;

pub(super) struct Postgres {
    address: Address,
    idle: Mutex<Option<Session>>,
}

impl Postgres {
    /// The store at `url`. This opens nothing. An error is the URL's problem, worded to follow the
    /// name of its variable.
    pub(super) fn new(url: &str, tls: &HttpSettings) -> Result<Self, String> {
        Ok(Self { address: Address::parse(url, tls)?, idle: Mutex::new(None) })
    }
}

impl Store for Postgres {
    fn transact(&self, durability: Durability, work: Work<'_>) -> Result<(), ToolError> {
        let mut idle = self.idle.lock();
        // The session goes back only after a clean end. Otherwise it closes, which rolls back.
        let mut session = match idle.take().filter(|session| session.begin(durability).is_ok()) {
            Some(session) => session,
            None => {
                let session = Session::open(&self.address)?;
                session.begin(durability)?;
                session
            }
        };
        let outcome = work(&mut session).and_then(|()| session.commit());
        if outcome.is_ok() || session.roll_back().is_ok() {
            *idle = Some(session);
        }
        outcome
    }

    fn spans_hosts(&self) -> bool {
        true
    }
}
