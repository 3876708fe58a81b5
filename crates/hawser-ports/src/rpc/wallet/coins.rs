//! The methods that add up, list and lock a wallet's coins.

use std::collections::BTreeSet;

use bitcoin::{Amount, OutPoint, ScriptBuf, Txid};
use hawser_regtest::detail::wallets::{Coin, Lock, OpenWallet, Solution};
use serde::Serialize;

use super::fees::Package;
use super::fields::{Fields, items};
use super::{
    LastBlock, OmitNone, check_avoid_reuse, check_include_watchonly, invalid_parameter, open,
};
use crate::json_rpc::RpcError;
use crate::rpc::codes::INVALID_ADDRESS_OR_KEY;
use crate::rpc::{Arguments, Call, Methods};
use crate::script::{address_of, script_of};

const DEPRECATED: i32 = -32;

const QUERY_OPTIONS: &[&str] = &[
    "minimumAmount",
    "maximumAmount",
    "maximumCount",
    "minimumSumAmount",
    "include_immature_coinbase",
];

pub(super) fn register(methods: &mut Methods) {
    methods.add("getbalance", &["dummy", "minconf", "include_watchonly", "avoid_reuse"], balance);
    methods.add("getbalances", &[], balances);
    let parameters = &["minconf", "maxconf", "addresses", "include_unsafe", "query_options"];
    methods
        .add("listunspent", parameters, list_unspent)
        .with_options("query_options", QUERY_OPTIONS);
    methods.add("lockunspent", &["unlock", "transactions", "persistent"], lock_unspent);
    methods.add("listlockunspent", &[], |call| {
        let (wallet, _) = open(call)?;
        let locked = wallet.locks().keys().map(|it| LockedCoin { txid: it.txid, vout: it.vout });
        Ok(locked.collect::<Vec<_>>())
    });
}

/// The sum of some of `coins`, in BTC.
fn total(coins: &[Coin], counts: impl Fn(&Coin) -> bool) -> f64 {
    coins.iter().filter(|coin| counts(coin)).map(|coin| coin.output.value).sum::<Amount>().to_btc()
}

fn balance(call: Call<'_>) -> Result<f64, RpcError> {
    let (wallet, arguments) = open(call)?;
    if arguments.optional::<&str>("dummy")?.is_some_and(|dummy| dummy != "*") {
        let message = "dummy first argument must be excluded or set to \"*\".";
        return Err(RpcError::new(DEPRECATED, message));
    }
    let least: i64 = arguments.optional("minconf")?.unwrap_or(0);
    check_include_watchonly(arguments)?;
    check_avoid_reuse(arguments)?;
    Ok(total(&wallet.coins(), |coin| {
        coin.is_trusted && !coin.is_immature && i64::from(coin.confirmations) >= least
    }))
}

#[derive(Serialize)]
struct Balances {
    mine: OwnBalances,
    lastprocessedblock: LastBlock,
}

#[derive(Serialize)]
struct OwnBalances {
    trusted: f64,
    untrusted_pending: f64,
    immature: f64,
}

fn balances(call: Call<'_>) -> Result<Balances, RpcError> {
    let (wallet, _) = open(call)?;
    let coins = wallet.coins();
    let mine = OwnBalances {
        trusted: total(&coins, |coin| coin.is_trusted && !coin.is_immature),
        untrusted_pending: total(&coins, |coin| !coin.is_trusted),
        immature: total(&coins, |coin| coin.is_immature),
    };
    Ok(Balances { mine, lastprocessedblock: LastBlock::of(&wallet) })
}

#[derive(Serialize)]
struct Unspent {
    txid: Txid,
    vout: u32,
    address: Option<String>,
    label: Option<String>,
    #[serde(rename = "redeemScript")]
    redeem_script: Option<ScriptBuf>,
    #[serde(rename = "witnessScript")]
    witness_script: Option<ScriptBuf>,
    #[serde(rename = "scriptPubKey")]
    script: ScriptBuf,
    amount: f64,
    confirmations: u32,
    ancestorcount: Option<usize>,
    ancestorsize: Option<u64>,
    /// In satoshis.
    ancestorfees: Option<u64>,
    spendable: bool,
    solvable: bool,
    desc: Option<String>,
    parent_descs: Vec<String>,
    safe: bool,
}

impl Unspent {
    fn new(wallet: &OpenWallet<'_>, coin: Coin) -> Self {
        let script = coin.output.script_pubkey;
        let solution = wallet.keys().solution(&script);
        let hashes_script = script.is_p2sh() || script.is_p2wsh();
        let input = solution.as_ref().filter(|_| hashes_script).map(Solution::psbt_input);
        let input = input.unwrap_or_default();
        let ancestors = (coin.confirmations == 0)
            .then(|| Package::with_ancestors(wallet.chain(), [coin.point.txid], |_| true));
        Self {
            txid: coin.point.txid,
            vout: coin.point.vout,
            address: address_of(&script),
            label: wallet.label(&script).map(str::to_owned),
            redeem_script: input.redeem_script,
            witness_script: input.witness_script,
            amount: coin.output.value.to_btc(),
            confirmations: coin.confirmations,
            ancestorcount: ancestors.as_ref().map(|package| package.txids.len()),
            ancestorsize: ancestors.as_ref().map(|package| package.vsize),
            ancestorfees: ancestors.as_ref().map(|package| package.fee.to_sat()),
            spendable: true,
            solvable: solution.is_some(),
            desc: solution.as_ref().and_then(Solution::text),
            parent_descs: parent_descriptors(wallet, &script),
            safe: coin.is_trusted,
            script,
        }
    }
}

/// The descriptor of the wallet that a script comes from, as a list.
pub(super) fn parent_descriptors(wallet: &OpenWallet<'_>, script: &ScriptBuf) -> Vec<String> {
    let keychain = wallet.keys().keychain_of(script);
    keychain.map(|it| it.descriptor.public_text().to_owned()).into_iter().collect()
}

fn list_unspent(call: Call<'_>) -> Result<OmitNone<Vec<Unspent>>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let depths = arguments.optional::<i64>("minconf")?.unwrap_or(1)
        ..=arguments.optional("maxconf")?.unwrap_or(i64::MAX);
    let scripts = wanted_scripts(arguments)?;
    let includes_unsafe = arguments.optional("include_unsafe")?.unwrap_or(true);
    let options = Fields::new(arguments.get("query_options"), QUERY_OPTIONS)?;
    let amounts = options.amount("minimumAmount")?.unwrap_or(Amount::ZERO)
        ..=options.amount("maximumAmount")?.unwrap_or(Amount::MAX_MONEY);
    let enough_value = options.amount("minimumSumAmount")?;
    let enough_coins = options.optional::<usize>("maximumCount")?.filter(|count| *count > 0);
    let includes_immature = options.optional("include_immature_coinbase")?.unwrap_or(false);

    let wanted = wallet.coins().into_iter().filter(|coin| {
        depths.contains(&coin.confirmations.into())
            && amounts.contains(&coin.output.value)
            && (includes_unsafe || coin.is_trusted)
            && (includes_immature || !coin.is_immature)
            && (scripts.is_empty() || scripts.contains(&coin.output.script_pubkey))
            && !wallet.locks().contains_key(&coin.point)
    });
    let mut listed = Vec::new();
    let mut sum = Amount::ZERO;
    for coin in wanted.take(enough_coins.unwrap_or(usize::MAX)) {
        sum += coin.output.value;
        listed.push(Unspent::new(&wallet, coin));
        if enough_value.is_some_and(|enough| sum >= enough) {
            break;
        }
    }
    Ok(OmitNone(listed))
}

fn wanted_scripts(arguments: Arguments<'_>) -> Result<BTreeSet<ScriptBuf>, RpcError> {
    let mut scripts = BTreeSet::new();
    for address in arguments.optional::<Vec<&str>>("addresses")?.unwrap_or_default() {
        let script = script_of(address).ok_or_else(|| {
            RpcError::new(
                INVALID_ADDRESS_OR_KEY,
                format!("Invalid Bitcoin address: {address:.100}"),
            )
        })?;
        if !scripts.insert(script) {
            let message = format!("Invalid parameter, duplicated address: {address}");
            return Err(invalid_parameter(message));
        }
    }
    Ok(scripts)
}

#[derive(Serialize)]
struct LockedCoin {
    txid: Txid,
    vout: u32,
}

fn lock_unspent(call: Call<'_>) -> Result<bool, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let unlocks: bool = arguments.required("unlock")?;
    let is_persistent = arguments.optional("persistent")?.unwrap_or(false);
    let mut points = Vec::new();
    if unlocks && arguments.get("transactions").is_none() {
        points.extend(wallet.locks().keys());
    }
    for item in items(arguments.get("transactions"))? {
        let point = Fields::with_any(Some(item))?.outpoint()?;
        if let Some(cause) = lock_fault(&wallet, &point, unlocks, is_persistent) {
            return Err(invalid_parameter(format!("Invalid parameter, {cause}")));
        }
        points.push(point);
    }
    for point in points {
        match (unlocks, is_persistent) {
            (true, _) => wallet.unlock(&point),
            (false, true) => wallet.lock(point, Lock::Persistent),
            (false, false) => wallet.lock(point, Lock::WhileLoaded),
        }
    }
    Ok(true)
}

/// Why an output cannot be locked or unlocked, in Bitcoin Core's words, which Eclair matches on.
fn lock_fault(
    wallet: &OpenWallet<'_>,
    point: &OutPoint,
    unlocks: bool,
    is_persistent: bool,
) -> Option<&'static str> {
    let is_locked = wallet.locks().contains_key(point);
    match wallet.transaction(&point.txid) {
        None => Some("unknown transaction"),
        Some(tx) if point.vout as usize >= tx.output.len() => Some("vout index out of bounds"),
        _ if wallet.is_spent(point) => Some("expected unspent output"),
        _ if unlocks && !is_locked => Some("expected locked output"),
        _ if !unlocks && is_locked && !is_persistent => Some("output already locked"),
        _ => None,
    }
}
