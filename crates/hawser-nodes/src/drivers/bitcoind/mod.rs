//! A real bitcoind, over JSON-RPC.

mod rewards;
mod set_up;

use async_trait::async_trait;
use hawser_core::{JsonObject, ToolError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value, json};

use super::rest::{Credential, Intent, Rest, daemon_code};
use crate::chain::{Chain, ChainInfo, Tip, WalletInfo};
use crate::spec::{NodeSpec, RpcLogin};

const SATS_PER_BTC: u64 = 100_000_000;
/// Few enough to be mined within one request's time.
const BLOCKS_PER_REQUEST: u32 = 100;
const UNKNOWN_TRANSACTION: i64 = -5;

/// The driver of a bitcoind, or of the port through which daemons reach the built-in chain.
pub struct Bitcoind {
    rest: Rest,
    /// The path of the wallet that it mines to. Calls that need no wallet ignore it.
    path: String,
}

#[derive(Deserialize)]
struct Answer<T> {
    result: T,
}

#[derive(Deserialize)]
struct LastBlock {
    blocks: u32,
    /// Missing before version 23.
    time: Option<u64>,
    mediantime: u64,
}

#[derive(Deserialize)]
struct Balances {
    mine: OwnBalances,
}

/// A wallet's balances, in BTC.
#[derive(Deserialize)]
struct OwnBalances {
    trusted: Number,
    untrusted_pending: Number,
    immature: Number,
}

#[derive(Deserialize)]
struct Wallet {
    walletname: String,
    txcount: u64,
    #[serde(flatten)]
    other: JsonObject,
}

#[derive(Deserialize)]
struct WalletEntry {
    category: String,
    amount: f64,
    confirmations: i64,
}

/// Converts BTC to satoshis. It is exact, since no amount has more digits than a float holds.
fn to_sats(btc: f64) -> u64 {
    (btc * SATS_PER_BTC as f64).round() as u64
}

impl Bitcoind {
    /// The driver of `node`. Making one sends nothing.
    pub fn new(node: &NodeSpec) -> Result<Self, ToolError> {
        let RpcLogin { port, user, password } = node.rpc_login()?;
        let credential = Credential::Basic(user, password.to_owned());
        let path = format!("/wallet/{}", node.mining_wallet());
        Ok(Self { rest: Rest::new(&node.name, port, None, credential), path })
    }

    async fn balances(&self) -> Result<OwnBalances, ToolError> {
        Ok(self.read::<Balances>("getbalances", json!([])).await?.mine)
    }

    /// The fewest blocks after which the wallet can spend `sats` and a fee.
    async fn blocks_to_afford(&self, sats: u64) -> Result<u32, ToolError> {
        // A large amount is made of many rewards, each of which adds to the fee.
        let needed = sats.saturating_add(100_000 + sats / 10_000);
        let shortfall =
            needed.saturating_sub(to_sats(self.balances().await?.trusted.as_f64().unwrap_or(0.0)));
        if shortfall == 0 {
            return Ok(0);
        }
        let entries: Vec<WalletEntry> = self.read("listtransactions", json!(["*", 1_000])).await?;
        let immature = entries.iter().filter(|entry| entry.category == "immature");
        let immature: Vec<_> = immature.map(|it| (it.confirmations, to_sats(it.amount))).collect();
        let blocks = rewards::blocks_to_earn(shortfall, self.tip().await?.height, &immature);
        blocks.ok_or_else(|| {
            let name = &self.rest.node;
            ToolError::invalid_state(format!(
                "{name} cannot pay {sats} sats: the rewards still to be mined are too small."
            ))
            .hint("Ask for less, or use a newer network.")
        })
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

    /// Calls a method in version 1.0 of the protocol, under which a refusal has an HTTP status to
    /// match.
    async fn call<T: DeserializeOwned>(
        &self,
        intent: Intent,
        method: &str,
        params: Value,
    ) -> Result<T, ToolError> {
        let request = json!({"jsonrpc": "1.0", "id": "hawser", "method": method, "params": params});
        Ok(self.rest.post::<Answer<T>>(intent, &self.path, &request).await?.result)
    }
}

/// Turns a refusal with this code of bitcoind's into `None`.
fn unless<T>(code: i64, outcome: Result<T, ToolError>) -> Result<Option<T>, ToolError> {
    match outcome {
        Err(error) if daemon_code(&error) == Some(code) => Ok(None),
        other => other.map(Some),
    }
}

#[async_trait]
impl Chain for Bitcoind {
    fn name(&self) -> &str {
        &self.rest.node
    }

    async fn info(&self) -> Result<ChainInfo, ToolError> {
        self.read("getblockchaininfo", json!([])).await
    }

    async fn wallet_info(&self) -> Result<WalletInfo, ToolError> {
        let Wallet { walletname, txcount, mut other } =
            self.read("getwalletinfo", json!([])).await?;
        // Version 30 dropped the balances from that answer, so they are always asked for apart.
        let balances = self.balances().await?;
        other.retain(|key, _| {
            !["balance", "unconfirmed_balance", "immature_balance"].contains(&&**key)
        });
        Ok(WalletInfo {
            walletname,
            balance: balances.trusted,
            unconfirmed_balance: balances.untrusted_pending,
            immature_balance: balances.immature,
            txcount,
            other,
        })
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        // Sent as a read, since an address that is lost on the way costs nothing.
        self.read("getnewaddress", json!([])).await
    }

    async fn check_can_send(&self, sats: u64) -> Result<(), ToolError> {
        self.blocks_to_afford(sats).await.map(drop)
    }

    async fn tip(&self) -> Result<Tip, ToolError> {
        let info: LastBlock = self.read("getblockchaininfo", json!([])).await?;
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
        match self.blocks_to_afford(sats).await? {
            0 => {}
            blocks => self.mine(blocks).await?,
        }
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
