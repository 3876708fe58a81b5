//! `hawser lab exec`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use hawser_core::{Catalogue, ToolError};

use crate::commands::Failure;
use crate::connection::record::{Implementation, Network, Node};
use crate::connection::variables;
use crate::{platform, terminal};

#[derive(clap::Args)]
pub(in crate::commands) struct Exec {
    /// The network's id or name
    network: String,
    /// The node's name. A built-in node's ports are opened if they are not yet
    node: String,
    /// Such as lncli, bitcoin-cli or lightning-cli, with its arguments. It gives the exit code
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// A program that Hawser knows how to point at a node.
#[derive(Clone, Copy, PartialEq)]
enum Client {
    Lncli,
    BitcoinCli,
    LightningCli,
    Other,
}

impl Exec {
    pub(super) async fn run(self, lab: &Catalogue, home: &Path) -> Result<String, Failure> {
        let Some((program, arguments)) = self.command.split_first() else {
            return Err(Failure::usage("Give a command after `--`."));
        };
        let client = Client::named(program.as_ref());
        let mut network = Network::find(lab, &self.network).await?;
        let target = client.target(&network, network.node(&self.node)?)?.clone();
        if !target.is_running() {
            return Err(not_running(&network, &target).into());
        }
        if target.is_built_in() && !target.has_api_port() {
            let names = std::slice::from_ref(&target.name);
            network = Network::open_ports(lab, network.id, names).await?;
        }
        let target = network.node(&target.name)?;

        let mut command = Command::new(program);
        command.args(client.flags(&network, target)).args(arguments);
        command.envs(variables::of(&network, home)).env(variables::name("node"), &self.node);
        point_lncli(&mut command, target);
        match platform::replace_process(&mut command) {
            Ok(code) => Err(Failure::Exit(code)),
            Err(cause) => {
                let message = format!("error: Could not run {}: {cause}.\n", program.display());
                terminal::print_to_stderr(&terminal::escape_controls(&message));
                // The codes that a shell gives.
                Err(Failure::Exit(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }))
            }
        }
    }
}

impl Client {
    fn named(program: &Path) -> Self {
        match program.file_stem().and_then(|stem| stem.to_str()) {
            Some("lncli") => Self::Lncli,
            Some("bitcoin-cli") => Self::BitcoinCli,
            Some("lightning-cli") => Self::LightningCli,
            _ => Self::Other,
        }
    }

    /// The node that it is to talk to: `node`, or for bitcoin-cli a Lightning node's backend.
    ///
    /// A client that cannot talk to `node` is refused, since it would reach the user's own node.
    fn target<'a>(self, network: &'a Network, node: &'a Node) -> Result<&'a Node, ToolError> {
        let refusal = |client: &str, needed: &str| {
            let message = format!("{client} cannot talk to {}: it needs {needed}.", node.name);
            Err(ToolError::validation(message).hint("Name such a node. Nothing was run."))
        };
        match (self, node.implementation, &node.backend_name) {
            (Self::Lncli, ..) if node.serves_lnd_api() => Ok(node),
            (Self::Lncli, ..) => refusal("lncli", "an ldk, LND or litd node"),
            (Self::BitcoinCli, _, Some(backend)) => network.node(backend),
            (Self::BitcoinCli, Implementation::Bitcoind, _) => Ok(node),
            (Self::BitcoinCli, ..) => refusal("bitcoin-cli", "a bitcoind or Lightning node"),
            (Self::LightningCli, Implementation::CoreLightning, _) | (Self::Other, ..) => Ok(node),
            (Self::LightningCli, ..) => refusal("lightning-cli", "a Core Lightning node"),
        }
    }

    /// What goes before the user's arguments, for the clients that read no variable.
    fn flags(self, network: &Network, node: &Node) -> Vec<String> {
        match self {
            Self::BitcoinCli => {
                let mut flags = vec!["-regtest".to_owned(), "-rpcconnect=127.0.0.1".to_owned()];
                flags.extend(node.ports.get("rpc").map(|port| format!("-rpcport={port}")));
                flags.extend(node.credentials.iter().flat_map(|login| {
                    [format!("-rpcuser={}", login.user), format!("-rpcpassword={}", login.pass)]
                }));
                let wallet = node.wallet_url.as_ref().and_then(|url| url.rsplit_once("/wallet/"));
                flags.extend(wallet.map(|(_, name)| format!("-rpcwallet={name}")));
                flags
            }
            Self::LightningCli => {
                let folder = network.folder_of(node).join("lightningd");
                vec!["--network=regtest".into(), format!("--lightning-dir={}", folder.display())]
            }
            Self::Lncli | Self::Other => Vec::new(),
        }
    }
}

/// Sets lncli's variables, whatever the command is, so that a script's lncli finds the node too.
fn point_lncli(command: &mut Command, node: &Node) {
    let (Some(address), Some(certificate), Some(macaroon)) = (
        node.address("grpc").filter(|_| node.serves_lnd_api()),
        node.paths.get("tlsCert"),
        node.paths.get("adminMacaroon"),
    ) else {
        return;
    };
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("LNCLI_") {
            command.env_remove(name);
        }
    }
    command
        .env("LNCLI_NETWORK", "regtest")
        .env("LNCLI_RPCSERVER", address)
        .env("LNCLI_TLSCERTPATH", certificate)
        .env("LNCLI_MACAROONPATH", macaroon);
    // A default profile would outrank those, and may be a node with real funds. The empty name
    // turns profiles off, but lncli refuses it where there are none.
    if platform::lncli_folder().is_some_and(|folder| folder.join("profiles.json").exists()) {
        command.env("LNCLI_PROFILE", "");
    }
}

fn not_running(network: &Network, node: &Node) -> ToolError {
    let start = format!("hawser call lab start_network networkId={}", network.id);
    ToolError::invalid_state(format!("{} is not running.", node.name))
        .hint(format!("`{start}` starts every node, and start_node one."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lightning_cli_is_given_the_folder_that_holds_the_daemons_socket() {
        let record = json!({
            "name": "bob",
            "implementation": "c-lightning",
            "version": "25.12",
            "status": "Started",
            "ports": {},
        });
        let nodes = vec![serde_json::from_value(record).unwrap()];
        let network = Network { id: 1, path: "my network".into(), is_in_docker: false, nodes };
        let client = Client::named(Path::new("bin/lightning-cli"));
        let flags = client.flags(&network, client.target(&network, &network.nodes[0]).unwrap());
        let folder = flags[1].strip_prefix("--lightning-dir=").unwrap();
        assert_eq!(Path::new(folder), Path::new("my network/volumes/c-lightning/bob/lightningd"));
        assert_eq!(flags[0], "--network=regtest");
    }
}
