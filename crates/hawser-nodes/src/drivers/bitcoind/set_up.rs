//! Giving a bitcoind that has started its wallets and its peers.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Bitcoind, unless};
use crate::drivers::rest::{Intent, daemon_code};
use crate::launcher::{Deployment, Launcher};
use crate::spec::{Kind, LauncherKind, NodeSpec, Protocol};

/// The name of the wallet to mine to, for a bitcoind that refuses to make one without a name.
const NAMED_WALLET: &str = "miner";
const INVALID_PARAMETER: i64 = -8;
const UNKNOWN_WALLET: i64 = -18;
const PEER_ALREADY_ADDED: i64 = -23;

#[derive(Deserialize)]
struct RpcInfo {
    active_commands: Vec<ActiveCommand>,
}

#[derive(Deserialize)]
struct ActiveCommand {
    method: String,
}

#[derive(Deserialize)]
struct MempoolInfo {
    loaded: bool,
}

impl Bitcoind {
    /// Fails until it has its chain, then gives it its wallets and its peers. Gives the name of the
    /// wallet to mine to.
    pub async fn set_up(
        &self,
        deployment: &Deployment,
        launcher: &dyn Launcher,
    ) -> Result<String, ToolError> {
        let node = deployment.spec.find(None, &self.rest.node)?;
        self.check_chain_is_loaded().await?;
        self.check_no_wallet_is_opening().await?;
        let mut wallet = node.mining_wallet();
        if unless(INVALID_PARAMETER, self.ensure_wallet(deployment, wallet).await)?.is_none() {
            wallet = NAMED_WALLET;
            self.ensure_wallet(deployment, wallet).await?;
        }
        self.load_eclair_wallets(deployment).await?;
        // Every other one, so that stopping one never splits the rest.
        let others = deployment.spec.of_kind(Kind::Bitcoin).filter(|it| it.name != node.name);
        for peer in others.filter(|peer| peer.is_up()) {
            let address = launcher.address(peer, Protocol::P2p)?;
            // Of two that start together, the later one's single try gets through.
            self.write::<Value>("addnode", json!([address, "onetry"])).await?;
            // Only Docker restarts a daemon by itself. The port of a process that has stopped may
            // pass to another network, so it is not dialled again.
            if deployment.spec.launcher == LauncherKind::Docker {
                let added = self.write::<Value>("addnode", json!([address, "add"])).await;
                unless(PEER_ALREADY_ADDED, added)?;
            }
        }
        Ok(wallet.to_owned())
    }

    /// Loads or makes the wallet of each Eclair that it serves.
    pub async fn load_eclair_wallets(&self, deployment: &Deployment) -> Result<(), ToolError> {
        for wallet in deployment.spec.users_of(&self.rest.node).filter_map(NodeSpec::eclair_wallet)
        {
            self.ensure_wallet(deployment, &wallet).await?;
        }
        Ok(())
    }

    /// Unloads the wallet of an Eclair that it no longer serves. With only one wallet left, calls
    /// need not name it.
    pub async fn unload_wallet_of(&self, eclair: &NodeSpec) -> Result<(), ToolError> {
        let Some(wallet) = eclair.eclair_wallet() else { return Ok(()) };
        // This call refuses a path that names another wallet.
        let request =
            json!({"jsonrpc": "1.0", "method": "unloadwallet", "params": [wallet, false]});
        let unloaded = self.rest.post::<Value>(Intent::Write, "/", &request).await;
        unless(UNKNOWN_WALLET, unloaded).map(drop)
    }

    /// Fails while it reads its blocks from disk, since a block mined then would begin a fork. It
    /// answers calls meanwhile, and loads its mempool last.
    async fn check_chain_is_loaded(&self) -> Result<(), ToolError> {
        match self.read("getmempoolinfo", json!([])).await? {
            MempoolInfo { loaded: true } => Ok(()),
            _ => Err(ToolError::invalid_state("It is still reading its blocks.")),
        }
    }

    /// Fails while it works on an earlier try's call. Converting a wallet can outlast a request,
    /// and meanwhile the wallet seems to be missing.
    async fn check_no_wallet_is_opening(&self) -> Result<(), ToolError> {
        let info: RpcInfo = self.read("getrpcinfo", json!([])).await?;
        let mut methods = info.active_commands.into_iter().map(|command| command.method);
        match methods.find(|it| ["createwallet", "loadwallet", "migratewallet"].contains(&&**it)) {
            Some(method) => Err(ToolError::invalid_state(format!("It is still running {method}."))),
            None => Ok(()),
        }
    }

    /// Loads the wallet called `name`, after converting or making it if need be.
    async fn ensure_wallet(&self, deployment: &Deployment, name: &str) -> Result<(), ToolError> {
        if self.read::<Vec<String>>("listwallets", json!([])).await?.iter().any(|it| it == name) {
            return Ok(());
        }
        let with_name = |key: &str| match deployment.spec.launcher {
            // So that a bitcoind which Docker restarts comes back with it.
            LauncherKind::Docker => json!({key: name, "load_on_startup": true}),
            LauncherKind::Process => json!({key: name}),
        };
        match self.write::<Value>("loadwallet", with_name("filename")).await {
            Err(refusal) if daemon_code(&refusal) == Some(UNKNOWN_WALLET) => {
                // From version 30 it opens a wallet in the old format only to convert it.
                match refusal.message.contains("migratewallet") {
                    true => self.write::<Value>("migratewallet", json!([name])).await,
                    false => self.write("createwallet", with_name("wallet_name")).await,
                }
            }
            loaded => loaded,
        }
        .map(drop)
    }
}
