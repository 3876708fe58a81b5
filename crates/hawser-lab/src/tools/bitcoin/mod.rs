//! The chain and the bitcoin nodes' wallets.

mod chain;
mod wallets;

use hawser_core::ToolError;
use serde_json::Value;

use self::chain::{GetBlockchainInfo, MineBlocks, SetAutoMineMode};
use self::wallets::{GetBitcoinWalletInfo, GetNewBitcoinAddress, SendBitcoin};
use super::Registry;
use crate::daemons::Fleet;
use hawser_nodes::drivers::Bitcoind;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<MineBlocks>();
    tools.on_network::<GetBlockchainInfo>();
    tools.on_network::<GetBitcoinWalletInfo>();
    tools.on_network::<SendBitcoin>();
    tools.on_network::<GetNewBitcoinAddress>();
    tools.on_network::<SetAutoMineMode>();
}

/// The running bitcoin node that was asked for, or else the first, if it is a real bitcoind.
fn bitcoind(fleet: &Fleet, name: Option<&str>) -> Result<Option<(String, Bitcoind)>, ToolError> {
    let node = Some(fleet.spec().miner(name)?).filter(|node| node.is_daemon());
    node.map(|node| Ok((node.name.clone(), Bitcoind::new(node)?))).transpose()
}

/// What was done stays done, so a node that is slow to see it is no failure.
fn with_delay(mut result: Value, waited: Result<(), ToolError>) -> Value {
    if let Err(delay) = waited {
        result["warning"] = delay.message.into();
    }
    result
}
