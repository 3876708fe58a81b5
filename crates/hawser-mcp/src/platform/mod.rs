//! What differs between operating systems: signals, and the quickest way to stdin and stdout.

#[cfg(unix)]
mod socket;

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Resolves at the first SIGINT or SIGTERM. From this call on, neither ends the process.
#[cfg(unix)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Resolves when the terminal closes. From this call on, that does not end the process.
#[cfg(feature = "lab")]
pub(crate) fn hang_up() -> io::Result<impl Future<Output = ()> + Send> {
    #[cfg(unix)]
    let mut closed = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    #[cfg(windows)]
    let mut closed = tokio::signal::windows::ctrl_close()?;
    Ok(async move { closed.recv().await.unwrap_or_default() })
}

/// Resolves at the first Ctrl-C or Ctrl-Break. From this call on, neither ends the process.
#[cfg(windows)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()> + Send> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    let mut terminate = tokio::signal::windows::ctrl_break()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Stdin and stdout. Tokio's own handles pass each read and write to another thread, which costs
/// more than a small call does, so they are the last resort.
pub(crate) fn standard_streams() -> (Reader, Writer) {
    #[cfg(unix)]
    let (reader, writer) = (socket::reader(io::stdin()), socket::writer(io::stdout()));
    #[cfg(not(unix))]
    let (reader, writer) = (None, None);
    (
        reader.or_else(pipe_reader).unwrap_or_else(|| Box::new(tokio::io::stdin())),
        writer.or_else(pipe_writer).unwrap_or_else(|| Box::new(tokio::io::stdout())),
    )
}

#[cfg(target_os = "linux")]
fn pipe_reader() -> Option<Reader> {
    let options = tokio::net::unix::pipe::OpenOptions::new();
    Some(Box::new(options.open_receiver(anonymous_pipe("/proc/self/fd/0")?).ok()?))
}

#[cfg(target_os = "linux")]
fn pipe_writer() -> Option<Writer> {
    let options = tokio::net::unix::pipe::OpenOptions::new();
    Some(Box::new(options.open_sender(anonymous_pipe("/proc/self/fd/1")?).ok()?))
}

/// Returns `link` if it leads to an anonymous pipe. Opened anew, such a pipe can be made
/// non-blocking without its other holders noticing. A named pipe is left out: opened after its
/// writer has gone, it never signals its end.
#[cfg(target_os = "linux")]
fn anonymous_pipe(link: &str) -> Option<&str> {
    std::fs::read_link(link).ok()?.to_str()?.starts_with("pipe:").then_some(link)
}

#[cfg(not(target_os = "linux"))]
fn pipe_reader() -> Option<Reader> {
    None
}

#[cfg(not(target_os = "linux"))]
fn pipe_writer() -> Option<Writer> {
    None
}

/// The program that opens a URL in the user's browser.
pub(crate) const OPENER: &str = if cfg!(windows) {
    "explorer"
} else if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

/// Runs `command` in place of this process, so that signals and the exit status are its own.
/// Windows cannot do that, so there this waits for it and gives its exit code.
#[cfg(feature = "lab")]
pub(crate) fn replace_process(command: &mut std::process::Command) -> io::Result<u8> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(windows)]
    return Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
}

/// The folder in which lncli keeps its profiles.
#[cfg(feature = "lab")]
pub(crate) fn lncli_folder() -> Option<std::path::PathBuf> {
    if cfg!(windows) {
        Some(std::path::PathBuf::from(std::env::var_os("LOCALAPPDATA")?).join("Lncli"))
    } else if cfg!(target_os = "macos") {
        Some(std::env::home_dir()?.join("Library/Application Support/Lncli"))
    } else {
        Some(std::env::home_dir()?.join(".lncli"))
    }
}

/// Gives `file` the owner of `original`, which differs when root edits a user's file.
#[cfg(unix)]
pub(crate) fn copy_owner(original: &std::fs::Metadata, file: &std::fs::File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    if file.metadata()?.uid() == original.uid() {
        return Ok(());
    }
    fchown(file, Some(original.uid()), Some(original.gid()))
}

/// Does nothing, since a new file takes its access list from its folder.
#[cfg(windows)]
pub(crate) fn copy_owner(_: &std::fs::Metadata, _: &std::fs::File) -> io::Result<()> {
    Ok(())
}
