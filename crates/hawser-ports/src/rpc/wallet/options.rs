//! The options of the methods that fund a transaction.

use std::collections::{BTreeSet, HashMap};

use bitcoin::{OutPoint, ScriptBuf, TxOut};
use hawser_regtest::detail::wallets::{EMPTY_INPUT_WEIGHT, SolvingData};
use serde_json::Value;

use super::addresses::parse_address_type;
use super::descriptors::key_ring;
use super::fees::{FeeChoice, Feerate};
use super::fields::{Fields, items};
use super::funding::{Change, ExternalInputs, Funding, HEAVIEST_TRANSACTION};
use super::invalid_parameter;
use crate::json_rpc::RpcError;
use crate::rpc::codes::INVALID_ADDRESS_OR_KEY;
use crate::script::script_of;

/// The options of `fundrawtransaction` and `walletcreatefundedpsbt`.
pub(super) const FUNDING_OPTIONS: &[&str] = &[
    "input_weights",
    "add_inputs",
    "include_unsafe",
    "minconf",
    "maxconf",
    "changeAddress",
    "change_address",
    "changePosition",
    "change_position",
    "change_type",
    "includeWatching",
    "include_watching",
    "lockUnspents",
    "lock_unspents",
    "fee_rate",
    "feeRate",
    "subtractFeeFromOutputs",
    "subtract_fee_from_outputs",
    "max_tx_weight",
    "conf_target",
    "estimate_mode",
    "replaceable",
    "solving_data",
];

impl<'a> FeeChoice<'a> {
    pub(super) fn in_options(options: Fields<'a>) -> Self {
        Self {
            conf_target: options.get("conf_target|confTarget"),
            estimate_mode: options.get("estimate_mode"),
            fee_rate: options.get("fee_rate"),
        }
    }
}

impl Funding {
    /// What `options` ask for a transaction with these outputs. Unless they say, it adds inputs.
    pub(super) fn from_options(
        options: Fields<'_>,
        fee: FeeChoice<'_>,
        outputs: &[TxOut],
    ) -> Result<Self, RpcError> {
        if outputs.is_empty() {
            return Err(invalid_parameter("TX must have at least one output"));
        }
        // It has no effect in Bitcoin Core 30 either: all of a wallet's scripts count alike.
        options.optional::<bool>("include_watching|includeWatching")?;
        let payers = options.get("subtract_fee_from_outputs|subtractFeeFromOutputs");
        let max_weight = options.optional::<i64>("max_tx_weight")?;
        Ok(Self {
            feerate: feerate(options, fee)?,
            fee_payers: fee_payers(payers, outputs)?,
            adds_inputs: options.optional("add_inputs")?.unwrap_or(true),
            includes_unsafe: options.optional("include_unsafe")?.unwrap_or(false),
            depths: depths(options)?,
            is_replaceable: options.optional("replaceable")?.unwrap_or(true),
            locks_inputs: options.optional("lock_unspents|lockUnspents")?.unwrap_or(false),
            change: change(options)?,
            change_position: change_position(options, outputs.len())?,
            max_weight: max_weight.map_or(HEAVIEST_TRANSACTION, |it| it.try_into().unwrap_or(0)),
            external: external_inputs(options)?,
        })
    }

    /// As [`from_options`](Self::from_options), for a call that lists its inputs with their weights.
    /// Unless the options say, it adds inputs only if there are none.
    pub(super) fn with_listed_inputs(
        options: Fields<'_>,
        fee: FeeChoice<'_>,
        inputs: Option<&Value>,
        outputs: &[TxOut],
    ) -> Result<Self, RpcError> {
        if options.get("input_weights").is_some() {
            let message = "Input weights should be specified in inputs rather than in options.";
            return Err(invalid_parameter(message));
        }
        let inputs = items(inputs)?;
        let mut funding = Self::from_options(options, fee, outputs)?;
        funding.adds_inputs = options.optional("add_inputs")?.unwrap_or(inputs.is_empty());
        funding.external.weights = weights(inputs.iter().filter(|it| it.get("weight").is_some()))?;
        Ok(funding)
    }
}

fn feerate(options: Fields<'_>, fee: FeeChoice<'_>) -> Result<Option<Feerate>, RpcError> {
    let Some(per_1000_vbytes) = options.amount("feeRate")? else { return fee.feerate() };
    let fault = if fee.fee_rate.is_some() {
        "Cannot specify both fee_rate (sat/vB) and feeRate (BTC/kvB)"
    } else if fee.conf_target.is_some() {
        "Cannot specify both conf_target and feeRate. Please provide either a confirmation target \
         in blocks for automatic fee estimation, or an explicit fee rate."
    } else if fee.estimate_mode.is_some() {
        "Cannot specify both estimate_mode and feeRate"
    } else {
        return Ok(Some(Feerate(per_1000_vbytes.to_sat())));
    };
    Err(invalid_parameter(fault))
}

/// The outputs that a list names, by position or by address.
pub(super) fn fee_payers(
    list: Option<&Value>,
    outputs: &[TxOut],
) -> Result<BTreeSet<usize>, RpcError> {
    let fault = |cause: String| {
        invalid_parameter(format!("Invalid parameter 'subtract fee from output', {cause}"))
    };
    let by_script: HashMap<_, _> =
        outputs.iter().map(|it| &it.script_pubkey).zip(0_i64..).collect();
    let mut payers = BTreeSet::new();
    for item in items(list)? {
        let position = match item.as_str() {
            Some(address) => (script_of(address).and_then(|it| by_script.get(&it).copied()))
                .ok_or_else(|| {
                    fault(format!("destination {address:.100} not found in tx outputs"))
                })?,
            None => item.as_i64().ok_or_else(|| fault("invalid value type".into()))?,
        };
        let index = usize::try_from(position);
        let index = index.map_err(|_| fault(format!("negative position: {position}")))?;
        if index >= outputs.len() {
            return Err(fault(format!("position too large: {position}")));
        } else if !payers.insert(index) {
            return Err(fault(format!("duplicated position: {position}")));
        }
    }
    Ok(payers)
}

fn depths(options: Fields<'_>) -> Result<std::ops::RangeInclusive<u32>, RpcError> {
    let least: i32 = options.optional("minconf")?.unwrap_or(0);
    let most: i32 = options.optional("maxconf")?.unwrap_or(i32::MAX);
    if least < 0 {
        Err(invalid_parameter("Negative minconf"))
    } else if most < least {
        Err(invalid_parameter(format!("maxconf can't be lower than minconf: {most} < {least}")))
    } else {
        Ok(least.cast_unsigned()..=most.cast_unsigned())
    }
}

fn change(options: Fields<'_>) -> Result<Change, RpcError> {
    let invalid = |message: &str| RpcError::new(INVALID_ADDRESS_OR_KEY, message);
    let address: Option<&str> = options.optional("change_address|changeAddress")?;
    match (address, options.optional::<&str>("change_type")?) {
        (None, None) => Ok(Change::LikeRecipients),
        (Some(address), None) => (script_of(address).map(Change::To))
            .ok_or_else(|| invalid("Change address must be a valid bitcoin address")),
        (None, Some(name)) => (parse_address_type(name).map(Change::OfType))
            .ok_or_else(|| invalid(&format!("Unknown change type '{name:.64}'"))),
        (Some(_), Some(_)) => {
            Err(invalid_parameter("Cannot specify both change address and address type options"))
        }
    }
}

fn change_position(options: Fields<'_>, outputs: usize) -> Result<Option<usize>, RpcError> {
    let checked = options.optional::<i64>("change_position|changePosition")?.map(|position| {
        let position = usize::try_from(position).ok().filter(|position| *position <= outputs);
        position.ok_or_else(|| invalid_parameter("changePosition out of bounds"))
    });
    checked.transpose()
}

fn external_inputs(options: Fields<'_>) -> Result<ExternalInputs, RpcError> {
    let solving = Fields::new(options.get("solving_data"), &["pubkeys", "scripts", "descriptors"])?;
    let invalid = |message: String| RpcError::new(INVALID_ADDRESS_OR_KEY, message);
    let texts = |name| solving.optional::<Vec<&str>>(name).map(Option::unwrap_or_default);
    let keys = texts("pubkeys")?.into_iter().map(|key| {
        key.parse().map_err(|_| invalid(format!("Pubkey \"{key:.130}\" is not a valid public key")))
    });
    let scripts = texts("scripts")?.into_iter().map(|script| {
        ScriptBuf::from_hex(script).map_err(|_| invalid(format!("'{script:.200}' is not hex")))
    });
    Ok(ExternalInputs {
        weights: weights(items(options.get("input_weights"))?.iter())?,
        solving_data: SolvingData {
            keys: keys.collect::<Result<_, _>>()?,
            scripts: scripts.collect::<Result<_, _>>()?,
        },
        descriptors: key_ring(solving.get("descriptors"), 0..1)?,
    })
}

fn weights<'a>(
    inputs: impl Iterator<Item = &'a Value>,
) -> Result<HashMap<OutPoint, u64>, RpcError> {
    let weighed = inputs.map(|input| {
        let input = Fields::with_any(Some(input))?;
        let point = input.outpoint()?;
        let weight = input.optional::<i64>("weight")?.map(|it| u64::try_from(it).unwrap_or(0));
        let fault = match weight {
            Some(weight @ EMPTY_INPUT_WEIGHT..=HEAVIEST_TRANSACTION) => return Ok((point, weight)),
            None => "missing weight key",
            Some(..EMPTY_INPUT_WEIGHT) => {
                "weight cannot be less than 165 (41 bytes (size of outpoint + sequence + empty \
                 scriptSig) * 4 (witness scaling factor)) + 1 (empty witness)"
            }
            Some(_) => "weight cannot be greater than the maximum standard tx weight of 400000",
        };
        Err(invalid_parameter(format!("Invalid parameter, {fault}")))
    });
    weighed.collect()
}
