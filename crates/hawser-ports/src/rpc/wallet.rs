//! The methods of the node's one wallet.

use bitcoin::{Amount, Txid};
use hawser_regtest::detail::{Recipients, SpendOptions};
use hawser_regtest::view::{self, ChainView};
use hawser_regtest::{Error, Network};
use serde::Serialize;
use serde_json::json;

use super::codes::{INSUFFICIENT_FUNDS, INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER, WALLET_ERROR};
use super::{Arguments, Methods};
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::script::address_of;

impl From<Error> for RpcError {
    fn from(error: Error) -> Self {
        match error {
            Error::InsufficientFunds { .. } => Self::new(INSUFFICIENT_FUNDS, "Insufficient funds"),
            Error::InvalidInput(_) => Self::new(INSUFFICIENT_FUNDS, "Transaction amount too small"),
            other => Self::new(WALLET_ERROR, other),
        }
    }
}

pub(super) fn register(methods: &mut Methods) {
    methods.add("listwallets", &[], |_| Ok([""]));
    // Scripts usually start with one of these two. Every name means the one wallet.
    let parameters = &[
        "wallet_name",
        "disable_private_keys",
        "blank",
        "passphrase",
        "avoid_reuse",
        "descriptors",
        "load_on_startup",
        "external_signer",
    ];
    methods.add("createwallet", parameters, |call| {
        Ok(json!({"name": call.arguments.required::<&str>("wallet_name")?}))
    });
    methods.add("loadwallet", &["filename", "load_on_startup"], |call| {
        Ok(json!({"name": call.arguments.required::<&str>("filename")?}))
    });
    methods.add("getwalletinfo", &[], |call| {
        Ok(json!({
            "walletname": "",
            "txcount": call.network.balance(&call.endpoint.node)?.transactions,
            "private_keys_enabled": true,
            "descriptors": true,
            "scanning": false,
        }))
    });
    methods.add("getnewaddress", &["label", "address_type"], |call| {
        match call.arguments.optional("address_type")? {
            None | Some("bech32") => Ok(call.network.new_address(&call.endpoint.node)?),
            Some(_) => {
                Err(RpcError::new(INVALID_ADDRESS_OR_KEY, "This wallet has only bech32 addresses"))
            }
        }
    });
    methods.add("getbalance", &["dummy", "minconf", "include_watchonly", "avoid_reuse"], |call| {
        Ok(Balances::of(call.network, &call.endpoint.node)?.trusted)
    });
    methods.add("getbalances", &[], |call| {
        Ok(json!({"mine": Balances::of(call.network, &call.endpoint.node)?}))
    });
    let parameters = &["minconf", "maxconf", "addresses", "include_unsafe", "query_options"];
    methods.add("listunspent", parameters, |call| {
        list_unspent(call.network, &call.endpoint.node, call.arguments)
    });
    let parameters = &[
        "address",
        "amount",
        "comment",
        "comment_to",
        "subtractfeefromamount",
        "replaceable",
        "conf_target",
        "estimate_mode",
        "avoid_reuse",
        "fee_rate",
        "verbose",
    ];
    methods.add("sendtoaddress", parameters, |call| {
        send_to_address(call.network, &call.endpoint.node, call.arguments)
    });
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

fn send_to_address(
    network: &mut Network,
    wallet: &str,
    arguments: Arguments<'_>,
) -> Result<String, RpcError> {
    let script = arguments.address("address")?;
    // Ignoring it would send another amount than was asked for.
    if arguments.optional("subtractfeefromamount")? == Some(true) {
        return Err(RpcError::new(INVALID_PARAMETER, "subtractfeefromamount is not supported"));
    }
    let sats = arguments.amount("amount")?.to_sat();
    Network::check_recipient(arguments.required("address")?, sats)?;
    let options = SpendOptions { sats_per_vbyte: fee_rate(arguments)?, ..SpendOptions::default() };
    match network.spend(wallet, Recipients::one(script, sats), &options) {
        // The amount has passed its check, so this is about the feerate.
        Err(Error::InvalidInput(cause)) => Err(RpcError::new(INVALID_PARAMETER, cause)),
        spent => Ok(spent?.to_string()),
    }
}

/// The `fee_rate` of `sendtoaddress`, in satoshis per virtual byte. The wallet pays whole ones.
fn fee_rate(arguments: Arguments<'_>) -> Result<Option<u64>, RpcError> {
    if arguments.get("fee_rate").is_none() {
        return Ok(None);
    }
    // It is written like an amount, so it parses to the rate in whole coins.
    let (rate, one) = (arguments.amount("fee_rate")?.to_sat(), Amount::ONE_BTC.to_sat());
    match rate % one {
        0 => Ok(Some(rate / one)),
        _ => Err(RpcError::new(INVALID_PARAMETER, "fee_rate must be a whole number of sat/vB")),
    }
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
    let depths = arguments.optional("minconf")?.unwrap_or(1)
        ..=arguments.optional("maxconf")?.unwrap_or(u32::MAX);
    let addresses: Vec<&str> = arguments.optional("addresses")?.unwrap_or_default();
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
