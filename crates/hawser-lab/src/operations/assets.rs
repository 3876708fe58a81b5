//! Minting and sending Taproot Assets, up to the point where every node concerned shows it.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::drivers::tapd::NewAsset;
use hawser_nodes::drivers::{Lnd, Tapd};
use hawser_nodes::node::{
    Channel, ChannelAsset, ChannelStatus, CheckedInvoice, PaymentOptions, PaymentTarget,
};
use hawser_nodes::spec::{Implementation, Kind, NodeSpec, Protocol};
use hawser_regtest::Payment;

use super::channels::{self, Opened};
use super::coins::{self, SpendingLock};
use super::{blocks, members, payments, peers};
use crate::executor::{NetworkHandle, USUAL_TIMEOUT};

/// What Polar deposits for fees.
const DEPOSIT_SATS: u64 = 1_000_000;
/// A wallet with this much gets no deposit. It is enough to go on and fund an asset channel.
const AMPLE_SATS: u64 = 300_000;
const TAP_NODES: [Implementation; 2] = [Implementation::Tapd, Implementation::Litd];
const LITD: [Implementation; 1] = [Implementation::Litd];

/// A new asset.
pub(crate) struct Mint {
    pub(crate) batch_key: String,
    /// `None` while its batch is left pending.
    pub(crate) published: Option<PublishedAsset>,
}

pub(crate) struct PublishedAsset {
    pub(crate) txid: String,
    pub(crate) asset_id: String,
}

/// The asset API of the running tapd or litd called `name`.
pub(crate) fn tapd(network: &NetworkHandle, name: &str) -> Result<Tapd, ToolError> {
    Tapd::new(&network.deployment(), members::running_as(&network.spec(), name, &TAP_NODES)?)
}

/// The Lightning node whose wallet pays a tap node's fees, with coins if `auto_fund` says so.
async fn fee_payer(
    network: &NetworkHandle,
    lock: &SpendingLock,
    name: &str,
    auto_fund: bool,
) -> Result<NodeSpec, ToolError> {
    let spec = network.spec();
    let node = members::running_as(&spec, name, &TAP_NODES)?;
    let payer = if node.kind() == Kind::Tap { spec.backend_of(node)? } else { node };
    let payer = members::with_chain_access(&spec, &payer.name)?;
    if auto_fund && network.driver(payer)?.balance().await?.confirmed < AMPLE_SATS {
        coins::deposit(network, lock, &payer.name, DEPOSIT_SATS).await?;
    }
    Ok(payer.clone())
}

/// Has `name` learn the assets that `source` knows, and says how many were new to it.
pub(crate) async fn sync_universe(
    network: &NetworkHandle,
    name: &str,
    source: &str,
) -> Result<usize, ToolError> {
    let learner = tapd(network, name)?;
    let spec = network.spec();
    let source = members::running_as(&spec, source, &TAP_NODES)?;
    if source.name == name {
        return Err(ToolError::validation(format!("{name} cannot sync from itself.")));
    }
    let port = if source.kind() == Kind::Tap { Protocol::Grpc } else { Protocol::Web };
    learner.sync_universe(&network.launcher().address(source, port)?).await
}

/// Adds an asset to the node's batch and, if `finalize`, publishes and confirms the batch.
pub(crate) async fn mint(
    network: &NetworkHandle,
    name: &str,
    new_asset: &NewAsset<'_>,
    finalize: bool,
    auto_fund: bool,
) -> Result<Mint, ToolError> {
    let minter = tapd(network, name)?;
    minter.check_can_mint(new_asset)?;
    let lock = coins::lock_onchain_spending(network).await?;
    let payer = fee_payer(network, &lock, name, auto_fund).await?;
    let batch_key = minter.add_to_batch(new_asset).await?;
    if !finalize {
        return Ok(Mint { batch_key, published: None });
    }
    let txid = minter.finalize().await?;
    let confirmed = async {
        blocks::confirm_transaction(network, &payer, &txid).await?;
        let wait = network.wait(USUAL_TIMEOUT);
        while !minter.has_minted(&txid).await? {
            wait.tick_or_timeout(&format!("{name} has not seen it confirmed")).await?;
        }
        let mut assets = minter.assets().await?.into_iter();
        let asset =
            assets.find(|it| it.name == new_asset.name && it.anchor_outpoint.starts_with(&txid));
        asset.ok_or_else(|| ToolError::internal(format!("{name} does not list the asset.")))
    };
    let done = format!("The mint {txid} was broadcast");
    let asset = confirmed.await.map_err(|error| network.unfinished(done, error))?;
    Ok(Mint { batch_key, published: Some(PublishedAsset { txid, asset_id: asset.id }) })
}

/// Sends an asset on chain. Gives the txid once the receiver has it too, if that runs here.
pub(crate) async fn send(
    network: &NetworkHandle,
    name: &str,
    address: &str,
    auto_fund: bool,
) -> Result<String, ToolError> {
    let sender = tapd(network, name)?;
    let lock = coins::lock_onchain_spending(network).await?;
    let wanted = sender.decode_address(address).await?;
    check_holding(network, name, &wanted.id, wanted.amount).await?;
    let payer = fee_payer(network, &lock, name, auto_fund).await?;
    let address = &wanted.encoded;
    let txid = sender.send(address).await?;
    let delivered = async {
        blocks::confirm_transaction(network, &payer, &txid).await?;
        let wait = network.wait(USUAL_TIMEOUT);
        for node in &network.spec().nodes {
            let Ok(receiver) = tapd(network, &node.name) else { continue };
            let is_receiver = receiver.owns(address).await?;
            while is_receiver && !receiver.has_received(address, &txid).await? {
                wait.tick_or_timeout(&format!("{} has not received the proof", node.name)).await?;
            }
        }
        while !sender.is_done_sending().await? {
            wait.tick_or_timeout(&format!("{name} has not seen it confirmed")).await?;
        }
        Ok(())
    };
    let done = format!("The transfer {txid} was broadcast");
    delivered.await.map_err(|error| network.unfinished(done, error))?;
    Ok(txid)
}

/// Opens and confirms a channel between two litd nodes that holds `amount` of an asset.
pub(crate) async fn fund_channel(
    network: &NetworkHandle,
    from: &str,
    to: &str,
    asset_id: &str,
    amount: u64,
) -> Result<Opened, ToolError> {
    let spec = network.spec();
    let opener = members::running_as(&spec, from, &LITD)?;
    let peer = members::running_as(&spec, to, &LITD)?;
    if from == to {
        return Err(ToolError::validation("A channel needs two different nodes."));
    }
    let funder = tapd(network, from)?;
    let _lock = coins::lock_onchain_spending(network).await?;
    check_holding(network, from, asset_id, amount).await?;
    sync_universe(network, to, from).await?;
    peers::connect(network, opener, peer).await?;
    let point = funder.fund_channel(&members::pubkey(network, to).await?, asset_id, amount).await?;
    let opened = channels::confirm_channel(network, &[opener, peer], point).await?;
    let wait = network.wait(USUAL_TIMEOUT);
    while funder.is_done_sending().await == Ok(false) && wait.tick().await {}
    Ok(opened)
}

/// Each asset in each open channel of a litd node.
pub(crate) async fn in_channels(
    network: &NetworkHandle,
    name: &str,
) -> Result<Vec<(ChannelAsset, Channel)>, ToolError> {
    let node = network.driver(members::running_as(&network.spec(), name, &LITD)?)?;
    let channels = node.channels().await?;
    let open = channels.iter().filter(|channel| channel.status == ChannelStatus::Open);
    let with_assets = open.flat_map(|channel| {
        channel.assets.iter().flatten().map(|asset| (asset.clone(), channel.clone()))
    });
    Ok(with_assets.collect())
}

/// The way in which an asset is to pass through a channel.
#[derive(Clone, Copy)]
enum Direction {
    Send,
    Receive,
}

/// The peer of the active channel that can pass most of an asset, if that is at least `needed`.
async fn best_peer(
    network: &NetworkHandle,
    name: &str,
    asset_id: &str,
    direction: Direction,
    needed: u64,
) -> Result<String, ToolError> {
    let (verb, room): (_, fn(&ChannelAsset) -> u64) = match direction {
        Direction::Send => ("send", |asset| asset.local_balance),
        Direction::Receive => ("receive", |asset| asset.remote_balance),
    };
    let all = in_channels(network, name).await?.into_iter();
    let usable = all.filter(|(asset, channel)| asset.id == asset_id && channel.is_active);
    let cause = match usable.map(|(asset, channel)| (room(&asset), channel.peer)).max() {
        Some((most, peer)) if most >= needed => return Ok(peer),
        Some((most, _)) => format!("{name} can {verb} at most {most} of that asset."),
        None => format!("{name} has no active channel with that asset."),
    };
    Err(ToolError::invalid_state(cause).hint("fund_tap_channel opens one that can."))
}

/// Creates an invoice for an amount of an asset that one of the node's channels can bring in.
pub(crate) async fn create_invoice(
    network: &NetworkHandle,
    name: &str,
    asset_id: &str,
    amount: u64,
) -> Result<String, ToolError> {
    let peer = best_peer(network, name, asset_id, Direction::Receive, amount).await?;
    tapd(network, name)?.create_invoice(&peer, asset_id, amount).await
}

/// Pays a BOLT 11 invoice with an asset from one of the node's channels.
pub(crate) async fn pay_invoice(
    network: &NetworkHandle,
    name: &str,
    asset_id: &str,
    invoice: &str,
) -> Result<(CheckedInvoice, Payment), ToolError> {
    let peer = best_peer(network, name, asset_id, Direction::Send, 1).await?;
    let target = payments::check_target(network, invoice, None).await?;
    let PaymentTarget::Invoice(invoice) = &target else {
        return Err(ToolError::validation("An asset can pay only a BOLT 11 invoice."));
    };
    let lnd = Lnd::new(&network.deployment(), members::running_as(&network.spec(), name, &LITD)?)?;
    let assets = tapd(network, name)?;
    let paying = assets.pay(&lnd, &peer, asset_id, invoice);
    let payment =
        payments::pay_and_record(network, &lnd, &target, &PaymentOptions::default(), paying)
            .await?;
    Ok((invoice.clone(), payment))
}

/// What a node will hold on chain of one asset, once a channel is closed.
pub(super) struct Payout {
    node: String,
    asset_id: String,
    total: u64,
}

/// The payouts of closing `channel`, for those of its `ends` that run and know assets.
pub(super) async fn payouts(
    network: &NetworkHandle,
    ends: [Option<&str>; 2],
    channel: &Channel,
) -> Result<Vec<Payout>, ToolError> {
    let mut payouts = Vec::new();
    for asset in channel.assets.iter().flatten() {
        for (end, share) in ends.into_iter().zip([asset.local_balance, asset.remote_balance]) {
            let Some(name) = end.filter(|name| tapd(network, name).is_ok()) else { continue };
            let total = holding(network, name, &asset.id).await?.saturating_add(share);
            payouts.push(Payout { node: name.to_owned(), asset_id: asset.id.clone(), total });
        }
    }
    Ok(payouts)
}

/// Gives the nodes up to `timeout` to show their `payouts`.
pub(super) async fn await_payouts(network: &NetworkHandle, payouts: &[Payout], timeout: Duration) {
    let wait = network.wait(timeout);
    for Payout { node, asset_id, total } in payouts {
        while holding(network, node, asset_id).await.is_ok_and(|held| held < *total)
            && wait.tick().await
        {}
    }
}

/// How much of an asset a node has on chain.
async fn holding(network: &NetworkHandle, name: &str, asset_id: &str) -> Result<u64, ToolError> {
    let balances = tapd(network, name)?.balances().await?;
    Ok(balances.iter().find(|it| it.id == asset_id).map_or(0, |it| it.balance))
}

async fn check_holding(
    network: &NetworkHandle,
    name: &str,
    asset_id: &str,
    amount: u64,
) -> Result<(), ToolError> {
    let held = holding(network, name, asset_id).await?;
    if held >= amount {
        return Ok(());
    }
    let message = format!("{name} has {held} of the asset {asset_id}, not {amount}.");
    Err(ToolError::invalid_state(message).hint("get_tap_balances shows what it holds."))
}
