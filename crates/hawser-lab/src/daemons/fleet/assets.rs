//! Minting and sending Taproot Assets, up to the point where every node concerned shows it.

use hawser_core::ToolError;

use super::{Fleet, unfinished};
use crate::daemons::Poller;
use hawser_nodes::drivers::Tapd;
use hawser_nodes::drivers::tapd::NewAsset;
use hawser_nodes::spec::{Implementation, Kind, NodeSpec, Protocol};

/// What Polar deposits.
const DEPOSIT_SATS: u64 = 1_000_000;
/// Enough that the node can go on to fund an asset channel.
const AMPLE_SATS: u64 = 300_000;
const TAP_NODES: [Implementation; 2] = [Implementation::Tapd, Implementation::Litd];

pub(crate) struct Mint {
    pub(crate) batch_key: String,
    /// The txid and the asset's id, unless the batch was left pending.
    pub(crate) outcome: Option<(String, String)>,
}

impl Fleet {
    /// The assets of the running tapd or litd called `name`.
    pub(crate) fn tapd(&self, name: &str) -> Result<Tapd, ToolError> {
        Tapd::new(&self.deployment, self.running_as(name, &TAP_NODES)?)
    }

    /// The Lightning node whose wallet pays a tap node's fees, with coins if `auto_fund` says so.
    async fn fee_payer(&self, name: &str, auto_fund: bool) -> Result<&NodeSpec, ToolError> {
        let node = self.running_as(name, &TAP_NODES)?;
        let payer = if node.kind() == Kind::Tap { self.spec().backend_of(node)? } else { node };
        if auto_fund {
            self.top_up(&payer.name, AMPLE_SATS, DEPOSIT_SATS).await?;
        }
        self.with_chain_access(&payer.name)
    }

    /// Has `name` learn the assets that `source` knows, and says how many were news.
    pub(crate) async fn sync_universe(&self, name: &str, source: &str) -> Result<usize, ToolError> {
        let (tapd, source) = (self.tapd(name)?, self.running_as(source, &TAP_NODES)?);
        if source.name == name {
            return Err(ToolError::validation(format!("{name} cannot sync from itself.")));
        }
        let port = if source.kind() == Kind::Tap { Protocol::Grpc } else { Protocol::Web };
        tapd.sync_universe(&self.launcher.address(source, port)?).await
    }

    pub(crate) async fn mint(
        &self,
        name: &str,
        seedling: &NewAsset<'_>,
        finalize: bool,
        auto_fund: bool,
    ) -> Result<Mint, ToolError> {
        let (tapd, _purse) = (self.tapd(name)?, self.take_purse().await?);
        let payer = self.fee_payer(name, auto_fund).await?;
        let batch_key = tapd.add_to_batch(seedling).await?;
        if !finalize {
            return Ok(Mint { batch_key, outcome: None });
        }
        let txid = tapd.finalize().await?;
        let confirmed = async {
            self.confirm(payer, &txid).await?;
            let poller = Poller::default();
            while !tapd.has_minted(&txid).await? {
                poller.tick_or_timeout(&format!("{name} has not seen it confirmed")).await?;
            }
            let mut assets = tapd.assets().await?.into_iter();
            let asset =
                assets.find(|it| it.name == seedling.name && it.anchor_outpoint.starts_with(&txid));
            asset.ok_or_else(|| ToolError::internal(format!("{name} does not list the asset.")))
        };
        let asset =
            confirmed.await.map_err(unfinished(format!("The mint {txid} was broadcast")))?;
        Ok(Mint { batch_key, outcome: Some((txid, asset.id)) })
    }

    /// Gives the txid, once the receiver has the asset too, if it is a running node here.
    pub(crate) async fn send_asset(
        &self,
        name: &str,
        address: &str,
        auto_fund: bool,
    ) -> Result<String, ToolError> {
        let (tapd, _purse) = (self.tapd(name)?, self.take_purse().await?);
        let wanted = tapd.decode_address(address).await?;
        self.check_holding(name, &wanted.id, wanted.amount).await?;
        let (payer, address) = (self.fee_payer(name, auto_fund).await?, &wanted.encoded);
        let txid = tapd.send(address).await?;
        let delivered = async {
            self.confirm(payer, &txid).await?;
            let poller = Poller::default();
            for node in self.spec().daemons() {
                let Ok(receiver) = self.tapd(&node.name) else { continue };
                let is_receiver = receiver.owns(address).await?;
                while is_receiver && !receiver.has_received(address, &txid).await? {
                    poller
                        .tick_or_timeout(&format!("{} has not received the proof", node.name))
                        .await?;
                }
            }
            while !tapd.is_done_sending().await? {
                poller.tick_or_timeout(&format!("{name} has not seen it confirmed")).await?;
            }
            Ok(())
        };
        delivered.await.map_err(unfinished(format!("The transfer {txid} was broadcast")))?;
        Ok(txid)
    }

    /// Gives the channel's point, and what [`see_open`](Self::see_open) says.
    pub(crate) async fn fund_asset_channel(
        &self,
        [from, to]: [&str; 2],
        id: &str,
        amount: u64,
    ) -> Result<(String, Option<String>), ToolError> {
        let litd = |name| self.running_as(name, &[Implementation::Litd]);
        let ends = [litd(from)?, litd(to)?];
        if from == to {
            return Err(ToolError::validation("A channel needs two different nodes."));
        }
        let (tapd, _purse) = (self.tapd(from)?, self.take_purse().await?);
        self.check_holding(from, id, amount).await?;
        self.sync_universe(to, from).await?;
        self.connect(ends[0], ends[1]).await?;
        let point = tapd.fund_channel(ends[1].pubkey().unwrap_or_default(), id, amount).await?;
        let (delay, poller) = (self.see_open(&ends, &point).await?, Poller::default());
        while tapd.is_done_sending().await == Ok(false) && poller.tick().await {}
        Ok((point, delay))
    }

    /// How much of an asset a node has on chain.
    pub(super) async fn holding(&self, name: &str, id: &str) -> Result<u64, ToolError> {
        let balances = self.tapd(name)?.balances().await?;
        Ok(balances.iter().find(|it| it.id == id).map_or(0, |it| it.balance))
    }

    async fn check_holding(&self, name: &str, id: &str, amount: u64) -> Result<(), ToolError> {
        let held = self.holding(name, id).await?;
        if held >= amount {
            return Ok(());
        }
        Err(ToolError::invalid_state(format!("{name} has {held} of the asset {id}, not {amount}."))
            .hint("get_tap_balances shows what it holds."))
    }
}
