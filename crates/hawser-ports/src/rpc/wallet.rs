//! The methods that mine, and those of the node's one wallet.

use bitcoin::{Amount, ScriptBuf, Txid};
use hawser_regtest::detail::{Recipients, SpendOptions};
use hawser_regtest::view::{self, ChainView};
use hawser_regtest::{Error, Network};
use serde::Serialize;
use serde_json::{Value, json};

use super::codes::{
    INSUFFICIENT_FUNDS, INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER, MISCELLANEOUS, WALLET_ERROR,
};
use super::{Answer, Arguments};
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::script::{address_of, script_of};

const MAX_BLOCKS: u32 = 10_000;

impl From<Error> for RpcError {
    fn from(error: Error) -> Self {
        match error {
            Error::InsufficientFunds { .. } => Self::new(INSUFFICIENT_FUNDS, "Insufficient funds"),
            Error::InvalidInput(_) => Self::new(INSUFFICIENT_FUNDS, "Transaction amount too small"),
            other => Self::new(WALLET_ERROR, other),
        }
    }
}

pub(super) fn answer(
    network: &mut Network,
    wallet: &str,
    method: &str,
    arguments: Arguments<'_>,
) -> Answer {
    Ok(Some(match method {
        "listwallets" => json!([""]),
        // Scripts usually start with one of these two. Every name means the one wallet.
        "createwallet" => json!({"name": arguments.required::<&str>(0, "wallet_name")?}),
        "loadwallet" => json!({"name": arguments.required::<&str>(0, "filename")?}),
        "getwalletinfo" => json!({
            "walletname": "",
            "txcount": network.balance(wallet)?.transactions,
            "private_keys_enabled": true,
            "descriptors": true,
            "scanning": false,
        }),
        "getnewaddress" => match arguments.optional(1, "address_type")? {
            None | Some("bech32") => json!(network.new_address(wallet)?),
            Some(_) => {
                let message = "This wallet has only bech32 addresses";
                return Err(RpcError::new(INVALID_ADDRESS_OR_KEY, message));
            }
        },
        "validateaddress" => validate_address(arguments.required(0, "address")?),
        "getbalance" => json!(Balances::of(network, wallet)?.trusted),
        "getbalances" => json!({"mine": Balances::of(network, wallet)?}),
        "listunspent" => json!(list_unspent(network, wallet, arguments)?),
        "sendtoaddress" => json!(send_to_address(network, wallet, arguments)?),
        "generatetoaddress" => generate_to_address(network, arguments)?,
        _ => return Ok(None),
    }))
}

fn validate_address(address: &str) -> Value {
    let Some(script) = script_of(address) else { return json!({"isvalid": false}) };
    json!({
        "isvalid": true,
        "address": address,
        "scriptPubKey": script.to_hex_string(),
        "isscript": script.is_p2sh() || script.is_p2wsh() || script.is_p2tr(),
        "iswitness": script.is_witness_program(),
    })
}

/// A wallet's balances in BTC.
#[derive(Serialize)]
struct Balances {
    trusted: f64,
    untrusted_pending: f64,
    immature: f64,
}

impl Balances {
    fn of(network: &mut Network, wallet: &str) -> Result<Self, Error> {
        let btc = |sats| Amount::from_sat(sats).to_btc();
        let balance = network.balance(wallet)?;
        Ok(Self {
            trusted: btc(balance.confirmed_sats + balance.unconfirmed_change_sats),
            untrusted_pending: btc(balance.unconfirmed_incoming_sats),
            immature: btc(balance.immature_sats),
        })
    }
}

/// The script of the parameter `address`, whose position is `index`.
fn recipient(arguments: Arguments<'_>, index: usize) -> Result<ScriptBuf, RpcError> {
    script_of(arguments.required(index, "address")?)
        .ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Invalid Bitcoin address"))
}

fn send_to_address(
    network: &mut Network,
    wallet: &str,
    arguments: Arguments<'_>,
) -> Result<String, RpcError> {
    let script = recipient(arguments, 0)?;
    // Ignoring it would send another amount than was asked for.
    if arguments.optional(4, "subtractfeefromamount")? == Some(true) {
        return Err(RpcError::new(INVALID_PARAMETER, "subtractfeefromamount is not supported"));
    }
    let sats = arguments.amount(1, "amount")?.to_sat();
    Network::check_recipient(arguments.required(0, "address")?, sats)?;
    let options = SpendOptions { sats_per_vbyte: fee_rate(arguments)?, ..SpendOptions::default() };
    match network.spend(wallet, Recipients::one(script, sats), &options) {
        // The amount has passed its check, so this is about the feerate.
        Err(Error::InvalidInput(cause)) => Err(RpcError::new(INVALID_PARAMETER, cause)),
        spent => Ok(spent?.to_string()),
    }
}

/// The `fee_rate` of `sendtoaddress`, in satoshis per virtual byte. The wallet pays whole ones.
fn fee_rate(arguments: Arguments<'_>) -> Result<Option<u64>, RpcError> {
    if arguments.0.get(9, "fee_rate").is_none() {
        return Ok(None);
    }
    // It is written like an amount, so it parses to the rate in whole coins.
    let (rate, one) = (arguments.amount(9, "fee_rate")?.to_sat(), Amount::ONE_BTC.to_sat());
    match rate % one {
        0 => Ok(Some(rate / one)),
        _ => Err(RpcError::new(INVALID_PARAMETER, "fee_rate must be a whole number of sat/vB")),
    }
}

fn generate_to_address(network: &mut Network, arguments: Arguments<'_>) -> Result<Value, RpcError> {
    let count = arguments.required(0, "nblocks")?;
    if count > MAX_BLOCKS {
        return Err(RpcError::new(INVALID_PARAMETER, "nblocks must be at most 10000"));
    }
    let first = ChainView::of(network).height() + 1;
    view::mine_to(network, &recipient(arguments, 1)?, count)
        .map_err(|error| RpcError::new(MISCELLANEOUS, error))?;
    let mined = (first..).map_while(|height| ChainView::of(network).block(height));
    Ok(mined.map(|block| block.hash.to_string()).collect())
}

#[derive(Serialize)]
struct Unspent {
    txid: Txid,
    vout: u32,
    address: String,
    #[serde(rename = "scriptPubKey")]
    script: String,
    amount: f64,
    confirmations: u32,
    spendable: bool,
    solvable: bool,
    safe: bool,
}

fn list_unspent(
    network: &mut Network,
    wallet: &str,
    arguments: Arguments<'_>,
) -> Result<Vec<Unspent>, RpcError> {
    let depths = arguments.optional(0, "minconf")?.unwrap_or(1)
        ..=arguments.optional(1, "maxconf")?.unwrap_or(u32::MAX);
    let addresses: Vec<&str> = arguments.optional(2, "addresses")?.unwrap_or_default();
    let points = view::spendable_outputs(network, wallet)?;
    let chain = ChainView::of(network);
    let all = points.into_iter().filter_map(|point| {
        let output = chain.output(&point)?;
        let confirmations = lookup::confirmations(chain, &point.txid);
        Some(Unspent {
            txid: point.txid,
            vout: point.vout,
            address: address_of(&output.script_pubkey)?,
            script: output.script_pubkey.to_hex_string(),
            amount: output.value.to_btc(),
            confirmations,
            spendable: true,
            solvable: true,
            safe: confirmations > 0,
        })
    });
    let is_wanted = |it: &Unspent| {
        depths.contains(&it.confirmations)
            && (addresses.is_empty() || addresses.contains(&it.address.as_str()))
    };
    Ok(all.filter(is_wanted).collect())
}
