//! Ties a daemon's life to the lab's, so that not even `kill -9` leaves an orphan.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

/// The watchdog, which is `hawser lab keep`. It runs `program` for as long as the lab with process
/// id `lab` lives, and gives its exit code.
pub async fn keep(lab: u32, program: &OsString, arguments: &[OsString]) -> io::Result<u8> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    if set_death_signal(lab)? {
        // The signal outlasts an exec, so no watchdog need stay behind.
        #[cfg(unix)]
        return Err(std::os::unix::process::CommandExt::exec(command.as_std_mut()));
    }
    // The lab holds the other end of stdin, which the system closes however the lab dies.
    let mut daemon = command.kill_on_drop(true).spawn()?;
    let mut stdin = tokio::io::stdin();
    let mut byte = [0];
    loop {
        tokio::select! {
            status = daemon.wait() => {
                return Ok(status?.code().and_then(|code| code.try_into().ok()).unwrap_or(1));
            }
            read = stdin.read(&mut byte) => match read {
                Ok(1..) => terminate(&mut daemon),
                _ => return daemon.kill().await.map(|()| 1),
            },
        }
    }
}

/// Asks a daemon to shut down cleanly. On Linux the watchdog's process has become the daemon.
pub(super) async fn ask_to_stop(watchdog: &mut Child, stdin: &mut tokio::process::ChildStdin) {
    if cfg!(target_os = "linux") {
        terminate(watchdog);
    } else {
        tokio::io::AsyncWriteExt::write_all(stdin, b"\n").await.ok();
    }
}

/// Kills a daemon whose watchdog's stdin has been closed. A watchdog that is still there does that
/// itself, and would leave an orphan if it were killed first.
pub(super) async fn kill(watchdog: &mut Child) {
    if cfg!(target_os = "linux") {
        watchdog.start_kill().ok();
    }
    watchdog.wait().await.ok();
}

/// Has Linux kill this process when the lab dies. Gives `false` on other systems.
#[cfg(target_os = "linux")]
fn set_death_signal(lab: u32) -> io::Result<bool> {
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    if std::os::unix::process::parent_id() == lab {
        Ok(true)
    } else {
        Err(io::Error::other("the lab has gone"))
    }
}

#[cfg(not(target_os = "linux"))]
fn set_death_signal(_: u32) -> io::Result<bool> {
    Ok(false)
}

#[cfg(unix)]
fn terminate(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        kill_process(pid, Signal::TERM).ok();
    }
}

#[cfg(not(unix))]
fn terminate(child: &mut Child) {
    child.start_kill().ok();
}
