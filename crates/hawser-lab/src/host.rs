//! The lab process: it holds a home's networks, and serves the calls of its clients.

use std::convert::Infallible;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hawser_core::{
    Call, CallError, Catalogue, Effect, ErrorCode, Grant, JsonObject, Naming, Selection, ToolError,
};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use crate::bridge::Bridge;
use crate::errors::file_error;
use crate::lab::Changes;
use crate::process::platform::{self, Listener};
use crate::process::protocol::{Connection, Greeting, PROTOCOL, Reply, Request, own_version};
use crate::process::{Files, LOCK_TIMEOUT};
use crate::{Backend, Lab, Programs, service};

/// How often the lab checks whether it is idle.
const IDLE_CHECK_PERIOD: Duration = Duration::from_secs(1);

struct Server {
    changes: Changes,
    catalogue: Arc<Catalogue>,
    bridge: Mutex<Option<Bridge>>,
    stopping: CancellationToken,
    must_stay: AtomicBool,
}

/// Runs the lab of `home` until it is stopped, `signal` resolves or it has been idle for
/// `idle_limit`. Prints one line on stdout when it is listening.
pub async fn host(
    home: &Path,
    idle_limit: Option<Duration>,
    programs: Programs,
    signal: impl Future<Output = ()>,
) -> Result<(), ToolError> {
    platform::become_detached();
    let files = Files::of(home);
    let failed = |cause| file_error(&files.folder, cause);
    let _lock = files.lock_lab().await.map_err(failed)?;
    let lab = Lab::with_programs(home, programs)?;
    let tools = vec![service(Backend::Here(lab.clone()))];
    let server = Arc::new(Server {
        changes: Changes::of(lab.clone()),
        catalogue: Catalogue::new(tools, Naming::Bare, &Selection::default())?.into(),
        bridge: Mutex::new(None),
        stopping: CancellationToken::new(),
        must_stay: false.into(),
    });
    let mut listener = Listener::bind(&files.folder).map_err(failed)?;
    std::fs::write(files.address(), &listener.address).map_err(failed)?;
    // The client that started us may have gone. Others can still use the lab.
    writeln!(io::stdout(), "ready").ok();
    tracing::info!(pid = std::process::id(), "the lab is listening");

    let mut connections = JoinSet::new();
    let mut idle_checks = tokio::time::interval(IDLE_CHECK_PERIOD);
    idle_checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut signal, mut last_used) = (std::pin::pin!(signal), Instant::now());
    loop {
        tokio::select! {
            () = &mut signal => break,
            () = server.stopping.cancelled() => break,
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(connections.spawn(server.clone().serve_connection(Connection::new(stream)))),
                // Out of descriptors, most likely, until a call ends.
                Err(_) => drop(connections.join_next().await),
            },
            Some(served) = connections.join_next() => if matches!(served, Ok(Ok(()))) {
                last_used = Instant::now();
            },
            _ = idle_checks.tick() => {
                let is_wanted = !connections.is_empty()
                    || server.must_stay.load(Ordering::Relaxed)
                    || server.bridge_port().await.is_some()
                    || lab.has_work_between_calls()
                    || idle_limit.is_none_or(|limit| last_used.elapsed() < limit);
                // With its home deleted no client can find it, and another lab may move in.
                if !is_wanted || !listener.is_reachable() || !files.address().exists() {
                    break;
                }
            }
        }
    }
    lab.forbid_starts();
    server.stopping.cancel();
    let finishing = async {
        while connections.join_next().await.is_some() {}
        let bridge = server.bridge.lock().await.take();
        if let Some(bridge) = bridge {
            bridge.close().await;
        }
        lab.close().await;
    };
    tokio::select! {
        () = finishing => Ok(()),
        never = server.greet_while_stopping(listener) => match never {},
    }
}

impl Server {
    /// Goes on answering, so that `hawser lab status` does not take the lab for gone.
    async fn greet_while_stopping(self: &Arc<Self>, mut listener: Listener) -> Infallible {
        loop {
            match listener.accept().await {
                Ok(stream) => {
                    drop(tokio::spawn(self.clone().serve_connection(Connection::new(stream))))
                }
                Err(_) => tokio::time::sleep(IDLE_CHECK_PERIOD).await,
            }
        }
    }

    async fn serve_connection(self: Arc<Self>, mut connection: Connection) -> io::Result<()> {
        let is_stopping = self.stopping.is_cancelled();
        let greeting = Greeting {
            protocol: PROTOCOL,
            version: own_version(),
            pid: std::process::id(),
            bridge_port: self.bridge_port().await,
            is_stopping,
        };
        connection.send(&greeting).await?;
        let outcome = match tokio::time::timeout(LOCK_TIMEOUT, connection.receive()).await?? {
            // Only an older client asks for anything after such a greeting.
            Request::Call { .. } | Request::Stay | Request::Bridge(_) if is_stopping => Err(
                ToolError::new(ErrorCode::Unavailable, "The lab is stopping. Nothing was done.")
                    .hint("Call again, which starts another."),
            ),
            Request::Call { tool, arguments, grant } => {
                let outcome = self.call(&tool, arguments, grant, &mut connection).await;
                let entry = self.catalogue.find(&tool);
                if entry.is_ok_and(|entry| entry.tool.about().effect != Effect::Read) {
                    self.changes.announce();
                }
                outcome
            }
            Request::Watch => {
                let watching = self.report_changes(connection);
                return self.stopping.run_until_cancelled(watching).await.unwrap_or(Ok(()));
            }
            Request::Stay => {
                self.must_stay.store(true, Ordering::Relaxed);
                Ok(JsonObject::new())
            }
            Request::Bridge(port) => self.open_bridge(port).await.map(|()| JsonObject::new()),
            Request::Stop => {
                self.stopping.cancel();
                Ok(JsonObject::new())
            }
            Request::Cancel => return Ok(()),
        };
        connection.send(&Reply::Done(outcome)).await
    }

    async fn report_changes(&self, mut connection: Connection) -> io::Result<()> {
        loop {
            let change = self.changes.next();
            connection.send(&Reply::Changed).await?;
            tokio::select! {
                () = change => {}
                _ = connection.receive::<Request>() => return Ok(()),
            }
        }
    }

    async fn bridge_port(&self) -> Option<u16> {
        self.bridge.lock().await.as_ref().map(Bridge::port)
    }

    /// Serves Polar's bridge on `port`. A bridge that is open stays so unless the new one opens.
    async fn open_bridge(&self, port: u16) -> Result<(), ToolError> {
        let mut current = self.bridge.lock().await;
        if current.as_ref().is_some_and(|bridge| port == 0 || port == bridge.port()) {
            return Ok(());
        }
        let replaced = current.replace(Bridge::open(port, self.catalogue.clone()).await?);
        // Greetings must not wait for the old bridge's calls.
        drop(current);
        if let Some(bridge) = replaced {
            bridge.close().await;
        }
        Ok(())
    }

    /// Runs a tool under its caller's grant. If its client merely disappears, the call is finished,
    /// unless the lab is stopped meanwhile.
    async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        grant: Grant,
        connection: &mut Connection,
    ) -> Result<JsonObject, ToolError> {
        let (reports, mut progress) = mpsc::unbounded_channel();
        let cancellation = CancellationToken::new();
        let call = Call::new(cancellation.clone())
            .with_grant(grant)
            .on_progress(move |step| drop(reports.send(step)));
        let mut running = std::pin::pin!(self.catalogue.call(tool, arguments.into(), call));
        let mut is_listening = true;
        loop {
            tokio::select! {
                biased;
                request = connection.receive(), if is_listening => {
                    is_listening = false;
                    if matches!(request, Ok(Request::Cancel)) {
                        cancellation.cancel();
                    }
                }
                () = self.stopping.cancelled(), if !is_listening && !cancellation.is_cancelled() => {
                    cancellation.cancel();
                }
                Some(step) = progress.recv() => drop(connection.send(&Reply::Progress(step)).await),
                outcome = &mut running => return match outcome {
                    Ok(output) => Ok(output.structured().unwrap_or_default()),
                    Err(CallError::Failed(error)) => Err(error),
                    Err(CallError::UnknownTool(message)) => Err(ToolError::invalid_state(message)
                        .hint("The running lab is another build. Run `hawser lab stop`, then call again.")),
                },
            }
        }
    }
}
