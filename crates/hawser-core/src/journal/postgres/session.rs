//! One connection, used from threads that may block.

use std::error::Error;
use std::fmt::Display;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{Client, NoTls, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Address, Durability, schema};
use crate::http::Http;
use crate::{ErrorCode, ToolError, random};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a statement may take. It is longer than a frozen server can keep the others waiting:
/// see [`SETTINGS`].
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(25);

/// The settings of each session. The database drops a server that freezes in a transaction after 15
/// seconds, and one whose host has gone after about 25. A write's record is flushed whatever the
/// database's default.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '15s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = '25s';
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off'";

/// Starts a transaction and takes the journal's advisory lock, whose two keys never clash with a
/// session's single one. Under a stricter isolation level, reads would see the time before the wait
/// for the lock.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1751218035, 25970)";

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Session {
    /// The key of its advisory lock. A new connection has a new name, so that the calls which an
    /// outage cut off do not look under way for ever.
    pub(super) name: String,
    client: Client,
    driver: Driver,
}

impl Session {
    pub(super) fn open(address: &Address) -> Result<Self, ToolError> {
        let driver = Driver::start().map_err(fault)?;
        let client = driver.wait(CONNECT_TIMEOUT, connect(address))?;
        let key = i64::from_str_radix(&random::hex::<7>()?, 16).map_err(fault)?;
        let mut session = Self { name: key.to_string(), client, driver };
        session.run(&format!("{SETTINGS}; SELECT pg_advisory_lock({key})"))?;
        schema::prepare(&mut session)?;
        Ok(session)
    }

    /// Starts a transaction on tables of a known format, once every other has ended.
    pub(super) fn begin(&self, durability: Durability) -> Result<(), ToolError> {
        self.lock(durability).and_then(|()| schema::check(self))
    }

    pub(super) fn lock(&self, durability: Durability) -> Result<(), ToolError> {
        match durability {
            Durability::Crash => self.run(&format!("{BEGIN}; SET LOCAL synchronous_commit = off")),
            Durability::PowerCut => self.run(BEGIN),
        }
    }

    /// Commits. The SELECT fails after a failed statement, where a bare COMMIT would roll back and
    /// report success.
    pub(super) fn commit(&self) -> Result<(), ToolError> {
        self.run("SELECT; COMMIT")
    }

    pub(super) fn roll_back(&self) -> Result<(), ToolError> {
        self.run("ROLLBACK")
    }

    pub(super) fn run(&self, sql: &str) -> Result<(), ToolError> {
        self.wait(self.client.batch_execute(sql))
    }

    pub(super) fn query(&self, sql: &str, values: &[Parameter]) -> Result<Vec<Row>, ToolError> {
        self.wait(self.client.query_typed(sql, values))
    }

    /// The answer of a query that gives one row of one column.
    pub(super) fn value<T: FromSqlOwned>(
        &self,
        sql: &str,
        values: &[Parameter],
    ) -> Result<T, ToolError> {
        self.wait(self.client.query_typed_one(sql, values))?.try_get(0).map_err(fault)
    }

    fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, ToolError> {
        self.driver.wait(STATEMENT_TIMEOUT, async { request.await.map_err(to_tool_error) })
    }
}

async fn connect(address: &Address) -> Result<Client, ToolError> {
    if address.config.get_ssl_mode() == SslMode::Disable {
        let (client, connection) = address.config.connect(NoTls).await.map_err(to_tool_error)?;
        tokio::spawn(connection);
        return Ok(client);
    }
    let tls = Http::new(address.tls.clone()).tls().await.map_err(fault)?;
    let tls = MakeRustlsConnect::new(rustls::ClientConfig::clone(&tls));
    let (client, connection) = address.config.connect(tls).await.map_err(to_tool_error)?;
    tokio::spawn(connection);
    Ok(client)
}

/// A thread for the connection's I/O, so that it depends on no caller's runtime. Dropping this
/// ends the thread, and the connection with it.
struct Driver {
    runtime: Handle,
    _running: oneshot::Sender<()>,
}

impl Driver {
    fn start() -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (running, dropped) = oneshot::channel();
        let driver = Self { runtime: runtime.handle().clone(), _running: running };
        let thread = std::thread::Builder::new().name("postgres".to_owned());
        thread.spawn(move || runtime.block_on(dropped))?;
        Ok(driver)
    }

    fn wait<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let outcome = self.runtime.block_on(async { tokio::time::timeout(limit, work).await });
        outcome.map_err(|_| unavailable(format_args!("no answer came within {limit:?}")))?
    }
}

pub(super) fn fault(cause: impl Display) -> ToolError {
    ToolError::internal(format!("The journal on PostgreSQL cannot be used: {cause}."))
        .hint("Check HAWSER_DATABASE_URL, and what its user may do in the database.")
}

fn unavailable(cause: impl Display) -> ToolError {
    let message = format!("The journal on PostgreSQL cannot be reached: {cause}.");
    ToolError::new(ErrorCode::Unavailable, message)
        .hint("Try again shortly. If it lasts, check the database and HAWSER_DATABASE_URL.")
}

/// The error to report. The database's detail is left out, since it can quote a row.
fn to_tool_error(error: tokio_postgres::Error) -> ToolError {
    // Connection, read-only standby, rollback, resources, locks, and shutdown.
    const TEMPORARY: [&str; 6] = ["08", "25", "40", "53", "55", "57"];
    match (error.as_db_error(), error.source()) {
        (Some(db_error), _)
            if TEMPORARY.iter().any(|class| db_error.code().code().starts_with(class)) =>
        {
            unavailable(db_error.message())
        }
        (Some(db_error), _) => fault(db_error.message()),
        (None, Some(cause)) => unavailable(format_args!("{error} ({cause})")),
        (None, None) => unavailable(error),
    }
}
