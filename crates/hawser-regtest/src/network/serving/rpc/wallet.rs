//! The methods that mine, and those of a backend's one wallet.

use bitcoin::{Amount, ScriptBuf};
use serde_json::{Value, json};

use super::super::lookup::{address_of, script_of};
use super::super::{Fault, parameter};
use super::{
    Answer, Arguments, INSUFFICIENT_FUNDS, INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER,
    MISCELLANEOUS, WALLET_ERROR,
};
use crate::{Error, Network};

const MOST_BLOCKS: u32 = 10_000;

impl From<Error> for Fault {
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
    miner: &str,
    method: &str,
    arguments: Arguments<'_>,
) -> Answer {
    let btc = |sats| Amount::from_sat(sats).to_btc();
    Ok(Some(match method {
        "listwallets" => json!([""]),
        // Scripts begin with one of these. Every name stands for the one wallet.
        "createwallet" => json!({"name": arguments.required::<&str>(0, "wallet_name")?}),
        "loadwallet" => json!({"name": arguments.required::<&str>(0, "filename")?}),
        "getwalletinfo" => json!({
            "walletname": "",
            "txcount": network.balance(miner)?.transactions,
            "private_keys_enabled": true,
            "descriptors": true,
            "scanning": false,
        }),
        "getnewaddress" => match arguments.optional(1, "address_type")? {
            None | Some("bech32") => network.new_address(miner)?.into(),
            Some(_) => {
                return Err(Fault::new(
                    INVALID_ADDRESS_OR_KEY,
                    "This wallet has only bech32 addresses",
                ));
            }
        },
        "validateaddress" => {
            let address: &str = arguments.required(0, "address")?;
            script_of(address).map_or(json!({"isvalid": false}), |script| {
                json!({
                    "isvalid": true,
                    "address": address,
                    "scriptPubKey": script.to_hex_string(),
                    "isscript": script.is_p2sh() || script.is_p2wsh() || script.is_p2tr(),
                    "iswitness": script.is_witness_program(),
                })
            })
        }
        "getbalance" | "getbalances" => {
            let balance = network.balance(miner)?;
            let trusted = btc(balance.confirmed_sats + balance.unconfirmed_change_sats);
            let (pending, immature) =
                (btc(balance.unconfirmed_incoming_sats), btc(balance.immature_sats));
            match method {
                "getbalance" => trusted.into(),
                _ => {
                    json!({"mine": {"trusted": trusted, "untrusted_pending": pending, "immature": immature}})
                }
            }
        }
        "listunspent" => list_unspent(network, miner, arguments)?,
        "sendtoaddress" => {
            recipient(arguments, 0)?;
            // Ignoring these would send another amount, or at another fee, than was asked for.
            if arguments.optional(4, "subtractfeefromamount")? == Some(true)
                || parameter(arguments.0, 9, "fee_rate").is_some()
            {
                return Err(Fault::new(
                    INVALID_PARAMETER,
                    "subtractfeefromamount and fee_rate are not supported",
                ));
            }
            let sats = arguments.amount(1, "amount")?.to_sat();
            network.send(miner, arguments.required(0, "address")?, sats)?.into()
        }
        "generatetoaddress" => {
            let (blocks, height) = (arguments.required(0, "nblocks")?, network.chain.height());
            if blocks > MOST_BLOCKS {
                return Err(Fault::new(INVALID_PARAMETER, "nblocks must be at most 10000"));
            }
            let mined = network.mine_to(&recipient(arguments, 1)?, blocks);
            mined.map_err(|error| Fault::new(MISCELLANEOUS, error))?;
            network.chain.blocks_after(height).iter().map(|block| block.hash.to_string()).collect()
        }
        _ => return Ok(None),
    }))
}

fn recipient(arguments: Arguments<'_>, index: usize) -> Result<ScriptBuf, Fault> {
    script_of(arguments.required(index, "address")?)
        .ok_or_else(|| Fault::new(INVALID_ADDRESS_OR_KEY, "Invalid Bitcoin address"))
}

fn list_unspent(
    network: &mut Network,
    miner: &str,
    arguments: Arguments<'_>,
) -> Result<Value, Fault> {
    let depths = arguments.optional(0, "minconf")?.unwrap_or(1)
        ..=arguments.optional(1, "maxconf")?.unwrap_or(u32::MAX);
    let wanted: Vec<&str> = arguments.optional(2, "addresses")?.unwrap_or_default();
    let (wallet, chain) = network.wallet(miner)?;
    let mature = wallet.unspent(chain).into_iter().filter(|coin| coin.blocks_to_mature == 0);
    let views = mature.filter_map(|coin| {
        let depth = chain.block_of(&coin.point.txid).map_or(0, |block| chain.depth(block));
        let address = address_of(&coin.output.script_pubkey)?;
        (depths.contains(&depth) && (wanted.is_empty() || wanted.contains(&&*address))).then(|| {
            json!({
                "txid": coin.point.txid.to_string(),
                "vout": coin.point.vout,
                "address": address,
                "scriptPubKey": coin.output.script_pubkey.to_hex_string(),
                "amount": coin.output.value.to_btc(),
                "confirmations": depth,
                "spendable": true,
                "solvable": true,
                "safe": coin.is_confirmed,
            })
        })
    });
    Ok(views.collect())
}
