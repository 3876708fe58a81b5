//! Mining and depositing, with every daemon kept abreast.

use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::future::try_join_all;
use hawser_core::ToolError;
use tokio::sync::OwnedMutexGuard;

use super::{Fleet, unfinished};
use crate::daemons::Poller;
use crate::lab::{CONFIRMATIONS, cancelled};
use hawser_nodes::spec::{Implementation, Kind, NodeSpec};

/// LND takes a chain whose last block is two hours old for one that it has not caught up with.
const STALE_SECONDS: u64 = 3_600;

impl Fleet {
    /// Waits until this call alone spends on chain, and the daemons are ready for it.
    pub(crate) async fn take_purse(&self) -> Result<OwnedMutexGuard<()>, ToolError> {
        let purse = tokio::select! {
            biased;
            () = self.call.cancelled() => return Err(cancelled()),
            purse = self.network.daemons.purse.clone().lock_owned() => purse,
        };
        self.freshen_chain().await?;
        self.await_blocks().await.map(|()| purse)
    }

    /// Mines a block if the last one is old.
    pub(in crate::daemons) async fn freshen_chain(&self) -> Result<(), ToolError> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let chain = self.chain(None)?;
        if chain.tip().await?.time + STALE_SECONDS < now {
            chain.mine(1).await?;
        }
        Ok(())
    }

    /// Waits until every daemon whose backend runs has taken in the last block.
    pub(crate) async fn await_blocks(&self) -> Result<(), ToolError> {
        if self.spec().default_miner().is_none() {
            return Ok(());
        }
        let height = self.await_chains().await?;
        let follows_chain = |node: &&NodeSpec| {
            node.is_daemon() && self.spec().backend_of(node).is_ok_and(NodeSpec::is_running)
        };
        let catch_up = |node| async move {
            let (driver, name) = (self.driver(node)?, &node.name);
            let runs = || self.network.peek(|it| it.running(None, name).is_ok()) == Some(true);
            // It runs a program twice for each block, and tells its height only after the last.
            let poller = match node.implementation {
                Implementation::CoreLightning => Poller::seconds(240),
                _ => Poller::default(),
            };
            loop {
                match driver.info().await {
                    Ok(info) if info.height >= height && info.is_synced => return Ok(()),
                    _ if !runs() => return Ok::<_, ToolError>(()),
                    _ => {
                        poller
                            .tick_or_timeout(&format!("{name} has not seen block {height}"))
                            .await?
                    }
                }
            }
        };
        try_join_all(self.running_lightning().filter(follows_chain).map(catch_up)).await.map(drop)
    }

    /// Waits for a transaction to reach the chain through `node`'s backend, and confirms it.
    pub(crate) async fn confirm(&self, node: &NodeSpec, txid: &str) -> Result<(), ToolError> {
        let (chain, poller) = (self.chain(node.backend.as_deref())?, Poller::default());
        while !chain.has_transaction(txid).await? {
            poller
                .tick_or_timeout(&format!("the transaction {txid} has not been broadcast"))
                .await?;
        }
        chain.mine(CONFIRMATIONS).await?;
        if chain.is_left_out(txid).await? {
            let feerate = chain.tip().await?.feerate;
            return Err(ToolError::invalid_state(format!(
                "It pays too little to be mined at {feerate} sat/vB."
            )));
        }
        self.await_blocks().await
    }

    /// Gives a Lightning node confirmed coins, and returns the txid. The caller holds the purse.
    pub(crate) async fn deposit(&self, name: &str, sats: u64) -> Result<String, ToolError> {
        let (node, chain) = (self.with_chain_access(name)?, self.chain(None)?);
        let txid = chain.send(&self.driver(node)?.new_address().await?, sats).await?;
        let confirmed = async {
            chain.mine(CONFIRMATIONS).await?;
            self.await_blocks().await
        };
        confirmed.await.map_err(unfinished(format!("{sats} sats were sent to {name}")))?;
        Ok(txid)
    }

    /// Deposits `deposit` unless the node already has `needed` confirmed.
    pub(crate) async fn top_up(
        &self,
        name: &str,
        needed: u64,
        deposit: u64,
    ) -> Result<(), ToolError> {
        if self.lightning(name)?.balance().await?.confirmed < needed {
            self.deposit(name, deposit.max(needed)).await?;
        }
        Ok(())
    }

    /// The running Lightning node called `name`, if its backend runs too.
    pub(crate) fn with_chain_access(&self, name: &str) -> Result<&NodeSpec, ToolError> {
        let node = self.spec().running(Some(Kind::Lightning), name)?;
        self.spec().miner(node.backend.as_deref()).map(|_| node)
    }
}
