//! The model's chain, whose miner has coins without end.

use std::sync::Arc;

use async_trait::async_trait;
use hawser_core::ToolError;
use hawser_nodes::chain::{Chain, ChainInfo, Tip, WalletInfo};

use super::model::{Shared, State};

pub(super) struct ModelChain(pub(super) Arc<Shared>);

fn not_modelled<T>(what: &str) -> Result<T, ToolError> {
    Err(ToolError::internal(format!("The model's chain has no {what}.")))
}

#[async_trait]
impl Chain for ModelChain {
    fn name(&self) -> &str {
        "backend1"
    }

    async fn tip(&self) -> Result<Tip, ToolError> {
        Ok(Tip { height: self.0.model.lock().height, time: 0, feerate: 1 })
    }

    async fn info(&self) -> Result<ChainInfo, ToolError> {
        not_modelled("block headers")
    }

    async fn wallet_info(&self) -> Result<WalletInfo, ToolError> {
        not_modelled("wallet")
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        not_modelled("wallet")
    }

    async fn mine(&self, blocks: u32) -> Result<(), ToolError> {
        self.0.model.lock().mine(blocks);
        Ok(())
    }

    async fn check_can_send(&self, _: u64) -> Result<(), ToolError> {
        Ok(())
    }

    async fn send(&self, address: &str, sats: u64) -> Result<String, ToolError> {
        Ok(self.0.model.lock().pay_address(address, sats))
    }

    async fn has_transaction(&self, txid: &str) -> Result<bool, ToolError> {
        Ok(self.0.model.lock().transactions.iter().any(|it| it.txid == txid))
    }

    async fn is_spent(&self, point: &str) -> Result<bool, ToolError> {
        let model = self.0.model.lock();
        let channel = model.channels.iter().find(|channel| channel.point() == point);
        Ok(channel
            .is_some_and(|it| matches!(it.state, State::Closing { .. } | State::Closed { .. })))
    }
}
