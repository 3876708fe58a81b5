//! The methods that build or decode a transaction or a script, and need no chain.

use std::collections::HashSet;

use bitcoin::hashes::Hash;
use bitcoin::hex::{DisplayHex, FromHex};
use bitcoin::opcodes::{Class, ClassifyContext};
use bitcoin::script::PushBytesBuf;
use bitcoin::{
    Amount, OutPoint, PublicKey, Script, ScriptBuf, Sequence, Transaction, TxIn, TxOut,
    WPubkeyHash, absolute, transaction,
};
use hawser_regtest::view::{ScriptType, is_unspendable};
use miniscript::{Miniscript, Segwitv0};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::arguments::{parse_amount, parse_hash, read};
use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::decoded::{Decoded, OutputScript};
use super::{Arguments, Call, Methods};
use crate::encoding::{decode_draft, transaction_bytes};
use crate::json_rpc::RpcError;
use crate::script::{address_of, has_valid_opcodes, script_of, with_checksum};

pub(super) fn register(methods: &mut Methods) {
    let parameters = &["inputs", "outputs", "locktime", "replaceable", "version"];
    methods.add("createrawtransaction", parameters, |call| {
        Ok(transaction_bytes(&build_transaction(call.arguments)?).to_lower_hex_string())
    });
    methods.add(
        "decoderawtransaction",
        &["hexstring", "iswitness"],
        |Call { arguments, .. }| {
            Ok(Decoded::new(&decode_draft(
                arguments.required("hexstring")?,
                arguments.optional("iswitness")?,
            )?))
        },
    );
    methods.add("decodescript", &["hexstring"], decode_script);
}

fn invalid(cause: &str) -> RpcError {
    RpcError::new(INVALID_PARAMETER, format!("Invalid parameter, {cause}"))
}

/// The unsigned transaction that the parameters `inputs`, `outputs`, `locktime`, `replaceable` and
/// `version` describe.
pub(super) fn build_transaction(arguments: Arguments<'_>) -> Result<Transaction, RpcError> {
    let inputs: Option<Vec<NewInput<'_>>> = arguments.required("inputs")?;
    let outputs: Value = arguments.required("outputs")?;
    let lock_time = arguments.optional::<i64>("locktime")?.unwrap_or(0);
    let lock_time = u32::try_from(lock_time).map_err(|_| invalid("locktime out of range"))?;
    let version = arguments.optional("version")?.unwrap_or(2);
    if !(1..=3).contains(&version) {
        return Err(invalid("version out of range(1~3)"));
    }
    let is_replaceable = arguments.optional("replaceable")?;
    let sequence = match is_replaceable {
        None | Some(true) => Sequence::ENABLE_RBF_NO_LOCKTIME,
        Some(false) if lock_time > 0 => Sequence::ENABLE_LOCKTIME_NO_RBF,
        Some(false) => Sequence::MAX,
    };
    let tx = Transaction {
        version: transaction::Version(version),
        lock_time: absolute::LockTime::from_consensus(lock_time),
        input: inputs.iter().flatten().map(|it| it.parse(sequence)).collect::<Result<_, _>>()?,
        output: parse_outputs(&outputs)?,
    };
    if is_replaceable == Some(true) && !tx.input.is_empty() && !tx.is_explicitly_rbf() {
        let message =
            "Invalid parameter combination: Sequence number(s) contradict replaceable option";
        return Err(RpcError::new(INVALID_PARAMETER, message));
    }
    Ok(tx)
}

/// An item of `inputs`. Scripts pass whole items of `listunspent`, so other fields are allowed.
#[derive(Deserialize)]
pub(super) struct NewInput<'a> {
    txid: &'a str,
    vout: Option<i32>,
    sequence: Option<i64>,
}

impl NewInput<'_> {
    pub(super) fn parse(&self, default_sequence: Sequence) -> Result<TxIn, RpcError> {
        let txid = parse_hash(self.txid, "txid")?;
        let vout = self.vout.ok_or_else(|| invalid("missing vout key"))?;
        let vout = u32::try_from(vout).map_err(|_| invalid("vout cannot be negative"))?;
        let sequence = self.sequence.map(u32::try_from).transpose();
        let sequence = sequence.map_err(|_| invalid("sequence number is out of range"))?;
        let sequence = sequence.map_or(default_sequence, Sequence);
        Ok(TxIn { previous_output: OutPoint { txid, vout }, sequence, ..TxIn::default() })
    }
}

/// `outputs` is an object, or a list of objects with one key each. A key is an address or `data`.
pub(super) fn parse_outputs(outputs: &Value) -> Result<Vec<TxOut>, RpcError> {
    let pairs: Vec<_> = match outputs {
        Value::Null => return Err(invalid("output argument must be non-null")),
        Value::Object(pairs) => pairs.iter().collect(),
        Value::Array(items) => items.iter().map(only_pair).collect::<Result<_, _>>()?,
        other => return read::<Map<_, _>>(other, "outputs").map(|_| Vec::new()),
    };
    let mut has_data = false;
    let mut scripts = HashSet::new();
    let output = |(key, value): (&String, &Value)| {
        if key == "data" {
            if std::mem::replace(&mut has_data, true) {
                return Err(invalid("duplicate key: data"));
            }
            let data = PushBytesBuf::try_from(parse_hex(read(value, "data")?, "Data")?);
            let data = data.map_err(|_| invalid("data is too long"))?;
            return Ok(TxOut {
                value: Amount::ZERO,
                script_pubkey: ScriptBuf::new_op_return(data),
            });
        }
        let value = parse_amount(value)?;
        let script_pubkey = script_of(key).ok_or_else(|| {
            RpcError::new(INVALID_ADDRESS_OR_KEY, format!("Invalid Bitcoin address: {key:.128}"))
        })?;
        if !scripts.insert(script_pubkey.clone()) {
            return Err(invalid(&format!("duplicated address: {key}")));
        }
        Ok(TxOut { value, script_pubkey })
    };
    pairs.into_iter().map(output).collect()
}

fn only_pair(item: &Value) -> Result<(&String, &Value), RpcError> {
    let pairs =
        item.as_object().ok_or_else(|| invalid("key-value pair not an object as expected"))?;
    let only = pairs.iter().next().filter(|_| pairs.len() == 1);
    only.ok_or_else(|| invalid("key-value pair must contain exactly one key"))
}

pub(super) fn parse_hex(text: &str, name: &str) -> Result<Vec<u8>, RpcError> {
    Vec::from_hex(text).map_err(|_| {
        RpcError::new(
            INVALID_PARAMETER,
            format!("{name} must be hexadecimal string (not '{text:.128}')"),
        )
    })
}

/// A script, and the addresses that pay it if it can be wrapped.
#[derive(Serialize)]
struct DecodedScript {
    #[serde(flatten)]
    script: OutputScript,
    #[serde(skip_serializing_if = "Option::is_none")]
    p2sh: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    segwit: Option<SegwitScript>,
}

#[derive(Serialize)]
struct SegwitScript {
    #[serde(flatten)]
    script: OutputScript,
    #[serde(rename = "p2sh-segwit")]
    p2sh: Option<String>,
}

fn decode_script(call: Call<'_>) -> Result<DecodedScript, RpcError> {
    let script = ScriptBuf::from(parse_hex(call.arguments.required("hexstring")?, "argument")?);
    let can_wrap = can_wrap(&script);
    let mut shown = OutputScript::new(&script);
    shown.hex = None;
    Ok(DecodedScript {
        script: shown,
        p2sh: address_of(&script.to_p2sh()).filter(|_| can_wrap),
        segwit: can_wrap.then(|| segwit_form(&script)).flatten(),
    })
}

/// Whether coins paid to the script's hash could be spent.
fn can_wrap(script: &Script) -> bool {
    use ScriptType::{Anchor, NullData, ScriptHash, Taproot, WitnessUnknown};
    let mut opcodes = script.instructions().flatten().filter_map(|it| it.opcode());
    !matches!(ScriptType::of(script), NullData | ScriptHash | WitnessUnknown | Taproot | Anchor)
        && has_valid_opcodes(script)
        && !is_unspendable(script)
        && opcodes.all(|it| it.classify(ClassifyContext::TapScript) != Class::SuccessOp)
}

/// The version 0 output for the same key or script. Its keys must be compressed.
fn segwit_form(script: &Script) -> Option<SegwitScript> {
    let output = match ScriptType::of(script) {
        ScriptType::Pubkey(key) if key.len() == 33 => {
            ScriptBuf::new_p2wpkh(&WPubkeyHash::hash(key))
        }
        ScriptType::PubkeyHash => {
            ScriptBuf::new_p2wpkh(&WPubkeyHash::from_slice(script.as_bytes().get(3..23)?).ok()?)
        }
        ScriptType::Multisig { keys, .. } if keys.iter().all(|key| key.len() == 33) => {
            script.to_p2wsh()
        }
        ScriptType::NonStandard => script.to_p2wsh(),
        _ => return None,
    };
    let mut shown = OutputScript::new(&output);
    if output.is_p2wsh()
        && let Ok(miniscript) = Miniscript::<PublicKey, Segwitv0>::parse(script)
    {
        shown.desc = with_checksum(&format!("wsh({miniscript})"));
    }
    Some(SegwitScript { script: shown, p2sh: address_of(&output.to_p2sh()) })
}
