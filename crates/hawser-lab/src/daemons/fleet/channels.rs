//! Opening and closing a channel, whatever runs at its ends.

use futures_util::future::try_join_all;
use hawser_core::{ErrorCode, ToolError, suggest};

use super::{Fleet, unfinished};
use crate::daemons::Poller;
use crate::lab::CONFIRMATIONS;
use hawser_nodes::node::{Channel, ChannelStatus, ChannelTerms};
use hawser_nodes::spec::NodeSpec;

const GOSSIP_SECONDS: u64 = 30;
const SWEEP_SECONDS: u64 = 10;

/// What an opener needs beyond a channel's capacity: fees, and the reserve of anchor channels.
pub(crate) fn fee_margin(sats_per_vbyte: u64) -> u64 {
    sats_per_vbyte.saturating_mul(1_000).max(100_000)
}

impl Fleet {
    /// Opens a channel to a node, or to a connected outside node's key. Gives its point, and what
    /// [`see_open`](Self::see_open) says. The peer and the feerate of `terms` are filled in here.
    pub(crate) async fn open_channel(
        &self,
        from: &str,
        to: &str,
        mut terms: ChannelTerms,
        auto_fund: bool,
    ) -> Result<(String, Option<String>), ToolError> {
        let mut ends = vec![self.with_chain_access(from)?];
        let (opener, capacity) = (self.lightning(from)?, terms.capacity);
        if from == to {
            return Err(ToolError::validation("A channel needs two different nodes."));
        } else if terms.push >= capacity {
            return Err(ToolError::validation("pushSats must be less than the capacity."));
        } else if self.spec().find(None, to).is_err() && opener.is_connected(to).await == Ok(true) {
            to.clone_into(&mut terms.peer);
        } else {
            ends.push(self.with_chain_access(to)?);
            terms.peer = self.lightning(to)?.info().await?.pubkey;
            self.connect(ends[0], ends[1]).await?;
        }
        let _purse = self.take_purse().await?;
        terms.feerate = self.chain(None)?.tip().await?.feerate;
        if auto_fund {
            let needed = capacity.saturating_add(fee_margin(terms.feerate));
            self.top_up(from, needed, capacity.saturating_mul(2)).await?;
        }
        let point = opener.open_channel(&terms).await?;
        let delay = self.see_open(&ends, &point).await?;
        Ok((point, delay))
    }

    /// Confirms the funding of a channel, and waits until it is active at each of `ends`, its opener
    /// first, and unless private is known to every node. Says what is missing if time runs out.
    pub(crate) async fn see_open(
        &self,
        ends: &[&NodeSpec],
        point: &str,
    ) -> Result<Option<String>, ToolError> {
        let (Some(opener), Some((txid, _))) = (ends.first(), point.split_once(':')) else {
            return Err(ToolError::internal(format!("'{point}' is not a channel point.")));
        };
        self.confirm(opener, txid).await.map_err(unfinished(format!("{point} was funded")))?;
        let waited = async {
            let (mut short_id, poller) = (None, Poller::default());
            for node in ends {
                let driver = self.driver(node)?;
                let is_up = |it: &Channel| it.point == point && it.is_active;
                let channel = loop {
                    match driver.channels().await?.into_iter().find(is_up) {
                        Some(channel) => break channel,
                        None => {
                            poller
                                .tick_or_timeout(&format!("it is not active at {}", node.name))
                                .await?
                        }
                    }
                };
                // Until LND has even a private channel in its graph, its invoices cannot name it.
                let own_id = channel.short_id.filter(|_| node.implementation.is_lnd());
                while let Some(id) = own_id
                    && !driver.can_route_over(id).await?
                {
                    poller.tick_or_timeout(&format!("{} lacks its peer's fees", node.name)).await?;
                }
                short_id = channel.short_id.filter(|_| !channel.is_private).or(short_id);
            }
            match short_id {
                Some(short_id) => self.await_gossip(short_id).await,
                None => Ok(()),
            }
        };
        Ok(waited.await.err().map(|error: ToolError| error.message))
    }

    async fn await_gossip(&self, short_id: u64) -> Result<(), ToolError> {
        let poller = &Poller::seconds(GOSSIP_SECONDS);
        let follows_chain = |node: &&NodeSpec| self.with_chain_access(&node.name).is_ok();
        let nodes = self.running_lightning().filter(follows_chain);
        // The ldk nodes share one graph, so one answers for all.
        let ldk = nodes.clone().find(|node| !node.is_daemon());
        let hear = |node| async move {
            let driver = self.driver(node)?;
            while !driver.can_route_over(short_id).await? {
                poller
                    .tick_or_timeout(&format!("gossip about it has not reached {}", node.name))
                    .await?;
            }
            Ok::<_, ToolError>(())
        };
        try_join_all(nodes.filter(|node| node.is_daemon()).chain(ldk).map(hear)).await.map(drop)
    }

    /// Closes the channel with this point, or this channel id, and confirms that.
    pub(crate) async fn close_channel(
        &self,
        name: &str,
        point: &str,
        force: bool,
    ) -> Result<(), ToolError> {
        let node = self.with_chain_access(name)?;
        let (driver, _purse) = (self.driver(node)?, self.take_purse().await?);
        let channel = closable(name, driver.channels().await?, point, force)?;
        let peer = self.names_by_key().await?.remove(&channel.peer);
        let payouts = self.asset_payouts([Some(name), peer.as_deref()], &channel).await?;
        driver.close_channel(&channel, force).await?;
        let closed = async {
            let (chain, poller) = (self.chain(node.backend.as_deref())?, Poller::default());
            while !chain.is_spent(&channel.point).await? {
                poller.tick_or_timeout("no closing transaction has been broadcast").await?;
            }
            chain.mine(CONFIRMATIONS).await?;
            if chain.is_left_out(&channel.point).await? {
                let feerate = chain.tip().await?.feerate;
                return Err(ToolError::invalid_state(format!(
                    "It pays too little to be mined at {feerate} sat/vB."
                )));
            }
            self.await_blocks().await
        };
        closed.await.map_err(unfinished(format!("{name} was asked to close {}", channel.point)))?;
        // The close is done. This only lets both ends' lists and wallets show it.
        let poller = Poller::seconds(SWEEP_SECONDS);
        let is_behind = |it: &Channel| {
            it.point == channel.point && !(force && it.status == ChannelStatus::ForceClosing)
        };
        for driver in
            [Some(driver), peer.and_then(|peer| self.lightning(&peer).ok())].iter().flatten()
        {
            while driver.channels().await.is_ok_and(|all| all.iter().any(is_behind))
                && poller.tick().await
            {}
        }
        for (name, id, total) in payouts.iter().filter(|_| !force) {
            while self.holding(name, id).await.is_ok_and(|held| held < *total)
                && poller.tick().await
            {}
        }
        Ok(())
    }

    /// What each running end of a channel will hold on chain of each asset, once it is closed.
    async fn asset_payouts(
        &self,
        ends: [Option<&str>; 2],
        channel: &Channel,
    ) -> Result<Vec<(String, String, u64)>, ToolError> {
        let mut payouts = Vec::new();
        for asset in channel.assets.iter().flatten() {
            for (end, share) in ends.into_iter().zip([asset.local_balance, asset.remote_balance]) {
                let Some(name) = end.filter(|name| self.tapd(name).is_ok()) else { continue };
                let total = self.holding(name, &asset.id).await?.saturating_add(share);
                payouts.push((name.to_owned(), asset.id.clone(), total));
            }
        }
        Ok(payouts)
    }
}

fn closable(name: &str, all: Vec<Channel>, point: &str, force: bool) -> Result<Channel, ToolError> {
    let is_meant = |it: &&Channel| {
        it.point.eq_ignore_ascii_case(point) || it.id.as_ref().is_some_and(|id| id == point)
    };
    let Some(channel) = all.iter().find(is_meant) else {
        let open = all.iter().filter(|channel| channel.status == ChannelStatus::Open);
        let known = suggest::list(&open.map(|channel| &channel.point).collect::<Vec<_>>());
        let message = format!("{name} has no channel {}. Open: {known}.", suggest::excerpt(point));
        return Err(ToolError::new(ErrorCode::NotFound, message));
    };
    match channel.status {
        ChannelStatus::Open if channel.is_active || force => Ok(channel.clone()),
        ChannelStatus::Open => {
            Err(ToolError::invalid_state("The peer is away, so it cannot agree.")
                .hint("Start it with start_node, or set force to true."))
        }
        ChannelStatus::Opening => Err(ToolError::invalid_state("The channel is not open yet.")
            .hint("Confirm it with mine_blocks first.")),
        _ => Err(ToolError::invalid_state("The channel is already closing.")
            .hint("mine_blocks confirms that.")),
    }
}
