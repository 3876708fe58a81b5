//! The one interface to the chain, built in or a bitcoind's.

use async_trait::async_trait;
use hawser_core::{JsonObject, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

/// The last block of the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tip {
    /// Its height.
    pub height: u32,
    /// Its time, in Unix seconds.
    pub time: u64,
    /// What it costs to get into the next block, in satoshis per virtual byte.
    pub feerate: u64,
}

/// The state of the chain, under the names of bitcoind's `getblockchaininfo`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChainInfo {
    /// Always `regtest`.
    pub chain: String,
    /// The height.
    pub blocks: u32,
    /// The height of the last header.
    pub headers: u32,
    /// The last block's hash.
    pub bestblockhash: String,
    /// The difficulty of mining.
    pub difficulty: f64,
    /// The median time of the last eleven blocks, in Unix seconds.
    pub mediantime: u64,
    /// 1 once every block is verified.
    pub verificationprogress: Number,
}

/// A bitcoin node's wallet, under the names of bitcoind's `getwalletinfo`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WalletInfo {
    /// Empty for the default wallet.
    pub walletname: String,
    /// What it can spend, in BTC.
    pub balance: Number,
    /// What others have sent it that is not yet mined, in BTC.
    pub unconfirmed_balance: Number,
    /// Mining rewards that cannot be spent yet, in BTC.
    pub immature_balance: Number,
    /// How many transactions concern it.
    pub txcount: u64,
    /// The rest of the node's answer, which differs between versions.
    #[serde(flatten)]
    pub other: JsonObject,
}

/// The chain, through one running bitcoin node and its wallet.
#[async_trait]
pub trait Chain: Send + Sync {
    /// That node's name in its network.
    fn name(&self) -> &str;

    /// The last block, and what it costs to get into the next.
    async fn tip(&self) -> Result<Tip, ToolError>;

    /// The state of the chain.
    async fn info(&self) -> Result<ChainInfo, ToolError>;

    /// The state of the wallet.
    async fn wallet_info(&self) -> Result<WalletInfo, ToolError>;

    /// A fresh address of the wallet.
    async fn new_address(&self) -> Result<String, ToolError>;

    /// Mines `blocks`, with the rewards going to the wallet.
    async fn mine(&self, blocks: u32) -> Result<(), ToolError>;

    /// Fails unless the wallet has `sats` and a fee, or can mine them. Nothing is mined.
    async fn check_can_send(&self, sats: u64) -> Result<(), ToolError>;

    /// Sends, first mining the fewest blocks that let it. Gives the txid. The caller has checked
    /// that `address` is for regtest.
    async fn send(&self, address: &str, sats: u64) -> Result<String, ToolError>;

    /// Whether this transaction is in a block or in the mempool.
    async fn has_transaction(&self, txid: &str) -> Result<bool, ToolError>;

    /// Whether a transaction in a block or in the mempool spends this output.
    async fn is_spent(&self, point: &str) -> Result<bool, ToolError>;

    /// Whether the blocks just mined left out, for its low fee, the transaction with this id or
    /// the one that spends this output. Only the built-in chain's miners refuse any.
    async fn is_left_out(&self, _txid_or_point: &str) -> Result<bool, ToolError> {
        Ok(false)
    }
}
