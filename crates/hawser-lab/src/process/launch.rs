//! Starting the lab as a child that outlives its parent.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::{Files, platform};

/// All that the lab inherits. A list of what to keep cannot miss a credential.
const INHERITED: [&str; 10] = [
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
    "HAWSER_LOG",
    "HOME",
    "JAVA_HOME",
    "PATH",
    "RUST_BACKTRACE",
    "SystemRoot",
    "USERPROFILE",
];
const LARGEST_LOG_BYTES: u64 = 8 << 20;

/// Returns when the lab says on its stdout that it is listening.
pub(super) async fn launch(program: &Path, files: &Files) -> io::Result<()> {
    let log = open_log(&files.log())?;
    let logged_before = log.metadata()?.len();
    let mut command = Command::new(program);
    command
        .args(["lab", "host"])
        .env_clear()
        .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .env("HAWSER_HOME", &files.home)
        .current_dir(&files.home)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(log);
    platform::launch_detached(&mut command);
    let mut child = command.spawn().map_err(|cause| {
        io::Error::other(format!("{} does not run ({cause})", program.display()))
    })?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // Waited for, so that a lab that exits does not linger as a zombie.
    tokio::spawn(async move { child.wait().await });
    if BufReader::new(stdout).lines().next_line().await?.is_some() {
        return Ok(());
    }
    let log = std::fs::read(files.log())?;
    let said = String::from_utf8_lossy(log.get(logged_before as usize..).unwrap_or_default());
    let reason = said.lines().find(|line| line.starts_with("error")).or(said.lines().last());
    Err(io::Error::other(format!("it exited ({})", reason.unwrap_or("without a word"))))
}

fn open_log(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|log| log.len() > LARGEST_LOG_BYTES) {
        std::fs::rename(path, path.with_extension("old.log"))?;
    }
    File::options().create(true).append(true).open(path)
}
