//! The chain that runs inside Hawser.

use std::sync::Arc;

use async_trait::async_trait;
use hawser_core::{Call, ToolError};

use crate::errors::Failure;
use crate::lab::{NetworkTxn, SavedNetwork};
use hawser_nodes::chain::{Chain, ChainInfo, Tip, WalletInfo};
use hawser_nodes::spec::NodeSpec;

pub(crate) struct EmbeddedChain {
    network: Arc<SavedNetwork>,
    miner: String,
    /// Whether the miner was asked for by name. If not, any that has the coins may send them.
    is_chosen: bool,
}

impl EmbeddedChain {
    pub(crate) fn new(network: &Arc<SavedNetwork>, miner: &NodeSpec, is_chosen: bool) -> Self {
        Self { network: network.clone(), miner: miner.name.clone(), is_chosen }
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut NetworkTxn<'_>, String) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let miner = self.miner.clone();
        self.network.clone().transact(Call::default(), |txn| work(txn, miner)).await
    }
}

#[async_trait]
impl Chain for EmbeddedChain {
    fn name(&self) -> &str {
        &self.miner
    }

    async fn info(&self) -> Result<ChainInfo, ToolError> {
        Err(ToolError::internal("The built-in chain's state is read in a transaction."))
    }

    async fn wallet_info(&self) -> Result<WalletInfo, ToolError> {
        Err(ToolError::internal("The built-in chain's wallet is read in a transaction."))
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        self.in_turn(|txn, miner| Ok(txn.state.engine.new_address(&miner)?)).await
    }

    async fn check_can_send(&self, sats: u64) -> Result<(), ToolError> {
        self.in_turn(move |txn, _| Ok(txn.state.sponsor(sats).map(drop)?)).await
    }

    async fn tip(&self) -> Result<Tip, ToolError> {
        let chain = self.in_turn(|txn, _| Ok(txn.state.engine.chain_info())).await?;
        Ok(Tip { height: chain.height, time: chain.time.into(), feerate: chain.feerate })
    }

    async fn mine(&self, blocks: u32) -> Result<(), ToolError> {
        self.in_turn(move |txn, miner| txn.state.mine(&miner, blocks, &mut txn.tracker)).await
    }

    async fn send(&self, address: &str, sats: u64) -> Result<String, ToolError> {
        let (address, is_chosen) = (address.to_owned(), self.is_chosen);
        let sent = self.in_turn(move |txn, miner| {
            let miner = if is_chosen { miner } else { txn.state.sponsor(sats)? };
            txn.state.send(&miner, &address, sats, &mut txn.tracker)
        });
        sent.await
    }

    async fn has_transaction(&self, txid: &str) -> Result<bool, ToolError> {
        let txid = txid.to_owned();
        self.in_turn(move |txn, _| Ok(txn.state.engine.transaction(&txid).is_ok())).await
    }

    async fn is_spent(&self, point: &str) -> Result<bool, ToolError> {
        let point = point.to_owned();
        self.in_turn(move |txn, _| Ok(txn.state.engine.is_funding_spent(&point))).await
    }

    async fn is_left_out(&self, txid_or_point: &str) -> Result<bool, ToolError> {
        let named = txid_or_point.to_owned();
        let checked = self.in_turn(move |txn, _| {
            let engine = &txn.state.engine;
            let spender = engine.spender_of(&named);
            Ok(engine.transaction(spender.as_ref().unwrap_or(&named))?.height.is_none())
        });
        checked.await
    }
}
