//! The journal on a real PostgreSQL, which runs on loopback in a temporary folder.

use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::support::{Programs, Run, cargo};

/// Debian keeps the server's programs off the `PATH`, in a folder for each version.
const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";

pub(super) fn check(_: &Programs) -> Result<()> {
    let server = Server::start()?;
    let certificate = server.folder.path().join("certificate.pem");
    let variables = [
        ("HAWSER_TEST_DATABASE_URL", OsStr::new(&server.url)),
        ("HAWSER_TEST_DATABASE_CA", certificate.as_os_str()),
    ];
    cargo::run_ignored_tests("postgres", &variables)
}

/// A running PostgreSQL. Dropping it stops the server and removes its files.
struct Server {
    folder: TempDir,
    url: String,
}

impl Server {
    fn start() -> Result<Self> {
        let folder = TempDir::with_prefix("hawser-postgresql-")?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let password = format!("{:x}", RandomState::new().hash_one(port));
        let url = format!("postgres://hawser:{password}@127.0.0.1:{port}/postgres");
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        for (name, text) in [
            ("password", password),
            ("certificate.pem", identity.cert.pem()),
            ("key.pem", identity.signing_key.serialize_pem()),
        ] {
            fs::write(folder.path().join(name), text)?;
            hand_over(&folder.path().join(name))?;
        }
        hand_over(folder.path())?;

        let options = ["--username=hawser", "--pwfile=password", "--auth=scram-sha-256"];
        let made =
            program("initdb", &folder).args(options).args(["--no-locale", "--no-sync"]).read();
        made.context(
            "PostgreSQL must be installed, with initdb on the PATH or where Debian has it",
        )?;
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n\
             ssl = on\nssl_cert_file = '../certificate.pem'\nssl_key_file = '../key.pem'\n"
        );
        fs::write(folder.path().join("data/postgresql.auto.conf"), settings)?;
        let server = Self { folder, url };
        let log = || fs::read_to_string(server.folder.path().join("log")).unwrap_or_default();
        program("pg_ctl", &server.folder).args(["start", "--log=log"]).read().with_context(log)?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = program("pg_ctl", &self.folder).args(["stop", "--mode=fast"]).read() {
            eprintln!("warning: PostgreSQL may still run: {error:#}");
        }
    }
}

/// One of PostgreSQL's programs, on the data in `folder` and as that folder's owner.
fn program(name: &str, folder: &TempDir) -> Command {
    let versions = fs::read_dir(DEBIAN_VERSIONS).into_iter().flatten().flatten();
    let found = versions.map(|it| it.path().join("bin").join(name)).filter(|it| it.exists()).max();
    let mut command = Command::new(found.unwrap_or_else(|| PathBuf::from(name)));
    command.arg("--pgdata=data").current_dir(folder.path());
    #[cfg(unix)]
    if let Ok(owner) = folder.path().metadata() {
        use std::os::unix::{fs::MetadataExt, process::CommandExt};
        command.uid(owner.uid()).gid(owner.gid());
    }
    command
}

/// Makes `path` private. PostgreSQL refuses to run as root, so root's files go to `nobody`.
#[cfg(unix)]
fn hand_over(path: &Path) -> Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    const NOBODY: Option<u32> = Some(65534);
    fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    if path.metadata()?.uid() == 0 {
        chown(path, NOBODY, NOBODY)?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn hand_over(_: &Path) -> Result<()> {
    Ok(())
}
