//! A real bitcoind, over JSON-RPC.

mod rewards;

use async_trait::async_trait;
use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::rest::{Credential, Intent, Rest};
use super::{Chain, Tip};
use crate::launcher::{Deployment, docker};
use crate::spec::daemon::{BITCOIND_PASSWORD, BITCOIND_USER};
use crate::spec::{Kind, NodeSpec, Protocol};

/// The wallet without a name, which is the one that Polar makes and mines to. Other calls
/// ignore the path.
const WALLET_PATH: &str = "/wallet/";
const SATS_PER_BTC: u64 = 100_000_000;
/// Few enough to be mined within one request's time.
const BLOCKS_PER_REQUEST: u32 = 100;
const UNKNOWN_TRANSACTION: i64 = -5;
const UNKNOWN_WALLET: i64 = -18;
const PEER_ALREADY_ADDED: i64 = -23;

pub struct Bitcoind {
    rest: Rest,
}

#[derive(Deserialize)]
struct Answer<T> {
    result: T,
}

#[derive(Deserialize)]
struct ChainInfo {
    blocks: u32,
    /// Missing before version 23.
    time: Option<u64>,
    mediantime: u64,
}

#[derive(Deserialize)]
struct Balances {
    mine: OwnBalances,
}

/// In BTC.
#[derive(Deserialize)]
struct OwnBalances {
    trusted: f64,
    untrusted_pending: f64,
    immature: f64,
}

#[derive(Deserialize)]
struct WalletEntry {
    category: String,
    amount: f64,
    confirmations: i64,
}

/// Exact, since no amount has more digits than a float holds.
fn to_sats(btc: f64) -> u64 {
    (btc * SATS_PER_BTC as f64).round() as u64
}

impl Bitcoind {
    pub fn new(node: &NodeSpec) -> Result<Self, ToolError> {
        let credential = Credential::Basic(BITCOIND_USER, BITCOIND_PASSWORD);
        Ok(Self { rest: Rest::new(&node.name, node.port(Protocol::Rpc)?, None, credential) })
    }

    /// Fails until it answers, then gives it its wallets and its peers.
    pub async fn set_up(&self, deployment: &Deployment) -> Result<(), ToolError> {
        self.load_wallets(deployment).await?;
        // Every other one, so that stopping one never splits the rest.
        let others = deployment.spec.of_kind(Kind::Bitcoin).filter(|it| it.name != self.rest.node);
        for peer in others.filter(|peer| peer.is_up()) {
            let address = docker::address(peer, Protocol::P2p)?;
            // An added peer is dialled only once a minute. Of two that start together, the later
            // one's single try gets through.
            self.write::<Value>("addnode", json!([address, "onetry"])).await?;
            let added = self.write::<Value>("addnode", json!([address, "add"])).await;
            unless(PEER_ALREADY_ADDED, added)?;
        }
        Ok(())
    }

    /// Loads or makes its own wallet, and that of each Eclair which it serves.
    pub async fn load_wallets(&self, deployment: &Deployment) -> Result<(), ToolError> {
        let present: Vec<String> = self.read("listwallets", json!([])).await?;
        let served =
            deployment.spec.daemons().filter(|it| it.backend.as_ref() == Some(&self.rest.node));
        let wanted: Vec<_> =
            served.filter_map(super::Eclair::wallet).chain([String::new()]).collect();
        for wallet in wanted.iter().filter(|wallet| !present.contains(wallet)) {
            let loaded = self.write::<Value>("loadwallet", json!([wallet])).await;
            if unless(UNKNOWN_WALLET, loaded)?.is_none() {
                self.write::<Value>("createwallet", json!([wallet])).await?;
            }
        }
        Ok(())
    }

    /// As `getblockchaininfo` gives it.
    pub async fn chain_info(&self) -> Result<Map<String, Value>, ToolError> {
        self.read("getblockchaininfo", json!([])).await
    }

    /// As `getwalletinfo` gives it, with the balances that it lost in version 30.
    pub async fn wallet_info(&self) -> Result<Map<String, Value>, ToolError> {
        let mut info: Map<String, Value> = self.read("getwalletinfo", json!([])).await?;
        let OwnBalances { trusted, untrusted_pending, immature } = self.balances().await?;
        info.insert("balance".into(), trusted.into());
        info.insert("unconfirmed_balance".into(), untrusted_pending.into());
        info.insert("immature_balance".into(), immature.into());
        Ok(info)
    }

    pub async fn new_address(&self) -> Result<String, ToolError> {
        // An address that is lost on the way costs nothing.
        self.read("getnewaddress", json!([])).await
    }

    async fn balances(&self) -> Result<OwnBalances, ToolError> {
        Ok(self.read::<Balances>("getbalances", json!([])).await?.mine)
    }

    /// Mines the fewest blocks after which the wallet can spend `sats` and a fee.
    async fn top_up(&self, sats: u64) -> Result<(), ToolError> {
        // A large amount is made of many rewards, each of which adds to the fee.
        let needed = sats.saturating_add(100_000 + sats / 10_000);
        let shortfall = needed.saturating_sub(to_sats(self.balances().await?.trusted));
        if shortfall == 0 {
            return Ok(());
        }
        let entries: Vec<WalletEntry> = self.read("listtransactions", json!(["*", 1_000])).await?;
        let immature = entries.iter().filter(|entry| entry.category == "immature");
        let immature: Vec<_> = immature.map(|it| (it.confirmations, to_sats(it.amount))).collect();
        let blocks = rewards::blocks_to_earn(shortfall, self.tip().await?.height, &immature);
        let blocks = blocks.ok_or_else(|| {
            let name = &self.rest.node;
            ToolError::invalid_state(format!(
                "{name} cannot pay {sats} sats: the rewards still to be mined are too small."
            ))
            .hint("Ask for less, or use a newer network.")
        })?;
        self.mine(blocks).await
    }

    async fn read<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, ToolError> {
        self.call(Intent::Read, method, params).await
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, ToolError> {
        self.call(Intent::Write, method, params).await
    }

    /// In version 1.0 of the protocol, under which a refusal has an HTTP status to match.
    async fn call<T: DeserializeOwned>(
        &self,
        intent: Intent,
        method: &str,
        params: Value,
    ) -> Result<T, ToolError> {
        let request = json!({"jsonrpc": "1.0", "id": "hawser", "method": method, "params": params});
        Ok(self.rest.post::<Answer<T>>(intent, WALLET_PATH, &request).await?.result)
    }
}

/// `None` for a refusal with this code of bitcoind's.
fn unless<T>(code: i64, outcome: Result<T, ToolError>) -> Result<Option<T>, ToolError> {
    match outcome {
        Err(error) if error.details.get("daemonCode").is_some_and(|it| *it == code) => Ok(None),
        other => other.map(Some),
    }
}

#[async_trait]
impl Chain for Bitcoind {
    async fn tip(&self) -> Result<Tip, ToolError> {
        let info: ChainInfo = self.read("getblockchaininfo", json!([])).await?;
        // Its blocks are never full, so the lowest rate that is relayed confirms.
        Ok(Tip { height: info.blocks, time: info.time.unwrap_or(info.mediantime), feerate: 1 })
    }

    async fn mine(&self, blocks: u32) -> Result<(), ToolError> {
        let address = self.new_address().await?;
        for mined in (0..blocks).step_by(BLOCKS_PER_REQUEST as usize) {
            let step = BLOCKS_PER_REQUEST.min(blocks - mined);
            self.write::<Value>("generatetoaddress", json!([step, address])).await?;
        }
        Ok(())
    }

    async fn send(&self, address: &str, sats: u64) -> Result<String, ToolError> {
        // First, so that nothing is mined for a payment that cannot be made.
        self.top_up(sats).await?;
        let btc = format!("{}.{:08}", sats / SATS_PER_BTC, sats % SATS_PER_BTC);
        self.write("sendtoaddress", json!([address, btc])).await
    }

    async fn has_transaction(&self, txid: &str) -> Result<bool, ToolError> {
        let found = self.read::<Value>("getrawtransaction", json!([txid])).await;
        Ok(unless(UNKNOWN_TRANSACTION, found)?.is_some())
    }

    async fn is_spent(&self, point: &str) -> Result<bool, ToolError> {
        let parts = point.split_once(':').and_then(|it| Some((it.0, it.1.parse::<u32>().ok()?)));
        let (txid, index) =
            parts.ok_or_else(|| ToolError::internal(format!("'{point}' is not an output.")))?;
        // An output that was never made is not listed either.
        Ok(self.has_transaction(txid).await?
            && self.read::<Value>("gettxout", json!([txid, index, true])).await?.is_null())
    }
}
