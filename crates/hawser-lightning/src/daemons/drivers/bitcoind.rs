//! A real bitcoind, over JSON-RPC.

use async_trait::async_trait;
use hawser_core::ToolError;

use super::{Chain, Tip};
use crate::daemons::launcher::Site;
use crate::model::Node;

pub(crate) struct Bitcoind;

fn missing<T>() -> Result<T, ToolError> {
    Err(ToolError::invalid_state("This implementation has no driver."))
}

impl Bitcoind {
    pub(crate) fn new(_: &Node) -> Result<Self, ToolError> {
        missing()
    }
    /// Fails until it answers, then gives it a wallet and its peers.
    pub(crate) async fn set_up(&self, _: &Site) -> Result<(), ToolError> {
        missing()
    }
}

#[async_trait]
impl Chain for Bitcoind {
    async fn tip(&self) -> Result<Tip, ToolError> {
        missing()
    }
    async fn mine(&self, _: u32) -> Result<(), ToolError> {
        missing()
    }
    async fn send(&self, _: &str, _: u64) -> Result<String, ToolError> {
        missing()
    }
    async fn has_transaction(&self, _: &str) -> Result<bool, ToolError> {
        missing()
    }
    async fn is_spent(&self, _: &str) -> Result<bool, ToolError> {
        missing()
    }
}
