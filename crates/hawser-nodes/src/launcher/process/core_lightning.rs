//! What Core Lightning needs beyond other daemons to run as a process.

use std::io;
use std::path::Path;

use hawser_core::{ErrorCode, ToolError};
use serde_json::Value;

use crate::command;
use crate::launcher::Deployment;
use crate::spec::{LauncherKind, NodeSpec, Protocol, RpcLogin, is_older};

/// The folder of its data, within the node's.
const DATA: &str = "lightningd";
/// The folders of its plugins, relative to its program: once installed, and in the tree that it was
/// built in.
const PLUGIN_FOLDERS: [&str; 2] = ["../libexec/c-lightning/plugins", "../plugins"];

const TUNING: [&str; 4] = [
    "log-level=info",
    // It would log every request.
    "log-level=unusual:clnrest",
    "disable-dns",
    // It would exit after a minute while its bitcoin node is stopped.
    "bitcoin-retry-timeout=31536000",
];

/// The flags that the lab gives Core Lightning, without their dashes. `host` is where it listens.
pub(super) fn flags(
    deployment: &Deployment,
    node: &NodeSpec,
    host: &str,
) -> Result<Vec<String>, ToolError> {
    let RpcLogin { port, user, password } = deployment.spec.backend_of(node)?.rpc_login()?;
    let program = super::program(&deployment.programs, node.implementation)?;
    let mut flags = vec![
        format!("lightning-dir={}", node.folder(&deployment.folder).join(DATA).display()),
        format!("bind-addr={host}:{}", node.port(Protocol::P2p)?),
        format!("clnrest-host={host}"),
        format!("clnrest-port={}", node.port(Protocol::Rest)?),
        "clnrest-protocol=http".to_owned(),
        format!("bitcoin-rpcport={port}"),
        format!("bitcoin-rpcuser={user}"),
        format!("bitcoin-rpcpassword={password}"),
    ];
    flags.extend(
        deployment.programs.hawser().map(|hawser| format!("bitcoin-cli={}", hawser.display())),
    );
    flags.extend(TUNING.map(str::to_owned));
    if command::flags(LauncherKind::Process, node)?.iter().any(|flag| flag.name == "developer") {
        flags.push("dev-bitcoind-poll=1".to_owned());
    }
    let is_recent = !is_older(node.version(), "24.11");
    if is_recent {
        flags.push("autoconnect-seeker-peers=0".to_owned());
    }
    // Without that plugin its flags are unknown, and an older one listens on every address.
    if is_recent && has_grpc_plugin(&program) {
        flags.push(format!("grpc-host={host}"));
        flags.push(format!("grpc-port={}", node.port(Protocol::Grpc)?));
    } else {
        flags.push("disable-plugin=cln-grpc".to_owned());
    }
    Ok(flags)
}

fn has_grpc_plugin(program: &Path) -> bool {
    let program = program.canonicalize().unwrap_or_default();
    PLUGIN_FOLDERS.iter().any(|it| program.with_file_name(it).join("cln-grpc").is_file())
}

pub(super) async fn issue_rune(
    deployment: &Deployment,
    node: &NodeSpec,
) -> Result<String, ToolError> {
    let socket = node.folder(&deployment.folder).join(DATA).join("regtest").join("lightning-rpc");
    let failed = |cause: &dyn std::fmt::Display| {
        ToolError::new(ErrorCode::Unavailable, format!("{} issued no rune: {cause}.", node.name))
    };
    let answer = ask_for_rune(&socket).await.map_err(|cause| failed(&cause))?;
    answer["result"]["rune"].as_str().map(str::to_owned).ok_or_else(|| failed(&answer["error"]))
}

#[cfg(unix)]
async fn ask_for_rune(socket: &Path) -> io::Result<Value> {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    const REQUEST: &[u8] = br#"{"jsonrpc":"2.0","id":1,"method":"createrune","params":{}}"#;
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

    // A socket's address holds about a hundred bytes, which a node's folder can exceed.
    let shortcut = tempfile::tempdir()?;
    let address = shortcut.path().join("rpc");
    std::os::unix::fs::symlink(socket, &address)?;
    let exchange = async {
        let mut stream = tokio::net::UnixStream::connect(address).await?;
        let mut answer = Vec::new();
        stream.write_all(REQUEST).await?;
        loop {
            let has_ended = stream.read_buf(&mut answer).await? == 0;
            match serde_json::from_slice::<Value>(&answer) {
                Err(partial) if partial.is_eof() && !has_ended => {}
                whole => return Ok::<_, io::Error>(whole?),
            }
        }
    };
    tokio::time::timeout(TIMEOUT, exchange).await?
}

#[cfg(not(unix))]
async fn ask_for_rune(_: &Path) -> io::Result<Value> {
    Err(io::Error::other("Core Lightning does not run on this system"))
}

#[cfg(all(test, unix))]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::{ask_for_rune, has_grpc_plugin};

    #[tokio::test]
    async fn a_rune_is_asked_for_in_a_folder_too_deep_for_a_socket_address() {
        let home = tempfile::tempdir().unwrap();
        let (short, deep) = (home.path().join("s"), home.path().join("d".repeat(150)));
        let listener = tokio::net::UnixListener::bind(&short).unwrap();
        std::fs::rename(short, &deep).unwrap();
        let node = async {
            let (mut stream, mut request) = (listener.accept().await.unwrap().0, Vec::new());
            stream.read_buf(&mut request).await.unwrap();
            assert!(String::from_utf8(request).unwrap().contains("createrune"));
            stream.write_all(br#"{"id":1,"result":"#).await.unwrap();
            tokio::task::yield_now().await;
            stream.write_all(b"{\"rune\":\"open\"}}\n\n").await.unwrap();
            stream
        };
        let (answer, _still_open) = tokio::join!(ask_for_rune(&deep), node);
        assert_eq!(answer.unwrap()["result"]["rune"], "open");
    }

    #[test]
    fn the_grpc_plugin_is_found_beside_an_installed_program() {
        let root = tempfile::tempdir().unwrap();
        let place = |path: &str| {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            path
        };
        let program = place("bin/lightningd");
        assert!(!has_grpc_plugin(&program));
        place("libexec/c-lightning/plugins/cln-grpc");
        assert!(has_grpc_plugin(&program));
    }
}
