//! Ties a daemon's life to the lab's, so that not even `kill -9` leaves an orphan.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

/// Runs `program` for as long as the lab with process id `lab` lives, and gives its exit code.
pub async fn keep(lab: u32, program: &OsString, arguments: &[OsString]) -> io::Result<u8> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    if is_tethered(lab)? {
        // The tether outlasts an exec, so no keeper need stay behind.
        #[cfg(unix)]
        return Err(std::os::unix::process::CommandExt::exec(command.as_std_mut()));
    }
    // The lab holds the other end of stdin, which the system closes however the lab dies.
    let (mut daemon, mut stdin) = (command.kill_on_drop(true).spawn()?, tokio::io::stdin());
    let mut order = [0];
    loop {
        tokio::select! {
            status = daemon.wait() => {
                return Ok(status?.code().and_then(|code| code.try_into().ok()).unwrap_or(1));
            }
            read = stdin.read(&mut order) => match read {
                Ok(1..) => terminate(&mut daemon),
                _ => return daemon.kill().await.map(|()| 1),
            },
        }
    }
}

/// Asks a kept daemon to stop in good order.
pub(super) async fn ask_to_stop(keeper: &mut Child, orders: &mut tokio::process::ChildStdin) {
    if cfg!(target_os = "linux") {
        terminate(keeper);
    } else {
        tokio::io::AsyncWriteExt::write_all(orders, b"\n").await.ok();
    }
}

/// Kills a kept daemon whose orders have been closed. A keeper does that itself, and would leave
/// an orphan if it were killed first.
pub(super) async fn insist(keeper: &mut Child) {
    if cfg!(target_os = "linux") {
        keeper.start_kill().ok();
    }
    keeper.wait().await.ok();
}

/// Has Linux kill this process when the lab dies.
#[cfg(target_os = "linux")]
fn is_tethered(lab: u32) -> io::Result<bool> {
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    if std::os::unix::process::parent_id() == lab {
        Ok(true)
    } else {
        Err(io::Error::other("the lab has gone"))
    }
}

#[cfg(not(target_os = "linux"))]
fn is_tethered(_: u32) -> io::Result<bool> {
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
