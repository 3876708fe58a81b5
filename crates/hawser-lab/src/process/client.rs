//! Finding the lab, starting it if need be, and passing calls to it.

use std::cmp::Ordering;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hawser_core::{About, Call, Effect, ErrorCode, JsonObject, Output, ToolError};
use serde::Serialize;

use super::protocol::{Connection, Greeting, PROTOCOL, Reply, Request, own_version};
use super::{Files, launch, platform};

/// How long the lab gets to greet. It does so from a thread that no network can keep busy.
const GREETING_TIMEOUT: Duration = Duration::from_secs(20);

/// Whether a lab is running, and which.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LabStatus {
    /// Whether one answers.
    pub running: bool,
    /// Whether it is finishing its calls, and takes no more.
    pub stopping: bool,
    /// Its process id.
    pub pid: Option<u32>,
    /// The version of Hawser that it runs.
    pub version: Option<String>,
    /// The loopback port on which it serves Polar's bridge.
    pub bridge_port: Option<u16>,
}

impl From<&Greeting> for LabStatus {
    fn from(greeting: &Greeting) -> Self {
        Self {
            running: true,
            stopping: greeting.is_stopping,
            pid: Some(greeting.pid),
            version: Some(greeting.version.to_string()),
            bridge_port: greeting.bridge_port,
        }
    }
}

/// Notices of change from a running lab. While it is held, the lab does not count as idle.
pub struct LabWatch(Connection);

impl LabWatch {
    /// True at once, and then whenever a network may have changed. False once the lab has gone.
    pub async fn changed(&mut self) -> bool {
        matches!(self.0.receive().await, Ok(Reply::Changed))
    }
}

/// The client of the lab of one home.
pub struct LabClient {
    files: Files,
    /// What starts a lab. Without one, the client uses only a lab that is running.
    program: Option<PathBuf>,
}

impl LabClient {
    /// Opens nothing. The lab is started, when it is needed, as `program lab host`.
    pub fn new(home: &Path, program: PathBuf) -> Self {
        Self { files: Files::of(home), program: Some(program) }
    }

    /// A client that starts and replaces no lab, so that polling does not undo `hawser lab stop`.
    /// Without a running lab, its calls fail with the detail `isStopped`.
    pub fn of_running_lab(home: &Path) -> Self {
        Self { files: Files::of(home), program: None }
    }

    /// Asks without starting anything.
    pub async fn status(&self) -> Result<LabStatus, ToolError> {
        Ok(self.greet().await?.map(|(_, greeting)| (&greeting).into()).unwrap_or_default())
    }

    /// Follows the lab, if one is running. This starts none.
    pub async fn watch(&self) -> Option<LabWatch> {
        let (mut connection, _) = self.greet().await.ok()??;
        connection.send(&Request::Watch).await.ok()?;
        Some(LabWatch(connection))
    }

    /// Starts the lab unless it is running, and keeps it from exiting when idle.
    pub async fn start(&self) -> Result<LabStatus, ToolError> {
        let (mut connection, greeting) = self.connect().await?;
        self.ask(&mut connection, &Request::Stay).await?;
        Ok((&greeting).into())
    }

    /// Starts the lab unless it is running, and has it serve Polar's bridge on a loopback `port`
    /// until it is stopped. 0 is any free port.
    pub async fn open_bridge(&self, port: u16) -> Result<LabStatus, ToolError> {
        self.ask(&mut self.connect().await?.0, &Request::Bridge(port)).await?;
        self.status().await
    }

    async fn ask(&self, connection: &mut Connection, request: &Request) -> Result<(), ToolError> {
        let outcome = exchange(connection, request, &Call::default()).await;
        outcome.map_err(|cause| self.unavailable("did not answer", &cause))?.map(drop)
    }

    /// Returns when the lab has finished its calls and exited, with the status it had before.
    pub async fn stop(&self) -> Result<LabStatus, ToolError> {
        if self.greet().await?.is_none() {
            return Ok(LabStatus::default());
        }
        let _launching = self.lock_launch().await?;
        let Some((connection, greeting)) = self.greet().await? else {
            return Ok(LabStatus::default());
        };
        self.shut_down(connection).await?;
        Ok((&greeting).into())
    }

    /// Has the lab run a tool. A read whose answer is lost is sent again, and a write never.
    pub(crate) async fn call(
        &self,
        about: About,
        arguments: JsonObject,
        call: Call,
    ) -> Result<Output, ToolError> {
        let grant = call.grant().clone();
        let request = Request::Call { tool: about.name.to_owned(), arguments, grant };
        let mut outcome = exchange(&mut self.connect().await?.0, &request, &call).await;
        if outcome.is_err() && about.effect == Effect::Read {
            outcome = exchange(&mut self.connect().await?.0, &request, &call).await;
        }
        outcome
            .map_err(|cause| match about.effect {
                Effect::Read => self.unavailable("stopped before it answered", &cause),
                _ => cut_off(about.name),
            })?
            .map(Output::Json)
    }

    /// A connection to a lab at least as new as this binary.
    async fn connect(&self) -> Result<(Connection, Greeting), ToolError> {
        let Some(program) = &self.program else {
            let running = self.greet().await?.filter(|(_, greeting)| !greeting.is_stopping);
            let stopped = || ToolError::new(ErrorCode::Unavailable, "The lab is not running.");
            let (connection, greeting) =
                running.ok_or_else(|| stopped().detail("isStopped", true))?;
            // A lab of another version is used if it can be.
            return must_be_replaced(&greeting).map(|_| (connection, greeting));
        };
        if let Some((connection, greeting)) = self.greet().await?
            && !must_be_replaced(&greeting)?
        {
            return Ok((connection, greeting));
        }
        let _launching = self.lock_launch().await?;
        let mut bridge_port = None;
        // Whoever held the lock before may have started one.
        if let Some((connection, greeting)) = self.greet().await? {
            if !must_be_replaced(&greeting)? {
                return Ok((connection, greeting));
            }
            bridge_port = greeting.bridge_port.filter(|_| !greeting.is_stopping);
            self.shut_down(connection).await?;
        }
        let launched = launch::launch(program, &self.files).await;
        launched.map_err(|cause| self.unavailable("could not be started", &cause))?;
        let gone = || self.unavailable("could not be started", &io::Error::other("it exited"));
        // The bridge's clients cannot start a lab, so an upgrade must not leave them without one.
        if let Some(port) = bridge_port {
            let (mut connection, _) = self.greet().await?.ok_or_else(gone)?;
            if let Err(error) = self.ask(&mut connection, &Request::Bridge(port)).await {
                tracing::warn!(%error, "the new lab did not take over the bridge");
            }
        }
        self.greet().await?.ok_or_else(gone)
    }

    /// `None` if no lab is listening.
    async fn greet(&self) -> Result<Option<(Connection, Greeting)>, ToolError> {
        let greeting = async {
            let address = std::fs::read_to_string(self.files.address())?;
            let mut connection = Connection::new(platform::connect(&address).await?);
            connection.receive().await.map(|greeting| (connection, greeting))
        };
        match tokio::time::timeout(GREETING_TIMEOUT, greeting).await {
            Ok(outcome) => Ok(outcome.ok()),
            Err(elapsed) => {
                Err(self.unavailable("is running but does not answer", &elapsed.into()))
            }
        }
    }

    async fn shut_down(&self, mut connection: Connection) -> Result<(), ToolError> {
        // If this fails the lab is already on its way out. Its lock tells when it has gone.
        connection.send(&Request::Stop).await.ok();
        let lock = self.files.lock_lab().await;
        lock.map(drop).map_err(|cause| self.unavailable("is still finishing a call", &cause))
    }

    async fn lock_launch(&self) -> Result<std::fs::File, ToolError> {
        self.files
            .lock_launch()
            .await
            .map_err(|cause| self.unavailable("cannot be reached", &cause))
    }

    fn unavailable(&self, what: &str, cause: &io::Error) -> ToolError {
        let home = self.files.home.display();
        ToolError::new(ErrorCode::Unavailable, format!("The lab in {home} {what}: {cause}."))
            .hint(format!("See {}, and try again.", self.files.log().display()))
    }
}

/// Whether this binary should replace the running lab. Only a newer one does, and an older one
/// uses it if it can. Any replaces one that is stopping.
fn must_be_replaced(lab: &Greeting) -> Result<bool, ToolError> {
    if lab.is_stopping {
        return Ok(true);
    }
    match (lab.protocol.cmp(&PROTOCOL), lab.version.cmp(&own_version())) {
        (Ordering::Greater, _) => Err(ToolError::invalid_state(format!(
            "The running lab is Hawser {}, too new for this one ({}) to talk to.",
            lab.version,
            own_version()
        ))
        .hint("Restart this client with the newer binary.")),
        (Ordering::Less, _) | (_, Ordering::Less) => Ok(true),
        _ => Ok(false),
    }
}

/// Sends a request and awaits its answer. The outer error is the connection's, and the inner one the tool's.
async fn exchange(
    connection: &mut Connection,
    request: &Request,
    call: &Call,
) -> io::Result<Result<JsonObject, ToolError>> {
    connection.send(request).await?;
    let mut has_cancelled = false;
    loop {
        tokio::select! {
            reply = connection.receive() => match reply? {
                Reply::Progress(progress) => call.report(progress),
                Reply::Changed => {}
                Reply::Done(outcome) => return Ok(outcome),
            },
            () = call.cancelled(), if !has_cancelled => {
                has_cancelled = true;
                // The answer may already be on its way, with the connection closed behind it.
                connection.send(&Request::Cancel).await.ok();
            }
        }
    }
}

/// The error for a write whose lab died before it answered.
fn cut_off(tool: &str) -> ToolError {
    let check = match tool {
        "pay_invoice" => {
            return unknown(tool, "Pay the same invoice again: it is never paid twice.");
        }
        "open_channel" | "close_channel" => "list_channels",
        "deposit_funds" => "get_wallet_balance",
        "send_bitcoin" => "get_bitcoin_wallet_info",
        "mine_blocks" => "get_blockchain_info",
        _ => "list_networks",
    };
    unknown(tool, &format!("See which with {check} before repeating the call."))
}

fn unknown(tool: &str, hint: &str) -> ToolError {
    let message = format!(
        "The lab died during {tool}, which either happened in full or not at all, unless its network has daemons."
    );
    ToolError::new(ErrorCode::OutcomeUnknown, message).hint(hint)
}
