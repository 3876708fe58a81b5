//! The chain that runs inside Hawser, behind the interface that a bitcoind has.

use async_trait::async_trait;
use hawser_core::{JsonObject, ToolError};
use hawser_nodes::chain::{Chain, ChainInfo, Tip, WalletInfo};
use hawser_regtest::{Error, Network};
use rust_decimal::Decimal;
use serde_json::{Number, json};

use super::NetworkHandle;

pub(super) struct BuiltInChain {
    network: NetworkHandle,
    miner: String,
}

impl BuiltInChain {
    pub(super) fn new(network: NetworkHandle, miner: &str) -> Self {
        Self { network, miner: miner.to_owned() }
    }

    /// Runs `work` on the engine, with this miner's name.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ToolError> {
        let miner = self.miner.clone();
        self.network.engine(move |engine| work(engine, &miner)).await
    }
}

/// An amount in BTC. It is made from decimal text, so that it reads back as exactly `sats`.
fn to_btc(sats: u64) -> Result<Number, ToolError> {
    let text = Decimal::from_i128_with_scale(sats.into(), 8).normalize().to_string();
    text.parse().map_err(|_| ToolError::internal(format!("{text} is not a JSON number.")))
}

#[async_trait]
impl Chain for BuiltInChain {
    fn name(&self) -> &str {
        &self.miner
    }

    async fn tip(&self) -> Result<Tip, ToolError> {
        let chain = self.run(|engine, _| Ok(engine.chain_info())).await?;
        Ok(Tip { height: chain.height, time: chain.time.into(), feerate: chain.feerate })
    }

    async fn info(&self) -> Result<ChainInfo, ToolError> {
        let chain = self.run(|engine, _| Ok(engine.chain_info())).await?;
        Ok(ChainInfo {
            chain: "regtest".into(),
            blocks: chain.height,
            headers: chain.height,
            bestblockhash: chain.best_block_hash,
            difficulty: chain.difficulty,
            mediantime: chain.median_time.into(),
            verificationprogress: 1.into(),
        })
    }

    async fn wallet_info(&self) -> Result<WalletInfo, ToolError> {
        let (balance, chain) =
            self.run(|engine, miner| Ok((engine.balance(miner)?, engine.chain_info()))).await?;
        let last_block = json!({"hash": chain.best_block_hash, "height": chain.height});
        Ok(WalletInfo {
            walletname: String::new(),
            balance: to_btc(balance.confirmed_sats + balance.unconfirmed_change_sats)?,
            unconfirmed_balance: to_btc(balance.unconfirmed_incoming_sats)?,
            immature_balance: to_btc(balance.immature_sats)?,
            txcount: balance.transactions as u64,
            other: JsonObject::from_iter([
                ("private_keys_enabled".into(), true.into()),
                ("descriptors".into(), true.into()),
                ("scanning".into(), false.into()),
                ("lastprocessedblock".into(), last_block),
            ]),
        })
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        self.run(Network::new_address).await
    }

    async fn mine(&self, blocks: u32) -> Result<(), ToolError> {
        self.run(move |engine, miner| engine.mine(miner, blocks)).await
    }

    async fn check_can_send(&self, sats: u64) -> Result<(), ToolError> {
        self.run(move |engine, miner| engine.blocks_to_afford(miner, sats).map(drop)).await
    }

    async fn send(&self, address: &str, sats: u64) -> Result<String, ToolError> {
        let address = address.to_owned();
        self.run(move |engine, miner| {
            let blocks = engine.blocks_to_afford(miner, sats)?;
            if blocks > 0 {
                engine.mine(miner, blocks)?;
            }
            engine.send(miner, &address, sats)
        })
        .await
    }

    async fn has_transaction(&self, txid: &str) -> Result<bool, ToolError> {
        let txid = txid.to_owned();
        self.run(move |engine, _| Ok(engine.transaction(&txid).is_ok())).await
    }

    async fn is_spent(&self, point: &str) -> Result<bool, ToolError> {
        let point = point.to_owned();
        self.run(move |engine, _| Ok(engine.is_funding_spent(&point))).await
    }

    async fn is_left_out(&self, txid_or_point: &str) -> Result<bool, ToolError> {
        let named = txid_or_point.to_owned();
        self.run(move |engine, _| {
            let txid = engine.spender_of(&named).unwrap_or(named);
            Ok(engine.transaction(&txid)?.height.is_none())
        })
        .await
    }
}
