//! The methods of a node's wallets.

mod addresses;
mod bumping;
mod coins;
mod descriptors;
mod fees;
mod fields;
mod funding;
mod history;
mod management;
mod options;
mod selection;
mod sending;
mod signing;

use hawser_regtest::detail::wallets::{DescriptorWallet, OpenWallet};
use hawser_regtest::{Error, Network};
use serde::Serialize;

pub(super) use self::descriptors::key_ring;
pub(super) use self::fields::OmitNone;
pub(super) use self::funding::signed_vsize;
use super::codes::WALLET_ERROR;
use super::{Arguments, Call, Endpoint, Methods};
use crate::json_rpc::RpcError;

const WALLET_NOT_FOUND: i32 = -18;
const WALLET_NOT_SPECIFIED: i32 = -19;

pub(super) fn register(methods: &mut Methods) {
    addresses::register(methods);
    bumping::register(methods);
    coins::register(methods);
    descriptors::register(methods);
    history::register(methods);
    management::register(methods);
    sending::register(methods);
    signing::register(methods);
}

impl From<Error> for RpcError {
    fn from(error: Error) -> Self {
        wallet_error(error)
    }
}

fn wallet_error(message: impl ToString) -> RpcError {
    RpcError::new(WALLET_ERROR, message)
}

fn invalid_parameter(message: impl ToString) -> RpcError {
    RpcError::new(super::codes::INVALID_PARAMETER, message)
}

/// The wallet that a call is for, and the call's arguments.
fn open(call: Call<'_>) -> Result<(OpenWallet<'_>, Arguments<'_>), RpcError> {
    Ok((open_wallet(call.network, call.endpoint)?, call.arguments))
}

fn open_wallet<'a>(
    network: &'a mut Network,
    endpoint: &Endpoint,
) -> Result<OpenWallet<'a>, RpcError> {
    let wallets = network.served_wallets(&endpoint.node)?;
    let position = match &endpoint.wallet {
        // Until a second wallet is created every path means the node's own, as it did when a node
        // had only that one.
        Some(name) if wallets.len() > 1 => loaded_position(wallets, name)?,
        _ => default_position(wallets)?,
    };
    Ok(network.open_served_wallet(&endpoint.node, position)?)
}

fn loaded_position(wallets: &[DescriptorWallet], name: &str) -> Result<usize, RpcError> {
    let found =
        wallets.iter().position(|it| it.settings().name == name && it.load_order().is_some());
    let message = "Requested wallet does not exist or is not loaded";
    found.ok_or_else(|| RpcError::new(WALLET_NOT_FOUND, message))
}

/// The wallet of a call that names none: the node's own, or while that is unloaded the only loaded
/// one. Bitcoin Core refuses whenever several are loaded, but a fresh Core has no wallet, so a
/// script that creates one there goes on without naming it.
fn default_position(wallets: &[DescriptorWallet]) -> Result<usize, RpcError> {
    let mut loaded =
        (0..wallets.len()).filter(|position| wallets[*position].load_order().is_some());
    match (loaded.next(), loaded.next()) {
        (Some(position @ 0), _) | (Some(position), None) => Ok(position),
        (None, _) => Err(RpcError::new(
            WALLET_NOT_FOUND,
            "No wallet is loaded. Load a wallet using loadwallet or create a new one with \
             createwallet. (Note: A default wallet is no longer automatically created)",
        )),
        (Some(_), Some(_)) => Err(RpcError::new(
            WALLET_NOT_SPECIFIED,
            "Multiple wallets are loaded. Please select which wallet to use by requesting the RPC \
             through the /wallet/<walletname> URI path.",
        )),
    }
}

/// Checks the parameter `include_watchonly`, which has no effect in Bitcoin Core 30 either: all of
/// a wallet's scripts count alike.
fn check_include_watchonly(arguments: Arguments<'_>) -> Result<(), RpcError> {
    arguments.optional::<bool>("include_watchonly").map(drop)
}

/// Refuses `avoid_reuse`, which needs a wallet that was made with it.
fn check_avoid_reuse(arguments: Arguments<'_>) -> Result<(), RpcError> {
    match arguments.optional("avoid_reuse")? {
        Some(true) => Err(wallet_error("wallet does not have the \"avoid reuse\" feature enabled")),
        _ => Ok(()),
    }
}

/// The block up to which a result holds.
#[derive(Serialize)]
struct LastBlock {
    hash: bitcoin::BlockHash,
    height: u32,
}

impl LastBlock {
    fn of(wallet: &OpenWallet<'_>) -> Self {
        let tip = wallet.chain().tip();
        Self { hash: tip.hash, height: tip.height }
    }
}
