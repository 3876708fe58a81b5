//! What differs between systems: a Unix socket or a named pipe, and leaving the client behind.

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
    use tempfile::TempDir;
    use tokio::net::{UnixListener, UnixStream};
    use tokio::process::Command;
    use tokio::signal::unix::{SignalKind, signal};

    use crate::process::protocol::Stream;

    /// A socket's path has room for 103 bytes on macOS.
    const LONGEST_PATH: usize = 100;
    const SOCKET: &str = "lab.sock";

    pub(crate) struct Listener {
        pub(crate) address: String,
        socket: UnixListener,
        inode: u64,
        _short_folder: Option<TempDir>,
    }

    impl Listener {
        /// Listens in the private `folder`, or in a new private one if that path is too long.
        pub(crate) fn bind(folder: &Path) -> io::Result<Self> {
            let fits = |folder: &Path| folder.join(SOCKET).as_os_str().len() <= LONGEST_PATH;
            let mut short = tempfile::Builder::new();
            short.prefix("hawser-").permissions(PermissionsExt::from_mode(0o700));
            let short_folder = if fits(folder) { None } else { Some(short.tempdir_in("/tmp")?) };
            let path = short_folder.as_ref().map_or(folder, TempDir::path).join(SOCKET);
            // Left by a lab that was killed. The caller holds the lock, so none is using it.
            std::fs::remove_file(&path).ok();
            let socket = UnixListener::bind(&path)?;
            let (address, inode) = (path.to_string_lossy().into(), path.metadata()?.ino());
            Ok(Self { address, socket, inode, _short_folder: short_folder })
        }

        pub(crate) async fn accept(&mut self) -> io::Result<Box<dyn Stream>> {
            Ok(Box::new(self.socket.accept().await?.0))
        }

        /// Whether its address still leads to it, and not to nothing or to another lab.
        pub(crate) fn is_reachable(&self) -> bool {
            std::fs::metadata(&self.address).is_ok_and(|socket| socket.ino() == self.inode)
        }
    }

    impl Drop for Listener {
        fn drop(&mut self) {
            if self.is_reachable() {
                std::fs::remove_file(&self.address).ok();
            }
        }
    }

    pub(crate) async fn connect(address: &str) -> io::Result<Box<dyn Stream>> {
        let stream = loop {
            match UnixStream::connect(address).await {
                // The queue of connections is full for the moment.
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                    tokio::task::yield_now().await
                }
                outcome => break outcome?,
            }
        };
        // A stale address under /tmp could be taken over by another user.
        if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(Box::new(stream))
    }

    pub(crate) fn launch_detached(_: &mut Command) {}

    /// Leaves the client's session, whose signals would otherwise reach the lab.
    pub(crate) fn become_detached() {
        rustix::process::setsid().ok();
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
        // Unless it is handled, a write past `ulimit -f` ends the process and does not just fail.
        signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).ok();
        // A running network holds three files open, and macOS starts a process with 256.
        let limit = getrlimit(Resource::Nofile);
        let current = limit.current.max(Some(limit.maximum.unwrap_or(u64::MAX).min(10_240)));
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).ok();
    }
}

#[cfg(windows)]
mod windows {
    use std::hash::{BuildHasher, RandomState};
    use std::io;
    use std::path::Path;

    use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeServer, ServerOptions};
    use tokio::process::Command;

    use crate::process::protocol::Stream;

    /// By default only its creator and administrators may write to a pipe.
    pub(crate) struct Listener {
        pub(crate) address: String,
        next: NamedPipeServer,
    }

    impl Listener {
        pub(crate) fn bind(folder: &Path) -> io::Result<Self> {
            let address = format!(r"\\.\pipe\hawser-{:016x}", RandomState::new().hash_one(folder));
            let next = ServerOptions::new().first_pipe_instance(true).create(&address)?;
            Ok(Self { address, next })
        }

        pub(crate) async fn accept(&mut self) -> io::Result<Box<dyn Stream>> {
            self.next.connect().await?;
            let next = ServerOptions::new().create(&self.address)?;
            Ok(Box::new(std::mem::replace(&mut self.next, next)))
        }

        pub(crate) fn is_reachable(&self) -> bool {
            true
        }
    }

    pub(crate) async fn connect(address: &str) -> io::Result<Box<dyn Stream>> {
        const ERROR_PIPE_BUSY: i32 = 231;
        loop {
            match ClientOptions::new().open(address) {
                Err(cause) if cause.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                    tokio::task::yield_now().await;
                }
                outcome => return Ok(Box::new(outcome?)),
            }
        }
    }

    pub(crate) fn launch_detached(command: &mut Command) {
        const DETACHED_PROCESS: u32 = 0x8;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
    }

    pub(crate) fn become_detached() {}
}
