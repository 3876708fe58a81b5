//! Waiting for news to pass between bitcoinds, each of which has a chain and a mempool of its own.

use futures_util::future::try_join_all;
use hawser_core::ToolError;

use super::Fleet;
use crate::daemons::Poller;
use hawser_nodes::spec::{Kind, NodeSpec};

impl Fleet {
    /// Waits until every running bitcoind has as many blocks as any, and gives that height.
    /// Hashes are not compared, since a tie between two forks lasts until the next block.
    pub(crate) async fn await_chains(&self) -> Result<u32, ToolError> {
        let height_at =
            |name| async move { Ok::<_, ToolError>(self.chain(name)?.tip().await?.height) };
        let names: Vec<_> = self.bitcoinds().map(|node| node.name.as_str()).collect();
        let heights = try_join_all(names.iter().map(|name| height_at(Some(*name)))).await?;
        let Some(&best) = heights.iter().max() else { return height_at(None).await };
        let poller = Poller::default();
        for (name, mut height) in names.into_iter().zip(heights) {
            while height < best {
                poller.tick_or_timeout(&format!("{name} has not received block {best}")).await?;
                height = height_at(Some(name)).await?;
            }
        }
        Ok(best)
    }

    /// Waits until any running bitcoind would mine this transaction.
    pub(crate) async fn await_relay(&self, txid: &str) -> Result<(), ToolError> {
        let (poller, nodes) = (Poller::default(), self.bitcoinds().collect::<Vec<_>>());
        for NodeSpec { name, .. } in nodes {
            let chain = self.chain(Some(name))?;
            while !chain.has_transaction(txid).await? {
                poller.tick_or_timeout(&format!("{name} has not received the transaction")).await?;
            }
        }
        Ok(())
    }

    fn bitcoinds(&self) -> impl Iterator<Item = &NodeSpec> {
        self.spec().of_kind(Kind::Bitcoin).filter(|node| node.is_daemon() && node.is_running())
    }
}
